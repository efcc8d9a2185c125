//! `resource_changes`, `resource_drift` and `output_changes`.

use serde_json::{Map, Value as Json, json};

use super::stream::sparse;
use super::values::{key, known, path, sensitivity, unknowns};
use crate::base::address::InstanceAddress;
use crate::base::host::Flavor;
use crate::base::value::Value;
use crate::planner::plan::{Action, Instance, OutputChange, Plan};
use crate::provider::ImportKey;

/// The entries of `resource_changes`: one for each object with a planned change, no-ops included.
pub fn resources(plan: &Plan) -> impl Iterator<Item = Json> {
    let destroys = plan.options.mode.policy().destroys();
    // OpenTofu lists an ephemeral resource with the action `open` (case `tofu-ephemeral`).
    let opened = plan.opened.iter().map(|instance| {
        let mut body = change(instance, Action::NoOp, None, None);
        body["actions"] = json!(["open"]);
        entry(instance, body)
    });
    opened.chain(plan.instances.iter().filter_map(move |instance| {
        let planned = instance.change.as_ref()?;
        let stays = !matches!(planned.action, Action::Delete | Action::Forget);
        let after = if stays { instance.planned.as_ref() } else { None };
        // A deferred read has no `before`, even if the state holds an earlier result (case `core-data-deferred`).
        let before = if instance.is_managed() { instance.prior.as_ref() } else { None };
        let mut body = change(instance, planned.action, before, after);
        if !planned.replace_paths.is_empty() {
            body["replace_paths"] = planned.replace_paths.iter().map(path).collect();
        }
        if !destroys {
            match &instance.import {
                Some(ImportKey::Id(id)) => body["importing"] = json!({ "id": id }),
                Some(ImportKey::Identity(it)) => {
                    body["importing"] = json!({ "identity": known(it) })
                }
                None => {}
            }
        }
        if let Some(identity) = instance.prior_identity.as_ref().filter(|it| !it.is_null()) {
            body["before_identity"] = known(identity);
        }
        if let Some(identity) = instance.planned_identity.as_ref().filter(|it| !it.is_null()) {
            body["after_identity"] = known(identity);
        }
        let mut entry = entry(instance, body);
        if let Some(from) = moved_with_deposed(plan, instance) {
            entry["previous_address"] = from.to_string().into();
        }
        if let Some(reason) = planned.reason {
            entry["action_reason"] = reason.name().into();
        }
        Some(entry)
    }))
}

/// Terraform records a move for the instance, so its new object has a `previous_address` too if only deposed ones were
/// stored (case `life-moved-deposed-only`).
fn moved_with_deposed<'a>(plan: &'a Plan, created: &Instance) -> Option<&'a InstanceAddress> {
    if created.previous.is_some() || created.address.deposed.is_some() {
        return None;
    }
    let later = plan.instances.partition_point(|it| it.address <= created.address);
    let deposed =
        plan.instances.get(later).filter(|it| it.address.instance == created.address.instance)?;
    deposed.moved_from.as_ref()
}

/// The entries of `resource_drift`. A destroy plan has none, because it starts from the refreshed state
/// (case `core-drift`). In refresh-only mode, an object that only moved is listed as a no-op
/// (case `life-moved-resource`).
pub fn drift(plan: &Plan) -> impl Iterator<Item = Json> {
    let policy = plan.options.mode.policy();
    let is_tofu = plan.inputs.as_ref().is_some_and(|it| it.host.flavor == Flavor::OpenTofu);
    let instances = if policy.reports_drift { &plan.instances[..] } else { &[] };
    instances.iter().filter_map(move |instance| {
        // OpenTofu doesn't list a move between resource types (case `tofu-moved-across-types`).
        let type_name = &instance.address.instance.resource.type_name;
        let from = instance
            .moved_from
            .as_ref()
            .filter(|it| !is_tofu || it.resource.type_name == *type_name);
        let moved = from.is_some() && instance.address.deposed.is_none();
        let only_moved = policy.flags.skip_plan_changes && moved && instance.is_managed();
        let action = instance.listed_drift().or(only_moved.then_some(Action::NoOp))?;
        let body = change(instance, action, instance.previous.as_ref(), instance.prior.as_ref());
        Some(entry(instance, body))
    })
}

fn entry(instance: &Instance, change: Json) -> Json {
    let address = &instance.address.instance;
    let moved_from = instance.moved_from.as_ref();
    let mut entry = sparse(json!({
        "address": address.to_string(),
        "previous_address": moved_from.map(ToString::to_string),
        "module_address": (!address.module.is_root()).then(|| address.module.to_string()),
        "mode": address.resource.mode.name(),
        "type": address.resource.type_name,
        "name": address.resource.name,
        "index": key(&address.key),
        "provider_name": instance.provider.source.to_string(),
        "deposed": instance.address.deposed,
    }));
    entry["change"] = change;
    entry
}

fn change(
    instance: &Instance,
    action: Action,
    before: Option<&Value>,
    after: Option<&Value>,
) -> Json {
    let mut change = json!({ "actions": action.names() });
    change["before"] = before.map_or(Json::Null, known);
    change["after"] = after.map_or(Json::Null, known);
    change["after_unknown"] = after.filter(|it| !it.is_wholly_known()).map_or(json!({}), unknowns);
    change["before_sensitive"] = sensitivity(instance, before);
    change["after_sensitive"] = sensitivity(instance, after);
    change
}

pub fn outputs(plan: &Plan) -> Map<String, Json> {
    plan.outputs.iter().map(|it| (it.name.to_string(), output(it))).collect()
}

fn output(output: &OutputChange) -> Json {
    let mut change = json!({ "actions": output.action.names() });
    change["before"] = known(&output.before);
    if output.after.is_known() {
        change["after"] = known(&output.after);
    }
    change["after_unknown"] =
        if output.after.is_wholly_known() { false.into() } else { unknowns(&output.after) };
    change["before_sensitive"] = is_sensitive(output).into();
    change["after_sensitive"] = is_sensitive(output).into();
    change
}

/// An output that is sensitive before or after is marked on both sides (case `life-output-changes`).
pub fn is_sensitive(output: &OutputChange) -> bool {
    output.before.marks().sensitive || output.after.marks().sensitive
}
