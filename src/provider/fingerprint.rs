//! The keys of cached responses: hashes of a request's decoded arguments.
//!
//! Recordings hold the fingerprints, so after a change to those older recordings can show only their stored results.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{ImportKey, Object, Operation, Request, msgpack};
use crate::base::address::{ObjectAddress, ResourceMode};
use crate::base::schema::{Block, Schema, Schemas};
use crate::base::value::{Type, Value};
use crate::state::RawState;

/// A hash in which a write-only or ephemeral value counts only as being there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "hex")] [u8; 16]);

/// It can't be serialized: a password could be guessed from its hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub fingerprint: Fingerprint,
    /// A hash of the write-only and ephemeral values, if there are any.
    secrets: Option<[u8; 16]>,
}

impl Key {
    pub fn has_secrets(&self) -> bool {
        self.secrets.is_some()
    }
}

/// The key in a replay, which knows no secrets.
impl From<Fingerprint> for Key {
    fn from(fingerprint: Fingerprint) -> Self {
        Self { fingerprint, secrets: None }
    }
}

/// `None` for closing an ephemeral resource, and for a request that does not fit the schema.
pub fn of_request(
    about: Option<&ObjectAddress>,
    Request { name, operation }: &Request,
    schemas: &dyn Schemas,
) -> Option<Key> {
    let mut hasher = Hasher::default();
    hasher.part(about.map(ToString::to_string).unwrap_or_default());
    hasher.part(operation.rpc_name());
    hasher.part(&**name);
    let managed = || schemas.resource(ResourceMode::Managed, name);
    match operation {
        Operation::ValidateProvider { config } => {
            hasher.block(config, &schemas.provider().block)?
        }
        Operation::Validate { mode, config } => {
            hasher.block(config, &schemas.resource(*mode, name)?.block)?;
        }
        Operation::Upgrade { version, raw } => hasher.stored(*version, raw),
        Operation::UpgradeIdentity { version, json } => hasher.json(*version, json),
        Operation::Move { from_provider, from_type, version, raw, private, identity } => {
            hasher.part(format!("{from_provider} {from_type}"));
            hasher.stored(*version, raw);
            hasher.part(private);
            if let Some((version, json)) = identity {
                hasher.json(*version, json);
            }
        }
        Operation::Read { current, meta } => {
            hasher.object(current, &*managed()?)?;
            hasher.optional(meta)?;
        }
        Operation::Plan { prior, proposed, config, meta } => {
            let schema = managed()?;
            hasher.object(prior, &schema)?;
            hasher.block(proposed, &schema.block)?;
            hasher.block(config, &schema.block)?;
            hasher.optional(meta)?;
        }
        Operation::Import(ImportKey::Id(id)) => hasher.value(&Value::string(id), &Type::Dynamic)?,
        Operation::Import(ImportKey::Identity(identity)) => {
            hasher.value(identity, &Type::Dynamic)?
        }
        Operation::ReadData { config, meta, address: _ } => {
            hasher.block(config, &schemas.resource(ResourceMode::Data, name)?.block)?;
            hasher.optional(meta)?;
        }
        Operation::GetFunctions => {}
        Operation::CallFunction { arguments } => {
            for argument in arguments {
                hasher.value(argument, &Type::Dynamic)?;
            }
        }
        Operation::List { config, limit } => {
            hasher.block(config, &schemas.list(name)?.block)?;
            hasher.part(limit.to_string());
        }
        Operation::OpenEphemeral { config } => {
            hasher.block(config, &schemas.resource(ResourceMode::Ephemeral, name)?.block)?;
        }
        Operation::CloseEphemeral { .. } => return None,
    }
    Some(hasher.finish())
}

pub fn of_settings(settings: &Value, schemas: &dyn Schemas) -> Key {
    let mut hasher = Hasher::default();
    // Settings that do not fit the schema are refused, and so have no responses to mix up.
    _ = hasher.block(settings, &schemas.provider().block);
    hasher.finish()
}

#[derive(Default)]
struct Hasher {
    state: Sha256,
    secrets: Option<Sha256>,
}

impl Hasher {
    fn part(&mut self, bytes: impl AsRef<[u8]>) {
        self.state.update((bytes.as_ref().len() as u64).to_le_bytes());
        self.state.update(bytes);
    }

    fn json(&mut self, version: i64, json: &str) {
        self.part(version.to_le_bytes());
        self.part(json);
    }

    fn stored(&mut self, version: i64, raw: &RawState) {
        match raw {
            RawState::Json(json) => self.json(version, json),
            RawState::Flat(flat) => self.json(version, &serde_json::json!([flat]).to_string()),
        }
    }

    fn object(&mut self, object: &Object, schema: &Schema) -> Option<()> {
        let Object { value, private, identity } = object;
        self.block(value, &schema.block)?;
        self.part(private);
        self.optional(identity)
    }

    fn optional(&mut self, value: &Option<Value>) -> Option<()> {
        self.value(value.as_ref().unwrap_or(&Value::null(Type::Dynamic)), &Type::Dynamic)
    }

    fn block(&mut self, value: &Value, block: &Block) -> Option<()> {
        let hidden = block.map_attributes(value, |it| it.write_only, presence);
        if hidden != *value {
            self.secret(value, block.ty())?;
        }
        self.value(&hidden, block.ty())
    }

    /// Our own encoding is canonical: attributes and set elements are in order, and a number has one form.
    fn value(&mut self, value: &Value, ty: &Type) -> Option<()> {
        if value.deep_marks().ephemeral {
            self.secret(value, ty)?;
        }
        self.part(msgpack::encode(&without_ephemeral(value), ty).ok()?);
        Some(())
    }

    /// Adds a value that has a secret in it, whole, to the hash that is never recorded.
    fn secret(&mut self, value: &Value, ty: &Type) -> Option<()> {
        self.secrets.get_or_insert_default().update(msgpack::encode(value, ty).ok()?);
        Some(())
    }

    fn finish(self) -> Key {
        let first_half = |state: Sha256| {
            let hash = state.finalize();
            std::array::from_fn(|index| hash[index])
        };
        Key {
            fingerprint: Fingerprint(first_half(self.state)),
            secrets: self.secrets.map(first_half),
        }
    }
}

fn without_ephemeral(value: &Value) -> Value {
    if value.marks().ephemeral {
        presence(value)
    } else if value.deep_marks().ephemeral {
        value.map_children(|_, child| without_ephemeral(child))
    } else {
        value.clone()
    }
}

/// Says only whether there is a value.
fn presence(value: &Value) -> Value {
    if value.is_null() { value.clone() } else { Value::unknown(value.ty()) }
}
