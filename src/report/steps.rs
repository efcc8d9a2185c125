//! The steps of a trace, in words.
#![allow(unused_variables)]
use super::words::Counts;
use super::{Line, Mask};
use crate::address::ObjectAddress;
use crate::plan::{Action, Flags, InstanceKind, Plan};

#[derive(Clone, Debug, Default)]
pub struct Description {
    /// `expand aws_ssm_parameter.flag: count = 1, state holds [0] [1]`
    pub headline: Line,
    /// A label and its text: `count`, `desired`, `in state`, `orphans`, `flags`, `calls`. An empty label continues the last.
    pub facts: Vec<(&'static str, Line)>,
}

/// Steps count from 0. One past the end has an empty description.
pub fn describe(plan: &Plan, step: usize, mask: &Mask) -> Description {
    todo!()
}

/// `refresh on   changes skipped`
pub fn flags(flags: Flags) -> Line {
    todo!()
}

/// The planned state as the walk has built it up to and including a step.
#[derive(Clone, Debug, Default)]
pub struct StateSoFar {
    /// In address order: every stored object, and every other that the walk has reached.
    pub objects: Vec<ObjectSoFar>,
    /// Of the objects reached.
    pub counts: Counts,
}

#[derive(Clone, Debug)]
pub struct ObjectSoFar {
    pub address: ObjectAddress,
    /// `None` while it is only as stored.
    pub reached: Option<(InstanceKind, Option<Action>)>,
    pub in_state: bool,
}

impl StateSoFar {
    /// Takes time in proportion to the plan: call it on a move, not on a draw.
    pub fn at(plan: &Plan, step: usize) -> Self {
        todo!()
    }
    /// `4 of 9 objects walked · 8 in state · +1 -1`
    pub fn summary(&self) -> Line {
        todo!()
    }
}

impl ObjectSoFar {
    pub fn line(&self, mask: &Mask) -> Line {
        todo!()
    }
}
