//! The protocol's messages, with just the fields that a planner uses. Nothing here can express an apply.
//!
//! One set serves protocols 5 and 6. Schemas are left as bytes, to be decoded when a type is first used.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::{Message, Oneof};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5 = 5,
    V6 = 6,
}

impl Protocol {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::V5, Self::V6].into_iter().find(|&protocol| protocol as u32 == number)
    }

    /// The gRPC path of a call, given its name in protocol 6.
    pub fn path(self, call: &str) -> String {
        let name = match (self, call) {
            (Self::V5, "GetProviderSchema") => "GetSchema",
            (Self::V5, "ValidateProviderConfig") => "PrepareProviderConfig",
            (Self::V5, "StopProvider") => "Stop",
            (Self::V5, "ConfigureProvider") => "Configure",
            (Self::V5, "ValidateResourceConfig") => "ValidateResourceTypeConfig",
            (Self::V5, "ValidateDataResourceConfig") => "ValidateDataSourceConfig",
            _ => call,
        };
        format!("/tfplugin{}.Provider/{name}", self as u32)
    }
}

/// Declares messages as `TAG [prost kind] name: Type`, a line to a field.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident { $($tag:tt [$($kind:tt)*] $field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Message)]
        pub struct $name {
            $(#[prost($($kind)*, tag = $tag)] pub $field: $ty,)*
        }
    )*};
}

pub const ERROR: i32 = 1;
pub const WARNING: i32 = 2;

