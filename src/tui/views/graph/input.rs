//! What keys and the mouse do.

use ratatui::layout::Position;

use super::lens::Fold;
use super::model::{Id, Sort, Towards};
use super::scene::{Form, Scene};
use super::{GraphView, NO_STEP, Pane};
use crate::report::{Line, Role};
use crate::tui::keys::Command;
use crate::tui::view::{Context, Gesture};
use crate::tui::widgets::overlay::Overlay;

/// Columns and rows that one key pans by. The wheel goes half as far.
const PAN: (isize, isize) = (12, 4);

impl GraphView {
    pub(super) fn run(&mut self, command: Command, scene: &Scene, context: &mut Context<'_>) {
        if self.scroll(self.pane, command) {
            return;
        }
        let cursor = self.cursor(scene).copied();
        let mut say = |text: &str| context.message = Some(Line::of(Role::Warning, text));
        match command {
            Command::Tick => self.seek(self.walk.step + 1, scene),
            Command::StepForward
            | Command::StepBack
            | Command::FirstStep
            | Command::LastStep
            | Command::NextExpansion
            | Command::PreviousExpansion => {
                self.walk.playing = false;
                match self.walk.destination(command, &scene.model) {
                    Some(step) => self.seek(step, scene),
                    None => say("No more expansions that way."),
                }
            }
            Command::Play => self.play(scene),
            Command::GoToStep => self.go_to_own_step(scene, context),
            Command::Open => self.open(scene, context),
            Command::FoldAll => self.lens.fold_all(Fold::Shut),
            Command::UnfoldAll => self.lens.fold_all(Fold::Open),
            Command::ToggleChangesOnly => self.lens.changes_only ^= true,
            Command::Focus => {
                let model = &scene.model;
                let key = cursor.map(|it| model.parts[model.block_of(it.part)].key.clone());
                self.lens.focus = key.filter(|key| self.lens.focus.as_ref() != Some(key));
            }
            Command::FollowDependency => self.follow_edge(Towards::Dependencies, scene, context),
            Command::FollowDependent => self.follow_edge(Towards::Dependents, scene, context),
            Command::Choose(index) => {
                if let Some((model, parts)) = self.choices.take()
                    && let Some(&part) = parts.get(index)
                {
                    self.jump(model.parts[part].key.clone());
                }
            }
            Command::Inspect => self.inspections += 1,
            Command::PanLeft => self.pan(-PAN.0, 0),
            Command::PanRight => self.pan(PAN.0, 0),
            Command::PanUp => self.pan(0, -PAN.1),
            Command::PanDown => self.pan(0, PAN.1),
            Command::NextPane => {
                self.pane = match self.pane {
                    Pane::Picture => Pane::Step,
                    Pane::Step => Pane::State,
                    Pane::State => Pane::Picture,
                };
            }
            Command::Back => self.back(),
            _ => {
                let page = self.camera.window.height.into();
                if let Some(next) =
                    cursor.and_then(|from| scene.towards(&from, command, page, self.walk.horizon()))
                {
                    self.pick(next.part, scene);
                }
            }
        }
    }

    pub(super) fn point(
        &mut self,
        gesture: Gesture,
        at: Position,
        scene: &Scene,
        context: &mut Context<'_>,
    ) {
        let panes = [(self.areas.step, Pane::Step), (self.areas.state, Pane::State)];
        let pane =
            panes.into_iter().find(|(area, _)| area.contains(at)).map_or(Pane::Picture, |it| it.1);
        let bar = self.areas.timeline;
        let from = match gesture {
            Gesture::Wheel(command) => return self.wheel(pane, command),
            Gesture::Click => *self.grip.insert(at),
            Gesture::Drag => self.grip.unwrap_or(at),
        };
        if bar.contains(from) {
            let last = scene.model.steps().len().saturating_sub(1);
            let along = usize::from(at.x.saturating_sub(bar.x)) * last;
            self.walk.playing = false;
            self.seek(along.div_ceil(usize::from(bar.width.max(2)) - 1), scene);
        } else if gesture == Gesture::Click {
            self.pane = pane;
            let clicked = self
                .camera
                .in_picture(at)
                .and_then(|at| Some((at, scene.shape_at(at, self.walk.horizon())?)));
            match clicked {
                Some((at, shape))
                    if self.cursor(scene).is_some_and(|it| it.part == shape.part)
                        && at.y == shape.area.y
                        && scene.model.parts[shape.part].sort != Sort::Leaf =>
                {
                    self.open(scene, context);
                }
                Some((_, shape)) => {
                    // What was clicked stays under the pointer, since this may be the start of a drag.
                    self.pick(shape.part, scene);
                    self.follow = false;
                }
                None => {}
            }
        } else if self.camera.window.contains(from) && self.camera.window.contains(at) {
            let apart = |from: u16, to: u16| {
                usize::from(from).cast_signed() - usize::from(to).cast_signed()
            };
            self.pan(apart(from.x, at.x), apart(from.y, at.y));
            self.grip = Some(at);
        }
    }

