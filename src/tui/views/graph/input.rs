//! What keys and the mouse do.

use ratatui::layout::Position;

use super::model::{EdgeDirection, ElementKind, Id};
use super::options::Fold;
use super::scene::{Scene, ShapeKind};
use super::{GraphView, NO_STEP, Pane};
use crate::report::{Line, Role};
use crate::tui::keys::Command;
use crate::tui::view::Context;
use crate::tui::widgets::mouse::MouseAction;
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
            Command::Tick => self.seek(self.playback.step + 1, scene),
            Command::StepForward
            | Command::StepBack
            | Command::FirstStep
            | Command::LastStep
            | Command::NextExpansion
            | Command::PreviousExpansion => {
                self.playback.playing = false;
                match self.playback.destination(command, &scene.model) {
                    Some(step) => self.seek(step, scene),
                    None => say("No more expansions that way."),
                }
            }
            Command::Play => self.play(scene),
            Command::GoToStep => self.go_to_own_step(scene, context),
            Command::Open => self.open(scene, context),
            Command::FoldAll => self.options.fold_all(Fold::Shut),
            Command::UnfoldAll => self.options.fold_all(Fold::Open),
            Command::ToggleChangesOnly => self.options.changes_only ^= true,
            Command::Focus => {
                let model = &scene.model;
                let key = cursor.map(|it| model.elements[model.block_of(it.element)].key.clone());
                self.options.focus = key.filter(|key| self.options.focus.as_ref() != Some(key));
            }
            Command::FollowDependency => {
                self.follow_edge(EdgeDirection::Dependencies, scene, context)
            }
            Command::FollowDependent => self.follow_edge(EdgeDirection::Dependents, scene, context),
            Command::Choose(index) => {
                if let Some((model, elements)) = self.choices.take()
                    && let Some(&element) = elements.get(index)
                {
                    self.jump(model.elements[element].key.clone());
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
                if let Some(next) = cursor.and_then(|from| {
                    scene.towards(&from, command, page, self.playback.up_to_step())
                }) {
                    self.pick(next.element, scene);
                }
            }
        }
    }

    pub(super) fn point(
        &mut self,
        action: MouseAction,
        at: Position,
        scene: &Scene,
        context: &mut Context<'_>,
    ) {
        let panes = [(self.areas.step, Pane::Step), (self.areas.state, Pane::State)];
        let pane =
            panes.into_iter().find(|(area, _)| area.contains(at)).map_or(Pane::Picture, |it| it.1);
        let bar = self.areas.timeline;
        let from = match action {
            MouseAction::Wheel(command) => return self.wheel(pane, command),
            MouseAction::Click => *self.drag_start.insert(at),
            MouseAction::Drag => self.drag_start.unwrap_or(at),
        };
        if bar.contains(from) {
            let last = scene.model.steps().len().saturating_sub(1);
            let along = usize::from(at.x.saturating_sub(bar.x)) * last;
            self.playback.playing = false;
            self.seek(along.div_ceil(usize::from(bar.width.max(2)) - 1), scene);
        } else if action == MouseAction::Click {
            self.pane = pane;
            let clicked = self
                .camera
                .in_picture(at)
                .and_then(|at| Some((at, scene.shape_at(at, self.playback.up_to_step())?)));
            match clicked {
                Some((at, shape))
                    if self.cursor(scene).is_some_and(|it| it.element == shape.element)
                        && at.y == shape.area.y
                        && scene.model.elements[shape.element].kind != ElementKind::Leaf =>
                {
                    self.open(scene, context);
                }
                Some((_, shape)) => {
                    // What was clicked stays under the pointer, since this may be the start of a drag.
                    self.pick(shape.element, scene);
                    self.follow = false;
                }
                None => {}
            }
        } else if self.camera.window.contains(from) && self.camera.window.contains(at) {
            let apart = |from: u16, to: u16| {
                usize::from(from).cast_signed() - usize::from(to).cast_signed()
            };
            self.pan(apart(from.x, at.x), apart(from.y, at.y));
            self.drag_start = Some(at);
        }
    }

    fn wheel(&mut self, pane: Pane, command: Command) {
        if self.scroll(pane, command) {
            return;
        }
        match command {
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
        } else if self.options.focus.is_some() {
            self.options.focus = None;
        } else if self.options.changes_only {
            self.options.changes_only = false;
        } else {
            (self.playback.rewound, self.playback.playing) = (false, false);
        }
    }

    fn play(&mut self, scene: &Scene) {
        self.playback.playing ^= true;
        if self.playback.playing {
            let is_over = self.playback.step + 1 >= scene.model.steps().len();
            self.seek(if is_over { 0 } else { self.playback.step }, scene);
        }
    }

    fn seek(&mut self, step: usize, scene: &Scene) {
        self.playback.go_to(step, &scene.model);
        if let Some(element) =
            scene.model.element_at(self.playback.step).filter(|&element| scene.kept[element])
        {
            self.choose(scene.model.elements[element].key.clone());
        }
        self.on_step = true;
    }

    fn pick(&mut self, element: Id, scene: &Scene) {
        self.choose(scene.model.elements[element].key.clone());
        self.playback.playing = false;
    }

    fn go_to_own_step(&mut self, scene: &Scene, context: &mut Context<'_>) {
        self.playback.playing = false;
        match self.selected(scene).and_then(|element| self.playback.step_of(element, &scene.model))
        {
            Some(step) => self.seek(step, scene),
            None => context.message = Some(Line::of(Role::Warning, NO_STEP)),
        }
    }

    fn open(&mut self, scene: &Scene, context: &mut Context<'_>) {
        let Some(shape) = self.cursor(scene) else { return };
        let element = &scene.model.elements[shape.element];
        let fold = match (element.kind, shape.form) {
            (ElementKind::Leaf, _) => return self.go_to_own_step(scene, context),
            (_, ShapeKind::Frame { left_out: 0 }) => Fold::Shut,
            (ElementKind::List, ShapeKind::Box) => Fold::BySize,
            _ => Fold::Open,
        };
        self.options.folds.insert(element.key.clone(), fold);
        self.pick(shape.element, scene);
    }

    fn follow_edge(&mut self, towards: EdgeDirection, scene: &Scene, context: &mut Context<'_>) {
        let model = &scene.model;
        let Some(from) = self.cursor(scene).map(|it| model.block_of(it.element)) else { return };
        let address = &model.elements[from].address;
        let (title, none) = match towards {
            EdgeDirection::Dependencies => {
                (format!("{address} depends on"), "This depends on nothing.")
            }
            EdgeDirection::Dependents => {
                (format!("What depends on {address}"), "Nothing depends on this.")
            }
        };
        let found = model.neighbours(from, towards);
        match found[..] {
            [] => context.message = Some(Line::of(Role::Warning, none)),
            [only] => self.jump(model.elements[only].key.clone()),
            _ => {
                let entry = |(index, &id): (usize, &Id)| {
                    (Line::of(Role::Plain, &model.elements[id].address), Command::Choose(index))
                };
                let entries = found.iter().enumerate().map(entry).collect();
                context.overlay = Some(Overlay::menu(Line::of(Role::Heading, title), entries, 0));
                self.choices = Some((model.clone(), found));
            }
        }
    }
}
