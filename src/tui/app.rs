//! All of the explorer's state. Updating does no I/O: it hands back effects for the loop.

mod chrome;
mod help;
mod in_stack;
mod input;
mod moves;
mod origins;
mod since;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ratatui::layout::Rect;
use tui_input::Input;

pub(super) use self::chrome::age_in_words;
use super::console::{self, ConsolePane};
use super::editor;
use super::keys::{Command, Scope, key_of};
use super::origins::OriginsPane;
use super::plans::{Planned, Plans, Source};
use super::selection::Selection;
use super::view::{Context, PROGRESS_INTERVAL, View};
use super::work::Effect;
use crate::planner::explain::SourceLocation;
use crate::planner::plan::{Mode, Options};
use crate::report::words::plural;
use crate::report::{Line, Role};
use crate::session::{Description, SourceKind};
use crate::tui::widgets::mode_menu::mode_menu;
use crate::tui::widgets::overlay::Overlay;

pub enum Event {
    Input(crossterm::event::Event),
    FilesChanged,
    /// Saved files may go unnoticed from now on, for this reason.
    WatchFailed(String),
    WatchRecovered,
    /// The interval of [`App::tick`] has passed.
    Tick,
    /// Background work has ended, or the screen is due to change.
    Wake,
    /// An effect failed. The text is shown in the footer.
    Failed(String),
}

pub struct App {
    description: Description,
    plans: Plans,
    mode: Mode,
    /// The mode that the refresh-only toggle returns to.
    mode_before: Mode,
    tabs: Vec<Tab>,
    current: usize,
    selection: Option<Selection>,
    overlays: Vec<Overlay>,
    origins: Option<OriginsPane>,
    console: ConsolePane,
    in_stack: Option<in_stack::InStack>,
    /// By the plan's id.
    moves: super::work::Derived<u64, moves::Moves>,
    /// Whether keys go to the current tab's query.
    typing: bool,
    message: Option<Line>,
    since: since::Since,
    watch_failed: bool,
    /// The id of the plan whose error pane the user has dismissed.
    dismissed: Option<u64>,
    failure: crate::tui::widgets::scroll::Pager,
    /// The clickable areas of the last frame, and their commands.
    buttons: Vec<(Rect, Command)>,
    now: SystemTime,
    effects: Vec<Effect>,
}

struct Tab {
    view: Box<dyn View>,
    query: Input,
}

impl App {
    pub fn new(source: Arc<dyn Source>, options: Options) -> Self {
        let description = source.describe();
        let mode = match description.kind {
            SourceKind::SavedPlan(mode) => mode,
            SourceKind::Workspace | SourceKind::Recording => options.mode,
        };
        let tabs =
            super::views::all().into_iter().map(|view| Tab { view, query: Input::default() });
        Self {
            description,
            plans: Plans::new(source, options),
            mode,
            mode_before: Mode::Normal,
            tabs: tabs.collect(),
            current: 0,
            selection: None,
            overlays: Vec::new(),
            origins: None,
            console: ConsolePane::default(),
            in_stack: None,
            moves: Default::default(),
            typing: false,
            message: None,
            since: Default::default(),
            watch_failed: false,
            dismissed: None,
            failure: Default::default(),
            buttons: Vec::new(),
            now: SystemTime::UNIX_EPOCH,
            effects: Vec::new(),
        }
    }

    /// Handles one event and returns the effects for the loop to carry out. It does no I/O and never waits: slow work
    /// is returned as [`Effect::Work`], and a later call picks up its result.
    pub fn update(&mut self, event: Event, now: SystemTime) -> Vec<Effect> {
        self.now = now;
        self.description = self.plans.source().describe();
        match event {
            Event::Input(input) => self.input(&input),
            Event::FilesChanged => {
                self.note_save();
                self.plans.reload();
            }
            Event::WatchFailed(reason) => {
                self.watch_failed = true;
                let key = key_of(Command::ReadAgain);
                self.say(&format!("Press {key} after saving; files can't be watched: {reason}"));
            }
            Event::WatchRecovered => self.watch_failed = false,
            Event::Tick => self.with_view(|view, context| view.command(Command::Tick, context)),
            Event::Wake => {}
            Event::Failed(sentence) => self.message = Some(Line::of(Role::Error, sentence)),
        }
        self.plans.receive(&mut self.effects);
        self.console.receive(&mut self.effects);
        self.plans.set_variables(&self.console.interpreter.variables);
        self.plans.want(self.mode, &mut self.effects);
        self.sync_since();
        self.with_view(|view, context| view.sync(context));
        // The origins stay on the draft that they were opened on, since a new one would fold them again.
        let wants_drafts = self.tab().view.shows_drafts() && self.origins.is_none();
        self.plans.follow(self.mode, self.tab().view.selection(), wants_drafts, &mut self.effects);
        self.sync_origins();
        self.sync_console();
        self.sync_moves();
        if !matches!(self.description.kind, SourceKind::SavedPlan(_)) {
            self.plans.plan_ahead(self.mode, self.toggled_mode(), &mut self.effects);
        }
        std::mem::take(&mut self.effects)
    }

