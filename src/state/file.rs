//! The state file's JSON.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::{RawState, State, StoredObject};
use crate::base::address::{
    InstanceKey, ObjectAddress, ParseError, ProviderAddress, Resource, ResourceAddress,
    ResourceMode, ResourcePath,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::document;
use crate::base::value::{Marks, Path, PathError, Step, Value, json};

const VERSION: u64 = 4;

pub fn parse(name: &str, bytes: &[u8]) -> Result<State, Diagnostic> {
    let damaged = |problem: String| {
        Diagnostic::error("Error loading state", format!("{name} {problem}."))
            .hint("Repair it, or restore it from a backup or from version control.")
    };
    match document::parse::<File>(bytes) {
        Ok(file) if file.version == VERSION => file.into_state().map_err(damaged),
        // Other versions have a different structure, so an unsupported version is reported in preference to a parse
        // error.
        other => Err(document::parse::<Header>(bytes)
            .ok()
            .and_then(|header| header.unsupported_format(name))
            .unwrap_or_else(|| damaged(other.err().unwrap_or_default()))),
    }
}

#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    terraform_version: Option<String>,
    encrypted_data: Option<IgnoredAny>,
}

impl Header {
    fn unsupported_format(&self, name: &str) -> Option<Diagnostic> {
        let writer = self.terraform_version.as_deref().unwrap_or("an unknown version");
        let (problem, hint) = match self.version {
            Some(VERSION) => return None,
            Some(version) => (
                format!("has format version {version}, written by {writer}; only 4 can be read"),
                if version > VERSION {
                    "It is newer than this planscope. Upgrade planscope."
                } else {
                    "It is from before Terraform 0.12. Apply once with Terraform 0.13 to upgrade it."
                },
            ),
            None if self.encrypted_data.is_some() => (
                "is encrypted by OpenTofu".into(),
                "Give the keys in an encryption block or in TF_ENCRYPTION, with tofu on PATH.",
            ),
            None => ("has no format version, so it is not a state file".into(), "Check the path."),
        };
        Some(
            Diagnostic::error("Unsupported state file format", format!("{name} {problem}."))
                .hint(hint),
        )
    }
}

#[derive(Deserialize)]
struct File<'a> {
    version: u64,
    terraform_version: Option<String>,
    serial: Option<u64>,
    lineage: Option<String>,
    outputs: Option<BTreeMap<String, Output>>,
    #[serde(borrow)]
    resources: Option<Vec<StoredResource<'a>>>,
}

#[derive(Deserialize)]
struct Output {
    #[serde(default)]
    value: Json,
    #[serde(rename = "type")]
    ty: Json,
    #[serde(default)]
    sensitive: bool,
}

#[derive(Deserialize)]
struct StoredResource<'a> {
    #[serde(default)]
    module: String,
    mode: String,
    #[serde(rename = "type")]
    type_name: String,
    name: String,
    provider: Option<String>,
    #[serde(borrow)]
    instances: Option<Vec<StoredInstance<'a>>>,
}

#[derive(Deserialize)]
struct StoredInstance<'a> {
    index_key: Option<Json>,
    status: Option<String>,
    deposed: Option<String>,
    /// Under OpenTofu's provider `for_each`, each instance names its own.
    provider: Option<String>,
    #[serde(default)]
    schema_version: i64,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    attributes_flat: Option<BTreeMap<String, String>>,
    sensitive_attributes: Option<Vec<Vec<StoredStep>>>,
    #[serde(default)]
    identity_schema_version: i64,
    #[serde(borrow)]
    identity: Option<&'a RawValue>,
    private: Option<String>,
    #[serde(borrow)]
    dependencies: Option<Vec<Text<'a>>>,
    #[serde(default)]
    create_before_destroy: bool,
    #[serde(default)]
    skip_destroy: bool,
}

/// A string that is copied only if it holds an escape.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct StoredStep {
    value: Json,
}

impl File<'_> {
    fn into_state(self) -> Result<State, String> {
        let mut state = State {
            written_by: self.terraform_version,
            serial: self.serial.unwrap_or_default(),
            lineage: self.lineage.unwrap_or_default(),
            ..State::default()
        };
        for (name, output) in self.outputs.unwrap_or_default() {
            let value = output
                .value()
                .map_err(|error| format!("has a damaged output {name:?}: {error}"))?;
            state.outputs.insert(name.into(), value);
        }
        let mut shared = Shared::default();
        for resource in self.resources.unwrap_or_default() {
            let address = resource.address()?;
            for instance in resource.instances.unwrap_or_default() {
                let address = instance.address(&address)?;
                let object = instance
                    .into_object(resource.provider.as_deref(), &mut shared)
                    .map_err(|problem| format!("has a damaged entry for {address}: {problem}"))?;
                if state.objects.insert(address.clone(), Arc::new(object)).is_some() {
                    return Err(format!("holds {address} twice"));
                }
            }
        }
        Ok(state)
    }
}

