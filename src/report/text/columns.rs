//! Two planned states side by side.

use std::io::{self, Write};

use super::{Style, write_lines};
use crate::planner::plan::Plan;
use crate::report::compare::{self, Comparison, Row, SideName};
use crate::report::{Line, Mask, Role, context, diagnostics, words};

const NARROWEST: usize = 60;
const DIVIDER: &str = " │ ";

/// The first plan beside each of the others. A failed side's errors are part of it.
pub fn compare(out: &mut dyn Write, plans: &[&Plan], mask: &Mask, style: Style) -> io::Result<()> {
    let Some((&first, others)) = plans.split_first() else { return Ok(()) };
    for &other in others {
        write_lines(out, &table([first, other], mask, style.width.max(NARROWEST)), style.colour)?;
        writeln!(out)?;
    }
    for plan in plans.iter().filter(|plan| plan.errored()) {
        let errors: Vec<_> = plan.diagnostics.iter().filter(|it| it.is_error()).cloned().collect();
        let mut lines =
            vec![Line::of(Role::Error, format!("{} failed", name(plan))), Line::default()];
        lines.extend(diagnostics::all(&errors, mask));
        lines.push(Line::default());
        write_lines(out, &lines, style.colour)?;
    }
    write_lines(out, &context::lines(first, style.width), style.colour)?;
    let width = plans.iter().map(|plan| name(plan).len()).max().unwrap_or(0) + 2;
    let verdict = |plan: &&Plan| {
        Line::of(Role::Heading, name(plan)).padded(width).followed_by(words::verdict(plan))
    };
    write_lines(out, &plans.iter().map(verdict).collect::<Vec<_>>(), style.colour)
}

fn name(plan: &Plan) -> String {
    SideName::of(plan).heading()
}

/// A label and two cells.
type Cells = (Line, [Line; 2]);

fn table(plans: [&Plan; 2], mask: &Mask, width: usize) -> Vec<Line> {
    let comparison = Comparison::of(plans, mask);
    let titles = [0, 1].map(|side| {
        Line::joined(
            [Line::of(Role::Heading, name(plans[side])), comparison.sides[side].counts.clone()],
            "  ",
        )
    });
    let mut rows: Vec<Cells> = vec![(Line::of(Role::Heading, "Compare planned state"), titles)];
    for row in comparison.rows.iter().filter(|row| !row.same) {
        rows.extend(cells(row, plans, mask));
    }

    let widest =
        |part: fn(&Cells) -> &Line| rows.iter().map(|row| part(row).width()).max().unwrap_or(0);
    let label_width = widest(|row| &row.0).min(width * 2 / 5) + 2;
    let room = width - label_width - DIVIDER.chars().count();
    let left_width =
        widest(|row| &row.1[0]).min((room / 2).max(room.saturating_sub(widest(|row| &row.1[1]))));
    let right_width = widest(|row| &row.1[1]).min(room - left_width);
    let mut lines = Vec::new();
    for (label, [left, right]) in rows {
        // An address is never cut: a long one gets a line of its own.
        let label = if label.width() + 2 > label_width {
            lines.push(label);
            Line::default()
        } else {
            label
        };
        let line = label.padded(label_width).followed_by(left.cut(left_width).padded(left_width));
        lines.push(line.with(Role::Muted, DIVIDER).followed_by(right.cut(right_width)));
    }
    let rule =
        format!("{}┼{}", "─".repeat(label_width + left_width + 1), "─".repeat(right_width + 1));
    lines.insert(1, Line::of(Role::Muted, rule));
    lines.push(compare::totals_line(&comparison));
    lines
}

fn cells(row: &Row, plans: [&Plan; 2], mask: &Mask) -> Vec<Cells> {
    let attributes = compare::differing(plans, row, mask);
    let cells = row.cells.clone().map(|cell| {
        if attributes.is_empty() {
            Line::joined([cell.status, cell.summary], "  ")
        } else {
            cell.status
        }
    });
    let label = Line::joined([row.label.clone(), words::badge_line(&row.badges)], "  ");
    let attributes = attributes.into_iter();
    std::iter::once((label, cells))
        .chain(attributes.map(|it| (it.label.tinted(Role::Muted).indented(4), it.cells)))
        .collect()
}
