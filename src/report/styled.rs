//! Text with roles instead of colours. The explorer maps roles through its theme, and the command line to ANSI.

use std::fmt;

use crate::address::is_printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Plain,
    Muted,
    Heading,
    Accent,
    Create,
    Update,
    Replace,
    Delete,
    Read,
    Drift,
    Orphan,
    Unknown,
    Sensitive,
    Warning,
    Error,
    Keyword,
    Name,
    String,
    Number,
    Comment,
}

/// Its text holds no control character, because [`Segment::new`] is the only way to make one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    role: Role,
    text: String,
}

impl Segment {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: printable(text.into()) }
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Spells out what a terminal would act on or hide. Joiners stay, since emoji and some scripts need them.
fn printable(text: String) -> String {
    let safe = |c: char| is_printable(c) || matches!(c, '\u{200c}' | '\u{200d}');
    if text.chars().all(safe) {
        return text;
    }
    text.chars()
        .map(|c| if safe(c) { c.to_string() } else { c.escape_default().to_string() })
        .collect()
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line(pub Vec<Segment>);

impl Line {
    pub fn of(role: Role, text: impl Into<String>) -> Self {
        Self(vec![Segment::new(role, text)])
    }

    pub fn push(&mut self, role: Role, text: impl Into<String>) {
        self.0.push(Segment::new(role, text));
    }

    #[must_use]
    pub fn with(mut self, role: Role, text: impl Into<String>) -> Self {
        self.push(role, text);
        self
    }

    #[must_use]
    pub fn followed_by(mut self, rest: Line) -> Self {
        self.0.extend(rest.0);
        self
    }

    /// In terminal cells.
    pub fn width(&self) -> usize {
        self.0.iter().map(|segment| unicode_width::UnicodeWidthStr::width(segment.text())).sum()
    }
}

/// The text alone.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|segment| f.write_str(&segment.text))
    }
}
