//! Finds the text of secrets in other text.
//!
//! The shorter a secret, the likelier it is to occur by chance, and hiding every `1` would tell what it is. So a
//! long one is found anywhere, a middling one as a word, and a short one only as a whole or quoted string.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::source::{SourceFile, Span};
use crate::base::text::Quoted;

const AS_WORD: usize = 4;
const ANYWHERE: usize = 8;
/// A longer secret is known by its start, which keeps the automaton small.
const PATTERN_BYTES: usize = 128;
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Default)]
pub struct Builder {
    whole: HashSet<String>,
    lines: HashSet<String>,
    patterns: HashMap<String, Pattern>,
    places: HashMap<String, HashSet<Range<usize>>>,
    /// A configuration failed to load, so nothing says which variables and arguments are sensitive.
    pub lacks_config: bool,
}

#[derive(Clone, Copy)]
enum Pattern {
    Quoted,
    Word,
    /// Matches anywhere. The number is the secret's full length in bytes, since the pattern may be only its start.
    Anywhere(usize),
}

impl Builder {
    /// Whether the secret is new.
    pub fn add(&mut self, secret: &str) -> bool {
        if secret.trim().is_empty() || self.whole.contains(secret) {
            return false;
        }
        self.whole.insert(secret.to_owned());
        let secret = secret.trim();
        if secret.len() < AS_WORD || matches!(secret, "true" | "false" | "null") {
            self.patterns.insert(Quoted(secret).to_string(), Pattern::Quoted);
            return true;
        }
        self.add_spellings(secret);
        self.add_pattern(&utf8_percent_encode(secret, URL_ESCAPED).to_string());
        self.add_pattern(&STANDARD_NO_PAD.encode(secret));
        if !secret.contains('\n') {
            return true;
        }
        for line in secret.lines().map(str::trim) {
            if line.chars().any(char::is_alphanumeric) {
                self.lines.insert(line.to_owned());
            }
            if line.len() >= ANYWHERE {
                self.add_spellings(line);
            }
        }
        true
    }

    /// Small numbers are everywhere, so only a mark hides one.
    pub fn add_number(&mut self, digits: &str) {
        if digits.len() >= AS_WORD {
            self.patterns.insert(digits.to_owned(), Pattern::Word);
        }
    }

    /// A literal in a source file, however it is spelled there.
    pub fn add_place(&mut self, span: &Span) {
        self.places.entry(span.file().name().to_owned()).or_default().insert(span.range());
    }

    /// As it is, and as it reads inside the strings of HCL, of JSON and of Go's JSON.
    fn add_spellings(&mut self, text: &str) {
        self.add_pattern(text);
        let json = serde_json::Value::from(text).to_string();
        let go = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        for quoted in [Quoted(text).to_string(), json, go] {
            self.add_pattern(quoted.get(1..quoted.len() - 1).unwrap_or(text));
        }
    }

    fn add_pattern(&mut self, text: &str) {
        let start = &text[..text.floor_char_boundary(PATTERN_BYTES)];
        let length = match self.patterns.get(start) {
            Some(Pattern::Anywhere(earlier)) => text.len().max(*earlier),
            _ => text.len(),
        };
        let pattern = if length < ANYWHERE { Pattern::Word } else { Pattern::Anywhere(length) };
        self.patterns.insert(start.to_owned(), pattern);
    }

    pub fn build(self) -> Secrets {
        let Self { whole, lines, patterns, places, lacks_config } = self;
        let (texts, patterns): (Vec<String>, _) = patterns.into_iter().unzip();
        let places = places.into_iter().map(|(file, ranges)| (file, merged(ranges))).collect();
        let finder = AhoCorasick::new(texts).ok();
        Secrets { whole, lines, finder, patterns, places, lacks_config }
    }
}

pub struct Secrets {
    whole: HashSet<String>,
    /// The lines of the secrets that have several, trimmed.
    lines: HashSet<String>,
    /// `None` if there are too many to search for; then all text is hidden.
    finder: Option<AhoCorasick>,
    patterns: Vec<Pattern>,
    places: HashMap<String, Vec<Range<usize>>>,
    lacks_config: bool,
}

impl Secrets {
    pub fn is_whole(&self, text: &str) -> bool {
        self.whole.contains(text)
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.patterns.is_empty() {
            return Vec::new();
        }
        let finder = match &self.finder {
            Some(finder) if !self.is_whole(text) => finder,
            _ => return merged(Some(0..text.len())),
        };
        merged(finder.find_overlapping_iter(text).filter_map(|found| {
            let Range { start, end } = found.range();
            match *self.patterns.get(found.pattern().as_usize())? {
                Pattern::Quoted => Some(start + 1..end - 1),
                Pattern::Word => is_word(text, start..end).then_some(start..end),
                Pattern::Anywhere(length) => Some(start..text.ceil_char_boundary(start + length)),
            }
        }))
    }

    pub fn find_in_source(&self, file: &SourceFile, part: Range<usize>) -> Vec<Range<usize>> {
        let text = file.text().get(part.clone()).unwrap_or_default();
        let mut found = self.find(text);
        let places = self.places.get(file.name()).map_or(&[][..], Vec::as_slice);
        let places = &places[places.partition_point(|place| place.end <= part.start)..];
        let inside = places.iter().take_while(|place| place.start < part.end);
        let relative = |at: usize| at.clamp(part.start, part.end) - part.start;
        found.extend(inside.map(|place| relative(place.start)..relative(place.end)));

        let is_variable_file = file.name().trim_end_matches(".json").ends_with(".tfvars");
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let end = start + line.trim_end().len();
            if self.lines.contains(line.trim()) {
                found.push(end - line.trim().len()..end);
            } else if self.lacks_config {
                let (name, value) = line.split_once(['=', ':']).unwrap_or(("", line));
                let is_literal = value.trim_start().starts_with('"');
                if is_variable_file || is_literal && sounds_secret(name.trim().trim_matches('"')) {
                    found.push(end - value.trim().len()..end);
                }
            }
            start += line.len();
        }
        // A file that changed between two plans has places from both.
        let whole_chars =
            |it: Range<usize>| text.floor_char_boundary(it.start)..text.ceil_char_boundary(it.end);
        merged(found.into_iter().map(whole_chars))
    }
}

fn is_word(text: &str, range: Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    // In `\nsecret`, the `n` belongs to the escape, so `secret` still starts a word.
    let after_escape = ["\\n", "\\t", "\\r"].iter().any(|escape| before.ends_with(escape));
    (after_escape || !before.ends_with(char::is_alphanumeric))
        && !after.starts_with(char::is_alphanumeric)
}

fn merged(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}

/// Guesses from its name whether an argument is sensitive, for when no schema is available.
pub fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "password",
        "passphrase",
        "secret",
        "token",
        "secret_key",
        "private_key",
        "api_key",
        "client_key",
        "_wo",
    ];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}
