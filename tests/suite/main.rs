//! Every integration test, built as one binary so that the crate is linked once.

mod cli;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod plugins;
#[cfg(unix)]
mod workspace;
