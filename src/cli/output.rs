//! Standard output and standard error: colour, width, progress and closed pipes.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use super::Status;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::planner::plan::{Options, Plan, Progress};
use crate::planner::review::Base;
use crate::report::text::{Style, write_lines};
use crate::report::{self, Line, Mask, Role};
use crate::session::Session;
use crate::session::workspace::terminal::Hold;

/// Columns, when the output is not a terminal.
const WIDTH: usize = 120;
/// Work that ends sooner shows no progress.
const SPINNER_DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Output {
    pub no_color: bool,
}

impl Output {
    pub fn new(no_color: bool) -> Self {
        let is = |name, test: fn(&str) -> bool| std::env::var(name).is_ok_and(|it| test(&it));
        let refused = is("NO_COLOR", |it| !it.is_empty()) || is("TERM", |it| it == "dumb");
        Self { no_color: no_color || refused }
    }

    pub fn style(self) -> Style {
        let is_terminal = io::stdout().is_terminal();
        let columns =
            || Some(usize::from(crossterm::terminal::size().ok()?.0)).filter(|it| *it > 0);
        let given = std::env::var("COLUMNS").ok().and_then(|it| it.parse::<u16>().ok());
        let width = is_terminal.then(columns).flatten().or(given.map(usize::from));
        Style { colour: is_terminal && !self.no_color, width: width.unwrap_or(WIDTH) }
    }

    /// Writes to standard error. A failure is ignored, as there is nowhere left to report it.
    pub fn tell(self, lines: &[Line]) {
        let colour = io::stderr().is_terminal() && !self.no_color;
        let mut out = BufWriter::new(io::stderr());
        let _ = write_lines(&mut out, lines, colour).and_then(|()| out.flush());
    }

    pub fn notes(self, notes: &[String]) {
        let note = |text: &String| Line::of(Role::Muted, "Note: ").with(Role::Plain, text);
        self.tell(&notes.iter().map(note).collect::<Vec<_>>());
    }

    pub fn diagnostics(self, diagnostics: &[Diagnostic], mask: &Mask) {
        if !diagnostics.is_empty() {
            self.tell(&report::diagnostics::all(diagnostics, mask));
        }
    }

    /// For errors from outside a plan, where no value is known to be sensitive.
    pub fn failure(self, diagnostics: &[Diagnostic]) -> Status {
        self.diagnostics(diagnostics, &Mask::of([]));
        Status::Failed
    }
}

/// Prints what clap has to say: a usage error, or the text of `--help` or `--version`, which clap also returns as
/// errors.
pub fn usage(error: &clap::Error) -> Status {
    if !error.use_stderr() {
        let _ = error.print();
        return Status::Done;
    }
    // The message quotes the user's arguments, so control characters are escaped.
    let lines = error.to_string().lines().map(|it| Line::of(Role::Plain, it)).collect::<Vec<_>>();
    let _ = lines.iter().try_for_each(|line| writeln!(io::stderr(), "{line}"));
    Status::Failed
}

/// Runs `write` on buffered standard output. A closed pipe, as with `| head`, is not an error.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostics> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let detail = format!("Standard output can't be written: {error}.");
            Err(Diagnostic::error("Output failed", detail).into())
        }
        _ => Ok(()),
    }
}

/// What `plan --json` would print.
pub fn json_text(plan: &Plan) -> Result<Vec<u8>, Diagnostic> {
    let mut text = Vec::new();
    let written = report::json::plan(&mut text, plan);
    written.map(|()| text).map_err(|error| Diagnostic::error("Output failed", error.to_string()))
}

pub fn unsupported(detail: &str) -> Diagnostics {
    Diagnostic::error("Unsupported format", detail).into()
}

pub async fn plan_with_progress(session: &Session, options: &Options) -> Plan {
    let progress = Arc::<Progress>::default();
    let request = options.clone().into();
    with_progress(session.plan(&request, &progress), options.mode.name(), &progress).await
}

/// Plans the workspace and its base at once, so that each read serves both.
pub async fn plan_with_base(session: &Session, options: &Options) -> (Plan, Option<Base>) {
    let (progress, unwatched) = (Arc::<Progress>::default(), Arc::default());
    let request = options.clone().into();
    let both = async {
        tokio::join!(biased; session.plan(&request, &progress), session.plan_base(options, &unwatched))
    };
    with_progress(both, options.mode.name(), &progress).await
}

/// Says which workspace a plan is of.
pub fn workspace_name(session: &Session, plan: &Plan) -> Line {
    let workspace = plan
        .inputs
        .iter()
        .map(|it| Line::of(Role::Muted, "workspace ").with(Role::Plain, &*it.workspace));
    Line::joined(
        [Line::of(Role::Plain, session.describe().title)].into_iter().chain(workspace),
        " · ",
    )
}

pub async fn with_progress<T>(
    work: impl Future<Output = T>,
    label: &str,
    progress: &Progress,
) -> T {
    let message = || match progress.snapshot() {
        now if now.expected == 0 => format!("{label}: {}", now.phase),
        now => format!("{label}: {} {} of {}", now.phase, now.done, now.expected),
    };
    with_spinner(work, message).await
}

/// Shows the message on standard error, if that is a terminal, until the work ends. It steps aside while the user's
/// tool has the terminal.
pub async fn with_spinner<T>(work: impl Future<Output = T>, message: impl Fn() -> String) -> T {
    if !io::stderr().is_terminal() {
        return work.await;
    }
    let mut work = std::pin::pin!(work);
    loop {
        let show = async {
            let hold = Hold::acquire().await;
            tokio::select! {
                () = hold.wanted() => {}
                () = spin(&message) => {}
            }
        };
        tokio::select! {
            biased;
            result = &mut work => return result,
            () = show => {}
        }
    }
}

/// Never ends. Dropping it clears the spinner's line.
async fn spin(message: impl Fn() -> String) {
    tokio::time::sleep(SPINNER_DELAY).await;
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    loop {
        spinner.set_message(message());
        spinner.tick();
        // A prompt must land on this line to be cleared with it, and the cursor was left at the right edge.
        let _ = io::stderr().write_all(b"\r");
        tokio::time::sleep(TICK).await;
    }
}
