//! A working directory as `init` left it: whether it is Terraform's or OpenTofu's, which workspace is selected, and
//! where its state is.

mod backend;
mod backend_summary;
mod core_version;
mod flavor;
mod invocation;
mod locks;
mod remote_state;
mod scripts;
mod shared;
mod state_id;
mod team_file;
pub mod terminal;
pub mod terragrunt;
mod tool;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use backend::{StateDocument, StateRevision, StateSource, remote_variables_note};
pub use core_version::{core_version, is_version, release_note};
pub use flavor::detect_flavor;
pub use invocation::Invocation;
pub use locks::check_locked_versions;
pub use remote_state::StateReader;
pub use scripts::scripts_skipping_refresh;
pub use shared::Shared;
pub use state_id::{StateId, resolved};
pub use tool::{Run, Scratch, Tool, private_directory};

use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Files, Flavor, short_name};
use crate::lang::config::Assignment;

pub const DEFAULT_WORKSPACE: &str = "default";

/// What the command line and the environment say about a working directory.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The root module's directory, absolute. Like `cwd`, it may lead through symbolic links.
    pub root: PathBuf,
    /// Where the command was started.
    pub cwd: PathBuf,
    pub home: Option<PathBuf>,
    /// `TF_DATA_DIR`, or `.terraform`. A relative path starts at `root`.
    pub data_dir: PathBuf,
    /// `TF_WORKSPACE`.
    pub workspace: Option<String>,
    /// `-state`.
    pub state: Option<PathBuf>,
    /// `--tool`.
    pub flavor: Option<Flavor>,
    /// `--core-version` or `PLANSCOPE_CORE_VERSION`.
    pub core_version: Option<String>,
    /// `TF_ENCRYPTION`. It can hold keys.
    pub encryption: Option<String>,
    /// Variable assignments from the environment and the flags, lowest precedence first.
    pub assignments: Vec<Assignment>,
    /// How Terragrunt runs it. Then `root` is Terragrunt's copy, and the unit adds to `assignments`.
    pub unit: Option<Arc<terragrunt::Unit>>,
    /// Set while it is planned together with other roots.
    pub shared: Option<Arc<Shared>>,
}

impl Settings {
    /// A directory with no flags and nothing from the environment.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self {
            cwd: root.clone(),
            root,
            home: None,
            data_dir: ".terraform".into(),
            workspace: None,
            state: None,
            flavor: None,
            core_version: None,
            encryption: None,
            assignments: Vec::new(),
            unit: None,
            shared: None,
        }
    }

    /// The directory that the user knows it by. The names of its files start there.
    pub fn directory(&self) -> &Path {
        self.unit.as_ref().map_or(&self.root, |unit| &unit.description.directory)
    }

    /// The program to run here.
    pub fn tool(&self, flavor: Flavor) -> Result<Tool, Diagnostic> {
        let (tool, mut added) = match &self.unit {
            Some(unit) => (unit.tool().clone(), unit.environment().clone()),
            None => (Tool::find(flavor)?, BTreeMap::new()),
        };
        added.extend(self.workspace.clone().map(|name| ("TF_WORKSPACE".into(), name)));
        Ok(tool.with_environment(added))
    }

    /// The directory's last two names: `shop/prod`.
    pub fn title(&self) -> String {
        short_name(self.directory())
    }

    /// The workspace's name: `TF_WORKSPACE` if it is set (case `life-workspace-env`), or else what `workspace select`
    /// chose (case `life-workspace-selected`), or else `default`.
    pub fn selected_workspace(&self, files: &dyn Files) -> Result<String, Diagnostic> {
        let selected = || {
            let bytes = files.read(&self.data_dir.join("environment")).ok()?;
            Some(String::from_utf8_lossy(&bytes).trim().to_owned()).filter(|name| !name.is_empty())
        };
        let name = self.workspace.clone().or_else(selected);
        let name = name.unwrap_or_else(|| DEFAULT_WORKSPACE.into());
        check_workspace_name(&name)?;
        Ok(name)
    }

    /// The assignments as flags for the user's own tool, which inherits `TF_VAR_*` by itself.
    pub fn variable_flags(&self) -> Vec<String> {
        let flag = |assignment: &Assignment| match assignment {
            Assignment::Environment { .. } | Assignment::Override { .. } | Assignment::Input(_) => {
                None
            }
            Assignment::Flag { name, text } => Some(format!("-var={name}={text}")),
            Assignment::File(path) => Some(format!("-var-file={}", path.display())),
        };
        self.assignments.iter().filter_map(flag).collect()
    }
}

/// Whether the directory has a module's files.
pub fn holds_configuration(directory: &Path) -> bool {
    std::fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .any(|it| is_configuration_file(&it.path()))
}

pub fn is_configuration_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with('.')
        && [".tf", ".tf.json", ".tofu", ".tofu.json"].iter().any(|it| name.ends_with(it))
}

/// This process's environment, as text.
pub fn environment() -> BTreeMap<String, String> {
    let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

/// A name becomes part of a path or a URL, so it may hold only what needs no escaping there.
fn check_workspace_name(name: &str) -> Result<(), Diagnostic> {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c)) {
        return Ok(());
    }
    let detail = format!("{name:?} holds a character that a workspace's name can't have.");
    Err(Diagnostic::error("Invalid workspace name", detail)
        .hint("Check TF_WORKSPACE, or select a workspace again."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::host::Snapshot;

    #[test]
    fn the_environment_wins_over_the_selected_workspace() {
        let files = Snapshot::of([("data/environment", "staging\r\n")]);
        for (data_dir, variable, want) in [
            (".terraform", None, Some("default")),
            ("data", None, Some("staging")),
            ("data", Some("prod"), Some("prod")),
            ("data", Some("../prod"), None),
        ] {
            let (data_dir, workspace) = (data_dir.into(), variable.map(String::from));
            let settings = Settings { data_dir, workspace, ..Settings::new("/w") };
            assert_eq!(settings.selected_workspace(&files).ok().as_deref(), want);
        }
    }
}
