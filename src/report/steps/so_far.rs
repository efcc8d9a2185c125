//! The state at a step, folded from the steps before it.

use std::collections::BTreeMap;

use crate::base::address::ObjectAddress;
use crate::planner::plan::{Action, Event, InstanceKind, Pass, Plan};
use crate::report::words::{self, Counts};
use crate::report::{Line, Role};

/// The planned state as the walk has built it up to and including a step.
#[derive(Clone, Debug, Default)]
pub struct StateSoFar {
    /// In address order: every stored object, and every other that the walk has reached.
    pub objects: Vec<ObjectSoFar>,
    /// Of the objects reached.
    pub counts: Counts,
}

#[derive(Clone, Debug)]
pub struct ObjectSoFar {
    pub address: ObjectAddress,
    /// `None` until the walk reaches the object.
    pub reached: Option<(InstanceKind, Option<Action>)>,
    pub in_state: bool,
}

impl StateSoFar {
    /// Replays the trace up to and including `step`. It is linear in the plan's size, so call it when the step changes,
    /// not on every draw.
    pub fn at(plan: &Plan, step: usize) -> Self {
        let steps = plan.trace.steps.iter().take(step.saturating_add(1));
        let pass = steps.clone().next_back().map_or(Pass::Plan, |it| it.pass);
        // The destroy walk starts afresh, from the refreshed state.
        let stored = plan.instances.iter().filter(|it| match pass {
            Pass::Plan | Pass::PreDestroy => it.previous.is_some(),
            Pass::Destroy => it.prior.is_some(),
        });
        let mut objects: BTreeMap<_, _> = stored.map(|it| (&it.address, (None, true))).collect();
        let mut counts = Counts::default();
        for step in steps.filter(|it| it.pass == pass) {
            let Event::Instance(it) = &step.event else { continue };
            objects.insert(&it.address, (Some((it.kind, it.action)), it.in_planned_state));
            if let Some(action) = it.action {
                counts.count(action);
            }
            counts.orphans += usize::from(matches!(it.kind, InstanceKind::Orphan(_)));
            counts.failed += usize::from(it.failed);
        }
        let objects = objects.into_iter();
        let objects = objects.map(|(address, (reached, in_state))| ObjectSoFar {
            address: address.clone(),
            reached,
            in_state,
        });
        Self { objects: objects.collect(), counts }
    }

    /// `4 of 9 objects walked · 8 in state · +1 -1`
    pub fn summary(&self) -> Line {
        let walked = self.objects.iter().filter(|it| it.reached.is_some()).count();
        let in_state = self.objects.iter().filter(|it| it.in_state).count();
        let all = words::plural(self.objects.len(), "object");
        let parts = [format!("{walked} of {all} walked"), format!("{in_state} in state")];
        let parts = parts.into_iter().map(|part| Line::of(Role::Plain, part));
        Line::joined(parts.chain([self.counts.actions()]), " · ")
    }
}

impl ObjectSoFar {
    pub fn line(&self) -> Line {
        let Some((kind, action)) = self.reached else {
            return Line::of(Role::Muted, self.address.to_string())
                .with(Role::Muted, "  as stored");
        };
        let status = match action {
            None if !self.in_state => Line::of(Role::Muted, "not in state"),
            _ => words::object_action_line(&self.address, action),
        };
        Line::joined(
            [Line::of(Role::Plain, self.address.to_string()), super::kind(kind), status],
            "  ",
        )
    }
}
