//! Finds a workspace's state. A backend that can't be read is an error, never an empty state.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;

use super::{DEFAULT_WORKSPACE, Settings, Tool};
use crate::base::diagnostic::Diagnostic;
use crate::base::document;
use crate::base::host::{Disk, Files, Flavor, Stamp};
use crate::base::text::Quoted;
use crate::lang::config::{Backend, Module};
use crate::lang::eval;
use crate::lang::syntax::Expected;
use crate::planner::plan::BackendSummary;
use crate::state::State;

const LOADING_FAILED: &str = "Error loading state";

/// Where the state is. While this stays equal, the state need not be fetched or parsed again.
#[derive(Clone, PartialEq)]
pub enum StateSource {
    File(StateFile),
    /// A local file that only `tofu` can decrypt.
    Encrypted(StateFile),
    Remote {
        record: BackendRecord,
        workspace: String,
        has_constants: bool,
    },
}

#[derive(Clone, PartialEq)]
pub struct StateFile {
    pub name: String,
    pub(super) backend: LocalBackend,
    /// Empty if the file doesn't exist.
    bytes: Arc<[u8]>,
    /// `None` while it is empty: even a plan creates an empty file, to lock it.
    written: Option<Stamp>,
    is_locked: bool,
}

/// Changes whenever an apply has run. The serial is not enough for that: an apply that only undoes drift writes the
/// same state again.
#[derive(PartialEq)]
pub struct StateRevision {
    lineage: String,
    serial: u64,
    written: Option<Stamp>,
}

/// A state, and the text that it was read from.
#[derive(Clone)]
pub struct StateDocument {
    pub state: Arc<State>,
    pub bytes: Arc<[u8]>,
    pub backend: BackendSummary,
}

/// What `init` saved about the backend, with `-backend-config` merged in. It can hold credentials.
#[derive(Clone, PartialEq, Deserialize)]
pub struct BackendRecord {
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default)]
    pub(super) config: Json,
    /// A checksum of the backend block as it was when `init` ran.
    #[serde(default)]
    hash: u64,
}

impl StateSource {
    /// Finds the workspace's state from the backend that `init` recorded. It reads a local state's bytes but runs no
    /// tool. It fails if the backend needs `init`, or if the file exists and can't be read.
    pub fn locate(
        settings: &Settings,
        root: &Module,
        flavor: Flavor,
        workspace: &str,
        disk: &Disk,
    ) -> Result<Self, Diagnostic> {
        let local = match initialised_backend(settings, root.backend.as_ref(), flavor, disk)? {
            None => LocalBackend::default(),
            Some(record) if record.kind == "local" => LocalBackend::from_json(&record.config),
            Some(record) => {
                let (workspace, has_constants) = (workspace.into(), root.has_constants());
                return Ok(Self::Remote { record, workspace, has_constants });
            }
        };
        let path = settings.state.clone().unwrap_or_else(|| local.state_path(workspace));
        let file = StateFile::read(&path, local, disk)?;
        let has_encryption = !root.encryption.is_empty() || settings.encryption.is_some();
        // An encrypted state is read with `state pull`. That has no -state flag, so with -state it would read the wrong
        // file.
        if has_encryption
            && flavor == Flavor::OpenTofu
            && !file.bytes.is_empty()
            && settings.state.is_none()
        {
            return Ok(Self::Encrypted(file));
        }
        Ok(Self::File(file))
    }

    fn file(&self) -> Option<&StateFile> {
        match self {
            Self::File(file) | Self::Encrypted(file) => Some(file),
            Self::Remote { .. } => None,
        }
    }

    /// Whether another run holds the lock of a local state. That of a remote one can't be seen.
    pub fn is_locked(&self) -> bool {
        self.file().is_some_and(|it| it.is_locked)
    }

    /// `state` is what was read from this source.
    pub fn revision(&self, state: &State) -> StateRevision {
        let written = self.file().and_then(|it| it.written);
        StateRevision { lineage: state.lineage.clone(), serial: state.serial, written }
    }

    /// A warning if another run has locked the local state. An apply rewrites the file in place, so for a moment it can
    /// even be empty.
    pub fn lock_warning(&self) -> Option<Diagnostic> {
        let Some(StateFile { name, is_locked: true, .. }) = self.file() else { return None };
        let detail =
            format!("Another run has locked {name}, and may be halfway through changing it.");
        Some(
            Diagnostic::warning("The state is in use", detail)
                .hint("Plan again when it has ended."),
        )
    }

