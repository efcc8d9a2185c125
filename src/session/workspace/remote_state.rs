//! Reads the states that `terraform_remote_state` names.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;

use super::backend::{LocalBackend, read_state_file, state_in};
use super::tool::Scratch;
use super::{DEFAULT_WORKSPACE, Run, Settings, check_workspace_name};
use crate::base::address::InstanceAddress;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Flavor, Host};
use crate::base::value::{Value, json::encode_plain};
use crate::lang::config::Encryption;
use crate::planner::plan::Inputs;
use crate::provider::RemoteStates;
use crate::state::State;

const FAILED: &str = "Error loading remote state";

/// What `init` says when it has set up the backend and can't install the state's providers.
const PROVIDER_FAILURES: [&str; 2] =
    ["Failed to query available provider packages", "Invalid legacy provider address"];

/// A plain local state is read afresh each time. One that the tool pulled is kept until [`StateReader::forget`].
pub struct StateReader {
    settings: Settings,
    flavor: Flavor,
    disk: Mutex<Arc<Disk>>,
    inputs: Mutex<Option<Arc<Inputs>>>,
    pulled: Mutex<HashMap<Pull, Arc<OnceCell<Option<State>>>>>,
}

/// All that decides what the tool pulls.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Pull {
    origin: Origin,
    /// The value for `TF_ENCRYPTION`.
    encryption: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Backend {
        kind: String,
        config: Value,
        workspace: String,
    },
    /// A local state, which the tool only decrypts.
    File {
        name: String,
        bytes: Arc<[u8]>,
    },
}

impl StateReader {
    pub fn new(settings: Settings, flavor: Flavor, disk: Arc<Disk>) -> Self {
        let (inputs, pulled) = Default::default();
        Self { settings, flavor, disk: Mutex::new(disk), inputs, pulled }
    }

    /// From now on, takes the encryption settings from these inputs, and reads files through this disk so that they
    /// are watched.
    pub fn follow(&self, inputs: Arc<Inputs>, disk: Arc<Disk>) {
        *self.inputs.lock() = Some(inputs);
        *self.disk.lock() = disk;
    }

    pub fn forget(&self) {
        self.pulled.lock().clear();
    }

    fn encryption(&self, reader: &InstanceAddress) -> Result<Option<String>, Diagnostic> {
        let inputs = self.inputs.lock().clone();
        let (Flavor::OpenTofu, Some(inputs)) = (self.flavor, inputs) else { return Ok(None) };
        // A key in a file must stay out of recordings, which hold what the plan's own host has read.
        let host = Host { files: self.disk.lock().clone(), ..inputs.host.clone() };
        let encryption = Encryption {
            root: &inputs.config.module,
            environment: self.settings.encryption.as_deref(),
            variables: &inputs.variables,
            workspace: &inputs.workspace,
            host: &host,
        };
        encryption.for_remote_state(reader)
    }

    /// The file's name and contents.
    fn read_local(
        &self,
        config: &Json,
        workspace: &str,
    ) -> Result<(String, Arc<[u8]>), Diagnostic> {
        let mut names = config.as_object().into_iter().flat_map(|it| it.keys());
        if let Some(name) = names.find(|it| !LocalBackend::ARGUMENTS.contains(&it.as_str())) {
            let detail = format!("The local backend takes path and workspace_dir, not {name:?}.");
            return Err(Diagnostic::error("Invalid backend configuration", detail));
        }
        let path = LocalBackend::from_json(config).state_path(workspace);
        let disk = self.disk.lock().clone();
        Ok((path.display().to_string(), read_state_file(&disk, &path)?))
    }

    /// Runs `state pull` in a private directory that has nothing but this state, or its backend.
    async fn pull(&self, Pull { origin, encryption }: &Pull) -> Result<Option<State>, Diagnostic> {
        let scratch = Scratch::new(self.settings.tool(self.flavor)?, &self.settings.root)?;
        let run = |subcommand, workspace| {
            let run = scratch.run(subcommand).in_workspace(workspace);
            match encryption {
                Some(settings) => run.env("TF_ENCRYPTION", settings),
                // The user's own would take this state for the root module's.
                None => run.without_env("TF_ENCRYPTION"),
            }
        };
        let (name, workspace) = match origin {
            Origin::File { name, bytes } => {
                scratch.write("terraform.tfstate", bytes)?;
                (name.clone(), DEFAULT_WORKSPACE)
            }
            Origin::Backend { kind, config, workspace } => {
                let module =
                    json!({"terraform": {"backend": {kind: without_nulls(as_json(config))}}});
                scratch.write("main.tf.json", module.to_string().as_bytes())?;
                initialise(run("init", workspace.as_str()), kind, workspace).await?;
                (format!("The state in the {kind} backend"), workspace.as_str())
            }
        };
        parse(&name, state_in(&run("state pull", workspace).stdout(FAILED).await?))
    }
}

#[async_trait]
impl RemoteStates for StateReader {
    async fn read(
        &self,
        reader: &InstanceAddress,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<State>, Diagnostic> {
        check_workspace_name(workspace)?;
        let encryption = self.encryption(reader)?;
        let origin = if backend == "local" {
            let (name, bytes) = self.read_local(&as_json(config), workspace)?;
            if encryption.is_none() || bytes.is_empty() {
                return parse(&name, &bytes);
            }
            Origin::File { name, bytes }
        } else {
            Origin::Backend {
                kind: backend.into(),
                config: config.clone(),
                workspace: workspace.into(),
            }
        };
        let pull = Pull { origin, encryption };
        let pulled = self.pulled.lock().entry(pull.clone()).or_default().clone();
        pulled.get_or_try_init(|| self.pull(&pull)).await.cloned()
    }
}

/// Runs `init` for the backend alone. With a plugin directory it downloads no provider. It then fails on those that the
/// state names, but by then the backend is ready. Only the tool's own words tell its failures apart.
async fn initialise(init: Run, backend: &str, workspace: &str) -> Result<(), Diagnostic> {
    match init.args(["-plugin-dir=."]).stdout(FAILED).await {
        Ok(_) => Ok(()),
        Err(error) if PROVIDER_FAILURES.iter().any(|it| error.detail.contains(it)) => Ok(()),
        // This keeps `state pull` from creating the workspace.
        Err(error) if error.detail.contains("Failed to select workspace") => {
            let detail = format!("The {backend} backend has no workspace named {workspace:?}.");
            Err(Diagnostic::error("Unable to find remote state", detail)
                .hint("Check the data source's `workspace` and `config`."))
        }
        Err(error) => Err(error),
    }
}

fn as_json(config: &Value) -> Json {
    if config.is_null() { json!({}) } else { encode_plain(config) }
}

/// `None` if there is no state. Some versions of the tool print a blank state in that case, which has no lineage and no
/// outputs.
fn parse(name: &str, bytes: &[u8]) -> Result<Option<State>, Diagnostic> {
    let state = State::parse(name, bytes)?;
    Ok(Some(state).filter(|it| !it.lineage.is_empty() || !it.outputs.is_empty()))
}

/// A null stands for an argument or block that is left out.
fn without_nulls(mut config: Json) -> Json {
    if let Some(settings) = config.as_object_mut() {
        settings.retain(|_, value| !value.is_null());
    }
    config
}
