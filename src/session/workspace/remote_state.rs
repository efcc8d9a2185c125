//! Reads the states that `terraform_remote_state` names.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;

use super::backend::{LocalBackend, read_state_file, state_in};
use super::tool::Scratch;
use super::{Tool, check_workspace_name};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Flavor};
use crate::base::value::{Value, json::encode_plain};
use crate::provider::RemoteStates;
use crate::state::State;

const FAILED: &str = "Error loading remote state";

/// What `init` says when it has set up the backend and can't install the state's providers.
const PROVIDER_FAILURES: [&str; 2] =
    ["Failed to query available provider packages", "Invalid legacy provider address"];

/// A local state is read afresh each time. A pulled one is kept until [`StateReader::forget`].
pub struct StateReader {
    root: PathBuf,
    flavor: Flavor,
    disk: Mutex<Arc<Disk>>,
    pulled: Mutex<HashMap<CacheKey, Arc<OnceCell<Option<State>>>>>,
}

/// The backend, its settings and the workspace.
type CacheKey = (String, Value, String);

impl StateReader {
    pub fn new(root: PathBuf, flavor: Flavor, disk: Arc<Disk>) -> Self {
        Self { root, flavor, disk: Mutex::new(disk), pulled: Mutex::default() }
    }

    /// Reads local states through this disk from now on, so that their files are watched.
    pub fn use_disk(&self, disk: Arc<Disk>) {
        *self.disk.lock() = disk;
    }

    pub fn forget(&self) {
        self.pulled.lock().clear();
    }

    fn read_local(&self, config: &Json, workspace: &str) -> Result<Option<State>, Diagnostic> {
        let mut names = config.as_object().into_iter().flat_map(|it| it.keys());
        if let Some(name) = names.find(|it| !LocalBackend::ARGUMENTS.contains(&it.as_str())) {
            let detail = format!("The local backend takes path and workspace_dir, not {name:?}.");
            return Err(Diagnostic::error("Invalid backend configuration", detail));
        }
        let path = LocalBackend::from_json(config).state_path(workspace);
        let disk = self.disk.lock().clone();
        parse(&path.display().to_string(), &read_state_file(&disk, &path)?)
    }

    /// Initialises an otherwise empty directory with this backend, and pulls from there.
    async fn pull(
        &self,
        backend: &str,
        config: Json,
        workspace: &str,
    ) -> Result<Option<State>, Diagnostic> {
        let scratch = Scratch::new(Tool::find(self.flavor)?, &self.root)?;
        let module = json!({"terraform": {"backend": {backend: without_nulls(config)}}});
        scratch.write("main.tf.json", module.to_string().as_bytes())?;
        let run = |subcommand| scratch.run(subcommand).in_workspace(workspace);
        // With a plugin directory, `init` downloads no provider. It then fails on those that the state names, but by
        // then the backend is ready. Only the tool's own words tell its failures apart.
        match run("init").args(["-plugin-dir=."]).stdout(FAILED).await {
            Ok(_) => {}
            Err(error) if PROVIDER_FAILURES.iter().any(|it| error.detail.contains(it)) => {}
            // This keeps `state pull` from creating the workspace.
            Err(error) if error.detail.contains("Failed to select workspace") => {
                let detail = format!("The {backend} backend has no workspace named {workspace:?}.");
                return Err(Diagnostic::error("Unable to find remote state", detail)
                    .hint("Check the data source's `workspace` and `config`."));
            }
            Err(error) => return Err(error),
        }
        let pulled = run("state pull").stdout(FAILED).await?;
        parse(&format!("The state in the {backend} backend"), state_in(&pulled))
    }
}

#[async_trait]
impl RemoteStates for StateReader {
    async fn read(
        &self,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<State>, Diagnostic> {
        check_workspace_name(workspace)?;
        let settings = if config.is_null() { json!({}) } else { encode_plain(config) };
        if backend == "local" {
            return self.read_local(&settings, workspace);
        }
        let key = (backend.into(), config.clone(), workspace.into());
        let pulled = self.pulled.lock().entry(key).or_default().clone();
        pulled.get_or_try_init(|| self.pull(backend, settings, workspace)).await.cloned()
    }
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
