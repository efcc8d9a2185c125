//! Files in memory, laid over other files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{Algorithm, Digest, Entry, EntryKind, Files, clean};

/// Reads the given contents at the given paths, and the files below everywhere else. Nothing is written.
pub struct Overlay {
    below: Arc<dyn Files>,
    files: BTreeMap<PathBuf, Arc<[u8]>>,
}

impl Overlay {
    pub fn new(below: Arc<dyn Files>, files: &BTreeMap<PathBuf, Arc<[u8]>>) -> Self {
        let files = files
            .iter()
            .map(|(name, bytes)| (clean(&below.path_of(name)), bytes.clone()))
            .collect();
        Self { below, files }
    }

    /// The entries that the overlaid files add to a directory.
    fn entries_in(&self, directory: &Path) -> Vec<Entry> {
        let directory = clean(directory);
        let entry = |path: &PathBuf| {
            let mut rest = path.strip_prefix(&directory).ok()?.components();
            let Component::Normal(name) = rest.next()? else { return None };
            let kind = if rest.next().is_some() { EntryKind::Directory } else { EntryKind::File };
            Some(Entry { name: name.to_string_lossy().into_owned(), kind })
        };
        self.files.keys().filter_map(entry).collect()
    }
}

impl Files for Overlay {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.files.get(&clean(path)).map_or_else(|| self.below.read(path), |it| Ok(it.clone()))
    }

    fn digest(
        &self,
        path: &Path,
        algorithm: Algorithm,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Digest> {
        match self.files.get(&clean(path)) {
            Some(bytes) => algorithm.of_bytes(bytes),
            None => self.below.digest(path, algorithm, is_cancelled),
        }
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = self.entries_in(path);
        match self.below.list(path) {
            Ok(below) => entries.extend(below),
            Err(error) if entries.is_empty() => return Err(error),
            Err(_) => {}
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        Ok(entries)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        if self.files.contains_key(&clean(path)) {
            Ok(EntryKind::File)
        } else if self.entries_in(path).is_empty() {
            self.below.kind(path)
        } else {
            Ok(EntryKind::Directory)
        }
    }

    fn name_of(&self, path: &str) -> String {
        self.below.name_of(path)
    }

    fn path_of(&self, name: &Path) -> PathBuf {
        self.below.path_of(name)
    }
}
