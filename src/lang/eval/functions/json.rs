use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Result;
use super::arguments::Arguments;
use super::error::{FunctionError, beyond_limit, check_bytes, check_size, failure};
use super::signature::Returns::Computed;
use super::signature::{ANY, Function, STRING};
use super::string::known_start;
use crate::base::limits;
use crate::base::value::{Kind, Number, Refinement, Type, Value};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("jsonencode", [ANY.or_null().or_unknown()], Type::String, |it| {
            if it.are_wholly_known() {
                encode(&it[0]).map(Value::string)
            } else {
                Ok(unknown_encoding(&it[0]))
            }
        }),
        Function::new("jsondecode", [STRING], Computed(decoded_type), |it| {
            read(serde_json::from_str(it.text(0)).map_err(|error| invalid(it, &error))?, 0)
        })
        .may_give_null(),
    ]
}

/// The encoding of a value that is not wholly known: an unknown string, whose first character follows from the value's
/// type.
pub fn unknown_encoding(value: &Value) -> Value {
    if !value.is_surely_not_null() {
        return Value::unknown(Type::String).not_null();
    }
    let start = match value.ty() {
        Type::String => "\"",
        Type::Map(_) | Type::Object(_) => "{",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        Type::Bool | Type::Number | Type::Dynamic => "",
    };
    Value::refined(Type::String, Refinement::starting_with(start))
}

/// Compact JSON of a wholly known value.
pub fn encode(value: &Value) -> Result<String> {
    let mut json = String::new();
    write(value, &mut json).map(|()| json)
}

fn write(value: &Value, json: &mut String) -> Result<()> {
    match value.kind() {
        Kind::Null(_) | Kind::Unknown(..) => *json += "null",
        Kind::Bool(truth) => *json += &truth.to_string(),
        Kind::Number(number) if number.is_infinite() => {
            return Err(failure("JSON cannot hold an infinity"));
        }
        Kind::Number(number) => *json += &number.to_string(),
        Kind::String(text) => write_string(text, json),
        Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    json.push(',');
                }
                write(item, json)?;
            }
            json.push(']');
        }
        Kind::Map(_, fields) | Kind::Object(fields) => {
            json.push('{');
            for (index, (key, field)) in fields.iter().enumerate() {
                if index > 0 {
                    json.push(',');
                }
                write_string(key, json);
                json.push(':');
                write(field, json)?;
            }
            json.push('}');
        }
    }
    check_bytes(json.len())
}

/// Writes a JSON string. Like Terraform, it also escapes `<`, `>`, `&` (case `fn-encoding`), U+2028 and U+2029.
fn write_string(text: &str, json: &mut String) {
    json.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => json.extend(['\\', c]),
            '\u{8}' => *json += "\\b",
            '\u{c}' => *json += "\\f",
            '\n' => *json += "\\n",
            '\r' => *json += "\\r",
            '\t' => *json += "\\t",
            '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                *json += &format!("\\u{:04x}", u32::from(c));
            }
            _ => json.push(c),
        }
    }
    json.push('"');
}

fn decoded_type(arguments: &Arguments) -> Result<Type> {
    match known_start(&arguments[0]).trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(_) => Err(failure("however it goes on, this text does not start as JSON does")),
    }
}

fn invalid(arguments: &Arguments, error: &serde_json::Error) -> FunctionError {
    if arguments.text(0).starts_with('\u{feff}') {
        return failure("the text starts with a byte order mark, which JSON does not allow");
    }
    failure(format!("the text is not valid JSON: {error}"))
}

/// Reads one level at a time from text already found valid, which keeps every digit and each repeated key.
fn read(json: &RawValue, depth: usize) -> Result {
    check_size(depth, limits::NESTING, "levels")?;
    let text = json.get();
    let half_pair = |_| beyond_limit("a string escapes half of a surrogate pair");
    match text.as_bytes().first() {
        Some(b'{') => {
            let mut parser = serde_json::Deserializer::from_str(text);
            read_object(parser.deserialize_map(Members).map_err(half_pair)?, depth)
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(half_pair)?;
            let items = items.into_iter().map(|item| read(item, depth + 1));
            items.collect::<Result<Vec<_>>>().map(Value::tuple)
        }
        Some(b'"') => serde_json::from_str::<String>(text).map(Value::string).map_err(half_pair),
        Some(b't' | b'f') => Ok((text == "true").into()),
        Some(b'n') => Ok(Value::null(Type::Dynamic)),
        _ => Number::parse(text)
            .map(Value::from)
            .ok_or_else(|| beyond_limit("a number is too large or too small")),
    }
}

fn read_object(members: Vec<(String, &RawValue)>, depth: usize) -> Result {
    let mut attributes: HashMap<String, Value> = HashMap::with_capacity(members.len());
    for (key, member) in members {
        let value = read(member, depth + 1)?;
        if attributes.insert(key, value.clone()).is_some_and(|earlier| earlier.ty() != value.ty()) {
            return Err(failure("an object has one key twice, with values of different types"));
        }
    }
    Ok(Value::object(attributes))
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> std::result::Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn encoding() {
        check(
            r#"
            jsonencode({ b = [1e21, 1e-7], a = null }) => "{\"a\":null,\"b\":[1000000000000000000000,0.0000001]}"
            jsonencode("<&é\u2028\u0001\u0008/") => "\"\\u003c\\u0026é\\u2028\\u0001\\b/\""
            jsonencode([sensitive(1)]) => sensitive("[1]")
            jsonencode(1 / 0) => ! infinity
            startswith(jsonencode({ a = var.any }), "{") => true
            startswith(jsonencode(var.string), "\"") => ? bool
            "#,
        );
    }

    #[test]
    fn decoding() {
        check(
            r#"
            jsondecode(" {\"a\": [1.5e2, \"\\ud83d\\ude00\", null, false]} ") => { a = [150, "😀", null, false] }
            jsondecode("123456789012345678901234567890.01") => 123456789012345678901234567890.01
            jsondecode("{\"a\":1,\"a\":2}") => { a = 2 }
            jsondecode("{\"a\":1,\"a\":\"x\"}") => ! one key twice
            jsondecode("[1,]") => ! not valid JSON
            jsondecode("\ufeff1") => ! byte order mark
            jsondecode("\"a${var.string}") => ? string
            jsondecode(var.string) => ? any type
            "#,
        );
    }
}
