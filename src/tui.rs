//! The explorer. One loop owns all its state; it holds no planning logic.
//!
//! [`app::App`] turns events into state and effects, and draws. This file is the loop that does the I/O around it.

pub mod app;
pub mod console;
mod editor;
mod explanation;
mod keyboard;
pub mod keys;
mod marks_file;
pub mod origins;
mod outline;
pub mod plans;
pub mod selection;
mod settings;
mod stack;
mod summary;
pub mod terminal;
pub mod theme;
pub mod view;
mod views;
pub mod widgets;
pub mod work;

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ratatui::Frame;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, sleep_until, timeout};

use self::app::{App, Event};
use self::settings::Settings;
use self::stack::StackApp;
use self::terminal::Terminal;
use self::theme::Theme;
use self::work::Effect;
use crate::base::diagnostic::Diagnostic;
use crate::planner::plan::Options;
use crate::session::stack::StackRequest;
use crate::session::workspace::terminal::Hold;
use crate::session::{Session, WatchEvent};

/// How long to wait for newly started work before drawing, so that quick work doesn't flash a loading screen.
const GRACE: Duration = Duration::from_millis(4);

/// Takes over the terminal until the user quits, and restores it on every way out, being dropped included.
/// `theme` is `--theme`: a built-in name or a file.
pub async fn run(
    session: Arc<Session>,
    options: Options,
    theme: Option<&str>,
    no_color: bool,
) -> Result<(), Diagnostic> {
    let app = App::new(session.clone(), options);
    show(OneWorkspace { app, session }, theme, no_color).await
}

/// The same on the list of the roots below a directory. `title` names that.
pub async fn run_stack(
    request: StackRequest,
    title: String,
    theme: Option<&str>,
    no_color: bool,
) -> Result<(), Diagnostic> {
    show(StackApp::new(request, title), theme, no_color).await
}

/// What the loop runs. [`App`] describes the first four methods.
trait Screen {
    fn update(&mut self, event: Event, now: SystemTime) -> Vec<Effect>;
    fn draw(&mut self, frame: &mut Frame<'_>, theme: &Theme);
    fn tick(&self) -> Option<Duration>;
    fn redraw_after(&self) -> Option<Duration>;
    /// The one whose files are watched.
    fn session(&self) -> Option<Arc<Session>>;
}

struct OneWorkspace {
    app: App,
    session: Arc<Session>,
}

impl Screen for OneWorkspace {
    fn update(&mut self, event: Event, now: SystemTime) -> Vec<Effect> {
        self.app.update(event, now)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, theme: &Theme) {
        self.app.draw(frame, theme);
    }

    fn tick(&self) -> Option<Duration> {
        self.app.tick()
    }

    fn redraw_after(&self) -> Option<Duration> {
        self.app.redraw_after()
    }

    fn session(&self) -> Option<Arc<Session>> {
        Some(self.session.clone())
    }
}

async fn show(screen: impl Screen, theme: Option<&str>, no_color: bool) -> Result<(), Diagnostic> {
    let settings = Settings::load(theme, no_color)?;
    explore(screen, &settings).await.map_err(|error| {
        Diagnostic::error("Cannot use the terminal", error.to_string())
            .hint("Run `planscope plan` to print the plan as text.")
    })
}

async fn explore(mut app: impl Screen, settings: &Settings) -> io::Result<()> {
    let mut hold = Hold::acquire().await;
    let mut terminal = Terminal::open(settings.mouse)?;
    let mut work = JoinSet::new();
    let mut alarm = Alarm::default();
    let mut event = Event::Wake;
    loop {
        let mut started_work = false;
        let mut next = None;
        for effect in app.update(event, SystemTime::now()) {
            match effect {
                Effect::Work(job) => {
                    work.spawn(job);
                    started_work = true;
                }
                Effect::Write(write) => next = write().err().map(Event::Failed).or(next),
                Effect::Copy(text) => terminal.copy(&text)?,
                Effect::Edit { file, line } => {
                    let edited = terminal.release_while(editor::open(&file, line)).await?;
                    next = Some(edited.map_or_else(Event::Failed, |()| Event::Wake));
                }
                Effect::Suspend => terminal.release_while(terminal::suspend()).await?,
                Effect::Quit => return Ok(()),
            }
        }
        if next.is_none() && started_work && terminal.is_drawn() {
            next = timeout(GRACE, work.join_next()).await.ok().flatten().map(finished);
        }
        // Keys that have piled up are all handled before the next frame.
        if let Some(next) = next.or_else(|| terminal.waiting_input().map(Event::Input)) {
            event = next;
            continue;
        }
        terminal.draw(|frame| app.draw(frame, &settings.theme))?;
        event = tokio::select! {
            biased;
            input = terminal.input() => match input {
                Some(input) => Event::Input(input),
                None => return Ok(()),
            },
            () = hold.wanted() => {
                let lend = async move {
                    drop(hold);
                    Hold::acquire().await
                };
                hold = terminal.release_while(lend).await?;
                Event::Wake
            }
            Some(result) = work.join_next() => finished(result),
            watched = changed(app.session()), if settings.watch => {
                match watched {
                    WatchEvent::FilesChanged => Event::FilesChanged,
                    WatchEvent::Failed(reason) => Event::WatchFailed(reason),
                    WatchEvent::Recovered => Event::WatchRecovered,
                }
            }
            () = alarm.after(app.tick()) => Event::Tick,
            () = sleep(app.redraw_after()) => Event::Wake,
        };
    }
}

fn finished(result: Result<(), JoinError>) -> Event {
    match result.map_err(JoinError::try_into_panic) {
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        _ => Event::Wake,
    }
}

async fn changed(session: Option<Arc<Session>>) -> WatchEvent {
    match session {
        Some(session) => session.changed().await,
        None => std::future::pending().await,
    }
}

async fn sleep(duration: Option<Duration>) {
    match duration {
        Some(duration) => tokio::time::sleep(duration).await,
        None => std::future::pending().await,
    }
}

/// A timer whose deadline survives other events, so that steady input can't postpone a tick.
#[derive(Default)]
struct Alarm(Option<Instant>);

impl Alarm {
    async fn after(&mut self, interval: Option<Duration>) {
        self.0 = interval.map(|interval| self.0.unwrap_or_else(|| Instant::now() + interval));
        match self.0 {
            Some(deadline) => sleep_until(deadline).await,
            None => std::future::pending().await,
        }
        self.0 = None;
    }
}
