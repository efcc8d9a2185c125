//! The folder that `init` unpacked a provider into, and its hash.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::disk_cache::Entry;

pub struct Package {
    /// With links resolved.
    folder: PathBuf,
    /// Relative to the folder, with `/`, in byte order.
    files: Vec<String>,
}

impl Package {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let folder = fs::canonicalize(folder)?;
        let (mut files, mut prefixes) = (Vec::new(), vec![String::new()]);
        while let Some(prefix) = prefixes.pop() {
            for entry in fs::read_dir(folder.join(&prefix))? {
                let entry = entry?;
                let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                if entry.file_type()?.is_dir() {
                    prefixes.push(name + "/");
                } else if fs::metadata(entry.path())?.is_file() {
                    files.push(name);
                } else {
                    return Err(io::Error::other(format!("{name} is not a regular file")));
                }
            }
        }
        files.sort();
        Ok(Self { folder, files })
    }

    pub fn program(&self, provider_name: &str) -> Option<PathBuf> {
        let program = self.files.iter().find(|file| is_program(file, provider_name));
        program.map(|file| self.folder.join(file))
    }

    /// The `h1:` hash. It comes from the cache only while every file is provably the one that was hashed.
    pub fn hash(&self, cache_dir: Option<&Path>, now: SystemTime) -> io::Result<String> {
        let (Some(cache_dir), Some(stamps)) = (cache_dir, self.stamps(now)) else {
            return self.hash_contents();
        };
        let subject = self.folder.as_os_str().as_encoded_bytes();
        let entry = Entry::new(cache_dir, "hashes", subject, stamps.as_bytes());
        if let Some(hash) = entry.read() {
            return Ok(String::from_utf8_lossy(&hash).into_owned());
        }
        let hash = self.hash_contents()?;
        if self.stamps(now) == Some(stamps) {
            entry.write(hash.as_bytes());
        }
        Ok(hash)
    }

    fn hash_contents(&self) -> io::Result<String> {
        let mut listing = Sha256::new();
        let mut buffer = vec![0; 256 << 10];
        for name in &self.files {
            let (mut file, mut hasher) = (File::open(self.folder.join(name))?, Sha256::new());
            while let length @ 1.. = file.read(&mut buffer)? {
                hasher.update(&buffer[..length]);
            }
            listing.update(format!("{}  {name}\n", hex::encode(hasher.finalize())));
        }
        Ok(format!("h1:{}", BASE64_STANDARD.encode(listing.finalize())))
    }

    fn stamps(&self, now: SystemTime) -> Option<String> {
        let line = |name: &String| {
            let stamp = stamp(&fs::metadata(self.folder.join(name)).ok()?, now)?;
            Some(format!("{name:?} {stamp}\n"))
        };
        self.files.iter().map(line).collect()
    }
}

/// Whether a path inside a package is `terraform-provider-NAME`, with or without a version or an extension.
pub fn is_program(file: &str, provider_name: &str) -> bool {
    let rest =
        file.strip_prefix("terraform-provider-").and_then(|it| it.strip_prefix(provider_name));
    rest.is_some_and(|it| !it.contains('/') && (it.is_empty() || it.starts_with(['_', '.'])))
}

/// Text that any change to the file changes. A file changed just now has none: a second change within the same
/// tick of the file system's clock would not show.
#[cfg(unix)]
fn stamp(file: &Metadata, now: SystemTime) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    use std::time::Duration;

    let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2000 } else { 50 });
    let age = now.duration_since(SystemTime::UNIX_EPOCH).ok()?.checked_sub(changed)?;
    let facts = (file.dev(), file.ino(), file.size(), file.mtime(), file.mtime_nsec(), changed);
    if age > tick { Some(format!("{facts:?}")) } else { None }
}

/// Elsewhere there is no time of change that a program can't set back, so files are always hashed.
#[cfg(not(unix))]
fn stamp(_file: &Metadata, _now: SystemTime) -> Option<String> {
    None
}

/// As Go names it: `linux_amd64`.
pub fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{system}_{processor}")
}

#[cfg(test)]
mod tests;
