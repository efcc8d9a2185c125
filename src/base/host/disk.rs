//! The real file system. Every access is recorded, together with its result.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Algorithm, Digest, DigestCache, Entry, EntryKind, Files, Snapshot, Stamp};
use crate::base::limits;

/// A larger file is watched by its [`Stamp`], so that it is neither kept in memory nor read again to find a change.
const KEPT_BYTES: u64 = 1 << 20;

/// Reads files and records each access. The records tell which directories to watch, whether anything has changed since
/// it was read, and which files a recording must include.
pub struct Disk {
    root: PathBuf,
    /// The result of each access, as it was the first time.
    observations: Mutex<BTreeMap<(PathBuf, Request), Observation>>,
    /// Selects the entries of a directory listing that are recorded.
    is_relevant: fn(&str) -> bool,
    /// The first digest that was given for each file, for a recording.
    digests: Mutex<BTreeMap<(PathBuf, Algorithm), Digest>>,
    digest_cache: Arc<DigestCache>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Request {
    Read,
    Digest(Algorithm),
    List,
    Kind,
    Stamp,
}

#[derive(Clone, PartialEq)]
enum Observation {
    Bytes(Arc<[u8]>),
    Digest(Digest),
    Stamp(Stamp),
    Entries(Vec<Entry>),
    Kind(EntryKind),
    Error(io::ErrorKind),
}

impl Disk {
    pub fn new(root: &Path) -> Self {
        Self::with_name_filter(root, |_| true)
    }

    /// Like [`Disk::new`], but a directory's listing counts as changed only if an entry that passes the filter is added
    /// or removed.
    pub fn with_name_filter(root: &Path, is_relevant: fn(&str) -> bool) -> Self {
        let (observations, digests, digest_cache) = Default::default();
        Self { root: root.into(), observations, is_relevant, digests, digest_cache }
    }

    /// Shares the digests of large files with other disks.
    #[must_use]
    pub fn with_digest_cache(self, digest_cache: Arc<DigestCache>) -> Self {
        Self { digest_cache, ..self }
    }

    /// Like [`Files::read`], up to [`limits::DOCUMENT_BYTES`].
    pub fn read_document(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.read_up_to(path, limits::DOCUMENT_BYTES)
    }

    /// The file's stamp. From now on any write to it counts as a change, even one of the same contents.
    pub fn stamp(&self, path: &Path) -> Option<Stamp> {
        let found = stamp(&self.root.join(path));
        self.record(path, Request::Stamp, observed(&found, |it| Observation::Stamp(*it)));
        found.ok()
    }

    /// The paths that have changed since they were first accessed.
    pub fn changes(&self) -> BTreeSet<PathBuf> {
        let observations = self.observations.lock().clone();
        let changed = observations
            .into_iter()
            .filter(|((path, request), observed)| self.observe(path, *request) != *observed);
        changed.map(|((path, _), _)| path).collect()
    }

    /// Records the current state of these paths, so that they no longer count as changed.
    pub fn accept(&self, paths: &BTreeSet<PathBuf>) {
        for ((path, request), observed) in self.observations.lock().iter_mut() {
            if paths.contains(path) {
                *observed = self.observe(path, *request);
            }
        }
    }

    /// The directories to watch for changes to any recorded path. Editors save by renaming, so watching the files
    /// themselves would miss changes.
    pub fn directories(&self) -> BTreeSet<PathBuf> {
        let requests: Vec<_> = self.observations.lock().keys().cloned().collect();
        let mut directories = BTreeSet::new();
        for (path, request) in requests {
            let path = self.root.join(path);
            for path in [fs::canonicalize(&path).ok(), Some(path)].into_iter().flatten() {
                let mut around = path.ancestors().skip(usize::from(request != Request::List));
                directories.extend(around.find_map(|it| fs::canonicalize(it).ok()));
            }
        }
        directories
    }

    /// Copies every recorded file, digest and listing into a snapshot.
    pub fn copy_into(&self, snapshot: &mut Snapshot) -> io::Result<()> {
        for ((path, algorithm), digest) in self.digests.lock().iter() {
            snapshot.add_digest(path, *algorithm, digest);
        }
        for ((path, request), observed) in self.observations.lock().iter() {
            match observed {
                Observation::Bytes(bytes) => snapshot.add_file(path, bytes.clone()),
                Observation::Stamp(_) if *request == Request::Read => {
                    let bytes = read_bounded(&self.root.join(path), limits::FILE_BYTES)?;
                    snapshot.add_file(path, bytes.into());
                }
                Observation::Entries(entries) => snapshot.add_listing(path, entries),
                Observation::Kind(kind) => snapshot.add_kind(path, *kind),
                Observation::Digest(_) | Observation::Stamp(_) | Observation::Error(_) => {}
            }
        }
        Ok(())
    }

