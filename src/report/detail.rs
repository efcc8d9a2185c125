//! One object's previous, refreshed and planned values, aligned by attribute.
#![allow(unused_variables)]
use super::{Line, Mask};
use crate::plan::{Action, Instance, OutputChange};
use crate::value::Path;

#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// Whether the object is in the previous, refreshed and planned states.
    pub present: [bool; 3],
    pub rows: Vec<Row>,
    /// Attributes that are the same in all three. They are among the rows only if asked for.
    pub unchanged: usize,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// Tells the row apart, for [`Show::reveal`]. It may hold secrets: show `label`.
    pub path: Path,
    /// `tags.Owner`, `ingress[1].port`, `policy » Statement[0].Effect`, `user_data:12`.
    pub label: Line,
    /// Previous, refreshed, planned: one line each, and empty where there is nothing.
    pub cells: [Line; 3],
    /// From refreshed to planned: `NoOp`, `Create`, `Update` or `Delete`.
    pub action: Action,
    /// From previous to refreshed.
    pub drift: Drift,
    pub forces_replacement: bool,
    /// `forces replacement`, `becomes sensitive` and the like; often empty.
    pub note: Line,
    /// Whether the mask hides something in it.
    pub masked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drift {
    None,
    Noise,
    Real,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Show {
    pub unchanged: bool,
    /// The rows to show in the clear.
    pub reveal: Vec<Path>,
}

impl Detail {
    pub fn of_instance(instance: &Instance, mask: &Mask, show: &Show) -> Self {
        todo!()
    }
    /// An output has no refresh: its previous and refreshed cells are the same.
    pub fn of_output(output: &OutputChange, mask: &Mask, show: &Show) -> Self {
        todo!()
    }
}
