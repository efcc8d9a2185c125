//! Runs the tool on a configuration of our own, in a private directory.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Run, Tool, private_directory};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::read_bounded;
use crate::base::limits;

/// The files by which tfenv, tofuenv and tenv choose a version.
pub const VERSION_FILES: [&str; 3] = [".terraform-version", ".opentofu-version", ".tool-versions"];

/// A version manager's shim must choose the same tool here as in the user's root module. Most go by the directory that
/// they start in, so the tool starts in that module and is sent here with `-chdir`. Those that follow `-chdir` find
/// copies of the module's version files.
pub struct Scratch {
    tool: Tool,
    root: PathBuf,
    directory: TempDir,
}

impl Scratch {
    pub fn new(tool: Tool, root: &Path) -> Result<Self, Diagnostic> {
        let scratch = Self { tool, root: root.into(), directory: private_directory()? };
        for name in VERSION_FILES {
            let read = |directory: &Path| read_bounded(&directory.join(name), limits::FILE_BYTES);
            if let Some(nearest) = root.ancestors().find_map(|it| read(it).ok()) {
                scratch.write(name, &nearest)?;
            }
        }
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn write(&self, name: &str, contents: &[u8]) -> Result<(), Diagnostic> {
        std::fs::write(self.directory.path().join(name), contents).map_err(|error| {
            Diagnostic::error("No temporary file", format!("{name} can't be written: {error}."))
                .hint("Set TMPDIR to a directory that has room.")
        })
    }

    pub fn run(&self, subcommand: &str) -> Run {
        let run = self.tool.run_with_chdir(&self.root, self.directory.path(), subcommand);
        run.env("TF_DATA_DIR", ".terraform")
    }
}
