//! Work on other threads: waiting for it, and how it shares the cores.

use tokio::task::JoinHandle;

/// Runs work that parses, or waits for the disk or a program, on a thread where it holds up no other task.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(tokio::task::spawn_blocking(work)).await
}

/// The result of a task that nothing aborts. If the task panicked, so does the caller.
pub async fn joined<T>(task: JoinHandle<T>) -> T {
    match task.await.map_err(|error| error.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// From now on this thread, when woken, waits for a free core instead of interrupting another thread.
///
/// It is for threads that a provider wakes with each response. While the provider fills the cores, they then handle
/// several responses in one turn, with far fewer switches. With a core free, nothing changes. Only Linux offers this.
pub fn stop_preempting() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use nix::libc::{
            SCHED_BATCH, SCHED_OTHER, sched_getscheduler, sched_param, sched_setscheduler,
        };
        // SAFETY: both calls concern only this thread, and the pointer outlives the second.
        unsafe {
            // Any other policy is one that the user chose.
            if sched_getscheduler(0) == SCHED_OTHER {
                sched_setscheduler(0, SCHED_BATCH, &sched_param { sched_priority: 0 });
            }
        }
    }
}
