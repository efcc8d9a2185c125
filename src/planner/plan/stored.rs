//! The stored objects, at the addresses that they have after moves.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::instance::Refreshed;
use crate::base::address::{
    InstanceAddress, InstanceKey, ModuleAddress, ModulePath, ObjectAddress, ResourcePath,
};
use crate::base::schema::Schema;
use crate::base::value::{Marks, PathMarks, Value, json};
use crate::state::{RawState, StoredObject};

pub struct StateEntry {
    pub address: ObjectAddress,
    pub object: Arc<StoredObject>,
    pub moved_from: Option<InstanceAddress>,
    /// Whether a move named the resource itself, and not just a module around it.
    pub moved_by_itself: bool,
    refreshed: Mutex<Option<Arc<OnceCell<Refreshed>>>>,
}

impl StateEntry {
    pub fn unmoved(address: ObjectAddress, object: Arc<StoredObject>) -> Self {
        let refreshed = Mutex::default();
        Self { address, object, moved_from: None, moved_by_itself: false, refreshed }
    }

    /// Filled by whoever needs it first: the walk, or the reading that runs ahead of it.
    pub fn refreshed(&self) -> Arc<OnceCell<Refreshed>> {
        self.refreshed.lock().get_or_insert_default().clone()
    }

    pub fn is_refreshed(&self) -> bool {
        self.refreshed.lock().as_ref().is_some_and(|it| it.initialized())
    }

    pub fn marks(&self) -> PathMarks {
        self.object.sensitive_paths.iter().map(|path| (path.clone(), Marks::SENSITIVE)).collect()
    }

    /// Whether its value has marks, from the schema, that the state does not record.
    pub fn lacks_marks_of(&self, value: &Value) -> bool {
        value.deeply_unmarked().with_path_marks(&self.marks()) != *value
    }

    /// The object without its provider's help, for those that the plan leaves alone.
    pub fn as_stored(&self, schema: Option<&Arc<Schema>>) -> Option<Value> {
        let value = match &self.object.attributes {
            RawState::Json(text) => {
                let parsed = serde_json::from_str(text).ok()?;
                let typed = schema.and_then(|it| json::decode(&parsed, it.block.ty()).ok());
                typed.or_else(|| json::decode_plain(&parsed).ok())?
            }
            RawState::Flat(flat) => {
                Value::object(flat.iter().map(|(key, text)| (key.as_str(), Value::string(text))))
            }
        };
        let value = value.with_path_marks(&self.marks());
        Some(schema.map_or_else(|| value.clone(), |it| it.block.mark_sensitive(&value)))
    }
}

#[derive(Default)]
pub struct Stored {
    /// Each list is in address order.
    pub resources: BTreeMap<ResourcePath, Vec<StateEntry>>,
    /// For each module call, the keys that each calling instance has objects under.
    calls: HashMap<ModulePath, BTreeMap<ModuleAddress, BTreeSet<InstanceKey>>>,
}

impl Stored {
    pub fn of(&self, path: &ResourcePath) -> &[StateEntry] {
        self.resources.get(path).map_or(&[], Vec::as_slice)
    }

    /// The instance's object that is not deposed.
    pub fn current(&self, address: &InstanceAddress) -> Option<&StateEntry> {
        let (entries, address) = (self.of(&address.path()), address.current());
        entries.get(entries.binary_search_by(|it| it.address.cmp(&address)).ok()?)
    }

    pub fn entries(&self) -> impl Iterator<Item = &StateEntry> {
        self.resources.values().flatten()
    }

    /// For when the walks are over: the plan's instances have their own copies, and the plan may be kept for long.
    pub fn drop_refreshes(&self) {
        self.entries().for_each(|it| *it.refreshed.lock() = None);
    }

    pub fn keys_of_call(
        &self,
        called: &ModulePath,
    ) -> impl Iterator<Item = (&ModuleAddress, &BTreeSet<InstanceKey>)> + use<'_> {
        self.calls.get(called).into_iter().flatten()
    }
}

/// Entries must come in address order.
impl FromIterator<StateEntry> for Stored {
    fn from_iter<I: IntoIterator<Item = StateEntry>>(entries: I) -> Self {
        let mut stored = Self::default();
        for entry in entries {
            let mut module = entry.address.instance.module.clone();
            while let Some((caller, step)) = module.split_last() {
                let callers = stored.calls.entry(module.path()).or_default();
                if !callers.entry(caller.clone()).or_default().insert(step.key.clone()) {
                    break;
                }
                module = caller;
            }
            let entries = stored.resources.entry(entry.address.instance.path());
            entries.or_insert_with(|| Vec::with_capacity(1)).push(entry);
        }
        // A tree that was filled in order has half-empty nodes, and one that is collected has full ones.
        Self { resources: stored.resources.into_iter().collect(), ..stored }
    }
}
