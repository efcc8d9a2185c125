//! Reads addresses from state, flags and plans.

use std::str::FromStr;

use super::{InstanceAddress, ModuleAddress, ProviderAddress, ProviderSource, Target};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub String);

impl FromStr for Target {
    type Err = ParseError;
    fn from_str(_text: &str) -> Result<Self, ParseError> {
        todo!()
    }
}
impl FromStr for InstanceAddress {
    type Err = ParseError;
    fn from_str(_text: &str) -> Result<Self, ParseError> {
        todo!()
    }
}
impl FromStr for ModuleAddress {
    type Err = ParseError;
    fn from_str(_text: &str) -> Result<Self, ParseError> {
        todo!()
    }
}
impl FromStr for ProviderAddress {
    type Err = ParseError;
    fn from_str(_text: &str) -> Result<Self, ParseError> {
        todo!()
    }
}
impl ProviderSource {
    /// Reads `aws`, `hashicorp/aws` or `host/hashicorp/aws`.
    pub fn parse(_text: &str, _default_host: &str) -> Result<Self, ParseError> {
        todo!()
    }
}
