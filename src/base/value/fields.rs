use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{Name, normalize};

/// An immutable map in key order. A sorted slice takes a fraction of a tree's memory, and plans hold many small maps.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fields<T>(Arc<[(Name, T)]>);

impl<T> Fields<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.entry(name).map(|(_, value)| value)
    }

    pub fn entry(&self, name: &str) -> Option<(&Name, &T)> {
        let (name, value) = &self.0[self.0.binary_search_by(|(key, _)| (**key).cmp(name)).ok()?];
        Some((name, value))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Name, &T)> + ExactSizeIterator + Clone {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Name> + ExactSizeIterator + Clone {
        self.0.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        self.0.iter().map(|(_, value)| value)
    }

    pub(super) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Owned entries, to build another map from.
    pub fn cloned(&self) -> impl Iterator<Item = (Name, T)>
    where
        T: Clone,
    {
        self.0.iter().cloned()
    }

    /// Whether both have the same keys, and the two values of each key pass the test.
    pub fn pairs_with<U>(&self, other: &Fields<U>, test: impl Fn(&T, &U) -> bool) -> bool {
        self.len() == other.len()
            && self.iter().zip(other.iter()).all(|(a, b)| a.0 == b.0 && test(a.1, b.1))
    }

    pub fn map<U>(&self, mut change: impl FnMut(&Name, &T) -> U) -> Fields<U> {
        Fields(self.iter().map(|(name, value)| (name.clone(), change(name, value))).collect())
    }
}

impl<T> Default for Fields<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

/// Keys are normalized, and the last of a repeated key wins.
impl<K: Into<Name>, T> FromIterator<(K, T)> for Fields<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        let normal = |key: Name| match normalize(&key) {
            Cow::Owned(changed) => changed.into(),
            Cow::Borrowed(_) => key,
        };
        let mut entries: Vec<(Name, T)> =
            entries.into_iter().map(|(key, value)| (normal(key.into()), value)).collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self(entries.into())
    }
}

impl<T: fmt::Debug> fmt::Debug for Fields<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
