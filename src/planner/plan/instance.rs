//! One object's way through a plan. Desired, orphaned or deposed, it goes through [`plan`], which alone reads the flags.

mod client;
mod data;
mod ignore_changes;
mod managed;
mod orphan;
mod proposed;
mod refresh;
mod validate;
mod validity;

pub use client::placed;
pub use refresh::{Refreshed, read_ahead};
pub use validate::validate;

use super::conditions::{Failure, Stopped, Verdict};
use super::expansion::Each;
use super::imports::Imports;
use super::scope::ModuleScope;
use super::stored::StateEntry;
use super::walk::{Stage, Walk};
use super::{CheckInstance, Flags, Instance, InstanceKind, OrphanReason, Outcome, Pass};
use crate::base::address::{InstanceKey, ObjectAddress, ProviderAddress, ResourceMode};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::value::{Type, Value, convert};
use crate::lang::config::ResourceBlock;
use crate::lang::eval::{Referent, Uses, evaluate};
use crate::planner::graph::{KeyChoice, NodeConfig, NodeId, NodeKind};
use crate::provider::Handle;
use client::ProviderClient;

/// What all the objects of one resource node share.
pub struct ResourceContext<'a> {
    pub walk: &'a Walk,
    pub id: NodeId,
    pub node_config: &'a NodeConfig,
    pub block: Option<&'a ResourceBlock>,
    /// For a data source, the resources whose changes put off its read.
    pub awaited: Vec<NodeId>,
    pub imports: Imports,
}

pub struct InstanceToPlan<'a> {
    pub address: ObjectAddress,
    pub kind: InstanceKind,
    pub each: Each,
    pub entry: Option<&'a StateEntry>,
}

pub struct Finished {
    pub instance: Instance,
    pub diagnostics: Diagnostics,
    pub check: Option<CheckInstance>,
    /// Why the data source of a `check` block could not be read.
    pub unread: Option<String>,
}

/// An object while it is worked on.
struct InstanceContext<'a> {
    resource: &'a ResourceContext<'a>,
    subject: &'a InstanceToPlan<'a>,
    client: ProviderClient<'a>,
    instance: Instance,
    verdict: Verdict,
    unread: Option<String>,
}

/// A desired instance's block, and what its expressions see.
#[derive(Clone, Copy)]
struct Declared<'a> {
    block: &'a ResourceBlock,
    scope: ModuleScope<'a>,
}

/// `None` for an instance that is neither stored nor targeted.
pub async fn plan(
    resource: &ResourceContext<'_>,
    subject: &InstanceToPlan<'_>,
) -> Option<Finished> {
    let (walk, address) = (resource.walk, &subject.address);
    let finished =
        |instance, diagnostics| Some(Finished { instance, diagnostics, check: None, unread: None });
    let is_destroy = walk.stage == Stage::Run(Pass::Destroy);
    let is_data = address.instance.resource.mode == ResourceMode::Data;
    if !walk.targeting.takes(resource.id, address) || is_data && is_destroy {
        let outcome = if is_data && is_destroy { Outcome::Done } else { Outcome::Untargeted };
        return finished(resource.untouched(subject.entry?, outcome), Vec::new());
    }
    let flags = walk.flags();
    let mut instance =
        Instance { flags: Some(flags), ..resource.blank(address, subject.kind, subject.entry)? };
    if is_data {
        instance.previous =
            subject.entry.and_then(|it| it.as_stored(resource.node_config.schema.as_ref()));
        if subject.kind != InstanceKind::Desired {
            return finished(instance, Vec::new());
        }
    }
    let client = match resource.client(subject, &mut instance.provider) {
        Ok(client) => client,
        Err(error) => {
            instance.outcome = Outcome::Failed;
            return finished(instance, error.about(address).into());
        }
    };

    walk.context.progress.start(address);
    let verdict = Verdict::default();
    let mut run = InstanceContext { resource, subject, client, instance, verdict, unread: None };
    let result = run.act(flags, is_destroy).await;
    walk.context.progress.finish(address);

    let InstanceContext { client, mut instance, verdict, unread, .. } = run;
    instance.calls = client.calls;
    if result.is_err() {
        (instance.outcome, instance.change, instance.planned) = (Outcome::Failed, None, None);
    }
    let diagnostics = client.diagnostics.into_iter().map(|it| match resource.block {
        Some(block) => placed(it, &block.body, client.schema, &block.header).about(address),
        None => it.about(address),
    });
    let (diagnostics, check) = (diagnostics.collect(), verdict.of(&address.instance));
    Some(Finished { instance, diagnostics, check, unread })
}

