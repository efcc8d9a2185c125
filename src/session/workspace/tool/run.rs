//! One run of the user's tool.

use std::ffi::OsStr;
use std::process::{Command, Output, Stdio};

use crate::base::diagnostic::Diagnostic;
use crate::session::workspace::DEFAULT_WORKSPACE;

/// How much of the end of a failed command's messages is shown.
const MESSAGE_LINES: usize = 40;

/// A command that is ready to run. Dropping its future ends it, with all that it started.
pub struct Run {
    name: String,
    command: Command,
}

impl Run {
    /// `name` is what messages call it.
    pub fn new(name: String, command: Command) -> Self {
        Self { name, command }
    }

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

    #[must_use]
    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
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
        let output = super::job::output(command, &name).await;
        #[cfg(not(unix))]
        let output = command.output().await;
        output.map_err(failed)
    }
}
