//! Tells the roots below a directory from its modules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::{StreamExt, stream};
use walkdir::{DirEntry, WalkDir};

use super::survey::Survey;
use super::{Place, Root, Stack, StackRequest, path_from};
use crate::base::diagnostic::Diagnostic;
use crate::base::task::blocking;
use crate::base::text::first_few;
use crate::planner::team;
use crate::session::workspace::{Settings, Shared, holds_configuration, resolved, terragrunt};

/// Where `terragrunt stack generate` puts its units. No other hidden directory is searched.
const GENERATED_UNITS: &str = ".terragrunt-stack";

pub struct Found {
    pub roots: Vec<Root>,
    /// Every directory with a configuration, modules included.
    pub directories: BTreeSet<PathBuf>,
    pub notes: Vec<String>,
}

/// Whether the directory is no root module, and there are configurations below it. A `terragrunt.hcl` with units below
/// it may be only their common include.
pub fn has_roots_below(directory: &Path) -> bool {
    let mut below = directories(directory).skip(1);
    if holds_configuration(directory) {
        false
    } else if terragrunt::is_unit(directory) {
        below.any(|it| terragrunt::is_unit(&it))
    } else {
        below.any(|it| is_candidate(&it))
    }
}

pub async fn roots(request: &StackRequest, shared: &Arc<Shared>) -> Result<Found, Diagnostic> {
    let top = request.top.clone();
    let (all, described) = blocking(move || {
        let all: Vec<_> = directories(&top).collect();
        described(&top, &all).map(|described| (all, described))
    })
    .await?;
    let directories: BTreeSet<_> = all.iter().filter(|it| is_candidate(it)).cloned().collect();
    let plain =
        directories.iter().filter(|it| described.iter().all(|place| place.directory != **it));
    let plain =
        plain.map(|it| Place { directory: it.clone(), workspace: None, var_files: Vec::new() });
    let places: Vec<_> = plain.chain(described.iter().cloned()).collect();
    let units = directories.iter().filter(|it| terragrunt::is_unit(it)).map(PathBuf::as_path);
    let turns = terragrunt::Turns::among(&units.collect::<Vec<_>>());
    let surveys = stream::iter(places.clone())
        .map(|it| Survey::of(it, request.flags.clone(), shared.clone(), turns.clone()));
    let surveys: Vec<_> =
        surveys.buffered(Stack::concurrency(request.options.parallelism)).collect().await;

    let used = Used::by(&places, &surveys);
    let (mut roots, mut excluded) = (Vec::new(), Vec::new());
    for (place, survey) in places.into_iter().zip(surveys) {
        let path = path_from(&request.top, &place.directory);
        if survey.unit.as_ref().is_some_and(|it| it.is_excluded()) {
            excluded.push(path);
        } else if described.contains(&place) || used.is_root(&place.directory, &path, &survey) {
            roots.push(Root { name: name(&path, &place, &described), path, place, survey });
        }
    }
    roots.sort_by(|a, b| a.name.cmp(&b.name));

    let mut notes = Vec::new();
    if !excluded.is_empty() {
        notes.push(format!("Left out by an `exclude` block: {}.", first_few(excluded)));
    }
    for stack in all.iter().filter(|it| {
        it.join("terragrunt.stack.hcl").is_file() && !it.join(GENERATED_UNITS).is_dir()
    }) {
        let path = path_from(&request.top, stack);
        notes.push(format!(
            "The units of {path} are left out. Run `terragrunt stack generate` there."
        ));
    }
    if roots.is_empty() {
        let detail = format!(
            "There is no root module or Terragrunt unit below {}. {}",
            request.top.display(),
            notes.join(" ")
        );
        return Err(Diagnostic::error("No roots", detail)
            .hint("Name one that was taken for a module in a [[root]] table of .planscope.toml."));
    }
    Ok(Found { roots, directories, notes })
}

