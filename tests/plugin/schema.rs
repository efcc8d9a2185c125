//! What the test provider offers. Every attribute is an optional string unless it says otherwise.
//!
//! - Settings: `region`, `token` (sensitive).
//! - `test_thing`: `id` (computed, and its identity), `value`, `zone` (forces replacement), `secret` (sensitive),
//!   `password_wo` (write-only), `tags` (a map), `rule { port }` blocks, and `options = { mode }`. It can be listed.
//! - `data.test_lookup`: `id` (required), `value` (computed). The id `$NAME` gives that environment variable.
//! - `ephemeral.test_token`: `value` (computed, and different each time).
//! - The function `upper`; and once it is configured, `in_region`, which adds its region to a text.

use bytes::Bytes;
use planscope::base::value::{Type, json};
use planscope::provider::wire::{self, Protocol};
use prost::Message;

pub const THING: &str = "test_thing";
const LIST: i32 = 2;
const SINGLE: i32 = 1;

pub fn strings(names: &[&str]) -> Type {
    Type::object(names.iter().map(|name| (*name, Type::String)))
}

pub fn thing_type() -> Type {
    let plain = ["id", "value", "zone", "secret", "password_wo"].map(|name| (name, Type::String));
    let tags = ("tags", Type::map(Type::String));
    let nested = [("rule", Type::list(strings(&["port"]))), ("options", strings(&["mode"]))];
    Type::object(plain.into_iter().chain([tags]).chain(nested))
}

pub fn schemas(protocol: Protocol, requires_region: bool) -> wire::SchemaResponse {
    let sensitive = |name| wire::Attribute { sensitive: true, ..optional(name) };
    let computed = |name| wire::Attribute { computed: true, optional: false, ..optional(name) };
    let required = wire::Attribute { required: true, optional: false, ..optional("id") };
    let region = wire::Attribute {
        required: requires_region,
        optional: !requires_region,
        ..optional("region")
    };
    let tags = wire::Attribute { ty: type_bytes(&Type::map(Type::String)), ..optional("tags") };
    let mut thing =
        block([computed("id"), optional("value"), optional("zone"), sensitive("secret"), tags]);
    thing.attributes.extend(attributes_that_differ(protocol));
    thing.blocks.push(wire::NestedBlock {
        name: "rule".into(),
        block: Some(block([optional("port")])),
        nesting: LIST,
        ..Default::default()
    });
    wire::SchemaResponse {
        provider: bytes(schema(block([region, sensitive("token")]))),
        resources: named(THING, schema(thing)),
        data_sources: named("test_lookup", schema(block([required, computed("value")]))),
        ephemerals: named("test_token", schema(block([computed("value")]))),
        lists: named(THING, schema(block([]))),
        functions: function("upper"),
        capabilities: Some(wire::ServerCapabilities {
            plan_destroy: protocol == Protocol::V6,
            schema_call_optional: protocol == Protocol::V6,
            move_resource_state: true,
        }),
        ..Default::default()
    }
}

/// From one string to another.
pub fn function(name: &str) -> Vec<wire::Named> {
    let text = || type_bytes(&Type::String);
    let signature = wire::Function {
        parameters: vec![wire::Parameter { name: "text".into(), ty: text(), ..Default::default() }],
        variadic: None,
        returns: Some(wire::Return { ty: text() }),
    };
    named(name, signature)
}

/// Two messages end to end read as one.
fn attributes_that_differ(protocol: Protocol) -> [Bytes; 2] {
    let join = |common, own: Bytes| [bytes(common), own].concat().into();
    let options = |ty| wire::Attribute { ty, ..optional("options") };
    if protocol == Protocol::V5 {
        let password = join(optional("password_wo"), bytes(wire::AttributeV5 { write_only: true }));
        return [password, bytes(options(type_bytes(&strings(&["mode"]))))];
    }
    let nested = wire::NestedType { attributes: vec![bytes(optional("mode"))], nesting: SINGLE };
    let own = |nested, write_only| bytes(wire::AttributeV6 { nested, write_only });
    [
        join(optional("password_wo"), own(None, true)),
        join(options(Bytes::new()), own(Some(nested), false)),
    ]
}

pub fn identities() -> wire::IdentitySchemasResponse {
    let (name, ty) = ("id".into(), type_bytes(&Type::String));
    let attributes = vec![wire::IdentityAttribute { name, ty, required: true, optional: false }];
    let identities = named(THING, wire::IdentitySchema { version: 0, attributes });
    wire::IdentitySchemasResponse { identities, diagnostics: Vec::new() }
}

fn optional(name: &str) -> wire::Attribute {
    let ty = type_bytes(&Type::String);
    wire::Attribute { name: name.into(), ty, optional: true, ..Default::default() }
}

fn block<const N: usize>(attributes: [wire::Attribute; N]) -> wire::Block {
    wire::Block { attributes: attributes.map(bytes).into(), blocks: Vec::new() }
}

fn schema(block: wire::Block) -> wire::Schema {
    wire::Schema { version: 0, block: Some(block) }
}

fn named(name: &str, message: impl Message) -> Vec<wire::Named> {
    vec![wire::Named { name: name.into(), message: bytes(message) }]
}

fn bytes(message: impl Message) -> Bytes {
    message.encode_to_vec().into()
}

fn type_bytes(ty: &Type) -> Bytes {
    json::encode_type(ty).to_string().into()
}
