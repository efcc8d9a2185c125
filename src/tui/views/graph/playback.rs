//! The user's place among the steps of the trace.

use std::mem::{Discriminant, discriminant};

use super::model::{Id, Key, Model};
use super::node_text::FINISHED;
use crate::planner::plan::{Event, Pass, Rule};
use crate::tui::keys::Command;

#[derive(Default)]
pub struct Playback {
    /// From 0.
    pub step: usize,
    /// Whether the picture stops at the step. Until the user steps, it shows the finished plan.
    pub rewound: bool,
    pub playing: bool,
    mark: Option<Mark>,
}

/// Describes the step that the user chose, so that the same step can be found in another plan.
struct Mark {
    key: Key,
    event: Discriminant<Event>,
    pass: Pass,
}

impl Playback {
    pub fn up_to_step(&self) -> usize {
        if self.rewound { self.step } else { FINISHED }
    }

    pub fn go_to(&mut self, step: usize, model: &Model) {
        self.step = step.min(last(model));
        self.rewound = !model.steps().is_empty();
        self.playing &= self.step < last(model);
        self.mark =
            model.steps().get(self.step).zip(model.element_at(self.step)).map(|(step, id)| Mark {
                key: model.elements[id].key.clone(),
                event: discriminant(&step.event),
                pass: step.pass,
            });
    }

    /// Finds the same place in a new plan. The mark stays, so the way back leads to where the user was.
    pub fn carry_over(&mut self, model: &Model) {
        let found = self.mark.as_ref().and_then(|mark| {
            let steps = model.steps_about(model.nearest(&mark.key)).iter().copied();
            steps.min_by_key(|&step| {
                let step = model.steps().get(step);
                step.map(|it| (discriminant(&it.event) != mark.event, it.pass != mark.pass))
            })
        });
        self.step = found.unwrap_or(self.step).min(last(model));
    }

    /// Where a command leads, if anywhere.
    pub fn destination(&self, command: Command, model: &Model) -> Option<usize> {
        match command {
            Command::StepForward => Some(self.step + 1),
            Command::StepBack => Some(self.step.saturating_sub(1)),
            Command::FirstStep => Some(0),
            Command::LastStep => Some(last(model)),
            Command::NextExpansion => expansion(self.step + 1..=last(model), model),
            Command::PreviousExpansion => expansion((0..self.step).rev(), model),
            _ => None,
        }
    }

    /// The step that plans an element. A destroy plan has two, and asking again gives the other.
    pub fn step_of(&self, element: Id, model: &Model) -> Option<usize> {
        let mut steps = model.steps_about(element).to_vec();
        let plans = |step: &usize| matches!(model.event(*step), Some(Event::Instance(_)));
        if steps.iter().any(plans) {
            steps.retain(plans);
        }
        let next = steps.iter().skip_while(|&&step| step != self.step).nth(1);
        next.or(steps.first()).copied()
    }
}

fn last(model: &Model) -> usize {
    model.steps().len().saturating_sub(1)
}

/// The first interesting expansion among `steps`. One that gives a single instance and no orphans is chosen only if
/// there is no other.
fn expansion(steps: impl Iterator<Item = usize> + Clone, model: &Model) -> Option<usize> {
    let mut expansions = steps.filter_map(|step| match model.event(step)? {
        Event::Expand(it) => Some((step, matches!(it.rule, Rule::Single) && it.orphans.is_empty())),
        _ => None,
    });
    let telling = expansions.clone().find(|(_, is_plain)| !is_plain);
    telling.or_else(|| expansions.next()).map(|(step, _)| step)
}
