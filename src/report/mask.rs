//! Hides sensitive values in everything that is shown to people.

mod gather;
mod secrets;
mod values;

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use self::secrets::Secrets;
pub(super) use self::values::is_bare_key;
use super::{Line, Role};
use crate::base::source::SourceFile;
use crate::base::value::{Kind, Value};
use crate::planner::plan::Plan;

/// What stands in for a secret.
pub(super) const HIDDEN: &str = "(sensitive)";

/// Hides marked values and their text wherever it turns up again. Cheap to clone; `Send + Sync`.
#[derive(Clone)]
pub struct Mask(Option<Arc<Secrets>>);

impl Mask {
    /// Walks every value of the plans: build it once per set of plans, off the drawing thread.
    pub fn of<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Self {
        Self(Some(Arc::new(gather::secrets(plans))))
    }

    /// Hides nothing: for a person who has asked to see secrets.
    pub fn revealing() -> Self {
        Self(None)
    }

    /// An address, key or message without the secrets in it.
    pub fn text(&self, text: impl Display) -> String {
        let text = text.to_string();
        let hidden = self.find(&text);
        pieces(&text, &hidden).map(|piece| piece.unwrap_or(HIDDEN)).collect()
    }

    /// The same, with the hidden parts in their own role.
    pub fn line(&self, role: Role, text: impl Display) -> Line {
        let text = text.to_string();
        line_without(role, &text, &self.find(&text))
    }

    /// Masks an address. Only its instance keys can hold a secret, so a block's name stays even if it equals one.
    pub fn address(&self, role: Role, address: impl Display) -> Line {
        let text = address.to_string();
        let Some((first, last)) = text.find('"').zip(text.rfind('"')) else {
            return Line::of(role, text);
        };
        let mut hidden = self.find(&text);
        hidden.retain(|range| range.end > first && range.start <= last);
        line_without(role, &text, &hidden)
    }

    /// Whether the value is hidden as a whole. Null and unknown values are never hidden.
    pub(super) fn hides(&self, value: &Value) -> bool {
        let Some(secrets) = &self.0 else { return false };
        match value.kind() {
            Kind::Null(_) | Kind::Unknown(..) => false,
            _ if !value.marks().is_empty() => true,
            Kind::String(text) => secrets.is_whole(text),
            Kind::Number(number) => !secrets.find(&number.to_string()).is_empty(),
            _ => false,
        }
    }

    pub(super) fn is_revealing(&self) -> bool {
        self.0.is_none()
    }

    /// The byte ranges of the secrets in the text, sorted and not overlapping.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.0.as_ref().map(|secrets| secrets.find(text)).unwrap_or_default()
    }

    /// The same for a stretch of a source file, counted from the stretch's start.
    pub(super) fn find_in_source(
        &self,
        file: &SourceFile,
        part: Range<usize>,
    ) -> Vec<Range<usize>> {
        self.0.as_ref().map(|secrets| secrets.find_in_source(file, part)).unwrap_or_default()
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_revealing() { "Mask(revealing)" } else { "Mask(hiding)" })
    }
}

fn line_without(role: Role, text: &str, hidden: &[Range<usize>]) -> Line {
    pieces(text, hidden).fold(Line::default(), |line, piece| match piece {
        Some(shown) => line.with(role, shown),
        None => line.with(Role::Sensitive, HIDDEN),
    })
}

/// The text around the hidden ranges, with `None` in place of each.
fn pieces<'a>(text: &'a str, hidden: &'a [Range<usize>]) -> impl Iterator<Item = Option<&'a str>> {
    let starts = std::iter::once(0).chain(hidden.iter().map(|range| range.end));
    let ends = hidden.iter().map(|range| range.start).chain([text.len()]);
    let shown = starts.zip(ends).map(|(start, end)| text.get(start..end).unwrap_or_default());
    shown.flat_map(|piece| [None, Some(piece)]).skip(1)
}
