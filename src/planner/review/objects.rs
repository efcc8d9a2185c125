//! Changes to an object as a whole, and the `count`, `for_each` or block that causes each.

use super::Since;
use super::causes::{Cause, Way, distinct};
use super::changes::{Change, Splitter};
use super::delta::Delta;
use crate::base::address::{InstanceKey, ModuleAddress, ResourceAddress};
use crate::base::value::{Path, Step, Value};
use crate::planner::graph::NodeKind;
use crate::planner::origins::{Aspect, Place, Subject};
use crate::planner::plan::{self, Action, Instance, InstanceKind, OrphanReason, Plan, Reason};

/// A resource block or a module call, in the module instance that holds it.
struct Block {
    module: ModuleAddress,
    kind: NodeKind,
    key: InstanceKey,
    /// Its address without keys.
    name: String,
}

impl Block {
    /// `None` if the plan's configuration lacks it.
    fn header(&self, plan: &Plan) -> Option<Place> {
        let module = &plan.inputs.as_ref()?.config.descendant(&self.module.path())?.module;
        match &self.kind {
            NodeKind::ModuleCall(name) => Some((&module.calls.get(name)?.header).into()),
            NodeKind::Resource(it) => Some((&module.resources.get(it)?.header).into()),
            _ => None,
        }
    }
}

