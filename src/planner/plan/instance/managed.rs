//! Plans the change that makes a managed object match its block.

use std::sync::Arc;

use super::{Declared, InstanceContext, ignore_changes, proposed, validity};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::Spanned;
use crate::base::value::{Marks, Path, PathMarks, Value};
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::policy::ImportBlocks;
use crate::planner::plan::{
    Action, Cause, Change, Reason, RecordedDependencies, Unignored, triggers,
};
use crate::provider::{ImportKey, Object, Operation, Response};

impl InstanceContext<'_> {
    /// Decides the action for a desired instance, and sets its `change` and `planned` value. `prior` is the refreshed
    /// object, or `None` if there is none, in which case an `import` block may supply one.
    ///
    /// The order is Terraform's: triggers, preconditions, the configuration, the import, `ignore_changes`, the
    /// provider's plan, a second plan if the object is replaced, `prevent_destroy`, and postconditions.
    pub(super) async fn plan_change(
        &mut self,
        declared: Declared<'_>,
        mut prior: Option<Object>,
    ) -> Result<(), Stopped> {
        let (resource, address) = (self.resource, &self.object.address.instance);
        let block = &self.client.schema.block;
        let mut causes = Vec::new();
        for entry in &declared.block.lifecycle.replace_triggered_by {
            causes.extend(
                triggers::fired(entry, &declared.scope).map_err(|it| self.client.stop(it))?,
            );
        }
        self.preconditions(declared)?;
        let config = self.configuration(declared).await?;
        let adopts =
            self.object.entry.is_none() && resource.walk.policy.imports == ImportBlocks::Imported;
        if adopts && let Some(key) = resource.imports.get(address) {
            prior = Some(self.import(key, &config).await?);
        }

        // A tainted object is planned as if it were not there.
        let kept = if self.instance.tainted { None } else { prior.as_ref() };
        let rules = &declared.block.lifecycle.ignore_changes;
        let effective = kept.map_or(config.clone(), |it| {
            ignore_changes::in_config(rules, block, &it.value, &config)
        });
        let nothing = Object::from(Value::null(block.ty().clone()));
        let before = kept.map_or(nothing.clone(), |it| Object {
            value: it.value.deeply_unmarked(),
            ..it.clone()
        });
        let (mut planned, response) = self.request_plan(&before, &effective).await?;
        if response.legacy_type_system && kept.is_some() {
            planned.value = ignore_changes::in_plan(rules, &before.value, &planned.value);
        }

        if resource.walk.context.options.plans_unignored && effective != config {
            self.instance.unignored = self.plan_unignored(&before, &config).await.map(Box::new);
        }

        let replace_paths =
            self.forcing_paths(&response.requires_replace, &before.value, &planned.value);
        let is_requested = resource.walk.context.options.replace.contains(address);
        let reason = if !causes.is_empty() {
            Some(Reason::Triggered)
        } else if prior.is_none() {
            None
        } else if kept.is_none() {
            Some(Reason::Tainted)
        } else if is_requested {
            Some(Reason::Requested)
        } else if !replace_paths.is_empty() {
            Some(Reason::CannotUpdate)
        } else {
            None
        };
        if kept.is_some() && reason.is_some() {
            self.instance.planned_in_place = Some(planned.value.clone());
            let fresh = Object { private: planned.private.clone(), ..nothing };
            planned = self.request_plan(&fresh, &config).await?.0;
            // After this second plan, Terraform's expressions see the configuration's marks and not the schema's
            // (case `life-sensitive-replaced-known`). OpenTofu's see both (case `tofu-sensitive-replaced-known`).
            if resource.walk.context.inputs.host.flavor == Flavor::Terraform {
                let value = block.without_write_only(&planned.value);
                self.exposed = Some(value.with_path_marks(&sensitive_paths(&effective)));
            }
        }
        let after = self.marked(&planned.value, &effective);
        // A refresh adds the schema's sensitive paths to a state that lacks them. With `-refresh=false`, recording them
        // takes an update (case `life-state-without-marks`).
        let lacks_marks = resource.walk.policy.flags.skip_refresh
            && self
                .object
                .entry
                .zip(kept)
                .is_some_and(|(entry, it)| entry.lacks_marks_of(&it.value));
        let action = match (&prior, reason) {
            (None, _) => Action::Create,
            (Some(_), Some(_)) => self.replacement(&mut causes),
            (Some(prior), None) if !lacks_marks && is_unchanged(&prior.value, &after) => {
                Action::NoOp
            }
            (Some(_), None) => Action::Update,
        };
        if action.destroys() {
            self.respect_prevent_destroy()?;
        }
        self.instance.planned =
            if action == Action::NoOp { prior.map(|it| it.value) } else { Some(after) };
        self.instance.planned_identity = planned.identity;
        if action == Action::NoOp {
            self.instance.dependencies = RecordedDependencies::Configured;
        } else if self.object.entry.is_some() && !resource.walk.policy.flags.skip_refresh {
            self.instance.dependencies = RecordedDependencies::Both;
        }
        self.instance.change = Some(Change { action, reason, replace_paths, causes });
        self.postconditions(declared)
    }

    async fn import(
        &mut self,
        key: &Spanned<ImportKey>,
        config: &Value,
    ) -> Result<Object, Stopped> {
        let response = self.client.call(Operation::Import(key.value.clone())).await?;
        let found = match response.objects.first().filter(|it| !it.value.is_null()) {
            Some(object) => self.client.read(object.clone()).await?,
            None => None,
        };
        let object = found.ok_or_else(|| {
            let detail = "The provider finds no object with this id or identity.";
            let error = Diagnostic::error("Cannot import non-existent remote object", detail);
            self.client.stop(
                error.hint("Check the id, and the provider's account and region.").at(&key.span),
            )
        })?;
        let value = match self.client.context.inputs.host.flavor {
            Flavor::Terraform => object.value.clone(),
            Flavor::OpenTofu => object.value.with_path_marks(&sensitive_paths(config)),
        };
        let value = self.client.schema.block.mark_sensitive(&value);
        // The plan names the identity as the provider completed it.
        self.instance.import = Some(match (&key.value, &object.identity) {
            (ImportKey::Identity(_), Some(whole)) => ImportKey::Identity(whole.clone()),
            (given, _) => given.clone(),
        });
        self.instance.prior = Some(value.clone());
        self.instance.prior_identity.clone_from(&object.identity);
        Ok(Object { value, ..object })
    }

    async fn request_plan(
        &mut self,
        prior: &Object,
        config: &Value,
    ) -> Result<(Object, Arc<Response>), Stopped> {
        let (block, config) = (&self.client.schema.block, config.deeply_unmarked());
        let proposed = block.without_write_only(&proposed::new_state(block, &prior.value, &config));
        let meta = self.client.meta.clone();
        let operation =
            Operation::Plan { prior: prior.clone(), proposed, config: config.clone(), meta };
        let response = self.client.call(operation).await?;
        let planned = self.client.only(&response)?;
        if planned.value.is_null() || !planned.value.is_known() {
            return Err(self
                .client
                .blame("invalid plan", "It planned no object for a block that exists."));
        }
        if !response.legacy_type_system
            && let Err(error) = validity::check(block, &prior.value, &config, &planned.value)
        {
            return Err(self.client.blame("invalid plan", format!("{error}.")));
        }
        Ok((planned, response))
    }

    /// Plans the object again without `ignore_changes`, for `why`. The provider's diagnostics stay out of the plan.
    async fn plan_unignored(&mut self, prior: &Object, config: &Value) -> Option<Unignored> {
        let reported = self.client.diagnostics.len();
        let result = self.request_plan(prior, config).await;
        let refusal = self.client.diagnostics.drain(reported..).find(Diagnostic::is_error);
        let Ok((planned, response)) = result else { return refusal.map(Unignored::Refused) };
        let replace_paths =
            self.forcing_paths(&response.requires_replace, &prior.value, &planned.value);
        Some(Unignored::Planned { value: self.marked(&planned.value, config), replace_paths })
    }

    fn marked(&self, planned: &Value, config: &Value) -> Value {
        let block = &self.client.schema.block;
        block.mark_sensitive(
            &block.without_write_only(planned).with_path_marks(&sensitive_paths(config)),
        )
    }

    /// Of the paths that the provider says require replacement, those whose value changes or may change.
    fn forcing_paths(&self, listed: &[Path], prior: &Value, planned: &Value) -> Vec<Path> {
        if prior.is_null() {
            return Vec::new();
        }
        let attributes = &self.client.schema.block.attributes;
        let changes = |path: &&Path| {
            let name = path.0.first().and_then(|step| step.name());
            name.and_then(|name| attributes.get(name)).is_some_and(|it| it.write_only)
                || match (prior.at(path), planned.at(path)) {
                    (Some(before), Some(after)) => !before.surely_equals(after),
                    (Some(only), None) | (None, Some(only)) => !only.is_null(),
                    (None, None) => false,
                }
        };
        let mut paths: Vec<Path> = listed.iter().filter(changes).cloned().collect();
        paths.sort();
        paths.dedup();
        paths
    }

    fn replacement(&self, causes: &mut Vec<Cause>) -> Action {
        let Some(set_by) = self.resource.walk.context.create_before_destroy.get(&self.resource.id)
        else {
            return Action::DeleteThenCreate;
        };
        if *set_by != self.object.address.instance.path() {
            causes.push(Cause::InheritedCreateBeforeDestroy(set_by.clone()));
        }
        Action::CreateThenDelete
    }
}

/// A change of marks alone counts, since the state must record it (case `life-sensitive-only-change`).
fn is_unchanged(prior: &Value, after: &Value) -> bool {
    prior == after || prior.surely_equals(after) && prior.path_marks() == after.path_marks()
}

pub fn sensitive_paths(value: &Value) -> PathMarks {
    let sensitive = value.path_marks().into_iter().filter(|(_, marks)| marks.sensitive);
    sensitive.map(|(path, _)| (path, Marks::SENSITIVE)).collect()
}
