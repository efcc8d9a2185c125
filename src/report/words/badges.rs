//! Badges: one-word labels for what happened to an object, apart from its action.

use crate::planner::plan::{Action, Instance, InstanceKind, Outcome};
use crate::report::diff::{Difference, difference};
use crate::report::{Line, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Badge {
    Failed,
    Blocked,
    Orphan,
    Deposed,
    Tainted,
    /// The refresh found a real difference.
    Drifted,
    /// The refresh found only noise, such as null becoming `{}`.
    Normalised,
    /// The refresh found the object gone.
    Gone,
    Moved,
    Imported,
    Untargeted,
}

impl Badge {
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "FAILED",
            Self::Blocked => "blocked",
            Self::Orphan => "ORPHAN",
            Self::Deposed => "deposed",
            Self::Tainted => "tainted",
            Self::Drifted => "drifted",
            Self::Normalised => "noise",
            Self::Gone => "gone",
            Self::Moved => "moved",
            Self::Imported => "imported",
            Self::Untargeted => "untargeted",
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::Failed | Self::Blocked => Role::Error,
            Self::Orphan | Self::Deposed => Role::Orphan,
            Self::Tainted => Role::Warning,
            Self::Drifted | Self::Gone => Role::Drift,
            Self::Moved | Self::Imported => Role::Accent,
            Self::Normalised | Self::Untargeted => Role::Muted,
        }
    }

    /// What the refresh found.
    pub fn of_drift(instance: &Instance) -> Option<Self> {
        if instance.drift()? == Action::Delete {
            return Some(Self::Gone);
        }
        let real = difference(instance.previous.as_ref(), instance.prior.as_ref());
        Some(if real == Difference::Real { Self::Drifted } else { Self::Normalised })
    }
}

pub fn badges(instance: &Instance) -> Vec<Badge> {
    let outcome = match instance.outcome {
        Outcome::Done => None,
        Outcome::Failed => Some(Badge::Failed),
        Outcome::Blocked => Some(Badge::Blocked),
        Outcome::Untargeted => Some(Badge::Untargeted),
    };
    let kind = match instance.kind {
        InstanceKind::Desired => None,
        InstanceKind::Orphan(_) => Some(Badge::Orphan),
        InstanceKind::Deposed => Some(Badge::Deposed),
    };
    let tainted = instance.tainted.then_some(Badge::Tainted);
    let moved = instance.moved_from.as_ref().map(|_| Badge::Moved);
    let imported = instance.import.as_ref().map(|_| Badge::Imported);
    let all = [outcome, kind, tainted, Badge::of_drift(instance), moved, imported];
    all.into_iter().flatten().collect()
}

/// The badges, separated by spaces.
pub fn badge_line(badges: &[Badge]) -> Line {
    Line::joined(badges.iter().map(|badge| Line::of(badge.role(), badge.name())), " ")
}
