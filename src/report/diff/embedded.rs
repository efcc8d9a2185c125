//! Documents inside strings.

use crate::value::Value;
use crate::value::json::decode_plain;

/// The object or array that the text spells.
pub fn json(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    decode_plain(&serde_json::from_str(text).ok()?).ok()
}
