//! The planner: walks the graph, expands it, and decides what happens to every object.

mod apply_order;
mod assemble;
mod changes;
mod conditions;
mod imports;
mod moves;
mod nodes;
mod object;
mod options;
mod prepare;
mod progress;
mod quota;
mod removals;
mod repeat;
mod resource;
mod result;
mod scope;
mod selection;
mod stored;
mod trace;
mod walk;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub use options::{Flags, Goal, Mode, Options};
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
use selection::Selection;
use walk::{Job, Stage, Walk};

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
        let job = prepare::job(inputs, providers, options, progress, &moves, &mut plan.diagnostics)
            .await?;
        walk_all(&Arc::new(job), &moves, &mut plan).await
    };
    if let Err(error) = walked.await {
        plan.diagnostics.push(error);
    }
    assemble::without_repeats(&mut plan.diagnostics);
    plan
}

async fn walk_all(job: &Arc<Job>, moves: &Moves<'_>, plan: &mut Plan) -> Result<(), Diagnostic> {
    plan.trace.graph = job.blueprint.graph.clone();
    let invalid = validate(job, plan).await?;
    let (mode, state) = (job.options.mode, &job.inputs.state);
    let is_destroy = mode.goal() == Goal::Destroy;
    let has_nothing_to_refresh =
        mode.flags().skip_refresh || state.objects.is_empty() && state.outputs.is_empty();

    let mut first = None;
    if !is_destroy || !has_nothing_to_refresh {
        let pass = if is_destroy { Pass::PreDestroy } else { Pass::Plan };
        if !mode.flags().skip_plan_changes {
            let root = &job.inputs.config;
            add(plan, removals::still_declared(root, job.inputs.host.flavor));
            add(plan, imports::without_block(root));
        }
        job.progress.enter("Planning", state.objects.len());
        let walk =
            Arc::new(Walk::new(job, Stage::Run(pass), Selection::for_plan(job), invalid.clone()));
        let (instances, mut found) = assemble::absorb(plan, job, pass, walk.run().await?);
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
            plan.outputs = assemble::destroyed_outputs(job, first.as_deref());
            destroy(job, plan, first.is_some(), invalid).await?;
        }
    }
    plan.instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    plan.opened = plan.instances.extract_if(.., |it| it.is_ephemeral()).collect();
    if !plan.errored() {
        plan.diagnostics.extend(apply_order::cycle(job, &plan.instances));
    }
    plan.relevant = assemble::relevant(job, plan);
    let advice = advice(job, plan);
    add(plan, advice);
    Ok(())
}

/// Gives the nodes that are at fault themselves.
async fn validate(job: &Arc<Job>, plan: &mut Plan) -> Result<HashSet<NodeId>, Diagnostic> {
    job.progress.enter("Validating", 0);
    let walk = Walk::new(job, Stage::Validate, Selection::everything(), HashSet::new());
    let mut records = Arc::new(walk).run().await?;
    let (mut invalid, mut found) = (HashSet::new(), Vec::new());
    for &id in job.blueprint.graph.order() {
        let diagnostics = &mut records[id.index()].diagnostics;
        invalid.extend(has_errors(diagnostics).then_some(id));
        found.append(diagnostics);
    }
    add(plan, found);
    Ok(invalid)
}

/// Of the walk before it, only the refreshed state is kept.
async fn destroy(
    job: &Arc<Job>,
    plan: &mut Plan,
    refreshed: bool,
    invalid: HashSet<NodeId>,
) -> Result<(), Diagnostic> {
    job.progress.enter("Planning the destroy", job.inputs.state.objects.len());
    let earlier = std::mem::take(&mut plan.instances)
        .into_iter()
        .map(|it| (it.address.clone(), Instance { change: None, planned: None, ..it }));
    let mut walk =
        Walk::new(job, Stage::Run(Pass::Destroy), Selection::for_destroy(job, refreshed), invalid);
    walk.earlier = earlier.collect();
    let mut all = walk.earlier.clone();
    let (instances, found) =
        assemble::absorb(plan, job, Pass::Destroy, Arc::new(walk).run().await?);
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
fn advice(job: &Job, plan: &Plan) -> Diagnostics {
    let options = &job.options;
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
    let blocks = job.inputs.config.all().into_iter().flat_map(|it| it.module.resources.values());
    if let Some(trigger) = blocks.flat_map(|it| &it.lifecycle.action_triggers).next() {
        let detail = "An apply may invoke actions that this plan doesn't list.";
        advice.push(Diagnostic::warning("Actions are not planned", detail).at(&trigger.header));
    }
    advice
}
