//! Matches what a person asked about against the plan.

use super::{Item, Subject, Tracer, Want};
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, ResourceAddress};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Path, Step, Value};
use crate::lang::eval::suggest;
use crate::lang::syntax::is_identifier;
use crate::planner::graph::NodeKind;
use crate::planner::plan::InstanceKind;

impl Tracer<'_> {
    /// The subjects that one stands for. A key that is left out means every instance. Where a block on the way has no
    /// instances, the subject is its `count` or `for_each`.
    pub fn resolve(&self, subject: &Subject) -> Result<Vec<Subject>, Diagnostic> {
        let (mut modules, mut found) = (vec![ModuleAddress::root()], Vec::new());
        for step in subject.module.steps() {
            let mut inner = Vec::new();
            for caller in &modules {
                let calls = self.config(caller).map(|it| &it.module.calls);
                if calls.is_none_or(|it| !it.contains_key(&step.name)) {
                    let error = no_such(format!("{}module.{}", caller.prefix(), step.name));
                    return Err(suggest(
                        error,
                        &step.name,
                        calls.into_iter().flat_map(|it| it.keys()),
                    ));
                }
                let mut keys = self.scopes.module_keys(caller, &step.name).unwrap_or_default();
                if keys.is_empty() {
                    found.extend(self.expansion(caller, &NodeKind::ModuleCall(step.name.clone())));
                }
                keys.retain(|key| step.key == InstanceKey::None || *key == step.key);
                inner.extend(keys.into_iter().map(|key| caller.child(&step.name, key)));
            }
            modules = inner;
        }
        if !modules.is_empty() {
            found.clear();
        }
        for module in modules {
            found.extend(self.resolve_in(Subject { module, ..subject.clone() })?);
        }
        if found.is_empty() { Err(no_such(&subject.module)) } else { Ok(found) }
    }

    /// The part of an instance at a path, or the nearest one around it that the plan has. Of an orphan as a whole, it
    /// is the `count` or `for_each` that dropped it.
    pub fn nearest(&self, address: &InstanceAddress, path: &Path) -> Subject {
        let is_orphan = self
            .plan
            .instance(&address.current())
            .is_some_and(|it| it.kind != InstanceKind::Desired);
        let kind = NodeKind::Resource(address.resource.clone());
        if is_orphan
            && path.0.is_empty()
            && let Some(keys) = self
                .missing_module(&address.module)
                .or_else(|| self.expansion(&address.module, &kind))
        {
            return keys;
        }
        let (object, mut found) = (self.object(address), Path::default());
        for step in &path.0 {
            let longer = found.join(match step {
                Step::Attribute(name) if !is_identifier(name) => Step::Key(name.clone()),
                _ => step.clone(),
            });
            if object.as_ref().is_some_and(|it| it.part(&longer).is_none()) {
                break;
            }
            found = longer;
        }
        Subject::attribute(address, &found)
    }

    /// The `count` or `for_each` of the outermost call that lacks this module instance's key.
    pub fn missing_module(&self, module: &ModuleAddress) -> Option<Subject> {
        let mut caller = ModuleAddress::root();
        for step in module.steps() {
            if !self.scopes.module_keys(&caller, &step.name)?.contains(&step.key) {
                return self.expansion(&caller, &NodeKind::ModuleCall(step.name.clone()));
            }
            caller = caller.child(&step.name, step.key.clone());
        }
        None
    }

    fn resolve_in(&self, mut subject: Subject) -> Result<Vec<Subject>, Diagnostic> {
        let missing = || no_such(format!("{}{}", subject.module.prefix(), subject.item));
        let declared = &self.config(&subject.module).ok_or_else(missing)?.module;
        let (name, names): (_, Vec<_>) = match &subject.item {
            Item::Variable(name) => (name, declared.variables.keys().collect()),
            Item::Local(name) => (name, declared.locals.keys().collect()),
            Item::Output(name) => (name, declared.outputs.keys().collect()),
            Item::Expansion(..) | Item::CallExpansion(..) => {
                let expansion = self.expansion(&subject.module, &subject.item.node_kind());
                let Some(mut expansion) = expansion else { return Err(missing()) };
                if !subject.want.steps().is_empty() {
                    expansion.want = subject.want;
                }
                return Ok(vec![expansion]);
            }
            // `module.a.settings.days` reads as a resource, but is a part of an output.
            Item::Object(it, InstanceKey::None)
                if !declared.resources.contains_key(it)
                    && declared.outputs.contains_key(&it.type_name) =>
            {
                subject.want = subject.want.under(&[Step::Attribute(it.name.clone())]);
                subject.item = Item::Output(it.type_name.clone());
                return self.resolve_in(subject);
            }
            Item::Object(..) | Item::Arguments(..) => return self.resolve_instances(&subject),
            Item::Call(..) | Item::Provider(_) => return Ok(vec![subject]),
        };
        if !names.contains(&name) {
            return Err(suggest(missing(), name, names));
        }
        check_path(&subject, self.scopes.value(&subject.module, subject.item.node_kind()))?;
        Ok(vec![subject])
    }

    fn resolve_instances(&self, subject: &Subject) -> Result<Vec<Subject>, Diagnostic> {
        let address = subject.instance().ok_or_else(|| no_such(subject))?;
        let resource =
            ResourceAddress { module: address.module.clone(), resource: address.resource.clone() };
        let all =
            self.plan.instances_of(&resource).iter().filter(|it| it.address.deposed.is_none());
        let all = all.map(|it| &it.address.instance);
        let mut found = Vec::new();
        for instance in all.filter(|it| address.key == InstanceKey::None || it.key == address.key) {
            let one = Subject {
                want: subject.want.clone(),
                ..Subject::attribute(instance, &Path::default())
            };
            found.push((check_path(&one, self.object(instance).as_ref()), one));
        }
        if found.iter().any(|it| it.0.is_ok()) {
            return Ok(found.into_iter().filter(|it| it.0.is_ok()).map(|it| it.1).collect());
        }
        if let Some((Err(error), _)) = found.into_iter().next() {
            return Err(error);
        }
        let expansion = self.expansion(&subject.module, &subject.item.node_kind());
        match (self.inside(&address), expansion) {
            (Some(_), Some(expansion))
                if self.object(&address).is_none() || address.key == InstanceKey::None =>
            {
                Ok(vec![expansion])
            }
            (Some(_), _) => Ok(vec![subject.clone()]),
            (None, _) => Err(no_such(address)),
        }
    }
}

fn check_path(subject: &Subject, whole: Option<&Value>) -> Result<(), Diagnostic> {
    let Some(whole) = whole else { return Ok(()) };
    let steps = subject.want.steps();
    for (depth, step) in steps.iter().enumerate() {
        let Some(above) = whole.part(&Path(steps[..depth].to_vec())) else { break };
        if above.is_known() && above.child(step).is_none() {
            let want = Want::new(Path(steps[..=depth].to_vec()));
            let error = no_such(Subject { want, ..subject.clone() });
            // The keys of a secret are secret too.
            let names = if above.marks().is_empty() { above.fields() } else { None };
            let given = step.name().map_or("", |it| it);
            return Err(suggest(error, given, names.into_iter().flat_map(|it| it.keys())));
        }
    }
    Ok(())
}

fn no_such(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("No such value", format!("This plan has no {what}."))
}
