//! Source text in colour.

mod colour;

use std::ops::Range;
use std::sync::Arc;

use super::{Line, Mask, Role};
use crate::base::source::{SourceFile, Span};
use crate::planner::plan::HIDDEN;

/// The whole lines that the span touches, coloured and masked. The first is line `span.line()`.
pub fn lines(span: &Span, mask: &Mask) -> Vec<Line> {
    paint(span.file(), whole_lines(span), mask)
}

/// The span alone, on one line.
pub fn inline(span: &Span, mask: &Mask) -> Line {
    Line::joined(exact(span, span.range(), mask).into_iter().map(unindented), " ")
}

/// A part of the lines that the span touches.
pub(super) fn exact(span: &Span, part: Range<usize>, mask: &Mask) -> Vec<Line> {
    paint(span.file(), part, mask)
}

pub(super) fn whole_lines(span: &Span) -> Range<usize> {
    let (text, Range { start, end }) = (span.file().text(), span.range());
    let end = if span.text().ends_with('\n') { end - 1 } else { end };
    text[..start].rfind('\n').map_or(0, |at| at + 1)
        ..text[end..].find('\n').map_or(text.len(), |at| end + at)
}

fn paint(file: &Arc<SourceFile>, part: Range<usize>, mask: &Mask) -> Vec<Line> {
    painted(file.text().get(part.clone()).unwrap_or_default(), &mask.find_in_source(file, part))
}

/// Colours the text and hides the given ranges. Line breaks inside them are kept, so that line numbers stay right.
pub(super) fn painted(text: &str, hidden: &[Range<usize>]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::default();
    let mut hidden = hidden.iter().peekable();
    let mut in_secret = false;
    for (role, token) in colour::tokens(text) {
        let mut shown = String::new();
        for (at, c) in text[token.clone()].char_indices().map(|(at, c)| (token.start + at, c)) {
            while hidden.next_if(|range| range.end <= at).is_some() {}
            let is_secret = c != '\n' && hidden.peek().is_some_and(|range| range.start <= at);
            if is_secret {
                if !in_secret {
                    line.push(role, std::mem::take(&mut shown));
                    line.push(Role::Sensitive, HIDDEN);
                }
            } else {
                match c {
                    '\n' => {
                        lines.push(std::mem::take(&mut line).with(role, std::mem::take(&mut shown)))
                    }
                    '\t' => shown += "  ",
                    '\u{feff}' if at == 0 => {}
                    '\r' if matches!(text.as_bytes().get(at + 1), None | Some(b'\n')) => {}
                    _ => shown.push(c),
                }
            }
            in_secret = is_secret;
        }
        line.push(role, shown);
    }
    lines.push(line);
    lines
}

fn unindented(line: Line) -> Line {
    line.0.iter().fold(Line::default(), |kept, segment| {
        let text = if kept.is_empty() { segment.text().trim_start() } else { segment.text() };
        kept.with(segment.role(), text)
    })
}
