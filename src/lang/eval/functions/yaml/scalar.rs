//! Resolves a YAML scalar to a value. Terraform uses YAML 1.1's booleans and dates, and 1.2's numbers (case `fn-yaml`).

use crate::base::document::yaml::Style;
use crate::base::value::{Number, Type, Value, convert};
use crate::lang::eval::functions::encoding::from_base64;
use crate::lang::eval::functions::time::Timestamp;

pub const CORE_TAG: &str = "tag:yaml.org,2002:";

pub fn resolve(tag: Option<&str>, text: &str, style: Style) -> Result<Value, String> {
    let kind = match tag.map(|tag| (tag, tag.strip_prefix(CORE_TAG))) {
        None => "",
        Some((_, Some("str"))) => return Ok(text.into()),
        Some((_, Some("binary"))) if from_base64(text).is_ok() => return Ok(text.into()),
        Some((_, Some("binary"))) => return Err("a binary value is not base64".into()),
        Some((_, Some(kind @ ("null" | "bool" | "int" | "float" | "timestamp")))) => kind,
        Some((tag, _)) => return Err(unsupported(tag)),
    };

    // Terraform looks at the text before the tag, so `!!int '3'` stays a string (case `fn-edge-cases`).
    let looks_special = text.is_empty()
        || text.starts_with(|c: char| c.is_ascii_digit() || "+-.~yYnNtTfFoO".contains(c));
    if style == Style::Quoted && (looks_special || kind.is_empty()) {
        return Ok(text.into());
    }
    let value = match (implicit_value(kind, text)?, kind) {
        (Some(value), _) => value,
        (None, "") => return Ok(text.into()),
        (None, "null") => Value::null(Type::Dynamic),
        (None, "int" | "float") => decimal(&text.replace('_', "")).ok_or("a number is required")?,
        (None, _) => return Err(format!("the value is not a {kind}")),
    };
    // A block scalar is also resolved, and then converted back to a string, so `1.50` becomes "1.5"
    // (case `fn-edge-cases`).
    let ty = if style == Style::Block && tag.is_none() { Type::String } else { Type::Dynamic };
    convert(&value, &ty).map_err(|error| error.message)
}

pub fn unsupported(tag: &str) -> String {
    format!("the tag {} is not supported here", tag.replace(CORE_TAG, "!!").escape_debug())
}

fn implicit_value(kind: &str, text: &str) -> Result<Option<Value>, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::null(Type::Dynamic)),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => return Err("a number cannot be NaN"),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
            Number::parse("Inf").map(Value::from)
        }
        "-.inf" | "-.Inf" | "-.INF" => Number::parse("-Inf").map(Value::from),
        _ => match text.split_at_checked(2) {
            Some(("0x", digits)) => in_base(digits, 16)?,
            Some(("0o", digits)) => in_base(digits, 8)?,
            _ => {
                let may_be_date = matches!(kind, "" | "timestamp");
                decimal(text).or_else(|| if may_be_date { date(text) } else { None })
            }
        },
    })
}

fn in_base(digits: &str, base: u32) -> Result<Option<Value>, &'static str> {
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(base)) {
        return Ok(None);
    }
    let number = u64::from_str_radix(digits, base).map_err(|_| "a number has more than 64 bits")?;
    Ok(Some(Number::from_integer(number.into()).into()))
}

fn decimal(text: &str) -> Option<Value> {
    let is_plain = text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c));
    if is_plain { Number::parse(text).map(Value::from) } else { None }
}

/// A time has a zone if it follows a `T`, and none if it follows a space.
fn date(text: &str) -> Option<Value> {
    let timestamp = Timestamp::parse_loosely(text)?;
    let time = text.split_once(['T', 't', ' ']).map_or("", |(_, time)| time);
    (time.contains(['Z', '+', '-']) == text.contains(['T', 't']))
        .then(|| Value::string(timestamp.text()))
}
