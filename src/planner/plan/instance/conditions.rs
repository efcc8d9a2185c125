//! A resource instance's preconditions and postconditions.

use super::{Declared, InstanceContext};
use crate::base::address::InstanceKey;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::value::Value;
use crate::lang::config::ResourceBlock;
use crate::lang::eval::{Referent, Uses};
use crate::planner::plan::conditions::{Failure, Stopped};
use crate::planner::plan::scope::ModuleScope;

impl InstanceContext<'_> {
    pub(super) fn preconditions(
        &mut self,
        Declared { block, scope }: Declared<'_>,
    ) -> Result<(), Stopped> {
        let severity = scope.walk.policy.failed_condition;
        let failure = Failure { summary: "Resource precondition failed", severity, place: None };
        self.checks.check(
            &block.lifecycle.preconditions,
            failure,
            &scope,
            &mut self.client.diagnostics,
        )
    }

    /// In refresh-only mode an instance may have no object. Terraform gets `self` by indexing the resource's value
    /// with the instance's key, and fails if the key is missing there. It finds an unknown instead if a later index
    /// exists, or if the instance has a deposed object (case `err-self-not-in-state`). OpenTofu always finds an
    /// unknown (case `tofu-self-not-in-state`).
    fn self_is_missing(&self) -> bool {
        let (context, address) = (self.client.context, &self.object.address.instance);
        let stored = context.stored.of(&address.path());
        let next = stored.get(stored.partition_point(|it| it.address <= self.object.address));
        let next = next.map(|it| &it.address.instance).filter(|it| it.module == address.module);
        match (&address.key, next.map(|it| &it.key)) {
            (InstanceKey::None, _) | (InstanceKey::Index(_), Some(InstanceKey::Index(_))) => false,
            (key, next) => next != Some(key) && context.inputs.host.flavor == Flavor::Terraform,
        }
    }

    fn refuse_self(&mut self, block: &ResourceBlock) -> Result<(), Stopped> {
        let mut uses = Uses::default();
        for it in &block.lifecycle.postconditions {
            uses.add_expr(&it.condition);
            uses.add_expr(&it.error_message);
        }
        let Some(reference) = uses.references.iter().find(|it| it.referent == Referent::SelfObject)
        else {
            return Ok(());
        };
        let detail = "This instance has no object, and a refresh-only plan makes none, so self has no value.";
        Err(self.client.stop(Diagnostic::error("Invalid index", detail).at(&reference.span)))
    }

    pub(super) fn postconditions(
        &mut self,
        Declared { block, scope }: Declared<'_>,
    ) -> Result<(), Stopped> {
        let severity = scope.walk.policy.failed_condition;
        let failure = Failure { summary: "Resource postcondition failed", severity, place: None };
        if self.instance.planned.is_none() && self.self_is_missing() {
            self.refuse_self(block)?;
        }
        // A message may quote `self`.
        if !block.lifecycle.postconditions.is_empty() {
            self.mask_secrets();
        }
        let object = self.exposed.as_ref().or(self.instance.planned.as_ref());
        let object = object.cloned().unwrap_or_else(Value::dynamic);
        let scope = ModuleScope { self_value: Some((&Referent::SelfObject, &object)), ..scope };
        self.checks.check(
            &block.lifecycle.postconditions,
            failure,
            &scope,
            &mut self.client.diagnostics,
        )
    }
}
