//! The planner: walks the graph, expands it, and decides what happens to every object.
//!
//! [`run`] makes a plan. `passes` orders its walks, `walk` schedules the nodes of one, `resource` expands a resource
//! block, and `instance` plans each of its objects.

mod apply_order;
mod assemble;
mod by_module;
mod changes;
mod checks;
mod conditions;
mod context;
mod dependencies;
mod drafts;
mod ephemerals;
mod expansion;
mod imports;
mod inputs;
mod instance;
mod moves;
mod needed;
mod node_context;
mod nodes;
mod options;
mod passes;
mod permits;
mod policy;
mod prepare;
mod progress;
mod provider_functions;
mod quota;
mod read_order;
mod read_tally;
mod relevant;
mod removals;
mod resource;
mod result;
mod run_context;
mod scope;
mod scopes;
mod secrets;
mod stored;
mod targeting;
mod trace;
mod triggers;
mod upstream;
mod walk;
mod warnings;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use inputs::{Inputs, Loaded, Loader, Overrides};
pub use needed::Needed;
pub use options::{Mode, Options, PlanRequest};
pub use policy::{Flags, PlanningMode, Policy};
pub use progress::{Progress, Snapshot};
pub use read_order::Selected;
pub use result::*;
pub use run_context::{BackendSummary, CloudLocation, OtherWorkspace, RunContext};
pub use scopes::{ScopeAddress, Scopes};
pub use secrets::{HIDDEN, Secrets, mask_saved_plan, sounds_secret};
pub use trace::*;
pub use upstream::{CarriedInput, Upstream, UpstreamRoot};

use crate::base::diagnostic::Diagnostic;
use crate::base::task::blocking;
use crate::provider::Providers;
use context::Services;
use ephemerals::Ephemerals;
use moves::Moves;

/// Plans `inputs` as the request asks. It never fails: errors are in the plan, beside all that could be planned.
///
/// Any number of plans may run at once on the same providers, and they share its cached responses. Dropping the future
/// cancels the plan, even inside an expression; it then closes its ephemeral resources in the background, and
/// [`Providers::stop`] waits for that. The runtime's threads need stacks of [`crate::base::limits::STACK_BYTES`].
pub async fn run(
    inputs: &Arc<Inputs>,
    providers: &Arc<Providers>,
    request: &PlanRequest,
    progress: &Arc<Progress>,
) -> Plan {
    let PlanRequest { overrides, options } = request.clone();
    let mut inputs = inputs.clone();
    if !overrides.is_empty() {
        inputs = match blocking(move || inputs.overridden(&overrides)).await {
            Ok(inputs) => inputs,
            Err(diagnostics) => return Plan::failed(&options, diagnostics),
        };
    }
    let cancel = providers.stopping().child_token();
    let cancel_on_drop = cancel.clone().drop_guard();
    let planning =
        plan_with_true_schemas(inputs, providers.clone(), options, progress.clone(), cancel);
    let plan = providers.spawn_plan(planning).await;
    // The plan's scopes go on evaluating expressions.
    cancel_on_drop.disarm();
    plan
}

/// A cached schema can cause an error that the provider's own wouldn't, so no error stands until they are confirmed.
/// A cached schema that asks for too little is caught too, since the provider then refuses what it let through.
async fn plan_with_true_schemas(
    inputs: Arc<Inputs>,
    providers: Arc<Providers>,
    options: Options,
    progress: Arc<Progress>,
    cancel: CancellationToken,
) -> Plan {
    loop {
        let schema_version = providers.schema_version();
        let plan = plan_and_close(
            inputs.clone(),
            providers.clone(),
            options.clone(),
            progress.clone(),
            cancel.clone(),
        )
        .await;
        if !plan.errored() || cancel.is_cancelled() {
            return plan;
        }
        cancel.run_until_cancelled(providers.confirm_schemas()).await;
        if providers.schema_version() == schema_version {
            return plan;
        }
    }
}

/// Runs to its end whether or not anyone still waits for it, so that what it opens is always closed.
async fn plan_and_close(
    inputs: Arc<Inputs>,
    providers: Arc<Providers>,
    options: Options,
    progress: Arc<Progress>,
    cancel: CancellationToken,
) -> Plan {
    let mut plan =
        Plan { inputs: Some(inputs.clone()), ..Plan::failed(&options, inputs.warnings.clone()) };
    let ephemerals = Ephemerals::new(&providers, &cancel);
    let services = Services { providers, progress, ephemerals, cancel };
    let planning = async {
        let moves = Moves::of(&inputs.config)?;
        let context =
            prepare::context(&inputs, &options, &services, &moves, &mut plan.diagnostics).await?;
        let context = Arc::new(context);
        let result = passes::walk_all(&context, &moves, &mut plan).await;
        context.stored.drop_refreshes();
        result
    };
    let result = services.cancel.run_until_cancelled(planning).await;
    let about_closing = services.ephemerals.close_all().await;
    if services.cancel.is_cancelled() {
        services.providers.report_later(about_closing);
        return Plan::failed(&options, Diagnostic::cancelled().into());
    }
    plan.diagnostics.extend(result.and_then(Result::err));
    plan.diagnostics.extend(about_closing);
    // An earlier plan's failure to close something is worth knowing, but must not fail this plan.
    let mut earlier = services.providers.take_unreported();
    assemble::demote(&mut earlier);
    plan.diagnostics.append(&mut earlier);
    secrets::conclude(&mut plan);
    assemble::without_repeats(&mut plan.diagnostics);
    if !plan.errored() {
        inputs.succeeded.lock().insert(options);
    }
    plan
}
