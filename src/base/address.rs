//! Typed addresses. `Display` prints Terraform's spelling and `FromStr` reads it back.

mod module;
mod parse;
mod provider;
mod resource;

use std::fmt::{self, Write};

pub use module::{ModuleAddress, ModulePath, ModuleStep};
pub use parse::ParseError;
pub use provider::{ProviderAddress, ProviderSource};
pub use resource::{
    InstanceAddress, ObjectAddress, Resource, ResourceAddress, ResourceMode, ResourcePath, Target,
};

pub use crate::base::value::Name;
use crate::base::value::Value;

/// What tells the instances of one block apart. The order is Terraform's: none, numbers, strings.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum InstanceKey {
    None,
    Index(usize),
    Key(Name),
}

impl InstanceKey {
    pub fn to_value(&self) -> Option<Value> {
        match self {
            Self::None => None,
            Self::Index(index) => Some(Value::from(*index)),
            Self::Key(key) => Some(Value::string(key)),
        }
    }
}

/// `[0]`, `["a"]`, or nothing.
impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Key(key) => write!(f, "[{}]", Quoted(key)),
        }
    }
}

/// Prints text as an HCL string literal that reads back as the same text.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        let mut chars = self.0.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' | '\\' => write!(f, "\\{c}")?,
                '$' | '%' if chars.peek() == Some(&'{') => write!(f, "{c}{c}")?,
                _ if is_printable(c) => f.write_char(c)?,
                _ if u32::from(c) <= 0xffff => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => write!(f, "\\U{:08x}", u32::from(c))?,
            }
        }
        f.write_char('"')
    }
}

/// Letters, marks, numbers, punctuation, symbols and the plain space: what Terraform leaves unescaped.
pub fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Past its first character, `escape_debug` escapes just the other Unicode categories.
    String::from_iter(['a', c]).escape_debug().count() == 2
}
