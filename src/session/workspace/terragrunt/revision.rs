//! A unit as another git revision has it.
//!
//! Terragrunt runs only on the working tree. So this takes today's copy, with the revision's originals in it, and with
//! the revision's inputs where they are plain enough to evaluate. Any other difference in Terragrunt's files is an error.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::inputs::{Part, WrittenInputs};
use super::originals::candidates;
use super::{Description, Unit};
use crate::base::address::Name;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{
    Algorithm, Digest, Entry, EntryKind, Files, read_bounded, relative, with_forward_slashes,
};
use crate::base::{limits, value};
use crate::lang::config::{Assignment, Input};
use crate::lang::eval::{self, Lines};
use crate::planner::plan::Loader;
use crate::session::workspace::resolved;

type Side = (Arc<dyn Files>, Loader);

impl Unit {
    /// The files and the loader for a revision, from the unit's own loader. `changed` are the files that differ, by
    /// their absolute paths. `None` if the revision has no such unit.
    pub fn at_revision(
        &self,
        own: &Loader,
        revision: Arc<dyn Files>,
        changed: BTreeSet<PathBuf>,
    ) -> Result<Option<Side>, Diagnostic> {
        if revision.kind(&self.description.file()).is_err() {
            return Ok(None);
        }
        self.check_what_it_reads(&changed)?;
        let mut loader = own.clone();
        for (name, input) in self.inputs_at(&*revision)? {
            loader.upstream.inputs.remove(&*name);
            loader
                .assignments
                .retain(|it| !matches!(it, Assignment::Input(it) if it.name == *name));
            loader.assignments.splice(..0, input.map(Assignment::Input));
        }
        let (copy, description) = (own.config_files.clone(), self.description.clone());
        Ok(Some((Arc::new(AtRevision { copy, revision, changed, description }), loader)))
    }

    /// Terragrunt doesn't list the files that `file` reads, so one whose name it spells counts as read.
    fn check_what_it_reads(&self, changed: &BTreeSet<PathBuf>) -> Result<(), Diagnostic> {
        let description = &self.description;
        let all =
            |paths: Vec<PathBuf>| paths.iter().map(|it| resolved(it)).collect::<BTreeSet<_>>();
        let (read, variables) =
            (all(description.reading.clone()), all(description.variable_files()));
        let text: Vec<u8> = description
            .files()
            .flat_map(|it| read_bounded(&it, limits::FILE_BYTES).unwrap_or_default())
            .collect();
        let text = String::from_utf8_lossy(&text);
        for file in changed.iter().filter(|it| !variables.contains(*it)) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_data = !name.ends_with(".hcl") && !name.ends_with(".tf");
            if read.contains(file) || is_data && text.contains(&*name) {
                return Err(untold(&format!("{name}, which Terragrunt reads,")));
            }
        }
        Ok(())
    }

    /// The inputs that the revision writes differently. One that it doesn't set has `None`.
    fn inputs_at(&self, revision: &dyn Files) -> Result<Vec<(Name, Option<Input>)>, Diagnostic> {
        let (now, then) = (
            WrittenInputs::read(&self.description),
            WrittenInputs::read_from(&self.description, revision),
        );
        if let Some(name) = now.unparsed.iter().chain(&then.unparsed).next() {
            return Err(untold(name));
        }
        let differing: Vec<_> =
            now.settings.symmetric_difference(&then.settings).map(|(name, _)| name).collect();
        if let Some(name) = differing.iter().find(|it| !it.starts_with("locals.")) {
            return Err(untold(&format!("`{name}`")));
        }
        let locals: Vec<_> = differing.iter().filter_map(|it| it.strip_prefix("locals.")).collect();
        let is_changed_local = |path: &value::Path| {
            let mut names = path.0.iter().filter_map(|it| it.name());
            names.next().is_some_and(|it| &**it != "dependency")
                && names.any(|it| locals.contains(&&**it))
        };
        let uses_changed_local =
            |part: &Part| eval::traversals(&part.expr).iter().any(|it| is_changed_local(&it.value));
        if now.elsewhere.iter().any(|it| is_changed_local(&it.value))
            || then.parts.iter().any(uses_changed_local)
        {
            return Err(untold("A local"));
        }
        let texts = |written: &WrittenInputs<'_>, key: Option<&Name>| -> Vec<String> {
            let parts =
                written.parts.iter().filter(|it| it.key.is_none() || it.key.as_ref() == key);
            parts.map(|it| it.expr.span.text().replace('\r', "")).collect()
        };
        if texts(&now, None) != texts(&then, None) {
            return Err(untold("An expression in `inputs`"));
        }
        let names: BTreeSet<_> =
            now.parts.iter().chain(&then.parts).filter_map(|it| it.key.as_ref()).collect();
        let dependency = self.outputs.as_variable();
        let input = |name: &Name| {
            let untold = || untold(&format!("The input {name}"));
            let Some(part) =
                then.parts.iter().find(|it| it.key.as_ref().is_none_or(|key| key == name))
            else {
                return Ok((name.clone(), None));
            };
            if part.key.is_none() || then.merges_deeply || then.indirect_uses().next().is_some() {
                return Err(untold());
            }
            let value = then.evaluate(&part.expr, part, &dependency).map_err(|_| untold())?;
            Ok((
                name.clone(),
                Some(Input { name: name.to_string(), value, lines: Some(Lines::of(&part.expr)) }),
            ))
        };
        let names = names.into_iter().filter(|it| !self.description.is_set_elsewhere(it));
        names.filter(|it| texts(&now, Some(it)) != texts(&then, Some(it))).map(input).collect()
    }
}

