//! Every integration test, built as one binary so that the crate is linked once.
#![allow(clippy::unwrap_used, clippy::panic)]

#[cfg(unix)]
mod cancelling;
mod cli;
mod explorer;
#[cfg(unix)]
mod faults;
mod graph;
mod layers;
mod masks;
mod moved;
mod origins;
mod planner;
#[cfg(unix)]
mod plugins;
#[cfg(unix)]
mod pty;
mod report;
mod review;
mod risks;
mod scenario;
mod screen;
#[cfg(unix)]
mod terminal;
mod why;
#[cfg(unix)]
mod workspace;
