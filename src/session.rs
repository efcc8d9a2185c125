//! A source of plans that stays open between them: a workspace, a recording or a saved plan. It owns the providers and
//! their cached responses.

mod base;
mod feed;
pub mod git;
mod live;
mod partial;
pub mod recording;
pub mod saved_plan;
pub mod stack;
#[cfg(test)]
mod tests;
pub mod verify;
mod watch;
pub mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::{Disk, read_bounded};
use crate::base::limits;
use crate::base::task::blocking;
use crate::lang::config::CoreVersion;
use crate::planner::explain::{self, Explanation, Query, RunEnvironment};
use crate::planner::moved::{self, Refactoring, Untried};
use crate::planner::origins;
use crate::planner::plan::{Mode, Options, Plan, PlanRequest, Progress};
use crate::planner::review::Base;
use crate::planner::team::Team;
use crate::session::recording::{Capture, Recording, Replay};
use crate::session::saved_plan::SavedPlan;
use crate::session::workspace::{Invocation, Settings, Tool, detect_flavor};
use base::BaseSource;
pub use feed::Feed;
use live::Live;
pub use watch::WatchEvent;

const DEMO: &[u8] = include_bytes!("session/demo/recording.json");

pub struct Session {
    source: Source,
    base: Option<BaseSource>,
    /// What the roots before it have planned, on this side and at the base. Only a root of a stack has any.
    feed: Option<Arc<Feed>>,
    base_feed: Option<Feed>,
}

enum Source {
    Workspace(Arc<Live>),
    Recording(Box<Replay>),
    SavedPlan(Box<SavedPlan>),
}

impl Session {
    /// A session on a working directory. Nothing is loaded or started until the first plan.
    pub fn workspace(settings: Settings, invocation: Invocation) -> Self {
        Self::of(Source::Workspace(Arc::new(Live::new(settings, invocation))))
    }

    fn of(source: Source) -> Self {
        Self { source, base: None, feed: None, base_feed: None }
    }

    /// The recording that is built into the binary.
    pub fn demo(settings: &Settings) -> Result<Self, Diagnostic> {
        refuse_inputs("The demo", settings)?;
        Self::from_bytes("demo", DEMO)
    }

    /// Opens a recording, a plan's JSON or a plan file. A plan file is converted by the user's tool, in the root
    /// module's directory. Only then is `for_tool` awaited, which gives the settings that the tool runs with.
    pub async fn open(
        file: &Path,
        settings: &Settings,
        for_tool: impl Future<Output = Result<Settings, Diagnostic>>,
    ) -> Result<Self, Diagnostic> {
        let (name, path) = (file.display().to_string(), settings.root.join(file));
        let bytes = read_bounded(&path, limits::DOCUMENT_BYTES).map_err(|error| {
            Diagnostic::error("Unreadable file", format!("{name} can't be read: {error}."))
        })?;
        // Windows PowerShell saves what it redirects as UTF-16, or with a byte order mark.
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        if !SavedPlan::needs_tool(text.as_bytes()) {
            refuse_inputs(&name, settings)?;
            if is_garbled {
                let detail = format!("{name} is not Unicode text, so it is no recording or plan.");
                return Err(Diagnostic::error("Unreadable file", detail)
                    .hint("If an editor saved it, save it again as UTF-8."));
            }
            return Self::from_bytes(&name, text.as_bytes());
        }
        let hint = "A saved plan opens only with the tool that made it, in its initialised \
                    directory (-chdir). Elsewhere, open the output of `terraform show -json`.";
        let settings = &for_tool.await?;
        let flavor = detect_flavor(settings, &Disk::new(&settings.root));
        let tool = settings.tool(flavor).or_else(|_| Tool::find_either(flavor));
        let tool = tool.map_err(|error| error.hint(hint))?;
        let shown = tool.show_plan(settings, &path).await.map_err(|error| error.hint(hint))?;
        Self::from_bytes(&name, &shown)
    }

