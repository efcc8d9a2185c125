//! What the explorer says about a plan as a whole, worked out once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::plans::is_blank;
use crate::base::address::InstanceAddress;
use crate::planner::moved;
use crate::planner::plan::{CallStatus, Plan};
use crate::report::words::plural;
use crate::report::{Line, Mask, Role, diagnostics, words};

const SLOWEST_CALLS: usize = 100;

pub struct Summary {
    pub errors: usize,
    /// Whether there is nothing to show but errors.
    pub blank: bool,
    /// The verdict, if the plan has no error and no change. Show it only through [`super::view::DisplayedPlan::clean`].
    pub clean: Option<Line>,
    /// The first error, or else warning or note, on one line.
    pub headline: Option<Line>,
    /// Errors, warnings and notes in full.
    pub problems: Vec<Line>,
    pub slow_calls: Vec<Line>,
    /// Each deleted object that looks like a created one, with that one.
    pub renames: BTreeMap<InstanceAddress, InstanceAddress>,
}

impl Summary {
    pub fn of(plan: &Plan, mask: &Mask) -> Self {
        let notes: Vec<Line> = (plan.notes.iter())
            .map(|note| Line::of(Role::Accent, "Note: ").followed_by(Line::of(Role::Plain, note)))
            .collect();
        let worst = plan.diagnostics.iter().min_by_key(|it| it.severity);
        let headline = worst.map(diagnostics::headline);
        let headline = headline.or_else(|| notes.first().cloned());
        let mut problems = diagnostics::all(&plan.diagnostics, mask);
        for note in notes {
            if !problems.is_empty() {
                problems.push(Line::default());
            }
            problems.push(note);
        }
        let errors = plan.diagnostics.iter().filter(|it| it.is_error()).count();
        let clean = (errors == 0 && !plan.has_changes()).then(|| words::verdict(plan));
        Self {
            errors,
            clean,
            blank: is_blank(plan),
            headline,
            problems,
            slow_calls: slow_calls(plan),
            renames: moved::likely(plan),
        }
    }
}

fn slow_calls(plan: &Plan) -> Vec<Line> {
    let mut calls = Vec::new();
    for instance in &plan.instances {
        calls.extend(instance.calls.iter().filter_map(|call| match call.status {
            CallStatus::Made { took, cached } => Some((took, cached, call.name, &instance.address)),
            CallStatus::Skipped(_) => None,
        }));
    }
    calls.sort_by_key(|(took, ..)| Reverse(*took));
    let cached = calls.iter().filter(|(_, cached, ..)| *cached).count();
    let total = format!("{} · {cached} answered from memory", plural(calls.len(), "call"));
    let rows = calls.iter().take(SLOWEST_CALLS).map(|(took, cached, name, address)| {
        Line::of(Role::Number, format!("{:>5} ms  ", took.as_millis()))
            .with(Role::Name, format!("{name:<20} "))
            .followed_by(Line::of(Role::Plain, address.to_string()))
            .with(Role::Muted, if *cached { "  remembered" } else { "" })
    });
    [Line::of(Role::Muted, total), Line::default()].into_iter().chain(rows).collect()
}
