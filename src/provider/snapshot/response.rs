//! One response in a recording.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::diagnostic::{StoredDiagnostic, StoredPath};
use super::schemas::{StoredFunction, each};
use crate::base::address::{Name, ResourceMode};
use crate::base::schema::{Schema, Schemas};
use crate::base::value::{Marks, Type, Value, json};
use crate::provider::cache::{Cache, CacheEntry, RequestInfo, ValueSchema};
use crate::provider::fingerprint::{Fingerprint, Key};
use crate::provider::{Listed, Object, Response, msgpack};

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
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    functions: BTreeMap<Name, StoredFunction>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires_replace: Vec<StoredPath>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    legacy_type_system: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<StoredDiagnostic>,
}

/// A response with an error. These are kept apart, so that a release which doesn't know them takes none for a success.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFailure {
    request: Fingerprint,
    microseconds: u64,
    diagnostics: Vec<StoredDiagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredObject {
    value: StoredValue,
    /// In base64.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    private: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<StoredValue>,
    /// Where the value is masked: at another state's sensitive outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    masked: Vec<StoredPath>,
}

/// JSON, which people can read, wherever that gives back the very same value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredValue {
    Json(Json),
    /// In base64.
    Msgpack(String),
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
        let response = stored.load(schemas);
        let response =
            response.ok_or_else(|| format!("one for {name:?} does not fit its schema"))?;
        let info = RequestInfo { name: name.clone(), schema: *schema, is_read: false };
        let took = Duration::from_micros(*microseconds);
        cache.insert_recorded((*request).into(), info, response, took);
    }
    Ok(())
}

pub fn store_failures(cache: &Cache) -> Vec<StoredFailure> {
    let mut failures = cache.failures();
    failures.sort_by_key(|(key, _)| *key);
    let stored = failures.into_iter().map(|(key, result)| StoredFailure {
        request: key.fingerprint,
        microseconds: result.took.as_micros().try_into().unwrap_or(u64::MAX),
        diagnostics: StoredDiagnostic::store_all(&result.response.diagnostics),
    });
    stored.collect()
}

pub fn load_failures(failures: &[StoredFailure], cache: &Cache) {
    for StoredFailure { request, microseconds, diagnostics } in failures {
        let info = RequestInfo { name: "".into(), schema: ValueSchema::Nothing, is_read: false };
        let response = StoredDiagnostic::load_all(diagnostics).into();
        cache.insert_recorded(
            (*request).into(),
            info,
            response,
            Duration::from_micros(*microseconds),
        );
    }
}

impl StoredResponse {
    fn store(key: Key, entry: CacheEntry, schemas: &dyn Schemas) -> Option<Self> {
        let CacheEntry { info: RequestInfo { name, schema, .. }, response, took, .. } = entry;
        let Response {
            objects,
            listed,
            functions,
            requires_replace,
            legacy_type_system,
            diagnostics,
        } = &*response;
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
            functions: each(functions, |it| StoredFunction::store(it)),
            requires_replace: requires_replace.iter().map(StoredPath::store).collect(),
            legacy_type_system: *legacy_type_system,
            warnings: StoredDiagnostic::store_all(diagnostics),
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
            functions: each(&self.functions, StoredFunction::load),
            requires_replace: self.requires_replace.iter().map(StoredPath::load).collect(),
            legacy_type_system: self.legacy_type_system,
            diagnostics: StoredDiagnostic::load_all(&self.warnings),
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
            // A function that appears only once the provider is configured is in no schema.
            ValueSchema::Result => {
                Some(bare(schemas.function(name).map_or(Type::Dynamic, |it| it.returns.clone())))
            }
        }
    }

    fn store(&self, Object { value, private, identity }: &Object) -> Option<StoredObject> {
        let masked = value.masked_paths().iter().map(StoredPath::store).collect();
        let cleaned = self.resource.as_ref().map(|it| it.block.without_write_only(value));
        let identity = match identity {
            Some(identity) => Some(StoredValue::store(identity, &self.identity)?),
            None => None,
        };
        let value = StoredValue::store(cleaned.as_ref().unwrap_or(value), &self.value)?;
        Some(StoredObject { value, private: BASE64_STANDARD.encode(private), identity, masked })
    }

    fn load(
        &self,
        StoredObject { value, private, identity, masked }: &StoredObject,
    ) -> Option<Object> {
        let identity = match identity {
            Some(identity) => Some(identity.load(&self.identity)?),
            None => None,
        };
        let private = BASE64_STANDARD.decode(private).ok()?.into();
        let marks: Vec<_> = masked.iter().map(|path| (path.load(), Marks::MASKED)).collect();
        Some(Object { value: value.load(&self.value)?.with_path_marks(&marks), private, identity })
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
