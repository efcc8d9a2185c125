//! The cached responses of one provider configuration, and the calls to it that are in flight.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::fingerprint::Key;
use super::{CallResult, Operation, Request, Response};
use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostics, has_errors};

/// A response is evicted once this many edits have passed without a use for it, unless it is to a read.
const EDITS_UNUSED: u8 = 8;

#[derive(Default)]
pub struct Cache {
    /// Set once the provider has accepted the settings.
    pub settings_warnings: OnceLock<Diagnostics>,
    /// Why the provider last refused the settings. Only a replay gives these in place of trying again.
    pub settings_errors: Mutex<Diagnostics>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    entries: HashMap<Key, CacheEntry>,
    /// The responses with errors since the last edit. They are for a recording, and no request is served from here.
    failures: HashMap<Key, CallResult>,
    /// Weak, so that a call is cancelled when nobody waits for it any more.
    in_flight: HashMap<Key, WeakShared<BoxFuture<'static, CallResult>>>,
    oldest_read: Option<SystemTime>,
    /// Goes up when the table is cleared, so that a call which began before that does not store its response.
    generation: u64,
}

#[derive(Clone)]
pub struct CacheEntry {
    pub info: RequestInfo,
    pub response: Arc<Response>,
    pub took: Duration,
    edits_unused: u8,
}

/// What must be known of a request to store its response.
#[derive(Clone)]
pub struct RequestInfo {
    pub name: Name,
    pub schema: ValueSchema,
    pub is_read: bool,
}

/// Which schema the values in a response follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ValueSchema {
    Nothing,
    Managed,
    Identity,
    Data,
    Result,
}

impl RequestInfo {
    pub fn of(request: &Request) -> Self {
        let schema = match request.operation {
            Operation::ValidateProvider { .. }
            | Operation::Validate { .. }
            | Operation::GetFunctions
            | Operation::OpenEphemeral { .. }
            | Operation::CloseEphemeral { .. } => ValueSchema::Nothing,
            Operation::Upgrade { .. }
            | Operation::Move { .. }
            | Operation::Read { .. }
            | Operation::Plan { .. }
            | Operation::Import(_)
            | Operation::List { .. } => ValueSchema::Managed,
            Operation::UpgradeIdentity { .. } => ValueSchema::Identity,
            Operation::ReadData { .. } => ValueSchema::Data,
            Operation::CallFunction { .. } => ValueSchema::Result,
        };
        let is_read = request.operation.is_read();
        Self { name: request.name.clone(), schema, is_read }
    }
}

impl Cache {
    pub fn get(&self, key: Key) -> Option<CallResult> {
        self.table.lock().get(key)
    }

    /// The cached response, or else that of `call`, which is cached unless it has an error. Callers that arrive while
    /// the call is in flight share its response, even an error. The call is cancelled when the last of them is dropped.
    pub async fn get_or_call<F: Future<Output = CallResult> + Send + 'static>(
        self: &Arc<Self>,
        key: Key,
        info: RequestInfo,
        call: impl FnOnce() -> F,
    ) -> CallResult {
        let (call, cached) = {
            let mut table = self.table.lock();
            if let Some(result) = table.get(key) {
                return result;
            }
            if let Some(call) = table.in_flight.get(&key).and_then(WeakShared::upgrade) {
                (call, true)
            } else {
                let (cache, generation) = (self.clone(), table.generation);
                let calling = call();
                let call_and_store = async move {
                    let result = calling.await;
                    let mut table = cache.table.lock();
                    if table.generation == generation {
                        table.in_flight.remove(&key);
                        table.insert(key, info, &result);
                    }
                    result
                };
                let call = call_and_store.boxed().shared();
                table.in_flight.extend(call.downgrade().map(|weak| (key, weak)));
                (call, false)
            }
        };
        CallResult { cached, ..call.await }
    }

    /// For a replay, where errors are served like any other response.
    pub fn insert_recorded(&self, key: Key, info: RequestInfo, response: Response, took: Duration) {
        let entry = CacheEntry { info, response: response.into(), took, edits_unused: 0 };
        self.table.lock().entries.entry(key).or_insert(entry);
    }

    pub fn add_failure(&self, key: Key, result: CallResult) {
        self.table.lock().failures.insert(key, result);
    }

    /// Those that no later call has made good.
    pub fn failures(&self) -> Vec<(Key, CallResult)> {
        let table = self.table.lock();
        let standing = table.failures.iter().filter(|(key, _)| !table.entries.contains_key(key));
        standing.map(|(key, result)| (*key, result.clone())).collect()
    }

    pub fn clear(&self) {
        let mut table = self.table.lock();
        *table = Table { generation: table.generation + 1, ..Table::default() };
    }

    /// Called once for each edit, so that a day of edits does not fill memory with plans of text that is long gone.
    pub fn evict_unused(&self) {
        let Table { entries, failures, .. } = &mut *self.table.lock();
        failures.clear();
        for entry in entries.values_mut() {
            if !entry.info.is_read {
                entry.edits_unused += 1;
            }
        }
        entries.retain(|_, entry| entry.edits_unused <= EDITS_UNUSED);
    }

    pub fn oldest_read(&self) -> Option<SystemTime> {
        self.table.lock().oldest_read
    }

    pub fn set_oldest_read(&self, time: Option<SystemTime>) {
        self.table.lock().oldest_read = time;
    }

    pub fn all(&self) -> Vec<(Key, CacheEntry)> {
        self.table.lock().entries.iter().map(|(key, entry)| (*key, entry.clone())).collect()
    }
}

impl Table {
    fn get(&mut self, key: Key) -> Option<CallResult> {
        let entry = self.entries.get_mut(&key)?;
        entry.edits_unused = 0;
        Some(CallResult { response: entry.response.clone(), took: entry.took, cached: true })
    }

    fn insert(&mut self, key: Key, info: RequestInfo, result: &CallResult) {
        if has_errors(&result.response.diagnostics) {
            return;
        }
        if info.is_read {
            self.oldest_read.get_or_insert_with(SystemTime::now);
        }
        let (response, took) = (result.response.clone(), result.took);
        self.entries.insert(key, CacheEntry { info, response, took, edits_unused: 0 });
    }
}
