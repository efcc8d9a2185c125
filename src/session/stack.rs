//! All the roots below a directory, planned in order, each with the planned outputs of those before it.
//!
//! `find` lists the roots, and `survey` learns what each reads without planning it. `reach` narrows them to those that a
//! branch touches. `schedule` orders the plans, and `root` makes one.

mod find;
mod reach;
mod root;
mod schedule;
mod survey;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub use find::has_roots_below;
pub use schedule::{Board, RootState};

use super::Session;
use super::git::Revision;
use super::workspace::terragrunt::Unit;
use super::workspace::{Invocation, Settings, Shared};
use crate::base::address::Name;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{relative, with_forward_slashes};
use crate::planner::plan::Options;
use survey::Survey;

/// How many provider configurations, and so processes, the roots being planned may have between them. A root that has
/// more is planned alone.
const PROVIDERS: usize = 8;

/// Applies the user's flags and environment to a root.
pub trait Flags: Send + Sync {
    /// `variables` are those that the root declares, if that is known. `unit` is how Terragrunt runs it.
    fn for_root(
        &self,
        place: &Place,
        variables: Option<&BTreeSet<Name>>,
        unit: Option<Arc<Unit>>,
    ) -> Result<(Settings, Invocation, Options), Diagnostic>;
}

/// A directory, and what `.planscope.toml` says about planning it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Absolute, without links.
    pub directory: PathBuf,
    pub workspace: Option<String>,
    /// From the directory.
    pub var_files: Vec<PathBuf>,
}

pub struct Root {
    /// Its path, and what tells it from others in the same directory.
    pub name: String,
    /// From the top, with `/`.
    pub path: String,
    place: Place,
    survey: Survey,
}

/// What a stack is opened with.
#[derive(Clone)]
pub struct StackRequest {
    pub top: PathBuf,
    pub flags: Arc<dyn Flags>,
    /// The options of a root that adds none of its own. Their parallelism is for all the roots together.
    pub options: Options,
    /// A git revision.
    pub base: Option<String>,
    /// Whether each root is planned with today's outputs, as Terraform would plan it.
    pub own_plans: bool,
    /// Whether `why` is run on each plan, to count what it hides.
    pub counts_hidden: bool,
    pub sessions: Arc<Sessions>,
}

pub struct Stack {
    pub request: StackRequest,
    /// By name.
    pub roots: Vec<Root>,
    /// What a reader should know about the roots that are left out.
    pub notes: Vec<String>,
    revision: Option<Revision>,
    /// The roots that the base's changes reach directly. Without a base, all.
    reached: BTreeSet<usize>,
    shared: Arc<Shared>,
    providers: Semaphore,
}

/// The sessions that stacks have opened, so that all can be closed on the way out.
#[derive(Default)]
pub struct Sessions(Mutex<Vec<Arc<Session>>>);

impl Stack {
    /// Finds the roots and what they read. It starts no provider and runs no hook.
    pub async fn find(request: StackRequest) -> Result<Self, Diagnostic> {
        let shared = Arc::new(Shared::new(request.options.parallelism));
        let revision = match &request.base {
            Some(base) => Some(reach::revision(&request.top, base).await?),
            None => None,
        };
        let find::Found { roots, directories, mut notes } = find::roots(&request, &shared).await?;
        let reached = match &revision {
            Some(revision) => {
                let changed: &Vec<_> = &revision.changed_files().map(Path::to_owned).collect();
                notes.extend(reach::removed(changed, &request.top));
                reach::roots(&roots, changed, &directories)
            }
            None => (0..roots.len()).collect(),
        };
        Ok(Self {
            request,
            roots,
            notes,
            revision,
            reached,
            shared,
            providers: Semaphore::new(PROVIDERS),
        })
    }

    /// Whether any root may have this variable.
    pub fn declares(&self, variable: &str) -> bool {
        self.roots
            .iter()
            .any(|it| it.survey.variables.as_ref().is_none_or(|it| it.contains(variable)))
    }

    /// The names of the roots that the base's changes don't reach.
    pub fn unreached(&self, board: &Board) -> Vec<&str> {
        let all = self.roots.iter().zip(board.states());
        all.filter(|it| matches!(it.1, RootState::Unreached)).map(|it| it.0.name.as_str()).collect()
    }

    /// How many roots are worked on at once, at most.
    fn concurrency(parallelism: NonZeroUsize) -> usize {
        parallelism.get().min(PROVIDERS)
    }
}

impl Sessions {
    fn add(&self, session: Session) -> Arc<Session> {
        let session = Arc::new(session);
        self.0.lock().push(session.clone());
        session
    }

    pub async fn close(&self, session: &Arc<Session>) {
        session.close().await;
        self.0.lock().retain(|it| !Arc::ptr_eq(it, session));
    }

    /// Ends every provider that is still running.
    pub async fn close_all(&self) {
        let open = self.0.lock().clone();
        futures::future::join_all(open.iter().map(|it| self.close(it))).await;
    }
}

fn path_from(top: &Path, directory: &Path) -> String {
    match with_forward_slashes(&relative(directory, top)) {
        path if path.is_empty() => ".".into(),
        path => path,
    }
}
