//! The text of a box or row, as it reads once the walk has reached a given step.

use super::model::{Element, ElementKind, Id, Key, Model};
use crate::base::address::ResourceMode;
use crate::planner::graph::NodeKind;
use crate::planner::plan::{Action, CheckStatus, Event, Pass};
use crate::report::words::{self, Badge, action_line, action_role, badge_line, plural};
use crate::report::{Line, Role, steps};
use crate::tui::widgets::canvas::{clip_middle, fit};

/// The value of `up_to_step` that stands for the finished plan.
pub const FINISHED: usize = usize::MAX;

const LABEL_CELLS: usize = 56;
const KEY_CELLS: usize = 32;
const VALUE_CELLS: usize = 22;

/// The widths of a list's columns: key, kind, outcome, flags.
pub type Columns = [usize; 4];

#[derive(Clone, Copy)]
pub struct NodeText<'a> {
    model: &'a Model,
    id: Id,
    element: &'a Element,
    up_to_step: usize,
}

impl<'a> NodeText<'a> {
    pub fn of(model: &'a Model, id: Id, up_to_step: usize) -> Self {
        Self { model, id, element: &model.elements[id], up_to_step }
    }

    /// The texts that an element shows during the walk. The layout makes room for all of them, so that stepping moves
    /// nothing.
    pub fn all(model: &'a Model, id: Id) -> impl Iterator<Item = Self> {
        let element = &model.elements[id];
        let first_step = element
            .lifetime
            .map(|(first_step, _)| first_step)
            .filter(|it| element.steps.first() != Some(it));
        let earlier = element.steps.iter().copied().rev().skip(1).take(3);
        first_step
            .into_iter()
            .chain(earlier)
            .chain([FINISHED])
            .map(move |it| Self::of(model, id, it))
    }

    pub fn is_reached(self) -> bool {
        self.up_to_step == FINISHED
            || self.element.lifetime.is_some_and(|(first_step, _)| first_step <= self.up_to_step)
    }

    fn is_finished(self) -> bool {
        self.element.lifetime.is_none_or(|(_, last)| last <= self.up_to_step)
    }

    pub fn title(self, is_open: bool) -> Line {
        let mut line = self.name(is_open, LABEL_CELLS);
        if self.is_reached() && !self.element.repetition.is_empty() {
            line.push(Role::Muted, format!("  {}", self.element.repetition));
        }
        if self.is_reached()
            && self.element.kind == ElementKind::Module
            && !self.element.badges.is_empty()
        {
            line = line.with(Role::Plain, "  ").followed_by(badge_line(&self.element.badges));
        }
        line
    }

    fn name(self, is_open: bool, width: usize) -> Line {
        let role = if !self.is_reached() {
            Role::Muted
        } else {
            match &self.element.key {
                Key::Block(_, NodeKind::ModuleCall(_)) | Key::Module(_) => Role::Keyword,
                Key::Block(_, NodeKind::Resource(_)) => Role::Heading,
                Key::Block(..) => Role::Name,
                Key::Object(_) => Role::Plain,
            }
        };
        let fold = match (self.element.kind, is_open) {
            (ElementKind::Leaf, _) => "",
            (_, true) => "▾ ",
            (_, false) => "▸ ",
        };
        let parent = &self.model.elements[self.element.parent];
        let label = match &self.element.label {
            // The call's own title may be far out of sight.
            key if is_open && parent.kind == ElementKind::List => format!("{}{key}", parent.label),
            key if key.is_empty() => "(no key)".to_owned(),
            label => label.clone(),
        };
        Line::of(Role::Muted, fold).followed_by(clip_middle(&Line::of(role, label), width))
    }

    /// The one line inside a box that is not open.
    pub fn body(self) -> Line {
        if self.element.kind != ElementKind::Leaf {
            return self.summary();
        }
        let Some(event) = self.model.latest(self.id, self.up_to_step) else {
            return Line::of(
                Role::Muted,
                if self.up_to_step == FINISHED { "not walked" } else { "" },
            );
        };
        if self.element.object.is_some() {
            return Line::joined([self.kind(false), self.outcome()], "  ");
        }
        match event {
            Event::Value(value) => {
                let width = VALUE_CELLS.max(self.element.label.len().min(LABEL_CELLS));
                let change =
                    self.output_action().map(|it| Line::of(action_role(it), words::glyph(it)));
                Line::joined(
                    change.into_iter().chain([self.model.shown.mask.value(value, width)]),
                    " ",
                )
            }
            Event::Configure => Line::of(Role::Muted, "configured"),
            Event::Expand(_) | Event::Instance(_) => Line::of(Role::Muted, "no instances"),
            Event::Open(_) => Line::of(Role::Muted, "opened"),
            Event::Check(status) => {
                let role = if *status < CheckStatus::Fail { Role::Muted } else { Role::Warning };
                Line::of(role, words::check_status(*status))
            }
            Event::Failed => badge_line(&[Badge::Failed]),
            Event::Blocked => badge_line(&[Badge::Blocked]),
        }
    }

