//! Providers that run from a developer's own build, in place of what `init` installed.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Checked;
use super::package::is_program;
use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;

/// Two are equal while the configuration names the same folder and the program in it has not been built again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DevOverride {
    /// As written.
    folder: PathBuf,
    build: Result<Build, io::ErrorKind>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Build {
    program: PathBuf,
    modified: SystemTime,
    size: u64,
}

impl DevOverride {
    /// A relative folder starts at `root`.
    pub fn find(root: &Path, source: &ProviderSource, folder: PathBuf) -> Self {
        let build = find_build(&root.join(&folder), &source.name).map_err(|error| error.kind());
        Self { folder, build }
    }

    pub(super) fn check(&self, source: &ProviderSource) -> Result<Checked, Diagnostic> {
        let build = self.build.as_ref().map_err(|error| {
            let detail = format!(
                "dev_overrides takes provider {source} from {}, where terraform-provider-{} can't \
                 be read: {error}.",
                self.folder.display(),
                source.name
            );
            Diagnostic::error("Failed to load plugin schemas", detail)
                .hint("Build it there, or remove the override from the CLI configuration.")
        })?;
        Ok(Checked { program: build.program.clone(), id: source.to_string(), is_release: false })
    }
}

/// The folder may be all of `~/go/bin`, so nothing else in it is looked at.
fn find_build(folder: &Path, provider_name: &str) -> io::Result<Build> {
    let entries = fs::read_dir(folder)?.flatten();
    let programs =
        entries.filter(|it| is_program(&it.file_name().to_string_lossy(), provider_name));
    let program = programs.map(|it| it.path()).filter(|it| it.is_file()).min();
    let program = program.ok_or(io::ErrorKind::NotFound)?;
    let metadata = fs::metadata(&program)?;
    Ok(Build { program, modified: metadata.modified()?, size: metadata.len() })
}

/// Terraform lists every override, whether or not the workspace uses that provider.
pub fn warning(overrides: &BTreeMap<ProviderSource, DevOverride>) -> Option<Diagnostic> {
    if overrides.is_empty() {
        return None;
    }
    let line = |(source, it): (_, &DevOverride)| format!("\n  {source} in {}", it.folder.display());
    let detail = format!(
        "The CLI configuration takes these providers from local builds, so the plan may not be \
         that of any release:{}",
        overrides.iter().map(line).collect::<String>()
    );
    Some(Diagnostic::warning("Provider development overrides are in effect", detail))
}
