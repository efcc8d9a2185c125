//! Which changes the user has reviewed. A mark belongs to one change in one mode, and is dropped when a new plan alters
//! that change. An object with several causes is reviewed once its share in each is.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::listing::Listing;
use crate::planner::plan::Mode;
use crate::tui::marks_file::{Edit, Mark, Marks};
use crate::tui::outline::Node;

#[derive(Default)]
pub struct ReviewMarks {
    all: Marks,
    /// For each node of the listing; `None` where there is nothing to review.
    states: Vec<Option<bool>>,
    progress: (usize, usize),
    /// What the file doesn't have yet.
    unsaved: Vec<Edit>,
}

impl ReviewMarks {
    /// Takes the marks that were stored for a workspace in place of its own, and does again what is not saved yet.
    pub fn restore(&mut self, stored: Marks) {
        self.all = stored;
        self.unsaved.iter().for_each(|it| it.apply(&mut self.all));
    }

    pub fn take_unsaved(&mut self) -> Vec<Edit> {
        std::mem::take(&mut self.unsaved)
    }

    /// Carries the marks over to a new listing.
    pub fn follow(&mut self, listing: &Listing) {
        let plan = &listing.shown.plan;
        // Such a plan may not have reached a change, so it drops no marks.
        if !plan.errored() && !plan.is_draft && !plan.options.is_targeted() {
            let nodes = listing.shown.outline.nodes.iter().filter(|it| it.needs_review());
            let changes: HashSet<u64> = nodes.map(|it| it.fingerprint).collect();
            let marks = self.marks(plan.options.mode).iter();
            for mark in
                marks.filter(|it| !changes.contains(&it.change)).copied().collect::<Vec<_>>()
            {
                self.set(plan.options.mode, mark, false);
            }
        }
        self.count(listing);
    }

    /// Marks all the changes among `nodes`, or unmarks them if all are marked. Returns whether there were any changes.
    pub fn toggle(&mut self, listing: &Listing, nodes: &[usize]) -> bool {
        let (all, mode) = (&listing.outline().nodes, listing.shown.plan.options.mode);
        let is_marking = nodes.iter().any(|&it| self.is_open(it));
        let mut shares: HashMap<u64, Vec<Mark>> = HashMap::new();
        for node in all.iter().filter(|it| it.share.is_some()) {
            shares.entry(node.fingerprint).or_default().push(mark_of(node));
        }
        let changes: Vec<&Node> =
            nodes.iter().map(|&it| &all[it]).filter(|it| it.needs_review()).collect();
        for node in &changes {
            let (own, whole) = (mark_of(node), Mark::whole(node.fingerprint));
            let shares = shares.get(&node.fingerprint).map_or(&[][..], |it| it);
            if is_marking {
                self.set(mode, own, true);
                if shares.iter().all(|it| self.marks(mode).contains(it)) {
                    self.set(mode, whole, true);
                }
            } else if own == whole {
                let within = whole..=Mark { share: Some(u64::MAX), ..whole };
                for mark in self.marks(mode).range(within).copied().collect::<Vec<_>>() {
                    self.set(mode, mark, false);
                }
            } else {
                if self.marks(mode).contains(&whole) {
                    shares.iter().for_each(|it| self.set(mode, *it, true));
                }
                self.set(mode, whole, false);
                self.set(mode, own, false);
            }
        }
        self.count(listing);
        !changes.is_empty()
    }

    /// Whether it is a change that has not been reviewed.
    pub fn is_open(&self, node: usize) -> bool {
        self.states[node] == Some(false)
    }

    pub fn is_done(&self, subtree: Range<usize>) -> bool {
        let mut changes = self.states[subtree].iter().flatten().peekable();
        changes.peek().is_some() && changes.all(|marked| *marked)
    }

    /// How many objects and outputs are reviewed, of how many.
    pub fn progress(&self) -> (usize, usize) {
        self.progress
    }

    fn count(&mut self, listing: &Listing) {
        let marks = self.marks(listing.shown.plan.options.mode);
        let state = |node: &Node| {
            let is_marked =
                || marks.contains(&Mark::whole(node.fingerprint)) || marks.contains(&mark_of(node));
            node.needs_review().then(is_marked)
        };
        let whole: Vec<bool> = listing.shown.outline.nodes.iter().filter_map(state).collect();
        let states = listing.outline().nodes.iter().map(state).collect();
        (self.states, self.progress) =
            (states, (whole.iter().filter(|it| **it).count(), whole.len()));
    }

    fn marks(&self, mode: Mode) -> &BTreeSet<Mark> {
        static NONE: BTreeSet<Mark> = BTreeSet::new();
        self.all.get(mode.name()).unwrap_or(&NONE)
    }

    fn set(&mut self, mode: Mode, mark: Mark, is_marked: bool) {
        let edit = Edit { mode, mark, is_marked };
        edit.apply(&mut self.all);
        self.unsaved.push(edit);
    }
}

fn mark_of(node: &Node) -> Mark {
    Mark { change: node.fingerprint, share: node.share }
}
