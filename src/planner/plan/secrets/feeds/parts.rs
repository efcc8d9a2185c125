//! Some parts of a value that is not known yet.

use std::collections::BTreeSet;

use crate::base::value::{Marks, Name, Step, Value};

/// Past either limit the parts are widened, so that a search through a cycle of locals ends.
const MAX_PATHS: usize = 256;
const MAX_STEPS: usize = 16;

/// A key, or an index in decimal. `None` stands for any.
pub type Key = Option<Name>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parts(BTreeSet<Vec<Key>>);

impl Parts {
    pub fn whole() -> Self {
        Self([Vec::new()].into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_whole(&self) -> bool {
        self.0.first().is_some_and(Vec::is_empty)
    }

    /// The whole value if any part of it is wanted: for where parts can't be told apart.
    pub fn widened(&self) -> Self {
        if self.is_empty() { Self::default() } else { Self::whole() }
    }

    /// The same parts, seen from a value that holds this one at `key`.
    pub fn under(&self, key: &Key) -> Self {
        let longer =
            |path: &Vec<Key>| [key].into_iter().chain(path).take(MAX_STEPS).cloned().collect();
        Self(self.0.iter().map(longer).collect())
    }

    /// The parts that lie in the member at `key`.
    pub fn inside(&self, key: &Key) -> Self {
        let rest = |path: &Vec<Key>| match path.split_first() {
            None => Some(Vec::new()),
            Some((first, rest)) => {
                (first.is_none() || key.is_none() || first == key).then(|| rest.to_vec())
            }
        };
        Self(self.0.iter().filter_map(rest).collect())
    }

    /// The keys that the parts start with, without "any".
    pub fn keys(&self) -> BTreeSet<&Name> {
        self.0.iter().filter_map(|path| path.first()?.as_ref()).collect()
    }

    /// The same parts in a collection whose elements have other keys or indexes.
    pub fn reordered(&self) -> Self {
        if self.is_whole() { Self::whole() } else { self.inside(&None).under(&None) }
    }

    /// Returns whether that added anything.
    pub fn add(&mut self, more: &Self) -> bool {
        let covered =
            |path: &Vec<Key>| (0..=path.len()).any(|length| self.0.contains(&path[..length]));
        let new: Vec<_> = more.0.iter().filter(|path| !covered(path)).cloned().collect();
        let has_new = !new.is_empty();
        self.0.extend(new);
        if self.0.len() > MAX_PATHS {
            *self = Self::whole();
        }
        has_new
    }

    /// Makes these parts of the value private.
    pub fn mark(&self, value: &Value) -> Value {
        if self.is_empty() {
            value.clone()
        } else if self.is_whole() || !value.is_known() {
            value.clone().marked(Marks::PRIVATE)
        } else {
            value.map_children(|step, child| self.inside(&key_of(&step)).mark(child))
        }
    }
}

pub fn key_of(step: &Step) -> Key {
    Some(match step {
        Step::Attribute(name) | Step::Key(name) => name.clone(),
        Step::Index(index) => index.to_string().into(),
    })
}
