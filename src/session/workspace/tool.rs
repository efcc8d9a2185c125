//! Runs the user's own `terraform` or `tofu`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use super::{DEFAULT_WORKSPACE, Settings};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;

/// How much of the end of a failed command's messages is shown.
const MESSAGE_LINES: usize = 40;

#[derive(Clone, Debug)]
pub struct Tool {
    pub flavor: Flavor,
    path: PathBuf,
}

impl Tool {
    pub fn find(flavor: Flavor) -> Result<Self, Diagnostic> {
        let program = flavor.program();
        which::which(program).map(|path| Self { flavor, path }).map_err(|_| {
            Diagnostic::error(format!("{program} not found"), format!("{program} is not on PATH."))
                .hint(format!("Install it, or pass --tool {}.", flavor.other().program()))
        })
    }

    pub fn find_either(preferred: Flavor) -> Result<Self, Diagnostic> {
        Self::find(preferred).or_else(|missing| Self::find(preferred.other()).map_err(|_| missing))
    }

    /// What `version` prints. It blocks.
    pub fn banner(&self) -> Option<String> {
        let output = self.command().arg("version").output().ok()?;
        if output.status.success() { String::from_utf8(output.stdout).ok() } else { None }
    }

    /// Prepares a command to run in `directory`. `subcommand` may be several words, such as `state pull`.
    pub fn run(&self, directory: &Path, subcommand: &str) -> Run {
        let mut command = self.command();
        command.current_dir(directory).args(subcommand.split(' ')).arg("-no-color");
        Run { name: format!("{} {subcommand}", self.flavor.program()), command }
    }

    /// Like [`Tool::run`], in the root module's directory. OpenTofu also gets the variable flags, since its backend and
    /// encryption settings may use variables.
    pub fn run_in(&self, settings: &Settings, subcommand: &str) -> Run {
        let run = self.run(&settings.root, subcommand);
        if self.flavor == Flavor::OpenTofu { run.args(settings.variable_flags()) } else { run }
    }

    /// A saved plan as JSON.
    pub async fn show_plan(&self, settings: &Settings, file: &Path) -> Result<Vec<u8>, Diagnostic> {
        self.run_in(settings, "show -json").args([file]).stdout("Unreadable saved plan").await
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.stdin(Stdio::null()).env("CHECKPOINT_DISABLE", "1").env("TF_INPUT", "0");
        // These would add flags that we did not choose, or mix a log into the messages.
        let unwanted = |name: &str| name.starts_with("TF_CLI_ARGS") || name.starts_with("TF_LOG");
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(unwanted) {
                command.env_remove(name);
            }
        }
        command
    }
}

/// A command that is ready to run. Dropping its future ends it, with all that it started.
pub struct Run {
    name: String,
    command: Command,
}

impl Run {
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Chooses a workspace in a directory where none was ever selected.
    #[must_use]
    pub fn in_workspace(mut self, workspace: &str) -> Self {
        match workspace {
            DEFAULT_WORKSPACE => self.command.env_remove("TF_WORKSPACE"),
            named => self.command.env("TF_WORKSPACE", named),
        };
        self
    }

    /// What it printed, if it succeeded. Otherwise an error with this summary and the tool's own message.
    pub async fn stdout(self, summary: &str) -> Result<Vec<u8>, Diagnostic> {
        let name = self.name.clone();
        let output = self.output(summary).await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let text = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<&str> = text.trim().lines().collect();
        let message = lines[lines.len().saturating_sub(MESSAGE_LINES)..].join("\n");
        let detail = format!("`{name}` failed ({}).\n\n{message}", output.status);
        Err(Diagnostic::error(summary, detail.trim_end())
            .hint(format!("planscope can go on once `{name}` works.")))
    }

    /// Runs the command to its end. It is an error only if the command could not be run, not if it failed.
    pub async fn output(self, summary: &str) -> Result<Output, Diagnostic> {
        let Self { name, command } = self;
        let failed = |error| Diagnostic::error(summary, format!("`{name}` did not run: {error}."));
        let mut command = tokio::process::Command::from(command);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let child = command.spawn().map_err(failed)?;
        let mut group = Group(child.id());
        let output = child.wait_with_output().await;
        group.0 = None;
        output.map_err(failed)
    }
}

/// The process group of a running command. Dropping it kills the group.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| i32::try_from(id).ok()) {
            use nix::sys::signal::{Signal, killpg};
            let _ = killpg(nix::unistd::Pid::from_raw(leader), Signal::SIGKILL);
        }
    }
}

/// A temporary directory that only this user can enter, for what the tool insists on having in files.
pub fn private_directory() -> Result<TempDir, Diagnostic> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("planscope-").tempdir().map_err(|error| {
        Diagnostic::error("No temporary directory", format!("One could not be made: {error}."))
            .hint("Set TMPDIR to a directory that you can write to.")
    })
}
