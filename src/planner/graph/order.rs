//! Puts the nodes in walking order, or explains the cycle that prevents it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::DiGraph;

use super::{Edge, Node, NodeId};
use crate::base::diagnostic::Diagnostic;

/// Among the nodes that are ready, the lowest address goes first, so the order is the same on every run.
pub fn sort(graph: &DiGraph<Node, Edge>) -> Result<Vec<NodeId>, Diagnostic> {
    let mut waiting: Vec<usize> =
        graph.node_indices().map(|id| graph.neighbors_directed(id, Incoming).count()).collect();
    let entry = |id: NodeId| Reverse((&graph[id].key, id));
    let mut ready: BinaryHeap<_> =
        graph.node_indices().filter(|id| waiting[id.index()] == 0).map(entry).collect();
    let mut order = Vec::with_capacity(waiting.len());
    while let Some(Reverse((_, id))) = ready.pop() {
        order.push(id);
        for next in graph.neighbors_directed(id, Outgoing) {
            waiting[next.index()] -= 1;
            if waiting[next.index()] == 0 {
                ready.push(entry(next));
            }
        }
    }
    if order.len() == waiting.len() { Ok(order) } else { Err(cycle(graph, &waiting)) }
}

/// Finds one cycle. Each unsorted node depends on another unsorted one, so following those edges must repeat a node.
fn cycle(graph: &DiGraph<Node, Edge>, waiting: &[usize]) -> Diagnostic {
    let lowest_stuck = |nodes: &mut dyn Iterator<Item = NodeId>| {
        nodes.filter(|id| waiting[id.index()] > 0).min_by_key(|id| &graph[*id].key)
    };
    let (mut path, mut places) = (Vec::new(), HashMap::new());
    let mut next = lowest_stuck(&mut graph.node_indices());
    while let Some(id) = next {
        if let Some(&start) = places.get(&id) {
            path.drain(..start);
            break;
        }
        places.insert(id, path.len());
        path.push(id);
        next = lowest_stuck(&mut graph.neighbors_directed(id, Incoming));
    }
    let names: Vec<String> =
        path.iter().chain(path.first()).map(|id| graph[*id].key.to_string()).collect();
    let detail = format!("Each of these needs the next: {}.", names.join(" → "));
    let mut error = Diagnostic::error("Cycle", detail)
        .hint("Remove one of these references or depends_on entries.");
    error.span = path.iter().find_map(|id| graph[*id].span.clone());
    error
}
