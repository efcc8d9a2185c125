//! Values and types in JSON, as state, plans and providers write them.

use serde_json::Value as Json;

use super::{PathError, Type, Value};

/// Reads a value of a known type. Where the type is dynamic, the JSON is `{"type", "value"}`.
pub fn decode(_json: &Json, _ty: &Type) -> Result<Value, PathError> {
    todo!()
}
/// The reverse of [`decode`]. Marks are ignored and an unknown is an error.
pub fn encode(_value: &Value, _ty: &Type) -> Result<Json, PathError> {
    todo!()
}
/// Reads JSON that has no type: arrays become tuples and objects become objects.
pub fn decode_plain(_json: &Json) -> Result<Value, PathError> {
    todo!()
}
/// Writes a value without its type. Marks are ignored, and an unknown becomes null.
pub fn encode_plain(_value: &Value) -> Json {
    todo!()
}
/// `"string"`, `["list", "number"]`.
pub fn decode_type(_json: &Json) -> Result<Type, PathError> {
    todo!()
}
pub fn encode_type(_ty: &Type) -> Json {
    todo!()
}
