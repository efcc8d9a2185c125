//! What people must not see.
#![allow(unused_variables)]
use std::fmt::Display;

use super::{Line, Role};
use crate::plan::Plan;
use crate::value::Value;

/// Hides marked values and their text wherever it turns up again. Cheap to clone; `Send + Sync`.
#[derive(Clone, Debug)]
pub struct Mask {}

impl Mask {
    /// Walks every value of the plans: build it once per set of plans, off the drawing thread.
    pub fn of<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Self {
        Self {}
    }
    /// Hides nothing: for a person who has asked to see secrets.
    pub fn revealing() -> Self {
        Self {}
    }
    /// An address, key or message without the secrets in it.
    pub fn text(&self, text: impl Display) -> String {
        todo!()
    }
    /// The same, with the hidden parts in their own role.
    pub fn line(&self, role: Role, text: impl Display) -> Line {
        todo!()
    }
    /// A value on one line, cut with `…` at `width` cells.
    pub fn value(&self, value: &Value, width: usize) -> Line {
        todo!()
    }
    /// A value in full, a member to a line.
    pub fn value_lines(&self, value: &Value) -> Vec<Line> {
        todo!()
    }
}
