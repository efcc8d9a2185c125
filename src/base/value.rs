//! Terraform's values: typed, possibly null or unknown, and marked when sensitive or ephemeral. Clones are cheap.

mod convert;
mod display;
mod equality;
mod fields;
pub mod json;
mod marks;
mod number;
mod path;
mod refinement;
mod set;
mod summary;
#[cfg(test)]
mod tests;
mod types;
mod unify;

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use unicode_normalization::{UnicodeNormalization, is_nfc};

pub use convert::convert;
pub use fields::Fields;
pub use marks::{Marks, PathMarks};
pub use number::Number;
pub use path::{Path, PathError, Step};
pub use refinement::Refinement;
pub use types::{ObjectType, Type};
pub use unify::{converts, unify};

use summary::Summary;

/// An identifier or key, shared between all that hold it. It takes one word, where an `Arc<str>` would take two, and
/// plans are full of addresses that hold several.
pub type Name = arcstr::ArcStr;

/// A value of the Terraform language, with its marks.
///
/// Rust's `==` compares structure: Terraform's marks count, and identical unknowns are equal. For the language's `==`, use
/// [`Value::equals`].
#[derive(Clone, Debug, Eq)]
pub struct Value {
    kind: Kind,
    /// In one byte, so that it fits in the padding beside the summary.
    marks: u8,
    summary: Summary,
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.marks(), other.marks());
        (a.sensitive, a.ephemeral) == (b.sensitive, b.ephemeral) && self.kind == other.kind
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

/// A value's contents. A collection stores its element type, so that an empty one has a type too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Null(Type),
    Unknown(Type, Option<Arc<Refinement>>),
    Bool(bool),
    Number(Number),
    /// In Unicode normal form C.
    String(Name),
    List(Arc<Type>, Arc<[Value]>),
    /// Deduplicated and sorted as in Terraform. Terraform's marks move from the elements to the set.
    Set(Arc<Type>, Arc<[Value]>),
    Map(Arc<Type>, Fields<Value>),
    Tuple(Arc<[Value]>),
    Object(Fields<Value>),
}

impl Value {
    fn of(kind: Kind) -> Self {
        let mut value = Self { kind, marks: 0, summary: Summary::default() };
        value.summary = Summary::of(value.children());
        value
    }

    pub fn null(ty: Type) -> Self {
        Self::of(Kind::Null(ty))
    }

    pub fn unknown(ty: Type) -> Self {
        Self::of(Kind::Unknown(ty, None))
    }

    /// An unknown whose type is unknown too.
    pub fn dynamic() -> Self {
        Self::unknown(Type::Dynamic)
    }

    pub fn string(text: impl AsRef<str>) -> Self {
        Self::of(Kind::String(normalize(text.as_ref()).into()))
    }

    /// The items must have the element type.
    pub fn list(element: impl Into<Arc<Type>>, items: impl IntoIterator<Item = Value>) -> Self {
        Self::of(Kind::List(element.into(), items.into_iter().collect()))
    }

    /// The values must have the element type.
    pub fn map<K: Into<Name>>(
        element: impl Into<Arc<Type>>,
        entries: impl IntoIterator<Item = (K, Value)>,
    ) -> Self {
        Self::of(Kind::Map(element.into(), entries.into_iter().collect()))
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Self::of(Kind::Tuple(items.into_iter().collect()))
    }

    pub fn object<K: Into<Name>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::of(Kind::Object(attributes.into_iter().collect()))
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The value's type. For a tuple or object this walks the whole value, so avoid it on hot paths.
    pub fn ty(&self) -> Type {
        match &self.kind {
            Kind::Null(ty) | Kind::Unknown(ty, _) => ty.clone(),
            Kind::Bool(_) => Type::Bool,
            Kind::Number(_) => Type::Number,
            Kind::String(_) => Type::String,
            Kind::List(element, _) => Type::List(element.clone()),
            Kind::Set(element, _) => Type::Set(element.clone()),
            Kind::Map(element, _) => Type::Map(element.clone()),
            Kind::Tuple(items) => Type::tuple(items.iter().map(Value::ty)),
            Kind::Object(attributes) => Type::object_of(attributes.map(|_, value| value.ty())),
        }
    }

    /// Whether the value has the wanted type, where `any` matches every type. Cheaper than calling [`Value::ty`].
    pub fn conforms_to(&self, wanted: &Type) -> bool {
        match (&self.kind, wanted) {
            (_, Type::Dynamic) => true,
            (Kind::Tuple(items), Type::Tuple(types)) => {
                items.len() == types.len()
                    && items.iter().zip(types.iter()).all(|(item, ty)| item.conforms_to(ty))
            }
            (Kind::Object(fields), Type::Object(object)) => {
                fields.pairs_with(&object.attributes, Value::conforms_to)
            }
            (Kind::Tuple(_) | Kind::Object(_), _) => false,
            _ => self.ty().conforms_to(wanted),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    /// Whether the value itself is known. It may still contain unknowns: see [`Value::is_wholly_known`].
    pub fn is_known(&self) -> bool {
        !matches!(self.kind, Kind::Unknown(..))
    }

    pub fn is_wholly_known(&self) -> bool {
        self.is_known() && !self.summary.has_unknown()
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Kind::Bool(truth) = self.kind { Some(truth) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Kind::Number(number) = &self.kind { Some(number) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Kind::String(text) = &self.kind { Some(text) } else { None }
    }

    /// The elements of a known list, set or tuple, without this value's own marks.
    pub fn items(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a known map or object, without this value's own marks.
    pub fn fields(&self) -> Option<&Fields<Value>> {
        match &self.kind {
            Kind::Map(_, fields) | Kind::Object(fields) => Some(fields),
            _ => None,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.fields()?.get(name)
    }

    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.items().into_iter().flatten().chain(self.fields().into_iter().flat_map(Fields::values))
    }

    /// The same container with each child replaced. A set's elements are numbered in its order.
    #[must_use]
    pub fn map_children(&self, mut change: impl FnMut(Step, &Value) -> Value) -> Value {
        let mut items = |items: &[Value]| -> Vec<Value> {
            items.iter().enumerate().map(|(index, item)| change(Step::Index(index), item)).collect()
        };
        let changed = match &self.kind {
            Kind::List(element, old) => Self::list(element.clone(), items(old)),
            Kind::Set(element, old) => Self::set(element.clone(), items(old)),
            Kind::Tuple(old) => Self::tuple(items(old)),
            Kind::Map(element, old) => Self::of(Kind::Map(
                element.clone(),
                old.map(|key, value| change(Step::Key(key.clone()), value)),
            )),
            Kind::Object(old) => Self::of(Kind::Object(
                old.map(|name, value| change(Step::Attribute(name.clone()), value)),
            )),
            _ => return self.clone(),
        };
        changed.marked(self.marks())
    }

    /// Each child with the step that leads to it. A set's elements are numbered in its order.
    pub fn steps(&self) -> impl Iterator<Item = (Step, &Value)> {
        let named = if matches!(self.kind, Kind::Map(..)) { Step::Key } else { Step::Attribute };
        let items = self
            .items()
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(index, item)| (Step::Index(index), item));
        items.chain(
            self.fields()
                .into_iter()
                .flat_map(Fields::iter)
                .map(move |(name, it)| (named(name.clone()), it)),
        )
    }
}

/// Unicode normal form C, in which all strings and keys are kept.
fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::of(Kind::Bool(truth))
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::of(Kind::Number(number))
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Number::from(number).into()
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Number::from(number).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}
