//! Files held in memory: a recording's, or a test's. Nothing here reaches the disk.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{Algorithm, Digest, Entry, EntryKind, Files, clean};

/// An in-memory file system. Any path that was not added is reported as not found.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    contents: BTreeMap<PathBuf, Contents>,
    listings: BTreeMap<PathBuf, BTreeMap<String, EntryKind>>,
    /// Paths known to exist, whose contents may never have been read.
    kinds: BTreeMap<PathBuf, EntryKind>,
    /// The digests of files that were hashed. Their contents are held only if they were also read.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    digests: BTreeMap<PathBuf, BTreeMap<Algorithm, Hex>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Hex(#[serde(with = "hex")] Vec<u8>);

impl Snapshot {
    /// A snapshot of these names and contents, with listings for their parent directories.
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut snapshot = Self::default();
        for (name, text) in files {
            let path = clean(name.as_ref());
            snapshot.add_file(&path, text.as_bytes().into());
            for (inner, outer) in path.ancestors().zip(path.ancestors().skip(1)) {
                let name = inner.iter().next_back().unwrap_or_default().to_string_lossy().into();
                let kind = if inner == path { EntryKind::File } else { EntryKind::Directory };
                snapshot.add_listing(outer, &[Entry { name, kind }]);
            }
        }
        snapshot
    }

    pub fn add_file(&mut self, path: &Path, bytes: Arc<[u8]>) {
        self.contents.insert(clean(path), Contents(bytes));
    }

    pub fn add_digest(&mut self, path: &Path, algorithm: Algorithm, digest: &[u8]) {
        self.digests.entry(clean(path)).or_default().insert(algorithm, Hex(digest.into()));
    }

    pub fn remove_file(&mut self, path: &Path) {
        let path = clean(path);
        self.contents.remove(&path);
        self.kinds.remove(&path);
        self.digests.remove(&path);
        let listing = path.parent().and_then(|it| self.listings.get_mut(it));
        if let Some((listing, name)) = listing.zip(path.file_name()) {
            listing.remove(&*name.to_string_lossy());
        }
    }

    pub fn add_listing(&mut self, path: &Path, entries: &[Entry]) {
        let listing = self.listings.entry(clean(path)).or_default();
        listing.extend(entries.iter().map(|entry| (entry.name.clone(), entry.kind)));
    }

    pub fn add_kind(&mut self, path: &Path, kind: EntryKind) {
        self.kinds.insert(clean(path), kind);
    }

    /// The files whose contents it holds.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.contents.keys().map(PathBuf::as_path)
    }
}

impl Files for Snapshot {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let Contents(bytes) = self.contents.get(&clean(path)).ok_or(io::ErrorKind::NotFound)?;
        Ok(bytes.clone())
    }

    fn digest(
        &self,
        path: &Path,
        algorithm: Algorithm,
        _: &dyn Fn() -> bool,
    ) -> io::Result<Digest> {
        match self.digests.get(&clean(path)).and_then(|it| it.get(&algorithm)) {
            Some(Hex(digest)) => Ok(digest[..].into()),
            None => algorithm.of_bytes(&self.read(path)?),
        }
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let listing = self.listings.get(&clean(path)).ok_or(io::ErrorKind::NotFound)?;
        Ok(listing.iter().map(|(name, &kind)| Entry { name: name.clone(), kind }).collect())
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let path = clean(path);
        match self.kinds.get(&path) {
            Some(kind) => Ok(*kind),
            None if self.contents.contains_key(&path) => Ok(EntryKind::File),
            None if self.digests.contains_key(&path) => Ok(EntryKind::File),
            None if self.listings.contains_key(&path) => Ok(EntryKind::Directory),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Encoded", try_from = "Encoded")]
struct Contents(Arc<[u8]>);

/// Text stays text, so that a person can review a recording before sharing it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoded {
    Text(String),
    Base64(String),
}

impl From<Contents> for Encoded {
    fn from(Contents(bytes): Contents) -> Self {
        match str::from_utf8(&bytes) {
            Ok(text) => Self::Text(text.into()),
            Err(_) => Self::Base64(BASE64_STANDARD.encode(bytes)),
        }
    }
}

impl TryFrom<Encoded> for Contents {
    type Error = base64::DecodeError;

    fn try_from(encoded: Encoded) -> Result<Self, Self::Error> {
        Ok(Self(match encoded {
            Encoded::Text(text) => text.into_bytes().into(),
            Encoded::Base64(text) => BASE64_STANDARD.decode(text)?.into(),
        }))
    }
}
