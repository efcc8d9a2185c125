//! Errors and warnings for people.
#![allow(unused_variables)]
use super::{Line, Mask};
use crate::diagnostic::Diagnostic;

/// Severity and summary, file and line, the masked source excerpt, the detail and the next step. Not wrapped.
pub fn lines(diagnostic: &Diagnostic, mask: &Mask) -> Vec<Line> {
    todo!()
}
/// Errors first, a blank line between each; those that differ only in their instance are told once.
pub fn all(diagnostics: &[Diagnostic], mask: &Mask) -> Vec<Line> {
    todo!()
}
/// `Error: Invalid index (main.tf:4)`
pub fn headline(diagnostic: &Diagnostic, mask: &Mask) -> Line {
    todo!()
}
