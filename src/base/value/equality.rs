use super::{Kind, Type, Value};

impl Value {
    /// The language's `==`: a bool, possibly unknown, with the marks of both sides.
    pub fn equals(&self, other: &Value) -> Value {
        Value::maybe(equal(self, other)).marked(self.deep_marks() | other.deep_marks())
    }

    /// Whether `==` is known to be true, whatever the marks.
    pub fn surely_equals(&self, other: &Value) -> bool {
        equal(self, other) == Some(true)
    }

    /// A known bool for `Some`, and a non-null unknown bool for `None`.
    pub fn maybe(truth: Option<bool>) -> Value {
        truth.map_or_else(|| Value::unknown(Type::Bool).not_null(), Value::from)
    }

    fn has_unknown_type(&self) -> bool {
        match &self.kind {
            Kind::Unknown(ty, _) => ty.has_dynamic(),
            _ => self.children().any(Value::has_unknown_type),
        }
    }
}

fn equal(a: &Value, b: &Value) -> Option<bool> {
    if a.items().is_some() && b.items().is_some() || a.fields().is_some() && b.fields().is_some() {
        let (a_type, b_type) = (a.ty(), b.ty());
        if a.has_unknown_type() || b.has_unknown_type() {
            let may_match = a_type.conforms_to(&b_type) || b_type.conforms_to(&a_type);
            return if may_match { None } else { Some(false) };
        }
        if a_type != b_type {
            return Some(false);
        }
    }
    equal_contents(a, b)
}

/// Compares two values, giving `None` if the answer is unknown. If both are containers, they must have the same type.
fn equal_contents(a: &Value, b: &Value) -> Option<bool> {
    match (&a.kind, &b.kind) {
        (Kind::Unknown(..), Kind::Unknown(..)) => None,
        (Kind::Unknown(..), _) => (!a.may_become(b)).then_some(false),
        (_, Kind::Unknown(..)) => (!b.may_become(a)).then_some(false),
        (Kind::Null(_), Kind::Null(_)) => Some(true),
        (Kind::Set(_, left), Kind::Set(_, right)) => {
            let all_known = left.iter().chain(right.iter()).all(Value::is_known);
            all_known.then(|| left == right && a.is_wholly_known())
        }
        (Kind::List(_, left), Kind::List(_, right)) if left.len() != right.len() => Some(false),
        (Kind::Map(_, left), Kind::Map(_, right)) if !left.keys().eq(right.keys()) => Some(false),
        (Kind::List(..), Kind::List(..))
        | (Kind::Tuple(_), Kind::Tuple(_))
        | (Kind::Map(..), Kind::Map(..))
        | (Kind::Object(_), Kind::Object(_)) => {
            // Terraform stops at the first pair not known to be equal, so an unknown pair hides a later pair that
            // differs (case `lang-edge-cases`).
            let mut pairs = a.children().zip(b.children()).map(|(a, b)| equal_contents(a, b));
            pairs.find(|answer| *answer != Some(true)).unwrap_or(Some(true))
        }
        (left, right) => Some(left == right),
    }
}
