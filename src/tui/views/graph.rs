//! The Graph view: the expanded graph as boxes and edges, and the walk through it step by step.
//!
//! A plan becomes a [`Model`], and a model with the user's [`ViewOptions`] is laid out as a [`Scene`], both in the
//! background. Stepping, moving and panning change only how the scene is painted.

mod camera;
mod facts;
mod filtered;
mod geometry;
mod input;
mod inspect;
mod layout;
mod model;
mod node_text;
mod options;
mod paint;
mod panes;
mod playback;
mod scene;
mod wires;

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::{Position, Rect};

use self::camera::Camera;
use self::inspect::{Inspection, Values};
use self::model::{Id, Key, Model, ROOT};
use self::node_text::NodeText;
use self::options::ViewOptions;
use self::playback::Playback;
use self::scene::{Scene, Shape};
use crate::planner::explain::SourceLocation;
use crate::report::steps::{Description, ObjectSoFar, StateSoFar, describe};
use crate::report::{Line, Role};
use crate::tui::keys::{Command, Scope};
use crate::tui::origins::Topic;
use crate::tui::selection::Selection;
use crate::tui::view::{Context, View};
use crate::tui::widgets::canvas::{Canvas, plain_text};
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::scroll::{Pager, Scroll};
use crate::tui::work::{Derived, discard};

/// The time that playing spends on a step.
const PLAY_INTERVAL: Duration = Duration::from_millis(450);
const RESIZE_DELAY: Duration = Duration::from_millis(50);

const NO_STEP: &str = "The walk has no step for this.";

#[derive(Default)]
pub struct GraphView {
    models: Derived<u64, Arc<Model>>,
    scenes: Derived<(u64, ViewOptions), Arc<Scene>>,
    descriptions: Derived<(u64, Option<usize>), Description>,
    states: Derived<(u64, usize), State>,
    values: Derived<(u64, Inspection), Values>,
    /// Commands that came before the first scene did.
    queued_commands: Vec<Command>,

    /// The text after `/`. It searches the values while their pane is open, and the picture otherwise.
    query: String,
    options: ViewOptions,
    playback: Playback,
    selection: Option<Key>,
    /// What the view was last told to select.
    last_selected: Option<Selection>,
    /// Whether filters that hide the selection should be lifted.
    must_show: bool,
    /// Whether the lower panes describe the current step. If not, they describe the selection.
    on_step: bool,
    /// The elements in the open menu of edges.
    choices: Option<(Arc<Model>, Vec<Id>)>,

    /// The columns that the view had in the last frame.
    width: usize,
    pane: Pane,
    camera: Camera,
    /// Whether the camera keeps the selection in sight, as it does until the user pans.
    follow: bool,
    step_text: Scroll,
    value_list: Pager,
    state_list: Scroll,
    /// The same for the list of objects, until the user scrolls it.
    follow_in_state: bool,
    areas: panes::Areas,
    /// Where the mouse button went down, or where the last drag event was.
    drag_start: Option<Position>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pane {
    #[default]
    Picture,
    Step,
    State,
    Values,
}

struct State {
    objects: Vec<ObjectSoFar>,
    summary: Line,
}

impl View for GraphView {
    fn scope(&self) -> Scope {
        Scope::Graph
    }

