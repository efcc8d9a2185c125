//! Compares values for display: do they differ, and does the difference matter? Marks are ignored.

pub mod embedded;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::base::value::{Kind, Path, Step, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    None,
    /// Null against empty, or the same JSON spelled another way.
    Noise,
    Real,
}

/// Classifies the difference between two values. Pass `None` for one that is absent, such as a key that a map lacks.
pub fn difference(a: Option<&Value>, b: Option<&Value>) -> Difference {
    match (a, b) {
        (None, None) => Difference::None,
        (Some(a), Some(b)) if same(a, b) => Difference::None,
        (Some(a), Some(b)) if fingerprint(a) == fingerprint(b) => Difference::Noise,
        _ => Difference::Real,
    }
}

/// Whether the contents are equal. Types and marks are ignored, so a list can equal a tuple, and any two nulls or any
/// two unknowns are the same.
pub fn same(a: &Value, b: &Value) -> bool {
    if let (Some(a), Some(b)) = (a.fields(), b.fields()) {
        return a.pairs_with(b, same);
    }
    if let (Some(a), Some(b)) = (a.items(), b.items()) {
        return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b));
    }
    match (a.kind(), b.kind()) {
        (Kind::Null(_), Kind::Null(_)) | (Kind::Unknown(..), Kind::Unknown(..)) => true,
        (a, b) => a == b,
    }
}

/// The deepest paths at which two values differ by more than noise. It doesn't descend into a set, or into a sensitive
/// value, whose keys must not be shown.
pub fn differing(a: Option<&Value>, b: Option<&Value>) -> Vec<Path> {
    let mut found = Vec::new();
    gather(a, b, &mut Path::default(), &mut found);
    found
}

fn gather(a: Option<&Value>, b: Option<&Value>, path: &mut Path, found: &mut Vec<Path>) {
    if a.is_none_or(is_blank) && b.is_none_or(is_blank) || difference(a, b) != Difference::Real {
        return;
    }
    let present = || a.into_iter().chain(b).filter(|it| !it.is_null());
    let opens = |value: &Value| {
        value.marks().is_empty()
            && match value.kind() {
                Kind::Map(..) | Kind::Object(_) => true,
                Kind::List(_, items) | Kind::Tuple(items) => [a, b]
                    .iter()
                    .all(|it| it.and_then(Value::items).is_some_and(|it| it.len() == items.len())),
                _ => false,
            }
    };
    if !present().all(opens) {
        return found.push(path.clone());
    }
    let steps: BTreeSet<Step> = present().flat_map(Value::steps).map(|(step, _)| step).collect();
    for step in steps {
        let [a, b] = [a, b].map(|it| it.and_then(|it| it.child(&step)));
        path.0.push(step);
        gather(a, b, path, found);
        path.0.pop();
    }
}

/// Null, or an empty string or collection.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("") || matches!(value.length_range(), Some((_, 0)))
}

/// A hash that is equal for two values if their difference is [`Difference::None`] or [`Difference::Noise`].
pub fn fingerprint(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    if is_blank(value) {
        return hasher.finish();
    }
    match value.kind() {
        Kind::Null(_) | Kind::Unknown(..) => "unknown".hash(&mut hasher),
        Kind::String(text) => match embedded::json(text) {
            Some(document) => ("json", document).hash(&mut hasher),
            None => value.kind().hash(&mut hasher),
        },
        Kind::Bool(_) | Kind::Number(_) => value.kind().hash(&mut hasher),
        Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
            let mut prints: Vec<u64> = items.iter().map(fingerprint).collect();
            if matches!(value.kind(), Kind::Set(..)) {
                prints.sort_unstable();
            }
            prints.hash(&mut hasher);
        }
        Kind::Map(_, fields) | Kind::Object(fields) => {
            for (name, field) in fields.iter() {
                (name, fingerprint(field)).hash(&mut hasher);
            }
        }
    }
    hasher.finish()
}
