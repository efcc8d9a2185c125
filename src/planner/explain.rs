//! Says why a plan is clean when the infrastructure is not, and why it changes what it changes.

pub(super) mod attributes;
mod change;
mod context_check;
mod finding;
mod fixes;
mod ignored;
mod known_bugs;
mod listing;
mod lookup;
mod mutes;
mod object;
mod origin;
mod probe;
mod query;
mod read_gap;
mod reads;
mod refresh;
mod refresh_only;
mod renames;
mod since;
mod targeted;
mod unconfigured;
mod unmanaged;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use finding::{Cause, Confidence, Evidence, Explanation, Finding, SourceLocation};
pub use fixes::Offer;
pub use lookup::names_something;
pub use query::{Focus, Observation, Query};
pub use reads::needed;

use crate::base::address::ProviderSource;
use crate::base::text::plural;
use crate::lang::config::{CoreVersion, IgnoreChanges, ResourceBlock};
use crate::planner::plan::{self, Instance, Mode, Options, Outcome, Plan, PlanningMode, Progress};
use crate::planner::team::Team;
use crate::provider::{Providers, is_not_recorded};

/// What a plan doesn't say about how it came to be made.
#[derive(Default)]
pub struct RunEnvironment {
    /// Where the `-refresh=false` in force came from.
    pub refresh_skipped_by: Option<String>,
    pub variables_skipping_refresh: Vec<String>,
    pub scripts_skipping_refresh: Vec<(String, usize)>,
    pub core_version: Option<CoreVersion>,
    pub provider_versions: BTreeMap<ProviderSource, String>,
    pub team: Team,
    /// `--base`: the plan of an earlier recording.
    pub base: Option<Arc<Plan>>,
}

/// What every line of inquiry looks at.
struct Context<'a> {
    /// The plan in question.
    asked: &'a Plan,
    /// A normal plan of the same inputs, or the asked one if none can be made.
    refreshed: &'a Plan,
    /// `None` when nothing more can be asked, as for a saved plan.
    providers: Option<&'a Arc<Providers>>,
    environment: &'a RunEnvironment,
    query: &'a Query,
    progress: &'a Arc<Progress>,
}

pub async fn why(
    asked: &Plan,
    providers: Option<&Arc<Providers>>,
    environment: &RunEnvironment,
    query: &Query,
    progress: &Arc<Progress>,
) -> Explanation {
    let mut out = Explanation::default();
    if asked.errored() && asked.trace.steps.is_empty() {
        out.unchecked.push("Anything: the plan failed before it reached any object.".into());
        return out;
    }
    let query = &match lookup::resolve(asked, query) {
        Ok(query) => query,
        Err(error) => return Explanation { errors: error.into(), ..out },
    };
    if origin::value(asked, query, &mut out) {
        return out;
    }
    let mut context = Context { asked, refreshed: asked, providers, environment, query, progress };
    let options = Options { plans_unignored: true, ..asked.options.in_mode(Mode::Normal) };
    let is_enough = would_plan_the_same(asked);
    let normal = if is_enough { None } else { context.plan_again(&options).await };
    match &normal {
        Some(normal) => context.refreshed = normal,
        None if is_enough => {}
        None => context.providers = None,
    }
    if let (None, Some(name)) = (&query.focus, &query.name) {
        listing::search(&context, name, &mut out).await;
        fixes::check(&context, &mut out).await;
        return out;
    }
    refresh::check(&context, &mut out);
    ignored::check(&context, &mut out);
    unmanaged::check(&context, &mut out).await;
    let strays = listing::check(&context, &mut out).await;
    read_gap::check(&context, &mut out).await;
    unconfigured::check(&context, &mut out);
    change::check(&context, &mut out);
    renames::check(&context, &mut out).await;
    targeted::check(&context, &mut out);
    refresh_only::check(&context, &mut out).await;
    known_bugs::check(&context, &mut out);
    origin::check(&context, &mut out);
    object::check(&context, &mut out);
    since::check(&context, &mut out);
    context_check::check(&context, &mut out).await;
    mutes::apply(&context, &mut out);
    out.has_drift = out.findings.iter().any(|it| since::is_drift(&context, it));

    let unplanned = context
        .instances()
        .filter(|it| matches!(it.outcome, Outcome::Failed | Outcome::Blocked))
        .count();
    if unplanned > 0 {
        out.unchecked
            .push(format!("{} that errors kept from being planned.", plural(unplanned, "object")));
    }
    out.findings.sort_by_key(|it| (it.cause, it.confidence));
    fixes::check(&context, &mut out).await;
    strays.fold(&mut out);
    out.plans.extend(normal.map(Arc::new));
    out
}

/// Whether a normal plan that also looks behind `ignore_changes` would only be a second copy of this one.
fn would_plan_the_same(plan: &Plan) -> bool {
    let Some(inputs) = &plan.inputs else { return false };
    let mut blocks = inputs.config.all().into_iter().flat_map(|it| it.module.resources.values());
    plan.options.mode == Mode::Normal
        && plan.scopes.is_some()
        && !plan.errored()
        && blocks.all(|it| matches!(it.lifecycle.ignore_changes, IgnoreChanges::Nothing))
}

impl<'a> Context<'a> {
    /// Remembered answers serve it, so nothing that has been read is read again.
    async fn plan_again(&self, options: &Options) -> Option<Plan> {
        let plan = plan::run(
            self.asked.inputs.as_ref()?,
            self.providers?,
            &options.clone().into(),
            self.progress,
        )
        .await;
        (!plan.diagnostics.iter().any(is_not_recorded)).then_some(plan)
    }

    /// The objects in question, as the normal plan has them.
    fn instances(&self) -> impl Iterator<Item = &'a Instance> + use<'a> {
        let query = self.query;
        self.refreshed.instances.iter().filter(move |it| query.is_about(&it.address.instance))
    }

    /// Of those, the current managed objects that exist and were planned.
    fn existing_objects(&self) -> impl Iterator<Item = &'a Instance> + use<'a> {
        self.instances().filter(|it| {
            it.is_managed()
                && it.address.deposed.is_none()
                && it.outcome == Outcome::Done
                && it.prior.is_some()
        })
    }

    /// The plan whose changes are in question. Refresh-only and destroy have none that need explaining.
    fn converging(&self) -> &'a Plan {
        match self.asked.options.mode.policy().planning {
            PlanningMode::Normal => self.asked,
            PlanningMode::RefreshOnly | PlanningMode::Destroy => self.refreshed,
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
