//! Plans the end of an object: an orphan, a deposed object, or any object in a destroy plan.

use super::InstanceContext;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::value::Value;
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::{Action, Cause, Change, InstanceKind, Reason};
use crate::provider::{Object, Operation};

impl InstanceContext<'_> {
    /// For a stored object that the configuration no longer asks for: an orphan, or a deposed object. It is deleted,
    /// unless a `removed` block forgets it. `prior` is `None` if the refresh found it gone.
    pub(super) async fn plan_orphan(&mut self, prior: Option<Object>) -> Result<(), Stopped> {
        let (context, kind) = (self.client.context, self.object.kind);
        let removal = context.removals.get(&self.resource.id);
        let action = match prior {
            // Terraform lists a no-op for a deposed object that is gone (case `life-deposed`), and nothing for an
            // orphan that is (case `core-orphan-gone`).
            None if kind == InstanceKind::Deposed => Action::NoOp,
            None => return Ok(()),
            Some(_) if removal.is_some_and(|it| it.forgets) => Action::Forget,
            Some(prior) => self.plan_delete(prior).await?,
        };
        let reason = match kind {
            InstanceKind::Orphan(reason) => Some(Reason::Orphan(reason)),
            InstanceKind::Desired | InstanceKind::Deposed => None,
        };
        let causes = removal.map(|it| Cause::RemovedBlock(it.header.clone())).into_iter().collect();
        self.instance.change = Some(Change { action, reason, replace_paths: Vec::new(), causes });
        Ok(())
    }

    /// A destroy plan deletes whatever exists, without a reason and whatever `removed` blocks say (case `life-removed`).
    pub(super) async fn plan_destroy(&mut self, prior: Option<Object>) -> Result<(), Stopped> {
        let Some(prior) = prior else { return Ok(()) };
        let action = self.plan_delete(prior).await?;
        self.instance.change =
            Some(Change { action, reason: None, replace_paths: Vec::new(), causes: Vec::new() });
        Ok(())
    }

    async fn plan_delete(&mut self, prior: Object) -> Result<Action, Stopped> {
        if self.object.entry.is_some_and(|it| it.object.skip_destroy) {
            let error = Diagnostic::error("Unsupported state feature", "").newer_feature(
                Flavor::OpenTofu,
                "Forgetting an object that was applied with destroy = false",
            );
            return Err(self.client.stop(error));
        }
        self.request_delete(prior).await?;
        if self.object.kind != InstanceKind::Deposed {
            self.respect_prevent_destroy()?;
        }
        Ok(Action::Delete)
    }

    /// A provider that says it can plan a delete gets the chance to refuse or warn.
    async fn request_delete(&mut self, prior: Object) -> Result<(), Stopped> {
        let schemas = self.client.context.catalog.get(&self.instance.provider.source);
        if !schemas.is_some_and(|it| it.capabilities().plan_destroy) {
            self.client.skip("PlanResourceChange", "the provider doesn't plan deletes");
            return Ok(());
        }
        let nothing = Value::null(self.client.schema.block.ty().clone());
        let prior = Object { value: prior.value.deeply_unmarked(), ..prior };
        let meta = self.client.meta.clone();
        let operation = Operation::Plan { prior, proposed: nothing.clone(), config: nothing, meta };
        self.client.call(operation).await.map(drop)
    }

    /// It guards an orphan too, for as long as its block exists (case `life-prevent-destroy-orphan`).
    pub(super) fn respect_prevent_destroy(&mut self) -> Result<(), Stopped> {
        if !self.resource.walk.policy.enforces_prevent_destroy {
            return Ok(());
        }
        let setting = self.resource.block.and_then(|it| it.lifecycle.prevent_destroy.as_ref());
        let Some(setting) = setting.filter(|it| it.value) else { return Ok(()) };
        let (address, place) = (&self.object.address, &setting.span);
        let detail =
            format!("The plan would destroy {address}, and prevent_destroy at {place} forbids it.");
        let error = Diagnostic::error("Instance cannot be destroyed", detail);
        Err(self
            .client
            .stop(error.hint("Undo the change, lift the rule, or narrow the plan with -target.")))
    }
}