    /// Says so when `-state` does not do what the user probably expects.
    pub fn flag_warning(&self, settings: &Settings) -> Option<Diagnostic> {
        let path = settings.state.as_ref()?.display();
        let detail = match self {
            Self::Remote { record, .. } => {
                format!("{path} is not read, as the {} backend holds the state.", record.kind)
            }
            Self::File(file) if file.bytes.is_empty() => {
                format!("{path} is missing or empty, so this plan starts from nothing.")
            }
            Self::File(_) | Self::Encrypted(_) => return None,
        };
        Some(Diagnostic::warning("No state read from -state", detail))
    }

    /// Parses the state. A remote or encrypted one is fetched with the user's tool, which takes no lock and writes
    /// nothing.
    pub async fn read(
        &self,
        settings: &Settings,
        flavor: Flavor,
        workspace: &str,
    ) -> Result<StateDocument, Diagnostic> {
        let (name, bytes) = match self {
            Self::File(file) => (file.name.clone(), file.bytes.clone()),
            Self::Encrypted(_) => (
                "The decrypted state".into(),
                pull(settings, flavor, DEFAULT_WORKSPACE, false).await?,
            ),
            Self::Remote { record, workspace, has_constants } => (
                format!("The state in the {} backend", record.kind),
                pull(settings, flavor, workspace, *has_constants).await?,
            ),
        };
        let state = Arc::new(State::parse(&name, &bytes)?);
        let backend = self.summary(&state, workspace, settings, flavor).await;
        Ok(StateDocument { state, bytes, backend })
    }
}

impl StateFile {
    fn read(path: &Path, backend: LocalBackend, disk: &Disk) -> Result<Self, Diagnostic> {
        let stamp = disk.stamp(path);
        let bytes = read_state_file(disk, path)?;
        let written = if bytes.is_empty() { None } else { stamp };
        let lock = format!(".{}.lock.info", path.file_name().unwrap_or_default().display());
        let is_locked = disk.kind(&path.with_file_name(lock)).is_ok();
        Ok(Self { name: path.display().to_string(), backend, bytes, written, is_locked })
    }
}

/// Runs `state pull`. It first checks that the workspace `expected` exists, because several backends would otherwise
/// lock it and write an empty state.
async fn pull(
    settings: &Settings,
    flavor: Flavor,
    expected: &str,
    has_constants: bool,
) -> Result<Arc<[u8]>, Diagnostic> {
    let tool = settings.tool(flavor).map_err(|mut missing| {
        missing.detail.push_str(" Remote or encrypted state is read with its `state pull`.");
        missing
    })?;
    if expected != DEFAULT_WORKSPACE
        && !list_workspaces(&tool, settings).await?.iter().any(|it| it == expected)
    {
        let detail = format!("The backend has no workspace named {expected:?}.");
        return Err(Diagnostic::error("Workspace does not exist", detail)
            .hint(format!("`{} workspace list` shows those it has.", flavor.program())));
    }
    let run =
        tool.run(&settings.root, "state pull").args(tool.variable_flags(settings, has_constants));
    Ok(state_in(&run.stdout(LOADING_FAILED).await?).into())
}

pub(super) async fn list_workspaces(
    tool: &Tool,
    settings: &Settings,
) -> Result<Vec<String>, Diagnostic> {
    // Terraform's `workspace list` neither needs `const` variables nor takes them.
    let run = tool.run(&settings.root, "workspace list").args(tool.variable_flags(settings, false));
    let listed = run.stdout(LOADING_FAILED).await?;
    let listed = String::from_utf8_lossy(&listed);
    // Warnings are printed there too. A name holds no spaces.
    let names = listed.lines().map(|line| line.trim_start_matches('*').trim());
    Ok(names
        .filter(|it| !it.is_empty() && !it.contains(' ') && it.is_ascii())
        .map(String::from)
        .collect())
}

/// The state in the output of `state pull`, without the warnings that the tool prints before it.
pub(super) fn state_in(output: &[u8]) -> &[u8] {
    if output.starts_with(b"{") {
        return output.trim_ascii();
    }
    let start = output.windows(2).position(|pair| pair == b"\n{");
    output[start.unwrap_or(0)..].trim_ascii()
}

pub(super) fn read_state_file(disk: &Disk, path: &Path) -> Result<Arc<[u8]>, Diagnostic> {
    match disk.read_document(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Arc::default()),
        read => read.map_err(|error| {
            let detail = format!("{} can't be read: {error}.", path.display());
            Diagnostic::error("Error loading state", detail)
        }),
    }
}

/// A note for the `cloud` and `remote` backends, whose service can supply variables that we can't see.
pub fn remote_variables_note(root: &Module) -> Option<String> {
    let backend = root.backend.as_ref().filter(|it| matches!(&*it.kind, "cloud" | "remote"))?;
    Some(format!(
        "This workspace uses a remote service ({}). planscope can't see the variables and \
         credentials stored there: give the same values with -var, -var-file or the environment, \
         or this plan may differ from the service's.",
        backend.header
    ))
}

