use std::fmt;

use super::{Kind, Marks, Value};
use crate::base::text::Quoted;

/// A one-line HCL literal, for messages. It never shows a part that is marked.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index| if index == 0 { "" } else { ", " };
        if self.marks() == Marks::EPHEMERAL {
            return f.write_str("(ephemeral value)");
        }
        if !self.marks().is_empty() {
            return f.write_str("(sensitive value)");
        }
        match &self.kind {
            Kind::Null(_) => f.write_str("null"),
            Kind::Unknown(..) => f.write_str("(known after apply)"),
            Kind::Bool(truth) => write!(f, "{truth}"),
            Kind::Number(number) => write!(f, "{number}"),
            Kind::String(text) => Quoted(text).fmt(f),
            Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", separator(index))?;
                }
                f.write_str("]")
            }
            Kind::Map(_, fields) | Kind::Object(fields) if fields.is_empty() => f.write_str("{}"),
            Kind::Map(_, fields) | Kind::Object(fields) => {
                f.write_str("{ ")?;
                for (index, (key, value)) in fields.iter().enumerate() {
                    if is_bare_key(key) {
                        write!(f, "{}{key} = {value}", separator(index))?;
                    } else {
                        write!(f, "{}{} = {value}", separator(index), Quoted(key))?;
                    }
                }
                f.write_str(" }")
            }
        }
    }
}

fn is_bare_key(key: &str) -> bool {
    key != "for"
        && key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}
