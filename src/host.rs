//! The outside world as the planner sees it. Files and the clock come in only through here, so a recording can
//! stand in for them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Host {
    pub files: Arc<dyn Files>,
    /// The root module's directory, absolute. Relative paths start here.
    pub root: PathBuf,
    /// Where the command was started, before `-chdir`: `path.cwd`.
    pub cwd: PathBuf,
    pub home: Option<PathBuf>,
    /// `plantimestamp()`.
    pub now: jiff::Timestamp,
    pub flavor: Flavor,
}

/// Whose language and rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flavor {
    Terraform,
    OpenTofu,
}

impl Flavor {
    /// The command that users type.
    pub fn program(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "tofu",
        }
    }

    /// The host of a provider source that names none.
    pub fn registry(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::OpenTofu => "registry.opentofu.org",
        }
    }
}

/// Read-only file access. A relative path starts at the root module's directory, and links are followed.
pub trait Files: Send + Sync {
    /// Refuses a file over [`crate::limits::FILE_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>>;
    /// A directory's entries, in byte order of their names.
    fn list(&self, path: &Path) -> io::Result<Vec<Entry>>;
    fn kind(&self, path: &Path) -> io::Result<EntryKind>;
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    File,
    Directory,
    /// A device, a pipe or a broken link.
    Other,
}

impl Host {
    /// A host that holds just these files, with a fixed clock and directory.
    pub fn in_memory<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let files =
            files.into_iter().map(|(name, text)| (PathBuf::from(name), text.as_bytes().into()));
        Self {
            files: Arc::new(Memory(files.collect())),
            root: "/workspace".into(),
            cwd: "/workspace".into(),
            home: None,
            now: jiff::Timestamp::UNIX_EPOCH,
            flavor: Flavor::Terraform,
        }
    }
}

struct Memory(std::collections::BTreeMap<PathBuf, Arc<[u8]>>);

impl Files for Memory {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.0.get(&clean(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let folder = clean(path);
        let inside = self.0.keys().filter_map(|file| file.strip_prefix(&folder).ok());
        let mut entries: Vec<Entry> = inside
            .filter_map(|rest| {
                let kind =
                    if rest.iter().count() > 1 { EntryKind::Directory } else { EntryKind::File };
                Some(Entry { name: rest.iter().next()?.to_string_lossy().into_owned(), kind })
            })
            .collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup();
        if entries.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(entries) }
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.read(path)
            .map(|_| EntryKind::File)
            .or_else(|_| self.list(path).map(|_| EntryKind::Directory))
    }
}

/// Drops `.` and resolves `..` without asking the file system. The current directory becomes the empty path.
pub fn clean(path: &Path) -> PathBuf {
    use std::path::Component::{CurDir, Normal, ParentDir, RootDir};
    let mut cleaned = PathBuf::new();
    for part in path.components() {
        match (part, cleaned.components().next_back()) {
            (CurDir, _) | (ParentDir, Some(RootDir)) => {}
            (ParentDir, Some(Normal(_))) => drop(cleaned.pop()),
            _ => cleaned.push(part),
        }
    }
    cleaned
}
