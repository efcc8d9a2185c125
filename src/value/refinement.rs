//! What is known about an unknown value.

use std::sync::Arc;

use super::{Kind, Name, Number, Type, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Refinement {
    pub not_null: bool,
    /// Of a string.
    pub prefix: Option<Name>,
    /// Of a number: the bound, and whether it is inclusive.
    pub lower: Option<(Number, bool)>,
    pub upper: Option<(Number, bool)>,
    /// Of a collection.
    pub min_length: usize,
    pub max_length: Option<usize>,
}

impl Value {
    /// An unknown with these facts, or the known value that they leave as the only possibility.
    pub fn refined(ty: Type, refinement: Refinement) -> Self {
        Self::of(Kind::Unknown(ty, Some(Arc::new(refinement))))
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
                Self::refined(ty.clone(), Refinement { not_null: true, ..known }).marked(self.marks)
            }
            _ => self,
        }
    }
}
