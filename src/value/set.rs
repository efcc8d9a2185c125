use std::sync::Arc;

use super::{Kind, Type, Value};

impl Value {
    /// Drops repeats, puts the items in Terraform's order, and lifts their marks to the set.
    pub fn set(element: impl Into<Arc<Type>>, items: impl IntoIterator<Item = Value>) -> Self {
        Self::of(Kind::Set(element.into(), items.into_iter().collect()))
    }
}
