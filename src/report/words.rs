//! The words and glyphs that every view shares.
#![allow(unused_variables)]
use super::{Line, Mask, Role};
use crate::plan::{Action, Instance, OrphanReason, OutputChange, Plan};

/// `+`, `~`, `±`, `-` and so on: one cell wide.
pub fn glyph(action: Action) -> &'static str {
    todo!()
}
/// `create`, `update`, `replace`, `delete`, `read`, `forget`, `no change`.
pub fn action_name(action: Action) -> &'static str {
    todo!()
}
pub fn action_role(action: Action) -> Role {
    todo!()
}
/// `count is now 1`
pub fn orphan_reason(reason: OrphanReason) -> String {
    todo!()
}
/// Why the instance gets its action, and what else happened to it, a sentence to a line.
pub fn reasons(instance: &Instance, mask: &Mask) -> Vec<Line> {
    todo!()
}
/// Each provider call made or skipped. `timings` adds how long it took, which varies between runs.
pub fn calls(instance: &Instance, timings: bool) -> Vec<Line> {
    todo!()
}
/// `"before" → "after"`, or the value alone if it stays.
pub fn output_summary(output: &OutputChange, mask: &Mask, width: usize) -> Line {
    todo!()
}
/// The plan in a sentence: what it does, that it does nothing, or that it is incomplete.
pub fn verdict(plan: &Plan) -> Line {
    todo!()
}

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
        todo!()
    }
    pub fn role(self) -> Role {
        todo!()
    }
}

pub fn badges(instance: &Instance) -> Vec<Badge> {
    todo!()
}
/// The badges, separated by spaces.
pub fn badge_line(badges: &[Badge]) -> Line {
    todo!()
}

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
    /// Managed objects that were planned and get no action.
    pub unchanged: usize,
}

impl Counts {
    pub fn of<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> Self {
        todo!()
    }
    pub fn add(&mut self, other: &Self) {
        todo!()
    }
    /// `+1 ~1 ±1 -1`, without the zeros.
    pub fn actions(&self) -> Line {
        todo!()
    }
    /// `+1 ~1 ±1 -1 · 3 drifted · 21 unchanged`
    pub fn line(&self) -> Line {
        todo!()
    }
}
