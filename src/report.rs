//! Turns results into what people and programs read. The command line and the explorer both draw from here.

mod styled;

pub use styled::{Line, Role, Segment};
