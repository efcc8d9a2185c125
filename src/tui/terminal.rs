//! The real terminal: taken over, lent to other programs, and given back on every way out.

use std::io::{self, BufWriter, Write, stdout};
use std::mem::ManuallyDrop;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;

use super::keyboard::Keyboard;

/// Whether the terminal is ours. It is global because the panic hook must give the terminal back too.
static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    /// Never dropped: ratatui would panic while reporting that a closed terminal can't show its cursor.
    screen: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<WhileTaken>>>>,
    keyboard: Keyboard,
    mouse: bool,
    drawn: bool,
}

impl Terminal {
    pub fn open(mouse: bool) -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
            }));
        });
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, WhileTaken));
        let screen = ManuallyDrop::new(ratatui::Terminal::new(backend)?);
        take(mouse).inspect_err(|_| restore())?;
        Ok(Self { screen, keyboard: Keyboard::start(), mouse, drawn: false })
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        if !TAKEN.load(Ordering::SeqCst) {
            return Err(io::Error::other("The explorer stopped after the internal error above."));
        }
        self.drawn = true;
        self.screen.draw(render).map(drop)
    }

    pub fn is_drawn(&self) -> bool {
        self.drawn
    }

    /// `None` once the terminal has closed.
    pub async fn input(&mut self) -> Option<Event> {
        tokio::select! {
            biased;
            event = self.keyboard.events.recv() => event,
            () = hung_up() => None,
        }
    }

    pub fn waiting_input(&mut self) -> Option<Event> {
        self.keyboard.events.try_recv().ok()
    }

    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Restores the terminal while `borrower` runs, as for an editor or ctrl-z, and then takes it over again.
    pub async fn release_while<T>(&mut self, borrower: impl Future<Output = T>) -> io::Result<T> {
        self.keyboard.stop();
        restore();
        let result = borrower.await;
        take(self.mouse)?;
        self.keyboard = Keyboard::start();
        // The screen is blank now, so the next frame must not be drawn as a change to the last.
        self.screen.swap_buffers();
        Ok(result)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Standard output for frames. Another thread may give the terminal back in the middle of one, when it panics or runs
/// out of memory. The rest of the frame is then dropped, as it would land on the shell's screen and hide its cursor.
struct WhileTaken;

impl Write for WhileTaken {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = stdout().lock();
        if TAKEN.load(Ordering::SeqCst) { out.write(bytes) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        stdout().flush()
    }
}

fn take(mouse: bool) -> io::Result<()> {
    enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    execute!(stdout(), EnterAlternateScreen, Clear(ClearType::All))?;
    // Older Windows consoles refuse this, and the explorer works without it.
    let _ = execute!(stdout(), EnableBracketedPaste);
    if mouse { execute!(stdout(), EnableMouseCapture) } else { Ok(()) }
}

/// Puts the terminal back as it was. It is safe to call twice, and from the panic hook. Every step is tried and errors
/// are ignored, as the terminal may be gone.
pub fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(stdout(), DisableMouseCapture);
        let _ = execute!(stdout(), DisableBracketedPaste);
        let _ = execute!(stdout(), LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// Resolves when the terminal closes, since some close without sending SIGHUP.
async fn hung_up() {
    #[cfg(unix)]
    // SAFETY: nothing in this program closes or replaces standard output.
    if let Ok(terminal) = unsafe {
        tokio::io::unix::AsyncFd::register_with_interest(stdout(), tokio::io::Interest::READABLE)
    } {
        while let Ok(mut readiness) = terminal.readable().await {
            if readiness.ready().is_read_closed() {
                return;
            }
            readiness.clear_ready();
        }
    }
    std::future::pending().await
}

/// Stops the job, as ctrl-z does outside raw mode, and returns when the shell continues it.
pub async fn suspend() {
    #[cfg(unix)]
    {
        use nix::sys::signal::{Signal, killpg};
        if killpg(nix::unistd::getpgrp(), Signal::SIGTSTP).is_ok() {
            // Another thread may get the signal, and this one must not retake the terminal before it stops.
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }
}
