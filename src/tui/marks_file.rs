//! Keeps review marks between runs: a file for each workspace, in the user's state folder. It holds only digests, so
//! no value and no address.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::host::read_bounded;
use crate::base::limits;
use crate::planner::plan::Mode;
use crate::session::Description;

/// Raise it if a digest is made differently, and keep a reader for the old one.
const VERSION: u64 = 1;

/// By the mode's name.
pub type Marks = BTreeMap<String, BTreeSet<Mark>>;

/// A reviewed change. Stored as `CHANGE` or `CHANGE/SHARE`, in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mark {
    pub change: u64,
    /// Set if only the part that one cause accounts for is reviewed.
    pub share: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub mode: Mode,
    pub mark: Mark,
    pub is_marked: bool,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u64,
    reviewed: Marks,
}

/// Read first and alone, since a newer format may differ in all else.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

/// `None` if the user has no home.
pub fn path(source: &Description, workspace: &str) -> Option<PathBuf> {
    let folders = etcetera::choose_base_strategy().ok()?;
    let directory =
        source.directory.as_ref().map(|it| it.canonicalize().unwrap_or_else(|_| it.clone()));
    let name =
        directory.map_or_else(|| source.title.clone(), |it| it.to_string_lossy().into_owned());
    let digest = hex::encode(&Sha256::digest(format!("{name}\n{workspace}"))[..16]);
    let folder = folders.state_dir().unwrap_or_else(|| folders.data_dir());
    Some(folder.join("planscope").join("reviewed").join(format!("{digest}.json")))
}

/// A missing or damaged file has no marks. The error is a sentence for the footer.
pub fn read(path: &Path) -> Result<Marks, String> {
    let bytes = match read_bounded(path, limits::FILE_BYTES) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Marks::new()),
        Err(error) => return Err(not_kept(path, error)),
    };
    match serde_json::from_slice(&bytes) {
        Ok(Versioned { version }) if version > VERSION => {
            Err(not_kept(path, "a newer planscope wrote it"))
        }
        _ => Ok(serde_json::from_slice(&bytes).map(|it: File| it.reviewed).unwrap_or_default()),
    }
}

/// Edits what the file holds now, so that two explorers keep each other's marks.
pub fn save(path: &Path, edits: &[Edit]) -> Result<(), String> {
    let mut reviewed = read(path)?;
    edits.iter().for_each(|it| it.apply(&mut reviewed));
    reviewed.retain(|_, marks| !marks.is_empty());
    replace(path, &File { version: VERSION, reviewed }).map_err(|error| not_kept(path, error))
}

/// By renaming a file that only the user can read.
fn replace(path: &Path, contents: &File) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec_pretty(contents)?)?;
    file.persist(path)?;
    Ok(())
}

fn not_kept(path: &Path, why: impl std::fmt::Display) -> String {
    format!("Review marks are not kept: {why} ({}).", path.display())
}

impl Edit {
    pub fn apply(&self, marks: &mut Marks) {
        let marks = marks.entry(self.mode.name().into()).or_default();
        if self.is_marked {
            marks.insert(self.mark);
        } else {
            marks.remove(&self.mark);
        }
    }
}

impl Mark {
    pub fn whole(change: u64) -> Self {
        Self { change, share: None }
    }
}

impl From<Mark> for String {
    fn from(Mark { change, share }: Mark) -> Self {
        format!("{change:016x}{}", share.map(|it| format!("/{it:016x}")).unwrap_or_default())
    }
}

impl TryFrom<String> for Mark {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let number = |text| u64::from_str_radix(text, 16);
        Ok(match text.split_once('/') {
            Some((change, share)) => Self { change: number(change)?, share: Some(number(share)?) },
            None => Self::whole(number(&text)?),
        })
    }
}
