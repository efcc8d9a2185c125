//! The words and glyphs that every view shares.

mod badges;
mod counts;

pub use badges::{Badge, badge_line, badges};
pub use counts::Counts;

use super::{Line, Mask, Role, hcl};
use crate::base::address::{ObjectAddress, ResourceMode};
pub use crate::base::text::plural;
use crate::planner::plan::{
    Action, Call, CallStatus, Cause, CheckStatus, Instance, InstanceKind, Outcome, OutputChange,
    Plan, PlanningMode, Reason,
};
use crate::planner::risk::Risk;
use crate::provider::ImportKey;

/// The most of one value that a change on one line shows.
const BRIEF_VALUE: usize = 40;

/// `+`, `~`, `±`, `-` and so on: one cell wide.
pub fn glyph(action: Action) -> &'static str {
    match action {
        Action::NoOp => " ",
        Action::Create => "+",
        Action::Read => "<",
        Action::Update => "~",
        Action::DeleteThenCreate | Action::CreateThenDelete => "±",
        Action::Delete => "-",
        Action::Forget => "/",
    }
}

pub fn action_name(action: Action) -> &'static str {
    match action {
        Action::NoOp => "no change",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        Action::Delete => "delete",
        Action::Forget => "forget",
    }
}

pub fn action_role(action: Action) -> Role {
    match action {
        Action::NoOp => Role::Muted,
        Action::Create => Role::Create,
        Action::Read => Role::Read,
        Action::Update => Role::Update,
        Action::DeleteThenCreate | Action::CreateThenDelete => Role::Replace,
        Action::Delete => Role::Delete,
        Action::Forget => Role::Warning,
    }
}

/// `~ update`; for an object that stays as it is, `no change`, or `kept` if no change was planned at all.
pub fn action_line(action: Option<Action>) -> Line {
    match action {
        None => Line::of(Role::Plain, "kept"),
        Some(Action::NoOp) => Line::of(Role::Muted, action_name(Action::NoOp)),
        Some(it) => Line::of(action_role(it), format!("{} {}", glyph(it), action_name(it))),
    }
}

/// Like [`action_line`], except that a data source without an action is shown as `was read`.
pub fn object_action_line(address: &ObjectAddress, action: Option<Action>) -> Line {
    match (address.instance.resource.mode, action) {
        (ResourceMode::Data, None) => Line::of(Role::Muted, "was read"),
        _ => action_line(action),
    }
}

pub fn check_status(status: CheckStatus) -> &'static str {
    match status {
        CheckStatus::Pass => "pass",
        CheckStatus::Unknown => "unknown",
        CheckStatus::Fail => "fail",
        CheckStatus::Error => "error",
    }
}

/// Why the instance gets its action, and what else happened to it, a sentence to a line.
pub fn reasons(instance: &Instance, mask: &Mask) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut say = |role: Role, text: &str| lines.push(Line::of(role, text));
    match instance.outcome {
        Outcome::Done => {}
        Outcome::Failed => say(Role::Error, "Failed: its error says why"),
        Outcome::Blocked => say(Role::Error, "Not planned: something that it depends on failed"),
        Outcome::Untargeted => say(Role::Muted, "Not planned: -target or -exclude leaves it out"),
    }
    match instance.kind {
        InstanceKind::Desired => {}
        InstanceKind::Orphan(why) => say(Role::Orphan, &format!("Orphan: {why}")),
        InstanceKind::Deposed => say(Role::Orphan, "Deposed: left by an unfinished replacement"),
    }
    if instance.drift() == Some(Action::Delete) {
        say(Role::Drift, "Gone: the refresh did not find it");
    }
    if let Some(from) = &instance.moved_from {
        say(Role::Accent, &format!("Moved from {from}"));
    }
    if let Some(text) = action_reason(instance) {
        say(action_role(instance.action()), &text);
    }
    match instance.action() {
        Action::CreateThenDelete => say(Role::Muted, "The new object is created first"),
        Action::Forget => say(Role::Warning, "It leaves the state, but is not destroyed"),
        _ => {}
    }
    lines.extend(instance.import.as_ref().map(|key| {
        match key {
            ImportKey::Id(id) => Line::of(Role::Accent, format!("Imported by id {id}")),
            ImportKey::Identity(identity) => Line::of(Role::Accent, "Imported by identity ")
                .followed_by(mask.value(identity, usize::MAX)),
        }
    }));
    lines.extend(instance.change.iter().flat_map(|it| &it.causes).map(|it| cause(it, mask)));
    lines
}

fn action_reason(instance: &Instance) -> Option<String> {
    let change = instance.change.as_ref()?;
    let text = match change.reason? {
        Reason::CannotUpdate if !change.replace_paths.is_empty() => {
            let paths: Vec<_> = change.replace_paths.iter().map(ToString::to_string).collect();
            return Some(format!("Replaced: {} can't change in place", paths.join(", ")));
        }
        Reason::CannotUpdate => "Replaced: the provider can't make this change in place",
        Reason::Triggered if change.action.is_replace() => "Replaced: replace_triggered_by fired",
        Reason::Tainted => "Replaced: it is tainted",
        Reason::Requested => "Replaced: -replace asks for it",
        Reason::ConfigUnknown => "Read during apply: its arguments are not known yet",
        Reason::DependencyPending => "Read during apply: something that it depends on changes",
        Reason::CheckNested => "Read again during apply, for its check block",
        Reason::Triggered | Reason::Orphan(_) => return None,
    };
    Some(text.to_owned())
}

