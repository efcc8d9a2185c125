//! A review for a terminal.

use std::io::{self, Write};

use super::row::more;
use super::{Row, Sheet};
use crate::report::text::{Style, write_lines};
use crate::report::{Line, Role};

const OUTPUT_LINES: usize = 6;
const INDENT: usize = 4;
/// On a wider screen, the eye would lose the way from an address to its line.
const RIGHT_EDGE: usize = 120;

/// Diagnostics are left out, as they belong on standard error.
pub fn text(out: &mut dyn Write, sheet: &Sheet, style: Style) -> io::Result<()> {
    let title = Line::of(Role::Heading, "Review of ").followed_by(sheet.title.clone());
    write_lines(out, &[vec![title], lines(sheet, style.width)].concat(), style.colour)
}

/// All that is between the title and the diagnostics.
pub fn lines(sheet: &Sheet, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    if !sheet.context.is_empty() {
        lines.push(sheet.context.clone().tinted(Role::Muted));
    }
    lines.extend(sheet.summary.iter().cloned());
    lines.extend(sheet.roots.iter().map(|it| it.clone().indented(2)));
    for section in sheet.sections() {
        lines.extend([Line::default(), section.title]);
        for row in section.rows {
            lines.extend(row_lines(row, section.labels_rows, width));
        }
    }
    if !sheet.outputs.is_empty() {
        lines.extend([Line::default(), Line::of(Role::Heading, "Outputs")]);
        let shown = sheet.outputs.iter().take(OUTPUT_LINES).cloned();
        let all = shown.chain(more(sheet.outputs.len(), OUTPUT_LINES, "line"));
        lines.extend(all.map(|it| it.indented(2).cut(width)));
    }
    if !sheet.notes.is_empty() {
        lines.extend([Line::default(), Line::of(Role::Heading, "Notes")]);
        lines.extend(sheet.notes.iter().map(|it| it.clone().indented(2)));
    }
    if !sheet.diagnostics.is_empty() {
        lines.push(Line::default());
    }
    lines
}

/// The subject with its line at the right edge, and the body below. An address is never cut, and neither is a risk.
fn row_lines(row: &Row, is_labelled: bool, width: usize) -> Vec<Line> {
    let tag = if is_labelled { row.tag() } else { Line::default() };
    let subject =
        Line::joined([row.sign().with(Role::Plain, " ").followed_by(row.subject()), tag], "  ");
    let (subject, place) = (subject.indented(2), row.place());
    let mut lines = match width.min(RIGHT_EDGE).checked_sub(place.width()) {
        Some(start) if subject.width() + 2 <= start || place.is_empty() => {
            vec![subject.padded(start).followed_by(place)]
        }
        _ => {
            vec![subject, Line::of(Role::Muted, "# from ").followed_by(place).indented(2 + INDENT)]
        }
    };
    lines.extend(row.body().into_iter().map(|line| {
        let is_value = row.diff.contains(&line) && !line.to_string().starts_with('#');
        line.indented(2 + INDENT).cut(if is_value { width } else { usize::MAX })
    }));
    lines
}
