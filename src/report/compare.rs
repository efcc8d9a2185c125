//! The planned states of two plans, aligned by address.
#![allow(unused_variables)]
use super::words::Badge;
use super::{Line, Mask};
use crate::address::{Name, ObjectAddress};
use crate::diagnostic::Diagnostic;
use crate::plan::{Mode, Plan};

#[derive(Clone, Debug)]
pub struct Comparison {
    pub sides: [Side; 2],
    /// Objects in address order, then outputs.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Side {
    pub mode: Mode,
    /// Counts of its actions.
    pub counts: Line,
    /// Draw them with [`super::diagnostics::lines`].
    pub errors: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Object(ObjectAddress),
    Output(Name),
}

#[derive(Clone, Debug)]
pub struct Row {
    pub subject: Subject,
    pub label: Line,
    pub cells: [Cell; 2],
    pub badges: Vec<Badge>,
    pub same: bool,
}

#[derive(Clone, Debug)]
pub struct Cell {
    /// `~ update`, `- delete`, `kept`, `failed`; empty for an output.
    pub status: Line,
    /// `value = "after"`, `not in planned state`, or an output's value.
    pub summary: Line,
    pub in_planned_state: bool,
}

#[derive(Clone, Debug)]
pub struct AttributeRow {
    pub label: Line,
    pub cells: [Line; 2],
    pub same: bool,
}

impl Comparison {
    pub fn of(plans: [&Plan; 2], mask: &Mask) -> Self {
        todo!()
    }
    pub fn differences(&self) -> usize {
        self.rows.iter().filter(|row| !row.same).count()
    }
}

/// One row opened: every attribute that is set on either side.
pub fn attributes(plans: [&Plan; 2], subject: &Subject, mask: &Mask) -> Vec<AttributeRow> {
    todo!()
}
