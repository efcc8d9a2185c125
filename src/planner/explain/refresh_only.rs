//! Explains why refresh-only fails where a normal plan succeeds: its expressions see the instances in the state, not
//! those in the configuration (case `report-orphan-breaks-index`).

use std::collections::HashSet;
use std::sync::Arc;

use super::{Cause, Context, Evidence, Explanation, Finding};
use crate::planner::plan::{Event, Instance, InstanceKind, Mode, Plan};

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    let is_asked = context.asked.options.mode == Mode::RefreshOnly;
    if context.refreshed.errored() || !context.refreshed.instances.iter().any(is_seen_differently) {
        return;
    }
    if is_asked {
        let found = causes(context, context.asked);
        out.explains_failure = !found.is_empty();
        out.findings.extend(found);
    } else if let Some(plan) =
        context.plan_again(&context.asked.options.in_mode(Mode::RefreshOnly)).await
    {
        out.findings.extend(causes(context, &plan));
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

/// Only what the failed nodes depend on can be to blame.
fn causes(context: &Context<'_>, plan: &Plan) -> Vec<Finding> {
    let Some(error) = plan.diagnostics.iter().find(|it| it.is_error()) else { return Vec::new() };
    let failed = plan.trace.steps.iter().filter(|step| match &step.event {
        Event::Instance(it) => it.failed,
        event => matches!(event, Event::Failed),
    });
    let graph = &plan.trace.graph;
    let upstream: HashSet<_> = graph
        .with_ancestors(failed.map(|it| it.node))
        .into_iter()
        .filter_map(|id| graph.node(id).key.resource())
        .collect();
    let suspects: Vec<&Instance> = (context.refreshed.instances.iter())
        .filter(|it| is_seen_differently(it) && upstream.contains(&it.address.instance.path()))
        .collect();
    let is_orphan = |it: &&Instance| it.kind != InstanceKind::Desired;
    let is_mixed = suspects.iter().any(is_orphan) && !suspects.iter().all(is_orphan);
    let finding = |instance: &&Instance| {
        let finding = if is_orphan(instance) {
            Finding::new(
                Cause::Orphan,
                "Refresh-only fails because it keeps this orphan, which expressions then meet.",
            )
            .with_text(
                "A normal plan destroys it, so there they never see it, and that plan succeeds.",
            )
            .with_fix(
                "Apply a normal plan first, or have the expression loop over the configured keys.",
                "A refresh-only plan succeeds.",
            )
        } else {
            let cause = if instance.previous.is_some() { Cause::Drift } else { Cause::Unmanaged };
            Finding::new(cause, "Refresh-only fails because this instance doesn't exist yet, and expressions expect it.")
                .with_text("A normal plan creates or imports it, and succeeds.")
                .with_fix("Apply a normal plan first.", "A refresh-only plan succeeds.")
        };
        let finding = finding
            .about(instance)
            .at(error.span.as_ref())
            .with_text(format!("The error: {}: {}", error.summary, error.detail));
        let finding = finding.with(error.span.clone().map(|span| Evidence::Code("at", span)));
        // An instance that is merely new is a confirmed cause only when the user asked about the refresh-only plan
        // itself.
        let is_certain =
            !is_mixed && (is_orphan(instance) || context.asked.options.mode == Mode::RefreshOnly);
        if is_certain { finding } else { finding.suspected() }
    };
    suspects
        .iter()
        .filter(|it| context.query.is_about(&it.address.instance))
        .take(20)
        .map(finding)
        .collect()
}
