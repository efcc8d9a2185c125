//! What can be asked of a provider, and what it gives back, whatever the protocol.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::address::{InstanceAddress, Name, ProviderSource, ResourceMode};
use crate::base::diagnostic::Diagnostics;
use crate::base::schema::Function;
use crate::base::value::{Path, Value};
use crate::state::RawState;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// The resource type or the function. Empty for the provider itself.
    pub name: Name,
    pub operation: Operation,
}

/// `meta` is the module's `provider_meta` block, if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    ValidateProvider {
        config: Value,
    },
    Validate {
        mode: ResourceMode,
        config: Value,
    },
    /// The provider client drops stored attributes that the schema no longer has.
    Upgrade {
        version: i64,
        raw: RawState,
    },
    /// Responds with the identity as its object's value.
    UpgradeIdentity {
        version: i64,
        json: Arc<str>,
    },
    Move {
        from_provider: ProviderSource,
        from_type: Name,
        version: i64,
        raw: RawState,
        private: Arc<[u8]>,
        identity: Option<(i64, Arc<str>)>,
    },
    Read {
        current: Object,
        meta: Option<Value>,
    },
    Plan {
        prior: Object,
        proposed: Value,
        config: Value,
        meta: Option<Value>,
    },
    /// Responds with the imported objects of the type asked for.
    Import(ImportKey),
    ReadData {
        /// Only the built-in provider is told, for OpenTofu's encryption. It is no part of the cache key.
        address: InstanceAddress,
        config: Value,
        meta: Option<Value>,
    },
    OpenEphemeral {
        config: Value,
    },
    CloseEphemeral {
        private: Arc<[u8]>,
    },
    /// The functions that the provider offers now, which may be more than its schemas name once it is configured.
    GetFunctions,
    /// Responds with the result as its object's value.
    CallFunction {
        arguments: Vec<Value>,
    },
    List {
        config: Value,
        limit: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ImportKey {
    Id(Name),
    Identity(Value),
}

/// A value with what the provider keeps beside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub value: Value,
    pub private: Arc<[u8]>,
    pub identity: Option<Value>,
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self { value, private: Arc::default(), identity: None }
    }
}

/// Values in it have the schema's type and no marks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    /// One, except that validation gives none and an import any number.
    pub objects: Vec<Object>,
    pub listed: Vec<Listed>,
    pub functions: BTreeMap<Name, Arc<Function>>,
    pub requires_replace: Vec<Path>,
    pub legacy_type_system: bool,
    pub diagnostics: Diagnostics,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub display_name: String,
    pub identity: Value,
}

impl From<Diagnostics> for Response {
    fn from(diagnostics: Diagnostics) -> Self {
        Self { diagnostics, ..Self::default() }
    }
}

impl Response {
    #[must_use]
    pub fn with(self, object: impl Into<Object>) -> Self {
        Self { objects: vec![object.into()], ..self }
    }
}

impl Operation {
    /// Whether the response describes the world outside, and so can go out of date.
    pub fn is_read(&self) -> bool {
        matches!(
            self,
            Self::Read { .. } | Self::ReadData { .. } | Self::Import(_) | Self::List { .. }
        )
    }

    /// Every value in it.
    pub(super) fn values_mut(&mut self) -> Vec<&mut Value> {
        fn parts(object: &mut Object) -> impl Iterator<Item = &mut Value> {
            [&mut object.value].into_iter().chain(&mut object.identity)
        }
        match self {
            Self::ValidateProvider { config }
            | Self::Validate { config, .. }
            | Self::OpenEphemeral { config }
            | Self::List { config, .. }
            | Self::Import(ImportKey::Identity(config)) => vec![config],
            Self::Read { current, meta } => parts(current).chain(meta).collect(),
            Self::Plan { prior, proposed, config, meta } => {
                parts(prior).chain([proposed, config]).chain(meta).collect()
            }
            Self::ReadData { config, meta, .. } => [config].into_iter().chain(meta).collect(),
            Self::CallFunction { arguments } => arguments.iter_mut().collect(),
            Self::Upgrade { .. }
            | Self::UpgradeIdentity { .. }
            | Self::Move { .. }
            | Self::Import(ImportKey::Id(_))
            | Self::GetFunctions
            | Self::CloseEphemeral { .. } => Vec::new(),
        }
    }

    /// The protocol's name for the call.
    pub fn rpc_name(&self) -> &'static str {
        match self {
            Self::ValidateProvider { .. } => "ValidateProviderConfig",
            Self::Validate { mode: ResourceMode::Managed, .. } => "ValidateResourceConfig",
            Self::Validate { mode: ResourceMode::Data, .. } => "ValidateDataResourceConfig",
            Self::Validate { mode: ResourceMode::Ephemeral, .. } => {
                "ValidateEphemeralResourceConfig"
            }
            Self::Upgrade { .. } => "UpgradeResourceState",
            Self::UpgradeIdentity { .. } => "UpgradeResourceIdentity",
            Self::Move { .. } => "MoveResourceState",
            Self::Read { .. } => "ReadResource",
            Self::Plan { .. } => "PlanResourceChange",
            Self::Import(_) => "ImportResourceState",
            Self::ReadData { .. } => "ReadDataSource",
            Self::OpenEphemeral { .. } => "OpenEphemeralResource",
            Self::CloseEphemeral { .. } => "CloseEphemeralResource",
            Self::GetFunctions => "GetFunctions",
            Self::CallFunction { .. } => "CallFunction",
            Self::List { .. } => "ListResource",
        }
    }
}
