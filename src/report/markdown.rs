//! Plans and comparisons for a pull request. They include the diagnostics.
#![allow(unused_variables)]
use std::io::{self, Write};

use super::Mask;
use crate::plan::Plan;

pub fn plan(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    todo!()
}
pub fn compare(out: &mut dyn Write, plans: &[&Plan], mask: &Mask) -> io::Result<()> {
    todo!()
}