    fn sync(&mut self, context: &mut Context<'_>) {
        let shown = context.shown.clone();
        let query = if self.pane == Pane::Values { "" } else { &self.query };
        query.clone_into(&mut self.options.query);
        self.options.width = self.width;
        if self.models.want(shown.id, context.effects, move || Arc::new(Model::of(shown))) {
            self.options.revealed.clone_from(&self.selection);
        }
        self.receive_scene(context);
        if let Some(scene) = self.scene() {
            for it in std::mem::take(&mut self.queued_commands) {
                self.run(it, &scene, context);
            }
            self.reveal_selection(&scene);
            self.sync_description(&scene, context);
            self.sync_state(&scene, context);
            self.sync_values(&scene, context);
        }
        if let Some(model) = self.models.get().cloned() {
            let (key, options) = ((model.shown.id, self.options.clone()), self.options.clone());
            let before = self.scene();
            if self.scenes.want(key, context.effects, move || Arc::new(Scene::of(model, &options)))
            {
                self.scene_changed(before, context);
            }
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        self.width = area.width.into();
        match self.scene() {
            Some(scene) => self.draw_panes(canvas, area, &scene),
            None => canvas.notice(area, &[Line::of(Role::Muted, "Laying out the graph…")]),
        }
    }

    fn command(&mut self, command: Command, context: &mut Context<'_>) {
        match self.scene() {
            Some(scene) => self.run(command, &scene, context),
            None => self.queued_commands.push(command),
        }
    }

    fn mouse(&mut self, action: MouseAction, at: Position, context: &mut Context<'_>) {
        if let Some(scene) = self.scene() {
            self.point(action, at, &scene, context);
        }
    }

    fn filter(&mut self, query: &str) {
        query.trim().clone_into(&mut self.query);
    }

    fn selection(&self) -> Option<Selection> {
        let key = self.selection.as_ref()?;
        let found = self.models.get().and_then(|model| Some(model.selection(model.get(key)?)));
        found.unwrap_or_else(|| key.selection())
    }

    fn select(&mut self, selection: &Selection) {
        // Other views can't select a variable or local. If the selection comes back unchanged from one, keep the cursor
        // where it was.
        let last_selected = self.last_selected.replace(selection.clone());
        if self.selection().or(last_selected).as_ref() != Some(selection) {
            self.jump(Key::of(selection));
        }
    }

    fn step(&self) -> Option<usize> {
        self.playback.rewound.then_some(self.playback.step)
    }

    fn topic(&self) -> Option<Topic> {
        Some(match self.selection.clone()? {
            Key::Module(module) => Topic::Module(module),
            Key::Block(module, kind) => Topic::Block(module, kind),
            Key::Object(object) => Selection::Object(object).into(),
        })
    }

    fn can_go_back(&self) -> bool {
        self.pane != Pane::Picture
            || self.options.focus.is_some()
            || self.options.changes_only
            || self.playback.rewound
            || !self.options.trail.is_empty()
    }

    fn place(&self) -> Option<SourceLocation> {
        let scene = self.scenes.get()?;
        scene.model.elements[self.subject(scene)?].span.as_ref().map(SourceLocation::from)
    }

    fn copy(&self) -> Option<String> {
        let scene = self.scenes.get()?;
        Some(match self.pane {
            Pane::Picture => scene.model.elements[self.subject(scene)?].address.clone(),
            Pane::Step => {
                let description = self.descriptions.get()?;
                let facts = facts::lines(description, usize::MAX, None);
                format!("{}\n{}", description.headline, plain_text(&facts))
            }
            Pane::Values => plain_text(&self.values.get()?.lines),
            Pane::State => {
                let state = self.states.get()?;
                plain_text(&state.objects.iter().map(|it| it.line()).collect::<Vec<_>>())
            }
        })
    }

    fn tick(&self) -> Option<Duration> {
        if self.playback.playing {
            return Some(PLAY_INTERVAL);
        }
        // Only drawing tells the width, and only an event starts a new layout.
        (self.options.width != self.width).then_some(RESIZE_DELAY)
    }
}

impl GraphView {
    fn scene(&self) -> Option<Arc<Scene>> {
        self.scenes.get().cloned()
    }

    fn receive_scene(&mut self, context: &mut Context<'_>) {
        let before = self.scene();
        if self.scenes.receive(context.effects) {
            self.scene_changed(before, context);
        }
    }

    fn scene_changed(&mut self, before: Option<Arc<Scene>>, context: &mut Context<'_>) {
        let Some(scene) = self.scene() else { return };
        self.playback.carry_over(&scene.model);
        let Some(before) = before else {
            let first = self.selected(&scene).map(|id| scene.model.elements[id].key.clone());
            if let Some(key) = self.selection.clone().or(first) {
                self.choose(key);
            }
            return;
        };
        if let Some((from, to)) = self.cursor(&before).zip(self.cursor(&scene))
            && before.model.elements[from.element].key == scene.model.elements[to.element].key
        {
            self.camera.track(from.area.corner(), to.area.corner());
        } else {
            self.follow = true;
        }
        discard(before, context.effects);
    }

