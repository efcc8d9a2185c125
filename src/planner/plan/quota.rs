//! Counts a walk's instances against the limits, which nested modules can pass with no large `count`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::diagnostic::Diagnostic;
use crate::base::limits::{INSTANCES, MODULE_INSTANCES};
use crate::base::source::Span;

/// Passing a limit ends the whole walk, since going on would use the time and memory that the limit protects.
#[derive(Default)]
pub struct Quota {
    instances: AtomicUsize,
    modules: AtomicUsize,
    refusal: OnceLock<Diagnostic>,
}

impl Quota {
    pub fn admits(&self, count: usize, block: &Span) -> bool {
        self.take(&self.instances, count, (INSTANCES, "resource"), block)
    }

    pub fn admits_modules(&self, count: usize, call: &Span) -> bool {
        self.take(&self.modules, count, (MODULE_INSTANCES, "module"), call)
    }

    pub fn is_passed(&self) -> bool {
        self.refusal.get().is_some()
    }

    pub fn refusal(&self) -> Option<Diagnostic> {
        self.refusal.get().cloned()
    }

    fn take(
        &self,
        taken: &AtomicUsize,
        count: usize,
        (limit, kind): (usize, &str),
        place: &Span,
    ) -> bool {
        if taken.fetch_add(count, Ordering::Relaxed) + count > limit {
            self.refusal.get_or_init(|| {
                let detail = format!("The limit is {limit} {kind} instances in a plan.");
                Diagnostic::error("Too many instances", detail)
                    .at(place)
                    .hint("A module's count or for_each multiplies all that is inside it.")
            });
        }
        !self.is_passed()
    }
}
