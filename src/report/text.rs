//! What `plan`, `compare` and `trace` print.

pub(super) mod changes;
mod columns;
pub(super) mod rows;
mod walk;

use std::io::{self, Write};

use crossterm::style::{Color, ContentStyle, Stylize};

pub use self::columns::compare;
pub use self::walk::trace;
use super::{Line, Mask, Role, context, words};
use crate::planner::plan::{Instance, Plan};

/// For a diff that is not headed for a terminal.
const USUAL_WIDTH: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub colour: bool,
    /// Cells in a line, for what is laid out in columns.
    pub width: usize,
}

/// Writes the plan for people, masked: drift, planned changes, outputs, remarks and the verdict. Diagnostics are left
/// out, as they belong on standard error: see [`super::diagnostics::all`].
pub fn plan(out: &mut dyn Write, plan: &Plan, mask: &Mask, style: Style) -> io::Result<()> {
    let width = style.width.saturating_sub(4);
    for section in changes::sections(plan, mask, width) {
        let mut entries = section.entries.peekable();
        if entries.peek().is_some() {
            write_lines(
                out,
                &[Line::of(Role::Heading, section.title), Line::default()],
                style.colour,
            )?;
        }
        for entry in entries {
            write_lines(out, &entry.lines(), style.colour)?;
            writeln!(out)?;
        }
    }
    let mut ending = changes::remarks(plan);
    ending.extend(context::lines(plan, style.width));
    if !ending.is_empty() {
        ending.push(Line::default());
    }
    ending.push(words::verdict(plan));
    ending.extend(changes::destroyed(plan).into_iter().map(|line| line.indented(2)));
    // A blank line separates the verdict from the diagnostics, which follow it on a terminal.
    if !plan.diagnostics.is_empty() {
        ending.push(Line::default());
    }
    write_lines(out, &ending, style.colour)
}

pub fn write_lines(out: &mut dyn Write, lines: &[Line], colour: bool) -> io::Result<()> {
    for line in lines {
        let length =
            line.0.iter().rposition(|it| !it.text().trim().is_empty()).map_or(0, |last| last + 1);
        for (index, segment) in line.0[..length].iter().enumerate() {
            let text = if index + 1 == length { segment.text().trim_end() } else { segment.text() };
            if colour && let Some(style) = ansi(segment.role()) {
                write!(out, "{}", style.apply(text))?;
            } else {
                out.write_all(text.as_bytes())?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

/// One instance's heading and diff, as `plan` prints them.
pub fn instance(instance: &Instance, mask: &Mask) -> Vec<Line> {
    let drifted = instance.change.is_none() && instance.drift().is_some();
    let entry = if drifted { changes::drift } else { changes::change };
    entry(instance, mask, USUAL_WIDTH).lines()
}

/// The terminal's own colours, which suit its background.
fn ansi(role: Role) -> Option<ContentStyle> {
    let plain = ContentStyle::new();
    Some(match role {
        Role::Plain | Role::Name | Role::String => return None,
        Role::Muted | Role::Comment => plain.dim(),
        Role::Heading => plain.bold(),
        Role::Accent | Role::Read | Role::Number => plain.with(Color::DarkCyan),
        Role::Create => plain.with(Color::DarkGreen),
        Role::Update | Role::Warning => plain.with(Color::DarkYellow),
        Role::Delete => plain.with(Color::DarkRed),
        Role::Replace | Role::Error => plain.with(Color::DarkRed).bold(),
        Role::Drift | Role::Keyword => plain.with(Color::DarkMagenta),
        Role::Orphan => plain.with(Color::DarkYellow).bold(),
        Role::Unknown | Role::Sensitive => plain.dim().italic(),
    })
}
