//! All that a workspace's plans took, in one file that every later release can open. docs/formats.md describes it.

mod destination;
mod replay;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_json::value::RawValue;

pub use destination::Destination;
pub use replay::Replay;

use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;
use crate::base::document;
use crate::base::host::{Flavor, Snapshot};
use crate::base::value::{Type, json};
use crate::lang::config::{CoreVersion, OverriddenValue};
use crate::lang::eval::Lines;
use crate::planner::plan::{BackendSummary, Inputs, Mode, Options};
use crate::provider;
use crate::session::workspace::{Invocation, Settings};

const VERSION: u64 = 1;

/// What a session has read so far, from files and from providers.
pub struct Capture {
    pub settings: Settings,
    pub invocation: Invocation,
    pub core_version: CoreVersion,
    pub inputs: Arc<Inputs>,
    pub files: Snapshot,
    pub state: Arc<[u8]>,
    pub backend: BackendSummary,
    pub responses: provider::Snapshot,
    pub provider_versions: BTreeMap<ProviderSource, String>,
    pub notes: Vec<String>,
}

/// Version 1. A field may be added with a default; any other change needs a new version, and a reader for this one.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    planscope_recording: u64,
    made_by: String,
    title: String,
    clock: jiff::Timestamp,
    flavor: Flavor,
    core_version: CoreVersion,
    workspace: String,
    #[serde(default)]
    backend: Option<BackendSummary>,
    root: PathBuf,
    cwd: PathBuf,
    home: Option<PathBuf>,
    data_dir: PathBuf,
    invocation: Invocation,
    options: StoredOptions,
    notes: Vec<String>,
    variables: BTreeMap<String, Variable>,
    files: Snapshot,
    state: Option<Box<RawValue>>,
    #[serde(rename = "answers")]
    responses: provider::Snapshot,
    /// By source.
    #[serde(default)]
    provider_versions: BTreeMap<String, String>,
    /// The JSON plan of each mode.
    results: BTreeMap<String, Box<RawValue>>,
}

#[derive(Serialize, Deserialize)]
struct StoredOptions {
    mode: String,
    targets: Vec<String>,
    excludes: Vec<String>,
    replace: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Variable {
    origin: String,
    /// `{"value", "type"}`. An ephemeral variable has none.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    given: Option<Json>,
    /// It comes from a Terragrunt dependency's sensitive output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    masked: bool,
    /// Where a file set it. Of an ephemeral variable, only the first line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lines: Option<Lines>,
    /// The sources that lost, each with its first line and without its value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    overridden: Vec<OverriddenValue>,
}

/// Tells a null from a field that is left out.
fn present<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(field).map(Some)
}

impl Recording {
    pub fn new(capture: Capture, options: &Options) -> Result<Self, Diagnostic> {
        fn texts(items: &[impl ToString]) -> Vec<String> {
            items.iter().map(ToString::to_string).collect()
        }
        let Capture {
            settings,
            invocation,
            core_version,
            inputs,
            files,
            state,
            backend,
            responses,
            provider_versions,
            notes,
        } = capture;
        Ok(Self {
            planscope_recording: VERSION,
            made_by: env!("CARGO_PKG_VERSION").into(),
            title: settings.title(),
            clock: inputs.host.now,
            flavor: inputs.host.flavor,
            core_version,
            workspace: inputs.workspace.to_string(),
            backend: Some(backend),
            root: settings.root,
            cwd: settings.cwd,
            home: settings.home,
            data_dir: settings.data_dir,
            invocation: invocation.without_secrets(),
            options: StoredOptions {
                mode: options.mode.name().into(),
                targets: texts(&options.targets),
                excludes: texts(&options.excludes),
                replace: texts(&options.replace),
            },
            notes,
            variables: variables(&inputs)?,
            files,
            state: (!state.is_empty()).then(|| compact("The state", &state)).transpose()?,
            responses,
            provider_versions: provider_versions
                .into_iter()
                .map(|(source, version)| (source.to_string(), version))
                .collect(),
            results: BTreeMap::new(),
        })
    }

    /// Keeps a finished plan, given in the format of `terraform show -json`.
    pub fn add_result(&mut self, mode: Mode, json: &[u8]) -> Result<(), Diagnostic> {
        self.results.insert(mode.name().into(), compact("A plan", json)?);
        Ok(())
    }

    pub fn file_count(&self) -> usize {
        self.files.paths().count()
    }

