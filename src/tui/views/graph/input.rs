//! What keys and the mouse do.

use ratatui::layout::Position;

use super::model::{ElementKind, Id};
use super::options::Fold;
use super::playback::stop_name;
use super::scene::{Scene, ShapeKind};
use super::{GraphView, NO_STEP, Pane};
use crate::report::expanded::EdgeDirection;
use crate::report::{Line, Role};
use crate::tui::keys::{Command, Stop};
use crate::tui::view::Context;
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::overlay::Overlay;
use crate::tui::widgets::screens::key_hints;

/// Columns and rows that one key pans by. The wheel goes half as far.
const PAN: (isize, isize) = (12, 4);

impl GraphView {
    pub(super) fn run(&mut self, command: Command, scene: &Scene, context: &mut Context<'_>) {
        if self.scroll(self.pane, command) {
            return;
        }
        let cursor = self.cursor(scene).copied();
        match command {
            Command::Tick if !self.playback.playing => {}
            Command::Tick => {
                let next = self.playback.destination(Command::StepForward, scene);
                self.play_on_from(next, scene);
            }
            Command::StepForward
            | Command::StepBack
            | Command::StepInto
            | Command::StepBackInto
            | Command::RunForward
            | Command::RunBack
            | Command::FirstStep
            | Command::LastStep
            | Command::NextExpansion
            | Command::PreviousExpansion => self.step(command, scene, context),
            Command::PickStop => context.overlay = Some(stop_menu(self.playback.stop)),
            Command::RunTo(stop) => {
                self.playback.stop = stop;
                self.step(Command::RunForward, scene, context);
            }
            Command::Play => self.play(scene),
            Command::GoToStep => self.go_to_own_step(scene, context),
            Command::Open => self.open(scene, context),
            Command::FoldAll => self.options.fold_all(Fold::Shut),
            Command::UnfoldAll => self.options.fold_all(Fold::Open),
            Command::ToggleChangesOnly => self.options.changes_only ^= true,
            Command::ToggleHidden => self.options.everything ^= true,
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
            Command::Inspect => {
                let pane = if self.pane == Pane::Values { Pane::Picture } else { Pane::Values };
                self.enter(pane, context);
            }
            Command::PanLeft => self.pan(-PAN.0, 0),
            Command::PanRight => self.pan(PAN.0, 0),
            Command::PanUp => self.pan(0, -PAN.1),
            Command::PanDown => self.pan(0, PAN.1),
            Command::NextPane => {
                let next = match self.pane {
                    Pane::Picture => Pane::Step,
                    Pane::Step => Pane::State,
                    Pane::State | Pane::Values => Pane::Picture,
                };
                self.enter(next, context);
            }
            Command::Back => self.back(scene),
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
        let panes = [
            (self.areas.step, Pane::Step),
            (self.areas.state, Pane::State),
            (self.areas.values, Pane::Values),
        ];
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
            let pointed = along.div_ceil(usize::from(bar.width.max(2)) - 1).min(last);
            let mut nearby = (pointed..=last).chain((0..pointed).rev());
            self.seek(nearby.find(|&step| scene.shows_step(step)).unwrap_or(pointed), scene);
        } else if action == MouseAction::Click {
            self.enter(pane, context);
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
            Pane::Values => self.value_list.command(command),
        };
        self.follow_in_state &= !(scrolled && pane == Pane::State);
        scrolled
    }

    fn pan(&mut self, columns: isize, rows: isize) {
        self.follow = false;
        self.camera.pan(columns, rows);
    }

    /// A search is of the picture or of the values, so it ends on the way from one to the other.
    fn enter(&mut self, pane: Pane, context: &mut Context<'_>) {
        if (self.pane == Pane::Values) != (pane == Pane::Values) && !self.query.is_empty() {
            context.next = Some(Command::Back);
        }
        self.pane = pane;
    }

    fn back(&mut self, scene: &Scene) {
        if self.pane != Pane::Picture {
            self.pane = Pane::Picture;
        } else if self.options.focus.is_some() {
            self.options.focus = None;
        } else if self.options.changes_only {
            self.options.changes_only = false;
        } else {
            (self.playback.rewound, self.playback.playing) = (false, false);
            self.put_away_trail(scene);
        }
    }

