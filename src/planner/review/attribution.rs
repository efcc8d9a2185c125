//! Says whose a change is, by looking for it in the other side's plan.

use std::collections::{BTreeMap, BTreeSet};

use super::causes::Way;
use super::{Base, Since};
use crate::base::address::{InstanceAddress, ModuleAddress, ObjectAddress};
use crate::base::equivalence::differing;
use crate::base::host::clean;
use crate::base::value::{Path, Value, convert};
use crate::planner::explain::attributes::{differ_at, is_unset, value_at};
use crate::planner::origins::{Subject, Tracer};
use crate::planner::plan::{Action, Instance, Outcome, Plan};
use crate::provider::reads_this_machine;

/// The plan that one side is set against: the base's for the branch, and the branch's for the base.
pub struct Other<'a> {
    base: &'a Base,
    own: &'a Plan,
    pub plan: &'a Plan,
    tracer: Option<Tracer<'a>>,
    /// Its moved instances, by the address that the state has them under.
    moved: BTreeMap<ObjectAddress, &'a Instance>,
    /// The data sources whose provider reads a file that differs. It reads the working tree's for both sides.
    file_readers: BTreeSet<&'a InstanceAddress>,
}

impl<'a> Other<'a> {
    pub fn new(base: &'a Base, own: &'a Plan, plan: &'a Plan) -> Self {
        let moved = plan.instances.iter().filter(|it| it.moved_from.is_some());
        let readers = own.instances.iter().filter(|it| reads_changed_file(it, own, base));
        Self {
            base,
            own,
            plan,
            tracer: Tracer::of(plan),
            moved: moved.map(|it| (it.stored_object(), it)).collect(),
            file_readers: readers.map(|it| &it.address.instance).collect(),
        }
    }

    pub fn has_own_refresh(&self) -> bool {
        self.base.has_own_refresh
    }

    /// The same object on the other side, wherever either moves it.
    pub fn twin(&self, instance: &Instance) -> Option<&'a Instance> {
        let stored = instance.stored_object();
        let is_stored = instance.previous.is_some();
        let moved = if is_stored { self.moved.get(&stored).copied() } else { None };
        moved
            .or_else(|| self.plan.instance(&stored))
            .or_else(|| self.plan.instance(&instance.address))
    }

    /// For a change to an object as a whole. `is_shared` says whether its twin has that change too.
    pub fn of_object(
        &self,
        instance: &Instance,
        undoes_drift: bool,
        is_shared: impl FnOnce(Option<&Instance>) -> bool,
    ) -> Since {
        let twin = self.twin(instance);
        if !twin.map_or(!self.plan.errored(), |it| it.outcome == Outcome::Done) {
            Since::Unattributed
        } else if !is_shared(twin) {
            Since::Branch
        } else if undoes_drift {
            Since::Drift
        } else if self.is_unfetched(&instance.address.instance.module) {
            Since::Unattributed
        } else {
            Since::Pending
        }
    }

    /// For a change to an attribute, whose value came this `way`.
    pub fn of_attribute(
        &self,
        instance: &Instance,
        path: &Path,
        undoes_drift: bool,
        way: &Way,
    ) -> Since {
        let since = self.of_object(instance, undoes_drift, |twin| {
            twin.is_some_and(|it| {
                plans_alike(instance, it, path) && self.computes_alike(it, path, way)
            }) && !way.instances().any(|it| self.file_readers.contains(&it))
        });
        let may_be_an_upgrade = || {
            way.modules().any(|it| self.is_unfetched(it))
                || self.base.other_providers.contains(&instance.provider.source)
                    && is_unset(instance, path)
        };
        if since == Since::Pending && may_be_an_upgrade() { Since::Unattributed } else { since }
    }

    /// Whether the other side makes a change of its own there. On another refresh, an unknown may be known by now.
    pub fn overrides(&self, instance: &Instance, path: &Path) -> bool {
        let is_unknown = value_at(&instance.planned, path).is_some_and(|it| !it.is_wholly_known());
        self.has_own_refresh() && is_unknown
            || self.twin(instance).is_some_and(|it| {
                it.action() != Action::NoOp && differ_at(&it.prior, &it.planned, path)
            })
    }

    /// Whether the two sides configure this attribute of an object differently.
    pub fn configures_otherwise(&self, instance: &Instance, path: &Path) -> bool {
        let twin =
            self.twin(instance).filter(|it| it.config.is_some() && instance.config.is_some());
        twin.is_some_and(|it| differ_at(&it.config, &instance.config, path))
    }

    /// An unknown is equal to any other, so it takes the expressions to tell an edit behind it.
    fn computes_alike(&self, twin: &Instance, path: &Path, way: &Way) -> bool {
        let is_known = value_at(&twin.planned, path).is_none_or(|it| it.is_wholly_known());
        let Some(tracer) = self.tracer.as_ref().filter(|_| !is_known) else { return true };
        let address = &twin.address.instance;
        let theirs =
            Way::of(tracer.sources(&Subject::attribute(address, path)), self.plan, address);
        self.own.scopes.is_none() || theirs.signature() == way.signature()
    }

    fn is_unfetched(&self, module: &ModuleAddress) -> bool {
        self.base.unfetched.iter().any(|it| it.contains(&module.path()))
    }
}

/// Whether both plan the same value there. A saved plan has no types, so its sets come as lists.
fn plans_alike(instance: &Instance, twin: &Instance, path: &Path) -> bool {
    let (own, theirs) = (value_at(&instance.planned, path), value_at(&twin.planned, path));
    let is_alike = |a: Option<&Value>, b: Option<&Value>| differing(a, b).is_empty();
    let converts = |a: &Option<Value>, b: &Option<Value>| {
        let converted = a.as_ref().zip(b.as_ref()).and_then(|(a, b)| convert(b, &a.ty()).ok());
        converted.is_some_and(|it| is_alike(a.as_ref(), Some(&it)))
    };
    twin.planned.is_some()
        && (is_alike(own.as_ref(), theirs.as_ref())
            || twin.schema.is_none() && converts(&own, &theirs)
            || instance.schema.is_none() && converts(&theirs, &own))
}

/// Whether an argument of this data source names a file that differs, or a directory that holds one.
fn reads_changed_file(instance: &Instance, plan: &Plan, base: &Base) -> bool {
    let source = &instance.provider.source;
    let reads_files =
        reads_this_machine(source) && !source.is_built_in() || &*source.name == "external";
    let Some(root) = plan.inputs.as_ref().map(|it| &it.host.root) else { return false };
    if instance.is_managed() || !reads_files {
        return false;
    }
    let arguments = instance.config.iter().flat_map(Value::children);
    let words = arguments.flat_map(|it| [it].into_iter().chain(it.items().into_iter().flatten()));
    let mut named = words.filter_map(Value::as_str).filter(|it| !it.is_empty());
    named.any(|name| {
        let named = clean(&root.join(name));
        base.changed_files.iter().any(|file| clean(&root.join(file)).starts_with(&named))
    })
}
