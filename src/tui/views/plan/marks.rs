//! Which changes the user has reviewed. A mark belongs to one change in one mode, and is dropped when a new plan alters
//! that change.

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
    /// Carries the marks over to a new plan.
    pub fn follow(&mut self, shown: &DisplayedPlan) {
        let outline = &shown.outline;
        self.states = outline.nodes.iter().map(|it| it.needs_review().then_some(false)).collect();
        let marks = self.fingerprints.entry(shown.plan.options.mode).or_default();
        let unchanged_node = |subject: &Selection, mark: u64| {
            outline.find(subject).filter(|&it| outline.nodes[it].fingerprint == mark)
        };
        // A failed plan may not have reached a change, nor a draft the read that makes one, so they drop no marks.
        if !shown.plan.errored() && !shown.plan.is_draft {
            marks.retain(|subject, mark| unchanged_node(subject, *mark).is_some());
        }
        for (subject, mark) in marks {
            if let Some(node) = unchanged_node(subject, *mark) {
                self.states[node] = Some(true);
            }
        }
    }

    /// Marks all the changes among `nodes`, or unmarks them if all are marked. Returns whether there were any changes.
    pub fn toggle(&mut self, shown: &DisplayedPlan, nodes: &[usize]) -> bool {
        let is_marked = nodes.iter().any(|&it| self.is_open(it));
        let fingerprints = self.fingerprints.entry(shown.plan.options.mode).or_default();
        let mut found = false;
        for &index in nodes {
            let (Some(state), node) = (&mut self.states[index], &shown.outline.nodes[index]) else {
                continue;
            };
            (*state, found) = (is_marked, true);
            if is_marked {
                fingerprints.insert(node.subject.clone(), node.fingerprint);
            } else {
                fingerprints.remove(&node.subject);
            }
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
