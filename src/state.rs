//! Reads state, version 4. Nothing here can write it.

mod file;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::address::{Name, ObjectAddress, ProviderAddress, ResourcePath};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Path, Value};

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The version of the tool that wrote it.
    pub written_by: Option<String>,
    pub serial: u64,
    pub lineage: String,
    pub objects: BTreeMap<ObjectAddress, Arc<StoredObject>>,
    /// A sensitive output is marked as a whole.
    pub outputs: BTreeMap<Name, Value>,
}

/// An object as stored. Only its provider can say what the attributes mean, so they stay undecoded.
#[derive(Clone, Debug)]
pub struct StoredObject {
    pub provider: ProviderAddress,
    pub schema_version: i64,
    pub attributes: RawState,
    pub sensitive_paths: Vec<Path>,
    pub private: Arc<[u8]>,
    /// The identity schema's version, and the identity as JSON text.
    pub identity: Option<(i64, Arc<str>)>,
    pub tainted: bool,
    pub create_before_destroy: bool,
    /// OpenTofu 1.12 forgets such an object where it would destroy another.
    pub skip_destroy: bool,
    pub dependencies: Vec<ResourcePath>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RawState {
    Json(Arc<str>),
    /// Written before Terraform 0.12 and not refreshed since.
    Flat(Arc<BTreeMap<String, String>>),
}

impl State {
    /// Parses a state file of format version 4. `name` identifies the file in errors.
    ///
    /// Zero bytes are an empty state, as in Terraform. Addresses and outputs are checked and decoded; resource
    /// attributes stay raw until a provider upgrades them. Any other version, an encrypted state or a single invalid
    /// entry fails the whole parse, so a partial state is never returned.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        if bytes.is_empty() { Ok(Self::default()) } else { file::parse(name, bytes) }
    }
}
