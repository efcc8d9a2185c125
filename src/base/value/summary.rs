//! A summary of a container's contents, computed when it is built, so that questions about marks, unknowns and size
//! never walk a large value.

use std::sync::Arc;

use super::{Kind, Marks, Name, Value};

/// Derived entirely from the value's [`Kind`](super::Kind), and packed to fit in the padding of a [`Value`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, packed)]
pub(super) struct Summary {
    parts: u32,
    /// From the top: four bits of marks, one for an unknown, and the nesting depth.
    bits: u16,
}

const MARKS_SHIFT: u16 = 12;
const UNKNOWN: u16 = 1 << 11;
const LEVELS: u16 = UNKNOWN - 1;

impl Summary {
    pub fn of<'a>(children: impl Iterator<Item = &'a Value>) -> Self {
        let (mut parts, mut levels, mut flags) = (0u32, 0, 0);
        for child in children {
            let Self { parts: below, bits } = child.summary;
            let text = child.as_str().map_or(0, |text| (text.len() / 16) as u32);
            parts = parts.saturating_add(below).saturating_add(1 + text);
            levels = levels.max((bits & LEVELS) + 1);
            flags |= (bits & !LEVELS)
                | (u16::from(child.marks) << MARKS_SHIFT)
                | (UNKNOWN * u16::from(!child.is_known()));
        }
        Self { parts, bits: flags | levels.min(LEVELS) }
    }

    pub fn marks(self) -> Marks {
        Marks::from_bits((self.bits >> MARKS_SHIFT) as u8)
    }

    pub fn has_unknown(self) -> bool {
        self.bits & UNKNOWN != 0
    }
}

impl Value {
    /// The number of nested values at any depth. Every 16 bytes of text count as one more, since a string that is
    /// shared in memory is still printed once for each use.
    pub fn parts(&self) -> usize {
        self.summary.parts as usize
    }

    /// The nesting depth: 0 for a value with no children.
    pub fn levels(&self) -> usize {
        (self.summary.bits & LEVELS).into()
    }

    /// Whether both share the same container or text in memory, which proves them equal in constant time.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        self.marks == other.marks
            && match (&self.kind, &other.kind) {
                (Kind::List(a, x), Kind::List(b, y)) | (Kind::Set(a, x), Kind::Set(b, y)) => {
                    Arc::ptr_eq(x, y) && a == b
                }
                (Kind::Map(a, x), Kind::Map(b, y)) => x.is_clone_of(y) && a == b,
                (Kind::String(x), Kind::String(y)) => Name::ptr_eq(x, y),
                (Kind::Tuple(x), Kind::Tuple(y)) => Arc::ptr_eq(x, y),
                (Kind::Object(x), Kind::Object(y)) => x.is_clone_of(y),
                _ => false,
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::value::Type;

    #[test]
    fn a_value_of_a_billion_parts_answers_at_once() {
        let secret = Value::dynamic().marked(Marks::SENSITIVE);
        let double = |it: Value, _| Value::tuple([it.clone(), it]);
        let value = (0..30).fold(secret, double);
        assert_eq!((value.parts(), value.levels()), ((1 << 31) - 2, 30));
        assert_eq!((value.deep_marks(), value.is_wholly_known()), (Marks::SENSITIVE, false));
        let plain = (0..60).fold(Value::null(Type::String), double);
        assert!(plain.deeply_unmarked().is_clone_of(&plain) && plain.is_wholly_known());
        assert_eq!(plain.path_marks(), []);
    }
}
