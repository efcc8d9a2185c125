//! The graph of references between blocks, before any expansion.

use std::fmt;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::address::{ModulePath, Name, ProviderAddress, Resource};
use crate::source::Span;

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
    Provider(ProviderAddress),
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
}

/// As its own module would write it: `var.name`, `module.network`.
impl fmt::Display for NodeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Provider(ProviderAddress { source, alias: None, .. }) => {
                write!(f, "provider.{}", source.name)
            }
            Self::Provider(ProviderAddress { source, alias: Some(alias), .. }) => {
                write!(f, "provider.{}.{alias}", source.name)
            }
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
