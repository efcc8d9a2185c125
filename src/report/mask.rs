//! Hides secrets in everything that is shown to people.
//!
//! A value is hidden by its marks, which the planner has put on every secret and on all that derives from one. Source
//! text is hidden by its place. Nothing else needs a mask: addresses and keys are always shown, our own wording quotes
//! no marked value, and a plan has already cut its secrets out of what providers printed.

mod source;
mod values;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use self::source::Sources;
pub(super) use self::values::{is_bare_key, quoted};
use crate::base::source::SourceFile;
use crate::base::value::Value;
use crate::planner::plan::Plan;

/// Says what people may see of some plans. Cheap to clone; `Send + Sync`.
///
/// - Show any value with [`Mask::value`] or [`Mask::value_lines`]: one from the plan, or one that
///   [`Scopes::evaluate`](crate::planner::plan::Scopes::evaluate) gave. Take its parts with [`Value::part`], which keeps
///   the marks around them. Inside a loop, add the collection's marks to its elements yourself.
/// - Show source text with [`hcl::lines`](super::hcl::lines) or [`hcl::inline`](super::hcl::inline), whether the span
///   is in a configuration, a variable file or a data file.
#[derive(Clone)]
pub struct Mask(Option<Arc<Sources>>);

impl Mask {
    pub fn of<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Self {
        Self(Some(Arc::new(Sources::of(plans))))
    }

    /// Hides nothing: for a person who has asked to see secrets.
    pub fn revealing() -> Self {
        Self(None)
    }

    /// Whether the value is hidden as a whole. Null and unknown values are never hidden.
    pub fn hides(&self, value: &Value) -> bool {
        !self.is_revealing() && value.is_hidden() && value.is_known() && !value.is_null()
    }

    /// Whether a stretch of a file holds a secret. A fix that would show that stretch must be withheld, since one with
    /// `(sensitive)` in it would be wrong.
    pub fn hides_source(&self, file: &Arc<SourceFile>, part: Range<usize>) -> bool {
        !self.find_in_source(file, part).is_empty()
    }

    pub(super) fn is_revealing(&self) -> bool {
        self.0.is_none()
    }

    /// The secrets in a stretch of a file: byte ranges from the stretch's start, sorted and not overlapping.
    pub(super) fn find_in_source(
        &self,
        file: &Arc<SourceFile>,
        part: Range<usize>,
    ) -> Vec<Range<usize>> {
        self.0.as_ref().map(|sources| sources.find(file, part)).unwrap_or_default()
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_revealing() { "Mask(revealing)" } else { "Mask(hiding)" })
    }
}
