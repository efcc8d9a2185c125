//! Plans the end of an object: an orphan, a deposed one, or any in a destroy plan.

use super::InstanceContext;
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::walk::Stage;
use crate::planner::plan::{Action, Cause, Change, InstanceKind, Pass, Reason};
use crate::provider::{Object, Operation};

impl InstanceContext<'_> {
    pub(super) async fn remove(
        &mut self,
        prior: Option<Object>,
        is_destroy: bool,
    ) -> Result<(), Stopped> {
        let (context, kind) = (self.client.context, self.subject.kind);
        let removal = context.removals.get(&self.resource.id).filter(|_| !is_destroy);
        let action = match prior {
            // Its entry is what takes it out of the state.
            None if kind == InstanceKind::Deposed && !is_destroy => Action::NoOp,
            None => return Ok(()),
            Some(_) if removal.is_some_and(|it| it.forgets) => Action::Forget,
            Some(prior) => {
                self.ask_delete(prior).await?;
                if kind != InstanceKind::Deposed
                    && self.resource.walk.stage != Stage::Run(Pass::PreDestroy)
                {
                    self.respect_prevent_destroy()?;
                }
                Action::Delete
            }
        };
        let reason = match kind {
            InstanceKind::Orphan(reason) if !is_destroy => Some(Reason::Orphan(reason)),
            InstanceKind::Orphan(_) | InstanceKind::Desired | InstanceKind::Deposed => None,
        };
        let causes = removal.map(|it| Cause::RemovedBlock(it.header.clone())).into_iter().collect();
        self.instance.change = Some(Change { action, reason, replace_paths: Vec::new(), causes });
        Ok(())
    }

    /// A provider that says it can plan a delete gets the chance to refuse or warn.
    async fn ask_delete(&mut self, prior: Object) -> Result<(), Stopped> {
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

    pub(super) fn respect_prevent_destroy(&mut self) -> Result<(), Stopped> {
        let setting = self.resource.block.and_then(|it| it.lifecycle.prevent_destroy.as_ref());
        let Some(setting) = setting.filter(|it| it.value) else { return Ok(()) };
        let (address, place) = (&self.subject.address, &setting.span);
        let detail =
            format!("The plan would destroy {address}, and prevent_destroy at {place} forbids it.");
        let error = Diagnostic::error("Instance cannot be destroyed", detail);
        Err(self
            .client
            .stop(error.hint("Undo the change, lift the rule, or narrow the plan with -target.")))
    }
}
