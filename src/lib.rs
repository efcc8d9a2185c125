//! The internals of the `planscope` binary. They are public for tests and fuzzing alone: nothing here is a stable API.
//!
//! Modules are listed from the bottom up; docs/architecture.md says what each may know.
#![doc(hidden)]

// The shared vocabulary.
pub mod address;
pub mod diagnostic;
pub mod document;
pub mod host;
pub mod limits;
pub mod sameness;
pub mod schema;
pub mod source;
pub mod value;

// The language.
pub mod syntax;

pub mod eval;

pub mod config;

// What exists, and who knows about it.
pub mod provider;
pub mod state;

// The planner.
pub mod explain;
pub mod graph;
pub mod plan;

// Where its inputs come from.
pub mod recording;
pub mod saved_plan;
pub mod session;
pub mod verify;
pub mod workspace;

// What people see.
pub mod report;

pub mod tui;

pub mod cli;