impl Output {
    fn value(&self) -> Result<Value, PathError> {
        let value = json::decode(&self.value, &json::decode_type(&self.ty)?)?;
        Ok(if self.sensitive { value.marked(Marks::SENSITIVE) } else { value })
    }
}

impl StoredResource<'_> {
    fn address(&self) -> Result<ResourceAddress, String> {
        let Self { module, mode, type_name, name, .. } = self;
        let mode = ResourceMode::from_name(mode)
            .ok_or_else(|| format!("gives {type_name}.{name} the unknown mode {mode:?}"))?;
        let module = module
            .parse()
            .map_err(|error| format!("has the invalid module address {module:?}: {error}"))?;
        let (type_name, name) = (type_name.as_str().into(), name.as_str().into());
        Ok(ResourceAddress { module, resource: Resource { mode, type_name, name } })
    }
}

impl StoredInstance<'_> {
    fn address(&self, resource: &ResourceAddress) -> Result<ObjectAddress, String> {
        let key = match &self.index_key {
            None => Some(InstanceKey::None),
            Some(Json::String(key)) => Some(InstanceKey::Key(key.as_str().into())),
            Some(other) => index(other).map(InstanceKey::Index),
        };
        let key = key.ok_or_else(|| {
            format!("gives {resource} a key that is neither a string nor a whole number")
        })?;
        let deposed = self.deposed.as_deref().filter(|key| !key.is_empty()).map(Into::into);
        Ok(ObjectAddress { instance: resource.instance(key), deposed })
    }

    fn into_object(
        self,
        provider: Option<&str>,
        shared: &mut Shared,
    ) -> Result<StoredObject, String> {
        let provider = self.provider.as_deref().or(provider).ok_or("it names no provider")?;
        let attributes = match (self.attributes, self.attributes_flat) {
            (Some(json), _) => RawState::Json(document::compact(json).into()),
            (None, Some(flat)) => RawState::Flat(Arc::new(flat)),
            (None, None) => RawState::Json("{}".into()),
        };
        let private = BASE64_STANDARD.decode(self.private.unwrap_or_default());
        let dependencies = self.dependencies.iter().flatten();
        Ok(StoredObject {
            provider: parse_once(&mut shared.providers, provider)?,
            schema_version: self.schema_version,
            attributes,
            sensitive_paths: self
                .sensitive_attributes
                .iter()
                .flatten()
                .map(|it| path(it))
                .collect(),
            private: private.map_err(|_| "its private data is not base64")?.into(),
            identity: self
                .identity
                .map(|json| (self.identity_schema_version, document::compact(json).into())),
            tainted: match self.status.as_deref() {
                None | Some("") => false,
                Some("tainted") => true,
                Some(other) => return Err(format!("its status {other:?} is unknown")),
            },
            create_before_destroy: self.create_before_destroy,
            skip_destroy: self.skip_destroy,
            dependencies: dependencies
                .map(|Text(text)| parse_once(&mut shared.dependencies, text))
                .collect::<Result<_, _>>()?,
        })
    }
}

/// Thousands of instances repeat the same few addresses, so they share one copy of each.
#[derive(Default)]
struct Shared {
    providers: HashMap<String, ProviderAddress>,
    dependencies: HashMap<String, ResourcePath>,
}

fn parse_once<T>(known: &mut HashMap<String, T>, text: &str) -> Result<T, String>
where
    T: Clone + FromStr<Err = ParseError>,
{
    if let Some(address) = known.get(text) {
        return Ok(address.clone());
    }
    let address: T = text.parse().map_err(|error| format!("{text} is no address: {error}"))?;
    known.insert(text.into(), address.clone());
    Ok(address)
}

/// Reads a sensitive path. A step that is neither a name nor an index points into a set, so the path ends there and
/// covers the whole set.
fn path(steps: &[StoredStep]) -> Path {
    let step = |StoredStep { value }: &StoredStep| match (value, &value["value"]) {
        (Json::String(name), _) => Some(Step::Attribute(name.as_str().into())),
        (_, Json::String(key)) => Some(Step::Key(key.as_str().into())),
        (_, other) => index(other).map(Step::Index),
    };
    Path(steps.iter().map_while(step).collect())
}

fn index(json: &Json) -> Option<usize> {
    json.as_u64()?.try_into().ok()
}
