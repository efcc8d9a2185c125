//! What a change adds to a value and takes from it, as evidence for which of the value's inputs changed.

use std::collections::HashMap;
use std::ops::Range;

use crate::base::equivalence::{embedded, is_blank};
use crate::base::value::{Name, Value};

/// Two versions of a value, taken apart into strings, numbers and booleans. JSON in a string is taken apart too.
pub struct Delta {
    /// The texts that only the new version has, each with the stretch of it that is new.
    added: Vec<(String, Stretch)>,
    removed: Vec<String>,
    kept: Vec<String>,
    unknowns: usize,
    is_wholly_unknown: bool,
}

struct Stretch {
    range: Range<usize>,
    /// Whether other text stood there, so that what ends or starts at its edge may have been longer.
    replaces: bool,
}

/// What the values say about an input, the strongest suspicion first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It shows in what is new.
    Shows,
    /// It doesn't show in the result as it is.
    Unclear,
    /// It shows only in what stays the same.
    Cleared,
}

/// A primitive's text, with the name that it stands under.
type Piece = (Option<Name>, String);

impl Delta {
    pub fn of(before: Option<&Value>, after: Option<&Value>) -> Self {
        let (old, _) = pieces(before);
        let (new, unknowns) = pieces(after);
        let mut left: HashMap<Piece, usize> = HashMap::new();
        for piece in old {
            *left.entry(piece).or_default() += 1;
        }
        let (mut added, mut kept) = (Vec::new(), Vec::new());
        for piece in new {
            match left.get_mut(&piece) {
                Some(count @ 1..) => {
                    *count -= 1;
                    kept.push(piece.1);
                }
                _ => added.push(piece.1),
            }
        }
        let removed: Vec<String> =
            left.into_iter().flat_map(|((_, text), count)| vec![text; count]).collect();
        let is_one_edit = added.len() == 1 && removed.len() == 1;
        let with_stretch = |text: String| {
            let stretch = Stretch::between(if is_one_edit { &removed[0] } else { "" }, &text);
            (text, stretch)
        };
        let added = added.into_iter().map(with_stretch).collect();
        let is_wholly_unknown = after.is_some_and(|it| !it.is_known());
        Self { added, removed, kept, unknowns, is_wholly_unknown }
    }

    pub fn has_unknowns(&self) -> bool {
        self.unknowns > 0
    }

    /// Whether all that happens is that parts become unknown.
    pub fn only_becomes_unknown(&self) -> bool {
        self.is_wholly_unknown
            || self.added.is_empty() && self.unknowns > 0 && self.lost() <= self.unknowns
    }

    /// Zeros and `false` don't count: they are what an old object has where a new one has null.
    fn lost(&self) -> usize {
        self.removed.iter().filter(|it| !matches!(it.as_str(), "false" | "0")).count()
    }

    pub fn judge(&self, input: Option<&Value>) -> Verdict {
        let judge = |(_, text): &Piece| {
            if self.added.iter().any(|(whole, stretch)| stretch.meets(whole, text)) {
                return Verdict::Shows;
            }
            let mut wholes = self.kept.iter().chain(self.added.iter().map(|it| &it.0));
            if wholes.any(|it| it.contains(text)) { Verdict::Cleared } else { Verdict::Unclear }
        };
        pieces(input).0.iter().map(judge).min().unwrap_or(Verdict::Unclear)
    }
}

impl Stretch {
    /// The part of `new` between the start and the end that it shares with `old`.
    fn between(old: &str, new: &str) -> Self {
        let (old, new) = (old.as_bytes(), new.as_bytes());
        let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let from_end = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = from_end.take_while(|(a, b)| a == b).count();
        Self { range: start..new.len() - end, replaces: start + end < old.len() }
    }

    /// Whether `part` occurs in `whole` at this stretch.
    fn meets(&self, whole: &str, part: &str) -> bool {
        let (Range { start, end }, reach) = (self.range.clone(), usize::from(self.replaces));
        whole.match_indices(part).any(|(at, _)| at < end + reach && start < at + part.len() + reach)
    }
}

/// The pieces that are not blank, and the number of unknowns.
fn pieces(value: Option<&Value>) -> (Vec<Piece>, usize) {
    let (mut found, mut unknowns) = (Vec::new(), 0);
    let mut next: Vec<_> = value.map(|it| (None, it.clone())).into_iter().collect();
    while let Some((name, value)) = next.pop() {
        if !value.is_known() {
            unknowns += 1;
        } else if let Some(document) = value.as_str().and_then(embedded::json) {
            next.push((name, document));
        } else if value.children().next().is_some() {
            let named =
                value.steps().map(|(step, it)| (step.name().or(name.as_ref()).cloned(), it));
            next.extend(named.map(|(name, it)| (name, it.clone())));
        } else if !is_blank(&value) {
            let text = value.as_str().map(str::to_owned);
            found.push((name, text.unwrap_or_else(|| value.unmarked().to_string())));
        }
    }
    (found, unknowns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_cleared_only_if_it_lies_outside_the_edit() {
        for (old, new, input, want) in [
            ("dev-web", "prod-web", "prod", Verdict::Shows),
            ("dev-web", "prod-web", "web", Verdict::Cleared),
            ("prod2-web", "prod-web", "prod", Verdict::Shows),
            ("web", "web-v2", "web", Verdict::Cleared),
            ("web", "WEB", "web", Verdict::Unclear),
            ("né-1", "nè-1", "nè", Verdict::Shows),
            (r#"{"a":"x","b":"y"}"#, r#"{"a":"z","b":"y"}"#, "y", Verdict::Cleared),
        ] {
            let delta = Delta::of(Some(&old.into()), Some(&new.into()));
            assert_eq!(delta.judge(Some(&input.into())), want, "{old} {new} {input}");
        }
    }
}
