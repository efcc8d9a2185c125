//! How a plan is watched: a count that a display polls, and each instance as it finishes. The planner waits for neither.

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Instance, Pass};
use crate::base::address::ObjectAddress;

#[derive(Debug, Default)]
pub struct Progress {
    now: Mutex<Snapshot>,
    subscribers: Mutex<Vec<UnboundedSender<(Pass, Instance)>>>,
}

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
        self.now.lock().clone()
    }

    /// Gives each managed object and data source that a walk works on, failed ones too, as soon as it is finished.
    /// A destroy plan gives an object once for each of its walks. What no walk works on, because it is blocked or
    /// untargeted, is only in the finished plan.
    pub fn subscribe(&self) -> UnboundedReceiver<(Pass, Instance)> {
        let (sender, receiver) = unbounded_channel();
        self.subscribers.lock().push(sender);
        receiver
    }

    pub fn enter(&self, phase: &'static str, expected: usize) {
        *self.now.lock() = Snapshot { phase, expected, ..Snapshot::default() };
    }

    pub fn start(&self, address: &ObjectAddress) {
        let mut now = self.now.lock();
        now.active.push(address.clone());
        now.expected = now.expected.max(now.done + now.active.len());
    }

    pub fn finish(&self, address: &ObjectAddress) {
        let mut now = self.now.lock();
        now.active.retain(|active| active != address);
        now.done += 1;
        now.expected = now.expected.max(now.done);
    }

    pub(super) fn report(&self, pass: Pass, instance: &Instance) {
        for subscriber in self.subscribers.lock().iter().filter(|it| !it.is_closed()) {
            _ = subscriber.send((pass, instance.clone()));
        }
    }
}
