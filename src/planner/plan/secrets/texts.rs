//! Recognizes secrets in what a provider returns or prints, the one place where marks can't follow them.
//!
//! The shorter a secret, the likelier it is to occur by chance. So a long one is found anywhere, a middling one as a
//! word, and a short one only as a whole or quoted string.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::sounds_secret;
use crate::base::equivalence::{embedded, fingerprint, is_blank};
use crate::base::text::Quoted;
use crate::base::value::{Kind, Name, Value};

pub const MIDDLING: usize = 4;
pub const LONG: usize = 8;
/// A longer secret is known by its start, which keeps the automaton small.
const PATTERN_BYTES: usize = 128;
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Tells the secrets of one [`Texts`] apart.
pub type SecretId = usize;

#[derive(Default)]
pub struct Texts {
    /// Secrets of fewer bytes are left out.
    shortest: usize,
    /// In bytes, by id.
    lengths: Vec<usize>,
    whole: HashMap<String, SecretId>,
    /// Each primitive part of a secret, by its key and fingerprint. The two together tell a copy of even a bool.
    members: HashMap<(Name, u64), SecretId>,
    patterns: Vec<Pattern>,
    /// `None` with no patterns, or too many to search for; then all text counts as secret.
    finder: Option<AhoCorasick>,
}

struct Pattern {
    start: String,
    /// Of the whole spelling, in bytes.
    length: usize,
    is_quoted: bool,
    secret: SecretId,
}

impl Texts {
    /// The masked parts of these values, where they have at least `shortest` bytes. With 0, which suits a search near
    /// where the secrets came from, a line of one or a member of one counts too.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>, shortest: usize) -> Self {
        let mut texts = Self { shortest, ..Self::default() };
        for value in values {
            texts.add_marked(None, value);
        }
        if !texts.patterns.is_empty() {
            // The kind that is quickest to build: most searches are through one object.
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
            texts.finder = builder.build(texts.patterns.iter().map(|it| &it.start)).ok();
        }
        texts
    }

    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    pub fn is_long(&self, secret: SecretId) -> bool {
        self.lengths.get(secret).is_some_and(|length| *length >= LONG)
    }

    /// Each place where the text spells a secret. Places may overlap.
    pub fn find<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (Range<usize>, SecretId)> + 'a {
        let unsearchable = self.patterns.first().filter(|_| self.finder.is_none());
        let whole = self.whole.get(text).copied().or(unsearchable.map(|it| it.secret));
        let matches = self.finder.iter().flat_map(move |it| it.find_overlapping_iter(text));
        let parts = matches.filter_map(move |found| {
            let pattern = self.patterns.get(found.pattern().as_usize())?;
            let Range { start, end } = found.range();
            if pattern.is_quoted {
                Some((start + 1..end - 1, pattern.secret))
            } else if pattern.length >= LONG || is_word(text, start..end) {
                Some((start..text.ceil_char_boundary(start + pattern.length), pattern.secret))
            } else {
                None
            }
        });
        whole.map(|secret| (0..text.len(), secret)).into_iter().chain(parts)
    }

    /// The secrets in a primitive value, or in a map's keys. `key` is the value's name in its map or object.
    pub fn held_by(&self, key: Option<&Name>, value: &Value) -> Vec<SecretId> {
        let mut found = Vec::new();
        let mut search = |text: &str| found.extend(self.find(text).map(|(_, secret)| secret));
        match value.kind() {
            Kind::String(text) => {
                search(text);
                if let Ok(bytes) = STANDARD.decode(text.as_bytes())
                    && let Ok(decoded) = str::from_utf8(&bytes)
                {
                    search(decoded);
                }
                if !self.members.is_empty()
                    && let Some(document) = embedded::json(text)
                {
                    self.members_in(None, &document, &mut found);
                }
            }
            Kind::Number(number) => search(&number.to_string()),
            Kind::Map(_, entries) => entries.keys().for_each(|key| search(key)),
            _ => {}
        }
        if value.length_range().is_none() {
            self.members_in(key, value, &mut found);
        }
        found
    }

    fn members_in(&self, key: Option<&Name>, value: &Value, found: &mut Vec<SecretId>) {
        if let Some(key) = key
            && value.length_range().is_none()
        {
            found.extend(self.members.get(&(key.clone(), fingerprint(value))));
        }
        for (step, child) in value.steps() {
            self.members_in(step.name(), child, found);
        }
    }

    fn add_marked(&mut self, key: Option<&Name>, value: &Value) {
        let marks = value.marks();
        let is_set_of_blocks = matches!(value.kind(), Kind::Set(..))
            && value.children().any(|it| it.fields().is_some());
        if marks.masked || marks.ephemeral {
            // One secret marks a whole set of blocks, so its other words may be ordinary ones.
            self.add_parts(key, value, !is_set_of_blocks);
        } else if value.holds_secret() {
            for (step, child) in value.steps() {
                self.add_marked(step.name(), child);
            }
        }
    }

    /// The words of a document are not secrets each by itself, unless a mark or their key says so.
    fn add_parts(&mut self, key: Option<&Name>, value: &Value, is_secret: bool) {
        if is_blank(value) || !value.is_known() {
            return;
        }
        for (step, child) in value.steps() {
            let is_named = step.name().is_some_and(|name| sounds_secret(name));
            self.add_parts(step.name(), child, is_secret || is_named || child.marks().masked);
        }
        match value.kind() {
            Kind::String(text) if is_secret => {
                if self.add_text(text)
                    && let Some(document) = embedded::json(text)
                {
                    self.add_parts(None, &document, false);
                }
            }
            // Small numbers are everywhere.
            Kind::Number(number) if is_secret && number.to_string().len() >= MIDDLING => {
                self.add_text(&number.to_string());
            }
            _ => {}
        }
        if let Some(key) = key
            && value.length_range().is_none()
            && self.shortest == 0
        {
            self.members.entry((key.clone(), fingerprint(value))).or_insert_with(|| {
                self.lengths.push(0);
                self.lengths.len() - 1
            });
        }
    }

    /// Whether the secret is new.
    fn add_text(&mut self, whole: &str) -> bool {
        let text = whole.trim();
        let is_telling =
            text.len() >= self.shortest && !matches!(text, "" | "true" | "false" | "null");
        if !is_telling || self.whole.contains_key(whole) {
            return false;
        }
        let secret = self.lengths.len();
        self.lengths.push(text.len());
        self.whole.insert(whole.to_owned(), secret);
        if text.len() < MIDDLING {
            let start = Quoted(text).to_string();
            self.patterns.push(Pattern { length: start.len(), start, is_quoted: true, secret });
            return true;
        }
        let mut all = Vec::from(spellings(text));
        all.extend([
            utf8_percent_encode(text, URL_ESCAPED).to_string(),
            STANDARD_NO_PAD.encode(text),
        ]);
        // Every PEM file has lines of dashes and the same few words.
        let is_own =
            |line: &&str| line.len() >= LONG && *line != text && !line.starts_with("-----");
        if self.shortest == 0 {
            all.extend(text.lines().map(str::trim).filter(is_own).flat_map(spellings));
        }
        all.sort_unstable();
        all.dedup();
        self.patterns.extend(all.into_iter().map(|mut start| {
            let length = start.len();
            start.truncate(start.floor_char_boundary(PATTERN_BYTES));
            Pattern { start, length, is_quoted: false, secret }
        }));
        true
    }
}

