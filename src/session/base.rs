//! Plans `--base`: a git revision, a recording or a saved plan.
//!
//! A revision or a recording gives its configuration and variables. The state and the providers are the workspace's
//! own, so both sides see one refresh.

mod modules;
mod mounts;
mod versions;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::git::Revision;
use super::live::Live;
use super::recording::Replay;
use super::workspace::Settings;
use super::{Feed, Session, Source};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::{Files, Host, relative};
use crate::base::task::blocking;
use crate::lang::config::{Assignment, Config};
use crate::planner::plan::{Inputs, Loader, Options, Plan, Progress};
use crate::planner::review::Base;
use crate::provider;
use modules::Fetcher;

pub struct BaseSource {
    /// As the user wrote it.
    pub name: String,
    kind: Kind,
    /// Without one, a revision is looked up again for each plan.
    opened: Option<Revision>,
}

enum Kind {
    Revision(Fetcher),
    File(Box<Session>),
}

impl BaseSource {
    pub fn of_revision(name: &str, opened: Option<Revision>) -> Self {
        Self { name: name.into(), kind: Kind::Revision(Fetcher::default()), opened }
    }

    /// A name that is both a file's and a revision's means the file.
    pub async fn open(name: &str, settings: &Settings, own: &Source) -> Result<Self, Diagnostic> {
        let kind = if settings.directory().join(name).metadata().is_ok_and(|it| !it.is_dir()) {
            let for_tool =
                if let Source::Workspace(live) = own { &live.settings } else { settings };
            // The flags for variables and the state are meant for the workspace.
            let settings = Settings { assignments: Vec::new(), state: None, ..settings.clone() };
            Kind::File(Box::new(
                Session::open(name.as_ref(), &settings, async { Ok(for_tool.clone()) }).await?,
            ))
        } else if matches!(own, Source::Workspace(_)) {
            let (root, revision) = (settings.directory().to_owned(), name.to_owned());
            blocking(move || Revision::find(&root, &revision)).await?;
            Kind::Revision(Fetcher::default())
        } else {
            let detail = format!(
                "{name} is not a file, and only a workspace can be set against a git revision."
            );
            return Err(Diagnostic::error("No such base", detail)
                .hint("Leave out --from, or name a recording or a saved plan of the base."));
        };
        Ok(Self { name: name.into(), kind, opened: None })
    }

    /// It never fails: a base that can't be planned has a failed plan. `feed` has other roots' plans at a revision.
    pub async fn plan(
        &self,
        own: &Source,
        feed: Option<&Feed>,
        options: &Options,
        progress: &Arc<Progress>,
    ) -> Base {
        let planned = match (&self.kind, own) {
            (Kind::Revision(fetcher), Source::Workspace(live)) => {
                self.plan_revision(fetcher, live, feed, options, progress).await
            }
            (Kind::Revision(_), _) => Err(not_loaded()),
            (Kind::File(file), _) => match (&file.source, own) {
                (Source::Recording(replay), Source::Workspace(live))
                    if replay.inputs().is_some() =>
                {
                    self.plan_recording(replay, live, options, progress).await
                }
                _ => Ok(self.finished_plan(file, options, progress).await),
            },
        };
        let mut base =
            planned.unwrap_or_else(|errors| Base::new(&self.name, Plan::failed(options, errors)));
        base.plan.base_name = Some(self.name.clone());
        base
    }

    /// Removes the modules that were fetched.
    pub fn close(&self) {
        if let Kind::Revision(fetcher) = &self.kind {
            fetcher.remove_all();
        }
    }

    async fn plan_revision(
        &self,
        fetcher: &Fetcher,
        live: &Arc<Live>,
        feed: Option<&Feed>,
        options: &Options,
        progress: &Arc<Progress>,
    ) -> Result<Base, Diagnostics> {
        let own = live.inputs(progress).await.ok_or_else(not_loaded)?;
        let (root, name) = (live.settings.directory().to_owned(), self.name.clone());
        let mut base = Base::new(&self.name, Plan::failed(options, Vec::new()));
        let mut loader = Loader { parsed: fetcher.parsed.clone(), ..own.loader().clone() };
        let (unit, opened, settings) = (live.unit(), self.opened.clone(), live.settings.clone());
        if let Some(feed) = feed {
            loader = loader.with_upstream(&feed.upstream(unit.clone()).await?.0);
        }
        let (side, mut base) = blocking(move || {
            let revision = opened.map_or_else(|| Revision::open(&root, &name), Ok)?;
            describe(&revision, &root, &mut base);
            let (files, changed) =
                (revision.files(&root), revision.changed_files().map(Into::into));
            add_lost_rules(&mut base, &settings, &*files);
            let side = match unit {
                Some(unit) => unit.at_revision(&loader, files, changed.collect())?,
                None => Some((files, loader)),
            };
            Ok::<_, Diagnostic>((side, base))
        })
        .await?;

        let installed = async {
            let (files, loader) = side?;
            let loader = Loader { checks_version: false, ..loader };
            Some((fetcher.install(loader, files.clone(), &live.settings).await?, files))
        };
        let Some((installed, files)) = installed.await else {
            base.notes.push(format!("{} has no configuration in this directory.", self.name));
            return Ok(base);
        };
        base.unfetched = installed.unfetched;
        base.notes.extend(installed.notes);
        let (loader, state) = (installed.loader, own.clone());
        let (loaded, locked) = blocking(move || {
            let loader =
                Loader { assignments: usable_assignments(&loader, &installed.config), ..loader };
            let locked = provider::locked_versions(&*files, loader.host.flavor).unwrap_or_default();
            (load(loader, &state), locked)
        })
        .await;
        base.plan = match loaded {
            Ok(inputs) => live.plan_inputs(&inputs, options, progress).await,
            Err(errors) => Plan::failed(options, errors),
        };
        versions::add(&mut base, &own, &locked, &live.provider_versions());
        Ok(base)
    }

