//! Says why a plan is clean when the infrastructure is not, and why it changes what it changes.

mod ask;
mod chain;
mod change;
mod core_faults;
mod finding;
mod ignored;
mod listing;
mod parts;
mod probe;
mod read_gap;
mod refresh;
mod refresh_only;
mod shift;
mod unconfigured;
mod unmanaged;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use ask::{Ask, Focus, Observation};
pub use finding::{Cause, Confidence, Explanation, Fact, Finding, Place};

use crate::base::address::ProviderSource;
use crate::base::text::plural;
use crate::lang::config::{CoreVersion, ResourceBlock};
use crate::planner::plan::{self, Instance, Mode, Options, Outcome, Plan, PlanningMode, Progress};
use crate::provider::{Providers, is_not_recorded};

/// What a plan doesn't say about how it came to be made.
#[derive(Default)]
pub struct Circumstances {
    /// Where the `-refresh=false` in force came from.
    pub refresh_skipped_by: Option<String>,
    pub variables_skipping_refresh: Vec<String>,
    pub scripts_skipping_refresh: Vec<(String, usize)>,
    pub core_version: Option<CoreVersion>,
    pub provider_versions: BTreeMap<ProviderSource, String>,
}

/// What every line of inquiry looks at.
struct Case<'a> {
    /// The plan in question.
    asked: &'a Plan,
    /// A normal plan of the same inputs, or the asked one if none can be made.
    refreshed: &'a Plan,
    /// `None` when nothing more can be asked, as for a saved plan.
    providers: Option<&'a Arc<Providers>>,
    circumstances: &'a Circumstances,
    ask: &'a Ask,
    progress: &'a Arc<Progress>,
}

pub async fn why(
    asked: &Plan,
    providers: Option<&Arc<Providers>>,
    circumstances: &Circumstances,
    ask: &Ask,
    progress: &Arc<Progress>,
) -> Explanation {
    let mut out = Explanation::default();
    if asked.errored() && asked.trace.steps.is_empty() {
        out.unchecked.push("Anything: the plan failed before it reached any object.".into());
        return out;
    }
    let mut case = Case { asked, refreshed: asked, providers, circumstances, ask, progress };
    let normal = case
        .plan_again(&Options { plans_unignored: true, ..asked.options.in_mode(Mode::Normal) })
        .await;
    match &normal {
        Some(normal) => case.refreshed = normal,
        None => case.providers = None,
    }
    refresh::look(&case, &mut out);
    ignored::look(&case, &mut out);
    unmanaged::look(&case, &mut out).await;
    listing::look(&case, &mut out).await;
    read_gap::look(&case, &mut out).await;
    unconfigured::look(&case, &mut out);
    change::look(&case, &mut out);
    refresh_only::look(&case, &mut out).await;
    core_faults::look(&case, &mut out);

    let unplanned = case
        .instances()
        .filter(|it| matches!(it.outcome, Outcome::Failed | Outcome::Blocked))
        .count();
    if unplanned > 0 {
        out.unchecked
            .push(format!("{} that errors kept from being planned.", plural(unplanned, "object")));
    }
    out.findings.sort_by_key(|it| (it.cause, it.confidence));
    out.plans.extend(normal.map(Arc::new));
    out
}

impl<'a> Case<'a> {
    /// Remembered answers serve it, so nothing that has been read is read again.
    async fn plan_again(&self, options: &Options) -> Option<Plan> {
        let plan =
            plan::run(self.asked.inputs.as_ref()?, self.providers?, options, self.progress).await;
        (!plan.diagnostics.iter().any(is_not_recorded)).then_some(plan)
    }

    /// The objects in question, as the normal plan has them.
    fn instances(&self) -> impl Iterator<Item = &'a Instance> + use<'a> {
        let ask = self.ask;
        self.refreshed.instances.iter().filter(move |it| ask.is_about(&it.address.instance))
    }

    /// Of those, the current managed objects that exist and were planned.
    fn living(&self) -> impl Iterator<Item = &'a Instance> + use<'a> {
        self.instances().filter(|it| {
            it.is_managed()
                && it.address.deposed.is_none()
                && it.outcome == Outcome::Done
                && it.prior.is_some()
        })
    }

    /// The plan whose changes are in question. Refresh-only and destroy have none that need explaining.
    fn converging(&self) -> &'a Plan {
        if self.asked.options.mode.goal() == PlanningMode::Normal {
            self.asked
        } else {
            self.refreshed
        }
    }

    fn block(&self, instance: &Instance) -> Option<&'a ResourceBlock> {
        Some(self.asked.inputs.as_ref()?.config.resource(&instance.address.instance.path())?)
    }

    /// `terraform` or `tofu`.
    fn tool(&self) -> &'static str {
        self.asked.inputs.as_ref().map_or("terraform", |it| it.host.flavor.program())
    }
}
