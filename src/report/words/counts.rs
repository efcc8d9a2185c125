//! Counts of objects by action, and the summary lines made from them.

use super::{Badge, action_name, action_role, glyph};
use crate::planner::plan::{Action, Instance, InstanceKind, Outcome};
use crate::report::{Line, Role};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub create: usize,
    pub update: usize,
    pub replace: usize,
    pub delete: usize,
    pub read: usize,
    pub forget: usize,
    pub import: usize,
    pub moved: usize,
    /// Real drift, and objects that are gone.
    pub drifted: usize,
    pub orphans: usize,
    /// Failed or blocked.
    pub failed: usize,
    /// Managed objects that were planned, still exist and get no action.
    pub unchanged: usize,
}

impl Counts {
    pub fn of<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> Self {
        let mut counts = Self::default();
        for it in instances {
            let stays = it.is_managed() && it.outcome == Outcome::Done && it.planned.is_some();
            if it.action() != Action::NoOp || stays {
                counts.count(it.action());
            }
            let drift = Badge::of_drift(it);
            counts.import += usize::from(it.import.is_some());
            counts.moved += usize::from(it.moved_from.is_some());
            counts.drifted += usize::from(matches!(drift, Some(Badge::Drifted | Badge::Gone)));
            counts.orphans += usize::from(matches!(it.kind, InstanceKind::Orphan(_)));
            counts.failed += usize::from(matches!(it.outcome, Outcome::Failed | Outcome::Blocked));
        }
        counts
    }

    pub fn count(&mut self, action: Action) {
        *match action {
            Action::NoOp => &mut self.unchanged,
            Action::Create => &mut self.create,
            Action::Read => &mut self.read,
            Action::Update => &mut self.update,
            Action::DeleteThenCreate | Action::CreateThenDelete => &mut self.replace,
            Action::Delete => &mut self.delete,
            Action::Forget => &mut self.forget,
        } += 1;
    }

    pub fn add(&mut self, other: &Self) {
        *self = Self {
            create: self.create + other.create,
            update: self.update + other.update,
            replace: self.replace + other.replace,
            delete: self.delete + other.delete,
            read: self.read + other.read,
            forget: self.forget + other.forget,
            import: self.import + other.import,
            moved: self.moved + other.moved,
            drifted: self.drifted + other.drifted,
            orphans: self.orphans + other.orphans,
            failed: self.failed + other.failed,
            unchanged: self.unchanged + other.unchanged,
        };
    }

    fn by_action(&self) -> impl Iterator<Item = (Action, usize)> + use<> {
        let all = [
            (Action::Create, self.create),
            (Action::Update, self.update),
            (Action::DeleteThenCreate, self.replace),
            (Action::Delete, self.delete),
            (Action::Read, self.read),
            (Action::Forget, self.forget),
        ];
        all.into_iter().filter(|(_, count)| *count > 0)
    }

    /// `+1 ~1 ±1 -1`, without the zeros.
    pub fn actions(&self) -> Line {
        let short = |(action, n)| Line::of(action_role(action), format!("{}{n}", glyph(action)));
        Line::joined(self.by_action().map(short), " ")
    }

    /// `+1 ~1 ±1 -1 · 3 drifted · 21 unchanged`
    pub fn line(&self) -> Line {
        let others = labelled([
            (Role::Error, self.failed, "not planned"),
            (Role::Accent, self.import, "imported"),
            (Role::Accent, self.moved, "moved"),
            (Role::Drift, self.drifted, "drifted"),
            (Role::Muted, self.unchanged, "unchanged"),
        ]);
        Line::joined(std::iter::once(self.actions()).chain(others), " · ")
    }

    /// `1 to create`, `2 to delete` and so on.
    pub fn phrases(&self) -> impl Iterator<Item = Line> + use<> {
        let long = |(it, n)| Line::of(action_role(it), format!("{n} to {}", action_name(it)));
        let others =
            [(Role::Accent, self.import, "to import"), (Role::Accent, self.moved, "to move")];
        self.by_action().map(long).chain(labelled(others))
    }
}

fn labelled<const N: usize>(all: [(Role, usize, &'static str); N]) -> impl Iterator<Item = Line> {
    let found = all.into_iter().filter(|(_, count, _)| *count > 0);
    found.map(|(role, count, label)| Line::of(role, format!("{count} {label}")))
}
