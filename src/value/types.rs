use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::{Fields, Name};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `any` in a constraint; on a value, a type that is not known.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<Vec<Type>>),
    Object(Arc<ObjectType>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectType {
    pub attributes: Fields<Type>,
    /// Attributes that a conversion may fill with null. Only a constraint has any; a value's type never does.
    pub optional: BTreeSet<Name>,
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(element.into())
    }

    pub fn set(element: Type) -> Self {
        Self::Set(element.into())
    }

    pub fn map(element: Type) -> Self {
        Self::Map(element.into())
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Self {
        Self::Tuple(Arc::new(elements.into_iter().collect()))
    }

    pub fn object<K: Into<Name>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        Self::object_of(attributes.into_iter().collect())
    }

    pub fn object_of(attributes: Fields<Type>) -> Self {
        Self::Object(Arc::new(ObjectType { attributes, optional: BTreeSet::new() }))
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    /// Of a list, set or map.
    pub fn element(&self) -> Option<&Arc<Type>> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn attributes(&self) -> Option<&Fields<Type>> {
        if let Self::Object(object) = self { Some(&object.attributes) } else { None }
    }

    pub fn has_dynamic(&self) -> bool {
        match self {
            Self::Dynamic => true,
            Self::Bool | Self::Number | Self::String => false,
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.has_dynamic(),
            Self::Tuple(elements) => elements.iter().any(Self::has_dynamic),
            Self::Object(object) => object.attributes.values().any(Self::has_dynamic),
        }
    }
}

/// For messages: `list of string`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dynamic => f.write_str("any type"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::List(element) => write!(f, "list of {element}"),
            Self::Set(element) => write!(f, "set of {element}"),
            Self::Map(element) => write!(f, "map of {element}"),
            Self::Tuple(_) => f.write_str("tuple"),
            Self::Object(_) => f.write_str("object"),
        }
    }
}
