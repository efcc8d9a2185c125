//! Matches what is typed after `/`. Callers pass masked text, so a filter can't be used to guess a secret.

use std::cell::RefCell;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

pub struct Filter {
    pattern: Pattern,
    /// Kept because its scratch memory is large.
    matcher: RefCell<Matcher>,
}

impl Filter {
    /// Returns the filter, and for each candidate whether it matches every word of the query. Matching is by substring,
    /// and fuzzy only if that finds nothing, since long addresses match almost anything fuzzily.
    pub fn apply(query: &str, candidates: &[String]) -> (Self, Vec<bool>) {
        let exact = Self::exact(query, candidates);
        if exact.1.contains(&true) {
            exact
        } else {
            Self::of_kind(AtomKind::Fuzzy, query, candidates)
        }
    }

    /// The same by substring only.
    pub fn exact(query: &str, candidates: &[String]) -> (Self, Vec<bool>) {
        Self::of_kind(AtomKind::Substring, query, candidates)
    }

    fn of_kind(kind: AtomKind, query: &str, candidates: &[String]) -> (Self, Vec<bool>) {
        let (mut matcher, mut scratch) = (Matcher::new(Config::DEFAULT), Vec::new());
        let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, kind);
        let scores = candidates
            .iter()
            .map(|text| pattern.score(Utf32Str::new(text, &mut scratch), &mut matcher));
        let matches = scores.map(|score| score.is_some()).collect();
        (Self { pattern, matcher: RefCell::new(matcher) }, matches)
    }

    /// The graphemes of a text that any word matched, by position.
    pub fn positions(&self, text: &str) -> Vec<u32> {
        let (mut found, mut scratch) = (Vec::new(), Vec::new());
        let text = Utf32Str::new(text, &mut scratch);
        for word in &self.pattern.atoms {
            word.indices(text, &mut self.matcher.borrow_mut(), &mut found);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_match_as_typed_first_and_loosely_otherwise() {
        let candidates =
            ["aws_subnet.this[0]", "aws_sqs_queue.bin_etl", "a.b[\"café\"]"].map(String::from);
        for (query, want) in [
            ("", [true, true, true]),
            ("subnet", [true, false, false]),
            ("sbnt", [true, true, false]),
            ("[0] aws", [true, false, false]),
            ("cafe", [false, false, true]),
            ("zzz", [false, false, false]),
        ] {
            assert_eq!(Filter::apply(query, &candidates).1, want, "{query}");
        }
    }
}