    /// How often the view wants [`Event::Tick`].
    pub fn tick(&self) -> Option<Duration> {
        let is_on_top = self.overlays.is_empty() && self.origins.is_none();
        if is_on_top && self.view_is_live() { self.tab().view.tick() } else { None }
    }

    /// How soon the screen needs redrawing without any event. `None` unless it shows progress or the age of a reading.
    pub fn redraw_after(&self) -> Option<Duration> {
        match self.plans.awaited() {
            Some(_) => Some(PROGRESS_INTERVAL),
            None => self.reading_age().map(|age| chrome::age_in_words(age).1),
        }
    }

    fn run(&mut self, command: Command) {
        match command {
            Command::Show(scope) => self.show(scope),
            Command::ToggleRefreshOnly => self.set_mode(self.toggled_mode()),
            Command::PickMode => {
                self.overlays.push(mode_menu("Plan in which mode?", self.mode, Command::SetMode))
            }
            Command::SetMode(mode) => self.set_mode(mode),
            Command::ReadAgain if self.description.kind == SourceKind::Workspace => {
                self.plans.refresh()
            }
            Command::ReadAgain => {
                self.say("This is a file, not a workspace: there is no cloud to read.")
            }
            Command::Filter => self.typing = true,
            Command::GiveId | Command::GiveObserved => match self.tab().view.prompt_for(command) {
                Some(text) => {
                    self.edit_query(|query| *query = Input::new(text));
                    self.typing = true;
                }
                None => self.say("Select a finding about an object, or type / and its address."),
            },
            Command::Explain => {
                self.show(Scope::Why);
                self.with_view(|view, context| view.command(command, context));
            }
            Command::Back if !self.tab().query.value().is_empty() => self.edit_query(Input::reset),
            Command::Back if self.problem_pane().is_some() => {
                self.dismissed = self.planned().map(|it| it.latest.id);
            }
            Command::Back if self.leave() => {}
            Command::ToggleOwnPlan => self.toggle_own_plan(),
            Command::Origins => self.open_origins(),
            Command::Console => self.open_console(),
            Command::Moves => self.open_moves(),
            Command::Edit => self.edit(),
            Command::Copy => self.copy(),
            Command::Problems => self.show_problems(),
            Command::SlowCalls => {
                match self.planned().map(|it| it.shown().summary.slow_calls.clone()) {
                    Some(lines) => self.open_text("Slowest provider calls", lines),
                    None => self.say("The plan is not finished yet."),
                }
            }
            Command::Help => self.toggle_help(),
            Command::Suspend => self.effects.push(Effect::Suspend),
            Command::Quit => self.effects.push(Effect::Quit),
            _ => {
                if self.view_is_live() {
                    self.with_view(|view, context| view.command(command, context));
                } else {
                    self.failure.command(command);
                }
            }
        }
    }

    fn show(&mut self, scope: Scope) {
        let wanted = self.tabs.iter().position(|tab| tab.view.scope() == scope);
        let Some(index) = wanted.filter(|&index| index != self.current) else { return };
        self.selection = self.tab().view.selection().or(self.selection.take());
        self.current = index;
        if let Some(selection) = &self.selection {
            self.tabs[index].view.select(selection);
        }
    }

    fn open_console(&mut self) {
        let Some(planned) = self.planned() else {
            return self.say("The plan is not finished yet.");
        };
        let selection = self.origins_selection().or_else(|| self.tab().view.selection());
        self.console.open(console::scope_of(selection.as_ref(), &planned.latest.plan));
    }

    fn sync_console(&mut self) {
        let Some(planned) = self.planned().cloned() else { return };
        if self.plans.progress(self.mode).is_none() {
            // While the last good plan is shown, the view's steps are those of that plan and not of the latest.
            let step = if planned.last_good.is_none() { self.tab().view.step() } else { None };
            self.console.sync(&planned.latest, step, &mut self.effects);
        }
    }

    fn toggled_mode(&self) -> Mode {
        if self.mode == Mode::RefreshOnly { self.mode_before } else { Mode::RefreshOnly }
    }

    fn set_mode(&mut self, mode: Mode) {
        if matches!(self.description.kind, SourceKind::SavedPlan(only) if only != mode) {
            return self.say(
                "A saved plan holds one mode. Open its workspace or a recording for the others.",
            );
        }
        if self.mode != Mode::RefreshOnly {
            self.mode_before = self.mode;
        }
        self.mode = mode;
    }

