//! Reads a git revision without a checkout.
//!
//! A revision is known by how it differs from the working tree. Every other file is read from the disk, so what git
//! ignores is the same on both sides.

mod files;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use crate::base::diagnostic::Diagnostic;
use crate::base::host::Files;

/// What `init` writes is no part of a revision, even in a repository that forgot to ignore it.
const DATA_DIRECTORIES: [&str; 2] = [".terraform", ".terragrunt-cache"];
const ABBREVIATED: usize = 7;

/// It holds the differences as they were when it was opened. Every method blocks.
#[derive(Clone)]
pub struct Revision {
    /// The top of the working tree, without links.
    top: PathBuf,
    commit: String,
    /// What the revision has at each absolute path where the working tree differs.
    changes: Arc<BTreeMap<PathBuf, Stored>>,
    behind: Arc<OnceLock<Option<usize>>>,
}

enum Stored {
    Nothing,
    File(Blob),
    Link(Blob),
    /// A submodule whose commit is not at hand.
    Unreadable(String),
}

struct Blob {
    repository: PathBuf,
    id: String,
    /// From the top of its repository.
    path: String,
    /// Many roots may read one file.
    contents: OnceLock<Result<Vec<u8>, String>>,
}

impl Revision {
    /// `name` is a branch, a tag or anything else that names a commit of the repository around `directory`.
    pub fn open(directory: &Path, name: &str) -> Result<Self, Diagnostic> {
        let (top, commit) = Self::find(directory, name)?;
        let mut changes = BTreeMap::new();
        differences(&top, &commit, &mut changes).map_err(|fault| {
            Diagnostic::error("Unreadable base", format!("{name} can't be read: {fault}"))
        })?;
        Ok(Self { top, commit, changes: changes.into(), behind: Arc::default() })
    }

    /// The top of the working tree and the commit. It is cheaper than [`Self::open`], with the same errors.
    pub fn find(directory: &Path, name: &str) -> Result<(PathBuf, String), Diagnostic> {
        let unknown = |detail: String| Diagnostic::error("No such base", detail);
        let up = text(directory, ["rev-parse", "--show-cdup"]).map_err(|fault| {
            unknown(format!("{name} is not a file, and git can't look for it: {fault}"))
                .hint("A base is a git revision, a recording or a saved plan.")
        })?;
        let top = directory.canonicalize().and_then(|it| it.join(up).canonicalize());
        let top =
            top.map_err(|error| unknown(format!("The repository can't be entered: {error}.")))?;
        let wanted = format!("{name}^{{commit}}");
        let commit = text(&top, ["rev-parse", "--verify", "--end-of-options", &wanted]).map_err(|_| {
            unknown(format!("{name} is neither a file nor a revision of this repository."))
                .hint("A CI checkout often lacks other branches: fetch the base, and name it as in origin/main.")
        })?;
        Ok((top, commit))
    }

    pub fn abbreviated(&self) -> &str {
        self.commit.get(..ABBREVIATED).unwrap_or(&self.commit)
    }

    /// How many of its commits `HEAD` lacks. `None` if they have none in common, as in a shallow clone.
    pub fn behind(&self) -> Option<usize> {
        *self.behind.get_or_init(|| {
            text(&self.top, ["merge-base", "HEAD", &self.commit]).ok()?;
            let range = format!("HEAD..{}", self.commit);
            text(&self.top, ["rev-list", "--count", &range, "--"]).ok()?.parse().ok()
        })
    }

    /// The files that were added, edited or removed since, committed or not. Their paths are absolute, without links.
    pub fn changed_files(&self) -> impl Iterator<Item = &Path> {
        self.changes.keys().map(PathBuf::as_path)
    }

    /// The files as a checkout would have them. Relative paths start at `root`, which is absolute.
    pub fn files(&self, root: &Path) -> Arc<dyn Files> {
        Arc::new(files::RevisionFiles::new(root, self.changes.clone()))
    }
}

/// Adds the paths at which a repository's working tree differs from the commit, those in its submodules included.
fn differences(
    repository: &Path,
    commit: &str,
    changes: &mut BTreeMap<PathBuf, Stored>,
) -> Result<(), String> {
    let flags = ["--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"];
    let listed = text(repository, ["diff"].into_iter().chain(flags).chain([commit, "--"]))?;
    let mut fields = listed.split('\0');
    // Each entry is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, and then the path.
    while let (Some(entry), Some(path)) = (fields.next(), fields.next()) {
        let [mode, _, id, ..] = entry.split(' ').collect::<Vec<_>>()[..] else { continue };
        let blob = Blob {
            repository: repository.into(),
            id: id.into(),
            path: path.into(),
            contents: OnceLock::new(),
        };
        let place = repository.join(path);
        let stored = match mode {
            ":000000" => Stored::Nothing,
            ":120000" => Stored::Link(blob),
            ":160000" if place.join(".git").exists() => match differences(&place, id, changes) {
                Ok(()) => continue,
                Err(fault) => Stored::Unreadable(fault),
            },
            ":160000" => Stored::Unreadable(format!("the submodule {path} is not checked out")),
            _ => Stored::File(blob),
        };
        changes.insert(place, stored);
    }
    let untracked = text(repository, ["ls-files", "-z", "--others", "--exclude-standard"])?;
    let is_data = |path: &str| path.split('/').any(|name| DATA_DIRECTORIES.contains(&name));
    for path in untracked.split('\0').filter(|it| !it.is_empty() && !is_data(it)) {
        changes.entry(repository.join(path)).or_insert(Stored::Nothing);
    }
    Ok(())
}

impl Blob {
    /// With the line ends and filters that a checkout would apply.
    fn contents(&self) -> Result<Vec<u8>, String> {
        let path = format!("--path={}", self.path);
        self.contents
            .get_or_init(|| run(&self.repository, ["cat-file", "--filters", &path, &self.id]))
            .clone()
    }

    fn link_target(&self) -> Result<String, String> {
        text(&self.repository, ["cat-file", "blob", &self.id])
    }
}

/// What git prints, without the last line's end.
fn text(
    directory: &Path,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<String, String> {
    let bytes = run(directory, args)?;
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).into())
}

/// The error is git's own message.
fn run(
    directory: &Path,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Vec<u8>, String> {
    let mut command = Command::new("git");
    command.current_dir(directory).args(args).stdin(Stdio::null());
    let output = command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").output();
    let output = output.map_err(|error| format!("git did not run: {error}."))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(String::from_utf8_lossy(&output.stderr).trim().into())
}
