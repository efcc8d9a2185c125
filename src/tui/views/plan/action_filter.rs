//! Filters by action, badge, risk and review. Each counts what the pane's title counts under the same name.

use std::collections::{BTreeMap, HashSet};

use super::marks::ReviewMarks;
use crate::planner::plan::Action;
use crate::report::words::{self, Badge};
use crate::report::{Line, Role};
use crate::tui::outline::{Item, Outline, Priority};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ActionFilter {
    #[default]
    Everything,
    Unreviewed,
    Changes,
    Risky,
    Destructive,
    /// Both kinds of replacement are [`Action::DeleteThenCreate`] here.
    Action(Action),
    Outputs,
    Badge(Badge),
}

impl ActionFilter {
    /// The filters that match at least one row, each with its number of objects and outputs.
    pub fn offered(outline: &Outline, marks: &ReviewMarks) -> Vec<(Self, usize)> {
        let mut subjects: BTreeMap<Self, HashSet<_>> = BTreeMap::new();
        for (index, node) in outline.nodes.iter().enumerate().filter(|(_, it)| !it.is_group()) {
            for action_filter in Self::of(outline, index, marks) {
                subjects.entry(action_filter).or_default().insert(&node.subject);
            }
        }
        subjects.into_iter().map(|(it, subjects)| (it, subjects.len())).collect()
    }

    pub fn admits(self, outline: &Outline, node: usize, marks: &ReviewMarks) -> bool {
        Self::of(outline, node, marks).any(|it| it == self)
    }

    fn of(outline: &Outline, index: usize, marks: &ReviewMarks) -> impl Iterator<Item = Self> {
        let node = &outline.nodes[index];
        // A row by cause may show only a share of the object's action.
        let action = node.whole_action;
        let action = if action.is_replace() { Action::DeleteThenCreate } else { action };
        let (acts, is_output) = (action != Action::NoOp, matches!(node.item, Item::Output(_)));
        let by_action = [
            Some(Self::Everything),
            marks.is_open(index).then_some(Self::Unreviewed),
            (acts || node.priority == Priority::Changes).then_some(Self::Changes),
            (node.priority == Priority::Risky).then_some(Self::Risky),
            (action.destroys() && !is_output).then_some(Self::Destructive),
            acts.then_some(if is_output { Self::Outputs } else { Self::Action(action) }),
            node.badges.contains(&Badge::Gone).then_some(Self::Badge(Badge::Drifted)),
        ];
        by_action.into_iter().flatten().chain(node.badges.iter().copied().map(Self::Badge))
    }

    pub fn name(self) -> Line {
        match self {
            Self::Everything => Line::of(Role::Plain, "everything"),
            Self::Unreviewed => Line::of(Role::Plain, "unreviewed"),
            Self::Changes => Line::of(Role::Plain, "changes"),
            Self::Risky => Line::of(Role::Error, "risky"),
            Self::Destructive => Line::of(Role::Delete, "destructive"),
            Self::Action(action) => words::action_line(Some(action)),
            Self::Outputs => Line::of(Role::Plain, "outputs"),
            Self::Badge(badge) => Line::of(badge.role(), badge.name()),
        }
    }
}
