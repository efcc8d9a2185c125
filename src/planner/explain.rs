//! Says why a plan is clean when the infrastructure is not, and why it changes what it changes.

pub(super) mod attributes;
mod change;
mod context_check;
mod errors;
mod finding;
mod fixes;
mod fold;
mod ignored;
mod known_bugs;
mod line_ends;
mod listing;
mod lookup;
mod mutes;
mod no_effect;
mod object;
mod origin;
mod ownership;
mod probe;
mod providers;
mod query;
mod read_gap;
mod reads;
mod refresh;
mod refresh_only;
mod remainder;
mod renames;
mod since;
mod spelling;
mod targeted;
mod unconfigured;
mod unmanaged;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use finding::{Cause, Confidence, Evidence, Explanation, Finding, SourceLocation};
pub use fixes::Offer;
pub use fold::Basis;
pub use lookup::names_something;
pub use query::{Focus, Observation, Query};
pub use reads::needed;
pub use remainder::drift;

use crate::base::address::ProviderSource;
use crate::base::text::plural;
use crate::lang::config::{CoreVersion, IgnoreChanges, ResourceBlock};
use crate::planner::plan::{self, Instance, Mode, Options, Outcome, Plan, PlanningMode, Progress};
use crate::planner::team::Team;
use crate::provider::{Providers, is_not_recorded};
use attributes::first_few;
use ownership::Owners;
use remainder::Remainder;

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
    /// Of the refreshed plan.
    owners: Owners<'a>,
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
    if asked.errored() && asked.trace.steps.is_empty() {
        return Explanation::of_failure(asked);
    }
    let mut out = Explanation::default();
    let query = &match lookup::resolve(asked, query) {
        Ok(query) => query,
        Err(error) => return Explanation { errors: error.into(), ..out },
    };
    if origin::value(asked, query, &mut out) {
        return out;
    }
    let owners = Owners::of(asked);
    let mut context =
        Context { asked, refreshed: asked, owners, providers, environment, query, progress };
    let options = Options { plans_unignored: true, ..asked.options.in_mode(Mode::Normal) };
    let is_enough = would_plan_the_same(asked);
    let normal = if is_enough { None } else { context.plan_again(&options).await };
    match &normal {
        Some(normal) => (context.refreshed, context.owners) = (normal, Owners::of(normal)),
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
    no_effect::check(&context, &mut out);
    change::check(&context, &mut out);
    line_ends::check(&context, &mut out).await;
    renames::check(&context, &mut out).await;
    targeted::check(&context, &mut out);
    refresh_only::check(&context, &mut out).await;
    known_bugs::check(&context, &mut out);
    origin::check(&context, &mut out);
    errors::check(&context, &mut out);
    object::check(&context, &mut out);
    since::check(&context, &mut out);
    context_check::check(&context, &mut out).await;
    mutes::apply(&context, &mut out);
    out.has_drift = out.findings.iter().any(|it| since::is_drift(&context, it));

    note_unread(&context, &mut out);
    // Trials are few, so first causes get theirs first. A fix may also merge findings.
    fold::fold(&mut out.findings);
    out.findings.sort_by_key(|it| it.follows.is_some());
    fixes::check(&context, &mut out).await;
    strays.fold(&mut out);
    fold::fold(&mut out.findings);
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

impl Explanation {
    /// For a plan that failed before it reached any object.
    pub fn of_failure(plan: &Plan) -> Self {
        let mut findings = errors::findings(plan, |_| true);
        fold::fold(&mut findings);
        let unchecked = vec!["Anything else: the plan failed before it reached any object.".into()];
        Self { findings, unchecked, is_partial: true, ..Self::default() }
    }
}

/// Says what errors kept from being read. If that is everything, no check has shown anything.
fn note_unread(context: &Context<'_>, out: &mut Explanation) {
    let is_unread = |it: &&Instance| matches!(it.outcome, Outcome::Failed | Outcome::Blocked);
    let unread = context.instances().filter(is_unread).count();
    out.is_partial = unread > 0 || context.providers.is_none();
    if unread == 0 {
        if let Some(Focus::Objects(target, path)) = &context.query.focus
            && path.0.is_empty()
            && target.resource().is_some()
            && out.findings.is_empty()
        {
            out.unchecked.push(
                "Where its values come from: add .ATTRIBUTE, .count or .for_each to the address."
                    .into(),
            );
        }
        return;
    }
    let first = first_few(context.instances().filter(is_unread).map(|it| &it.address));
    out.unchecked.insert(
        0,
        format!(
            "{} that errors kept from being read or planned: {first}.",
            plural(unread, "object")
        ),
    );
    if !context
        .instances()
        .any(|it| it.outcome == Outcome::Done && it.previous.is_some() && it.is_managed())
    {
        out.checked.clear();
    }
}

impl<'a> Context<'a> {
    /// The instance without what other resources own, and what its provider has only now begun to report.
    fn remainder(&self, instance: &'a Instance) -> Remainder<'a> {
        Remainder::of(self.refreshed, &self.owners, instance)
    }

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
