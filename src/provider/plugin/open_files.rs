//! The limit on open files. Each plugin takes four of ours, and macOS gives a shell only 256.

use std::io;
#[cfg(unix)]
use std::sync::LazyLock;

#[cfg(unix)]
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::process::Command;

/// Raises our own soft limit, the first time, and has the command run under the one that the user set.
#[cfg(unix)]
pub fn raise_limit_except_for(command: &mut Command) {
    /// macOS refuses more than this, even where the hard limit is infinite.
    const WANTED: nix::libc::rlim_t = 10_240;
    static ORIGINAL: LazyLock<Option<[nix::libc::rlim_t; 2]>> = LazyLock::new(|| {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).ok()?;
        setrlimit(Resource::RLIMIT_NOFILE, WANTED.min(hard).max(soft), hard).ok()?;
        Some([soft, hard])
    });
    if let Some([soft, hard]) = *ORIGINAL {
        // SAFETY: between fork and exec the closure makes one system call; it neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)) };
    }
}

#[cfg(not(unix))]
pub fn raise_limit_except_for(_command: &mut Command) {}

#[cfg(unix)]
pub fn is_limit_reached(error: &io::Error) -> bool {
    error.raw_os_error() == Some(nix::libc::EMFILE)
}

#[cfg(not(unix))]
pub fn is_limit_reached(_error: &io::Error) -> bool {
    false
}
