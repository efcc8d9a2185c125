//! How a plan is watched: a count that a display polls, each instance as it finishes, and drafts of the whole. The
//! planner waits for none of them.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::drafts::EarlierDrift;
use super::read_order::{ReadOrder, Selected};
use super::read_tally::{FinishedRead, ReadTally};
use super::{Instance, Pass, Plan};
use crate::base::address::ObjectAddress;

#[derive(Default)]
pub struct Progress {
    now: Mutex<Snapshot>,
    subscribers: Mutex<Vec<UnboundedSender<(Pass, Instance)>>>,
    reads: Mutex<ReadTally>,
    read_order: ReadOrder,
    /// Set if drafts are allowed.
    earlier: OnceLock<Arc<EarlierDrift>>,
    /// The newest draft, until it is taken.
    draft: Mutex<Option<Plan>>,
    draft_offered: Arc<Notify>,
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
    /// How many stored objects have been read, of how many. `None` while no read has had to go to the cloud.
    pub reads: Option<(usize, usize)>,
}

impl Progress {
    pub fn snapshot(&self) -> Snapshot {
        let tally = self.read_tally();
        let reads = tally.is_reading_cloud().then_some((tally.done, tally.total));
        Snapshot { reads, ..self.now.lock().clone() }
    }

    /// Lets the plan make drafts. Call it before the plan starts, and give this to no other plan. Where `earlier` found
    /// drift, drafts go on showing it until the object has been read again.
    pub fn allow_drafts(&self, earlier: Option<&Plan>) {
        self.earlier.get_or_init(|| Arc::new(earlier.map(EarlierDrift::of).unwrap_or_default()));
    }

    /// The plan as it would be if what is still to be read were found unchanged. Drafts are made only while this is
    /// awaited and reads are slow, so it may never resolve. The objects that a draft changes are read first.
    pub async fn next_draft(&self) -> Plan {
        // The planner counts the references to it, to tell whether anyone waits.
        let offered = self.draft_offered.clone();
        loop {
            if let Some(draft) = self.draft.lock().take() {
                return draft;
            }
            offered.notified().await;
        }
    }

    /// Has this read before anything else, in place of what was selected before.
    pub fn select(&self, selected: Option<Selected>) {
        self.read_order.select(selected);
    }

    pub(super) fn earlier_drift_if_drafting(&self) -> Option<Arc<EarlierDrift>> {
        self.earlier.get().cloned()
    }

    pub(super) fn is_draft_awaited(&self) -> bool {
        Arc::strong_count(&self.draft_offered) > 1
    }

    pub(super) fn offer_draft(&self, draft: Plan) {
        let _untaken = self.draft.lock().replace(draft);
        self.draft_offered.notify_one();
    }

    /// The finished plan keeps its progress, and must not keep a draft with it.
    pub(super) fn withdraw_draft(&self) {
        let _untaken = self.draft.lock().take();
    }

    pub(super) fn read_order(&self) -> &ReadOrder {
        &self.read_order
    }

    pub(super) fn read_tally(&self) -> ReadTally {
        *self.reads.lock()
    }

    pub(super) fn expect_reads(&self, total: usize) {
        *self.reads.lock() = ReadTally::of(total);
    }

    pub(super) fn start_read(&self) {
        self.reads.lock().start();
    }

    pub(super) fn finish_read(&self, read: FinishedRead) {
        self.reads.lock().finish(read);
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
