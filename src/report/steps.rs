//! The steps of a trace, in words.

mod parts;
mod so_far;

pub use so_far::{ObjectSoFar, StateSoFar};

use super::{Line, Mask, Role, diagnostics, hcl, words};
use crate::base::address::{InstanceKey, ObjectAddress};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::planner::graph::NodeKind;
use crate::planner::plan::{
    Action, Call, CheckStatus, Event, ExpansionStep, Flags, InstanceKind, InstanceStep, Pass, Plan,
    Rule, TraceStep,
};

/// Keys named in a headline, and in a fact.
const HEADLINE_KEYS: usize = 6;
const FACT_KEYS: usize = 50;
const HEADLINE_VALUE_WIDTH: usize = 60;
const FACT_LINES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Description {
    /// `expand aws_ssm_parameter.flag: count = 1, state holds [0] [1]`
    pub headline: Line,
    /// A label and its text: `count`, `where`, `desired`, `in state`, `orphans`, `flags`, `calls`. An empty label continues the last.
    pub facts: Vec<(&'static str, Line)>,
}

impl Description {
    fn add(&mut self, label: &'static str, lines: impl IntoIterator<Item = Line>) {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        let mut lines = lines.into_iter();
        self.facts.extend(labels.zip(lines.by_ref().take(FACT_LINES)));
        let more = lines.count();
        if more > 0 {
            self.facts.push(("", Line::of(Role::Muted, format!("… {more} more"))));
        }
    }
}

/// Describes the step at this index of the trace, masked. An index past the end gives an empty description.
pub fn describe(plan: &Plan, step: usize, mask: &Mask) -> Description {
    let Some(step) = plan.trace.steps.get(step) else { return Description::default() };
    let mut it = Description { headline: headline(plan, step, mask), facts: Vec::new() };
    it.add("walk", pass_title(step.pass).map(|title| Line::of(Role::Plain, title)));
    match &step.event {
        Event::Value(value) => it.add("value", mask.value_lines(value)),
        Event::Expand(expansion) => {
            if let (name, Some((span, value))) = rule(&expansion.rule) {
                it.add(name, [hcl::inline(span, mask)]);
                it.add("where", parts::lines(plan, step, mask));
                it.add("value", mask.value_lines(value));
            }
            it.add("desired", [keys(&expansion.desired, Role::Plain, FACT_KEYS)]);
            it.add("in state", [keys(&expansion.stored, Role::Plain, FACT_KEYS)]);
            it.add("orphans", [keys(&expansion.orphans, Role::Orphan, FACT_KEYS)]);
            it.add("flags", [flag_values(expansion.flags)]);
        }
        Event::Instance(object) => {
            if step.pass != Pass::PreDestroy
                && let Some(instance) = plan.instance(&object.address)
            {
                it.add("why", words::reasons(instance, mask));
            }
            it.add("flags", [flag_values(object.flags)]);
            it.add("calls", calls(plan, step, object).map(|call| words::call(call, false)));
            let place =
                if object.in_planned_state { "in planned state" } else { "not in planned state" };
            it.add("result", [Line::of(Role::Plain, place)]);
        }
        Event::Failed => {
            let (address, span) = (subject(plan, step), &plan.trace.graph.node(step.node).span);
            let own = plan.diagnostics.iter().filter(|it| {
                it.is_error()
                    && (it.address.as_ref() == Some(&address) || span.is_some() && it.span == *span)
            });
            it.add("error", own.map(diagnostics::headline));
        }
        Event::Configure | Event::Open(_) | Event::Check(_) | Event::Blocked => {}
    }
    it
}

pub fn headline(plan: &Plan, step: &TraceStep, mask: &Mask) -> Line {
    let said = |role, verb: &str| {
        Line::of(role, format!("{verb} ")).followed_by(Line::of(Role::Name, subject(plan, step)))
    };
    let then = |line: Line, rest: Line| line.with(Role::Muted, ": ").followed_by(rest);
    match &step.event {
        Event::Value(value) => said(Role::Muted, "evaluate")
            .with(Role::Muted, " = ")
            .followed_by(mask.value(value, HEADLINE_VALUE_WIDTH)),
        Event::Configure => said(Role::Muted, "configure"),
        Event::Expand(expansion) => then(said(Role::Accent, "expand"), expanded(expansion, mask)),
        Event::Instance(it) => {
            let verb = if it.flags.skip_plan_changes { "refresh" } else { "plan" };
            then(
                said(Role::Accent, verb),
                outcome(&it.address, it.kind, it.action, it.in_planned_state, it.failed),
            )
        }
        Event::Open(_) => said(Role::Muted, "open"),
        Event::Check(status) => {
            let role = if *status >= CheckStatus::Fail { Role::Warning } else { Role::Plain };
            then(said(Role::Muted, "assert"), Line::of(role, words::check_status(*status)))
        }
        Event::Failed => then(said(Role::Error, "stop at"), Line::of(Role::Error, "failed")),
        Event::Blocked => then(
            said(Role::Error, "skip"),
            Line::of(Role::Plain, "something that it depends on failed"),
        ),
    }
}

fn expanded(expansion: &ExpansionStep, mask: &Mask) -> Line {
    let asked = match (&expansion.rule, rule(&expansion.rule)) {
        (Rule::ForEach(..), _) => Line::of(Role::Plain, "for_each gives ").followed_by(keys(
            &expansion.desired,
            Role::Plain,
            HEADLINE_KEYS,
        )),
        (_, (name, Some((_, value)))) => Line::of(Role::Plain, format!("{name} = "))
            .followed_by(mask.value(value, HEADLINE_VALUE_WIDTH)),
        (Rule::Removed, _) => Line::of(Role::Orphan, "gone from the configuration"),
        _ => Line::of(Role::Plain, "one instance"),
    };
    match (&expansion.rule, &expansion.stored[..]) {
        (Rule::Single | Rule::Enabled(..), []) => asked.with(Role::Plain, ", not in state"),
        (Rule::Single | Rule::Removed | Rule::Enabled(..), [InstanceKey::None]) => {
            asked.with(Role::Plain, ", in state")
        }
        (_, stored) => asked.with(Role::Plain, ", state holds ").followed_by(keys(
            stored,
            Role::Plain,
            HEADLINE_KEYS,
        )),
    }
}

pub(super) fn outcome(
    address: &ObjectAddress,
    of: InstanceKind,
    action: Option<Action>,
    in_state: bool,
    failed: bool,
) -> Line {
    let action = if failed {
        Line::of(Role::Error, "failed")
    } else {
        match action {
            None if !in_state => Line::of(Role::Muted, "not in planned state"),
            action => words::object_action_line(address, action),
        }
    };
    Line::joined([kind(of), action], ", ")
}

fn kind(kind: InstanceKind) -> Line {
    match kind {
        InstanceKind::Desired => Line::default(),
        InstanceKind::Orphan(_) => words::badge_line(&[words::Badge::Orphan]),
        InstanceKind::Deposed => words::badge_line(&[words::Badge::Deposed]),
    }
}

pub(super) fn keys(keys: &[InstanceKey], role: Role, limit: usize) -> Line {
    let named = keys.iter().take(limit).map(|key| match key {
        InstanceKey::None => Line::of(role, "(no key)"),
        _ => Line::of(role, key.to_string()),
    });
    match keys.len() {
        0 => Line::of(Role::Muted, "none"),
        all if all > limit => {
            Line::joined(named, " ").with(Role::Muted, format!(" and {} more", all - limit))
        }
        _ => Line::joined(named, " "),
    }
}

/// `refresh on   changes skipped`
pub fn flags(flags: Flags) -> Line {
    let flag = |name: &str, skipped| {
        if skipped {
            Line::of(Role::Muted, format!("{name} ")).with(Role::Warning, "skipped")
        } else {
            Line::of(Role::Muted, format!("{name} ")).with(Role::Plain, "on")
        }
    };
    Line::joined(
        [flag("refresh", flags.skip_refresh), flag("changes", flags.skip_plan_changes)],
        "   ",
    )
}

/// `skip_refresh false  skip_plan_changes true`
pub fn flag_values(flags: Flags) -> Line {
    let flag = |name: &str, set: bool| {
        Line::of(Role::Muted, format!("{name} "))
            .with(if set { Role::Warning } else { Role::Plain }, set.to_string())
    };
    Line::joined(
        [
            flag("skip_refresh", flags.skip_refresh),
            flag("skip_plan_changes", flags.skip_plan_changes),
        ],
        "  ",
    )
}

/// The address of what the step is about.
pub(super) fn subject(plan: &Plan, step: &TraceStep) -> String {
    match (&step.event, &plan.trace.graph.node(step.node).key.kind) {
        (Event::Expand(expansion), _) => expansion.address.to_string(),
        (Event::Instance(it), _) => it.address.to_string(),
        (Event::Open(address), _) => address.to_string(),
        (_, NodeKind::Provider(address)) => {
            format!("{}{}", address.module.prefix(), NodeKind::provider(address))
        }
        (_, kind) => format!("{}{kind}", step.module.prefix()),
    }
}

pub(super) fn calls<'a>(
    plan: &'a Plan,
    step: &TraceStep,
    object: &InstanceStep,
) -> std::slice::Iter<'a, Call> {
    let all = plan.instance(&object.address).map_or(&[][..], |it| &it.calls);
    let own = object.calls.min(all.len());
    if step.pass == Pass::PreDestroy { all[..own].iter() } else { all[all.len() - own..].iter() }
}

/// The rule's name, with its expression and value.
pub(super) fn rule(rule: &Rule) -> (&'static str, Option<(&Span, &Value)>) {
    match rule {
        Rule::Single => ("single", None),
        Rule::Count(span, value) => ("count", Some((span, value))),
        Rule::ForEach(span, value) => ("for_each", Some((span, value))),
        Rule::Enabled(span, value) => ("enabled", Some((span, value))),
        Rule::Removed => ("removed", None),
    }
}

pub(super) fn pass_name(pass: Pass) -> &'static str {
    match pass {
        Pass::Plan => "plan",
        Pass::PreDestroy => "pre-destroy",
        Pass::Destroy => "destroy",
    }
}

pub(super) fn pass_title(pass: Pass) -> Option<&'static str> {
    match pass {
        Pass::Plan => None,
        Pass::PreDestroy => {
            Some("pre-destroy: a normal plan, of which only the refreshed state is kept")
        }
        Pass::Destroy => Some("destroy: from the refreshed state"),
    }
}
