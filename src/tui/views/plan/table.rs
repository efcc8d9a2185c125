//! Lays out previous, refreshed and planned values: in columns where they fit, and one under another where not.

use crate::planner::plan::Action;
use crate::report::detail::{Detail, Drift, Row};
use crate::report::{Line, Role, Segment, words};
use crate::tui::widgets::canvas::{fit, hanging, share, wrap};

const TITLES: [&str; 3] = ["previous", "refreshed", "planned"];
const SAME: &str = "same";
const REMOVED: &str = "(removed)";
const GAP: usize = 2;
/// The action's sign and a space.
const LEAD: usize = 2;

/// Columns are sized for values up to this wide before longer ones get any room.
const MODEST: usize = 30;
/// The least room in which a row's last value is wrapped where it stands.
const WRAPS_IN: usize = 24;
/// The column that the other two are read against.
const REFRESHED: usize = 1;

pub struct Table {
    pub detail: Detail,
    /// The widths that the label and the three columns need, at three levels: to fit short values, to fit all values
    /// that differ, and to fit repeated values too.
    wants: [[usize; 4]; 3],
}

impl Table {
    pub fn new(mut detail: Detail) -> Self {
        detail.rows.sort_by_key(importance);
        let mut wants = [[0, TITLES[0].len(), TITLES[1].len(), REMOVED.len()]; 3];
        let mut want = |column: usize, width: usize, repeats: bool| {
            let first = if repeats { 2 } else { usize::from(width > MODEST) };
            for it in wants[first..].iter_mut() {
                it[column] = it[column].max(width);
            }
        };
        for row in &detail.rows {
            want(0, row.label.width(), false);
            if is_unchanged(row) {
                continue;
            }
            for column in 0..3 {
                want(column + 1, row.cells[column].width(), repeats(row, column));
            }
        }
        Self { detail, wants }
    }

    fn columns(&self, width: usize) -> [usize; 4] {
        let room = width.saturating_sub(LEAD + 3 * GAP);
        let [modest, rest @ ..] = self.wants;
        let mut given = share(modest, room);
        for wanted in rest {
            for column in 0..4 {
                // Widen a column only if all of its values then fit. Otherwise the space is left for the notes.
                let others = given.iter().sum::<usize>() - given[column];
                if others + wanted[column] + "  drift".len() <= room {
                    given[column] = wanted[column];
                }
            }
        }
        if !self.detail.present[2] {
            given[1 + REFRESHED] += room - given.iter().sum::<usize>();
        }
        given
    }

    /// The line under the heading that says `(gone)` or `(removed)` for the state that no longer has the object.
    pub fn losses(&self, width: usize) -> Option<Line> {
        let [label, previous, refreshed, _] = self.columns(width);
        let (word, indent) = match self.detail.present {
            [true, false, _] => (Line::of(Role::Drift, "(gone)"), previous + GAP),
            [_, true, false] => (Line::of(Role::Delete, REMOVED), previous + refreshed + 2 * GAP),
            _ => return None,
        };
        Some(word.indented(LEAD + label + GAP + indent))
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
        let (label, note) = (sign(row).followed_by(row.label.clone()), note(row));
        let indent = LEAD + label_width + GAP;
        let in_columns = if is_unchanged(row) {
            Some((
                Line::default(),
                row.cells.iter().rfind(|it| !it.is_empty()).cloned().unwrap_or_default(),
            ))
        } else {
            side_by_side(row, widths, width.saturating_sub(indent))
        };
        let Some((before, last)) = in_columns else {
            return wrap(&beside(label, note), width)
                .into_iter()
                .chain(stacked(row, width))
                .collect();
        };
        // Notes keep to the right edge, where they can't be taken for a value.
        let note_at = width.saturating_sub(note.width());
        let note_fits = note.is_empty() || indent + before.width() + last.width() + GAP <= note_at;
        let edge = if is_unchanged(row) || !row.cells[2].is_empty() {
            width
        } else {
            indent + widths[0] + GAP + widths[1]
        };
        if row.label.width() > label_width {
            let values = hanging(&before.indented(indent), &last, edge);
            return wrap(&beside(label, note), width).into_iter().chain(values).collect();
        }
        let mut lines = hanging(&label.padded(indent).followed_by(before), &last, edge);
        if note_fits {
            lines[0] = std::mem::take(&mut lines[0]).padded(note_at).followed_by(note);
        } else {
            let note = Line::of(Role::Muted, "↑ ").followed_by(note);
            lines.extend(wrap(&note.indented(note_at.saturating_sub(2)), width));
        }
        lines
    }
}

/// What forces a replacement comes first, and what only becomes unknown or changes form last.
fn importance(row: &Row) -> u8 {
    if row.forces_replacement {
        return 0;
    }
    match (row.action, row.drift) {
        (Action::NoOp, Drift::None) => 4,
        (Action::NoOp, Drift::Noise) => 3,
        (_, Drift::None | Drift::Noise)
            if row.cells[2].0.iter().map(Segment::role).eq([Role::Unknown]) =>
        {
            2
        }
        _ => 1,
    }
}

fn is_unchanged(row: &Row) -> bool {
    row.action == Action::NoOp && row.drift == Drift::None
}

/// Whether the value is the refreshed one again. Masked values look alike even when they differ, so the text
/// alone can't tell.
fn repeats(row: &Row, column: usize) -> bool {
    let stayed = [row.drift == Drift::None, false, row.action == Action::NoOp][column];
    stayed && row.cells[column] == row.cells[REFRESHED] && !row.cells[column].is_empty()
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
    Line::joined([first, second], &" ".repeat(GAP))
}

/// The columns before the last value, and that value. `None` if one would be cut.
fn side_by_side(row: &Row, widths: [usize; 3], room: usize) -> Option<(Line, Line)> {
    let cell = |column: usize| match (repeats(row, column), &row.cells[column]) {
        (true, cell) if cell.width() <= widths[column] => cell.clone().tinted(Role::Muted),
        (true, _) => Line::of(Role::Muted, SAME),
        (false, cell) => cell.clone(),
    };
    let last = row.cells.iter().rposition(|it| !it.is_empty()).unwrap_or(0);
    let before = (0..last).try_fold(Line::default(), |line, column| {
        let cell = Some(cell(column)).filter(|it| it.width() <= widths[column])?;
        Some(line.followed_by(cell.padded(widths[column] + GAP)))
    })?;
    let room = if last == 2 { room.saturating_sub(before.width()) } else { widths[last] };
    let last = cell(last);
    (last.width().min(WRAPS_IN) <= room).then_some((before, last))
}

fn stacked(row: &Row, width: usize) -> impl Iterator<Item = Line> {
    let shown = (0..3).filter(|&it| !row.cells[it].is_empty() && !repeats(row, it));
    shown.flat_map(move |column| {
        let title = Line::of(Role::Muted, format!("    {:<10} ", TITLES[column]));
        hanging(&title, &row.cells[column], width)
    })
}