    /// A selection that would be hidden moves to the nearest thing that needs it, or else to its module.
    fn put_away_trail(&mut self, scene: &Scene) {
        let (model, trail) = (&scene.model, std::mem::take(&mut self.options.trail));
        let is_in_trail = |id: &Id| trail.contains(&model.elements[*id].key);
        let Some(selected) = self.selected(scene).filter(is_in_trail) else { return };
        let dependents = scene.filtered.neighbours(model, selected, EdgeDirection::Dependents);
        let next = dependents.into_iter().find(|id| scene.filtered.kept[*id] && !is_in_trail(id));
        self.pick(next.unwrap_or(model.elements[selected].parent), scene);
    }

    fn step(&mut self, command: Command, scene: &Scene, context: &mut Context<'_>) {
        self.playback.playing = false;
        if let Some(step) = self.playback.destination(command, scene) {
            return self.seek(step, scene);
        }
        let text = match command {
            Command::NextExpansion | Command::PreviousExpansion => {
                "No more expansions that way.".to_owned()
            }
            Command::RunForward | Command::RunBack => {
                format!("No {} that way.", stop_name(self.playback.stop))
            }
            Command::StepInto | Command::StepBackInto => "No more steps that way.".to_owned(),
            _ => "No more steps in the picture that way.".to_owned(),
        };
        context.message = Some(Line::of(Role::Warning, text));
    }

    fn play(&mut self, scene: &Scene) {
        self.playback.playing ^= true;
        if self.playback.playing {
            self.play_on_from(self.playback.start_of_play(scene), scene);
        }
    }

    fn play_on_from(&mut self, step: Option<usize>, scene: &Scene) {
        if let Some(step) = step {
            self.seek(step, scene);
        }
        self.playback.playing &= self.playback.destination(Command::StepForward, scene).is_some();
    }

    fn seek(&mut self, step: usize, scene: &Scene) {
        self.playback.go_to(step, &scene.model);
        let element = scene.model.element_at(self.playback.step);
        if let Some(element) = element.filter(|&element| scene.filtered.passes[element]) {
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
            _ if !element.children.iter().any(|&child| scene.filtered.kept[child]) => {
                let hints =
                    [(Command::ToggleHidden, "draws values"), (Command::Inspect, "lists them")];
                let text = Line::of(Role::Warning, "All inside is hidden. ");
                context.message = Some(text.followed_by(key_hints(&hints)));
                return;
            }
            (_, ShapeKind::Frame { left_out: 0 }) => Fold::Shut,
            (ElementKind::List, ShapeKind::Box) => Fold::BySize,
            _ => Fold::Open,
        };
        self.options.folds.insert(element.key.clone(), fold);
        self.pick(shape.element, scene);
    }

    fn follow_edge(&mut self, towards: EdgeDirection, scene: &Scene, context: &mut Context<'_>) {
        let model = &scene.model;
        let cursor = self.cursor(scene).map(|it| it.element).or_else(|| self.selected(scene));
        let Some(from) = cursor.map(|id| model.block_of(id)) else { return };
        let address = &model.elements[from].address;
        let (title, none) = match towards {
            EdgeDirection::Dependencies => {
                (format!("{address} depends on"), "This depends on nothing.")
            }
            EdgeDirection::Dependents => {
                (format!("What depends on {address}"), "Nothing depends on this.")
            }
        };
        let found = scene.filtered.neighbours(model, from, towards);
        match found[..] {
            [] => context.message = Some(Line::of(Role::Warning, none)),
            [only] => self.jump(model.elements[only].key.clone()),
            _ => {
                let entry = |(index, &id): (usize, &Id)| {
                    let role = if scene.filtered.kept[id] { Role::Plain } else { Role::Muted };
                    (Line::of(role, &model.elements[id].address), Command::Choose(index))
                };
                let entries = found.iter().enumerate().map(entry).collect();
                context.overlay = Some(Overlay::menu(Line::of(Role::Heading, title), entries, 0));
                self.choices = Some((model.clone(), found));
            }
        }
    }
}

fn stop_menu(current: Stop) -> Overlay {
    let stops = [Stop::Any, Stop::Change, Stop::Orphan, Stop::Failure];
    let entries = stops.map(|it| (Line::of(Role::Plain, stop_name(it)), Command::RunTo(it)));
    let current = stops.iter().position(|it| *it == current).unwrap_or(0);
    Overlay::menu(Line::of(Role::Heading, "Run to the next"), entries.into(), current)
}
