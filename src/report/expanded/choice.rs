//! Which nodes a picture holds, and the count of those that it doesn't.

use super::{Expanded, Link, Node};
use crate::planner::graph::{Edge, NodeKind};
use crate::report::words::plural;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Show {
    /// The [prominent](Node::prominent) nodes.
    Resources,
    /// Those of them that are [notable](Node::notable), and the root outputs that change.
    Changes,
    All,
}

impl Show {
    pub const ALL: [Self; 3] = [Self::Resources, Self::Changes, Self::All];

    pub fn name(self) -> &'static str {
        match self {
            Self::Resources => "resources",
            Self::Changes => "changes",
            Self::All => "all",
        }
    }

    pub fn holds(self, node: &Node) -> bool {
        match self {
            Self::Resources => node.prominent,
            Self::Changes => node.changes || (node.prominent && node.notable),
            Self::All => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeDirection {
    Dependencies,
    Dependents,
}

impl EdgeDirection {
    const BOTH: [Self; 2] = [Self::Dependencies, Self::Dependents];

    /// The link's ends as (near, far), when it is followed in this direction.
    pub fn ends(self, &(from, to, _): &Link) -> (usize, usize) {
        match self {
            Self::Dependencies => (to, from),
            Self::Dependents => (from, to),
        }
    }
}

impl Expanded {
    /// For each node, whether it is focused, or one that is needs it or is needed by it, however far away. An edge from
    /// a provider is followed only from a focused end.
    pub fn around(&self, is_focused: impl Fn(usize) -> bool) -> Vec<bool> {
        let [before, after] = EdgeDirection::BOTH.map(|towards| {
            let follows =
                |link: &Link| link.2 != Edge::Provider || is_focused(towards.ends(link).0);
            self.reach(towards, &is_focused, follows)
        });
        before.into_iter().zip(after).map(|(before, after)| before || after).collect()
    }

    /// For each node, whether it is notable, or a value through which one notable node refers to another.
    pub fn between_notable(&self) -> Vec<bool> {
        let [before, after] = EdgeDirection::BOTH.map(|towards| {
            let follows = |link: &Link| {
                link.2 == Edge::Reference && self.nodes[towards.ends(link).1].is_value()
            };
            self.reach(towards, |node| self.nodes[node].notable, follows)
        });
        before.into_iter().zip(after).map(|(before, after)| before && after).collect()
    }

    /// For each node, whether it is a starting one or links lead to it from one.
    fn reach(
        &self,
        towards: EdgeDirection,
        starts: impl Fn(usize) -> bool,
        follows: impl Fn(&Link) -> bool,
    ) -> Vec<bool> {
        let count = self.nodes.len();
        let mut next = vec![Vec::new(); count];
        for (near, far) in self.edges.iter().filter(|it| follows(it)).map(|it| towards.ends(it)) {
            next[near].push(far);
        }
        let mut seen: Vec<bool> = (0..count).map(starts).collect();
        let mut waiting: Vec<usize> = (0..count).filter(|&node| seen[node]).collect();
        while let Some(node) = waiting.pop() {
            for &far in &next[node] {
                if !std::mem::replace(&mut seen[far], true) {
                    waiting.push(far);
                }
            }
        }
        seen
    }
}

/// Counts of the nodes that a picture leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hidden([usize; Hidden::NOUNS.len()]);

impl Hidden {
    const NOUNS: [&str; 7] =
        ["resource", "variable", "local", "output", "empty block", "provider", "check"];

    pub fn add(&mut self, node: &Node) {
        let noun = match node.kind {
            // What a module holds is counted instead.
            NodeKind::ModuleEnd(_) => return,
            NodeKind::ModuleCall(_) if node.prominent => return,
            NodeKind::Resource(_) if node.prominent => 0,
            NodeKind::Variable(_) => 1,
            NodeKind::Local(_) => 2,
            NodeKind::Output(_) => 3,
            NodeKind::Resource(_) | NodeKind::ModuleCall(_) => 4,
            NodeKind::Provider(_) => 5,
            NodeKind::Check(_) => 6,
        };
        self.0[noun] += 1;
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    /// `236 variables`, `1 empty block` and so on, without the zeros.
    pub fn phrases(&self) -> Vec<String> {
        let counted = self.0.into_iter().zip(Self::NOUNS).filter(|(count, _)| *count > 0);
        counted.map(|(count, noun)| plural(count, noun)).collect()
    }
}