    fn edit(&mut self) {
        let Some(directory) = &self.description.directory else {
            return self.say("This is a file, not a workspace: there is no source to edit.");
        };
        // While errors are on screen, open the first error instead of the selection.
        let errors =
            self.planned().filter(|it| it.latest.summary.blank || self.problem_pane().is_some());
        let diagnostics = errors.iter().flat_map(|it| &it.latest.plan.diagnostics);
        let error = diagnostics.filter(|it| it.is_error()).find_map(editor::place_of);
        let place = match &self.origins {
            Some(origins) => origins.place(),
            None => error.or_else(|| self.tab().view.place()),
        };
        match place {
            Some(SourceLocation { filename, line }) => {
                self.effects.push(Effect::Edit { file: directory.join(filename), line })
            }
            None => self.say("This has no place in the configuration."),
        }
    }

    fn copy(&mut self) {
        let text = match self.planned() {
            Some(_) if self.origins.is_some() => self.origins.as_ref().and_then(OriginsPane::copy),
            Some(_) if self.view_is_live() => self.tab().view.copy(),
            Some(planned) => {
                Some(crate::tui::widgets::canvas::plain_text(&planned.latest.summary.problems))
            }
            None => None,
        };
        let Some(text) = text else { return self.say("Nothing to copy.") };
        let what = match text.lines().count() {
            1 => text.trim_end().to_owned(),
            count => plural(count, "line"),
        };
        self.message = Some(Line::of(Role::Create, "Copied ").with(Role::Plain, what));
        self.effects.push(Effect::Copy(text));
    }

    fn show_problems(&mut self) {
        let planned = self.planned();
        let of_view = if planned.is_some_and(|it| it.last_good.is_none()) {
            self.tab().view.problems()
        } else {
            None
        };
        let own = of_view.or_else(|| planned.map(|it| it.latest.summary.problems.clone()));
        match [own.unwrap_or_default(), self.base_notes()].concat() {
            lines if lines.is_empty() => self.say("No errors, warnings or notes."),
            lines => self.open_text("Problems", lines),
        }
    }

    fn toggle_help(&mut self) {
        let help = help::keys(self.tab().view.scope());
        if self.overlays.pop_if(|top| top.title() == help.title()).is_none() {
            self.overlays.push(help);
        }
    }

    fn edit_query(&mut self, edit: impl FnOnce(&mut Input)) {
        let Tab { view, query } = &mut self.tabs[self.current];
        edit(query);
        view.filter(query.value());
    }

    fn with_view(&mut self, act: impl FnOnce(&mut dyn View, &mut Context<'_>)) {
        if !self.view_is_live() {
            return;
        }
        let Some(shown) = self.planned().map(|it| it.shown().clone()) else { return };
        let (plans, effects) = (&mut self.plans, &mut self.effects);
        let mut context =
            Context { shown: &shown, plans, effects, overlay: None, message: None, next: None };
        act(self.tabs[self.current].view.as_mut(), &mut context);
        self.overlays.extend(context.overlay);
        self.message = context.message.or(self.message.take());
        if let Some(command) = context.next {
            self.run(command);
        }
    }

    /// Whether the view is on screen, as opposed to progress or errors in its place.
    fn view_is_live(&self) -> bool {
        self.planned().is_some_and(|it| !it.shown().summary.blank || self.tab().view.shows_errors())
    }

    /// The plan whose errors are drawn above the view.
    fn problem_pane(&self) -> Option<&Planned> {
        self.planned().filter(|it| {
            it.latest.summary.errors > 0
                && !it.latest.plan.is_draft
                && self.dismissed != Some(it.latest.id)
                && !self.view_shows_errors_of(it)
                && self.view_is_live()
        })
    }

    fn view_shows_errors_of(&self, planned: &Planned) -> bool {
        planned.latest.summary.errors > 0
            && planned.last_good.is_none()
            && self.tab().view.shows_errors()
    }

    fn reading_age(&self) -> Option<Duration> {
        Some(self.now.duration_since(self.planned()?.read_at?).unwrap_or_default())
    }

    /// The workspace of the plan on screen, which for a moment after `workspace select` is not the selected one.
    fn workspace(&self) -> &str {
        let inputs = self.planned().and_then(|it| it.shown().plan.inputs.as_ref());
        inputs.map_or(self.description.workspace.as_str(), |it| &*it.workspace)
    }

    fn planned(&self) -> Option<&Planned> {
        let draft = if self.tab().view.shows_drafts() { self.plans.draft(self.mode) } else { None };
        draft.or_else(|| self.plans.get(self.mode))
    }

    fn tab(&self) -> &Tab {
        &self.tabs[self.current]
    }

    fn open_text(&mut self, title: &str, lines: Vec<Line>) {
        self.overlays.push(Overlay::text(Line::of(Role::Heading, title), lines));
    }

    fn say(&mut self, sentence: &str) {
        self.message = Some(Line::of(Role::Warning, sentence));
    }
}
