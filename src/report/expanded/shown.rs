//! The edges of a graph in which some nodes are hidden. Time is linear in the number of edges.

use std::collections::VecDeque;

use super::Link;
use crate::planner::graph::Edge;

/// The most shown nodes that are remembered on one side of a hidden node.
const FEW: usize = 16;
/// The edges that one node's search for longer paths may follow, besides [`FEW`] for each of its own. An edge whose
/// longer path is not found stays.
const SEARCH: usize = 1000;

/// The nodes at the other ends of one node's edges.
type Ends = Vec<(usize, Edge)>;

/// One shown node leads to another along `edges` exactly if it does in the whole graph.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    /// For each node: whether it was wanted, or is a junction. A junction is an unwanted node that joins many nodes to
    /// many others, which would otherwise take an edge for each pair.
    pub nodes: Vec<bool>,
    /// From each shown node to those that need it, directly or through hidden nodes.
    pub needs: Vec<Link>,
    /// `needs`, without those that a longer path implies.
    pub edges: Vec<Link>,
}

impl Shown {
    pub fn of(wanted: Vec<bool>, links: impl IntoIterator<Item = Link>) -> Self {
        let mut nodes = wanted;
        let mut before = vec![Ends::new(); nodes.len()];
        let mut after = before.clone();
        for (from, to, edge) in links {
            before[to].push((from, edge));
            after[from].push((to, edge));
        }
        let order = dependencies_first(&before, &after);

        let mut targets = vec![None; nodes.len()];
        for &node in order.iter().rev().filter(|&&node| !nodes[node]) {
            targets[node] = nearest_if_few(&after[node], &nodes, &targets);
        }
        let mut sources = vec![None; nodes.len()];
        for &node in &order {
            if !nodes[node] {
                sources[node] = nearest_if_few(&before[node], &nodes, &sources);
                nodes[node] = sources[node].is_none() && targets[node].is_none();
            }
        }

        // A hidden node with many sources has few targets, so few of these searches pass through it.
        let mut needed = vec![Ends::new(); nodes.len()];
        let mut last_search = vec![None; nodes.len()];
        for node in (0..nodes.len()).filter(|&node| nodes[node]) {
            let mut waiting = before[node].clone();
            while let Some((far, edge)) = waiting.pop() {
                if nodes[far] {
                    needed[node].push((far, edge));
                } else if last_search[far].replace(node) != Some(node) {
                    waiting.extend(through(sources[far].as_ref().unwrap_or(&before[far]), edge));
                }
            }
            keep_strongest(&mut needed[node]);
        }
        let needs = links_of(&needed);
        drop_implied(&mut needed, &order);
        Self { nodes, needs, edges: links_of(&needed) }
    }
}

/// The shown nodes that these edges lead to, or `None` if there are many. `known` holds the same for hidden nodes.
fn nearest_if_few(ends: &Ends, shown: &[bool], known: &[Option<Ends>]) -> Option<Ends> {
    let mut found = Ends::new();
    for &(node, edge) in ends {
        if shown[node] {
            found.push((node, edge));
        } else {
            found.extend(through(known[node].as_ref()?, edge));
        }
    }
    keep_strongest(&mut found);
    (found.len() <= FEW).then_some(found)
}

/// Joins each edge to the one that follows it. A path is as weak as its weakest edge, but entering a module weakens
/// nothing: what a call depends on, all inside depends on in the same way.
fn through(ends: &Ends, next: Edge) -> impl Iterator<Item = (usize, Edge)> {
    ends.iter().map(move |&(node, edge)| {
        (node, if next == Edge::Structure { edge } else { edge.max(next) })
    })
}

fn keep_strongest(ends: &mut Ends) {
    ends.sort_unstable();
    ends.dedup_by_key(|(node, _)| *node);
}

fn links_of(before: &[Ends]) -> Vec<Link> {
    let to_each = before.iter().enumerate();
    to_each.flat_map(|(to, ends)| ends.iter().map(move |&(from, edge)| (from, to, edge))).collect()
}

/// Every node after those that it needs. Those in or after a cycle come last.
fn dependencies_first(before: &[Ends], after: &[Ends]) -> Vec<usize> {
    let mut unmet: Vec<usize> = before.iter().map(Vec::len).collect();
    let mut order: Vec<usize> = (0..unmet.len()).filter(|&node| unmet[node] == 0).collect();
    let mut done = 0;
    while let Some(&node) = order.get(done) {
        done += 1;
        for &(next, _) in &after[node] {
            unmet[next] -= 1;
            if unmet[next] == 0 {
                order.push(next);
            }
        }
    }
    order.extend((0..unmet.len()).filter(|&node| unmet[node] > 0));
    order
}

