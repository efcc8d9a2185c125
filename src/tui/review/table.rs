//! Lays out previous, refreshed and planned values: in columns where they fit, and one under another where not.

use crate::plan::Action;
use crate::report::detail::{Detail, Drift, Row};
use crate::report::{Line, Role, words};
use crate::tui::canvas::{fit, hanging, share, wrap};

const TITLES: [&str; 3] = ["previous", "refreshed", "planned"];
const SAME: &str = "same";
const GAP: usize = 2;
/// The action's sign and a space.
const LEAD: usize = 2;

pub struct Table {
    pub detail: Detail,
    /// What the label and each cell would like.
    natural: [usize; 4],
}

impl Table {
    pub fn new(detail: Detail) -> Self {
        let mut natural = [0, TITLES[0].len(), TITLES[1].len(), TITLES[2].len()];
        for row in &detail.rows {
            natural[0] = natural[0].max(row.label.width());
            for column in (0..3).filter(|_| !is_unchanged(row)) {
                natural[column + 1] = natural[column + 1].max(row.cells[column].width());
            }
        }
        Self { detail, natural }
    }

    fn columns(&self, width: usize) -> [usize; 4] {
        share(self.natural, width.saturating_sub(LEAD + 3 * GAP))
    }

    pub fn heading(&self, width: usize) -> Line {
        let [label, widths @ ..] = self.columns(width);
        (0..3).fold(Line::of(Role::Plain, " ".repeat(LEAD + label + GAP)), |line, column| {
            let role = if self.detail.present[column] { Role::Heading } else { Role::Muted };
            let title = Line::of(role, TITLES[column]);
            line.followed_by(if column == 2 { title } else { fit(&title, widths[column] + GAP) })
        })
    }

    pub fn row(&self, index: usize, width: usize) -> Vec<Line> {
        let row = &self.detail.rows[index];
        let [label_width, widths @ ..] = self.columns(width);
        let label = sign(row).followed_by(row.label.clone());
        let indent = LEAD + label_width + GAP;
        let note = note(row);
        let in_columns = match is_unchanged(row) {
            true => Some(row.cells.iter().rfind(|it| it.width() > 0).cloned().unwrap_or_default()),
            false => side_by_side(row, widths),
        };
        let Some(values) = in_columns else {
            let mut lines = wrap(&beside(label, note), width);
            lines.extend(stacked(row, width));
            return lines;
        };
        let blank = Line::of(Role::Plain, " ".repeat(indent));
        let (mut lines, lead, note) = match row.label.width() <= label_width {
            true => (Vec::new(), fit(&label, indent), note),
            false => (wrap(&beside(label, note), width), blank.clone(), Line::default()),
        };
        if indent + values.width() + GAP + note.width() <= width || note.width() == 0 {
            lines.extend(hanging(&lead, &beside(values, note), width));
        } else {
            lines.extend(hanging(&lead, &values, width));
            lines.extend(hanging(&blank, &Line::of(Role::Muted, "↑ ").followed_by(note), width));
        }
        lines
    }
}

fn is_unchanged(row: &Row) -> bool {
    row.action == Action::NoOp && row.drift == Drift::None
}

/// Masked values look alike even when they differ, so this goes by what happened, not by the text.
fn repeats(row: &Row, column: usize) -> bool {
    let stayed = [false, row.drift == Drift::None, row.action == Action::NoOp][column];
    stayed && row.cells[column] == row.cells[column - 1] && row.cells[column].width() > 0
}

fn sign(row: &Row) -> Line {
    match (row.forces_replacement, row.action, row.drift) {
        (true, ..) => {
            Line::of(Role::Replace, format!("{} ", words::glyph(Action::DeleteThenCreate)))
        }
        (_, Action::NoOp, Drift::Real) => Line::of(Role::Drift, "≠ "),
        (_, action, _) => {
            Line::of(words::action_role(action), format!("{} ", words::glyph(action)))
        }
    }
}

fn note(row: &Row) -> Line {
    let drift = match row.drift {
        Drift::None => return row.note.clone(),
        Drift::Noise => Line::of(Role::Muted, "noise"),
        Drift::Real => Line::of(Role::Drift, "drift"),
    };
    beside(drift, row.note.clone())
}

fn beside(first: Line, second: Line) -> Line {
    if second.width() == 0 {
        first
    } else {
        first.with(Role::Plain, " ".repeat(GAP)).followed_by(second)
    }
}

/// `None` if a value would be cut.
fn side_by_side(row: &Row, widths: [usize; 3]) -> Option<Line> {
    let mut line = Line::default();
    for (column, (cell, width)) in row.cells.iter().zip(widths).enumerate() {
        let cell = match (repeats(row, column), cell.width() <= width) {
            (true, true) => cell.clone().tinted(Role::Muted),
            (true, false) => Line::of(Role::Muted, SAME),
            (false, true) => cell.clone(),
            (false, false) => return None,
        };
        line = line.followed_by(if column == 2 { cell } else { fit(&cell, width + GAP) });
    }
    Some(line)
}

fn stacked(row: &Row, width: usize) -> impl Iterator<Item = Line> {
    // A value that the next state repeats is shown once, under the later name.
    let shown = (0..3).filter(|&it| row.cells[it].width() > 0 && !(it < 2 && repeats(row, it + 1)));
    shown.flat_map(move |column| {
        let title = Line::of(Role::Muted, format!("    {:<10} ", TITLES[column]));
        hanging(&title, &row.cells[column], width)
    })
}
