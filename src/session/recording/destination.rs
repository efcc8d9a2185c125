//! Writes a recording whole or not at all, for its owner's eyes alone.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Recording;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;

/// Reserved before planning, so that a bad path costs no time. Dropping it leaves nothing behind.
pub struct Destination {
    path: PathBuf,
}

impl Destination {
    pub fn reserve(path: &Path) -> Result<Self, Diagnostic> {
        let destination = Self { path: path.into() };
        if path.exists() && !is_replaceable(path) {
            let detail = format!("{} exists, and is not a recording.", path.display());
            return Err(Diagnostic::error("Recording not saved", detail)
                .hint("Choose another name, or remove it first."));
        }
        // Not kept: `fileset` must not find it while the plans run.
        destination.temporary().map_err(|error| destination.failed(&error))?;
        Ok(destination)
    }

    pub fn save(self, recording: &Recording) -> Result<(), Diagnostic> {
        let write = || {
            let mut out = BufWriter::new(self.temporary()?);
            serde_json::to_writer(&mut out, recording)?;
            out.write_all(b"\n")?;
            let file = out.into_inner()?;
            if file.as_file().metadata()?.len() > limits::DOCUMENT_BYTES {
                let limit = limits::DOCUMENT_BYTES >> 20;
                return Err(io::Error::other(format!("it is over the limit of {limit} MiB")));
            }
            file.as_file().sync_all()?;
            file.persist(&self.path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| self.failed(&error))
    }

    /// Beside the destination, since a rename can't cross file systems. Its mode is 0600.
    fn temporary(&self) -> io::Result<NamedTempFile> {
        let directory = self.path.parent().unwrap_or(".".as_ref());
        directory.metadata()?;
        tempfile::Builder::new().prefix(".planscope-").tempfile_in(directory)
    }

    fn failed(&self, error: &io::Error) -> Diagnostic {
        let detail = format!("{} can't be written: {error}.", self.path.display());
        Diagnostic::error("Recording not saved", detail)
    }
}

/// A slip of the keyboard must not replace a state or a source file.
fn is_replaceable(path: &Path) -> bool {
    let mut start = Vec::new();
    let mut read = || File::open(path)?.take(64).read_to_end(&mut start);
    path.is_file()
        && read().is_ok()
        && (start.is_empty() || String::from_utf8_lossy(&start).contains("\"planscope_recording\""))
}
