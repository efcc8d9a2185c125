//! Reads a data source, or defers the read until apply.

use super::managed::sensitive_paths;
use super::{Declared, InstanceContext, proposed};
use crate::base::diagnostic::Severity;
use crate::base::value::Value;
use crate::planner::graph::NodeKind;
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::upstream::with_null_for_unknown;
use crate::planner::plan::{Action, Cause, Change, Reason, changes};
use crate::provider::Operation;

impl InstanceContext<'_> {
    /// A data source is read even with `-refresh=false` (case `core-data-read-now`).
    pub(super) async fn read_data(&mut self, declared: Declared<'_>) -> Result<(), Stopped> {
        let flags = self.resource.walk.policy.flags;
        self.preconditions(declared)?;
        let config = self.evaluated(declared)?;
        let pending = changes::first_pending(
            self.resource.walk,
            &self.resource.awaited,
            declared.scope.module,
        );
        let deferred = match (config.is_wholly_known(), &pending) {
            (false, _) => Some(Reason::ConfigUnknown),
            (true, Some(_)) => Some(Reason::DependencyPending),
            (true, None) => None,
        };
        let block = &self.client.schema.block;
        let marked =
            |value: &Value| block.mark_sensitive(&value.with_path_marks(&sensitive_paths(&config)));
        let unread = || {
            marked(&proposed::new_state(
                block,
                &Value::unknown(block.ty().clone()),
                &config.deeply_unmarked(),
            ))
        };
        let in_check = declared.block.check.is_some();
        if let Some(reason) = deferred {
            let is_unknown = reason == Reason::ConfigUnknown;
            let why = if is_unknown {
                "its arguments are not known yet"
            } else {
                "it waits for a change"
            };
            self.client.skip("ReadDataSource", why);
            self.instance.planned = (!flags.skip_plan_changes).then(unread);
        } else if let Some(value) = self.read_from_upstream(&config) {
            self.client.skip("ReadDataSource", "it takes that root's planned outputs");
            let value = marked(&value);
            (self.instance.prior, self.instance.planned) =
                (Some(with_null_for_unknown(&value)), Some(value));
        } else if let Some(stored) = self.stored_if_not_needed() {
            self.client.skip("ReadDataSource", "the question doesn't need it");
            (self.instance.prior, self.instance.planned) = (Some(stored.clone()), Some(stored));
        } else {
            let value = match self.request_read(&config).await {
                Ok(value) => marked(&value),
                Err(Stopped) if in_check => {
                    self.fail_check_alone();
                    unread()
                }
                Err(Stopped) => return Err(Stopped),
            };
            (self.instance.prior, self.instance.planned) = (Some(value.clone()), Some(value));
        }
        let reason = deferred.or(in_check.then_some(Reason::CheckNested));
        if reason.is_some() && !flags.skip_plan_changes {
            let causes = pending.map(Cause::PendingDependency).into_iter().collect();
            self.instance.change =
                Some(Change { action: Action::Read, reason, replace_paths: Vec::new(), causes });
        }
        self.postconditions(declared)
    }

    fn read_from_upstream(&self, config: &Value) -> Option<Value> {
        if !self.instance.is_remote_state() {
            return None;
        }
        let root = self.client.context.inputs.upstream().read_by(config)?;
        Some(root.as_remote_state(&config.deeply_unmarked()))
    }

    /// A provider's settings may hold a token that expires, so what they come from is always read.
    fn stored_if_not_needed(&self) -> Option<Value> {
        let (context, instance) = (self.client.context, &self.instance);
        if !context.options.leaves_unread(&instance.address.instance, &instance.provider.source) {
            return None;
        }
        let is_provider = |id| matches!(context.graph.node(id).key.kind, NodeKind::Provider(_));
        let feeds_provider =
            context.graph.with_descendants([self.resource.id]).into_iter().any(is_provider);
        let schema = self.client.schema.block.ty();
        if feeds_provider {
            None
        } else {
            instance.previous.clone().filter(|it| it.conforms_to(schema))
        }
    }

    async fn request_read(&mut self, config: &Value) -> Result<Value, Stopped> {
        self.request_validation(config).await?;
        let operation = self.read_operation(config);
        let value = self.client.object(operation).await?.value;
        if value.is_null() || !value.is_wholly_known() {
            return Err(self
                .client
                .blame("invalid object", "A data source gave a null or unknown result."));
        }
        Ok(value)
    }

    fn fail_check_alone(&mut self) {
        for diagnostic in self.client.diagnostics.iter_mut().filter(|it| it.is_error()) {
            diagnostic.severity = Severity::Warning;
            self.unread
                .get_or_insert_with(|| format!("{}: {}", diagnostic.summary, diagnostic.detail));
        }
    }

    pub(super) fn read_operation(&self, config: &Value) -> Operation {
        Operation::ReadData {
            address: self.client.address.instance.clone(),
            config: config.deeply_unmarked(),
            meta: self.client.meta.clone(),
        }
    }
}
