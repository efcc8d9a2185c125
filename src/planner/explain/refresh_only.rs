//! Explains why refresh-only fails where a normal plan succeeds: its expressions see the instances in the state, not
//! those in the configuration (case `report-orphan-breaks-index`).
//!
//! An orphan is blamed only if an error ends in a trial whose state lacks it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::{Cause, Context, Evidence, Explanation, Finding};
use crate::base::diagnostic::Diagnostic;
use crate::planner::plan::{Event, Instance, InstanceKind, Mode, Plan};
use crate::planner::trial::Experiment;

const MOST_FINDINGS: usize = 20;
/// With orphans in more blocks than these, the blocks are not tried one by one.
const MOST_BLOCKS: usize = 6;

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    let is_asked = context.asked.options.mode == Mode::RefreshOnly;
    if context.refreshed.errored() || !context.refreshed.instances.iter().any(is_seen_differently) {
        return;
    }
    let options = context.asked.options.in_mode(Mode::RefreshOnly);
    if is_asked {
        let found = causes(context, context.asked).await;
        out.explains_failure = !found.is_empty();
        out.findings.extend(found);
    } else if !context.asked.inputs.as_ref().is_some_and(|it| it.have_succeeded_with(&options))
        && let Some(plan) = context.plan_again(&options).await
    {
        out.findings.extend(causes(context, &plan).await);
        out.plans.push(Arc::new(plan));
    }
}

fn is_seen_differently(instance: &Instance) -> bool {
    instance.is_managed()
        && match instance.kind {
            InstanceKind::Orphan(_) => instance.prior.is_some(),
            InstanceKind::Desired => instance.prior.is_none() || instance.import.is_some(),
            InstanceKind::Deposed => false,
        }
}

async fn causes(context: &Context<'_>, plan: &Plan) -> Vec<Finding> {
    let errors: Vec<&Diagnostic> = plan.diagnostics.iter().filter(|it| it.is_error()).collect();
    let Some(&first) = errors.first() else { return Vec::new() };
    let (orphans, missing): (Vec<&Instance>, Vec<_>) =
        suspects(context, plan).into_iter().partition(|it| it.kind != InstanceKind::Desired);
    let remaining = if orphans.is_empty() {
        Some(errors.clone())
    } else {
        without(context, plan, &orphans).await
    };
    let mut blamed: Vec<(&Instance, &Diagnostic, bool)> = Vec::new();
    match remaining {
        None => blamed.extend(orphans.iter().chain(&missing).map(|it| (*it, first, false))),
        Some(remaining) => {
            if let Some(&ended) = errors.iter().find(|it| !remaining.contains(it)) {
                let (guilty, is_certain) = narrowed(context, plan, orphans, ended).await;
                blamed.extend(guilty.into_iter().map(|it| (it, ended, is_certain)));
            }
            // No trial can make an object, so a missing one is certain only if its block is the only one left.
            let blocks: HashSet<_> = missing.iter().map(|it| it.address.instance.path()).collect();
            let is_certain = blocks.len() == 1 && context.asked.options.mode == Mode::RefreshOnly;
            if let Some(&error) = remaining.first() {
                blamed.extend(missing.into_iter().map(|it| (it, error, is_certain)));
            }
        }
    }
    blamed.retain(|(it, ..)| context.query.is_about(&it.address.instance));
    blamed.into_iter().take(MOST_FINDINGS).map(finding).collect()
}

/// Only what the failed nodes depend on can be to blame.
fn suspects<'a>(context: &Context<'a>, plan: &Plan) -> Vec<&'a Instance> {
    let failed = plan.trace.steps.iter().filter(|step| match &step.event {
        Event::Instance(it) => it.failed,
        event => matches!(event, Event::Failed),
    });
    let graph = &plan.trace.graph;
    let nodes = graph.with_ancestors(failed.map(|it| it.node)).into_iter();
    let upstream: HashSet<_> = nodes.filter_map(|id| graph.node(id).key.resource()).collect();
    let all = context.refreshed.instances.iter();
    all.filter(|it| is_seen_differently(it) && upstream.contains(&it.address.instance.path()))
        .collect()
}

/// The plan's errors that remain when the state lacks these objects. `None` if no trial can be made.
async fn without<'a>(
    context: &Context<'_>,
    plan: &'a Plan,
    orphans: &[&Instance],
) -> Option<Vec<&'a Diagnostic>> {
    let forgotten = orphans.iter().map(|it| it.stored_address().clone()).collect();
    let trial = context.try_out(plan, &Experiment { forgotten, ..Experiment::default() }).await?;
    let errors = trial.diagnostics.iter().filter(|it| it.is_error());
    let places: HashSet<_> = errors.map(|it| (&it.span, &it.summary)).collect();
    let remains = |it: &&Diagnostic| it.is_error() && places.contains(&(&it.span, &it.summary));
    Some(plan.diagnostics.iter().filter(remains).collect())
}

/// The orphans of each block that causes the error by itself, and whether that is certain.
async fn narrowed<'a>(
    context: &Context<'_>,
    plan: &Plan,
    orphans: Vec<&'a Instance>,
    error: &Diagnostic,
) -> (Vec<&'a Instance>, bool) {
    let blocks: BTreeSet<_> = orphans.iter().map(|it| it.address.instance.path()).collect();
    if !(2..=MOST_BLOCKS).contains(&blocks.len()) {
        return (orphans, blocks.len() == 1);
    }
    let mut guilty = Vec::new();
    for block in blocks {
        let (own, others): (Vec<&Instance>, Vec<_>) =
            orphans.iter().partition(|it| it.address.instance.path() == block);
        if without(context, plan, &others).await.is_some_and(|it| it.contains(&error)) {
            guilty.extend(own);
        }
    }
    if guilty.is_empty() { (orphans, false) } else { (guilty, true) }
}

fn finding((instance, error, is_certain): (&Instance, &Diagnostic, bool)) -> Finding {
    let finding = if instance.kind == InstanceKind::Desired {
        let cause = if instance.previous.is_some() { Cause::Drift } else { Cause::Unmanaged };
        Finding::new(cause, "Refresh-only fails because this instance doesn't exist yet, and expressions expect it.")
            .with_text("A normal plan creates or imports it, and succeeds.")
            .with_fix("Apply a normal plan first, which creates it.", "A refresh-only plan succeeds.")
    } else {
        Finding::new(Cause::Orphan, "Refresh-only fails because it keeps this orphan, which expressions then meet.")
            .with_text("A normal plan destroys it, so there they never see it, and that plan succeeds.")
            .with_fix(
                "Have the expression loop over the configured keys. Or apply a normal plan first, which destroys the orphan.",
                "A refresh-only plan succeeds.",
            )
    };
    let finding = finding
        .about(instance)
        .at(error.span.as_ref())
        .with_text(format!("The error: {}: {}", error.summary, error.detail))
        .with(error.span.clone().map(|span| Evidence::Code("at", span)));
    if is_certain { finding } else { finding.suspected() }
}
