//! Differences between values, as small as the change.

pub mod embedded;
mod sameness;

pub use sameness::{Difference, difference};