    /// `None` for JSON that is not a recording.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Option<Self>, Diagnostic> {
        #[derive(Deserialize)]
        struct Heading {
            planscope_recording: Option<u64>,
            made_by: Option<Json>,
        }
        let unreadable = |fault| {
            Diagnostic::error("Unreadable file", format!("{name} {fault}.")).hint(
                "planscope opens its own recordings, saved plans, and the output of \
                 `terraform show -json PLAN`. If this is one, copy or make it again.",
            )
        };
        if bytes.starts_with(b"{\"@level\"") {
            return Err(unreadable("is the log of `plan -json`, which holds no values".into()));
        }
        if let Err(fault) = document::parse::<IgnoredAny>(bytes) {
            return Err(wrapped(name, bytes).unwrap_or_else(|| unreadable(fault)));
        }
        if !bytes.trim_ascii_start().starts_with(b"{") {
            return Ok(None);
        }
        let Heading { planscope_recording, made_by } =
            document::parse(bytes).map_err(unreadable)?;
        match planscope_recording {
            None => Ok(None),
            Some(VERSION) => document::parse(bytes).map(Some).map_err(|it| damaged(name, &it)),
            Some(version) => {
                let maker = made_by.as_ref().and_then(Json::as_str).unwrap_or("of another version");
                let detail = format!(
                    "{name} has format {version}, from planscope {maker}. This release reads \
                     format {VERSION}."
                );
                Err(Diagnostic::error("Unsupported recording", detail).hint("Upgrade planscope."))
            }
        }
    }
}

/// The error for a JSON plan among the lines that a CI wrapper prints, such as GitHub's `setup-terraform` or Terragrunt.
fn wrapped(name: &str, bytes: &[u8]) -> Option<Diagnostic> {
    let text = String::from_utf8_lossy(bytes);
    let start = regex::Regex::new(r#"\{\s*"format_version""#).ok()?.find(&text)?.start();
    // A recording holds plans of its own, and may be cut off after one.
    if text[..start].contains("\"planscope_recording\"") {
        return None;
    }
    let mut documents =
        serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
    documents.next()?.ok()?;
    let (before, after) = (text[..start].trim(), text[start + documents.byte_offset()..].trim());
    let place = match (before.is_empty(), after.is_empty()) {
        (false, false) => "before and after",
        (false, true) => "before",
        (true, _) => "after",
    };
    let line = text[..start].matches('\n').count() + 1;
    let detail = format!(
        "{name} has extra lines or text {place} its JSON, which starts on line {line}. A CI wrapper around \
         terraform prints those."
    );
    Some(Diagnostic::error("Extra lines around the plan", detail).hint(
        "With setup-terraform or setup-opentofu, set `terraform_wrapper: false` or `tofu_wrapper: false`. \
         Otherwise save only the tool's own standard output.",
    ))
}

/// The values as they were given. Those of undeclared `TF_VAR_` names never get this far.
fn variables(inputs: &Inputs) -> Result<BTreeMap<String, Variable>, Diagnostic> {
    let declared = &inputs.config.module.variables;
    let stored = inputs.variables.iter().map(|(name, input)| {
        let is_kept = declared.get(name).is_some_and(|it| !it.ephemeral);
        let given = is_kept.then(|| json::encode(&input.value, &Type::Dynamic)).transpose();
        let given = given.map_err(|error| unrecordable(&format!("var.{name}"), &error))?;
        let lines = input.lines.as_deref().map(|it| if is_kept { it.clone() } else { it.start() });
        let overridden = input.overridden.iter().map(|it| OverriddenValue {
            origin: it.origin.clone(),
            lines: it.lines.as_ref().map(Lines::start),
            value: None,
        });
        let (origin, overridden) = (input.origin.clone(), overridden.collect());
        Ok((
            name.to_string(),
            Variable { origin, given, masked: input.value.holds_secret(), lines, overridden },
        ))
    });
    stored.collect()
}

fn compact(what: &str, bytes: &[u8]) -> Result<Box<RawValue>, Diagnostic> {
    let raw: &RawValue = document::parse(bytes).map_err(|fault| unrecordable(what, &fault))?;
    RawValue::from_string(document::compact(raw)).map_err(|error| unrecordable(what, &error))
}

fn unrecordable(what: &str, fault: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Recording failed", format!("{what} can't be recorded: {fault}."))
}

/// `fault` completes a sentence that starts with the file's name.
fn damaged(name: &str, fault: &str) -> Diagnostic {
    Diagnostic::error("Damaged recording", format!("{name} {fault}."))
        .hint("Copy it again, or make a new one with `planscope record`.")
}
