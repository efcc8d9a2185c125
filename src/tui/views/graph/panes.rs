//! Draws the view: the timeline on top of the picture, and under it the step and the state so far.

use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::geometry::Area;
use super::model::Model;
use super::paint::{Painter, hidden_note};
use super::scene::{Scene, ShapeKind};
use super::{GraphView, Pane, facts};
use crate::planner::plan::{Event, Pass};
use crate::report::steps::headline;
use crate::report::words::plural;
use crate::report::{Line, Role};
use crate::tui::keys::Command;
use crate::tui::widgets::canvas::{Canvas, cells, clip, clip_middle, row};
use crate::tui::widgets::screens::{empty_state, key_hints};

/// From this width on, the state has a pane beside the step's instead of behind it.
const WIDE: u16 = 130;
/// Under this height the picture gets all of it.
const LOW: u16 = 14;

const FINISHED_PLAN: &str = " finished plan ";

/// Where the last frame put things, for the mouse.
#[derive(Clone, Copy, Default)]
pub struct Areas {
    pub timeline: Rect,
    pub step: Rect,
    pub state: Rect,
    pub values: Rect,
}

impl GraphView {
    pub(super) fn draw_panes(&mut self, canvas: &mut Canvas<'_>, area: Rect, scene: &Scene) {
        self.areas = Areas::default();
        if scene.model.elements.len() <= 1 {
            let advice = match scene.model.shown.plan.inputs {
                Some(_) => {
                    "This plan walked nothing. Add a resource, variable or output, and save."
                }
                None => {
                    "This file holds a plan's result but not its walk. Open its workspace or a recording."
                }
            };
            return empty_state(canvas, area, "No graph", advice, &[(Command::Quit, "quits")]);
        }
        let height = match self.pane {
            Pane::Picture if area.height < LOW => 0,
            Pane::Picture => (area.height.saturating_mul(2) / 7).clamp(7, 12),
            Pane::Step | Pane::State => area.height / 2,
            Pane::Values => area.height - area.height / 3,
        };
        let [top, bottom] =
            area.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]));
        match self.pane {
            Pane::Picture if area.width >= WIDE => {
                let halves = Layout::horizontal([Constraint::Fill(1); 2]);
                [self.areas.step, self.areas.state] = bottom.layout(&halves);
            }
            Pane::Picture | Pane::Step => self.areas.step = bottom,
            Pane::State => self.areas.state = bottom,
            Pane::Values => self.areas.values = bottom,
        }
        self.draw_picture(canvas, top, scene);
        self.draw_timeline(canvas, row(top, 0).inner(Margin::new(1, 0)), &scene.model);
        self.draw_step(canvas, scene);
        self.draw_state(canvas, scene);
        self.draw_values(canvas);
    }

    fn draw_picture(&mut self, canvas: &mut Canvas<'_>, area: Rect, scene: &Scene) {
        let focused = self.pane == Pane::Picture;
        let window = canvas.pane(area, &Line::default(), focused);
        let is_resized = std::mem::replace(&mut self.camera.window, window) != window;
        let selected = self.cursor(scene);
        if let Some(shape) = selected
            && (self.follow || is_resized)
        {
            // Scroll to the outermost box first and the selection last, so that the selection always ends up visible,
            // with as much context as fits.
            let around: Vec<_> = scene
                .model
                .with_ancestors(shape.element)
                .filter_map(|id| scene.shape(id))
                .collect();
            let fits =
                |it: &Area| it.width <= window.width.into() && it.height <= window.height.into();
            let context =
                around.iter().rev().map(|it| it.area).chain(scene.with_source(shape.element));
            for it in context.filter(fits) {
                self.camera.show(it);
            }
            self.camera.show(shape.area);
        }
        self.camera.stay_on(scene.size);
        let current =
            if self.playback.rewound { scene.model.element_at(self.playback.step) } else { None };
        let mut painter = Painter {
            canvas,
            scene,
            camera: self.camera,
            up_to_step: self.playback.up_to_step(),
            selected: selected.map(|it| it.element),
            current: current.and_then(|id| scene.cover(id)).map(|it| it.element),
            focused,
        };
        painter.paint();
        if scene.shapes.is_empty() {
            let (heading, advice) = if !self.options.query.is_empty() {
                ("No match", "No address in the graph matches the filter.")
            } else if scene.model.shown.awaits_reads() {
                ("Reading again", "The last reading found nothing to change here.")
            } else {
                ("No changes", "Nothing here changes, has drifted or is an orphan.")
            };
            empty_state(canvas, window, heading, advice, &[(Command::Back, "shows more")]);
        }
        let offscreen = self.offscreen(scene);
        let room = usize::from(area.width).saturating_sub(offscreen.width() + 8);
        canvas.caption(area, &clip(&self.showing(scene, room), room));
        canvas.caption_right(area, &offscreen);
    }

    /// What the picture is of, and the key that changes that.
    fn showing(&self, scene: &Scene, room: usize) -> Line {
        let model = &scene.model;
        let chip = |text: String| Line::of(Role::Warning, text);
        let focus = self
            .options
            .focus
            .as_ref()
            .map(|key| &model.elements[model.block_of(model.nearest(key))]);
        let mut chips = Vec::new();
        if self.models.is_pending() {
            chips.push(chip("updating…".into()));
        }
        if self.options.changes_only {
            chips.push(chip("changes only".into()));
        }
        chips.extend(focus.map(|element| chip(format!("focus on {}", element.address))));
        let undrawn: usize = scene.levels.iter().map(|it| it.layout.undrawn).sum();
        if undrawn > 0 {
            chips.push(chip(format!("{undrawn} long edges not drawn")));
        }
        if focus.is_some() || self.options.changes_only {
            chips.push(key_hints(&[(Command::Back, "shows more")]));
        } else if self.playback.rewound {
            chips.push(key_hints(&[(Command::Back, "shows the finished plan")]));
        } else if !self.options.trail.is_empty() {
            chips.push(key_hints(&[(Command::Back, "puts values away")]));
        }
        let chips = Line::joined(chips, " · ");
        if self.options.everything {
            return Line::joined(
                [chips, key_hints(&[(Command::ToggleHidden, "hides values")])],
                " · ",
            );
        }
        if scene.filtered.hidden.total() == 0 {
            return chips;
        }
        let key = key_hints(&[(Command::ToggleHidden, "shows")]);
        let room = room.saturating_sub(chips.width() + key.width() + 6);
        Line::joined([chips, hidden_note(&scene.filtered.hidden, room), key], " · ")
    }

    /// How many boxes lie out of sight on each side.
    fn offscreen(&self, scene: &Scene) -> Line {
        let viewport = self.camera.viewport();
        let mut counts = [0; 4];
        for it in scene.shapes.iter().filter(|it| !matches!(it.form, ShapeKind::Frame { .. })) {
            let it = it.area;
            let sides = [
                it.bottom() <= viewport.y,
                it.y >= viewport.bottom(),
                it.right() <= viewport.x,
                it.x >= viewport.right(),
            ];
            if let Some(side) = sides.iter().position(|offscreen| *offscreen) {
                counts[side] += 1;
            }
        }
        let sides = ["↑", "↓", "←", "→"].into_iter().zip(counts).filter(|(_, count)| *count > 0);
        Line::joined(
            sides.map(|(arrow, count)| {
                Line::of(Role::Accent, arrow).with(Role::Muted, format!(" {count}"))
            }),
            "  ",
        )
    }

    fn draw_timeline(&mut self, canvas: &mut Canvas<'_>, area: Rect, model: &Model) {
        let total = model.steps().len();
        let step = self.playback.up_to_step().min(total.saturating_sub(1));
        let label = |step: usize| format!(" step {} of {total} ", step + 1);
        // The bar keeps its place as the number grows.
        let width = label(total.saturating_sub(1)).len().max(FINISHED_PLAN.len());
        let label = if self.playback.rewound { label(step) } else { FINISHED_PLAN.to_owned() };
        let rest = canvas.line(area, &Line::of(Role::Heading, label).padded(width));
        let length = usize::from((area.width / 6).min(rest.width));
        let done =
            (length.saturating_sub(1) * step).checked_div(total.saturating_sub(1)).unwrap_or(0);
        let bar = Line::of(Role::Accent, "━".repeat(done))
            .with(Role::Accent, if self.playback.playing { "▶" } else { "●" })
            .with(Role::Muted, "─".repeat(length.saturating_sub(done + 1)));
        self.areas.timeline = Rect { width: cells(length), ..rest };
        let rest = canvas.line(rest, &bar);
        if !self.playback.rewound {
            let steps = Line::of(Role::Muted, format!(" {} · ", plural(total, "step")));
            let hint = key_hints(&[(Command::StepForward, "walks through it ")]);
            canvas.line(rest, &steps.followed_by(hint));
            return;
        }
        let Some(step) = model.steps().get(step) else { return };
        let pass = match step.pass {
            Pass::PreDestroy => " pre-destroy:",
            Pass::Destroy => " destroy:",
            Pass::Plan => "",
        };
        let headline = headline(&model.shown.plan, step, &model.shown.mask);
        let mut headline =
            Line::of(Role::Warning, pass).with(Role::Plain, " ").followed_by(headline);
        if headline.width() >= rest.width.into() && !step.module.is_root() {
            headline = without_prefix(&headline, &step.module.prefix());
        }
        // An instance's outcome comes last, and its address is in the pane below.
        let cut = if matches!(step.event, Event::Instance(_)) { clip_middle } else { clip };
        canvas.line(
            rest,
            &cut(&headline, rest.width.saturating_sub(1).into()).with(Role::Plain, " "),
        );
    }

    fn draw_step(&mut self, canvas: &mut Canvas<'_>, scene: &Scene) {
        let (area, model) = (self.areas.step, &scene.model);
        if area.is_empty() {
            return;
        }
        let Some(element) = self.subject(scene) else {
            canvas.pane(area, &Line::default(), self.pane == Pane::Step);
            return;
        };
        let step = self.described(scene);
        let mut title = Line::of(Role::Heading, &model.elements[element].address);
        if let Some(step) = step.filter(|&step| step != self.playback.up_to_step()) {
            title.push(Role::Muted, format!(" · at step {} · ", step + 1));
            title = title.followed_by(key_hints(&[(Command::GoToStep, "goes there")]));
        }
        let inner = canvas.pane(area, &title, self.pane == Pane::Step);
        if let Some(description) = self.descriptions.get() {
            let text = inner.inner(Margin::new(1, 0));
            let room = (self.pane != Pane::Step).then_some(usize::from(text.height));
            self.step_text.draw(canvas, inner, &facts::lines(description, text.width.into(), room));
        }
        let state = if self.areas.state.is_empty() { self.states.get() } else { None };
        let room = usize::from(area.width).saturating_sub(7);
        let summary = state.map(|it| clip(&it.summary, room * 3 / 4)).unwrap_or_default();
        canvas.caption(area, &summary);
        if let Some(span) = &model.elements[element].span {
            let place = Line::of(Role::Muted, span.to_string());
            canvas.caption_right(area, &clip_middle(&place, room - summary.width()));
        }
    }

    fn draw_values(&mut self, canvas: &mut Canvas<'_>) {
        let area = self.areas.values;
        if area.is_empty() {
            return;
        }
        let values = self.values.get();
        let title = values.map(|it| it.title.clone()).unwrap_or_default();
        let inner = canvas.detail_pane(area, &title, true);
        self.value_list.draw_text(canvas, inner, values.map_or(&[], |it| &it.lines));
        let hints = [(Command::Filter, "searches"), (Command::Inspect, "closes")];
        canvas.caption(area, &key_hints(&hints));
    }

    fn draw_state(&mut self, canvas: &mut Canvas<'_>, scene: &Scene) {
        let area = self.areas.state;
        let title = if self.playback.rewound { "State so far" } else { "State after the walk" };
        let inner = canvas.pane(area, &Line::of(Role::Heading, title), self.pane == Pane::State);
        if area.is_empty() {
            return;
        }
        let Some(state) = self.states.get() else { return };
        canvas.caption(area, &state.summary);
        let object = self.subject(scene).and_then(|id| {
            scene.model.elements[scene.model.elements[id].subtree.clone()]
                .iter()
                .find_map(|it| it.object.as_ref())
        });
        let found = object
            .and_then(|it| state.objects.binary_search_by(|other| other.address.cmp(it)).ok());
        if let Some(index) = found
            && self.follow_in_state
        {
            self.state_list.top = index.saturating_sub(usize::from(inner.height) / 2);
        }
        let window = self.state_list.window(inner, state.objects.len());
        canvas.scrollbar(inner, window.start, state.objects.len());
        for (row, index) in inner.rows().zip(window) {
            let marker = Line::of(Role::Accent, if found == Some(index) { "▶" } else { " " });
            let line = marker.followed_by(state.objects[index].line());
            canvas.line(row, &clip_middle(&line, usize::from(row.width.saturating_sub(1))));
        }
        if state.objects.is_empty() {
            canvas.line(inner, &Line::of(Role::Muted, " No objects."));
        }
    }
}

/// The line with `…` in place of the module that its address starts with.
fn without_prefix(line: &Line, prefix: &str) -> Line {
    line.0.iter().fold(Line::default(), |line, it| match it.text().strip_prefix(prefix) {
        Some(rest) => line.with(Role::Muted, "…").with(it.role(), rest),
        None => line.with(it.role(), it.text()),
    })
}