    async fn plan_recording(
        &self,
        replay: &Replay,
        live: &Arc<Live>,
        options: &Options,
        progress: &Arc<Progress>,
    ) -> Result<Base, Diagnostics> {
        let own = live.inputs(progress).await.ok_or_else(not_loaded)?;
        let recorded = replay.inputs().ok_or_else(not_loaded)?;
        // A recording lacks the values of ephemeral variables.
        let variables = recorded.variables.iter().map(|(name, input)| {
            let current = own.variables.get(name).filter(|_| !input.value.is_known());
            (name.clone(), current.unwrap_or(input).clone())
        });
        let loader = Loader {
            host: Host { files: recorded.host.files.clone(), ..own.host.clone() },
            recorded_variables: Some(variables.collect::<BTreeMap<_, _>>()),
            ..recorded.loader().clone()
        };
        let state = own.clone();
        let inputs = blocking(move || load(loader, &state)).await?;
        let mut base = Base::new(&self.name, live.plan_inputs(&inputs, options, progress).await);
        if recorded.workspace != own.workspace {
            let workspace = &recorded.workspace;
            base.notes
                .push(format!("{} was recorded in another workspace, {workspace}.", self.name));
        }
        versions::add(&mut base, &own, &replay.provider_versions(), &live.provider_versions());
        Ok(base)
    }

    /// The plan that a file holds, from its own state and refresh.
    async fn finished_plan(
        &self,
        file: &Session,
        options: &Options,
        progress: &Arc<Progress>,
    ) -> Base {
        let options = file.own_options().unwrap_or(options.clone()).in_mode(options.mode);
        let mut base = Base::new(&self.name, file.plan(&options.into(), progress).await);
        base.has_own_refresh = true;
        base.notes.push(format!(
            "{} was planned on a refresh of its own. A change counts as the branch's if the two plan different values.",
            self.name
        ));
        base
    }
}

fn describe(revision: &Revision, root: &Path, base: &mut Base) {
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    base.commit = Some(revision.abbreviated().into());
    base.changed_files = revision.changed_files().map(|it| relative(it, &root)).collect();
    match revision.behind() {
        Some(count) => base.behind = count,
        None => base.notes.push(
            "This clone has no commit in common with the base, so it can't tell whether the branch is behind.".into(),
        ),
    }
}

fn add_lost_rules(base: &mut Base, settings: &Settings, files: &dyn Files) {
    let (own, name) = (settings.team().unwrap_or_default(), &base.name);
    match settings.team_in(files) {
        Ok(team) => base.lost_rules = team.risks,
        Err(error) => base.notes.push(format!("The team's rules in {name} don't count. {error}")),
    }
    base.lost_rules.retain(|rule| !own.risks.iter().any(|it| it.includes(rule)));
    base.notes.extend(base.lost_rules.iter().map(|it| {
        format!("This branch removes or edits the risk rule {}. `planscope review` applies it as {name} has it too.", it.rule)
    }));
}

/// Loads a configuration against the state of `own`. It blocks.
fn load(loader: Loader, own: &Inputs) -> Result<Arc<Inputs>, Diagnostics> {
    Ok(loader.load()?.beside(own))
}

/// Leaves out a `-var` or a `-var-file` that only the branch has a variable or a file for.
fn usable_assignments(loader: &Loader, config: &Config) -> Vec<Assignment> {
    let is_usable = |it: &&Assignment| match it {
        Assignment::Flag { name, .. } => config.module.variables.contains_key(name.as_str()),
        Assignment::File(path) => {
            !loader.variable_files.kind(path).is_err_and(|it| it.kind() == ErrorKind::NotFound)
        }
        Assignment::Environment { .. } | Assignment::Override { .. } | Assignment::Input(_) => true,
    };
    loader.assignments.iter().filter(is_usable).cloned().collect()
}

/// The same loader, reading everything from these files.
fn reading(loader: &Loader, files: Arc<dyn Files>) -> Loader {
    Loader {
        host: Host { files: files.clone(), ..loader.host.clone() },
        config_files: files.clone(),
        variable_files: files,
        ..loader.clone()
    }
}

fn not_loaded() -> Diagnostics {
    Diagnostic::error("No state to plan against", "The workspace itself did not load.").into()
}
