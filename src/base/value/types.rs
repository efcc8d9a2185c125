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

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Arc<Type>> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn attributes(&self) -> Option<&Fields<Type>> {
        if let Self::Object(object) = self { Some(&object.attributes) } else { None }
    }

    /// The type at a name: an object's attribute, or a collection's element.
    pub fn member(&self, name: &str) -> Option<&Type> {
        self.element().map(|element| &**element).or_else(|| self.attributes()?.get(name))
    }

    /// The types directly inside this one.
    pub fn members(&self) -> impl Iterator<Item = &Type> {
        let listed = match self {
            Self::Tuple(elements) => elements.as_slice(),
            _ => self.element().map_or(&[][..], |element| std::slice::from_ref(&**element)),
        };
        listed.iter().chain(self.attributes().into_iter().flat_map(Fields::values))
    }

    pub fn has_dynamic(&self) -> bool {
        matches!(self, Self::Dynamic) || self.members().any(Self::has_dynamic)
    }

    /// Whether this is the wanted type, with `any` there standing for every type.
    pub fn conforms_to(&self, wanted: &Type) -> bool {
        match (self, wanted) {
            (_, Self::Dynamic) => true,
            (Self::List(a), Self::List(b))
            | (Self::Set(a), Self::Set(b))
            | (Self::Map(a), Self::Map(b)) => Arc::ptr_eq(a, b) || a.conforms_to(b),
            (Self::Tuple(a), Self::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.conforms_to(b))
            }
            (Self::Object(a), Self::Object(b)) => {
                Arc::ptr_eq(a, b) || a.attributes.pairs_with(&b.attributes, Self::conforms_to)
            }
            _ => self == wanted,
        }
    }

    /// The type that a value has once it meets this constraint.
    #[must_use]
    pub fn without_optional(&self) -> Type {
        match self {
            Self::List(element) if self.has_optional() => Self::list(element.without_optional()),
            Self::Set(element) if self.has_optional() => Self::set(element.without_optional()),
            Self::Map(element) if self.has_optional() => Self::map(element.without_optional()),
            Self::Tuple(_) => Self::tuple(self.members().map(Self::without_optional)),
            Self::Object(object) if self.has_optional() => {
                Self::object_of(object.attributes.map(|_, ty| ty.without_optional()))
            }
            _ => self.clone(),
        }
    }

    fn has_optional(&self) -> bool {
        matches!(self, Self::Object(object) if !object.optional.is_empty())
            || self.members().any(Self::has_optional)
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
