//! The command line. It chooses what to plan and where the result goes; `report` and `tui` do the drawing.

mod args;
mod console;
mod explore;
mod fail_on;
mod flags;
mod manual;
mod memory;
mod moved;
mod output;
mod print;
mod record;
mod request;
mod review;
mod signals;
mod spelling;
mod stack;
mod verify;
mod why;

use std::process::ExitCode;
use std::time::Duration;

use clap::CommandFactory;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::limits;
use crate::provider;
use crate::session::workspace::terragrunt;
use args::{Cli, Command};
pub use memory::Allocator;
use output::Output;

/// Worker threads. The number is fixed, because a plan mostly waits for providers and each thread has a large stack.
const WORKERS: usize = 4;
/// How long work that is no longer wanted, such as hashing a provider, may hold up the exit.
const SHUTDOWN: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done,
    Failed,
    /// Only with `-detailed-exitcode`.
    Changes,
    /// Only with `--fail-on`.
    Tripped,
    /// Stopped by the signal with this number.
    Interrupted(u8),
}

/// How a command ends. An error holds the diagnostics that the caller still has to print.
type Outcome = Result<Status, Diagnostics>;

/// Parses the command line, runs the command and gives the exit code: 0 done, 1 error, 2 changes, 3 `--fail-on`, or
/// 128 plus a signal. No provider is left running when it returns.
pub fn main() -> ExitCode {
    if let Some(code) = terragrunt::stand_in::main() {
        return code;
    }
    memory::share_arenas_if_capped();
    let status = match Cli::from_words(std::env::args_os().collect()) {
        Ok(cli) => on_large_stack(cli),
        Err(error) => output::usage(&error),
    };
    ExitCode::from(match status {
        Status::Done => 0,
        Status::Failed => 1,
        Status::Changes => 2,
        Status::Tripped => 3,
        Status::Interrupted(signal) => 128 + signal,
    })
}

/// Runs the command on a new thread. Parsing and evaluation recurse deeply, and the main thread's stack size can't be
/// set.
fn on_large_stack(cli: Cli) -> Status {
    if matches!(cli.command, None | Some(Command::Explore(_) | Command::Open { .. })) {
        memory::reuse_across_threads();
    }
    let output = Output::new(cli.flags().is_some_and(flags::Flags::no_color));
    let work = move || {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(WORKERS).thread_stack_size(limits::STACK_BYTES);
        let runtime = builder.enable_all().build()?;
        let outcome = runtime.block_on(run(cli));
        // Providers that were replaced after a file changed may still be shutting down.
        provider::end_all_plugins();
        runtime.shutdown_timeout(SHUTDOWN);
        Ok(outcome.unwrap_or_else(|diagnostics| output.failure(&diagnostics)))
    };
    let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn(work);
    // A panic has printed its own message.
    thread.and_then(|it| it.join().unwrap_or(Ok(Status::Failed))).unwrap_or_else(|error| {
        let detail = format!("The system refused a thread: {error}.");
        output.failure(&[Diagnostic::error("Can't start", detail)])
    })
}

async fn run(cli: Cli) -> Outcome {
    match cli.command.unwrap_or(Command::Explore(cli.explore)) {
        Command::Explore(args) => explore::workspace(args).await,
        Command::Demo(screen) => explore::file(request::DEMO.into(), screen).await,
        Command::Open { file, screen } => explore::file(file, screen).await,
        Command::Plan(args) => print::plan(args).await,
        Command::Review(args) => review::run(args).await,
        Command::Stack(args) => stack::run(args).await,
        Command::Compare(args) => print::compare(args).await,
        Command::Trace(args) => print::trace(args).await,
        Command::Why(args) => why::run(args).await,
        Command::Moved(args) => moved::run(args).await,
        Command::Console(args) => console::run(args).await,
        Command::Record(args) => record::run(args).await,
        Command::Verify(flags) => verify::run(flags).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "planscope", &mut script);
            output::to_stdout(|out| out.write_all(&script)).map(|()| Status::Done)
        }
        Command::Man => output::to_stdout(manual::write).map(|()| Status::Done),
    }
}
