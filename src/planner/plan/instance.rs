//! Plans one object of a resource. Desired, orphaned or deposed, each goes through [`plan`].

mod client;
mod conditions;
mod data;
mod ephemeral;
mod ignore_changes;
mod managed;
mod orphan;
mod proposed;
mod read_ahead;
mod refresh;
mod resource_context;
mod secrets;
mod validate;
mod validity;

pub use client::placed;
pub use read_ahead::ReadAhead;
pub use refresh::{Refreshed, count_reads};
pub use resource_context::{ResourceContext, chosen_key};
pub use validate::validate;

use super::conditions::{CheckResults, Stopped};
use super::expansion::Each;
use super::scope::ModuleScope;
use super::stored::StateEntry;
use super::{CheckInstance, Instance, InstanceKind, OrphanReason, Outcome, PlanningMode};
use crate::base::address::{ObjectAddress, ResourceMode};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::value::Value;
use crate::lang::config::ResourceBlock;
use client::ProviderClient;

/// One object that expanding a resource and matching it against the state has found.
pub struct InstanceToPlan<'a> {
    pub address: ObjectAddress,
    pub kind: InstanceKind,
    pub each: Each,
    /// `None` if the state doesn't have it.
    pub entry: Option<&'a StateEntry>,
}

pub struct Finished {
    pub instance: Instance,
    pub diagnostics: Diagnostics,
    pub check: Option<CheckInstance>,
    /// Why the data source of a `check` block could not be read.
    pub unread: Option<String>,
    /// What expressions see of the object, where that is not its planned value.
    pub exposed: Option<Value>,
}

/// An object while it is planned.
struct InstanceContext<'a> {
    resource: &'a ResourceContext<'a>,
    object: &'a InstanceToPlan<'a>,
    client: ProviderClient<'a>,
    instance: Instance,
    checks: CheckResults,
    unread: Option<String>,
    exposed: Option<Value>,
}

/// A desired instance's block, and what its expressions see.
#[derive(Clone, Copy)]
struct Declared<'a> {
    block: &'a ResourceBlock,
    scope: ModuleScope<'a>,
}

/// Refreshes and plans one object as the walk's policy says, and reports it to whoever watches the plan. A failure is
/// in the result's outcome and diagnostics. `None` for an instance that is neither stored nor targeted.
pub async fn plan(resource: &ResourceContext<'_>, object: &InstanceToPlan<'_>) -> Option<Finished> {
    let walk = resource.walk;
    let is_data = object.address.instance.resource.mode == ResourceMode::Data;
    if is_data && walk.policy.destroys() {
        return Some(resource.untouched(object.entry?, Outcome::Done).into());
    }
    let is_taken = if object.kind == InstanceKind::Orphan(OrphanReason::ModuleInstanceRemoved) {
        walk.targeting.takes_in_removed_module(resource.id, &object.address)
    } else {
        walk.targeting.takes(resource.id, &object.address)
    };
    if !is_taken {
        return Some(resource.untouched(object.entry?, Outcome::Untargeted).into());
    }
    let mut instance = resource.blank(&object.address, object.kind, object.entry)?;
    instance.flags = Some(walk.policy.flags);
    if is_data {
        let schema = resource.node_config.schema.as_ref();
        instance.previous = object.entry.and_then(|it| it.as_stored(schema));
    }
    let finished = if is_data && object.kind != InstanceKind::Desired {
        // An orphaned data source just leaves the state: there is nothing to delete.
        instance.into()
    } else {
        plan_with_provider(resource, object, instance).await
    };
    if !finished.instance.is_ephemeral() {
        walk.context.services.progress.report(walk.policy.pass, &finished.instance);
    }
    Some(finished)
}

async fn plan_with_provider(
    resource: &ResourceContext<'_>,
    object: &InstanceToPlan<'_>,
    mut instance: Instance,
) -> Finished {
    let (progress, address) = (&resource.walk.context.services.progress, &object.address);
    let client = match resource.client(object, &mut instance.provider) {
        Ok(client) => client,
        Err(error) => {
            instance.outcome = Outcome::Failed;
            return Finished { diagnostics: error.about(address).into(), ..instance.into() };
        }
    };
    let checks = CheckResults::default();
    let mut context =
        InstanceContext { resource, object, client, instance, checks, unread: None, exposed: None };
    progress.start(address);
    let result = context.plan().await;
    context.follow_secrets(result.is_err()).await;
    progress.finish(address);

    let InstanceContext { client, mut instance, checks, unread, mut exposed, .. } = context;
    instance.calls = client.calls;
    instance.calls.shrink_to_fit();
    if result.is_err() {
        (instance.outcome, instance.change, instance.planned) = (Outcome::Failed, None, None);
        exposed = None;
    }
    let diagnostics = client.diagnostics.into_iter().map(|it| match resource.block {
        Some(block) => placed(it, &block.body, client.schema, &block.header).about(address),
        None => it.about(address),
    });
    let (diagnostics, check) = (diagnostics.collect(), checks.of(&address.instance));
    Finished { instance, diagnostics, check, unread, exposed }
}

impl From<Instance> for Finished {
    fn from(instance: Instance) -> Self {
        Self { instance, diagnostics: Vec::new(), check: None, unread: None, exposed: None }
    }
}

impl InstanceContext<'_> {
    /// Desired, orphaned and deposed objects all reach the `match` at the end, so the planning mode applies to each.
    async fn plan(&mut self) -> Result<(), Stopped> {
        let (policy, declared) = (&self.resource.walk.policy, self.resource.declared(self.object));
        let name = &self.object.address.instance.resource;
        // Terraform finds this only when it plans an instance (case `err-self-reference-counted`).
        if let Some(span) = &self.resource.node_config.self_reference
            && declared.is_some()
            && !policy.destroys()
        {
            let detail = format!("{name} may not refer to itself.");
            let error = Diagnostic::error("Self-referential block", detail).at(span);
            return Err(self.client.stop(error));
        }
        match (name.mode, declared) {
            (ResourceMode::Data, Some(declared)) => return self.read_data(declared).await,
            (ResourceMode::Ephemeral, Some(declared)) => return self.open(declared).await,
            _ => {}
        }
        let prior = self.refresh().await?;
        match (policy.planning, declared) {
            (PlanningMode::RefreshOnly, _) => self.keep_refreshed(declared),
            (PlanningMode::Normal, Some(declared)) => self.plan_change(declared, prior).await,
            (PlanningMode::Normal, None) => self.plan_orphan(prior).await,
            (PlanningMode::Destroy, _) => self.plan_destroy(prior).await,
        }
    }

    /// Plans no change: what exists stays, even an orphan (case `core-orphan-count`).
    fn keep_refreshed(&mut self, declared: Option<Declared<'_>>) -> Result<(), Stopped> {
        self.instance.planned.clone_from(&self.instance.prior);
        self.instance.planned_identity.clone_from(&self.instance.prior_identity);
        self.client.skip("PlanResourceChange", "skip_plan_changes");
        let Some(declared) = declared else { return Ok(()) };
        self.preconditions(declared)?;
        self.postconditions(declared)
    }
}
