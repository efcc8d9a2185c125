//! Parses JSON and YAML held in string values, such as an IAM policy, so that they can be compared by structure.

use crate::base::document::yaml::{Event, Parser, Properties, Style};
use crate::base::limits::NESTING;
use crate::base::value::json::decode_plain;
use crate::base::value::{Number, Type, Value};

/// Parses the text if it is a JSON object or array.
pub fn json(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    decode_plain(&serde_json::from_str(text).ok()?).ok()
}

/// Parses the text if it is a YAML mapping or sequence that spans lines. Several documents become a tuple.
///
/// This is not `yamldecode`, which would read `1.10` as `1.1` and hide an edit. For the same reason a document with
/// anchors, tags or a repeated key gives `None`.
pub fn yaml(text: &str) -> Option<Value> {
    if !text.contains('\n') {
        return None;
    }
    // For each enclosing container: the items read so far, and whether it is a mapping.
    let mut outer: Vec<(Vec<Value>, bool)> = Vec::new();
    let (mut items, mut parser) = (Vec::new(), Parser::new(text));
    loop {
        let event = parser.event().ok()?;
        match &event {
            Event::Scalar(text, style, properties) if *properties == Properties::default() => {
                items.push(scalar(text, *style));
            }
            Event::SequenceStart(properties) | Event::MappingStart(properties)
                if *properties == Properties::default() && outer.len() < NESTING =>
            {
                outer.push((std::mem::take(&mut items), matches!(event, Event::MappingStart(_))));
            }
            Event::End => {
                let Some((around, is_mapping)) = outer.pop() else { continue };
                let inner = std::mem::replace(&mut items, around);
                items.push(if is_mapping { mapping(&inner)? } else { Value::tuple(inner) });
            }
            Event::DocumentStart => {}
            Event::StreamEnd => break,
            _ => return None,
        }
    }
    if items.is_empty() || items.iter().any(|document| document.length_range().is_none()) {
        return None;
    }
    if items.len() == 1 { items.pop() } else { Some(Value::tuple(items)) }
}

fn mapping(keys_and_values: &[Value]) -> Option<Value> {
    let name = |key: &Value| key.as_str().map_or_else(|| key.to_string(), str::to_owned);
    let entries = keys_and_values.chunks_exact(2).map(|entry| (name(&entry[0]), entry[1].clone()));
    let mapping = Value::object(entries);
    let has_repeated_key = mapping.children().count() * 2 != keys_and_values.len();
    if has_repeated_key { None } else { Some(mapping) }
}

fn scalar(text: &str, style: Style) -> Value {
    if style != Style::Plain {
        return Value::string(text);
    }
    match text {
        "true" | "false" => Value::from(text == "true"),
        "null" | "~" | "" => Value::null(Type::Dynamic),
        _ => {
            let is_decimal = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
            if is_decimal
                && let Some(number) = Number::parse(text)
                && number.to_string() == text
            {
                Value::from(number)
            } else {
                Value::string(text)
            }
        }
    }
}
