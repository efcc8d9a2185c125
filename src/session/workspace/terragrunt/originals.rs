//! The files of Terragrunt's copy of a unit, known and watched by their originals.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Unit;
use crate::base::host::{
    Algorithm, Digest, Disk, Entry, EntryKind, Files, NO_ORIGINAL, clean, relative,
    with_forward_slashes,
};

/// Contents always come from the copy, since that is what the tool would read. A file is named after an original only
/// while the two are the same. Names start at the unit's directory.
pub(super) struct Originals {
    copy: Arc<dyn Files>,
    watched: Arc<Disk>,
    unit: PathBuf,
    source: Option<PathBuf>,
    seen: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// The path behind each name that was given out.
    paths: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Originals {
    pub fn new(copy: Arc<dyn Files>, watched: Arc<Disk>, unit: &Unit) -> Self {
        let (description, seen) = (&unit.description, unit.originals.clone());
        let (unit, source) = (description.directory.clone(), description.source());
        Self { copy, watched, unit, source, seen, paths: Mutex::default() }
    }

    fn candidates(&self, path: &Path) -> Vec<PathBuf> {
        candidates(&self.unit, self.source.as_deref(), path)
    }

    fn original(&self, path: &Path, copied: &io::Result<Arc<[u8]>>) -> Option<PathBuf> {
        let is_same = |it: &PathBuf| {
            self.watched.read(it).ok().is_some_and(|it| copied.as_ref().ok() == Some(&it))
        };
        let all = self.candidates(path);
        self.seen.lock().extend(all.iter().cloned());
        all.into_iter().find(is_same)
    }
}

impl Files for Originals {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let copied = self.copy.read(path);
        self.original(path, &copied);
        match self.paths.lock().get(path) {
            Some(named) if copied.is_err() => self.copy.read(named),
            _ => copied,
        }
    }

    fn digest(
        &self,
        path: &Path,
        algorithm: Algorithm,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Digest> {
        for original in self.candidates(path) {
            self.watched.stamp(&original);
        }
        self.copy.digest(path, algorithm, is_cancelled)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        for original in self.candidates(path) {
            _ = self.watched.list(&original);
        }
        self.copy.list(path)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        for original in self.candidates(path) {
            _ = self.watched.kind(&original);
        }
        self.copy.kind(path)
    }

    fn name_of(&self, path: &str) -> String {
        let path = Path::new(path);
        let name = match self.original(path, &self.copy.read(path)) {
            Some(original) => relative(&original, &self.unit),
            None if path.is_absolute() => relative(&clean(path), &self.unit),
            None if path.starts_with(".terraform") => path.into(),
            None => Path::new(NO_ORIGINAL).join(path),
        };
        self.paths.lock().insert(name.clone(), path.into());
        with_forward_slashes(&name)
    }

    /// A file that doesn't exist yet goes where Terragrunt would copy it.
    fn path_of(&self, name: &Path) -> PathBuf {
        if let Some(path) = self.paths.lock().get(name) {
            return path.clone();
        }
        let original = clean(&self.unit.join(name));
        match &self.source {
            Some(source)
                if original.starts_with(source) && *source != self.unit
                    || name.starts_with("..") =>
            {
                relative(&original, source)
            }
            _ => name.into(),
        }
    }
}

/// Where the original of a file in the copy may be. The unit's own files are copied over those of its source.
pub(super) fn candidates(unit: &Path, source: Option<&Path>, path: &Path) -> Vec<PathBuf> {
    let path = clean(path);
    if path.is_absolute() || path.starts_with(".terraform") {
        return Vec::new();
    }
    let unit = if path.starts_with("..") { None } else { Some(unit) };
    unit.into_iter().chain(source).map(|it| clean(&it.join(&path))).collect()
}
