//! The user's place among the steps of the trace.

use std::mem::{Discriminant, discriminant};
use std::ops::Range;

use super::model::{Id, Key, Model};
use super::node_text::FINISHED;
use super::scene::Scene;
use crate::planner::plan::{Action, CheckStatus, Event, InstanceKind, Pass, Rule};
use crate::tui::keys::{Command, Stop};

#[derive(Default)]
pub struct Playback {
    /// From 0.
    pub step: usize,
    /// Whether the picture stops at the step. Until the user steps, it shows the finished plan.
    pub rewound: bool,
    pub playing: bool,
    pub stop: Stop,
    /// `None` until the user first steps.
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
    pub fn destination(&self, command: Command, scene: &Scene) -> Option<usize> {
        let model = &*scene.model;
        let mut all = 0..model.steps().len();
        let (mut earlier, mut later) = self.either_side(all.clone());
        let is_shown = |step: &usize| scene.shows_step(*step);
        let stops = |step: &usize| stops_at(self.stop, *step, model);
        match command {
            Command::StepForward => later.find(is_shown),
            Command::StepBack => earlier.rfind(is_shown),
            Command::StepInto => later.next(),
            Command::StepBackInto => earlier.next_back(),
            Command::RunForward => later.find(stops),
            Command::RunBack => earlier.rfind(stops),
            Command::FirstStep => all.find(is_shown),
            Command::LastStep => all.rfind(is_shown),
            Command::NextExpansion => expansion(later.filter(is_shown), model),
            Command::PreviousExpansion => expansion(earlier.rev().filter(is_shown), model),
            _ => None,
        }
    }

    /// The steps before the user's, and those after it. Until the user first steps, all lie either way.
    fn either_side(&self, all: Range<usize>) -> (Range<usize>, Range<usize>) {
        match self.mark {
            Some(_) => (0..self.step, self.step + 1..all.end),
            None => (all.clone(), all),
        }
    }

    /// Where playing starts: here if there is more to come, or else at the beginning.
    pub fn start_of_play(&self, scene: &Scene) -> Option<usize> {
        if self.mark.is_some() && self.destination(Command::StepForward, scene).is_some() {
            return Some(self.step);
        }
        self.destination(Command::FirstStep, scene)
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

pub fn stop_name(stop: Stop) -> &'static str {
    match stop {
        Stop::Any => "change, orphan or failure",
        Stop::Change => "change",
        Stop::Orphan => "orphan",
        Stop::Failure => "failure",
    }
}

fn stops_at(stop: Stop, step: usize, model: &Model) -> bool {
    let Some(it) = model.steps().get(step) else { return false };
    let (changes, is_orphan, failed) = match &it.event {
        Event::Instance(object) => (
            object.action.is_some_and(|action| action != Action::NoOp),
            matches!(object.kind, InstanceKind::Orphan(_)),
            object.failed,
        ),
        Event::Value(_) => {
            let node = model.element_at(step).and_then(|id| model.node(id));
            (node.is_some_and(|node| node.changes), false, false)
        }
        Event::Check(status) => (false, false, *status >= CheckStatus::Fail),
        Event::Failed => (false, false, true),
        Event::Configure | Event::Expand(_) | Event::Open(_) | Event::Blocked => return false,
    };
    // The actions of the walk before a destroy are thrown away.
    let changes = changes && it.pass != Pass::PreDestroy;
    match stop {
        Stop::Any => changes || is_orphan || failed,
        Stop::Change => changes,
        Stop::Orphan => is_orphan,
        Stop::Failure => failed,
    }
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
