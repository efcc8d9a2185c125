//! Turns the ways a command can be cut short into an outcome, so that cleaning up always follows.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use super::{Outcome, Status};
use crate::base::diagnostic::Diagnostic;

/// Drops the work on a signal, which cancels it and restores the terminal.
pub async fn guard(work: impl Future<Output = Outcome>) -> Outcome {
    tokio::select! {
        // The handlers must be in place before the work starts anything.
        biased;
        signal = termination() => Ok(Status::Interrupted(signal)),
        outcome = AssertUnwindSafe(work).catch_unwind() => outcome.unwrap_or_else(|_| {
            let detail = "planscope stopped on a fault of its own. Nothing was changed.";
            Err(Diagnostic::error("Internal error", detail).hint("Please report it.").into())
        }),
    }
}

#[cfg(unix)]
async fn termination() -> u8 {
    use tokio::signal::unix::{SignalKind, signal};
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    let waits = kinds.map(|kind| {
        Box::pin(async move {
            match signal(kind) {
                Ok(mut stream) => stream.recv().await,
                Err(_) => std::future::pending().await,
            };
            kind.as_raw_value() as u8
        })
    });
    futures::future::select_all(waits).await.0
}

#[cfg(not(unix))]
async fn termination() -> u8 {
    const INTERRUPT: u8 = 2;
    match tokio::signal::ctrl_c().await {
        Ok(()) => INTERRUPT,
        Err(_) => std::future::pending().await,
    }
}
