//! Turns findings into patches, and tries each in a plan before it is offered.
//!
//! `edits` proposes the patches, `advice` says what an action in the cloud would undo, and `imports` brings unmanaged
//! objects in.

mod advice;
mod edits;
mod imports;

use std::collections::HashMap;
use std::sync::Arc;

pub(super) use advice::{may_be_rotation, when_gone};
pub use imports::snippet as import_snippet;

use super::attributes::first_few;
use super::{Cause, Context, Evidence, Explanation, Finding};
use crate::base::address::ProviderAddress;
use crate::lang::config::version_satisfies;
use crate::planner::plan::{Instance, Plan};
use crate::planner::trial::{self, Experiment, Goal, Objection, Patch, Patchset, Tally};
use crate::provider::Listed;

/// Working out a patch looks at all of an object's differences, so it is not done for thousands of them.
const MOST_FINDINGS: usize = 100;
/// More deletes than these are taken to be meant, and get a patch only when asked about.
const FEW_ORPHANS: usize = 3;
const MOST_TRIALS: usize = 12;
/// How many instances the trials of one question may plan in all, so that a large workspace gets fewer trials.
const MOST_INSTANCES: usize = 6_000;

/// A patch that a finding offers.
#[derive(Clone, Debug)]
pub struct Offer {
    /// What it does, as a sentence.
    pub caption: String,
    pub patch: Patchset,
    /// The plan with the patch, which has shown it to work. `None` if a recording lacks what that plan needs.
    pub outcome: Option<Tally>,
}

/// A fix that is still to be worked out and tried.
#[derive(Clone, Debug)]
pub enum Remedy {
    Patch(Proposal),
    /// Import an object that a provider listed.
    Import {
        provider: ProviderAddress,
        listed: Listed,
    },
}

#[derive(Clone, Debug)]
pub struct Proposal {
    caption: String,
    experiment: Experiment,
    goal: Goal,
    /// The advice that takes the place of the finding's own if this would fail or destroy something.
    otherwise: Option<String>,
}

impl Proposal {
    pub(super) fn new(caption: impl Into<String>, patch: Patch, goal: Goal) -> Self {
        Self { caption: caption.into(), experiment: patch.into(), goal, otherwise: None }
    }
}

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    let mut prover = Prover::new(context);
    for finding in &mut out.findings {
        advice::revise(context, finding);
    }
    imports::check(&mut prover, out).await;
    let deleted = out.findings.iter().filter(|it| it.cause == Cause::Orphan && it.patch.is_none());
    let is_clearing_out = context.query.focus.is_none() && deleted.count() > FEW_ORPHANS;
    let open = out.findings.iter_mut().filter(|it| it.patch.is_none());
    for finding in
        open.filter(|it| it.cause != Cause::Orphan || !is_clearing_out).take(MOST_FINDINGS)
    {
        let own = finding.remedies.drain(..).filter_map(|remedy| match remedy {
            Remedy::Patch(proposal) => Some(proposal),
            Remedy::Import { .. } => None,
        });
        let mut proposals: Vec<Proposal> = own.collect();
        if proposals.is_empty() {
            proposals = edits::proposals(context, finding);
        }
        if prover.is_spent() && !proposals.is_empty() {
            out.unchecked.push("Patches for the later findings: ask about one address.".into());
            break;
        }
        prover.offer_first(finding, proposals).await;
    }
    for finding in &mut out.findings {
        advice::try_replacing(&mut prover, finding).await;
    }
}

/// Makes the trials of one question, each only once.
struct Prover<'a> {
    context: &'a Context<'a>,
    trials: HashMap<Experiment, Option<Arc<Plan>>>,
}

impl<'a> Prover<'a> {
    fn new(context: &'a Context<'a>) -> Self {
        Self { context, trials: HashMap::new() }
    }

    fn is_spent(&self) -> bool {
        let affordable = MOST_INSTANCES / self.context.refreshed.instances.len().max(1);
        // A trial of a very large workspace takes as much memory as its plan, so it waits to be asked for.
        let fewest = usize::from(self.context.query.focus.is_some());
        self.trials.len() >= affordable.clamp(fewest, MOST_TRIALS)
    }

    async fn run(&mut self, experiment: &Experiment) -> Option<Arc<Plan>> {
        if let Some(known) = self.trials.get(experiment) {
            return known.clone();
        }
        let plan = self.context.try_out(self.context.refreshed, experiment).await.map(Arc::new);
        self.trials.insert(experiment.clone(), plan.clone());
        plan
    }

    /// `Ok(None)` if no trial can be made.
    async fn judge(&mut self, proposal: &Proposal) -> Result<Option<Tally>, Objection> {
        let Some(plan) = self.run(&proposal.experiment).await else { return Ok(None) };
        // An edit that doesn't even load, as native syntax in a JSON file doesn't, says nothing about the fix.
        if plan.inputs.is_none() {
            return Err(Objection::MissesGoal);
        }
        trial::judge(self.context.refreshed, &plan, &proposal.goal).map(Some)
    }

    /// Gives the finding the first proposal that works, and says why a harmful one is not offered.
    async fn offer_first(&mut self, finding: &mut Finding, proposals: Vec<Proposal>) {
        let Some(inputs) = &self.context.refreshed.inputs else { return };
        for proposal in proposals {
            let Some(patch) = proposal.experiment.patch.to_patchset(inputs) else { continue };
            let harm = match self.judge(&proposal).await {
                Ok(outcome) => {
                    finding.patch = Some(Offer { caption: proposal.caption, patch, outcome });
                    return;
                }
                Err(objection) => harm(&objection),
            };
            let Some(harm) = harm else { continue };
            let caption = proposal.caption.trim_end_matches([':', '.']);
            let text = format!("Tried, and not offered since the plan would {harm}: “{caption}”.");
            finding.evidence.push(Evidence::Text(text));
            if let Some(advice) = proposal.otherwise {
                (finding.fix, finding.snippet) = (advice, None);
            }
        }
    }
}

/// Completes "the plan would …".
pub(super) fn harm(objection: &Objection) -> Option<String> {
    match objection {
        Objection::Fails(summary) => Some(format!("fail ({summary})")),
        Objection::Destroys(objects) => Some(format!("destroy {}", first_few(objects))),
        Objection::MissesGoal => None,
    }
}

impl<'a> Context<'a> {
    /// What `plan` would be after the experiment. `None` if no trial can be made.
    pub(super) async fn try_out(&self, plan: &Plan, experiment: &Experiment) -> Option<Plan> {
        trial::run(plan, self.providers?, experiment, self.progress).await
    }

    /// The finding's object, as the normal plan has it.
    fn subject(&self, finding: &Finding) -> Option<&'a Instance> {
        self.refreshed.instance(finding.object.as_ref()?)
    }

    /// Whether the user's tool is known to be older than this release.
    pub(super) fn is_before(&self, release: &str) -> bool {
        let version = self.environment.core_version.as_ref().map(|it| &it.version);
        version.is_some_and(|it| version_satisfies(it, &format!("< {release}")) == Ok(true))
    }
}
