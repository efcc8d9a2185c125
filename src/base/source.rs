//! Source files and positions in them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A file's text, under the name that diagnostics show: relative to the working directory, with `/`.
pub struct SourceFile {
    name: String,
    text: String,
    line_starts: Vec<usize>,
    has_invalid_utf8: bool,
    has_byte_order_mark: bool,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::build(name.into(), text.into(), false, false)
    }

    /// Decodes a file and removes any byte order mark. Invalid UTF-8, which is legal in comments, becomes U+FFFD.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Arc<Self> {
        let (text, has_invalid_utf8) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
        Self::build(
            name.into(),
            text.into(),
            has_invalid_utf8,
            bytes.starts_with(BYTE_ORDER_MARK.as_bytes()),
        )
    }

    fn build(
        name: String,
        text: String,
        has_invalid_utf8: bool,
        has_byte_order_mark: bool,
    ) -> Arc<Self> {
        let line_starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Arc::new(Self { name, text, line_starts, has_invalid_utf8, has_byte_order_mark })
    }

    /// Whether a U+FFFD in the text may stand for bytes that weren't UTF-8.
    pub fn has_invalid_utf8(&self) -> bool {
        self.has_invalid_utf8
    }

    /// What the file has before its text: a byte order mark, or nothing.
    pub fn byte_order_mark(&self) -> &'static str {
        if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" }
    }

    pub fn is_json(&self) -> bool {
        self.name.ends_with(".json")
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text of a line, counted from 1, without its line end.
    pub fn line(&self, number: usize) -> Option<&str> {
        let start = *self.line_starts.get(number.checked_sub(1)?)?;
        let end = self.line_starts.get(number).copied().unwrap_or(self.text.len());
        Some(self.text[start..end].trim_end_matches(['\n', '\r']))
    }

    pub fn position(&self, byte: usize) -> Position {
        let byte = self.text.floor_char_boundary(byte);
        let line = self.line_starts.partition_point(|&start| start <= byte);
        Position {
            line,
            column: self.text[self.line_starts[line - 1]..byte].chars().count() + 1,
            byte,
        }
    }

    /// The range is clamped to whole characters of the text, so that a span can always be sliced.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end).max(start);
        Span { file: self.clone(), start: start as u32, end: end as u32 }
    }
}

/// Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
    pub byte: usize,
}

/// A byte range in a file. It shares ownership of the file, so a source excerpt can always be shown.
#[derive(Clone)]
pub struct Span {
    file: Arc<SourceFile>,
    start: u32,
    end: u32,
}

impl Span {
    pub fn file(&self) -> &Arc<SourceFile> {
        &self.file
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.range()]
    }

    pub fn start(&self) -> Position {
        self.file.position(self.start as usize)
    }

    pub fn end(&self) -> Position {
        self.file.position(self.end as usize)
    }

    pub fn line(&self) -> usize {
        self.start().line
    }

    pub fn contains(&self, other: &Span) -> bool {
        self.start <= other.start && other.end <= self.end && self.file.name == other.file.name
    }

    /// From the start of this span to the end of a later one in the same file.
    pub fn to(&self, last: &Span) -> Span {
        self.file.span(self.start as usize..last.end as usize)
    }

    fn key(&self) -> (&str, u32, u32) {
        (&self.file.name, self.start, self.end)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Span {}

impl std::hash::Hash for Span {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// `main.tf:14`
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A value and where it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}
