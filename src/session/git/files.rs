//! A revision's files: git's where the working tree differs, and the disk's everywhere else.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::Stored;
use crate::base::host::{Algorithm, Digest, Disk, Entry, EntryKind, Files};
use crate::base::limits;

/// How many links one path may lead through, as on Linux.
const LINKS: usize = 40;

pub struct RevisionFiles {
    root: PathBuf,
    disk: Disk,
    changes: Arc<BTreeMap<PathBuf, Stored>>,
}

impl RevisionFiles {
    pub fn new(root: &Path, changes: Arc<BTreeMap<PathBuf, Stored>>) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.into());
        Self { disk: Disk::new(&root), root, changes }
    }

    /// The absolute path, with the links followed that the revision has.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let (mut resolved, mut rest, mut links) = (self.root.clone(), path.to_owned(), 0);
        loop {
            let mut parts = rest.components();
            match parts.next() {
                None => return Ok(resolved),
                Some(Component::CurDir) => {}
                Some(Component::ParentDir) => _ = resolved.pop(),
                Some(part) => resolved.push(part),
            }
            rest = parts.as_path().to_owned();
            let target = match self.changes.get(&resolved) {
                Some(Stored::Link(blob)) => blob.link_target().map_err(io::Error::other)?.into(),
                Some(Stored::Unreadable(fault)) => return Err(io::Error::other(fault.clone())),
                // A new submodule, or a file or link that has taken a directory's place.
                Some(Stored::Nothing) if !self.holds_stored(&resolved) => {
                    return Err(io::ErrorKind::NotFound.into());
                }
                Some(_) => continue,
                None => match resolved.read_link() {
                    Ok(target) => target,
                    Err(_) => continue,
                },
            };
            links += 1;
            if links > LINKS {
                return Err(io::Error::other("it leads through too many links"));
            }
            resolved.pop();
            rest = target.join(rest);
        }
    }

    /// What git has below a directory, by its path from there.
    fn stored_below(&self, directory: &Path) -> impl Iterator<Item = &Path> {
        let after = self.changes.range(directory.to_owned()..);
        let below =
            after.map_while(move |(path, it)| Some((path.strip_prefix(directory).ok()?, it)));
        below
            .filter(|(path, it)| {
                path.components().next().is_some() && !matches!(it, Stored::Nothing)
            })
            .map(|it| it.0)
    }

    fn holds_stored(&self, directory: &Path) -> bool {
        self.stored_below(directory).next().is_some()
    }

    /// The contents of a resolved path, if they are git's.
    fn stored(&self, path: &Path) -> Option<io::Result<Vec<u8>>> {
        let Stored::File(blob) = self.changes.get(path)? else { return None };
        Some(blob.contents().map_err(io::Error::other))
    }
}

impl Files for RevisionFiles {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let path = self.resolve(path)?;
        match self.stored(&path).transpose()? {
            Some(bytes) if bytes.len() as u64 > limits::FILE_BYTES => {
                Err(io::ErrorKind::FileTooLarge.into())
            }
            Some(bytes) => Ok(bytes.into()),
            None => self.disk.read(&path),
        }
    }

    fn digest(
        &self,
        path: &Path,
        algorithm: Algorithm,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Digest> {
        let path = self.resolve(path)?;
        match self.stored(&path) {
            Some(bytes) => algorithm.of_bytes(&bytes?),
            None => self.disk.digest(&path, algorithm, is_cancelled),
        }
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let directory = self.resolve(path)?;
        let first_name = |path: &Path| Some(path.iter().next()?.to_string_lossy().into_owned());
        let mut names: BTreeSet<String> =
            self.stored_below(&directory).filter_map(first_name).collect();
        match self.disk.list(&directory) {
            Ok(entries) => {
                let is_added = |name: &String| {
                    matches!(self.changes.get(&directory.join(name)), Some(Stored::Nothing))
                };
                names.extend(entries.into_iter().map(|it| it.name).filter(|it| !is_added(it)));
            }
            Err(error) if names.is_empty() => return Err(error),
            Err(_) => {}
        }
        let entry = |name: String| Entry {
            kind: self.kind(&path.join(&name)).unwrap_or(EntryKind::Other),
            name,
        };
        Ok(names.into_iter().map(entry).collect())
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let path = self.resolve(path)?;
        match self.changes.get(&path) {
            Some(Stored::File(_)) => Ok(EntryKind::File),
            _ if self.holds_stored(&path) => Ok(EntryKind::Directory),
            _ => self.disk.kind(&path),
        }
    }
}
