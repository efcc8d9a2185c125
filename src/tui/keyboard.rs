//! Reads the terminal's keys, clicks and resizes on a thread of its own.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, MouseEventKind};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// How often the thread looks up to see whether it is still wanted. On Unix [`interrupt`] makes it do so at once.
const POLL: Duration =
    if cfg!(unix) { Duration::from_secs(3600) } else { Duration::from_millis(50) };
/// Half an escape sequence keeps the thread waiting for the rest, so stopping has a deadline.
const STOP_DEADLINE: Duration = Duration::from_secs(2);

/// Dropping it stops the reading.
pub struct Keyboard {
    pub events: UnboundedReceiver<Event>,
    /// Nothing is sent. It closes when the thread ends.
    ended: mpsc::Receiver<()>,
}

impl Keyboard {
    pub fn start() -> Self {
        let (sender, events) = unbounded_channel();
        let (running, ended) = mpsc::channel();
        std::thread::spawn(move || {
            let _running = running;
            _ = forward(&sender);
        });
        Self { events, ended }
    }

    /// Returns once the thread has ended. Until then it would take keys that are meant for an editor or the shell.
    pub fn stop(&mut self) {
        self.events.close();
        let deadline = Instant::now() + STOP_DEADLINE;
        let mut wait = Duration::ZERO;
        // It is interrupted again and again, because a thread that has only just started misses that.
        while self.ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout)
            && Instant::now() < deadline
        {
            interrupt();
            wait = Duration::from_millis(10);
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.stop();
    }
}

fn forward(sender: &UnboundedSender<Event>) -> std::io::Result<()> {
    while !sender.is_closed() {
        if event::poll(POLL)? {
            match event::read()? {
                Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved => {}
                event => _ = sender.send(event),
            }
        }
    }
    Ok(())
}

/// Ends the thread's wait, with the signal of a resize.
fn interrupt() {
    #[cfg(unix)]
    {
        _ = nix::sys::signal::raise(nix::sys::signal::SIGWINCH);
    }
}