/// The record that `init` saved, if it still fits the configuration.
fn initialised_backend(
    settings: &Settings,
    configured: Option<&Backend>,
    flavor: Flavor,
    disk: &Disk,
) -> Result<Option<BackendRecord>, Diagnostic> {
    let needs_init = |reason: String| {
        let error = Diagnostic::error("Backend initialization required", reason)
            .hint(format!("Run `{} init`.", flavor.program()));
        if let Some(backend) = configured { error.at(&backend.header) } else { error }
    };
    let record = read_record(&settings.data_dir.join("terraform.tfstate"), disk);
    let reason = match (configured, record.map_err(needs_init)?) {
        (None, None) => return Ok(None),
        (Some(Backend { kind, .. }), None) => format!("The {kind} backend is not initialised."),
        (None, Some(BackendRecord { kind, .. })) => {
            format!("This directory was initialised with a {kind} backend that is now gone.")
        }
        (Some(backend), Some(record)) if *backend.kind != record.kind => {
            format!("The backend changed from {} to {}.", record.kind, backend.kind)
        }
        (Some(backend), Some(record)) if record.kind == "local" && !fits(backend, &record) => {
            "The backend's settings have changed since it was initialised.".into()
        }
        // For other backends, the tool itself checks the settings during `state pull`.
        (Some(_), record) => return Ok(record),
    };
    Err(needs_init(reason))
}

pub(super) fn read_record(path: &Path, disk: &Disk) -> Result<Option<BackendRecord>, String> {
    #[derive(Deserialize)]
    struct File {
        backend: Option<BackendRecord>,
    }
    let file = match disk.read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => Err(format!("can't be read: {error}")),
        Ok(bytes) if bytes.is_empty() => return Ok(None),
        Ok(bytes) => document::parse::<File>(&bytes),
    };
    let file = file.map_err(|error| format!("{} {error}.", path.display()))?;
    Ok(file.backend.filter(|record| !record.kind.is_empty()))
}

/// Whether a local backend's block is the one that `init` saw, or says what `init` saved.
fn fits(backend: &Backend, record: &BackendRecord) -> bool {
    // OpenTofu allows variables in a backend block. Such a block can't be compared, so the saved settings are trusted.
    LocalBackend::from_block(backend).is_none_or(|written| {
        written.hash() == record.hash || written == LocalBackend::from_json(&record.config)
    })
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct LocalBackend {
    path: Option<String>,
    workspace_dir: Option<String>,
}

impl LocalBackend {
    pub const ARGUMENTS: [&str; 2] = ["path", "workspace_dir"];

    pub fn from_json(config: &Json) -> Self {
        let [path, workspace_dir] = Self::ARGUMENTS.map(|it| config[it].as_str().map(Into::into));
        Self { path, workspace_dir }
    }

    /// `None` unless every argument is a constant.
    fn from_block(backend: &Backend) -> Option<Self> {
        let mut config = serde_json::Map::new();
        for attribute in backend.body.content(|_| Some(Expected::Attribute)).attributes {
            let value = eval::constant(&attribute.expr).ok()?;
            config.insert(attribute.name.to_string(), value.as_str().into());
        }
        Some(Self::from_json(&config.into()))
    }

    /// The state's file: `path` for the default workspace (case `life-backend-path`), and a file under `workspace_dir`
    /// for any other (case `life-workspace-env`).
    pub fn state_path(&self, workspace: &str) -> PathBuf {
        if workspace == DEFAULT_WORKSPACE {
            return path_or(&self.path, "terraform.tfstate");
        }
        self.workspace_dir().join(workspace).join("terraform.tfstate")
    }

    pub fn workspace_dir(&self) -> PathBuf {
        path_or(&self.workspace_dir, "terraform.tfstate.d")
    }

    /// The checksum that `init` saves for the block. It is the only way to tell an edited block from one that
    /// `-backend-config` overrode.
    fn hash(&self) -> u64 {
        let [path, workspace_dir] = [&self.path, &self.workspace_dir]
            .map(|it| it.as_deref().map_or("~".into(), |text| Quoted(text).to_string()));
        let mut checksum = flate2::Crc::new();
        checksum.update(format!("<\"local\";<{path};{workspace_dir};>;>").as_bytes());
        checksum.sum().into()
    }
}

fn path_or(setting: &Option<String>, default: &str) -> PathBuf {
    setting.as_deref().filter(|it| !it.is_empty()).unwrap_or(default).into()
}
