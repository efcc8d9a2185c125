//! Refinements: what is already known about an unknown value (case `lang-refinements`).

use std::sync::Arc;

use unicode_segmentation::UnicodeSegmentation;

use super::{Kind, Name, Number, Type, Value, normalize};
use crate::base::limits;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Refinement {
    pub not_null: bool,
    /// What an unknown string starts with.
    pub prefix: Option<Name>,
    /// Bounds on an unknown number.
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    /// Bounds on an unknown collection's length.
    pub min_length: usize,
    pub max_length: Option<usize>,
}

/// A limit on a number, and whether the number may equal it.
type Bound = (Number, bool);

impl Refinement {
    /// The refinement for a string that starts with this text and continues with something unknown. The last character
    /// is dropped unless it is punctuation, since a combining accent could follow and change it
    /// (case `lang-refinements`).
    pub fn starting_with(text: &str) -> Self {
        let text = normalize(text);
        let end = match text.grapheme_indices(true).next_back() {
            Some((_, last))
                if last.len() == 1 && " \t-_:;/\\,.(){}[]|?!~@#$%^&*+\"'".contains(last) =>
            {
                text.len()
            }
            Some((start, _)) => start,
            None => 0,
        };
        Self { not_null: true, prefix: (end > 0).then(|| text[..end].into()), ..Self::default() }
    }

    fn only_value(&self, ty: &Type) -> Option<Value> {
        if !self.not_null {
            return None;
        }
        if let (Type::Number, Some(lower @ (number, true))) = (ty, &self.lower) {
            return (self.upper.as_ref() == Some(lower)).then(|| number.clone().into());
        }
        let length = self.max_length.filter(|most| *most == self.min_length)?;
        let element = ty.element()?.clone();
        let unknowns = std::iter::repeat_n(Value::unknown((*element).clone()), length);
        match (ty, length) {
            (Type::List(_), ..=limits::ELEMENTS) => Some(Value::list(element, unknowns)),
            (Type::Set(_), 0 | 1) => Some(Value::set(element, unknowns)),
            (Type::Map(_), 0) => Some(Value::map::<Name>(element, [])),
            _ => None,
        }
    }

    fn allows(&self, value: &Value) -> bool {
        match &value.kind {
            Kind::Null(_) => !self.not_null,
            Kind::String(text) => self.prefix.as_ref().is_none_or(|it| text.starts_with(&**it)),
            Kind::Number(number) => {
                let at = |(bound, inclusive): &Bound| *inclusive && number == bound;
                self.lower.as_ref().is_none_or(|lower| *number > lower.0 || at(lower))
                    && self.upper.as_ref().is_none_or(|upper| *number < upper.0 || at(upper))
            }
            _ => value.length_range().is_none_or(|(fewest, most)| {
                most >= self.min_length && self.max_length.is_none_or(|limit| fewest <= limit)
            }),
        }
    }
}

impl Value {
    /// An unknown with this refinement, or a known value if the refinement allows only one.
    pub fn refined(ty: Type, refinement: Refinement) -> Self {
        if ty == Type::Dynamic || refinement == Refinement::default() {
            return Self::unknown(ty);
        }
        let only = refinement.only_value(&ty);
        only.unwrap_or_else(|| Self::of(Kind::Unknown(ty, Some(Arc::new(refinement)))))
    }

    /// Whether this unknown could turn out to be that known value.
    pub(super) fn may_become(&self, known: &Value) -> bool {
        (known.is_null() || known.conforms_to(&self.ty()))
            && self.refinement().is_none_or(|refinement| refinement.allows(known))
    }

    /// The least and the most that a number, known or not, can be.
    pub fn number_bounds(&self) -> (Option<Bound>, Option<Bound>) {
        match (self.as_number(), self.refinement()) {
            (Some(number), _) => (Some((number.clone(), true)), Some((number.clone(), true))),
            (_, Some(refinement)) => (refinement.lower.clone(), refinement.upper.clone()),
            _ => (None, None),
        }
    }

    /// Whether it is known not to be null, though it may be unknown.
    pub fn is_surely_not_null(&self) -> bool {
        if self.is_known() {
            !self.is_null()
        } else {
            self.refinement().is_some_and(|it| it.not_null)
        }
    }

    pub fn refinement(&self) -> Option<&Refinement> {
        if let Kind::Unknown(_, refinement) = &self.kind { refinement.as_deref() } else { None }
    }

    /// Notes that an unknown will not be null. Other values are unchanged.
    #[must_use]
    pub fn not_null(self) -> Self {
        match &self.kind {
            Kind::Unknown(ty, _) if *ty != Type::Dynamic => {
                let known = self.refinement().cloned().unwrap_or_default();
                Self::refined(ty.clone(), Refinement { not_null: true, ..known })
                    .marked(self.marks())
            }
            _ => self,
        }
    }
}
