//! Warnings about a plan as a whole. Each is given once, however many instances it concerns.

use std::collections::HashSet;

use super::context::PlanContext;
use super::{Action, Instance, Options, Plan};
use crate::base::address::{InstanceAddress, InstanceKey};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;

/// How many addresses a warning names.
const NAMED: usize = 3;

/// What the flags alone show, so that a plan that fails early has these too.
pub fn before_planning(options: &Options) -> Diagnostics {
    let mut warnings = Vec::new();
    if options.is_targeted() {
        let detail =
            "This plan leaves out part of the configuration, so it may not show every change.";
        warnings.push(Diagnostic::warning("Resource targeting is in effect", detail));
    }
    warnings
}

/// What a reader of the changes could overlook, or take for "no change".
pub fn after_planning(context: &PlanContext, plan: &Plan) -> Diagnostics {
    let replace = context.options.replace.iter();
    let unmatched = replace.filter(|it| plan.instance(&it.current()).is_none());
    let mut warnings: Diagnostics = unmatched.map(|it| nothing_to_replace(context, it)).collect();
    if let Some(objects) = some_of(plan, |it| it.action() == Action::Forget) {
        let summary = match context.inputs.host.flavor {
            Flavor::Terraform => "Some objects will no longer be managed by Terraform",
            Flavor::OpenTofu => "Resource going to be removed from the state",
        };
        let detail = format!("An apply leaves these in place, and forgets them: {objects}.");
        warnings.push(Diagnostic::warning(summary, detail));
    }
    if let Some(objects) = some_of(plan, |it| it.drift_is_unlisted) {
        let detail = format!(
            "These are gone, and nothing else uses their provider, so the JSON plan has no drift for them: {objects}."
        );
        warnings.push(Diagnostic::warning("Missing resource schema from provider", detail));
    }
    let modules = context.inputs.config.all();
    let blocks = modules.into_iter().flat_map(|it| it.module.resources.values());
    if let Some(trigger) = blocks.flat_map(|it| &it.lifecycle.action_triggers).next() {
        let detail = "An apply may invoke actions that this plan doesn't list.";
        warnings.push(Diagnostic::warning("Actions are not planned", detail).at(&trigger.header));
    }
    warnings
}

/// Terraform works out drift with the schemas of the providers that the configuration or the refreshed state names.
/// So it lists none for the last objects of a provider that is no longer configured (case
/// `life-orphan-gone-last-of-its-provider`).
pub fn mark_unlisted_drift(context: &PlanContext, instances: &mut [Instance]) {
    let modules = context.inputs.config.all();
    let required = modules.iter().flat_map(|it| it.module.providers.values()).map(|it| &it.source);
    let stored = instances.iter().filter(|it| it.prior.is_some()).map(|it| &it.provider.source);
    let in_use: HashSet<_> = required.chain(stored).cloned().collect();
    for instance in instances.iter_mut().filter(|it| !in_use.contains(&it.provider.source)) {
        instance.drift_is_unlisted = instance.drift().is_some();
    }
}

fn nothing_to_replace(context: &PlanContext, address: &InstanceAddress) -> Diagnostic {
    let block = context.inputs.config.resource(&address.path());
    if address.key == InstanceKey::None && block.is_some_and(|it| it.repetition.has_keys()) {
        let detail = format!("{address} has count or for_each, so -replace matches no instance.");
        return Diagnostic::warning("Incompletely-matched force-replace resource instance", detail)
            .hint("Give the instance's key too.");
    }
    // Terraform says nothing here, and a misspelt address then looks like a plan with no changes.
    let detail = format!("-replace names {address}, which is no instance in this plan.");
    Diagnostic::warning("Nothing to replace", detail).hint("Check the address and its keys.")
}

/// The first few objects that pass the test, and a count of the others. `None` if none passes.
fn some_of(plan: &Plan, test: fn(&Instance) -> bool) -> Option<String> {
    let mut objects = plan.instances.iter().filter(|it| test(it));
    let named: Vec<_> = objects.by_ref().take(NAMED).map(|it| it.address.to_string()).collect();
    match (named.join(", "), objects.count()) {
        (named, _) if named.is_empty() => None,
        (named, 0) => Some(named),
        (named, others) => Some(format!("{named} and {others} more")),
    }
}