/// The top first. Links are not followed.
fn directories(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_skipped = name.starts_with('.') && name != GENERATED_UNITS || name == "node_modules";
        entry.depth() == 0 || entry.file_type().is_dir() && !is_skipped
    };
    WalkDir::new(top).into_iter().filter_entry(is_searched).flatten().map(DirEntry::into_path)
}

fn is_candidate(directory: &Path) -> bool {
    terragrunt::is_unit(directory) || holds_configuration(directory)
}

/// The `[[root]]` tables of every team's file above the top or below it. A broken file below fails only its own roots,
/// when they are planned.
fn described(top: &Path, all: &[PathBuf]) -> Result<BTreeSet<Place>, Diagnostic> {
    let mut teams = BTreeMap::from([(top, Settings::new(top).team()?)]);
    let with_file = all.iter().filter(|it| it.join(team::FILE_NAME).is_file());
    teams.extend(with_file.filter_map(|it| Some((it.as_path(), Settings::new(it).team().ok()?))));
    let mut places = BTreeSet::new();
    for (start, root) in
        teams.iter().flat_map(|(start, team)| team.roots.iter().map(move |it| (start, it)))
    {
        let directory =
            resolved(&start.join(root.span.file().name()).with_file_name("").join(&root.path));
        if !directory.starts_with(top) {
            continue;
        }
        let error =
            |detail: &str| Diagnostic::error("Invalid .planscope.toml", detail).at(&root.span);
        if !is_candidate(&directory) {
            return Err(error("There is no root module or Terragrunt unit at this path.")
                .hint("The path starts at the directory of this file."));
        }
        if root.workspace.is_some() && terragrunt::is_unit(&directory) {
            return Err(error("A Terragrunt unit has the workspace that Terragrunt gives it.")
                .hint("Set TF_WORKSPACE in its `extra_arguments` instead."));
        }
        let var_files = root.var_files.iter().map(PathBuf::from).collect();
        places.insert(Place { directory, workspace: root.workspace.clone(), var_files });
    }
    Ok(places)
}

/// `app`, or `app (prod)` if that directory is planned in several ways.
fn name(path: &str, place: &Place, described: &BTreeSet<Place>) -> String {
    let others = || described.iter().filter(|it| it.directory == place.directory && *it != place);
    let mut words = Vec::from_iter(place.workspace.clone());
    if others().any(|it| it.workspace == place.workspace) {
        words.extend(place.var_files.iter().map(|it| it.display().to_string()));
    }
    if others().next().is_none() || words.is_empty() {
        path.into()
    } else {
        format!("{path} ({})", words.join(", "))
    }
}

/// What the configurations use of each other.
struct Used {
    modules: BTreeSet<PathBuf>,
    /// The directories of the files that units include.
    includes: BTreeSet<PathBuf>,
}

impl Used {
    fn by(places: &[Place], surveys: &[Survey]) -> Self {
        let called = places.iter().zip(surveys).flat_map(|(place, survey)| {
            survey.modules.iter().filter(|it| **it != place.directory).cloned()
        });
        let units = surveys.iter().filter_map(|it| it.unit.as_ref());
        let includes = units.flat_map(|it| it.includes.values().chain(&it.reading));
        let includes = includes.filter(|it| it.ends_with("terragrunt.hcl"));
        Self {
            modules: called.collect(),
            includes: includes.filter_map(|it| Some(resolved(it.parent()?))).collect(),
        }
    }

    fn is_root(&self, directory: &Path, path: &str, survey: &Survey) -> bool {
        if terragrunt::is_unit(directory) {
            let has_module = holds_configuration(directory)
                || survey.unit.as_ref().is_some_and(|it| it.has_source());
            return has_module || !self.includes.contains(directory);
        }
        let is_among_modules = path.split('/').any(|name| matches!(name, "modules" | "examples"));
        survey.has_state || !self.modules.contains(directory) && !is_among_modules
    }
}
