//! Runs the user's own `terraform` or `tofu`.

#[cfg(unix)]
mod job;
mod run;
mod scratch;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub use run::Run;
pub use scratch::{Scratch, VERSION_FILES};

use super::Settings;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;

#[derive(Clone)]
pub struct Tool {
    pub flavor: Flavor,
    path: PathBuf,
    /// Added to ours. It can hold secrets.
    environment: BTreeMap<String, String>,
}

impl Tool {
    pub fn find(flavor: Flavor) -> Result<Self, Diagnostic> {
        let program = flavor.program();
        which::which(program).map(|path| Self::at(flavor, path)).map_err(|_| {
            Diagnostic::error(format!("{program} not found"), format!("{program} is not on PATH."))
                .hint(format!("Install it, or pass --tool {}.", flavor.other().program()))
        })
    }

    /// The program of this name or path, as Terragrunt's `terraform_binary` gives it. One of another name than the
    /// tools' own is asked which it is.
    pub fn named(program: &str, directory: &Path) -> Result<Self, Diagnostic> {
        let path = which::which_in(program, std::env::var_os("PATH"), directory).map_err(|_| {
            let detail = format!("Terragrunt runs {program} here, and there is no such program.");
            Diagnostic::error(format!("{program} not found"), detail)
                .hint("Install it, or pass --tool.")
        })?;
        let tool = Self::at(Flavor::Terraform, path);
        let is_opentofu = match tool.path.file_stem().and_then(OsStr::to_str) {
            Some("terraform") => false,
            Some("tofu") => true,
            _ => tool.banner(directory).is_some_and(|it| it.contains(Flavor::OpenTofu.name())),
        };
        Ok(if is_opentofu { Self { flavor: Flavor::OpenTofu, ..tool } } else { tool })
    }

    fn at(flavor: Flavor, path: PathBuf) -> Self {
        Self { flavor, path, environment: BTreeMap::new() }
    }

    #[must_use]
    pub fn with_environment(self, environment: BTreeMap<String, String>) -> Self {
        Self { environment, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn find_either(preferred: Flavor) -> Result<Self, Diagnostic> {
        Self::find(preferred).or_else(|missing| Self::find(preferred.other()).map_err(|_| missing))
    }

    /// What `version` prints in this directory, by which a version manager's shim chooses the tool. It blocks.
    pub fn banner(&self, directory: &Path) -> Option<String> {
        let output = self.command(directory).arg("version").output().ok()?;
        if output.status.success() { String::from_utf8(output.stdout).ok() } else { None }
    }

    /// Prepares a command to run in `directory`. `subcommand` may be several words, such as `state pull`.
    pub fn run(&self, directory: &Path, subcommand: &str) -> Run {
        self.run_with_chdir(directory, directory, subcommand)
    }

    /// Like [`Tool::run`], but the tool starts in `start` and is sent to `directory` with `-chdir`.
    pub fn run_with_chdir(&self, start: &Path, directory: &Path, subcommand: &str) -> Run {
        let mut command = self.command(start);
        if start != directory {
            command.arg(["-chdir".as_ref(), directory.as_os_str()].join(OsStr::new("=")));
        }
        command.args(subcommand.split(' ')).arg("-no-color");
        Run::new(format!("{} {subcommand}", self.flavor.program()), command)
    }

    /// The `-var` and `-var-file` flags for `state pull` and `show`. OpenTofu's backend and encryption settings may use
    /// any variable. Terraform needs only `const` ones, and rejects the flags in releases that lack those.
    pub fn variable_flags(&self, settings: &Settings, has_constants: bool) -> Vec<String> {
        if has_constants || self.flavor == Flavor::OpenTofu {
            settings.variable_flags()
        } else {
            Vec::new()
        }
    }

    /// A saved plan as JSON. The configuration is not loaded, so only the tool can say whether it takes variables.
    pub async fn show_plan(&self, settings: &Settings, file: &Path) -> Result<Vec<u8>, Diagnostic> {
        let show = |flags: Vec<String>| {
            let run = self.run(&settings.root, "show -json").args(flags).args([file]);
            run.stdout("Unreadable saved plan")
        };
        match show(settings.variable_flags()).await {
            Err(error) if error.detail.contains("flag provided but not defined: -var") => {
                show(Vec::new()).await
            }
            shown => shown,
        }
    }

    fn command(&self, directory: &Path) -> Command {
        let mut command = Command::new(&self.path);
        command.current_dir(directory).envs(&self.environment);
        command.stdin(Stdio::null()).env("CHECKPOINT_DISABLE", "1").env("TF_INPUT", "0");
        Self::without_added_flags(&mut command);
        command
    }

    /// Unsets the variables that would add flags that we did not choose, or mix a log into the messages.
    pub(super) fn without_added_flags(command: &mut Command) {
        let unwanted = |name: &str| name.starts_with("TF_CLI_ARGS") || name.starts_with("TF_LOG");
        let added: Vec<_> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
        for name in std::env::vars_os().map(|(name, _)| name).chain(added) {
            if name.to_str().is_some_and(unwanted) {
                command.env_remove(name);
            }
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
