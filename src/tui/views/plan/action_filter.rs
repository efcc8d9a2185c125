//! Filters by action and by badge.

use crate::planner::plan::Action;
use crate::report::words::{self, Badge};
use crate::report::{Line, Role};
use crate::tui::outline::{Node, Outline, Priority};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ActionFilter {
    #[default]
    Everything,
    Changes,
    Destructive,
    /// Both kinds of replacement are [`Action::DeleteThenCreate`] here.
    Action(Action),
    Badge(Badge),
}

impl ActionFilter {
    /// The filters that match at least one row, each with its number of matches.
    pub fn offered(outline: &Outline) -> Vec<(Self, usize)> {
        let mut counts = std::collections::BTreeMap::new();
        for action_filter in outline.nodes.iter().filter(|it| !it.is_group()).flat_map(Self::of) {
            *counts.entry(action_filter).or_default() += 1;
        }
        counts.into_iter().collect()
    }

    pub fn admits(self, node: &Node) -> bool {
        Self::of(node).any(|it| it == self)
    }

    fn of(node: &Node) -> impl Iterator<Item = Self> {
        let action = if node.action.is_replace() { Action::DeleteThenCreate } else { node.action };
        let acts = action != Action::NoOp;
        let by_action = [
            Some(Self::Everything),
            (acts || node.priority == Priority::Changes).then_some(Self::Changes),
            action.destroys().then_some(Self::Destructive),
            acts.then_some(Self::Action(action)),
        ];
        by_action.into_iter().flatten().chain(node.badges.iter().copied().map(Self::Badge))
    }

    pub fn name(self) -> Line {
        match self {
            Self::Everything => Line::of(Role::Plain, "everything"),
            Self::Changes => Line::of(Role::Plain, "changes"),
            Self::Destructive => Line::of(Role::Delete, "destructive"),
            Self::Action(action) => words::action_line(Some(action)),
            Self::Badge(badge) => Line::of(badge.role(), badge.name()),
        }
    }
}
