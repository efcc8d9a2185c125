//! One response in a recording.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::address::{Name, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::schema::{Schema, Schemas};
use crate::base::value::{Path, Step, Type, Value, json};
use crate::provider::cache::{Cache, CacheEntry, RequestInfo, ValueSchema};
use crate::provider::fingerprint::{Fingerprint, Key};
use crate::provider::{CallResult, Listed, Object, Response, msgpack};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredResponse {
    #[serde(rename = "question")]
    request: Fingerprint,
    name: Name,
    #[serde(rename = "holds")]
    schema: ValueSchema,
    microseconds: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    objects: Vec<StoredObject>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    listed: Vec<(String, StoredValue)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires_replace: Vec<StoredPath>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    legacy_type_system: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredObject {
    value: StoredValue,
    /// In base64.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    private: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<StoredValue>,
}

/// JSON, which people can read, wherever that gives back the very same value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredValue {
    Json(Json),
    /// In base64.
    Msgpack(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    summary: String,
    detail: String,
    path: Option<StoredPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredPath(Vec<StoredStep>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredStep {
    Attribute(Name),
    Key(Name),
    Index(usize),
}

pub fn store_all(cache: &Cache, schemas: &dyn Schemas) -> Vec<StoredResponse> {
    let mut all = cache.all();
    all.sort_by(|(a, x), (b, y)| (&x.info.name, a).cmp(&(&y.info.name, b)));
    // Requests that differ only in their secrets are one in a replay.
    all.dedup_by_key(|(key, _)| key.fingerprint);
    all.into_iter().filter_map(|(key, entry)| StoredResponse::store(key, entry, schemas)).collect()
}

pub fn load_all(
    responses: &[StoredResponse],
    cache: &Cache,
    schemas: &dyn Schemas,
) -> Result<(), String> {
    for stored in responses {
        let StoredResponse { request, name, schema, microseconds, .. } = stored;
        let response = stored.load(schemas).map(Arc::new);
        let response =
            response.ok_or_else(|| format!("one for {name:?} does not fit its schema"))?;
        let info = RequestInfo { name: name.clone(), schema: *schema, is_read: false };
        let took = Duration::from_micros(*microseconds);
        cache.insert((*request).into(), info, &CallResult { response, took, cached: true });
    }
    Ok(())
}

impl StoredResponse {
    fn store(key: Key, entry: CacheEntry, schemas: &dyn Schemas) -> Option<Self> {
        let CacheEntry { info: RequestInfo { name, schema, .. }, response, took, .. } = entry;
        let Response { objects, listed, requires_replace, legacy_type_system, diagnostics } =
            &*response;
        let shape = Shape::of(&name, schema, schemas)?;
        let objects = if schema == ValueSchema::Nothing { &[] } else { &objects[..] };
        // A warning may quote the request.
        let diagnostics = if key.has_secrets() { &[] } else { &diagnostics[..] };
        let listed = listed.iter().map(|Listed { display_name, identity }| {
            Some((display_name.clone(), StoredValue::store(identity, &shape.identity)?))
        });
        Some(Self {
            request: key.fingerprint,
            name,
            schema,
            microseconds: took.as_micros().try_into().ok()?,
            objects: objects.iter().map(|it| shape.store(it)).collect::<Option<_>>()?,
            listed: listed.collect::<Option<_>>()?,
            requires_replace: requires_replace.iter().map(StoredPath::store).collect(),
            legacy_type_system: *legacy_type_system,
            warnings: diagnostics.iter().map(Warning::store).collect(),
        })
    }

    fn load(&self, schemas: &dyn Schemas) -> Option<Response> {
        let shape = Shape::of(&self.name, self.schema, schemas)?;
        let listed = self.listed.iter().map(|(name, identity)| {
            Some(Listed { display_name: name.clone(), identity: identity.load(&shape.identity)? })
        });
        Some(Response {
            objects: self.objects.iter().map(|it| shape.load(it)).collect::<Option<_>>()?,
            listed: listed.collect::<Option<_>>()?,
            requires_replace: self.requires_replace.iter().map(StoredPath::load).collect(),
            legacy_type_system: self.legacy_type_system,
            diagnostics: self.warnings.iter().map(Warning::load).collect(),
        })
    }
}

/// The types of the values in a response.
struct Shape {
    value: Type,
    identity: Type,
    resource: Option<Arc<Schema>>,
}

impl Shape {
    fn of(name: &str, schema: ValueSchema, schemas: &dyn Schemas) -> Option<Self> {
        let bare = |value| Self { value, identity: Type::Dynamic, resource: None };
        let resource = |mode| {
            let schema = schemas.resource(mode, name)?;
            let identity =
                schema.identity.as_ref().map_or(Type::Dynamic, |it| it.block.ty().clone());
            Some(Self { value: schema.block.ty().clone(), identity, resource: Some(schema) })
        };
        match schema {
            ValueSchema::Nothing => Some(bare(Type::Dynamic)),
            ValueSchema::Managed => resource(ResourceMode::Managed),
            ValueSchema::Identity => Some(bare(resource(ResourceMode::Managed)?.identity)),
            ValueSchema::Data => resource(ResourceMode::Data),
            ValueSchema::Result => Some(bare(schemas.function(name)?.returns.clone())),
        }
    }

    fn store(&self, Object { value, private, identity }: &Object) -> Option<StoredObject> {
        let cleaned = self.resource.as_ref().map(|it| it.block.without_write_only(value));
        let identity = match identity {
            Some(identity) => Some(StoredValue::store(identity, &self.identity)?),
            None => None,
        };
        let value = StoredValue::store(cleaned.as_ref().unwrap_or(value), &self.value)?;
        Some(StoredObject { value, private: BASE64_STANDARD.encode(private), identity })
    }

    fn load(&self, StoredObject { value, private, identity }: &StoredObject) -> Option<Object> {
        let identity = match identity {
            Some(identity) => Some(identity.load(&self.identity)?),
            None => None,
        };
        let private = BASE64_STANDARD.decode(private).ok()?.into();
        Some(Object { value: value.load(&self.value)?, private, identity })
    }
}

impl StoredValue {
    fn store(value: &Value, ty: &Type) -> Option<Self> {
        let bytes = msgpack::encode(value, ty).ok()?;
        let is_exact = |it: &Self| {
            it.load(ty).is_some_and(|back| msgpack::encode(&back, ty).as_ref() == Ok(&bytes))
        };
        let readable = json::encode(value, ty).ok().map(Self::Json).filter(is_exact);
        readable.or_else(|| Some(Self::Msgpack(BASE64_STANDARD.encode(&bytes))))
    }

    fn load(&self, ty: &Type) -> Option<Value> {
        match self {
            Self::Json(document) => json::decode(document, ty).ok(),
            Self::Msgpack(text) => msgpack::decode(&BASE64_STANDARD.decode(text).ok()?, ty).ok(),
        }
    }
}

impl Warning {
    pub fn store(it: &Diagnostic) -> Self {
        let path = it.path.as_ref().map(StoredPath::store);
        Self { summary: it.summary.clone(), detail: it.detail.clone(), path }
    }

    pub fn load(&self) -> Diagnostic {
        let mut warning = Diagnostic::warning(&self.summary, &self.detail);
        warning.path = self.path.as_ref().map(StoredPath::load);
        warning
    }
}

impl StoredPath {
    fn store(path: &Path) -> Self {
        let step = |step| match step {
            Step::Attribute(name) => StoredStep::Attribute(name),
            Step::Key(key) => StoredStep::Key(key),
            Step::Index(index) => StoredStep::Index(index),
        };
        Self(path.0.iter().cloned().map(step).collect())
    }

    fn load(&self) -> Path {
        let step = |step| match step {
            StoredStep::Attribute(name) => Step::Attribute(name),
            StoredStep::Key(key) => Step::Key(key),
            StoredStep::Index(index) => Step::Index(index),
        };
        Path(self.0.iter().cloned().map(step).collect())
    }
}