/// As it is, and as it reads inside the strings of HCL, of JSON and of Go's JSON.
fn spellings(text: &str) -> [String; 4] {
    let json = serde_json::Value::from(text).to_string();
    let go = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let inside = |quoted: &str| quoted.get(1..quoted.len() - 1).unwrap_or(text).to_owned();
    [text.to_owned(), inside(&Quoted(text).to_string()), inside(&json), inside(&go)]
}

fn is_word(text: &str, range: Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    // In `\nsecret`, the `n` belongs to the escape, so `secret` still starts a word.
    let after_escape = ["\\n", "\\t", "\\r"].iter().any(|escape| before.ends_with(escape));
    (after_escape || !before.ends_with(char::is_alphanumeric))
        && !after.starts_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::value::Marks;
    use crate::planner::plan::secrets::messages::without;

    fn redacted(secret: &str, text: &str) -> String {
        let texts = Texts::of([&Value::string(secret).marked(Marks::SENSITIVE)], 0);
        without(text, texts.find(text).map(|(range, _)| range).collect())
    }

    #[test]
    fn a_secret_is_found_in_each_spelling() {
        for (text, expected) in [
            ("login p@ss \"word\"<1> failed", "login (sensitive) failed"),
            (r#"{"pw":"p@ss \"word\"\u003c1\u003e"}"#, r#"{"pw":"(sensitive)"}"#),
            ("db://me:p%40ss%20%22word%22%3C1%3E@host", "db://me:(sensitive)@host"),
            ("cEBzcyAid29yZCI8MT4=", "(sensitive)="),
        ] {
            assert_eq!(redacted("p@ss \"word\"<1>", text), expected);
        }
    }

    #[test]
    fn a_short_secret_does_not_eat_other_words() {
        assert_eq!(redacted("prod", "product of prod"), "product of (sensitive)");
        assert_eq!(redacted("a", r#"a value "a""#), r#"a value "(sensitive)""#);
    }

    #[test]
    fn a_long_secret_is_found_to_its_end() {
        let long: String = (0..400).map(|n| format!("{n}é")).collect();
        assert_eq!(redacted(&long, &format!("<{long}>")), "<(sensitive)>");
    }

    #[test]
    fn only_the_passwords_of_a_secret_document_are_secrets_by_themselves() {
        let document = r#"{"password":"hunter2!","user":"operator"}"#;
        assert_eq!(redacted(document, "operator: bad hunter2!"), "operator: bad (sensitive)");
    }
}
