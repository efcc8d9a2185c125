//! The walks of one plan, in order: validate, then plan; or validate, refresh, then destroy.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::context::PlanContext;
use super::drafts::Drafter;
use super::moves::Moves;
use super::policy::ImportBlocks;
use super::targeting::Targeting;
use super::walk::Walk;
use super::{
    Instance, Plan, PlanningMode, Policy, Scopes, apply_order, assemble, imports, instance,
    relevant, removals, warnings,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::planner::graph::NodeId;

/// Fills in the plan. The error is one that ended a walk as a whole; all others are among the plan's diagnostics.
pub async fn walk_all(
    context: &Arc<PlanContext>,
    moves: &Moves<'_>,
    plan: &mut Plan,
) -> Result<(), Diagnostic> {
    plan.trace.graph = context.graph.graph.clone();
    let invalid = validate(context, plan).await?;
    if context.drafting.is_none() {
        return walk_validated(context, invalid, moves, plan).await;
    }
    let drafter = Drafter { context, moves, validated: plan.clone(), invalid: invalid.clone() };
    let result = tokio::select! {
        biased;
        result = walk_validated(context, invalid, moves, plan) => result,
        never = drafter.run() => match never {},
    };
    context.services.progress.withdraw_draft();
    result
}

/// All that comes after validation, which is all that a draft does. `invalid` holds the nodes that failed it.
pub async fn walk_validated(
    context: &Arc<PlanContext>,
    invalid: HashSet<NodeId>,
    moves: &Moves<'_>,
    plan: &mut Plan,
) -> Result<(), Diagnostic> {
    let policy = context.options.mode.policy();
    let mut destroy = None;
    match policy.planning {
        PlanningMode::Normal | PlanningMode::RefreshOnly => {
            let walk = plan_walk(context, policy, invalid, moves, plan).await?;
            plan.outputs = assemble::outputs(&walk);
        }
        PlanningMode::Destroy => {
            // With an empty state Terraform makes no plan before the destroy, so it misses that plan's errors
            // (case `life-destroy-bad-local`).
            let state = &context.inputs.state;
            let is_empty = state.objects.is_empty() && state.outputs.is_empty();
            let refresh = if policy.flags.skip_refresh || is_empty {
                None
            } else {
                Some(plan_walk(context, Policy::PRE_DESTROY, invalid.clone(), moves, plan).await?)
            };
            plan.outputs = assemble::destroyed_outputs(context, refresh.as_deref());
            destroy = Some(destroy_walk(context, policy, invalid, refresh.is_some(), plan).await?);
        }
    }
    plan.instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    plan.opened = plan.instances.extract_if(.., |it| it.is_ephemeral()).collect();
    if !plan.errored() {
        plan.diagnostics.extend(apply_order::cycle(context, &plan.instances));
    }
    plan.relevant = relevant::attributes(context, plan, destroy.as_ref().map(|it| &it.targeting));
    if policy.reports_drift {
        warnings::mark_unlisted_drift(context, &mut plan.instances);
    }
    plan.diagnostics.extend(warnings::after_planning(context, plan));
    Ok(())
}

/// Gives the nodes that have errors of their own, which later walks don't try again.
async fn validate(
    context: &Arc<PlanContext>,
    plan: &mut Plan,
) -> Result<HashSet<NodeId>, Diagnostic> {
    context.services.progress.enter("Validating", 0);
    let walk = Walk::new(context, Policy::VALIDATE, Targeting::everything(), HashSet::new());
    let mut records = Arc::new(walk).run().await?.records;
    let (mut invalid, mut found) = (HashSet::new(), Vec::new());
    for &id in context.graph.order() {
        let diagnostics = &mut records[id.index()].diagnostics;
        if has_errors(diagnostics) {
            invalid.insert(id);
        }
        found.append(diagnostics);
    }
    add(plan, found);
    Ok(invalid)
}

/// The walk that expands the configuration and refreshes the state.
async fn plan_walk(
    context: &Arc<PlanContext>,
    policy: Policy,
    invalid: HashSet<NodeId>,
    moves: &Moves<'_>,
    plan: &mut Plan,
) -> Result<Arc<Walk>, Diagnostic> {
    let inputs = &context.inputs;
    if !policy.flags.skip_plan_changes {
        add(plan, removals::still_declared(&inputs.config, inputs.host.flavor));
    }
    if policy.imports != ImportBlocks::Ignored {
        add(plan, imports::without_block(&inputs.config));
    }
    context.services.progress.enter("Planning", inputs.state.objects.len());
    let walk = Arc::new(Walk::new(context, policy, Targeting::for_plan(context), invalid));
    context.services.progress.expect_reads(instance::count_reads(&walk));
    plan.scopes = Some(Scopes::new(&walk));
    let (instances, mut found) = assemble::absorb(plan, &walk, walk.run().await?);
    // A wrong move is the likely cause of any other error, so it comes first.
    let wrong_moves = moves.still_declared(&plan.trace);
    add(plan, wrong_moves);
    if !policy.reports_warnings {
        found.retain(Diagnostic::is_error);
    }
    add(plan, found);
    plan.instances = instances;
    plan.variables = assemble::variables(&walk);
    add(plan, context.services.ephemerals.close_all().await);
    Ok(walk)
}

/// The walk that deletes the stored objects. Of a walk before it, only the refreshed state is kept.
async fn destroy_walk(
    context: &Arc<PlanContext>,
    policy: Policy,
    invalid: HashSet<NodeId>,
    is_refreshed: bool,
    plan: &mut Plan,
) -> Result<Arc<Walk>, Diagnostic> {
    context.services.progress.enter("Planning the destroy", context.inputs.state.objects.len());
    let mut all: BTreeMap<_, _> = std::mem::take(&mut plan.instances)
        .into_iter()
        .map(|it| (it.address.clone(), Instance { change: None, planned: None, ..it }))
        .collect();
    let targeting = Targeting::for_destroy(context, &all);
    let mut walk = Walk::new(context, policy, targeting, invalid);
    walk.earlier = all.clone();
    let walk = Arc::new(walk);
    plan.scopes.get_or_insert_with(|| Scopes::new(&walk));
    let (instances, found) = assemble::absorb(plan, &walk, walk.run().await?);
    add(plan, found);
    for mut instance in instances {
        if let Some(earlier) = all.remove(&instance.address) {
            instance.calls.splice(..0, earlier.calls);
            instance.flags = instance.flags.or(earlier.flags);
            instance.dependencies = earlier.dependencies;
        }
        // The refresh has already applied the move to the state (case `life-moved-destroy-unrefreshed`).
        if is_refreshed {
            instance.moved_from = None;
        }
        all.insert(instance.address.clone(), instance);
    }
    plan.instances = all.into_values().collect();
    Ok(walk)
}

/// Adds one stage's diagnostics. Terraform stops after a stage that fails, so a later stage's errors become warnings.
fn add(plan: &mut Plan, mut found: Diagnostics) {
    if plan.errored() {
        assemble::demote(&mut found);
    }
    plan.diagnostics.append(&mut found);
}
