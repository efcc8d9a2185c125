//! Runs the tool as a Unix job, and lends it the terminal if it turns out to need it.
//!
//! The tool starts in a process group of its own, so that cancelling ends all that it started. If a credential helper
//! in that group reads the terminal, the system stops the group. By then its prompt is lost, under the explorer's
//! screen or a spinner. So the command, which changes nothing, is started again with the terminal to itself.

use std::io::{self, IsTerminal, Write};
use std::process::{Output, Stdio};

use nix::libc;
use nix::sys::signal::{SigHandler, Signal, killpg, signal};
use nix::unistd::{Pid, getpgrp};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::base::task::blocking;
use crate::session::workspace::terminal::Loan;

/// The signals that stop a background job when it reads the terminal or changes its settings.
const TERMINAL_STOPS: [Signal; 2] = [Signal::SIGTTIN, Signal::SIGTTOU];

/// Runs a command whose output is piped to its end. `name` is what the user is told is asking.
pub async fn output(mut command: Command, name: &str) -> io::Result<Output> {
    // The AWS SDK passes its standard input on to a helper.
    if io::stdin().is_terminal() {
        command.stdin(Stdio::inherit());
    }
    // A shell has these ignored inside `$(…)`, and then a read would fail without stopping the job.
    let reset_signals = || {
        for stop in TERMINAL_STOPS {
            // SAFETY: it installs no handler.
            unsafe { signal(stop, SigHandler::SigDfl) }?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec the closure makes only system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(reset_signals) };
    match in_background(&mut command).await? {
        Some(output) => Ok(output),
        None => in_foreground(&mut command, name).await,
    }
}

/// `None` if the command needed the terminal, and was killed.
async fn in_background(command: &mut Command) -> io::Result<Option<Output>> {
    let child = command.process_group(0).spawn()?;
    let leader = child.id().ok_or(io::ErrorKind::NotFound)?;
    let mut group = Group(Some(Pid::from_raw(leader.cast_signed())));
    tokio::select! {
        output = child.wait_with_output() => {
            group.0 = None;
            output.map(Some)
        }
        true = blocking(move || stops_for_terminal(leader)) => Ok(None),
    }
}

/// The command joins our own process group, so ctrl-c and ctrl-z reach it as they reach us.
async fn in_foreground(command: &mut Command, name: &str) -> io::Result<Output> {
    let _loan = Loan::acquire().await;
    let mut terminal = std::fs::File::options().write(true).open("/dev/tty")?;
    // This writes over the prompt of the first run, if it still shows.
    writeln!(terminal, "\r\x1b[K`{name}` needs the terminal.")?;
    let mut child = command.process_group(getpgrp().as_raw()).spawn()?;
    let messages = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (output, stderr) = tokio::try_join!(child.wait_with_output(), echo(messages, terminal))?;
    Ok(Output { stderr, ..output })
}

/// Collects the messages, and shows them as they come: many helpers write their prompt to standard error.
async fn echo(
    mut messages: impl AsyncRead + Unpin,
    mut terminal: impl Write,
) -> io::Result<Vec<u8>> {
    let mut all = Vec::new();
    loop {
        let shown = all.len();
        if messages.read_buf(&mut all).await? == 0 {
            return Ok(all);
        }
        terminal.write_all(&all[shown..])?;
    }
}

/// Blocks until the child stops or ends, and leaves its status for whoever waits for it.
fn stops_for_terminal(child: u32) -> bool {
    // SAFETY: zeroes are a valid `siginfo_t`, and `waitid` writes only to that one. nix lacks the call on macOS.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let events = libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT;
        libc::waitid(libc::P_PID, child as libc::id_t, &mut info, events) == 0
            && info.si_code == libc::CLD_STOPPED
            && TERMINAL_STOPS.iter().any(|it| *it as i32 == info.si_status())
    }
}

/// The process group of a running command. Dropping it kills the group.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = killpg(leader, Signal::SIGKILL);
        }
    }
}