    /// Opens a recording or a plan's JSON, given in UTF-8. `name` is what messages call it.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let source = match Recording::parse(name, bytes)? {
            Some(recording) => Source::Recording(Box::new(Replay::new(name, recording)?)),
            None => Source::SavedPlan(Box::new(SavedPlan::parse(name, bytes, None)?)),
        };
        Ok(Self::of(source))
    }

    /// Gives the session another side: a git revision, or a recording or saved plan in a file.
    pub async fn set_base(&mut self, name: &str, settings: &Settings) -> Result<(), Diagnostic> {
        self.base = Some(BaseSource::open(name, settings, &self.source).await?);
        Ok(())
    }

    pub fn feed(&self) -> Option<&Arc<Feed>> {
        self.feed.as_ref()
    }

    pub fn base_name(&self) -> Option<&str> {
        Some(&self.base.as_ref()?.name)
    }

    /// Plans the base, if there is one. It shares the state and the cached responses of [`Self::plan`], and may run
    /// beside it. A revision is looked up again each time.
    pub async fn plan_base(&self, options: &Options, progress: &Arc<Progress>) -> Option<Base> {
        let feed =
            self.base_feed.as_ref().filter(|_| self.feed.as_ref().is_none_or(|it| it.is_on()));
        Some(self.base.as_ref()?.plan(&self.source, feed, options, progress).await)
    }

    /// Loads what is not yet loaded, then plans. All plans share the providers' cached responses, so a second request
    /// reads nothing that the first has read. Calls may overlap, and dropping the future cancels it.
    pub async fn plan(&self, request: &PlanRequest, progress: &Arc<Progress>) -> Plan {
        let mut plan = match (&self.feed, &self.source) {
            (Some(feed), Source::Workspace(live)) => feed.plan(live, request, progress).await,
            _ => self.plan_source(request, progress).await,
        };
        plan.notes.extend(plan.context.empty_workspace_note());
        if !plan.errored() {
            return plan;
        }
        blocking(move || {
            origins::annotate(&mut plan);
            plan
        })
        .await
    }

    async fn plan_source(&self, request: &PlanRequest, progress: &Arc<Progress>) -> Plan {
        match &self.source {
            Source::Workspace(live) => live.plan(request, progress).await,
            Source::Recording(replay) => replay.plan(request, progress).await,
            Source::SavedPlan(saved) if request.overrides.is_empty() => {
                saved.plan(&request.options)
            }
            Source::SavedPlan(saved) => {
                let detail =
                    format!("{} is a saved plan, which can't be planned again.", saved.name());
                Plan::failed(
                    &request.options,
                    Diagnostic::error("Nothing to override", detail).into(),
                )
            }
        }
    }

    /// Names the source for a header. It does no I/O: the workspace is the one that the latest load found selected.
    pub fn describe(&self) -> Description {
        let (title, workspace, kind, directory) = match &self.source {
            Source::Workspace(live) => {
                let directory = Some(live.settings.directory().to_owned());
                (live.settings.title(), live.workspace(), SourceKind::Workspace, directory)
            }
            Source::Recording(replay) => {
                (replay.title().into(), replay.workspace().into(), SourceKind::Recording, None)
            }
            Source::SavedPlan(saved) => {
                let kind = SourceKind::SavedPlan(saved.mode());
                (saved.name().into(), "unknown workspace".into(), kind, None)
            }
        };
        Description { title, workspace, kind, directory }
    }

    /// Those of a workspace. For a Terragrunt unit, they are what Terragrunt made of the user's.
    pub fn settings(&self) -> Option<&Settings> {
        if let Source::Workspace(live) = &self.source { Some(&live.settings) } else { None }
    }

    /// The options that a recording or saved plan was made with. They are the defaults for the user's flags.
    pub fn own_options(&self) -> Option<Options> {
        match &self.source {
            Source::Workspace(_) => None,
            Source::Recording(replay) => Some(replay.options()),
            Source::SavedPlan(saved) => Some(Options::new(saved.mode())),
        }
    }

    /// Explains one of this session's plans, with the mutes of its workspace. Dropping the future cancels it, probes
    /// included.
    pub async fn why(&self, plan: &Plan, query: &Query, progress: &Arc<Progress>) -> Explanation {
        let team = self.team();
        let warning = team.as_ref().err().map(|it| format!("Nothing is muted. {it}"));
        let mut explanation =
            self.why_since(plan, None, query, team.unwrap_or_default(), progress).await;
        explanation.warnings.extend(warning);
        explanation
    }

    /// Like [`Self::why`] with these mutes. With a `base`, it tells only what has changed since that plan's reads.
    pub async fn why_since(
        &self,
        plan: &Plan,
        base: Option<Arc<Plan>>,
        query: &Query,
        team: Team,
        progress: &Arc<Progress>,
    ) -> Explanation {
        let (providers, invocation, provider_versions) = match &self.source {
            Source::Workspace(live) => {
                (live.providers(), live.invocation_with_scripts().await, live.provider_versions())
            }
            Source::Recording(replay) => {
                (replay.providers(), replay.invocation().clone(), replay.provider_versions())
            }
            Source::SavedPlan(_) => (None, Invocation::default(), BTreeMap::new()),
        };
        let environment = RunEnvironment {
            variables_skipping_refresh: invocation.variables_skipping_refresh(),
            refresh_skipped_by: invocation.refresh_skipped_by,
            scripts_skipping_refresh: invocation.scripts_skipping_refresh,
            core_version: self.core_version().await,
            provider_versions,
            team,
            base,
        };
        explain::why(plan, providers.as_ref(), &environment, query, progress).await
    }

    /// The `moved` blocks that one of this session's plans needs. Dropping the future cancels the trials.
    pub async fn moves(
        &self,
        plan: &Plan,
        progress: &Arc<Progress>,
    ) -> Result<Refactoring, Untried> {
        let providers = match &self.source {
            Source::Workspace(live) => live.providers(),
            Source::Recording(replay) => replay.providers(),
            Source::SavedPlan(_) => None,
        };
        moved::find(plan, providers.as_ref(), progress).await
    }

    /// What the team's files say. A recording or a saved plan has none.
    pub fn team(&self) -> Result<Team, Diagnostic> {
        match &self.source {
            Source::Workspace(live) => live.settings.team(),
            Source::Recording(_) | Source::SavedPlan(_) => Ok(Team::default()),
        }
    }

    /// The version of Terraform or OpenTofu that the user runs. Finding it may run the installed tool.
    pub async fn core_version(&self) -> Option<CoreVersion> {
        match &self.source {
            Source::Workspace(live) => Some(live.core_version().await),
            Source::Recording(replay) => Some(replay.core_version().clone()),
            Source::SavedPlan(saved) => saved.core_version(),
        }
    }

    /// Every file and provider response that the plans so far have used, for a recording.
    pub async fn capture(&self) -> Result<Capture, Diagnostics> {
        match &self.source {
            Source::Workspace(live) => live.capture().await,
            Source::Recording(_) | Source::SavedPlan(_) => {
                Err(Diagnostic::error("Nothing to record", "Only a workspace can be recorded.")
                    .into())
            }
        }
    }

    /// When the oldest cloud read behind one of this session's plans was made.
    pub fn read_at(&self, plan: &Plan) -> Option<SystemTime> {
        match &self.source {
            Source::Workspace(_) => plan.scopes.as_ref()?.oldest_read(),
            Source::Recording(replay) => replay.recorded_at().try_into().ok(),
            Source::SavedPlan(saved) => saved.made_at()?.try_into().ok(),
        }
    }

    /// Makes the next plan read configuration, variables, local state and local files again. It reads the cloud again
    /// only if the state shows that an apply has run.
    pub fn reload(&self) {
        if let Source::Workspace(live) = &self.source {
            live.reload();
        }
    }

    /// Makes the next plan read everything again, the cloud and remote state too.
    pub fn refresh(&self) {
        if let Source::Workspace(live) = &self.source {
            live.refresh();
        }
    }

    /// Resolves when a file that the last load read, or would now read, has changed, or when watching fails or
    /// recovers. It never resolves for a recording or a saved plan. It is safe to drop and call again.
    pub async fn changed(&self) -> WatchEvent {
        match &self.source {
            Source::Workspace(live) => live.watch.changed().await,
            Source::Recording(_) | Source::SavedPlan(_) => std::future::pending().await,
        }
    }

    /// Errors from the cleanup of cancelled plans that no later plan has shown. Call it after [`Self::close`].
    pub fn take_unreported(&self) -> Diagnostics {
        match &self.source {
            Source::Workspace(live) => {
                live.providers().map_or(Vec::new(), |it| it.take_unreported())
            }
            Source::Recording(_) | Source::SavedPlan(_) => Vec::new(),
        }
    }

    /// Cancels the plans under way, and ends the providers. Call it on every way out.
    pub async fn close(&self) {
        if let Some(base) = &self.base {
            base.close();
        }
        if let Source::Workspace(live) = &self.source {
            live.close().await;
        }
    }
}

/// Rejects `-var`, `-var-file` and `-state` for a file, whose plan they can't change.
fn refuse_inputs(name: &str, settings: &Settings) -> Result<(), Diagnostic> {
    if settings.variable_flags().is_empty() && settings.state.is_none() {
        return Ok(());
    }
    let detail = format!("{name} holds its own variables and state.");
    Err(Diagnostic::error("Incompatible plan options", detail)
        .hint("Leave out -var, -var-file and -state."))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// For a header: `shop/prod`, or a file's name.
    pub title: String,
    /// The Terraform workspace: `default`.
    pub workspace: String,
    pub kind: SourceKind,
    /// Where source files can be opened in an editor.
    pub directory: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Workspace,
    Recording,
    /// A saved plan has only the mode that it was made in.
    SavedPlan(Mode),
}
