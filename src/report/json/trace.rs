//! The walk, one object to a line. It holds no timings and no secrets, so it is safe to keep and to compare.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::stream::{sparse, write};
use crate::base::address::InstanceKey;
use crate::planner::plan::{
    Action, CallStatus, Event, ExpansionStep, InstanceKind, InstanceStep, Plan,
};
use crate::report::{Mask, hcl, steps, words};

pub fn trace(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    for (index, step) in plan.trace.steps.iter().enumerate() {
        let (event, fields) = match &step.event {
            Event::Value(value) => {
                ("value", json!({ "value": mask.value(value, usize::MAX).to_string() }))
            }
            Event::Configure => ("configure", Json::Null),
            Event::Expand(expansion) => ("expand", expand(expansion, mask)),
            Event::Instance(it) => ("instance", instance(it, steps::calls(plan, step, it))),
            Event::Open(_) => ("open", Json::Null),
            Event::Check(status) => ("check", json!({ "status": words::check_status(*status) })),
            Event::Failed => ("failed", Json::Null),
            Event::Blocked => ("blocked", Json::Null),
        };
        let address = match &step.event {
            Event::Instance(it) => it.address.instance.to_string(),
            _ => steps::subject(plan, step),
        };
        let mut line = json!({
            "event": event,
            "address": address,
            "step": index + 1,
            "pass": steps::pass_name(step.pass),
        });
        if let (Json::Object(line), Json::Object(fields)) = (&mut line, fields) {
            line.extend(fields);
        }
        write(out, &line)?;
        writeln!(out)?;
    }
    for diagnostic in plan.diagnostics.iter().filter(|it| it.is_error()) {
        write(out, &json!({ "event": "error", "diagnostic": super::diagnostic(diagnostic) }))?;
        writeln!(out)?;
    }
    Ok(())
}

fn expand(expansion: &ExpansionStep, mask: &Mask) -> Json {
    let addresses = |keys: &[InstanceKey]| -> Json {
        keys.iter().map(|key| format!("{}{key}", expansion.address)).collect()
    };
    let (rule, argument) = steps::rule(&expansion.rule);
    let mut fields = json!({
        "desired": addresses(&expansion.desired),
        "orphans": addresses(&expansion.orphans),
        "stored": addresses(&expansion.stored),
        "rule": rule,
        "skip_refresh": expansion.flags.skip_refresh,
        "skip_plan_changes": expansion.flags.skip_plan_changes,
    });
    if let Some((span, value)) = argument {
        fields["expression"] = hcl::inline(span, mask).to_string().into();
        fields["value"] = mask.value(value, usize::MAX).to_string().into();
    }
    fields
}

fn instance<'a>(
    step: &InstanceStep,
    calls: impl IntoIterator<Item = &'a crate::planner::plan::Call>,
) -> Json {
    let calls = calls.into_iter().map(|call| match call.status {
        CallStatus::Made { .. } => json!({ "name": call.name, "made": true }),
        CallStatus::Skipped(why) => json!({ "name": call.name, "made": false, "reason": why }),
    });
    let mut fields = sparse(json!({
        "kind": step.kind.name(),
        "deposed": step.address.deposed,
        "orphan_reason": match step.kind {
            InstanceKind::Orphan(reason) => Some(reason.to_string()),
            InstanceKind::Desired | InstanceKind::Deposed => None,
        },
        "skip_refresh": step.flags.skip_refresh,
        "skip_plan_changes": step.flags.skip_plan_changes,
        "in_planned_state": step.in_planned_state,
        "failed": step.failed,
    }));
    fields["actions"] = json!(step.action.map_or(&[][..], Action::names));
    fields["calls"] = calls.collect();
    fields
}