#[derive(Clone, PartialEq, Message)]
pub struct Step {
    #[prost(oneof = "Selector", tags = "1, 2, 3")]
    pub selector: Option<Selector>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Selector {
    #[prost(string, tag = 1)]
    Attribute(String),
    #[prost(string, tag = 2)]
    Key(String),
    #[prost(int64, tag = 3)]
    Index(i64),
}

// Shared parts.
messages! {
    Empty {}
    Dynamic {
        1 [bytes = "vec"] msgpack: Vec<u8>,
        2 [bytes = "vec"] json: Vec<u8>,
    }
    RawState {
        1 [bytes = "vec"] json: Vec<u8>,
        2 [btree_map = "string, string"] flat: BTreeMap<String, String>,
    }
    Identity {
        1 [message, optional] data: Option<Dynamic>,
    }
    Diagnostic {
        1 [int32] severity: i32,
        2 [string] summary: String,
        3 [string] detail: String,
        4 [message, optional] path: Option<Path>,
    }
    Path {
        1 [message, repeated] steps: Vec<Step>,
    }
    ClientCapabilities {
        2 [bool] write_only_attributes: bool,
    }
    /// A response that holds nothing else.
    Diagnostics {
        1 [message, repeated] diagnostics: Vec<Diagnostic>,
    }
    /// What the plugin's own code printed after the handshake.
    Printed {
        2 [bytes = "vec"] data: Vec<u8>,
    }
}

// Schemas.
messages! {
    /// An entry of a map by name.
    Named {
        1 [string] name: String,
        2 [bytes = "bytes"] message: Bytes,
    }
    SchemaResponse {
        1 [bytes = "bytes"] provider: Bytes,
        2 [message, repeated] resources: Vec<Named>,
        3 [message, repeated] data_sources: Vec<Named>,
        4 [message, repeated] diagnostics: Vec<Diagnostic>,
        5 [bytes = "bytes"] provider_meta: Bytes,
        6 [message, optional] capabilities: Option<ServerCapabilities>,
        7 [message, repeated] functions: Vec<Named>,
        8 [message, repeated] ephemerals: Vec<Named>,
        9 [message, repeated] lists: Vec<Named>,
        11 [message, repeated] actions: Vec<Named>,
    }
    IdentitySchemasResponse {
        1 [message, repeated] identities: Vec<Named>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
    }
    FunctionsResponse {
        1 [message, repeated] functions: Vec<Named>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
    }
    ServerCapabilities {
        1 [bool] plan_destroy: bool,
        2 [bool] schema_call_optional: bool,
        3 [bool] move_resource_state: bool,
    }
    Schema {
        1 [int64] version: i64,
        2 [message, optional] block: Option<Block>,
    }
    ActionSchema {
        1 [message, optional] schema: Option<Schema>,
    }
    Block {
        2 [bytes = "bytes", repeated] attributes: Vec<Bytes>,
        3 [message, repeated] blocks: Vec<NestedBlock>,
    }
    /// The fields on which the protocols agree. The same bytes also hold one of the two messages below.
    Attribute {
        1 [string] name: String,
        2 [bytes = "bytes"] ty: Bytes,
        4 [bool] required: bool,
        5 [bool] optional: bool,
        6 [bool] computed: bool,
        7 [bool] sensitive: bool,
        9 [bool] deprecated: bool,
    }
    AttributeV5 {
        10 [bool] write_only: bool,
    }
    AttributeV6 {
        10 [message, optional] nested: Option<NestedType>,
        11 [bool] write_only: bool,
    }
    NestedBlock {
        1 [string] name: String,
        2 [message, optional] block: Option<Block>,
        3 [int32] nesting: i32,
        4 [int64] min_items: i64,
        5 [int64] max_items: i64,
    }
    NestedType {
        1 [bytes = "bytes", repeated] attributes: Vec<Bytes>,
        3 [int32] nesting: i32,
    }
    IdentitySchema {
        1 [int64] version: i64,
        2 [message, repeated] attributes: Vec<IdentityAttribute>,
    }
    IdentityAttribute {
        1 [string] name: String,
        2 [bytes = "bytes"] ty: Bytes,
        3 [bool] required: bool,
        4 [bool] optional: bool,
    }
    Function {
        1 [message, repeated] parameters: Vec<Parameter>,
        2 [message, optional] variadic: Option<Parameter>,
        3 [message, optional] returns: Option<Return>,
    }
    Parameter {
        1 [string] name: String,
        2 [bytes = "bytes"] ty: Bytes,
        3 [bool] allows_null: bool,
        4 [bool] allows_unknown: bool,
    }
    Return {
        1 [bytes = "bytes"] ty: Bytes,
    }
}

// Calls.
messages! {
    ValidateProviderRequest {
        1 [message, optional] config: Option<Dynamic>,
    }
    /// Also the response to an upgrade, and to the validation of a provider's settings.
    ValueResponse {
        1 [message, optional] value: Option<Dynamic>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
    }
    /// Configures a provider, with the core version as `name`; validates a resource; opens an ephemeral one.
    ConfigRequest {
        1 [string] name: String,
        2 [message, optional] config: Option<Dynamic>,
        3 [message, optional] capabilities: Option<ClientCapabilities>,
    }
    /// For a state or an identity.
    UpgradeRequest {
        1 [string] type_name: String,
        2 [int64] version: i64,
        3 [message, optional] raw: Option<RawState>,
    }
    UpgradeIdentityResponse {
        1 [message, optional] identity: Option<Identity>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
    }
    MoveRequest {
        1 [string] from_provider: String,
        2 [string] from_type: String,
        3 [int64] version: i64,
        4 [message, optional] raw: Option<RawState>,
        5 [string] type_name: String,
        6 [bytes = "vec"] private: Vec<u8>,
        7 [message, optional] identity: Option<RawState>,
        8 [int64] identity_version: i64,
    }
    MoveResponse {
        1 [message, optional] state: Option<Dynamic>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
        3 [bytes = "vec"] private: Vec<u8>,
        4 [message, optional] identity: Option<Identity>,
    }
    ReadRequest {
        1 [string] type_name: String,
        2 [message, optional] state: Option<Dynamic>,
        3 [bytes = "vec"] private: Vec<u8>,
        4 [message, optional] meta: Option<Dynamic>,
        5 [message, optional] capabilities: Option<ClientCapabilities>,
        6 [message, optional] identity: Option<Identity>,
    }
    ReadResponse {
        1 [message, optional] state: Option<Dynamic>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
        3 [bytes = "vec"] private: Vec<u8>,
        4 [message, optional] deferred: Option<Empty>,
        5 [message, optional] identity: Option<Identity>,
    }
    PlanRequest {
        1 [string] type_name: String,
        2 [message, optional] prior: Option<Dynamic>,
        3 [message, optional] proposed: Option<Dynamic>,
        4 [message, optional] config: Option<Dynamic>,
        5 [bytes = "vec"] private: Vec<u8>,
        6 [message, optional] meta: Option<Dynamic>,
        7 [message, optional] capabilities: Option<ClientCapabilities>,
        8 [message, optional] identity: Option<Identity>,
    }
    PlanResponse {
        1 [message, optional] planned: Option<Dynamic>,
        2 [message, repeated] requires_replace: Vec<Path>,
        3 [bytes = "vec"] private: Vec<u8>,
        4 [message, repeated] diagnostics: Vec<Diagnostic>,
        5 [bool] legacy_type_system: bool,
        6 [message, optional] deferred: Option<Empty>,
        7 [message, optional] identity: Option<Identity>,
    }
    ImportRequest {
        1 [string] type_name: String,
        2 [string] id: String,
        3 [message, optional] capabilities: Option<ClientCapabilities>,
        4 [message, optional] identity: Option<Identity>,
    }
    ImportResponse {
        1 [message, repeated] imported: Vec<Imported>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
        3 [message, optional] deferred: Option<Empty>,
    }
    Imported {
        1 [string] type_name: String,
        2 [message, optional] state: Option<Dynamic>,
        3 [bytes = "vec"] private: Vec<u8>,
        4 [message, optional] identity: Option<Identity>,
    }
    ReadDataRequest {
        1 [string] type_name: String,
        2 [message, optional] config: Option<Dynamic>,
        3 [message, optional] meta: Option<Dynamic>,
        4 [message, optional] capabilities: Option<ClientCapabilities>,
    }
    ReadDataResponse {
        1 [message, optional] state: Option<Dynamic>,
        2 [message, repeated] diagnostics: Vec<Diagnostic>,
        3 [message, optional] deferred: Option<Empty>,
    }
    OpenResponse {
        1 [message, repeated] diagnostics: Vec<Diagnostic>,
        3 [message, optional] result: Option<Dynamic>,
        4 [bytes = "vec"] private: Vec<u8>,
        5 [message, optional] deferred: Option<Empty>,
    }
    CloseRequest {
        1 [string] type_name: String,
        2 [bytes = "vec"] private: Vec<u8>,
    }
    FunctionRequest {
        1 [string] name: String,
        2 [message, repeated] arguments: Vec<Dynamic>,
    }
    FunctionResponse {
        1 [message, optional] result: Option<Dynamic>,
        2 [message, optional] error: Option<FunctionError>,
    }
    FunctionError {
        1 [string] text: String,
    }
    ListRequest {
        1 [string] type_name: String,
        2 [message, optional] config: Option<Dynamic>,
        4 [int64] limit: i64,
    }
    ListEvent {
        1 [message, optional] identity: Option<Identity>,
        2 [string] display_name: String,
        4 [message, repeated] diagnostics: Vec<Diagnostic>,
    }
}
