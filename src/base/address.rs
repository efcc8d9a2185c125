//! Typed addresses. `Display` prints Terraform's spelling and `FromStr` reads it back.

mod module;
mod parse;
mod provider;
mod resource;

use std::fmt;

pub use module::{ModuleAddress, ModulePath, ModuleStep};
pub use parse::ParseError;
pub use provider::{ProviderAddress, ProviderSource};
pub use resource::{
    InstanceAddress, ObjectAddress, Resource, ResourceAddress, ResourceMode, ResourcePath, Target,
};

use crate::base::text::Quoted;
pub use crate::base::value::Name;
use crate::base::value::Value;

/// Identifies one instance of a block that has `count` or `for_each`. Keys sort as in Terraform: none, numbers,
/// strings.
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
