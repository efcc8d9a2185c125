//! Builds the graph, walks it to make a plan, and explains the result. It never knows where its inputs came from.

pub mod console;
pub mod explain;
pub mod graph;
pub mod moved;
pub mod origins;
pub mod plan;
pub mod review;
pub mod risk;
pub mod stack;
pub mod team;
pub mod trial;
