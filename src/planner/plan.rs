//! The planner: walks the graph, expands it, and decides what happens to every object.

mod apply_order;
mod assemble;
mod changes;
mod conditions;
mod expansion;
mod imports;
mod instance;
mod moves;
mod nodes;
mod options;
mod prepare;
mod progress;
mod quota;
mod removals;
mod resource;
mod result;
mod scope;
mod stored;
mod targeting;
mod trace;
mod walk;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub use options::{Flags, Mode, Options, PlanningMode};
pub use progress::{Progress, Snapshot};
pub use result::*;
pub use trace::*;

use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::host::Host;
use crate::lang::config::{Config, InputValue};
use crate::planner::graph::NodeId;
use crate::provider::Providers;
use crate::state::State;
use moves::Moves;
use targeting::Targeting;
use walk::{PlanContext, Stage, Walk};

/// All that a plan depends on, apart from the providers' answers.
pub struct Inputs {
    pub config: Arc<Config>,
    pub state: Arc<State>,
    pub variables: BTreeMap<Name, InputValue>,
    pub workspace: Name,
    pub host: Host,
    /// Warnings from loading, which every plan repeats.
    pub warnings: Diagnostics,
}

/// Never fails: errors are in the plan, beside all that could be planned. Dropping the future cancels the work.
/// It needs a multi-threaded runtime whose threads have [`crate::base::limits::STACK_BYTES`].
pub async fn run(
    inputs: &Arc<Inputs>,
    providers: &Arc<Providers>,
    options: &Options,
    progress: &Arc<Progress>,
) -> Plan {
    let mut plan =
        Plan { inputs: Some(inputs.clone()), ..Plan::failed(options, inputs.warnings.clone()) };
    let walked = async {
        let moves = Moves::of(&inputs.config)?;
        let context =
            prepare::context(inputs, providers, options, progress, &moves, &mut plan.diagnostics)
                .await?;
        walk_all(&Arc::new(context), &moves, &mut plan).await
    };
    if let Err(error) = walked.await {
        plan.diagnostics.push(error);
    }
    assemble::without_repeats(&mut plan.diagnostics);
    plan
}

async fn walk_all(
    context: &Arc<PlanContext>,
    moves: &Moves<'_>,
    plan: &mut Plan,
) -> Result<(), Diagnostic> {
    plan.trace.graph = context.graph.graph.clone();
    let invalid = validate(context, plan).await?;
    let (mode, state) = (context.options.mode, &context.inputs.state);
    let is_destroy = mode.goal() == PlanningMode::Destroy;
    let has_nothing_to_refresh =
        mode.flags().skip_refresh || state.objects.is_empty() && state.outputs.is_empty();

    let mut first = None;
    if !is_destroy || !has_nothing_to_refresh {
        let pass = if is_destroy { Pass::PreDestroy } else { Pass::Plan };
        if !mode.flags().skip_plan_changes {
            let root = &context.inputs.config;
            add(plan, removals::still_declared(root, context.inputs.host.flavor));
            add(plan, imports::without_block(root));
        }
        context.progress.enter("Planning", state.objects.len());
        let walk = Arc::new(Walk::new(
            context,
            Stage::Run(pass),
            Targeting::for_plan(context),
            invalid.clone(),
        ));
        let (instances, mut found) = assemble::absorb(plan, context, pass, walk.run().await?);
        // A wrong move is the likely cause of any other error.
        let wrong_moves = moves.still_declared(&plan.trace);
        add(plan, wrong_moves);
        found.retain(|it| it.is_error() || !is_destroy);
        add(plan, found);
        (plan.instances, plan.variables) = (instances, assemble::variables(&walk));
        first = Some(walk);
    }
    match first {
        Some(walk) if !is_destroy => plan.outputs = assemble::outputs(&walk),
        first => {
            plan.outputs = assemble::destroyed_outputs(context, first.as_deref());
            destroy(context, plan, first.is_some(), invalid).await?;
        }
    }
    plan.instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    plan.opened = plan.instances.extract_if(.., |it| it.is_ephemeral()).collect();
    if !plan.errored() {
        plan.diagnostics.extend(apply_order::cycle(context, &plan.instances));
    }
    plan.relevant = assemble::relevant(context, plan);
    let advice = advice(context, plan);
    add(plan, advice);
    Ok(())
}

/// Gives the nodes that are at fault themselves.
async fn validate(
    context: &Arc<PlanContext>,
    plan: &mut Plan,
) -> Result<HashSet<NodeId>, Diagnostic> {
    context.progress.enter("Validating", 0);
    let walk = Walk::new(context, Stage::Validate, Targeting::everything(), HashSet::new());
    let mut records = Arc::new(walk).run().await?;
    let (mut invalid, mut found) = (HashSet::new(), Vec::new());
    for &id in context.graph.order() {
        let diagnostics = &mut records[id.index()].diagnostics;
        invalid.extend(has_errors(diagnostics).then_some(id));
        found.append(diagnostics);
    }
    add(plan, found);
    Ok(invalid)
}

/// Of the walk before it, only the refreshed state is kept.
async fn destroy(
    context: &Arc<PlanContext>,
    plan: &mut Plan,
    refreshed: bool,
    invalid: HashSet<NodeId>,
) -> Result<(), Diagnostic> {
    context.progress.enter("Planning the destroy", context.inputs.state.objects.len());
    let earlier = std::mem::take(&mut plan.instances)
        .into_iter()
        .map(|it| (it.address.clone(), Instance { change: None, planned: None, ..it }));
    let mut walk = Walk::new(
        context,
        Stage::Run(Pass::Destroy),
        Targeting::for_destroy(context, refreshed),
        invalid,
    );
    walk.earlier = earlier.collect();
    let mut all = walk.earlier.clone();
    let (instances, found) =
        assemble::absorb(plan, context, Pass::Destroy, Arc::new(walk).run().await?);
    add(plan, found);
    for mut instance in instances {
        if let Some(earlier) = all.remove(&instance.address) {
            instance.calls.splice(..0, earlier.calls);
            instance.flags = instance.flags.or(earlier.flags);
        }
        instance.moved_from.take_if(|_| refreshed);
        all.insert(instance.address.clone(), instance);
    }
    plan.instances = all.into_values().collect();
    Ok(())
}

fn add(plan: &mut Plan, mut found: Diagnostics) {
    if plan.errored() {
        assemble::demote(&mut found);
    }
    plan.diagnostics.append(&mut found);
}

/// What a reader could otherwise take the plan to say.
fn advice(context: &PlanContext, plan: &Plan) -> Diagnostics {
    let options = &context.options;
    let mut advice = Vec::new();
    if !options.targets.is_empty() || !options.excludes.is_empty() {
        let detail =
            "This plan leaves out part of the configuration, so it may not show every change.";
        advice.push(Diagnostic::warning("Resource targeting is in effect", detail));
    }
    for address in options.replace.iter().filter(|it| plan.instance(&it.current()).is_none()) {
        let detail = format!("-replace names {address}, which is no instance in this plan.");
        advice.push(
            Diagnostic::warning("Nothing to replace", detail).hint("Give the instance's key too."),
        );
    }
    let blocks =
        context.inputs.config.all().into_iter().flat_map(|it| it.module.resources.values());
    if let Some(trigger) = blocks.flat_map(|it| &it.lifecycle.action_triggers).next() {
        let detail = "An apply may invoke actions that this plan doesn't list.";
        advice.push(Diagnostic::warning("Actions are not planned", detail).at(&trigger.header));
    }
    advice
}
