//! Between the protocol's messages and our own types.

use super::connection::Connection;
use super::wire;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::schema::Schema;
use crate::base::value::{Path, PathError, Step, Type, Value, json};
use crate::provider::{Object, msgpack};
use crate::state::RawState;

/// Encodes and decodes the values of one call, and words the errors.
pub struct Codec<'a> {
    pub connection: &'a Connection,
    pub call: &'static str,
}

impl Codec<'_> {
    /// Always `Some`, as the messages want it.
    pub fn encode(&self, value: &Value, ty: &Type) -> Result<Option<wire::Dynamic>, Diagnostic> {
        let msgpack = msgpack::encode(value, ty).map_err(|error| {
            let what = format!("can't be asked {} with this value: {error}", self.call);
            self.connection.fault("Invalid value for the provider", &what)
        })?;
        Ok(Some(wire::Dynamic { msgpack, json: Vec::new() }))
    }

    pub fn encode_identity(
        &self,
        schema: &Schema,
        identity: Option<&Value>,
    ) -> Result<Option<wire::Identity>, Diagnostic> {
        let both = identity.filter(|it| !it.is_null()).zip(schema.identity.as_ref());
        let Some((identity, schema)) = both else { return Ok(None) };
        Ok(Some(wire::Identity { data: self.encode(identity, schema.block.ty())? }))
    }

    /// No value at all is null.
    pub fn decode(&self, value: Option<wire::Dynamic>, ty: &Type) -> Result<Value, Diagnostic> {
        let value = value.unwrap_or_default();
        let decoded = if !value.msgpack.is_empty() {
            msgpack::decode(&value.msgpack, ty)
        } else if !value.json.is_empty() {
            serde_json::from_slice(&value.json)
                .map_err(|error| PathError::new(error.to_string()))
                .and_then(|document| json::decode(&document, ty))
        } else {
            Ok(Value::null(ty.clone()))
        };
        decoded.map_err(|error| {
            let what = format!("answered {} against its own schema: {error}", self.call);
            self.connection
                .fault("Provider produced invalid object", &what)
                .hint("This is a fault in the provider: report it to its maintainers.")
        })
    }

    pub fn object(
        &self,
        schema: &Schema,
        value: Option<wire::Dynamic>,
        private: Vec<u8>,
        identity: Option<wire::Identity>,
    ) -> Result<Object, Diagnostic> {
        let identity = identity.zip(schema.identity.as_ref());
        let identity = identity.map(|(it, schema)| self.decode(it.data, schema.block.ty()));
        Ok(Object {
            value: self.decode(value, schema.block.ty())?,
            private: if private.is_empty() { Default::default() } else { private.into() },
            identity: identity.transpose()?.filter(|it| !it.is_null()),
        })
    }
}

/// The same object, reusing the memory of an earlier one where they are equal. Most responses repeat their request.
pub fn sharing(mut object: Object, earlier: &Object) -> Object {
    if object == *earlier {
        return earlier.clone();
    }
    if object.value == earlier.value {
        object.value = earlier.value.clone();
    } else {
        object.value = object.value.map_children(|step, member| {
            earlier.value.child(&step).filter(|it| *it == member).unwrap_or(member).clone()
        });
    }
    object
}

pub fn raw_state(raw: &RawState) -> Option<wire::RawState> {
    Some(match raw {
        RawState::Json(json) => wire::RawState { json: json.as_bytes().into(), flat: [].into() },
        RawState::Flat(flat) => wire::RawState { json: Vec::new(), flat: (**flat).clone() },
    })
}

/// A diagnostic of unknown severity counts as an error.
pub fn diagnostics(reported: Vec<wire::Diagnostic>) -> Diagnostics {
    let convert = |it: wire::Diagnostic| {
        let severity =
            if it.severity == wire::WARNING { Severity::Warning } else { Severity::Error };
        let mut diagnostic = Diagnostic::new(severity, it.summary, it.detail);
        diagnostic.path = it.path.map(path).filter(|path| !path.0.is_empty());
        diagnostic
    };
    reported.into_iter().map(convert).collect()
}

/// The path is cut short at the first step that is not valid.
pub fn path(path: wire::Path) -> Path {
    let step = |step: wire::Step| match step.selector? {
        wire::Selector::Attribute(name) => Some(Step::Attribute(name.into())),
        wire::Selector::Key(key) => Some(Step::Key(key.into())),
        wire::Selector::Index(index) => index.try_into().ok().map(Step::Index),
    };
    Path(path.steps.into_iter().map_while(step).collect())
}