    /// Makes the selection visible: opens elements that are folded only for their size, draws a hidden block, lifts
    /// filters after a jump, or else moves the selection to a match of the search.
    fn reveal_selection(&mut self, scene: &Scene) {
        let is_current = self.scenes.key().is_some_and(|(_, options)| *options == self.options);
        let Some(element) = self.selected(scene) else { return };
        let wanted = self.selection.as_ref().map_or(element, |key| scene.model.nearest(key));
        let passes = scene.filtered.passes[wanted];
        if passes && scene.shape(wanted).is_none() {
            self.options.revealed.clone_from(&self.selection);
            if !scene.filtered.kept[wanted] {
                self.options.add_to_trail(&scene.model.elements[wanted].key);
            }
        } else if !passes && is_current && self.must_show {
            self.options.changes_only = false;
            self.options.focus = self.options.focus.take().and(self.selection.clone());
        } else if !passes && is_current && !self.options.query.is_empty() {
            self.choose(scene.model.elements[element].key.clone());
        }
        self.must_show &= !is_current;
    }

    fn sync_description(&mut self, scene: &Scene, context: &mut Context<'_>) {
        let (shown, step) = (scene.model.shown.clone(), self.described(scene));
        self.descriptions.want((shown.id, step), context.effects, move || match step {
            Some(step) => describe(&shown.plan, step, &shown.mask),
            None => Description { headline: Line::of(Role::Muted, NO_STEP), facts: Vec::new() },
        });
    }

    fn sync_state(&mut self, scene: &Scene, context: &mut Context<'_>) {
        let shown = scene.model.shown.clone();
        let step = self.playback.up_to_step().min(scene.model.steps().len().saturating_sub(1));
        self.states.want((shown.id, step), context.effects, move || {
            let state = StateSoFar::at(&shown.plan, step);
            State { summary: state.summary(), objects: state.objects }
        });
    }

    fn sync_values(&mut self, scene: &Scene, context: &mut Context<'_>) {
        if self.pane != Pane::Values {
            return;
        }
        let model = scene.model.clone();
        let inspection = Inspection {
            module: model.module_of(self.selected(scene).unwrap_or(ROOT)),
            up_to_step: self.playback.up_to_step(),
            query: self.query.clone(),
        };
        // Stepping inside one module keeps the place in the list.
        let before = self.values.key().map(|(_, it)| (it.module, &it.query));
        if before != Some((inspection.module, &inspection.query)) {
            self.value_list = Pager::default();
        }
        let key = (model.shown.id, inspection.clone());
        self.values.want(key, context.effects, move || Values::of(&model, &inspection));
    }

    fn choose(&mut self, key: Key) {
        self.selection = Some(key);
        (self.follow, self.follow_in_state, self.on_step) = (true, true, false);
        self.step_text = Scroll::default();
    }

    /// Selects something that may be out of the picture.
    fn jump(&mut self, key: Key) {
        self.options.unfold_around(&key);
        (self.must_show, self.playback.playing) = (true, false);
        self.choose(key);
    }

    /// The selected element, even if a fold hides it. If the filters or this plan leave it out, a fallback.
    fn selected(&self, scene: &Scene) -> Option<Id> {
        let wanted = self.selection.as_ref().map(|key| scene.model.nearest(key));
        let passing = wanted.filter(|&id| id != ROOT && scene.filtered.passes[id]);
        passing.or_else(|| scene.first_innermost().map(|it| it.element))
    }

    /// The shape that is drawn as selected. Before its block expands, an instance is not drawn.
    fn cursor<'s>(&self, scene: &'s Scene) -> Option<&'s Shape> {
        let shape = scene.cover(self.selected(scene)?)?;
        let is_ahead =
            |id: &Id| !NodeText::of(&scene.model, *id, self.playback.up_to_step()).is_reached();
        scene
            .model
            .with_ancestors(shape.element)
            .filter(is_ahead)
            .last()
            .map_or(Some(shape), |id| scene.shape(id))
    }

    /// The element that the lower panes, `e` and `y` are about.
    fn subject(&self, scene: &Scene) -> Option<Id> {
        if self.on_step
            && let Some(element) = scene.model.element_at(self.playback.step)
        {
            return Some(element);
        }
        self.selected(scene)
    }

    fn described(&self, scene: &Scene) -> Option<usize> {
        if self.on_step {
            return Some(self.playback.step);
        }
        let steps = scene.model.steps_about(self.selected(scene)?);
        steps.iter().rfind(|&&step| step <= self.playback.up_to_step()).or(steps.first()).copied()
    }
}
