//! Masks an object's values once it is planned, before any expression reads them.

use super::InstanceContext;
use crate::base::value::{Marks, Value};
use crate::lang::eval::decode;
use crate::planner::plan::PlanningMode;
use crate::planner::plan::secrets::{Sent, Source, mask_object, mask_stored_outputs, masked_like};
use crate::provider::Request;

impl InstanceContext<'_> {
    pub(super) async fn follow_secrets(&mut self, has_failed: bool) {
        if self.instance.is_remote_state() {
            self.mask_remote_outputs(has_failed).await;
        }
        self.mask_secrets();
        let (context, instance) = (self.client.context, &mut self.instance);
        if let Some(sent) = context.secrets.sent(&instance.address).last()
            && instance.config.is_some()
        {
            instance.config = Some(self.client.schema.block.without_write_only(sent));
        }
        let node = &context.graph.node(self.resource.id).key;
        for version in [&mut instance.previous, &mut instance.prior, &mut instance.planned] {
            *version = version.take().map(|it| context.secrets.mark(node, it));
        }
    }

    pub(super) fn mask_secrets(&mut self) {
        let walk = self.resource.walk;
        let (tracker, address) = (&walk.context.secrets, &self.object.address);
        // A destroy evaluates no block, but the walk before it did.
        if let Some(earlier) = walk.earlier.get(address)
            && (&earlier.previous, &earlier.prior)
                == (&self.instance.previous, &self.instance.prior)
        {
            self.instance.previous.clone_from(&earlier.previous);
            return self.instance.prior.clone_from(&earlier.prior);
        }
        let config = self.instance.config.clone().or_else(|| self.config_for_masks());
        let (secrets, settings) =
            (tracker.sent(address), tracker.settings(&self.instance.provider));
        let sent =
            Sent { config: config.as_ref(), secrets: &secrets, settings: settings.as_deref() };
        mask_object(&mut self.instance, sent);
        if let (Some(exposed), Some(planned)) = (&mut self.exposed, &self.instance.planned) {
            *exposed = masked_like(exposed, planned, Source::Version);
        }
    }

    /// A refresh-only plan doesn't evaluate the block, yet only the block says which arguments come from a secret.
    /// Its errors are not the plan's.
    fn config_for_masks(&self) -> Option<Value> {
        let walk = self.resource.walk;
        let has_secret =
            walk.context.secrets.has_any() || self.instance.prior.as_ref()?.holds_secret();
        if !matches!(walk.policy.planning, PlanningMode::RefreshOnly) || !has_secret {
            return None;
        }
        let (declared, block) = (self.resource.declared(self.object)?, &self.client.schema.block);
        let config = decode(&declared.block.body, block, &declared.scope).ok()?;
        walk.context.secrets.send(Some(&self.object.address), &config, block);
        Some(block.without_write_only(&config.without_private()))
    }

    /// Masks the sensitive ones among the stored outputs of a `terraform_remote_state`. Only the other state says
    /// which those are, so it is read even if the plan defers the read; nothing else of it is used then.
    async fn mask_remote_outputs(&mut self, has_failed: bool) {
        let Some(stored) = self.instance.previous.clone() else { return };
        let mut read = self.instance.prior.clone();
        if let Some(config) = &self.instance.config
            && read.is_none()
            && config.is_wholly_known()
            && !has_failed
        {
            let operation = self.read_operation(config);
            let name = self.object.address.instance.resource.type_name.clone();
            let (context, about) = (self.client.context, Some(self.client.address));
            let result = context.call(self.client.handle, about, Request { name, operation }).await;
            read = result.response.objects.first().map(|it| it.value.clone());
        }
        self.instance.previous = Some(mask_stored_outputs(&stored, read.as_ref(), Marks::MASKED));
    }
}
