//! Finds a module's files and parses them, again only if they changed.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::host::{Entry, EntryKind, Flavor, Host};
use crate::base::source::SourceFile;
use crate::lang::syntax::{self, Body};

/// The files of the last load, parsed.
#[derive(Default)]
pub struct Cache(Mutex<HashMap<String, Arc<Parsed>>>);

pub(super) struct Parsed {
    bytes: Arc<[u8]>,
    pub file: Arc<SourceFile>,
    pub body: Result<Body, Diagnostic>,
}

impl Parsed {
    pub fn new(name: &str, bytes: Arc<[u8]>) -> Self {
        let file = SourceFile::from_bytes(name, &bytes);
        let body = if file.is_json() && bytes.starts_with("\u{feff}".as_bytes()) {
            let detail = "The file starts with a byte order mark, which Terraform refuses in JSON.";
            let error = Diagnostic::error("Invalid JSON", detail).at(&file.span(0..1));
            Err(error.hint("Save it as UTF-8 without a byte order mark (BOM)."))
        } else if file.text().starts_with('\u{feff}') {
            let detail = "The file starts with two byte order marks, and only one is allowed.";
            let error = Diagnostic::error("Invalid character", detail).at(&file.span(0..1));
            Err(error.hint("Save it as UTF-8 without a byte order mark (BOM)."))
        } else {
            syntax::parse_file(&file)
        };
        Self { bytes, file, body }
    }

    /// The warning for a file that parses only because its CR line ends make it one long comment.
    pub fn warning(&self) -> Option<Diagnostic> {
        if self.body.is_ok() { syntax::old_line_ends(&self.file, Severity::Warning) } else { None }
    }
}

pub(super) struct ModuleFile {
    pub parsed: Result<Arc<Parsed>, Diagnostic>,
    pub is_override: bool,
}

impl Cache {
    /// Ordinary files, then override files, each in byte order of their names.
    pub(super) fn module_files(&self, host: &Host, directory: &str) -> io::Result<Vec<ModuleFile>> {
        let entries = host.files.list(Path::new(directory))?;
        let mut files = Vec::new();
        for entry in &entries {
            let Some(stem) = configuration_stem(entry, &entries, host.flavor) else { continue };
            let name = match directory {
                "." => entry.name.clone(),
                _ => format!("{directory}/{}", entry.name),
            };
            let bytes = match entry.kind {
                EntryKind::File => host.files.read(Path::new(&name)),
                _ => Err(io::Error::other("it is a broken link, or not a regular file")),
            };
            let name = host.files.name_of(&name);
            let parsed = bytes.map(|it| self.parse(&name, it)).map_err(|it| unreadable(&name, &it));
            let is_override = stem == "override" || stem.ends_with("_override");
            files.push(ModuleFile { parsed, is_override });
        }
        files.sort_by_key(|file| file.is_override);
        Ok(files)
    }

    fn parse(&self, name: &str, bytes: Arc<[u8]>) -> Arc<Parsed> {
        if let Some(known) = self.0.lock().get(name).filter(|known| known.bytes == bytes) {
            return known.clone();
        }
        let parsed = Arc::new(Parsed::new(name, bytes));
        self.0.lock().insert(name.to_owned(), parsed.clone());
        parsed
    }

    /// Evicts the files that the current load did not use.
    pub(super) fn prune(&self) {
        self.0.lock().retain(|_, parsed| Arc::strong_count(parsed) > 1);
    }
}

pub(super) fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error("Failed to read file", format!("{name} can't be read: {error}."))
}

/// The name without its extension, if the entry is a configuration file. In OpenTofu `a.tofu` hides `a.tf`
/// (case `tofu-files`).
fn configuration_stem<'a>(entry: &'a Entry, all: &[Entry], flavor: Flavor) -> Option<&'a str> {
    if entry.kind == EntryKind::Directory || entry.name.starts_with('.') {
        return None;
    }
    let native = entry.name.strip_suffix(".json").unwrap_or(&entry.name);
    if flavor == Flavor::Terraform {
        return native.strip_suffix(".tf");
    }
    let is_hidden = |stem: &str| {
        let twin = format!("{stem}.tofu{}", &entry.name[native.len()..]);
        all.iter().any(|it| it.name == twin)
    };
    native.strip_suffix(".tofu").or(native.strip_suffix(".tf").filter(|stem| !is_hidden(stem)))
}