    fn summary(self) -> Line {
        if !self.is_reached() {
            return Line::default();
        }
        let instances = plural(self.element.children.len(), "instance");
        let objects = plural(self.element.objects, "object");
        let size = match (self.element.kind, &self.element.key) {
            (ElementKind::List, Key::Block(_, NodeKind::Resource(_))) => instances,
            (ElementKind::List, _) => format!("{instances}, {objects}"),
            (ElementKind::Module | ElementKind::Leaf, _) => objects,
        };
        Line::joined([Line::of(Role::Muted, size), self.tally()], "  ")
    }

    /// `+1 -2  2 ORPHAN`, once all inside is walked.
    pub fn tally(self) -> Line {
        if !self.is_finished() {
            return Line::of(Role::Muted, "…");
        }
        let counts = &self.element.counts;
        let orphans = if self.element.badges.contains(&Badge::Orphan) { 0 } else { counts.orphans };
        let others = [
            (orphans, Badge::Orphan),
            (counts.drifted, Badge::Drifted),
            (counts.failed, Badge::Failed),
        ];
        let others = others.into_iter().filter(|(count, _)| *count > 0);
        let others =
            others.map(|(count, it)| Line::of(it.role(), format!("{count} {}", it.name())));
        Line::joined([counts.actions()].into_iter().chain(others), "  ")
    }

    /// The flags that an object ran with.
    pub fn flags(self) -> Line {
        match self.model.latest(self.id, self.up_to_step) {
            Some(Event::Instance(step)) => steps::flags(step.flags),
            _ => Line::default(),
        }
    }

    /// What a row of a list holds, a cell for each of its [`Columns`].
    pub fn cells(self) -> [Line; 4] {
        let outcome =
            if self.element.kind == ElementKind::Leaf { self.outcome() } else { self.summary() };
        [self.name(false, KEY_CELLS), self.kind(true), outcome, self.flags()]
    }

    pub fn row(self, columns: Columns) -> Line {
        let cells = self.cells().into_iter().zip(columns).filter(|(_, width)| *width > 0);
        Line::joined(cells.map(|(cell, width)| fit(&cell, width)), "  ")
    }

    /// The orphan or deposed badge. `desired` is shown only in a list that also has orphans.
    fn kind(self, in_list: bool) -> Line {
        let unwanted =
            self.element.badges.iter().find(|it| matches!(it, Badge::Orphan | Badge::Deposed));
        match unwanted {
            Some(badge) => badge_line(&[*badge]),
            None if in_list && self.model.elements[self.element.parent].counts.orphans > 0 => {
                Line::of(Role::Muted, "desired")
            }
            None => Line::default(),
        }
    }

    fn outcome(self) -> Line {
        let action = match self.model.latest(self.id, self.up_to_step) {
            Some(Event::Instance(_)) if self.is_superseded() => {
                let text = if self.is_finished() { "nothing to destroy" } else { "waiting" };
                return Line::of(Role::Muted, text);
            }
            Some(Event::Instance(step)) if !step.failed => match step.action {
                None if !step.in_planned_state => Line::of(Role::Plain, "dropped"),
                None if step.address.instance.resource.mode == ResourceMode::Data => {
                    Line::of(Role::Muted, "was read")
                }
                action => action_line(action),
            },
            Some(Event::Instance(_) | Event::Failed | Event::Blocked) => Line::default(),
            _ => return Line::of(Role::Muted, "waiting"),
        };
        let others =
            self.element.badges.iter().filter(|it| !matches!(it, Badge::Orphan | Badge::Deposed));
        Line::joined([action, badge_line(&others.copied().collect::<Vec<_>>())], " ")
    }

    /// Once the destroy walk starts, the actions of the walk before it mean nothing.
    fn is_superseded(self) -> bool {
        let steps = self.model.steps();
        let own = self.element.steps.iter().rfind(|&&step| step <= self.up_to_step);
        let passes =
            [own.and_then(|&step| steps.get(step)), steps.get(self.up_to_step).or(steps.last())];
        passes.map(|step| step.map(|it| it.pass)) == [Some(Pass::PreDestroy), Some(Pass::Destroy)]
    }

    fn output_action(self) -> Option<Action> {
        let Key::Block(module, NodeKind::Output(name)) = &self.element.key else { return None };
        let outputs = &self.model.shown.plan.outputs;
        let output = outputs.get(outputs.binary_search_by(|it| it.name.cmp(name)).ok()?)?;
        Some(output.action)
            .filter(|&it| it != Action::NoOp && module.is_root() && self.is_finished())
    }

    /// The border's colour, from the most serious thing that happens inside. The text says the same, for terminals
    /// without colour.
    pub fn border_role(self) -> Option<Role> {
        let counts = &self.element.counts;
        let ranked = [
            (counts.failed, Role::Error),
            (counts.delete, Role::Delete),
            (counts.replace, Role::Replace),
            (counts.orphans, Role::Orphan),
            (counts.update, Role::Update),
            (counts.create, Role::Create),
            (counts.read, Role::Read),
            (counts.drifted, Role::Drift),
        ];
        if self.is_finished()
            && let Some((_, role)) = ranked.into_iter().find(|(count, _)| *count > 0)
        {
            return Some(role);
        }
        self.output_action().map(action_role)
    }
}
