//! The internals of the `planscope` binary. They are public for tests and fuzzing alone: nothing here is a stable API.
//!
//! Each module is a layer, and uses only those listed before it. docs/architecture.md has the map.
#![doc(hidden)]

pub mod base;

pub mod lang;

pub mod state;

pub mod provider;

pub mod planner;

pub mod session;

pub mod report;

pub mod tui;

pub mod cli;
