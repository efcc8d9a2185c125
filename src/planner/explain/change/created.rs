//! Why an object is created, imported or moved.

use super::{CONFIRM_NO_CHANGE, ChangeExplainer};
use crate::base::address::{InstanceKey, ModuleAddress};
use crate::base::value::Path;
use crate::lang::config::IgnoreChanges;
use crate::planner::explain::attributes::{self, first_few, value_at};
use crate::planner::explain::{Basis, Cause, Evidence, Finding, fixes};
use crate::planner::graph::NodeKind;
use crate::planner::plan::Instance;

impl<'a> ChangeExplainer<'a> {
    pub(super) fn created(&mut self, instance: &'a Instance, only: Option<&Path>) {
        if let Some(path) = only.filter(|path| {
            value_at(&instance.planned, path).is_some_and(|it| !it.is_wholly_known())
        }) {
            self.unknown(instance, path);
        }
        let finding = if instance.previous.is_some() {
            self.gone(instance)
        } else {
            self.new_object(instance)
        };
        self.findings.push(finding);
    }

    fn new_object(&mut self, instance: &'a Instance) -> Finding {
        let address = &instance.address.instance;
        let summary = "The configuration asks for it, and the state doesn't have it.";
        let finding = Finding::new(Cause::ConfigChanged, summary).about(instance);
        let fix = "If it should not exist, take it out of the configuration.";
        // A new module instance is one cause for all that is in it, and so are a block's new keys.
        let (key, caller, kind) = match self
            .new_module(&address.module)
            .as_ref()
            .and_then(|it| Some((it, it.split_last()?)))
        {
            Some((module, (caller, call))) => {
                (module.to_string(), caller, NodeKind::ModuleCall(call.name.clone()))
            }
            None => (
                address.resource_address().to_string(),
                address.module.clone(),
                NodeKind::Resource(address.resource.clone()),
            ),
        };
        let text = match kind {
            NodeKind::ModuleCall(_) => {
                format!("The state has nothing in {key}. The plan creates it.")
            }
            _ => "The plan creates it.".into(),
        };
        let is_keyed = address.key != InstanceKey::None || key.ends_with(']');
        let is_first = is_keyed && self.followed.insert(key.clone());
        let tracer = self.tracer.as_ref().filter(|_| is_first);
        let origins = tracer.and_then(|it| it.sources(&it.expansion(&caller, &kind)?));
        finding
            .with_text(text)
            .with_origins(origins, false)
            .resting_on(Basis::Shared(key))
            .with_fix(fix, CONFIRM_NO_CHANGE)
    }

    /// The outermost module instance around this one that the state has nothing in.
    fn new_module(&self, module: &ModuleAddress) -> Option<ModuleAddress> {
        let steps = module.steps();
        let mut outer = (1..=steps.len()).map(|depth| steps[..depth].iter().cloned().collect());
        outer.find(|it| !self.stored_modules.contains(it))
    }

    /// The read found nothing. Before anyone is said to have deleted it, it may have looked elsewhere, or another
    /// resource's apply may have removed it.
    fn gone(&mut self, instance: &'a Instance) -> Finding {
        if let Some(finding) =
            self.read_elsewhere(instance, "The read doesn't find it, so it is created again.")
        {
            return finding;
        }
        let mut rivals = self.context.owners.removing(instance);
        rivals.retain(|(other, path)| {
            !self.context.block(other).is_some_and(|it| attributes::ignores(it, path))
        });
        if !rivals.is_empty() {
            let others =
                first_few(rivals.iter().map(|(it, path)| format!("{}.{path}", it.address)));
            let summary = format!(
                "It is gone, and {others} sets the same thing. An apply of that would remove this one, and the next creates it again."
            );
            let lines = rivals
                .iter()
                .filter_map(|(it, path)| attributes::setting(self.context.block(it), path));
            let finding = Finding::new(Cause::TwoOwners, summary).suspected().about(instance);
            return finding
                .with(lines.take(3).map(|it| Evidence::Code("also set by", it.clone())))
                .with_fix(
                    "Give it one owner.",
                    "Two plans in a row, with an apply between, are clean.",
                );
        }
        // ignore_changes never prevents a create (case `report-ignore-all-recreated`).
        let ignoring = match self.context.block(instance).map(|it| &it.lifecycle.ignore_changes) {
            Some(IgnoreChanges::All(span)) => Some(span),
            Some(IgnoreChanges::Paths(paths)) => paths.first().map(|it| &it.span),
            Some(IgnoreChanges::Nothing) | None => None,
        };
        let finding = Finding::new(Cause::Drift, "The provider reports it as gone, so it is created again.")
            .about(instance)
            .resting_on(Basis::alike(instance, &Path::default()))
            .with_text("It was deleted outside Terraform, or changed so much that the provider no longer knows it.")
            .with(ignoring.map(|at| Evidence::Text(format!("ignore_changes ({}:{}) stops only updates, never a create.", at.file().name(), at.line()))));
        finding.with_fix(fixes::when_gone(self.context, instance), CONFIRM_NO_CHANGE)
    }

    /// A finding, if the provider's configuration casts doubt on what the read gave.
    pub(super) fn read_elsewhere(&mut self, instance: &Instance, effect: &str) -> Option<Finding> {
        let doubt = self.settings.doubt(self.plan, self.tracer.as_ref()?, instance)?;
        let choice =
            attributes::setting(self.context.block(instance), &Path::attribute("provider"));
        let finding = Finding::new(Cause::ProviderConfig, format!("{effect} {}", doubt.text))
            .about(instance)
            .at(choice.filter(|_| doubt.is_switched))
            .resting_on(Basis::Shared(doubt.key))
            .with_origins(doubt.origins, false)
            .with_fix(doubt.fix, CONFIRM_NO_CHANGE);
        Some(if doubt.is_switched { finding } else { finding.suspected() })
    }

    /// What the plan does to the state alone.
    pub(super) fn imported_or_moved(&mut self, instance: &Instance) {
        let address = &instance.address.instance;
        if instance.import.is_some() {
            let mut imports = self.plan.inputs.iter().flat_map(|it| &it.config.module.imports);
            let block = imports.find(|it| it.resource == address.path());
            let finding = Finding::new(Cause::Import, "An import block brings it into the state.")
                .about(instance);
            let finding = finding.at(block.map(|it| &it.header));
            self.findings.push(finding.resting_on(Basis::alike(instance, &Path::default())));
        } else if let Some(from) =
            instance.moved_from.as_ref().filter(|_| instance.change.is_some())
        {
            let summary = format!(
                "The state has it as {from}, and the plan moves it. That alone doesn't touch the object."
            );
            let key = if from.module == address.module {
                from.path().to_string()
            } else {
                from.module.path().to_string()
            };
            self.findings.push(
                Finding::new(Cause::Moved, summary).about(instance).resting_on(Basis::Shared(key)),
            );
        }
    }
}