    fn read_up_to(&self, path: &Path, limit: u64) -> io::Result<Arc<[u8]>> {
        let full = self.root.join(path);
        let large = large_file(&full);
        let read = read_bounded(&full, limit).map(Arc::<[u8]>::from);
        let observed =
            large.unwrap_or_else(|| observed(&read, |bytes| Observation::Bytes(bytes.clone())));
        self.record(path, Request::Read, observed);
        read
    }

    fn record(&self, path: &Path, request: Request, observed: Observation) {
        self.observations.lock().entry((path.into(), request)).or_insert(observed);
    }

    fn observe(&self, path: &Path, request: Request) -> Observation {
        let full = self.root.join(path);
        match request {
            Request::Read => large_file(&full).unwrap_or_else(|| {
                observed(&read_bounded(&full, KEPT_BYTES), |bytes| {
                    Observation::Bytes(bytes[..].into())
                })
            }),
            Request::Digest(algorithm) => large_file(&full).unwrap_or_else(|| {
                let digest = read_bounded(&full, KEPT_BYTES).and_then(|it| algorithm.of_bytes(&it));
                observed(&digest, |it| Observation::Digest(it.clone()))
            }),
            Request::List => observed(&entries(&full), |entries| self.relevant_entries(entries)),
            Request::Stamp => observed(&stamp(&full), |it| Observation::Stamp(*it)),
            Request::Kind => observed(&kind(&full), |kind| Observation::Kind(*kind)),
        }
    }

    fn relevant_entries(&self, entries: &[Entry]) -> Observation {
        Observation::Entries(
            entries.iter().filter(|it| (self.is_relevant)(&it.name)).cloned().collect(),
        )
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.read_up_to(path, limits::FILE_BYTES)
    }

    fn digest(
        &self,
        path: &Path,
        algorithm: Algorithm,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Digest> {
        let full = self.root.join(path);
        let large = large_file(&full);
        let digest = match large {
            Some(Observation::Stamp(stamp)) => {
                self.digest_cache.digest(&full, stamp, algorithm, is_cancelled)
            }
            // The limit still holds for a pipe or a device, which may never end.
            _ => read_bounded(&full, limits::FILE_BYTES).and_then(|it| algorithm.of_bytes(&it)),
        };
        let observed =
            large.unwrap_or_else(|| observed(&digest, |it| Observation::Digest(it.clone())));
        self.record(path, Request::Digest(algorithm), observed);
        digest.inspect(|it| {
            self.digests.lock().entry((path.into(), algorithm)).or_insert_with(|| it.clone());
        })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let listed = entries(&self.root.join(path));
        self.record(
            path,
            Request::List,
            observed(&listed, |entries| self.relevant_entries(entries)),
        );
        listed
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let found = kind(&self.root.join(path));
        self.record(path, Request::Kind, observed(&found, |kind| Observation::Kind(*kind)));
        found
    }
}

/// Reads a whole file, pipe or device, unless it holds more than `limit` bytes.
pub fn read_bounded(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        let message = format!("it is larger than the limit of {} MiB", limit >> 20);
        io::Error::new(io::ErrorKind::FileTooLarge, message)
    };
    let file = fs::File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

fn observed<T>(result: &io::Result<T>, found: impl FnOnce(&T) -> Observation) -> Observation {
    result.as_ref().map_or_else(|error| Observation::Error(error.kind()), found)
}

/// What to record for a file whose contents are not kept: a large file, or a pipe or device, which could block or lose
/// its data if read again. `None` for anything else.
fn large_file(path: &Path) -> Option<Observation> {
    let metadata = fs::metadata(path).ok()?;
    match kind_of(&metadata) {
        EntryKind::Other => Some(Observation::Kind(EntryKind::Other)),
        EntryKind::File if metadata.len() > KEPT_BYTES => {
            Some(Observation::Stamp(Stamp::of(&metadata)))
        }
        EntryKind::File | EntryKind::Directory => None,
    }
}

fn entries(path: &Path) -> io::Result<Vec<Entry>> {
    let entry = |entry: fs::DirEntry| Entry {
        name: entry.file_name().to_string_lossy().into_owned(),
        kind: kind(&entry.path()).unwrap_or(EntryKind::Other),
    };
    let mut entries =
        fs::read_dir(path)?.map(|it| it.map(entry)).collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

fn kind(path: &Path) -> io::Result<EntryKind> {
    fs::metadata(path).map(|metadata| kind_of(&metadata))
}

fn stamp(path: &Path) -> io::Result<Stamp> {
    fs::metadata(path).map(|metadata| Stamp::of(&metadata))
}

fn kind_of(metadata: &fs::Metadata) -> EntryKind {
    if metadata.is_file() {
        EntryKind::File
    } else if metadata.is_dir() {
        EntryKind::Directory
    } else {
        EntryKind::Other
    }
}
