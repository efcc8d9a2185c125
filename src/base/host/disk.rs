//! The real file system. Every access is recorded, together with its result.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::{Entry, EntryKind, Files, Snapshot};
use crate::base::limits;

/// For a larger file only the size and modification time are recorded, so that hashing many archives does not keep them
/// all in memory.
const KEPT_BYTES: u64 = 1 << 20;

/// Reads files and records each access. The records tell which directories to watch, whether anything has changed since
/// it was read, and which files a recording must include.
pub struct Disk {
    root: PathBuf,
    /// The result of each access, as it was the first time.
    observations: Mutex<BTreeMap<(PathBuf, Request), Observation>>,
    /// Selects the entries of a directory listing that are recorded.
    is_relevant: fn(&str) -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Request {
    Read,
    List,
    Kind,
}

#[derive(Clone, PartialEq)]
enum Observation {
    Bytes(Arc<[u8]>),
    Large(u64, Option<SystemTime>),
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
        Self { root: root.into(), observations: Mutex::default(), is_relevant }
    }

    /// Like [`Files::read`], up to [`limits::DOCUMENT_BYTES`].
    pub fn read_document(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.read_up_to(path, limits::DOCUMENT_BYTES)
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

    /// Copies every recorded file and listing into a snapshot.
    pub fn copy_into(&self, snapshot: &mut Snapshot) -> io::Result<()> {
        for ((path, _), observed) in self.observations.lock().iter() {
            match observed {
                Observation::Bytes(bytes) => snapshot.add_file(path, bytes.clone()),
                Observation::Large(..) => {
                    let bytes = read_bounded(&self.root.join(path), limits::FILE_BYTES)?;
                    snapshot.add_file(path, bytes.into());
                }
                Observation::Entries(entries) => snapshot.add_listing(path, entries),
                Observation::Kind(kind) => snapshot.add_kind(path, *kind),
                Observation::Error(_) => {}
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
            Request::List => observed(&entries(&full), |entries| self.relevant_entries(entries)),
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
            Some(Observation::Large(metadata.len(), metadata.modified().ok()))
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

fn kind_of(metadata: &fs::Metadata) -> EntryKind {
    if metadata.is_file() {
        EntryKind::File
    } else if metadata.is_dir() {
        EntryKind::Directory
    } else {
        EntryKind::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(disk: &Disk) -> Vec<String> {
        disk.changes().iter().map(|path| path.display().to_string()).collect()
    }

    #[test]
    fn only_what_was_asked_about_counts_as_changed() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        write("main.tf", "one");
        let disk = Disk::with_name_filter(folder.path(), |name| name.ends_with(".tf"));
        disk.read("main.tf".as_ref()).unwrap();
        disk.list(".".as_ref()).unwrap();
        disk.kind("later".as_ref()).unwrap_err();

        write("main.tf", "one");
        write("main.tf.swp", "");
        assert_eq!(changes(&disk), [""; 0]);

        write("main.tf", "two");
        write("new.tf", "");
        write("later", "");
        assert_eq!(changes(&disk), [".", "later", "main.tf"]);
        disk.accept(&disk.changes());
        assert_eq!(changes(&disk), [""; 0]);
    }

    #[test]
    fn a_snapshot_answers_as_the_disk_did_through_json() {
        let folder = tempfile::tempdir().unwrap();
        let large = vec![0xff; KEPT_BYTES as usize + 1];
        fs::write(folder.path().join("large"), &large).unwrap();
        fs::write(folder.path().join("text"), "é\r\n").unwrap();
        fs::write(folder.path().join("unread"), "secret").unwrap();
        let disk = Disk::new(folder.path());
        disk.read("large".as_ref()).unwrap();
        disk.read("./text".as_ref()).unwrap();
        let listed = disk.list(".".as_ref()).unwrap();

        let mut snapshot = Snapshot::default();
        disk.copy_into(&mut snapshot).unwrap();
        let snapshot: Snapshot =
            serde_json::from_str(&serde_json::to_string(&snapshot).unwrap()).unwrap();
        assert_eq!(*snapshot.read("large".as_ref()).unwrap(), *large);
        assert_eq!(*snapshot.read("text".as_ref()).unwrap(), *"é\r\n".as_bytes());
        assert_eq!(snapshot.list("".as_ref()).unwrap(), listed);
        assert!(snapshot.read(&folder.path().join("unread")).is_err());
    }

    #[test]
    fn a_file_over_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "12345").unwrap();
        assert_eq!(read_bounded(file.path(), 5).unwrap(), b"12345");
        assert_eq!(read_bounded(file.path(), 4).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
