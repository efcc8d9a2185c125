//! Which changes the user has reviewed. A mark belongs to one change in one mode, and goes when that changes.

use std::collections::HashMap;
use std::ops::Range;

use crate::planner::plan::Mode;
use crate::tui::selection::Selection;
use crate::tui::view::DisplayedPlan;

#[derive(Default)]
pub struct ReviewMarks {
    fingerprints: HashMap<Mode, HashMap<Selection, u64>>,
    /// For each node of the plan on screen; `None` where there is nothing to review.
    states: Vec<Option<bool>>,
}

impl ReviewMarks {
    pub fn follow(&mut self, shown: &DisplayedPlan) {
        let outline = &shown.outline;
        self.states = outline.nodes.iter().map(|it| it.needs_review().then_some(false)).collect();
        self.fingerprints.entry(shown.plan.options.mode).or_default().retain(|subject, mark| {
            let same = outline.find(subject).filter(|&it| outline.nodes[it].fingerprint == *mark);
            if let Some(node) = same {
                self.states[node] = Some(true);
            }
            // A plan with errors says nothing about the changes that it didn't reach.
            same.is_some() || shown.plan.errored()
        });
    }

    /// Marks all the changes among `nodes`, or unmarks them if they all are. Gives whether there are any.
    pub fn toggle(&mut self, shown: &DisplayedPlan, nodes: &[usize]) -> bool {
        let is_marked = nodes.iter().any(|&it| self.is_open(it));
        let fingerprints = self.fingerprints.entry(shown.plan.options.mode).or_default();
        let mut found = false;
        for &index in nodes {
            let (Some(state), node) = (&mut self.states[index], &shown.outline.nodes[index]) else {
                continue;
            };
            (*state, found) = (is_marked, true);
            match is_marked {
                true => fingerprints.insert(node.subject.clone(), node.fingerprint),
                false => fingerprints.remove(&node.subject),
            };
        }
        found
    }

    /// Whether it is a change that has not been reviewed.
    pub fn is_open(&self, node: usize) -> bool {
        self.states[node] == Some(false)
    }

    pub fn is_done(&self, subtree: Range<usize>) -> bool {
        let mut changes = self.states[subtree].iter().flatten().peekable();
        changes.peek().is_some() && changes.all(|marked| *marked)
    }

    /// How many are reviewed, of how many.
    pub fn progress(&self) -> (usize, usize) {
        let changes = self.states.iter().flatten();
        (changes.clone().filter(|marked| **marked).count(), changes.count())
    }
}
