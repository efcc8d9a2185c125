//! Sets out the facts of a step, so that all of them show even in a low pane.

use crate::report::steps::Description;
use crate::report::{Line, Role};
use crate::tui::widgets::canvas::{clip, fit, hanging, wrap};

/// The most lines that are laid out: more than anyone scrolls through, yet quick to do.
const LONGEST: usize = 400;

/// The step's facts in full, or condensed if they would take more than `rows` lines.
pub fn lines(description: &Description, width: usize, rows: Option<usize>) -> Vec<Line> {
    let Description { headline, facts } = description;
    let Some(indent) = facts.iter().map(|(label, _)| label.len() + 2).max() else {
        return wrap(headline, width);
    };
    let lead = |label: &str| fit(&Line::of(Role::Muted, label), indent);
    let full = facts.iter().flat_map(|(label, text)| hanging(&lead(label), text, width));
    let full: Vec<_> = full.take(rows.map_or(LONGEST, |rows| rows + 1)).collect();
    let Some(rows) = rows.filter(|&rows| full.len() > rows) else { return full };

    let room = width.saturating_sub(indent);
    let brief = condensed(facts, room, rows);
    // What is left of the pane goes to the facts that are too long for a line.
    let mut spare = rows.saturating_sub(brief.len());
    let spread = |(label, text): (&str, Line)| {
        let mut lines = hanging(&lead(label), &clip(&text, room * (spare + 1)), width);
        if lines.len() > spare + 1 {
            lines.truncate(spare + 1);
            lines[spare].push(Role::Muted, " …");
        }
        spare -= lines.len().saturating_sub(1);
        lines
    };
    brief.into_iter().flat_map(spread).collect()
}

/// Each fact as one line; and while those take more than `rows`, short ones side by side. A long one is given two.
fn condensed<'a>(facts: &[(&'a str, Line)], room: usize, rows: usize) -> Vec<(&'a str, Line)> {
    let facts: Vec<_> = facts.chunk_by(|_, (label, _)| label.is_empty()).map(on_one_line).collect();
    let long = facts.iter().filter(|(_, text)| text.width() > room).count();
    let mut excess = (facts.len() + long).saturating_sub(rows);
    let mut lines: Vec<(&str, Line)> = Vec::new();
    for (label, text) in facts {
        let beside = Line::of(Role::Muted, format!("    {label}  ")).followed_by(text.clone());
        match lines.last_mut().filter(|(_, it)| excess > 0 && it.width() + beside.width() <= room) {
            Some((_, last)) => {
                last.0.extend(beside.0);
                excess -= 1;
            }
            None => lines.push((label, text)),
        }
    }
    lines
}

fn on_one_line<'a>(fact: &[(&'a str, Line)]) -> (&'a str, Line) {
    let label = fact.first().map_or("", |(label, _)| label);
    let unindented = fact.iter().map(|(_, line)| {
        Line(line.0.iter().skip_while(|it| it.text().trim().is_empty()).cloned().collect())
    });
    let text = match label {
        "value" => unindented.reduce(continued).unwrap_or_default(),
        _ => Line::joined(unindented, " · "),
    };
    (label, text)
}

/// An object's members need commas once they share a line.
fn continued(value: Line, next: Line) -> Line {
    let is_open = value
        .0
        .iter()
        .rfind(|it| !it.text().is_empty())
        .is_some_and(|it| it.text().ends_with(['{', '[', ',']));
    let closes = next.0.first().is_some_and(|it| it.text().starts_with(['}', ']']));
    value.with(Role::Muted, if is_open || closes { " " } else { ", " }).followed_by(next)
}
