//! The outside world as the planner sees it. Files and the clock come in only through here, so a recording can
//! stand in for them.

mod digest;
mod disk;
mod overlay;
mod snapshot;
mod stamp;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use digest::{Algorithm, Digest, DigestCache};
pub use disk::{Disk, read_bounded};
pub use overlay::Overlay;
pub use snapshot::Snapshot;
pub use stamp::Stamp;

/// Starts the name of a file that only Terragrunt's copy of a unit has, because it was generated or downloaded.
pub const NO_ORIGINAL: &str = "(terragrunt)";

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

/// Whether the configuration is read and planned as Terraform would, or as OpenTofu would.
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

    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::Terraform => Self::OpenTofu,
            Self::OpenTofu => Self::Terraform,
        }
    }

    /// The default host for provider sources that leave it out.
    pub fn registry(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::OpenTofu => "registry.opentofu.org",
        }
    }
}

/// Read-only file access. A relative path starts at the root module's directory, and links are followed.
pub trait Files: Send + Sync {
    /// Refuses a file over [`crate::base::limits::FILE_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>>;
    /// Hashes a regular file of any size. It may give up with an error once `is_cancelled` is true.
    fn digest(
        &self,
        path: &Path,
        algorithm: Algorithm,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Digest>;
    /// A directory's entries, in byte order of their names.
    fn list(&self, path: &Path) -> io::Result<Vec<Entry>>;
    fn kind(&self, path: &Path) -> io::Result<EntryKind>;
    /// What people are told that a file is called. It is not the path where that is only a copy, as under Terragrunt.
    fn name_of(&self, path: &str) -> String {
        path.into()
    }
    /// The path of the file that people know by this name.
    fn path_of(&self, name: &Path) -> PathBuf {
        name.into()
    }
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
        Self {
            files: Arc::new(Snapshot::of(files)),
            root: "/workspace".into(),
            cwd: "/workspace".into(),
            home: None,
            now: jiff::Timestamp::UNIX_EPOCH,
            flavor: Flavor::Terraform,
        }
    }
}

/// A path as Terraform gives it to expressions: with forward slashes, on Windows too.
pub fn with_forward_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The way from `folder` to `path`, without asking the file system. Both must be clean.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// Drops `.` and resolves `..` without asking the file system. The current directory becomes the empty path.
pub fn clean(path: &Path) -> PathBuf {
    use std::path::Component::{CurDir, Normal, ParentDir, RootDir};
    let mut cleaned = PathBuf::new();
    for part in path.components() {
        match (part, cleaned.components().next_back()) {
            (CurDir, _) | (ParentDir, Some(RootDir)) => {}
            (ParentDir, Some(Normal(_))) => {
                cleaned.pop();
            }
            _ => cleaned.push(part),
        }
    }
    cleaned
}

/// A directory's last two names: `shop/prod`.
pub fn short_name(directory: &Path) -> String {
    let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
    let names = [directory.parent().and_then(name), name(directory)];
    names.into_iter().flatten().collect::<Vec<_>>().join("/")
}
