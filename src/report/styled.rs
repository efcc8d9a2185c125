//! Text with roles instead of colours. The explorer maps roles through its theme, and the command line to ANSI.

use std::fmt;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::base::text::is_printable;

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

/// Escapes characters that a terminal would act on or hide. Zero-width joiners stay, since emoji and some scripts need
/// them.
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
        Self::default().with(role, text)
    }

    pub fn push(&mut self, role: Role, text: impl Into<String>) {
        let segment = Segment::new(role, text);
        if !segment.text.is_empty() {
            // Most lines have one segment, and a vector that grows by itself would make room for four.
            self.0.reserve_exact(usize::from(self.0.is_empty()));
            self.0.push(segment);
        }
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

    /// The lines that are not empty, with a separator between each two.
    pub fn joined(lines: impl IntoIterator<Item = Line>, separator: &str) -> Self {
        let lines = lines.into_iter().filter(|line| !line.is_empty());
        lines
            .reduce(|all, next| all.with(Role::Muted, separator).followed_by(next))
            .unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|segment| segment.text.is_empty())
    }

    /// In terminal cells.
    pub fn width(&self) -> usize {
        self.0.iter().map(|segment| segment.text.width()).sum()
    }

    /// At most `width` cells wide, ending in `…` if that took a cut.
    #[must_use]
    pub fn cut(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let Some(mut room) = width.checked_sub(1) else { return Self::default() };
        let mut kept = Self::default();
        for Segment { role, text } in self.0 {
            let mut fitting = String::new();
            for cluster in text.graphemes(true) {
                let Some(left) = room.checked_sub(cluster.width()) else {
                    return kept.with(role, fitting).with(Role::Muted, "…");
                };
                room = left;
                fitting += cluster;
            }
            kept.push(role, fitting);
        }
        kept
    }

    /// At least `width` cells wide.
    #[must_use]
    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.with(Role::Plain, " ".repeat(missing))
    }

    #[must_use]
    pub fn indented(self, cells: usize) -> Self {
        Self::default().padded(cells).followed_by(self)
    }

    /// All in one role, apart from what stands for a hidden or unknown value.
    #[must_use]
    pub fn tinted(mut self, role: Role) -> Self {
        let own = |segment: &&mut Segment| !matches!(segment.role, Role::Sensitive | Role::Unknown);
        for segment in self.0.iter_mut().filter(own) {
            segment.role = role;
        }
        self
    }

    pub fn has(&self, role: Role) -> bool {
        self.0.iter().any(|segment| segment.role == role)
    }
}

/// The text alone.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|segment| f.write_str(&segment.text))
    }
}