/// Removes each edge from a node that another of the same target's sources needs.
fn drop_implied(before: &mut [Ends], order: &[usize]) {
    let mut position = vec![0; order.len()];
    for (index, &node) in order.iter().enumerate() {
        position[node] = index;
    }
    let mut implied_for = vec![None; order.len()];
    for &node in order {
        if before[node].len() < 2 {
            continue;
        }
        let sources = before[node].iter().map(|&(source, _)| source);
        let mut waiting: VecDeque<usize> =
            sources.filter(|&source| position[source] < position[node]).collect();
        let earliest = waiting.iter().map(|&source| position[source]).min().unwrap_or(0);
        let mut budget = SEARCH + FEW * waiting.len();
        while let Some(near) = waiting.pop_front() {
            for &(far, _) in before[near].iter().take(budget) {
                budget -= 1;
                if (earliest..position[near]).contains(&position[far])
                    && implied_for[far].replace(node) != Some(node)
                {
                    waiting.push_back(far);
                }
            }
        }
        before[node].retain(|&(source, _)| implied_for[source] != Some(node));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn references(pairs: impl IntoIterator<Item = (usize, usize)>) -> Vec<Link> {
        pairs.into_iter().map(|(from, to)| (from, to, Edge::Reference)).collect()
    }

    fn reached(from: usize, links: &[Link]) -> BTreeSet<usize> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![from]);
        while let Some(node) = waiting.pop() {
            let next = links.iter().filter(|it| it.0 == node).map(|it| it.1);
            waiting.extend(next.filter(|&it| found.insert(it)));
        }
        found
    }

    #[test]
    fn what_leads_to_what_is_kept_with_no_edge_to_spare() {
        for seed in 0..200_u64 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (count, has_cycles) = (random.usize(2..70), seed.is_multiple_of(5));
            let wanted: Vec<bool> = (0..count).map(|_| random.bool()).collect();
            let pairs = (0..random.usize(..count * 4)).map(|_| {
                let (a, b) = (random.usize(..count), random.usize(..count));
                if has_cycles { (a, b) } else { (a.max(b), a.min(b)) }
            });
            let links = references(pairs.filter(|(from, to)| from != to));
            let shown = Shown::of(wanted.clone(), links.clone());
            for node in (0..count).filter(|&node| wanted[node]) {
                let mut expected = reached(node, &links);
                expected.retain(|&it| shown.nodes[it]);
                assert_eq!(reached(node, &shown.edges), expected, "seed {seed}");
            }
            if has_cycles {
                continue;
            }
            for (index, &(from, to, _)) in shown.edges.iter().enumerate() {
                let mut others = shown.edges.clone();
                others.remove(index);
                assert!(!reached(from, &others).contains(&to), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_path_is_as_weak_as_its_weakest_edge() {
        use Edge::{DependsOn, Provider, Reference, Structure};
        for (first, second, path) in [
            (Reference, Reference, Reference),
            (Reference, Provider, Provider),
            (DependsOn, Structure, DependsOn),
            (Structure, Reference, Structure),
        ] {
            let shown = Shown::of(vec![true, false, true], [(0, 1, first), (1, 2, second)]);
            assert_eq!(shown.edges, [(0, 2, path)]);
        }
    }

    #[test]
    fn a_value_between_thousands_and_thousands_is_a_junction() {
        let (side, hub) = (5000, 10_000);
        let wanted = (0..=hub).map(|node| node != hub).collect();
        let links = references((0..side).flat_map(|it| [(it, hub), (hub, side + it)]));
        let shown = Shown::of(wanted, links);
        assert!(shown.nodes[hub]);
        assert_eq!(shown.edges.len(), 2 * side);
    }

    #[test]
    fn a_value_that_only_gathers_or_only_spreads_stays_hidden() {
        let wanted: Vec<bool> = (0..10_002).map(|node| node != 1).collect();
        let gathers = references((2..10_002).map(|it| (it, 1)).chain([(1, 0)]));
        let spreads = gathers.iter().map(|&(from, to, edge)| (to, from, edge)).collect();
        for links in [gathers, spreads] {
            let shown = Shown::of(wanted.clone(), links);
            assert!(!shown.nodes[1]);
            assert_eq!(shown.edges.len(), 10_000);
        }
    }
}
