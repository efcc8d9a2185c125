//! Every integration test, built as one binary so that the crate is linked once.

mod cli;
#[cfg(unix)]
mod faults;
mod planner;
#[cfg(unix)]
mod plugins;
mod report;
mod scenario;
#[cfg(unix)]
mod workspace;