    fn wheel(&mut self, pane: Pane, command: Command) {
        match command {
            _ if self.scroll(pane, command) => {}
            Command::Up => self.pan(0, -PAN.1 / 2),
            Command::Down => self.pan(0, PAN.1 / 2),
            Command::Left => self.pan(-PAN.0 / 2, 0),
            _ => self.pan(PAN.0 / 2, 0),
        }
    }

    /// Whether the command scrolled a pane of text.
    fn scroll(&mut self, pane: Pane, command: Command) -> bool {
        let scrolled = match pane {
            Pane::Picture => false,
            Pane::Step => self.step_text.command(command),
            Pane::State => self.state_list.command(command),
        };
        self.follow_in_state &= !(scrolled && pane == Pane::State);
        scrolled
    }

    fn pan(&mut self, columns: isize, rows: isize) {
        self.follow = false;
        self.camera.pan(columns, rows);
    }

    fn back(&mut self) {
        if self.pane != Pane::Picture {
            self.pane = Pane::Picture;
        } else if self.lens.focus.is_some() {
            self.lens.focus = None;
        } else if self.lens.changes_only {
            self.lens.changes_only = false;
        } else {
            (self.walk.rewound, self.walk.playing) = (false, false);
        }
    }

    fn play(&mut self, scene: &Scene) {
        self.walk.playing ^= true;
        if self.walk.playing {
            let is_over = self.walk.step + 1 >= scene.model.steps().len();
            self.seek(if is_over { 0 } else { self.walk.step }, scene);
        }
    }

    fn seek(&mut self, step: usize, scene: &Scene) {
        self.walk.go_to(step, &scene.model);
        if let Some(part) = scene.model.part_at(self.walk.step).filter(|&part| scene.kept[part]) {
            self.choose(scene.model.parts[part].key.clone());
        }
        self.on_step = true;
    }

    fn pick(&mut self, part: Id, scene: &Scene) {
        self.choose(scene.model.parts[part].key.clone());
        self.walk.playing = false;
    }

    fn go_to_own_step(&mut self, scene: &Scene, context: &mut Context<'_>) {
        self.walk.playing = false;
        match self.selected(scene).and_then(|part| self.walk.step_of(part, &scene.model)) {
            Some(step) => self.seek(step, scene),
            None => context.message = Some(Line::of(Role::Warning, NO_STEP)),
        }
    }

    fn open(&mut self, scene: &Scene, context: &mut Context<'_>) {
        let Some(shape) = self.cursor(scene) else { return };
        let part = &scene.model.parts[shape.part];
        let fold = match (part.sort, shape.form) {
            (Sort::Leaf, _) => return self.go_to_own_step(scene, context),
            (_, Form::Frame { left_out: 0 }) => Fold::Shut,
            (Sort::List, Form::Box) => Fold::BySize,
            _ => Fold::Open,
        };
        self.lens.folds.insert(part.key.clone(), fold);
        self.pick(shape.part, scene);
    }

    fn follow_edge(&mut self, towards: Towards, scene: &Scene, context: &mut Context<'_>) {
        let model = &scene.model;
        let Some(from) = self.cursor(scene).map(|it| model.block_of(it.part)) else { return };
        let address = &model.parts[from].address;
        let (title, none) = match towards {
            Towards::Dependencies => (format!("{address} depends on"), "This depends on nothing."),
            Towards::Dependents => {
                (format!("What depends on {address}"), "Nothing depends on this.")
            }
        };
        let found = model.neighbours(from, towards);
        match found[..] {
            [] => context.message = Some(Line::of(Role::Warning, none)),
            [only] => self.jump(model.parts[only].key.clone()),
            _ => {
                let entry = |(index, &id): (usize, &Id)| {
                    (Line::of(Role::Plain, &model.parts[id].address), Command::Choose(index))
                };
                let entries = found.iter().enumerate().map(entry).collect();
                context.overlay = Some(Overlay::menu(Line::of(Role::Heading, title), entries, 0));
                self.choices = Some((model.clone(), found));
            }
        }
    }
}