fn cause(cause: &Cause, mask: &Mask) -> Line {
    let say = |text: String| Line::of(Role::Muted, text);
    match cause {
        Cause::Trigger { entry, by } => say(format!("Triggered by {by}, through "))
            .followed_by(hcl::inline(entry, mask))
            .with(Role::Muted, format!(" at {entry}")),
        Cause::PendingDependency(by) => say(format!("It waits for {by}")),
        Cause::InheritedCreateBeforeDestroy(from) => {
            say(format!("create_before_destroy comes from {from}, which depends on it"))
        }
        Cause::RemovedBlock(span) => say(format!("Named by the removed block at {span}")),
    }
}

/// Each provider call made or skipped. `timings` adds how long it took, which varies between runs.
pub fn calls(instance: &Instance, timings: bool) -> Vec<Line> {
    instance.calls.iter().map(|it| call(it, timings)).collect()
}

pub fn call(call: &Call, timings: bool) -> Line {
    let made = Line::of(Role::Plain, call.name);
    match call.status {
        CallStatus::Skipped(why) => {
            Line::of(Role::Muted, call.name).with(Role::Warning, format!(" skipped ({why})"))
        }
        CallStatus::Made { .. } if !timings => made,
        CallStatus::Made { cached: true, .. } => made.with(Role::Muted, " remembered"),
        CallStatus::Made { took, .. } => {
            made.with(Role::Muted, format!(" {} ms", took.as_millis()))
        }
    }
}

/// `retention_in_days 365 → 1`, `tags.Owner + "me"`
pub fn change_line(label: &Line, action: Action, before: &Line, after: &Line) -> Line {
    let [before, after] = [before, after].map(|it| it.clone().cut(BRIEF_VALUE));
    let label = label.clone();
    match action {
        Action::Create => label.with(Role::Create, " + ").followed_by(after),
        Action::Delete => label.with(Role::Delete, " - ").followed_by(before),
        _ => label
            .with(Role::Plain, " ")
            .followed_by(before)
            .with(Role::Muted, " → ")
            .followed_by(after),
    }
}

/// `! loses data: retention is cut from 365 to 1`, and then the statements that a policy gains and loses.
pub fn risk_lines(risk: &Risk) -> Vec<Line> {
    let lead = Line::of(Role::Error, format!("! {}: ", risk.rule.label()));
    let gained = risk.gained.iter().map(|it| Line::of(Role::Create, format!("+ {it}")));
    let lost = risk.lost.iter().map(|it| Line::of(Role::Delete, format!("- {it}")));
    [lead.with(Role::Plain, &risk.summary)].into_iter().chain(gained).chain(lost).collect()
}

/// `"before" → "after"`, or the value alone if it stays.
pub fn output_summary(output: &OutputChange, mask: &Mask, width: usize) -> Line {
    match output.action {
        Action::NoOp | Action::Create => mask.value(&output.after, width),
        Action::Delete => mask.value(&output.before, width),
        _ => {
            let after = mask.value(&output.after, width.saturating_sub(3) * 2 / 3);
            let before = mask.value(&output.before, width.saturating_sub(after.width() + 3));
            before.with(Role::Muted, " → ").followed_by(after)
        }
    }
}

/// The plan in a sentence: what it does, that it does nothing, or that it is incomplete.
pub fn verdict(plan: &Plan) -> Line {
    let counts = Counts::of(&plan.instances);
    let outputs = plan.outputs.iter().filter(|it| it.action != Action::NoOp).count();
    let outputs = (outputs > 0).then(|| Line::of(Role::Plain, plural(outputs, "output change")));
    let policy = plan.options.mode.policy();
    let found = (policy.flags.skip_plan_changes && counts.drifted > 0)
        .then(|| Line::of(Role::Drift, format!("drift in {}", plural(counts.drifted, "object"))));
    let parts = counts.phrases().chain(found).chain(outputs);
    let parts = Line::joined(parts, ", ");
    let errors = plan.diagnostics.iter().filter(|it| it.is_error()).count();
    let (role, lead) = match (errors, parts.is_empty(), policy.planning) {
        (1.., true, _) if plan.instances.is_empty() => {
            return Line::of(Role::Error, format!("No plan: {}.", plural(errors, "error")));
        }
        (1.., true, _) => {
            let errors = plural(errors, "error");
            (Role::Error, format!("INCOMPLETE plan ({errors}): no changes in what was planned"))
        }
        (1.., false, _) => {
            (Role::Error, format!("INCOMPLETE plan ({}): ", plural(errors, "error")))
        }
        (0, false, PlanningMode::RefreshOnly) => {
            (Role::Heading, "Only the state would change: ".into())
        }
        (0, false, _) => (Role::Heading, "Plan: ".into()),
        (0, true, PlanningMode::RefreshOnly) if plan.has_changes() => {
            (Role::Heading, "No real drift: only the state's bookkeeping would change".into())
        }
        (0, true, PlanningMode::RefreshOnly) => {
            (Role::Create, "No changes. The refresh found no drift".into())
        }
        (0, true, PlanningMode::Destroy) => (Role::Create, "No changes. Nothing to destroy".into()),
        (0, true, PlanningMode::Normal) if policy.flags.skip_refresh => {
            (Role::Create, "No changes, going by the stored state: nothing was refreshed".into())
        }
        (0, true, PlanningMode::Normal) => (Role::Create, "No changes".into()),
    };
    Line::of(role, lead).followed_by(parts).with(Role::Plain, ".")
}