impl<'a> Splitter<'a> {
    /// `None` if the attributes say all there is.
    pub(super) fn of_object(&self, instance: &'a Instance) -> Option<Change<'a>> {
        let reason = match (instance.action(), instance.change.as_ref()?.reason) {
            (Action::Create, _) => return Some(self.created(instance)),
            (Action::Delete | Action::Forget, _) => return Some(self.removed(instance)),
            (Action::Read, _) => return Some(self.deferred(instance)),
            (Action::NoOp | Action::Update, _) => return None,
            (_, Some(Reason::Tainted)) => "it is tainted",
            (_, Some(Reason::Requested)) => "-replace asks for it",
            (_, Some(Reason::Triggered)) => "replace_triggered_by fired",
            _ => return None,
        };
        let mut change = self.whole(instance, reason);
        change.cause = recorded_cause(instance);
        Some(change)
    }

    /// For an update or a replacement in which no value really differs.
    pub(super) fn without_attributes(&self, instance: &'a Instance) -> Change<'a> {
        let reason = match instance.action() {
            Action::Update => "no value changes, only its spelling or whether it is sensitive",
            _ => "the provider asks for it, though no configured value changes",
        };
        self.whole(instance, reason)
    }

    /// Moves and imports, which change only the state.
    pub(super) fn of_bookkeeping(&self, instance: &'a Instance) -> Option<Change<'a>> {
        let reason = match (&instance.moved_from, &instance.import) {
            (Some(_), _) => "moved in the state",
            (None, Some(_)) => "imported",
            (None, None) => return None,
        };
        let is_shared = |twin: &Instance| twin.address == instance.address && twin.prior.is_some();
        let since = self.other.as_ref().map(|other| {
            other.of_object(instance, false, |twin| {
                twin.is_some_and(|it| is_shared(it) && it.moved_from == instance.moved_from)
            })
        });
        Some(Change { since, reason: Some(reason.into()), ..Change::new(instance, Action::NoOp) })
    }

    /// A change that the other side shares if it has the same action for the same reason.
    fn whole(&self, instance: &'a Instance, reason: &str) -> Change<'a> {
        let outline = |it: &Instance| (it.action(), it.change.as_ref().and_then(|it| it.reason));
        let is_shared =
            |twin: Option<&Instance>| twin.is_some_and(|it| outline(it) == outline(instance));
        Change {
            since: self.other.as_ref().map(|it| it.of_object(instance, false, is_shared)),
            reason: Some(reason.into()),
            ..Change::new(instance, instance.action())
        }
    }

    fn created(&self, instance: &'a Instance) -> Change<'a> {
        let is_gone = instance.previous.is_some();
        let since = self.other.as_ref().map(|other| {
            let wants_it = |twin: &Instance| {
                twin.action() == Action::Create || other.has_own_refresh() && twin.planned.is_some()
            };
            other.of_object(instance, is_gone, |twin| twin.is_some_and(wants_it))
        });
        let mut change = Change { since, ..Change::new(instance, Action::Create) };
        let mut blocks = blocks(instance);
        if is_gone {
            change.undoes_drift = true;
            change.reason = Some("the refresh did not find it, so it is created again".into());
            change.scope = instance.address.instance.path().to_string();
            change.cause.nearby.extend(instance.span.as_ref().map(Place::from));
            return change;
        }
        // In an empty state every module instance is new, and the outermost stands for those in it.
        let is_new = |it: &Block| match &it.kind {
            NodeKind::ModuleCall(name) => {
                !self.stored_modules.contains(&it.module.child(name, it.key.clone()))
            }
            _ => true,
        };
        let Some(block) = blocks.find(is_new) else { return change };
        let edited = self.edited_for(since);
        let header = block.header(self.plan);
        let is_new_block = match (edited, &header) {
            (Some(edited), Some(header)) => edited.has(header),
            _ => !self.has_stored_instances(&block),
        };
        let expansion = self.expansion_cause(instance, &block, true, since);
        change.cause = if is_new_block || expansion.lines.is_empty() && expansion.outside.is_none()
        {
            // A module that had no objects may have been there all along. Then the edit is in this block's count.
            let own = blocks.last().filter(|_| edited.is_some() && !is_new_block);
            let inner = own.map(|it| self.expansion_cause(instance, &it, true, since));
            inner.filter(|it| !it.lines.is_empty()).unwrap_or(Cause {
                lines: header.into_iter().collect(),
                nearby: if edited.is_some() { Vec::new() } else { expansion.lines },
                ..Cause::default()
            })
        } else {
            expansion
        };
        change.reason = change.cause.outside.clone();
        if change.cause.lines.is_empty() && change.reason.is_none() {
            change.scope = block.name;
        }
        change
    }

    fn removed(&self, instance: &'a Instance) -> Change<'a> {
        let action = instance.action();
        let since = self.other.as_ref().map(|other| {
            let is_shared = |twin: Option<&Instance>| twin.is_none_or(|it| it.action() == action);
            other.of_object(instance, false, is_shared)
        });
        let mut change =
            Change { since, cause: recorded_cause(instance), ..Change::new(instance, action) };
        let why = match instance.kind {
            InstanceKind::Orphan(why) => why,
            InstanceKind::Deposed => {
                return Change {
                    reason: Some("left by an unfinished replacement".into()),
                    ..change
                };
            }
            InstanceKind::Desired => {
                return Change {
                    reason: Some(format!("the mode is {}", self.plan.options.mode)),
                    ..change
                };
            }
        };
        let is_in_lost_module =
            matches!(why, OrphanReason::ModuleCallRemoved | OrphanReason::ModuleInstanceRemoved);
        let is_lost = |it: &Block| match (&it.kind, &self.plan.scopes) {
            (NodeKind::ModuleCall(name), Some(scopes)) => {
                scopes.module_keys(&it.module, name).is_none_or(|keys| !keys.contains(&it.key))
            }
            (NodeKind::ModuleCall(_), None) => is_in_lost_module,
            _ => true,
        };
        change.reason = Some(why.to_string());
        if let Some(block) = blocks(instance).find(is_lost)
            && change.cause.lines.is_empty()
        {
            change.cause = self.expansion_cause(instance, &block, false, since);
            let in_base = self.other.as_ref().filter(|_| block.header(self.plan).is_none());
            let was = in_base
                .filter(|it| it.plan.base_name.is_some())
                .and_then(|it| block.header(it.plan));
            let was = was.map(|it| format!("the base has it at {it}"));
            if let Some(more) = change.cause.outside.clone().or(was) {
                change.reason = Some(format!("{why}; {more}"));
            }
            if change.cause.lines.is_empty() {
                change.scope = block.name;
            }
        }
        change
    }

    /// A data source that is read only during the apply.
    fn deferred(&self, instance: &'a Instance) -> Change<'a> {
        let mut change = self.whole(instance, "it is read during the apply");
        change.cause = recorded_cause(instance);
        change.cause.nearby.extend(instance.span.as_ref().map(Place::from));
        change.scope = instance.address.instance.path().to_string();
        let address = &instance.address.instance;
        let arguments = instance.config.iter().flat_map(Value::steps);
        let mut unknown = arguments.filter(|(_, it)| !it.is_wholly_known());
        let upstream = unknown.find_map(|(step, _)| {
            let subject = Subject::attribute(address, &Path(vec![step])).only_unknown();
            let way = Way::of(self.tracer.as_ref()?.origins(&subject), self.plan, address);
            way.cause(&Delta::of(None, Some(&Value::dynamic())), None).follows
        });
        change.cause.follows = upstream.or(change.cause.follows);
        change
    }

    /// The lines behind a block's `count` or `for_each`: behind its key, if it `has_key`, and otherwise behind all.
    fn expansion_cause(
        &self,
        instance: &Instance,
        block: &Block,
        has_key: bool,
        since: Option<Since>,
    ) -> Cause {
        let Some(tracer) = &self.tracer else { return Cause::default() };
        let Some(all) = tracer.expansion(&block.module, &block.kind) else {
            return Cause::default();
        };
        let mut origins = None;
        if let (InstanceKey::Key(key), true) = (&block.key, has_key) {
            let mut one = all.clone();
            (one.want.path, one.want.aspect) = (Path(vec![Step::Key(key.clone())]), Aspect::Key);
            origins = tracer.origins(&one);
        }
        let origins = origins.or_else(|| tracer.origins(&all));
        let key =
            if has_key { block.key.to_value().filter(|it| it.as_str().is_some()) } else { None };
        let way = Way::of(origins, self.plan, &instance.address.instance);
        let cause = way.cause(&Delta::of(None, key.as_ref()), self.edited_for(since));
        Cause { follows: None, ..cause }
    }

    fn has_stored_instances(&self, block: &Block) -> bool {
        match &block.kind {
            NodeKind::ModuleCall(name) => {
                let first = block.module.child(name, InstanceKey::None);
                let next =
                    self.stored_modules.range(first..).next().and_then(ModuleAddress::split_last);
                next.is_some_and(|(caller, step)| caller == block.module && step.name == *name)
            }
            NodeKind::Resource(resource) => {
                let (module, resource) = (block.module.clone(), resource.clone());
                let all = self.plan.instances_of(&ResourceAddress { module, resource });
                all.iter().any(|it| it.previous.is_some())
            }
            _ => false,
        }
    }
}

/// The module calls around an instance from the outermost in, and then its own block.
fn blocks(instance: &Instance) -> impl Iterator<Item = Block> {
    let address = &instance.address.instance;
    let mut caller = ModuleAddress::root();
    let calls = address.module.steps().iter().map(move |step| {
        let called = caller.child(&step.name, step.key.clone());
        let (kind, name) = (NodeKind::ModuleCall(step.name.clone()), called.path().to_string());
        Block { module: std::mem::replace(&mut caller, called), kind, key: step.key.clone(), name }
    });
    calls.chain([Block {
        module: address.module.clone(),
        kind: NodeKind::Resource(address.resource.clone()),
        key: address.key.clone(),
        name: address.path().to_string(),
    }])
}

/// What the planner noted when it chose the action.
fn recorded_cause(instance: &Instance) -> Cause {
    let mut cause = Cause::default();
    for noted in instance.change.iter().flat_map(|it| &it.causes) {
        let (span, by) = match noted {
            plan::Cause::Trigger { entry, by } => (Some(entry), Some(by)),
            plan::Cause::PendingDependency(by) => (None, Some(by)),
            plan::Cause::RemovedBlock(span) => (Some(span), None),
            plan::Cause::InheritedCreateBeforeDestroy(_) => continue,
        };
        cause.lines = distinct(cause.lines.into_iter().chain(span.map(Place::from)));
        cause.follows = cause.follows.or(by.map(|it| (it.current(), Path::default())));
    }
    cause
}
