//! Which objects must be read to answer a question about a part of a plan: see [`Options::reads_only`].

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Instance, Options, Outcome, Plan};
use crate::base::address::{
    InstanceAddress, InstanceKey, ModuleAddress, ModulePath, ProviderSource, ResourcePath,
};
use crate::planner::graph::{NodeId, NodeKey, NodeKind};
use crate::provider::reads_this_machine;

/// Gathers the objects and data sources that some values depend on, at any distance.
pub struct Needed<'a> {
    plan: &'a Plan,
    nodes: HashMap<&'a NodeKey, NodeId>,
    blocks: HashMap<ResourcePath, Vec<&'a InstanceAddress>>,
    followed: HashSet<(NodeId, ModuleAddress)>,
    found: BTreeSet<InstanceAddress>,
}

impl<'a> Needed<'a> {
    /// Any plan of the same inputs will do, even one that has read nothing.
    pub fn new(plan: &'a Plan) -> Self {
        let graph = &plan.trace.graph;
        let nodes = graph.order().iter().map(|id| (&graph.node(*id).key, *id)).collect();
        let mut blocks: HashMap<_, Vec<_>> = HashMap::new();
        for address in plan.instances.iter().map(|it| &it.address.instance) {
            blocks.entry(address.path()).or_default().push(address);
        }
        Self { plan, nodes, blocks, followed: HashSet::new(), found: BTreeSet::new() }
    }

    /// One instance, and all that its block depends on.
    pub fn add_instance(&mut self, address: &InstanceAddress) {
        self.found.insert(address.clone());
        self.add_inputs(&address.module, NodeKind::Resource(address.resource.clone()));
    }

    /// Every instance of a block, and all that the block depends on. A module step without a key means all keys.
    pub fn add_block(&mut self, module: &ModuleAddress, kind: NodeKind) {
        if let NodeKind::Resource(resource) = &kind {
            let path = ResourcePath { module: module.path(), resource: resource.clone() };
            self.add_instances(&path, module, |_| false);
        }
        self.add_inputs(module, kind);
    }

    /// All that a block depends on, without its own instances.
    pub fn add_inputs(&mut self, module: &ModuleAddress, kind: NodeKind) {
        let Some(&start) = self.nodes.get(&NodeKey { module: module.path(), kind }) else { return };
        if !self.followed.insert((start, module.clone())) {
            return;
        }
        let graph = &self.plan.trace.graph;
        let ancestors = graph.with_ancestors(graph.dependencies(start).map(|(id, _)| id));
        let keys = || ancestors.iter().map(|id| &graph.node(*id).key);
        // A value can pass from one instance of a module to another only through the module's outputs.
        let crossed: HashSet<ModulePath> = keys()
            .filter_map(|key| match &key.kind {
                NodeKind::Output(_) => Some(key.module.clone()),
                NodeKind::ModuleEnd(name) => Some(key.module.child(name)),
                _ => None,
            })
            .collect();
        let own = module.path();
        let first_crossed =
            crossed.iter().filter(|it| it.contains(&own)).map(|it| it.names().len()).min();
        for path in keys().filter_map(NodeKey::resource) {
            self.add_instances(&path, module, |depth| {
                first_crossed.is_some_and(|it| depth + 1 >= it)
            });
        }
    }

    /// Adds a block's instances, but for those in other instances of the modules around `within`.
    fn add_instances(
        &mut self,
        block: &ResourcePath,
        within: &ModuleAddress,
        takes_any_key: impl Fn(usize) -> bool,
    ) {
        let is_reachable = |address: &&&InstanceAddress| {
            let pairs = within.steps().iter().zip(address.module.steps());
            pairs.take_while(|(own, other)| own.name == other.name).enumerate().all(
                |(depth, (own, other))| {
                    own.key == InstanceKey::None || own.key == other.key || takes_any_key(depth)
                },
            )
        };
        let all = self.blocks.get(block).into_iter().flatten();
        self.found.extend(all.filter(is_reachable).map(|it| (*it).clone()));
    }

    pub fn found(&self) -> &BTreeSet<InstanceAddress> {
        &self.found
    }

    pub fn finish(self) -> BTreeSet<InstanceAddress> {
        self.found
    }
}

impl Options {
    /// Whether [`Self::reads_only`] leaves this out. Local files cost nothing, so they are always read.
    pub fn leaves_unread(&self, address: &InstanceAddress, provider: &ProviderSource) -> bool {
        self.reads_only.as_ref().is_some_and(|it| !it.contains(address))
            && !reads_this_machine(provider)
    }
}

impl Plan {
    /// Whether any of these was left unread.
    pub fn lacks_reads(&self, needed: &BTreeSet<InstanceAddress>) -> bool {
        self.instances
            .iter()
            .any(|it| self.left_unread(it) && needed.contains(&it.address.instance))
    }

    /// Whether the instance is stored, and was planned from the state because of [`Options::reads_only`].
    pub fn left_unread(&self, instance: &Instance) -> bool {
        instance.previous.is_some()
            && matches!(instance.outcome, Outcome::Done | Outcome::Failed)
            && self.options.leaves_unread(&instance.address.instance, &instance.provider.source)
    }
}
