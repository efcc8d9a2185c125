//! What `--json` prints. Each function ends its output with a newline; give it a buffered writer.
#![allow(unused_variables)]
use std::io::{self, Write};

use super::Mask;
use crate::plan::Plan;

/// Values are in the clear, as in Terraform's; diagnostics are masked.
pub fn plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    todo!()
}
/// An object with each plan under the name of its mode.
pub fn compare(out: &mut dyn Write, plans: &[&Plan]) -> io::Result<()> {
    todo!()
}
pub fn trace(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    todo!()
}
