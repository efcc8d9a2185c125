//! The graph of references between blocks, before any expansion.

mod build;
mod order;
mod providers;
mod references;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

pub use build::build;
pub use providers::{Binding, KeyChoice, function_provider};
pub use references::{check_path, named_output, resolve};

use crate::base::address::{
    InstanceKey, ModulePath, Name, ProviderAddress, ProviderSource, Resource, ResourceMode,
    ResourcePath,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::schema::{Schema, Schemas};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::lang::config::Config;
use crate::lang::eval::Reference;

pub type NodeId = NodeIndex;

/// An edge runs from a node to one that needs it.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    edges: DiGraph<Node, Edge>,
    order: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub key: NodeKey,
    /// `None` for what only the state has, and for a provider without a block.
    pub span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeKey {
    /// The module that declares it; for a module call, the caller.
    pub module: ModulePath,
    pub kind: NodeKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum NodeKind {
    Variable(Name),
    Local(Name),
    /// Boxed, as it is rare and twice the size of any other.
    Provider(Box<ProviderAddress>),
    /// Expands a module call. All inside the module waits for it.
    ModuleCall(Name),
    Resource(Resource),
    Output(Name),
    /// Waits for all inside a called module, for what depends on the module as a whole.
    ModuleEnd(Name),
    Check(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edge {
    /// An expression names it.
    Reference,
    DependsOn,
    /// From a provider to what it manages.
    Provider,
    /// From a module call to its contents, and from those to the module's end.
    Structure,
}

/// The schemas of the providers that could be started.
pub type Catalog = HashMap<ProviderSource, Arc<dyn Schemas>>;

/// The graph, with all that is known of each node before any value is.
pub struct ConfigGraph {
    pub graph: Arc<Graph>,
    ids: HashMap<NodeKey, NodeId>,
    node_configs: Vec<NodeConfig>,
    dormant_errors: HashMap<ModulePath, Diagnostics>,
}

#[derive(Default)]
pub struct NodeConfig {
    /// The module that declares it; `None` if only the state remembers that module.
    pub config: Option<Arc<Config>>,
    /// The call that makes the instances of its module; `None` in the root.
    pub call: Option<NodeId>,
    pub links: Vec<Link>,
    pub provider: Option<Binding>,
    pub schema: Option<Arc<Schema>>,
    /// The module's `provider_meta` block for its provider.
    pub meta: Option<Value>,
    /// Errors in the block's references and provider. The walk reports them when it reaches the node, and blocks its dependents.
    pub errors: Diagnostics,
    /// Where a resource's arguments name the resource itself, which is an error only if it has an instance.
    pub self_reference: Option<Span>,
}

/// A reference, and the node that it leads to.
pub struct Link {
    pub target: NodeId,
    pub edge: Edge,
    pub reference: Reference,
}

impl Deref for ConfigGraph {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl ConfigGraph {
    pub fn node_config(&self, id: NodeId) -> &NodeConfig {
        &self.node_configs[id.index()]
    }

    /// A module's wrong references that are errors only if their argument is evaluated.
    pub fn dormant_errors(&self, module: &ModulePath) -> &[Diagnostic] {
        self.dormant_errors.get(module).map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, module: &ModulePath, kind: NodeKind) -> Option<NodeId> {
        self.ids.get(&NodeKey { module: module.clone(), kind }).copied()
    }

    pub fn find_resource(&self, path: &ResourcePath) -> Option<NodeId> {
        self.find(&path.module, NodeKind::Resource(path.resource.clone()))
    }

    /// The node of a resource's provider configuration.
    pub fn provider_of(&self, id: NodeId) -> Option<NodeId> {
        let address = &self.node_config(id).provider.as_ref()?.address;
        self.find(&address.module, NodeKind::provider(address))
    }
}

impl Graph {
    /// For a graph that is read from a file. Edges are pairs of places in `nodes`, which must be in walking order.
    pub fn from_parts(
        nodes: Vec<Node>,
        edges: impl IntoIterator<Item = (usize, usize, Edge)>,
    ) -> Self {
        let mut graph = DiGraph::new();
        let order: Vec<NodeId> = nodes.into_iter().map(|node| graph.add_node(node)).collect();
        for (from, to, edge) in edges {
            if let (Some(&from), Some(&to)) = (order.get(from), order.get(to)) {
                graph.add_edge(from, to, edge);
            }
        }
        Self { edges: graph, order }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.edges[id]
    }

    /// Every node, after all that it needs, and otherwise by address. Ids are dense: `id.index() < order().len()`.
    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    pub fn dependencies(&self, id: NodeId) -> impl Iterator<Item = (NodeId, Edge)> {
        use petgraph::visit::EdgeRef;
        self.edges
            .edges_directed(id, Direction::Incoming)
            .map(|edge| (edge.source(), *edge.weight()))
    }

    pub fn dependents(&self, id: NodeId) -> impl Iterator<Item = (NodeId, Edge)> {
        use petgraph::visit::EdgeRef;
        self.edges
            .edges_directed(id, Direction::Outgoing)
            .map(|edge| (edge.target(), *edge.weight()))
    }

    /// These nodes and all that they need, at any distance.
    pub fn with_ancestors(&self, nodes: impl IntoIterator<Item = NodeId>) -> HashSet<NodeId> {
        self.reach(nodes, Direction::Incoming)
    }

    /// These nodes and all that need them, at any distance.
    pub fn with_descendants(&self, nodes: impl IntoIterator<Item = NodeId>) -> HashSet<NodeId> {
        self.reach(nodes, Direction::Outgoing)
    }

    fn reach(&self, nodes: impl IntoIterator<Item = NodeId>, way: Direction) -> HashSet<NodeId> {
        let mut reached = HashSet::new();
        let mut next: Vec<NodeId> = nodes.into_iter().collect();
        while let Some(id) = next.pop() {
            if reached.insert(id) {
                next.extend(self.edges.neighbors_directed(id, way));
            }
        }
        reached
    }
}

impl NodeKind {
    /// The node of a provider's block, which all its instances share.
    pub fn provider(address: &ProviderAddress) -> Self {
        Self::Provider(Box::new(ProviderAddress { key: InstanceKey::None, ..address.clone() }))
    }
}

impl NodeKey {
    /// The resource block, if that is what the node stands for.
    pub fn resource(&self) -> Option<ResourcePath> {
        let NodeKind::Resource(resource) = &self.kind else { return None };
        Some(ResourcePath { module: self.module.clone(), resource: resource.clone() })
    }

    pub fn is_managed(&self) -> bool {
        matches!(&self.kind, NodeKind::Resource(it) if it.mode == ResourceMode::Managed)
    }
}

/// As its own module would write it: `var.name`, `module.network`.
impl fmt::Display for NodeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Provider(address) => match &address.alias {
                None => write!(f, "provider.{}", address.source.name),
                Some(alias) => write!(f, "provider.{}.{alias}", address.source.name),
            },
            Self::ModuleCall(name) => write!(f, "module.{name}"),
            Self::Resource(resource) => resource.fmt(f),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::ModuleEnd(name) => write!(f, "module.{name} (end)"),
            Self::Check(name) => write!(f, "check.{name}"),
        }
    }
}

impl fmt::Display for NodeKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.module.prefix(), self.kind)
    }
}
