//! What all the objects of one resource block share: its schema, its provider and its imports.

use super::client::ProviderClient;
use super::{Declared, InstanceToPlan};
use crate::base::address::{InstanceKey, ObjectAddress, ProviderAddress};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Type, convert};
use crate::lang::config::ResourceBlock;
use crate::lang::eval::evaluate;
use crate::planner::graph::{KeyChoice, NodeConfig, NodeId};
use crate::planner::plan::imports::Imports;
use crate::planner::plan::scope::ModuleScope;
use crate::planner::plan::stored::StateEntry;
use crate::planner::plan::walk::Walk;
use crate::planner::plan::{Instance, InstanceKind, OrphanReason, Outcome};
use crate::provider::Handle;

pub struct ResourceContext<'a> {
    pub walk: &'a Walk,
    pub id: NodeId,
    pub node_config: &'a NodeConfig,
    /// `None` for a resource that only the state has.
    pub block: Option<&'a ResourceBlock>,
    /// For a data source, the resources whose changes defer its read until apply.
    pub awaited: Vec<NodeId>,
    pub imports: Imports,
}

impl<'a> ResourceContext<'a> {
    pub fn new(walk: &'a Walk, id: NodeId, block: Option<&'a ResourceBlock>) -> Self {
        let node_config = walk.context.graph.node_config(id);
        Self { walk, id, node_config, block, awaited: Vec::new(), imports: Imports::new() }
    }
}

impl ResourceContext<'_> {
    /// `None` for an orphan or a deposed object, which no block asks for.
    pub(super) fn declared<'a>(&'a self, object: &'a InstanceToPlan<'_>) -> Option<Declared<'a>> {
        if object.kind != InstanceKind::Desired {
            return None;
        }
        let block = self.block?;
        let scope = ModuleScope::new(
            self.walk,
            self.node_config.config.as_ref()?,
            &object.address.instance.module,
        );
        Some(Declared { block, scope: ModuleScope { each: &object.each, ..scope } })
    }

    /// Whether a stored object is an orphan, as far as can be told without expanding `count` and `for_each`.
    pub fn kind_of(&self, entry: &StateEntry) -> InstanceKind {
        match (self.block, &self.node_config.config) {
            _ if entry.address.deposed.is_some() => InstanceKind::Deposed,
            (Some(_), _) => InstanceKind::Desired,
            _ if entry.moved_from.is_some() => InstanceKind::Orphan(OrphanReason::NoMoveTarget),
            (None, Some(_)) => InstanceKind::Orphan(OrphanReason::ResourceRemoved),
            (None, None) => InstanceKind::Orphan(OrphanReason::ModuleCallRemoved),
        }
    }

    /// An instance that is not planned yet. `None` if it has no provider, an error that the graph has reported.
    pub(super) fn blank(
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
        instance.planned =
            if outcome == Outcome::Untargeted { instance.prior.clone() } else { None };
        Instance { outcome, flags: None, change: None, calls: Vec::new(), ..instance }
    }

    pub(super) fn handle(&self, key: &InstanceKey) -> Option<&Handle> {
        let id = self.walk.context.graph.provider_of(self.id)?;
        self.walk.output(id)?.handles.get(key)
    }

    /// Where OpenTofu's `for_each` made several instances of the provider, this also sets the key of `provider`. An
    /// object without a block keeps the key that the state has (case `tofu-provider-for-each`).
    pub(super) fn client<'a>(
        &'a self,
        object: &'a InstanceToPlan<'_>,
        provider: &mut ProviderAddress,
    ) -> Result<ProviderClient<'a>, Diagnostic> {
        let choice = self.node_config.provider.as_ref().and_then(|it| it.key.as_ref());
        let declared = if self.walk.policy.destroys() { None } else { self.declared(object) };
        provider.key = match (choice, declared) {
            (Some(choice), Some(declared)) => chosen_key(choice, &declared.scope)?,
            _ if self.handle(&InstanceKey::None).is_some() => InstanceKey::None,
            _ => object.entry.map_or(InstanceKey::None, |it| it.object.provider.key.clone()),
        };
        let found = self.handle(&provider.key).zip(self.node_config.schema.as_ref());
        let (handle, schema) = found.ok_or_else(|| {
            let detail = format!("{provider} is not among the provider's instances.");
            let mut error = Diagnostic::error("Provider instance not present", detail);
            error.span = choice.map(|it| it.expr.span.clone());
            error.hint("Keep a provider's key until all of its objects are destroyed.")
        })?;
        Ok(ProviderClient::new(self, handle, schema, &object.address))
    }
}

pub fn chosen_key(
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
    let key = text.as_ref().filter(|it| !it.marks().restricts()).and_then(|it| it.as_str());
    key.map(|key| InstanceKey::Key(key.into())).ok_or_else(|| {
        let detail = "It must be a known string that is not sensitive.";
        Diagnostic::error("Invalid provider instance key", detail).at(&expr.span)
    })
}
