//! How far a plan has come. The planner writes it and a display polls it, so neither waits for the other.

use parking_lot::Mutex;

use crate::base::address::ObjectAddress;

#[derive(Debug, Default)]
pub struct Progress(Mutex<Snapshot>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// Such as "Starting providers".
    pub phase: &'static str,
    /// Objects finished.
    pub done: usize,
    /// A guess that grows as the graph expands; never below `done`.
    pub expected: usize,
    /// The objects being worked on, oldest first.
    pub active: Vec<ObjectAddress>,
}

impl Progress {
    pub fn snapshot(&self) -> Snapshot {
        self.0.lock().clone()
    }

    pub fn enter(&self, phase: &'static str, expected: usize) {
        *self.0.lock() = Snapshot { phase, expected, ..Snapshot::default() };
    }

    pub fn start(&self, address: &ObjectAddress) {
        let mut now = self.0.lock();
        now.active.push(address.clone());
        now.expected = now.expected.max(now.done + now.active.len());
    }

    pub fn finish(&self, address: &ObjectAddress) {
        let mut now = self.0.lock();
        now.active.retain(|active| active != address);
        now.done += 1;
        now.expected = now.expected.max(now.done);
    }
}
