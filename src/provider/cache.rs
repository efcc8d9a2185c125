//! The answers of one provider configuration, and the calls to it that are in flight.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::{Answer, Query, Question, Reply};
use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostics, has_errors};

/// An answer that is no reading is dropped once this many edits have passed without a use for it.
const EDITS_UNUSED: u8 = 8;

#[derive(Default)]
pub struct Memory {
    /// Set once the provider has accepted the settings.
    pub settings_warnings: OnceLock<Diagnostics>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    kept: HashMap<Fingerprint, Kept>,
    /// Weak, so that a call is cancelled when nobody waits for it any more.
    in_flight: HashMap<Fingerprint, WeakShared<BoxFuture<'static, Reply>>>,
    oldest_reading: Option<SystemTime>,
    /// Tells a call that began before the table was cleared.
    clearings: u64,
}

#[derive(Clone)]
pub struct Kept {
    pub topic: Topic,
    pub answer: Arc<Answer>,
    pub took: Duration,
    edits_unused: u8,
}

/// What must be known of a question to store its answer.
#[derive(Clone)]
pub struct Topic {
    pub name: Name,
    pub holds: Holds,
    pub is_reading: bool,
    pub had_secrets: bool,
}

/// Which schema the values in an answer follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holds {
    Nothing,
    Managed,
    Identity,
    Data,
    Result,
}

impl Topic {
    pub fn of(question: &Question, had_secrets: bool) -> Self {
        let holds = match question.query {
            Query::ValidateProvider { .. }
            | Query::Validate { .. }
            | Query::OpenEphemeral { .. }
            | Query::CloseEphemeral { .. } => Holds::Nothing,
            Query::Upgrade { .. }
            | Query::Move { .. }
            | Query::Read { .. }
            | Query::Plan { .. }
            | Query::Import(_)
            | Query::List { .. } => Holds::Managed,
            Query::UpgradeIdentity { .. } => Holds::Identity,
            Query::ReadData { .. } => Holds::Data,
            Query::CallFunction { .. } => Holds::Result,
        };
        let is_reading = question.query.is_reading();
        Self { name: question.name.clone(), holds, is_reading, had_secrets }
    }
}

impl Memory {
    pub fn recall(&self, key: Fingerprint) -> Option<Reply> {
        self.table.lock().recall(key)
    }

    /// Those who come while the provider is being asked share its reply, even an error.
    pub async fn recall_or_ask<F: Future<Output = Reply> + Send + 'static>(
        self: &Arc<Self>,
        key: Fingerprint,
        topic: Topic,
        ask: impl FnOnce() -> F,
    ) -> Reply {
        let (call, remembered) = {
            let mut table = self.table.lock();
            if let Some(reply) = table.recall(key) {
                return reply;
            }
            if let Some(call) = table.in_flight.get(&key).and_then(WeakShared::upgrade) {
                (call, true)
            } else {
                let (memory, clearings) = (self.clone(), table.clearings);
                let finish = move |reply: &Reply| {
                    let mut table = memory.table.lock();
                    if table.clearings == clearings {
                        table.in_flight.remove(&key);
                        table.keep(key, topic, reply);
                    }
                };
                let call = ask().inspect(finish).boxed().shared();
                table.in_flight.extend(call.downgrade().map(|weak| (key, weak)));
                (call, false)
            }
        };
        Reply { remembered, ..call.await }
    }

    pub fn keep(&self, key: Fingerprint, topic: Topic, reply: &Reply) {
        self.table.lock().keep(key, topic, reply);
    }

    pub fn clear(&self) {
        let mut table = self.table.lock();
        *table = Table { clearings: table.clearings + 1, ..Table::default() };
    }

    /// Notes an edit, so that a day of them does not fill the memory with plans of old text.
    pub fn age(&self) {
        self.table.lock().kept.retain(|_, kept| {
            kept.edits_unused += u8::from(!kept.topic.is_reading);
            kept.edits_unused <= EDITS_UNUSED
        });
    }

    pub fn oldest_reading(&self) -> Option<SystemTime> {
        self.table.lock().oldest_reading
    }

    pub fn set_oldest_reading(&self, time: Option<SystemTime>) {
        self.table.lock().oldest_reading = time;
    }

    pub fn all(&self) -> Vec<(Fingerprint, Kept)> {
        self.table.lock().kept.iter().map(|(key, kept)| (*key, kept.clone())).collect()
    }
}

impl Table {
    fn recall(&mut self, key: Fingerprint) -> Option<Reply> {
        let kept = self.kept.get_mut(&key)?;
        kept.edits_unused = 0;
        Some(Reply { answer: kept.answer.clone(), took: kept.took, remembered: true })
    }

    fn keep(&mut self, key: Fingerprint, topic: Topic, reply: &Reply) {
        if has_errors(&reply.answer.diagnostics) {
            return;
        }
        if topic.is_reading {
            self.oldest_reading.get_or_insert_with(SystemTime::now);
        }
        let (answer, took) = (reply.answer.clone(), reply.took);
        self.kept.insert(key, Kept { topic, answer, took, edits_unused: 0 });
    }
}
