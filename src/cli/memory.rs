//! How memory is allocated, and running under a limit on it, such as `ulimit -v` sets.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::{provider, tui};

/// How long cleanup may take once memory has run out. It needs a deadline because it may wait for a lock that is never
/// released.
const CLEANUP_SECONDS: u32 = 3;

const MESSAGE: &str = "Error: Out of memory
  The system refused planscope more memory. Nothing was changed.
  Next: Look for a count or a value that grows by mistake, or raise the limit (ulimit -v).
";

/// The system's allocator, except that a failed allocation restores the terminal, stops the providers and exits with a
/// message, where Rust would abort. Each of [`crate::base::limits`] bounds one thing, and many large things can still
/// add up.
pub struct Allocator;

// SAFETY: each call goes to `System` unchanged, and `exit_if_null` returns its result or never returns.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        exit_if_null(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        exit_if_null(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        exit_if_null(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

fn exit_if_null(block: *mut u8) -> *mut u8 {
    if block.is_null() { exit_out_of_memory() } else { block }
}

/// `extern "C"`, so that a panic can't unwind out of the allocator.
#[cold]
extern "C" fn exit_out_of_memory() -> ! {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if HAS_BEGUN.swap(true, Ordering::SeqCst) {
        std::thread::sleep(Duration::from_secs(CLEANUP_SECONDS.into()));
    } else {
        #[cfg(unix)]
        nix::unistd::alarm::set(CLEANUP_SECONDS + 1);
        tui::terminal::restore();
        let _ = std::io::stderr().write_all(MESSAGE.as_bytes());
        provider::end_all_plugins();
    }
    std::process::exit(1)
}

/// Makes threads share malloc arenas when address space is limited, since glibc otherwise reserves 64 MiB for each
/// thread.
pub fn share_arenas_if_capped() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use nix::libc::{M_ARENA_MAX, mallopt};
        use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
        if getrlimit(Resource::RLIMIT_AS).is_ok_and(|(cap, _)| cap != RLIM_INFINITY) {
            // SAFETY: it takes two numbers, and no other thread runs yet.
            unsafe { mallopt(M_ARENA_MAX, 2) };
        }
    }
}

/// Makes all threads share one malloc arena. The explorer makes plans on one thread and frees them on another, and
/// with an arena each, what one has freed is no use to the next: its peak is then half as high again.
pub fn reuse_across_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, M_MXFAST, mallopt};
        // SAFETY: each takes two numbers, and no other thread runs yet.
        unsafe {
            mallopt(M_ARENA_MAX, 1);
            // Small freed blocks would pile up, and one later call would merge them all while the screen waits.
            mallopt(M_MXFAST, 0);
            // Left to itself the threshold rises, and large vectors then leave holes in the heap as they grow.
            mallopt(M_MMAP_THRESHOLD, 256 << 10);
        }
    }
}
