//! Counts a plan's reads of stored objects, and tells whether they are what the plan is waiting for.

use std::time::{Duration, Instant};

use super::read_order::Rank;

/// With no answer for this long, the first reads count as slow.
const STALL: Duration = Duration::from_millis(40);
/// Once this many have been timed, a pause is likelier to be a busy machine's, and must be longer to count.
pub const ENOUGH_TIMED: usize = 20;
const LONG_STALL: Duration = Duration::from_secs(1);
/// An upgrade needs no network, so reads that take this many times as long are waiting for one.
const SLOW_FACTOR: u32 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadTally {
    pub total: usize,
    pub done: usize,
    /// Those of `done` that were selected or urgent.
    pub awaited: usize,
    under_way: usize,
    /// Since when reads have been under way without an answer.
    silent_since: Option<Instant>,
    has_reached_cloud: bool,
    upgrading: Duration,
    reading: Duration,
}

/// One stored object whose refresh has ended, in success or not.
pub struct FinishedRead {
    pub rank: Rank,
    pub upgrading: Duration,
    /// Next to nothing if the answer was remembered.
    pub reading: Duration,
    /// Neither the cache nor this machine's files answered it.
    pub reached_cloud: bool,
}

impl ReadTally {
    pub fn of(total: usize) -> Self {
        Self { total, ..Self::default() }
    }

    pub fn start(&mut self) {
        self.under_way += 1;
        self.silent_since.get_or_insert_with(Instant::now);
    }

    pub fn finish(
        &mut self,
        FinishedRead { rank, upgrading, reading, reached_cloud }: FinishedRead,
    ) {
        self.under_way = self.under_way.saturating_sub(1);
        self.silent_since = (self.under_way > 0).then(Instant::now);
        self.done += 1;
        self.total = self.total.max(self.done);
        self.awaited += usize::from(rank <= Rank::Urgent);
        self.has_reached_cloud |= reached_cloud || reading >= STALL;
        self.upgrading += upgrading;
        self.reading += reading;
    }

    /// False for a plan whose reads are all remembered, as after a save.
    pub fn is_reading_cloud(&self) -> bool {
        self.has_reached_cloud || self.is_stalled()
    }

    /// Whether a plan without the reads would be ready much sooner.
    pub fn is_slow(&self) -> bool {
        self.is_stalled() || self.reading > STALL.max(self.upgrading * SLOW_FACTOR)
    }

    /// Whether so many reads have been quick that the plan will be finished about as soon as a draft.
    pub fn is_quick(&self) -> bool {
        self.done >= ENOUGH_TIMED && !self.is_slow()
    }

    fn is_stalled(&self) -> bool {
        let patience = if self.done < ENOUGH_TIMED { STALL } else { LONG_STALL };
        self.silent_since.is_some_and(|since| since.elapsed() >= patience)
    }
}