impl InstanceContext<'_> {
    /// The flags are looked at before the kind of object, so no kind can be handled without them.
    async fn act(&mut self, flags: Flags, is_destroy: bool) -> Result<(), Stopped> {
        let declared = self.resource.declared(self.subject);
        if let Some(span) = self
            .resource
            .node_config
            .self_reference
            .as_ref()
            .filter(|_| declared.is_some() && !is_destroy)
        {
            let detail =
                format!("{} may not refer to itself.", self.subject.address.instance.resource);
            return Err(self
                .client
                .stop(Diagnostic::error("Self-referential block", detail).at(span)));
        }
        match (self.subject.address.instance.resource.mode, declared) {
            (ResourceMode::Data, Some(declared)) => return self.read_data(declared, flags).await,
            (ResourceMode::Ephemeral, Some(declared)) => return self.open(declared).await,
            _ => {}
        }
        let prior = self.refresh(flags).await?;
        match declared {
            _ if flags.skip_plan_changes => self.keep(declared),
            Some(declared) if !is_destroy => self.plan_change(declared, prior).await,
            Some(_) | None => self.remove(prior, is_destroy).await,
        }
    }

    /// Plans no change: what exists stays, whether or not the configuration still asks for it.
    fn keep(&mut self, declared: Option<Declared<'_>>) -> Result<(), Stopped> {
        self.instance.planned.clone_from(&self.instance.prior);
        self.instance.planned_identity.clone_from(&self.instance.prior_identity);
        self.client.skip("PlanResourceChange", "skip_plan_changes");
        let Some(declared) = declared else { return Ok(()) };
        self.preconditions(declared)?;
        self.postconditions(declared)
    }

    fn preconditions(&mut self, Declared { block, scope }: Declared<'_>) -> Result<(), Stopped> {
        let severity = scope.walk.condition_severity();
        let failure = Failure { summary: "Resource precondition failed", severity, place: None };
        self.verdict.check(
            &block.lifecycle.preconditions,
            failure,
            &scope,
            &mut self.client.diagnostics,
        )
    }

    /// Of an instance without an object: whether its key finds nothing in the resource's value. It finds an unknown
    /// in a gap of a count, or where an object is deposed.
    fn is_out_of_reach(&self) -> bool {
        let (context, address) = (self.client.context, &self.subject.address.instance);
        let stored = context.stored.of(&address.path());
        let next = stored.get(stored.partition_point(|it| it.address <= self.subject.address));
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
        let Some(own) = uses.references.iter().find(|it| it.referent == Referent::SelfObject)
        else {
            return Ok(());
        };
        let detail = "This instance has no object, and a refresh-only plan makes none, so self has no value.";
        Err(self.client.stop(Diagnostic::error("Invalid index", detail).at(&own.span)))
    }

    fn postconditions(&mut self, Declared { block, scope }: Declared<'_>) -> Result<(), Stopped> {
        let severity = scope.walk.condition_severity();
        let failure = Failure { summary: "Resource postcondition failed", severity, place: None };
        if self.instance.planned.is_none() && self.is_out_of_reach() {
            self.refuse_self(block)?;
        }
        let own = self.instance.planned.clone().unwrap_or_else(Value::dynamic);
        let scope = ModuleScope { own: Some((&Referent::SelfObject, &own)), ..scope };
        self.verdict.check(
            &block.lifecycle.postconditions,
            failure,
            &scope,
            &mut self.client.diagnostics,
        )
    }
}

