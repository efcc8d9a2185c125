//! The expanded graph for other tools to draw.
#![allow(unused_variables)]
use std::io::{self, Write};

use super::Mask;
use crate::plan::Plan;

pub fn dot(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    todo!()
}
pub fn mermaid(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    todo!()
}
