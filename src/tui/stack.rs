//! The list of a repository's roots, and the explorer of the one that is open.

mod draw;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crossterm::event::{Event as Input, KeyEvent, KeyEventKind, MouseButton, MouseEventKind};
use futures::FutureExt;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::Screen;
use super::app::{App, Event, age_in_words};
use super::keys::{self, Command, Scope, key_of};
use super::theme::Theme;
use super::view::PROGRESS_INTERVAL;
use super::widgets::overlay::{Overlay, Reaction};
use super::widgets::scroll::{Cursor, Pager};
use super::work::{Derived, Effect};
use crate::base::diagnostic::Diagnostic;
use crate::planner::plan::Options;
use crate::planner::stack::RootReview;
use crate::report::review::Sheet;
use crate::report::stack::{self, Others};
use crate::report::{Line, Mask, Role, diagnostics};
use crate::session::Session;
use crate::session::stack::{Board, RootState, Stack, StackRequest};

type Opened = Result<(Arc<Session>, Options), Diagnostic>;

pub struct StackApp {
    request: StackRequest,
    title: String,
    /// Grows whenever the roots are to be found and planned again.
    generation: u64,
    run: Run,
    /// Among the stack's roots.
    selected: usize,
    /// The selected root's name, which outlasts a new search.
    selected_name: Option<String>,
    /// Whether the selected root is to open as soon as it can.
    wants_open: bool,
    opening: Derived<(), Opened>,
    open: Option<OpenRoot>,
    cursor: Cursor,
    /// The root of each row in the list, as of the last frame.
    row_roots: Vec<usize>,
    detail: Pager,
    detail_area: Rect,
    in_detail: bool,
    overlay: Option<Overlay>,
    message: Option<Line>,
    now: SystemTime,
}

/// One search for the roots, and their plans. Dropping it cancels them.
#[derive(Default)]
struct Run {
    found: Derived<u64, Result<Arc<Stack>, Diagnostic>>,
    board: Arc<Board>,
    /// The verdict, once every root is planned.
    planned: Derived<u64, (Line, SystemTime)>,
    states: Vec<RootState>,
    /// By the address of the root's review.
    digests: Vec<Derived<usize, Digest>>,
}

/// What the list shows of a planned root.
struct Digest {
    status: Line,
    sheet: Sheet,
    /// It is kept so that no later review has its address.
    _review: Arc<RootReview>,
}

struct OpenRoot {
    app: App,
    session: Arc<Session>,
    /// Then the list is out of date.
    was_edited: bool,
}

impl StackApp {
    pub fn new(request: StackRequest, title: String) -> Self {
        let (run, selected_name, opening, open, cursor, row_roots, detail, overlay, message) =
            Default::default();
        Self {
            request,
            title,
            generation: 0,
            run,
            selected: 0,
            selected_name,
            wants_open: false,
            opening,
            open,
            cursor,
            row_roots,
            detail,
            detail_area: Rect::ZERO,
            in_detail: false,
            overlay,
            message,
            now: SystemTime::UNIX_EPOCH,
        }
    }

    fn stack(&self) -> Option<&Arc<Stack>> {
        self.run.found.get()?.as_ref().ok()
    }

    fn sync(&mut self, effects: &mut Vec<Effect>) {
        let (request, generation) = (self.request.clone(), self.generation);
        let find = async move {
            // The plans of the run before were cancelled, and their providers are still there.
            request.sessions.close_all().await;
            Stack::find(request).await.map(Arc::new)
        };
        let is_new = self.run.found.want_async(generation, effects, find);
        let Some(stack) = self.stack().cloned() else { return };
        if is_new {
            let kept =
                stack.roots.iter().position(|it| Some(&it.name) == self.selected_name.as_ref());
            self.selected = kept.unwrap_or(0);
            self.run.digests.resize_with(stack.roots.len(), Derived::default);
        }
        let (planning, board) = (stack.clone(), self.run.board.clone());
        self.run.planned.want_async(generation, effects, async move {
            planning.plan(&board).await;
            let others = Others { unreached: planning.unreached(&board), notes: &[] };
            (stack::verdict(&board.reviews(), &others), SystemTime::now())
        });
        self.run.states = self.run.board.states();
        for (state, digest) in self.run.states.iter().zip(&mut self.run.digests) {
            if let RootState::Planned(review) = state {
                let review = review.clone();
                digest.want(Arc::as_ptr(&review).addr(), effects, move || Digest {
                    status: stack::status(&review),
                    sheet: stack::root_sheet(&review),
                    _review: review,
                });
            }
        }
        self.sync_opening(stack, effects);
    }

    /// A root opens only once it is planned, since by then so are the roots whose outputs it takes.
    fn sync_opening(&mut self, stack: Arc<Stack>, effects: &mut Vec<Effect>) {
        let is_ready = match self.run.states.get(self.selected) {
            Some(RootState::Planned(_) | RootState::Unreached) => true,
            Some(RootState::Waiting | RootState::Planning(_)) | None => false,
        };
        if !self.wants_open || !is_ready {
            return;
        }
        let (index, board) = (self.selected, self.run.board.clone());
        self.opening.want_async((), effects, async move { stack.open(index, &board).await });
        let Some(opened) = self.opening.get().cloned() else { return };
        self.cancel_opening();
        match opened {
            Ok((session, options)) => {
                let mut app = App::new(session.clone(), options).in_stack(session.feed().cloned());
                effects.extend(app.update(Event::Wake, self.now));
                self.open = Some(OpenRoot { app, session, was_edited: false });
            }
            Err(error) => {
                self.show("It can't be opened", diagnostics::lines(&error, &Mask::of([])))
            }
        }
    }

    fn cancel_opening(&mut self) {
        (self.wants_open, self.opening) = (false, Derived::default());
    }

