//! Carries the edges between blocks over to their instances.

use std::collections::{BTreeMap, HashMap};

use super::{Expanded, Link};
use crate::base::address::ModuleStep;
use crate::planner::graph::{Edge, Graph, NodeId, NodeKind};

/// Every instance of one module can depend on every instance of another. If one reference would give more edges than
/// this, each instance keeps only the edge from the instance at the same position.
const ALL_TO_ALL: usize = 4096;

pub fn between(expanded: &Expanded, graph: &Graph) -> Vec<Link> {
    // A block's nodes inside each module instance, at any depth.
    let mut within: HashMap<(NodeId, &[ModuleStep]), Vec<usize>> = HashMap::new();
    let module = |node: usize| expanded.modules[expanded.nodes[node].module].address.steps();
    for (index, node) in expanded.nodes.iter().enumerate() {
        for depth in 0..=module(index).len() {
            within.entry((node.id, &module(index)[..depth])).or_default().push(index);
        }
    }
    let mut edges = Vec::new();
    for (&(id, scope), nodes) in &within {
        let path = graph.node(id).key.module.names();
        for (source, edge) in dependencies(graph, id, &|id| within.contains_key(&(id, &[][..]))) {
            // Two nodes are joined if they are in the same instance of the innermost module that holds both blocks.
            let source_path = graph.node(source).key.module.names();
            let shared = path.iter().zip(source_path).take_while(|(a, b)| a == b).count();
            if scope.len() != shared {
                continue;
            }
            let Some(sources) = within.get(&(source, scope)) else {
                continue;
            };
            if sources.len().min(nodes.len()) > 1 && sources.len() * nodes.len() > ALL_TO_ALL {
                edges
                    .extend(sources.iter().cycle().zip(nodes).map(|(&from, &to)| (from, to, edge)));
            } else {
                edges.extend(
                    sources.iter().flat_map(|&from| nodes.iter().map(move |&to| (from, to, edge))),
                );
            }
        }
    }
    edges.sort_unstable();
    edges.dedup_by_key(|(from, to, _)| (*from, *to));
    edges
}

/// A node's dependencies. A module's end has no step of its own, so it is replaced by the module's last blocks.
fn dependencies(
    graph: &Graph,
    id: NodeId,
    is_walked: &dyn Fn(NodeId) -> bool,
) -> BTreeMap<NodeId, Edge> {
    let mut found = BTreeMap::new();
    let mut pending: Vec<(NodeId, Edge)> = graph.dependencies(id).collect();
    while let Some((source, edge)) = pending.pop() {
        let is_new = !found.contains_key(&source);
        found.entry(source).and_modify(|kept: &mut Edge| *kept = edge.min(*kept)).or_insert(edge);
        if is_new
            && matches!(graph.node(source).key.kind, NodeKind::ModuleEnd(_))
            && !is_walked(source)
        {
            let contents = graph.dependencies(source).map(|(inner, _)| inner);
            pending
                .extend(contents.filter(|&inner| is_last(graph, inner)).map(|inner| (inner, edge)));
        }
    }
    found
}

/// Whether nothing in the block's own module waits for it.
fn is_last(graph: &Graph, id: NodeId) -> bool {
    let module = &graph.node(id).key.module;
    graph.dependents(id).all(|(next, _)| !module.contains(&graph.node(next).key.module))
}
