//! Files in the user's cache folder. Anything wrong with one makes it a miss, and a failed write is no error.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use sha2::{Digest, Sha256};

/// Raise it when what any entry holds changes.
const FORMAT: &[u8] = b"1";

/// One file, holding a checksum and the contents. The checksum also covers the circumstances in which the
/// contents are true, so one comparison finds both damage and staleness.
pub struct Entry {
    path: PathBuf,
    circumstances: Vec<u8>,
}

impl Entry {
    pub fn new(cache_dir: &Path, kind: &str, subject: &[u8], circumstances: &[u8]) -> Self {
        let name = hex::encode(Sha256::digest(subject));
        let circumstances = Sha256::digest([FORMAT, name.as_bytes(), circumstances].concat());
        Self { path: cache_dir.join(kind).join(name), circumstances: circumstances.to_vec() }
    }

    pub fn read(&self) -> Option<Bytes> {
        let file = Bytes::from(fs::read(&self.path).ok()?);
        let (checksum, contents) = file.split_first_chunk()?;
        if *checksum == self.checksum(contents) { Some(file.slice_ref(contents)) } else { None }
    }

    pub fn write(&self, contents: &[u8]) {
        _ = self.replace(contents);
    }

    /// By renaming, so that another run sees the old file or the new one.
    fn replace(&self, contents: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&self.checksum(contents))?;
        file.write_all(contents)?;
        file.persist(&self.path)?;
        Ok(())
    }

    fn checksum(&self, contents: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.circumstances).chain_update(contents).finalize().into()
    }
}