    fn close_root(&mut self, effects: &mut Vec<Effect>) {
        let Some(OpenRoot { app, session, was_edited }) = self.open.take() else { return };
        let sessions = self.request.sessions.clone();
        effects.push(Effect::Work(async move { sessions.close(&session).await }.boxed()));
        drop(app);
        if was_edited {
            self.plan_again();
        }
    }

    fn plan_again(&mut self) {
        self.selected_name = self
            .stack()
            .and_then(|it| Some(it.roots.get(self.selected)?.name.clone()))
            .or(self.selected_name.take());
        self.cancel_opening();
        self.generation += 1;
        self.run = Run::default();
    }

    fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) {
        match input {
            Input::Key(key) if key.kind != KeyEventKind::Release => self.key(*key, effects),
            Input::Mouse(mouse) => {
                let at = Position::new(mouse.column, mouse.row);
                let is_click = mouse.kind == MouseEventKind::Down(MouseButton::Left);
                let command = match (mouse.kind, self.cursor.row_at(at, self.row_roots.len())) {
                    _ if self.overlay.is_some() => {
                        return self.overlay.take_if(|_| is_click).map_or((), drop);
                    }
                    (MouseEventKind::ScrollUp, _) => Command::Up,
                    (MouseEventKind::ScrollDown, _) => Command::Down,
                    (_, Some(row)) if is_click && self.row_roots[row] == self.selected => {
                        Command::Open
                    }
                    (_, Some(row)) if is_click => return self.select(self.row_roots[row]),
                    _ => return,
                };
                self.in_detail = self.detail_area.contains(at);
                self.command(command, effects);
            }
            _ => {}
        }
    }

    fn key(&mut self, key: KeyEvent, effects: &mut Vec<Effect>) {
        self.message = None;
        let command = keys::command(key, Scope::Roots);
        let is_interrupt = key.modifiers.contains(crossterm::event::KeyModifiers::CONTROL)
            && matches!(command, Some(Command::Quit | Command::Suspend));
        match (&mut self.overlay, command) {
            (Some(overlay), _) if !is_interrupt => {
                if !matches!(overlay.key(key, command), Reaction::Stay) {
                    self.overlay = None;
                }
            }
            (_, Some(command)) => self.command(command, effects),
            (_, None) => {}
        }
    }

    fn command(&mut self, command: Command, effects: &mut Vec<Effect>) {
        match command {
            Command::Open => self.wants_open = true,
            Command::Back => {
                self.cancel_opening();
                self.in_detail = false;
            }
            Command::NextPane => self.in_detail = !self.in_detail,
            Command::ToggleOwnPlan => {
                self.request.own_plans = !self.request.own_plans;
                self.plan_again();
            }
            Command::ReadAgain => self.plan_again(),
            Command::Problems => self.show_problems(),
            Command::Help => self.show("Help", draw::help()),
            Command::Suspend => effects.push(Effect::Suspend),
            Command::Quit => effects.push(Effect::Quit),
            _ if self.in_detail && self.detail.command(command) => {}
            _ => {
                let mut moved = self.cursor.clone();
                moved.index = self.selected;
                if moved.command(command, self.run.digests.len()) {
                    self.select(moved.index);
                } else {
                    let hint = format!(
                        "That works inside a root. {} opens this one.",
                        key_of(Command::Open)
                    );
                    self.message = Some(Line::of(Role::Warning, hint));
                }
            }
        }
    }

    fn select(&mut self, index: usize) {
        if index != self.selected {
            self.cancel_opening();
            (self.selected, self.detail) = (index, Pager::default());
        }
    }

    fn show_problems(&mut self) {
        let notes =
            self.stack().into_iter().flat_map(|it| &it.notes).map(|it| Line::of(Role::Plain, it));
        let lines: Vec<_> =
            notes.chain(stack::all_diagnostics(&self.run.board.reviews())).collect();
        if lines.is_empty() {
            self.message = Some(Line::of(Role::Warning, "No errors, warnings or notes."));
        } else {
            self.show("Problems", lines);
        }
    }

    fn show(&mut self, title: &str, lines: Vec<Line>) {
        self.overlay = Some(Overlay::text(Line::of(Role::Heading, title), lines));
    }

    fn age(&self) -> Option<(String, Duration)> {
        let (_, at) = self.run.planned.get()?;
        Some(age_in_words(self.now.duration_since(*at).unwrap_or_default()))
    }
}

impl Screen for StackApp {
    fn update(&mut self, event: Event, now: SystemTime) -> Vec<Effect> {
        self.now = now;
        let mut effects = Vec::new();
        match (&mut self.open, event) {
            (Some(open), event) => {
                open.was_edited |= matches!(event, Event::FilesChanged);
                effects = open.app.update(event, now);
                if open.app.is_left() {
                    self.close_root(&mut effects);
                }
            }
            (None, Event::Input(input)) => self.input(&input, &mut effects),
            (None, _) => {}
        }
        self.sync(&mut effects);
        effects
    }

    fn draw(&mut self, frame: &mut Frame<'_>, theme: &Theme) {
        match &mut self.open {
            Some(open) => open.app.draw(frame, theme),
            None => self.draw_list(frame, theme),
        }
    }

    fn tick(&self) -> Option<Duration> {
        self.open.as_ref()?.app.tick()
    }

    fn redraw_after(&self) -> Option<Duration> {
        match &self.open {
            Some(open) => open.app.redraw_after(),
            None if self.run.planned.is_pending() => Some(PROGRESS_INTERVAL),
            None => self.age().map(|(_, until_it_changes)| until_it_changes),
        }
    }

    fn session(&self) -> Option<Arc<Session>> {
        Some(self.open.as_ref()?.session.clone())
    }
}
