//! Directories of the disk, seen at other paths.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::host::{Algorithm, Digest, Disk, Entry, EntryKind, Files, clean};

/// A fetched module is seen where `init` would put it, so that `path.module` is the same on both sides.
pub struct Mounts {
    below: Arc<dyn Files>,
    root: PathBuf,
    disk: Disk,
    /// Where each directory is seen and where it is, both absolute. The first that holds a path counts.
    directories: Vec<(PathBuf, PathBuf)>,
}

impl Mounts {
    /// Relative paths start at `root`.
    pub fn new(below: Arc<dyn Files>, root: &Path, directories: &[(PathBuf, PathBuf)]) -> Self {
        let absolute = |path: &PathBuf| clean(&root.join(path));
        let directories = directories.iter().map(|(seen, real)| (absolute(seen), absolute(real)));
        Self { below, root: root.into(), disk: Disk::new(root), directories: directories.collect() }
    }

    fn find(&self, path: &Path) -> (&dyn Files, PathBuf) {
        let absolute = clean(&self.root.join(path));
        let real = self
            .directories
            .iter()
            .find_map(|(seen, real)| Some(clean(&real.join(absolute.strip_prefix(seen).ok()?))));
        match real {
            Some(real) => (&self.disk, real),
            None => (&*self.below, path.into()),
        }
    }
}

impl Files for Mounts {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let (files, path) = self.find(path);
        files.read(&path)
    }

    fn digest(
        &self,
        path: &Path,
        algorithm: Algorithm,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Digest> {
        let (files, path) = self.find(path);
        files.digest(&path, algorithm, is_cancelled)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let (files, path) = self.find(path);
        files.list(&path)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let (files, path) = self.find(path);
        files.kind(&path)
    }

    fn name_of(&self, path: &str) -> String {
        self.below.name_of(path)
    }

    fn path_of(&self, name: &Path) -> PathBuf {
        self.below.path_of(name)
    }
}
