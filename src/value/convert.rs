use super::{PathError, Type, Value};

/// Terraform's implicit conversion, those that can fail included. Marks are kept.
pub fn convert(_value: &Value, _to: &Type) -> Result<Value, PathError> {
    todo!()
}

/// The one type that all of these convert to, if there is one.
pub fn unify(_types: &[Type]) -> Option<Type> {
    todo!()
}
