//! What ephemeral resources have returned, so that a new token from the same source doesn't count as new settings.
//!
//! Every plan opens its ephemeral resources again, and many give a new token each time. If a provider's cache were
//! keyed by that token, each mode and each save would read the cloud again. So it is keyed by where the token came
//! from: the resource, its arguments, and the settings of the provider that opened it. A change to any of those, or to
//! an ephemeral value from anywhere else, does give a new key.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;

use crate::base::value::Value;

/// A shorter text could be inside another by chance, and so is recognized only as a whole value.
const SHORTEST_PART: usize = 8;

/// Each text, with a hash of where it first came from. It stays in memory, and lasts until the next refresh.
#[derive(Default)]
pub struct OpenedValues(Mutex<BTreeMap<String, u64>>);

impl OpenedValues {
    /// `origin` stands for the request that opened the resource.
    pub fn add(&self, origin: impl Hash, result: &Value) {
        let mut hasher = DefaultHasher::new();
        origin.hash(&mut hasher);
        let origin = hasher.finish();
        if let Some(text) = result.as_str().filter(|it| !it.is_empty()) {
            self.0.lock().entry(text.into()).or_insert(origin);
        }
        for (step, child) in result.steps() {
            self.add((origin, step), child);
        }
    }

    /// The value for a key: in its ephemeral parts, each text that was opened is replaced by its origin.
    pub fn by_origin(&self, value: &Value) -> Value {
        if value.marks().ephemeral {
            self.replace_all(value)
        } else if value.deep_marks().ephemeral {
            value.map_children(|_, child| self.by_origin(child))
        } else {
            value.clone()
        }
    }

    fn replace_all(&self, value: &Value) -> Value {
        let Some(text) = value.as_str() else {
            return value.map_children(|_, child| self.replace_all(child));
        };
        let opened = self.0.lock();
        let is_inside = |part: &str| part.len() >= SHORTEST_PART && text.contains(part);
        let mut parts: Vec<_> =
            opened.iter().filter(|it| it.0 == text || is_inside(it.0)).collect();
        parts.sort_by_key(|(part, _)| std::cmp::Reverse(part.len()));
        let mut replaced = text.to_owned();
        for (part, origin) in parts {
            replaced = replaced.replace(part, &format!("\0{origin}\0"));
        }
        Value::string(replaced).marked(value.marks())
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
