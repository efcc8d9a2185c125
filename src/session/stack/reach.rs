//! Which roots a branch's changed files reach. Where that can't be told, a root counts as reached.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Root, path_from};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::read_bounded;
use crate::base::limits;
use crate::base::task::blocking;
use crate::base::text::first_few;
use crate::session::git::Revision;
use crate::session::workspace::{holds_configuration, is_configuration_file, resolved, terragrunt};

/// The constant start of a path that leaves its directory, as in `file("${path.module}/../data/${var.name}")`.
static WAY_OUT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\.\./[^"$*?{\[\s]*"#).ok());

pub async fn revision(top: &Path, base: &str) -> Result<Revision, Diagnostic> {
    if top.join(base).is_file() {
        let detail =
            format!("{base} is a file, which holds one root. Several need a git revision.");
        return Err(Diagnostic::error("No such base", detail));
    }
    let (top, base) = (top.to_owned(), base.to_owned());
    blocking(move || Revision::open(&top, &base)).await
}

/// The places in `all` of the roots that are reached. `directories` are all those with a configuration.
pub fn roots(
    all: &[Root],
    changed: &[PathBuf],
    directories: &BTreeSet<PathBuf>,
) -> BTreeSet<usize> {
    let is_reached = |root: &Root| {
        let (modules, uses) = (&root.survey.modules, Uses::of(root));
        changed.iter().any(|file| {
            let owner =
                file.ancestors().find(|it| modules.contains(*it) || directories.contains(*it));
            owner.is_some_and(|it| modules.contains(it)) || uses.may_read(file)
        })
    };
    (0..all.len()).filter(|index| is_reached(&all[*index])).collect()
}

/// A note on the configurations that the branch removes, since no plan shows what becomes of their objects.
pub fn removed(changed: &[PathBuf], top: &Path) -> Option<String> {
    let is_source =
        |file: &&PathBuf| file.ends_with("terragrunt.hcl") || is_configuration_file(file);
    let directories = changed.iter().filter(is_source).filter_map(|it| it.parent());
    let gone = directories
        .filter(|it| it.starts_with(top) && !holds_configuration(it) && !terragrunt::is_unit(it));
    let gone: BTreeSet<_> = gone.map(|it| path_from(top, it)).collect();
    (!gone.is_empty()).then(|| {
        format!("The branch removes {}. If that was a root, its objects stay, and nothing manages them.", first_few(gone))
    })
}

/// The files outside its modules' directories that a root may read.
struct Uses {
    files: BTreeSet<PathBuf>,
    /// The constant starts of the paths that its expressions spell.
    starts: Vec<String>,
    /// Terragrunt's own files, whose functions find others by their name alone.
    terragrunt_text: String,
    /// Terragrunt could not say what it reads.
    is_unknown: bool,
}

impl Uses {
    fn of(root: &Root) -> Self {
        let survey = &root.survey;
        let own = survey.modules.iter().filter(|it| !it.iter().any(|name| name == ".terraform"));
        let entries = own.flat_map(|it| std::fs::read_dir(it).into_iter().flatten().flatten());
        let entries: Vec<_> = entries.map(|it| it.path()).collect();
        // A link's target is as good as in the directory.
        let linked = entries.iter().filter(|it| it.is_symlink()).map(|it| resolved(it));
        let files = survey.files.iter().cloned().chain(linked).collect();
        let (mut starts, mut terragrunt_text) = (Vec::new(), String::new());
        let of_terragrunt =
            survey.files.iter().filter(|it| it.extension().is_some_and(|it| it == "hcl"));
        for file in entries.iter().filter(|it| is_configuration_file(it)).chain(of_terragrunt) {
            let bytes = read_bounded(file, limits::FILE_BYTES).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            for way in WAY_OUT.iter().flat_map(|it| it.find_iter(&text)) {
                let from = file.parent().into_iter().chain([root.place.directory.as_path()]);
                starts.extend(
                    from.map(|it| resolved(&it.join(way.as_str())).to_string_lossy().into_owned()),
                );
            }
            if !is_configuration_file(file) {
                terragrunt_text += &text;
            }
        }
        Self { files, starts, terragrunt_text, is_unknown: survey.error.is_some() }
    }

    fn may_read(&self, file: &Path) -> bool {
        if self.files.iter().any(|it| file.starts_with(it)) {
            return true;
        }
        let (path, name) =
            (file.to_string_lossy(), file.file_name().unwrap_or_default().to_string_lossy());
        if name.ends_with(".hcl") {
            return self.is_unknown && name != "terragrunt.hcl" && name != ".terraform.lock.hcl";
        }
        !is_configuration_file(file)
            && (self.starts.iter().any(|it| path.starts_with(it))
                || self.terragrunt_text.contains(&*name))
    }
}
