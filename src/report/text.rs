//! What `plan`, `compare` and `trace` print.
#![allow(unused_variables)]
use std::io::{self, Write};

use super::{Line, Mask};
use crate::plan::{Instance, Plan};

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub colour: bool,
    /// Cells in a line, for what is laid out in columns.
    pub width: usize,
}

/// Without the diagnostics, which belong on standard error: see [`super::diagnostics::all`].
pub fn plan(out: &mut dyn Write, plan: &Plan, mask: &Mask, style: Style) -> io::Result<()> {
    todo!()
}
/// The first plan beside each of the others. A failed side's errors are part of it.
pub fn compare(out: &mut dyn Write, plans: &[&Plan], mask: &Mask, style: Style) -> io::Result<()> {
    todo!()
}
pub fn trace(out: &mut dyn Write, plan: &Plan, mask: &Mask, style: Style) -> io::Result<()> {
    todo!()
}
pub fn write_lines(out: &mut dyn Write, lines: &[Line], colour: bool) -> io::Result<()> {
    todo!()
}
/// One instance's heading and diff, as `plan` prints them.
pub fn instance(instance: &Instance, mask: &Mask) -> Vec<Line> {
    todo!()
}
