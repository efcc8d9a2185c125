//! Turns results into what people and programs read. The command line and the explorer both draw from here.
//!
//! Whatever shows a value or source text takes a [`Mask`]. Only the JSON plan does without.

pub mod compare;
pub mod console;
pub mod context;
pub mod detail;
pub mod diagnostics;
mod diff;
pub mod expanded;
pub mod export;
pub mod hcl;
pub mod json;
pub mod markdown;
mod mask;
pub mod moved;
pub mod origins;
pub mod patch;
pub mod review;
pub mod saved;
pub mod stack;
pub mod steps;
mod styled;
#[cfg(test)]
mod tests;
pub mod text;
pub mod why;
pub mod words;

pub use mask::Mask;
pub use styled::{Line, Role, Segment};
