//! Experiments: a change is made in memory and planned, to see what the plan would then be. Nothing is written.

mod patch;
mod verdict;

use std::sync::Arc;

pub use patch::{Patch, PatchedFile, Patchset, literal};
pub use verdict::{Goal, Objection, Tally, destroyed_besides, judge};

use crate::base::address::InstanceAddress;
use crate::planner::plan::{self, Options, Overrides, Plan, PlanRequest, Progress};
use crate::provider::{Providers, is_not_recorded};

/// How a trial differs from the plan that it starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Experiment {
    pub patch: Patch,
    /// Stored objects to leave out, as after `terraform state rm`.
    pub forgotten: Vec<InstanceAddress>,
    /// More `-replace` flags.
    pub replaced: Vec<InstanceAddress>,
}

impl From<Patch> for Experiment {
    fn from(patch: Patch) -> Self {
        Self { patch, ..Self::default() }
    }
}

/// Plans again with the same options and the cached reads. `None` if that can't be done: the plan is a saved one, or its
/// recording lacks a response.
pub async fn run(
    plan: &Plan,
    providers: &Arc<Providers>,
    experiment: &Experiment,
    progress: &Arc<Progress>,
) -> Option<Plan> {
    let Experiment { patch, forgotten, replaced } = experiment;
    let mut inputs = plan.inputs.clone()?;
    if !forgotten.is_empty() {
        inputs = inputs.without_objects(forgotten);
    }
    let mut options = Options { plans_unignored: false, ..plan.options.clone() };
    options.replace.extend_from_slice(replaced);
    let files = patch.files().into_iter().map(|it| (it.path.into(), it.after.into_bytes().into()));
    let overrides = Overrides { files: files.collect(), ..Overrides::default() };
    let trial = plan::run(&inputs, providers, &PlanRequest { overrides, options }, progress).await;
    (!trial.diagnostics.iter().any(is_not_recorded)).then_some(trial)
}