impl ResourceContext<'_> {
    fn declared<'a>(&'a self, subject: &'a InstanceToPlan<'_>) -> Option<Declared<'a>> {
        let block = self.block.filter(|_| subject.kind == InstanceKind::Desired)?;
        let scope = ModuleScope::new(
            self.walk,
            self.node_config.config.as_ref()?,
            &subject.address.instance.module,
        );
        Some(Declared { block, scope: ModuleScope { each: &subject.each, ..scope } })
    }

    /// As far as can be told without expanding anything.
    pub fn kind_of(&self, entry: &StateEntry) -> InstanceKind {
        match (self.block, &self.node_config.config) {
            _ if entry.address.deposed.is_some() => InstanceKind::Deposed,
            (Some(_), _) => InstanceKind::Desired,
            _ if entry.moved_from.is_some() => InstanceKind::Orphan(OrphanReason::NoMoveTarget),
            (None, Some(_)) => InstanceKind::Orphan(OrphanReason::ResourceRemoved),
            (None, None) => InstanceKind::Orphan(OrphanReason::ModuleCallRemoved),
        }
    }

    fn blank(
        &self,
        address: &ObjectAddress,
        kind: InstanceKind,
        entry: Option<&StateEntry>,
    ) -> Option<Instance> {
        let bound = self.node_config.provider.as_ref().map(|it| &it.address);
        let provider = bound.or(entry.map(|it| &it.object.provider))?;
        Some(self.instance(address, kind, provider, entry))
    }

    fn instance(
        &self,
        address: &ObjectAddress,
        kind: InstanceKind,
        provider: &ProviderAddress,
        entry: Option<&StateEntry>,
    ) -> Instance {
        Instance {
            tainted: entry.is_some_and(|it| it.object.tainted),
            moved_from: entry.and_then(|it| it.moved_from.clone()),
            schema: self.node_config.schema.clone(),
            span: self.block.map(|it| it.header.clone()),
            ..Instance::new(address.clone(), provider.clone(), kind)
        }
    }

    /// A stored object that this walk does nothing with.
    pub fn untouched(&self, entry: &StateEntry, outcome: Outcome) -> Instance {
        let mut instance = self.walk.earlier.get(&entry.address).cloned().unwrap_or_else(|| {
            let stored = entry.as_stored(self.node_config.schema.as_ref());
            let blank = self.instance(
                &entry.address,
                self.kind_of(entry),
                &entry.object.provider,
                Some(entry),
            );
            Instance { previous: stored.clone(), prior: stored, ..blank }
        });
        instance.planned = instance.prior.clone().filter(|_| outcome == Outcome::Untargeted);
        Instance { outcome, flags: None, change: None, calls: Vec::new(), ..instance }
    }

    fn handle(&self, key: &InstanceKey) -> Option<&Handle> {
        let address = &self.node_config.provider.as_ref()?.address;
        let id =
            self.walk.context.graph.find(&address.module, NodeKind::Provider(address.clone()))?;
        self.walk.output(id)?.handles.get(key)
    }

    /// Also gives `provider` its key, where OpenTofu's `for_each` made several.
    fn client<'a>(
        &'a self,
        subject: &'a InstanceToPlan<'_>,
        provider: &mut ProviderAddress,
    ) -> Result<ProviderClient<'a>, Diagnostic> {
        let choice = self.node_config.provider.as_ref().and_then(|it| it.key.as_ref());
        let expands = self.walk.stage != Stage::Run(Pass::Destroy);
        provider.key = match (choice, self.declared(subject).filter(|_| expands)) {
            (Some(choice), Some(declared)) => chosen_key(choice, &declared.scope)?,
            _ if self.handle(&InstanceKey::None).is_some() => InstanceKey::None,
            _ => subject.entry.map_or(InstanceKey::None, |it| it.object.provider.key.clone()),
        };
        let found = self.handle(&provider.key).zip(self.node_config.schema.as_ref());
        let (handle, schema) = found.ok_or_else(|| {
            let detail = format!("{provider} is not among the provider's instances.");
            let mut error = Diagnostic::error("Provider instance not present", detail);
            error.span = choice.map(|it| it.expr.span.clone());
            error.hint("Keep a provider's key until all of its objects are destroyed.")
        })?;
        Ok(ProviderClient::new(self, handle, schema, &subject.address))
    }
}

fn chosen_key(
    KeyChoice { expr, passed_to }: &KeyChoice,
    scope: &ModuleScope<'_>,
) -> Result<InstanceKey, Diagnostic> {
    let value = match passed_to {
        None => Some(evaluate(expr, scope)),
        Some(path) => {
            let module = scope.module.steps().iter().take(path.names().len()).cloned().collect();
            ModuleScope::in_caller(scope.walk, &module, |caller| Some(evaluate(expr, caller)))
        }
    };
    let text = value.transpose()?.and_then(|it| convert(&it, &Type::String).ok());
    let key = text.as_ref().filter(|it| it.marks().is_empty()).and_then(Value::as_str);
    key.map(|key| InstanceKey::Key(key.into())).ok_or_else(|| {
        let detail = "It must be a known string that is not sensitive.";
        Diagnostic::error("Invalid provider instance key", detail).at(&expr.span)
    })
}
