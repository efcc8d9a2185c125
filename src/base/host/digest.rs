//! Hashes files of any size without holding them in memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Stamp;

/// How much is read at a time, and so between two checks for cancellation.
const CHUNK_BYTES: u64 = 256 << 10;

pub type Digest = Arc<[u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha512,
}

impl Algorithm {
    pub fn of_bytes(self, bytes: &[u8]) -> io::Result<Digest> {
        self.of_stream(bytes, &|| false)
    }

    fn of_stream(self, stream: impl Read, is_cancelled: &dyn Fn() -> bool) -> io::Result<Digest> {
        match self {
            Self::Md5 => hash::<md5::Md5>(stream, is_cancelled),
            Self::Sha1 => hash::<sha1::Sha1>(stream, is_cancelled),
            Self::Sha256 => hash::<sha2::Sha256>(stream, is_cancelled),
            Self::Sha512 => hash::<sha2::Sha512>(stream, is_cancelled),
        }
    }
}

fn hash<H: sha2::Digest>(
    mut stream: impl Read,
    is_cancelled: &dyn Fn() -> bool,
) -> io::Result<Digest> {
    let (mut hasher, mut chunk) = (H::new(), Vec::new());
    while stream.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        if is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        hasher.update(&chunk);
        chunk.clear();
    }
    Ok(hasher.finalize()[..].into())
}

/// The digests of large files, so that each is read once and not for every instance, mode and saved edit.
#[derive(Default)]
pub struct DigestCache {
    files: Mutex<HashMap<(PathBuf, Algorithm), Slot>>,
}

/// Locked while its file is hashed, so that other threads wait for the result.
type Slot = Arc<Mutex<Option<(Stamp, Digest)>>>;

impl DigestCache {
    /// `stamp` is the file's, taken just before this call.
    pub(super) fn digest(
        &self,
        path: &Path,
        stamp: Stamp,
        algorithm: Algorithm,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Digest> {
        let slot = self.files.lock().entry((path.into(), algorithm)).or_default().clone();
        let mut slot = slot.lock();
        if let Some((known, digest)) = &*slot
            && *known == stamp
        {
            return Ok(digest.clone());
        }
        let digest = algorithm.of_stream(File::open(path)?, is_cancelled)?;
        *slot = Some((stamp, digest.clone()));
        Ok(digest)
    }
}