fn untold(what: &str) -> Diagnostic {
    let summary = format!("{what} differs there, and Terragrunt runs only on the working tree");
    Diagnostic::error(
        summary,
        "planscope can't tell how Terragrunt would run the unit at the base.",
    )
    .hint("Give --base a recording of the base.")
}

/// Today's copy, but for the files whose originals have changed.
struct AtRevision {
    copy: Arc<dyn Files>,
    revision: Arc<dyn Files>,
    changed: BTreeSet<PathBuf>,
    description: Arc<Description>,
}

impl AtRevision {
    fn originals(&self, path: &Path) -> Vec<PathBuf> {
        if path.is_absolute() {
            return vec![path.into()];
        }
        candidates(&self.description.directory, self.description.source().as_deref(), path)
    }

    /// The revision's original, which may not exist, if the file or anything in the directory has changed.
    fn changed_original(&self, path: &Path) -> Option<PathBuf> {
        let all = self.originals(path);
        let has_changed = |it: &PathBuf| {
            let it = resolved(it);
            self.changed.range(it.clone()..).next().is_some_and(|first| first.starts_with(it))
        };
        let first_changed = all.iter().find(|it| has_changed(it))?;
        Some(all.iter().find(|it| self.revision.kind(it).is_ok()).unwrap_or(first_changed).clone())
    }

    fn find(&self, path: &Path) -> (&dyn Files, PathBuf) {
        match self.changed_original(path) {
            Some(original) => (&*self.revision, original),
            None => (&*self.copy, path.into()),
        }
    }
}

impl Files for AtRevision {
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
        self.kind(path)?;
        let then = self
            .originals(path)
            .into_iter()
            .flat_map(|it| self.revision.list(&it).unwrap_or_default());
        let then = then.filter(|it| self.changed_original(&path.join(&it.name)).is_some());
        let names: BTreeSet<_> = self
            .copy
            .list(path)
            .unwrap_or_default()
            .into_iter()
            .chain(then)
            .map(|it| it.name)
            .collect();
        Ok(names
            .into_iter()
            .filter_map(|name| Some(Entry { kind: self.kind(&path.join(&name)).ok()?, name }))
            .collect())
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let (files, path) = self.find(path);
        files.kind(&path)
    }

    fn name_of(&self, path: &str) -> String {
        match self.changed_original(path.as_ref()) {
            Some(original) => {
                with_forward_slashes(&relative(&original, &self.description.directory))
            }
            None => self.copy.name_of(path),
        }
    }

    fn path_of(&self, name: &Path) -> PathBuf {
        self.copy.path_of(name)
    }
}
