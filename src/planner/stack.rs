//! One root's share of a repository's review, and which of its changes only follow from another root's.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::diagnostic::Code;
use crate::base::equivalence::same;
use crate::base::value::{Path, Value};
use crate::planner::origins::Tracer;
use crate::planner::plan::{Action, Plan};
use crate::planner::review::{self, Base, Group, Member, Review};
use crate::planner::risk::{self, Assessment};
use crate::planner::team::Team;

pub struct RootReview {
    /// Its path, and what tells it from others in the same directory.
    pub name: String,
    /// From the top, with `/`. The top itself is `.`.
    pub path: String,
    /// The names of the roots that it needs, planned or not.
    pub needs: Vec<String>,
    pub plan: Arc<Plan>,
    pub base: Option<Base>,
    pub team: Team,
    pub assessment: Assessment,
    pub review: Review,
    /// For each of the review's groups, the roots that it only follows from. It is empty for the root's own changes.
    pub follows: Vec<Vec<String>>,
    /// How many differences the plan hides, if that was asked.
    pub hidden: usize,
}

impl RootReview {
    /// One with nothing to review yet.
    pub fn new(name: String, path: String, needs: Vec<String>, plan: Plan) -> Self {
        let (base, team, assessment, review, follows, hidden) = Default::default();
        Self {
            name,
            path,
            needs,
            plan: plan.into(),
            base,
            team,
            assessment,
            review,
            follows,
            hidden,
        }
    }

    /// Finds its risks and groups. `own` is its plan with today's outputs, if `upstream` gave it others. It blocks, and
    /// must be called before the session closes.
    #[must_use]
    pub fn reviewed(self, own: Option<&Plan>, upstream: &[String]) -> Self {
        let assessment = risk::assess(&self.plan, &self.team);
        let review = review::review(&self.plan, &assessment, self.base.as_ref());
        let tracer = Tracer::of(&self.plan);
        let follows = review.groups.iter().map(|group| match own {
            Some(own) if !own.errored() && group.members.iter().all(|it| is_absent(it, own)) => {
                causes(group, tracer.as_ref(), upstream)
            }
            _ => Vec::new(),
        });
        let follows = follows.collect();
        drop(tracer);
        Self { assessment, review, follows, ..self }
    }

    /// Whether another root's output went where it couldn't be followed, so that the apply may change more.
    pub fn is_uncertain(&self) -> bool {
        self.plan.diagnostics.iter().any(|it| it.code == Code::NotCarried)
    }

    pub fn is_unchanged(&self) -> bool {
        !self.plan.errored() && !self.plan.has_changes() && !self.is_uncertain()
    }
}

/// Whether the root's own plan lacks this change.
fn is_absent(member: &Member, own: &Plan) -> bool {
    let Some(instance) = own.instance(&member.address) else { return true };
    let part = |whole: &Option<Value>, path| whole.as_ref()?.part(path);
    let stays = |path| match (part(&instance.prior, path), part(&instance.planned, path)) {
        (Some(prior), Some(planned)) => same(&prior, &planned),
        (prior, planned) => prior.is_none() && planned.is_none(),
    };
    // A move or an import is in both plans, with no action.
    instance.action() == Action::NoOp && member.action != Action::NoOp
        || instance.action() == Action::Update && member.attributes.iter().all(stays)
}

/// Those of the upstream roots that the change's origins lead into, or all if they don't tell.
fn causes(group: &Group, tracer: Option<&Tracer<'_>>, upstream: &[String]) -> Vec<String> {
    let mut found = BTreeSet::new();
    if let (Some(tracer), Some(member), [_, _, ..]) = (tracer, group.members.first(), upstream) {
        let whole = [Path::default()];
        for path in if member.attributes.is_empty() { &whole } else { &member.attributes[..] } {
            let Some(origins) = tracer.sources(&tracer.nearest(&member.address.instance, path))
            else {
                continue;
            };
            found.extend(origins.all().iter().filter_map(|it| it.origin.root.clone()));
        }
    }
    let named: Vec<_> = upstream.iter().filter(|it| found.contains(*it)).cloned().collect();
    if named.is_empty() { upstream.to_vec() } else { named }
}
