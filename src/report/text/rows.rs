//! A diff's rows as lines, each with its sign in the first column.

use crate::planner::plan::Action;
use crate::report::diff::{Difference, Leaf};
use crate::report::{Line, Role, words};

/// Values are aligned after the longest label that is no wider than this.
const ALIGNED_LABEL: usize = 40;
/// The width to which an old value is cut when the new one is unknown.
const SUPERSEDED_WIDTH: usize = 40;
/// If at least this many attributes only become unknown, they are listed together on one line.
const FOLDED_UNKNOWNS: usize = 3;
const FOLDED_WIDTH: usize = 72;

/// An object's diff in the order a reviewer needs: attributes that force replacement first, and those that only become
/// unknown last.
pub fn of_object(leaves: Vec<Leaf>, width: usize) -> Vec<Line> {
    let awaits = |it: &Leaf| {
        let was_blank =
            matches!(it.cells[1].to_string().as_str(), "" | "null" | "[]" | "{}" | "\"\"");
        was_blank && is_unknown(&it.cells[2]) && it.note.is_empty() && it.path.0.len() == 1
    };
    let folds = leaves.iter().filter(|it| awaits(it)).count() >= FOLDED_UNKNOWNS;
    let (folded, mut leaves): (Vec<_>, Vec<_>) =
        leaves.into_iter().partition(|it| folds && awaits(it));
    leaves.sort_by_key(|it| !it.forces_replacement);
    let mut lines = lines(&leaves, width);
    let mut line = signed(Action::Create).with(Role::Unknown, "known after apply:");
    for (index, Leaf { label, .. }) in folded.into_iter().enumerate() {
        line.push(Role::Muted, if index == 0 { "" } else { "," });
        if line.width() + label.width() + 2 > width.max(FOLDED_WIDTH) {
            lines.push(std::mem::replace(&mut line, signed(Action::Create).padded(3)));
        }
        line = line.with(Role::Plain, " ").followed_by(label);
    }
    if folds {
        lines.push(line);
    }
    lines
}

/// One row with no sign in front, for where there is only a line: `retention_in_days 365 → 1`, `tags.Owner + "me"`.
pub fn brief(leaf: &Leaf) -> Line {
    words::change_line(&leaf.full_label(), leaf.action, &leaf.cells[1], &leaf.cells[2])
}

fn is_unknown(cell: &Line) -> bool {
    matches!(&cell.0[..], [only] if only.role() == Role::Unknown)
}

/// Draws each row as a change from its second version to its third. A change wider than `width` takes two lines.
pub fn lines(leaves: &[Leaf], width: usize) -> Vec<Line> {
    let labels = leaves.iter().filter(|it| it.line.is_none()).map(|it| it.label.width());
    let label_width = labels.filter(|width| *width <= ALIGNED_LABEL).max().unwrap_or(0);
    let mut lines = Vec::new();
    for run in leaves.chunk_by(|a, b| a.line.is_some() && b.line.is_some() && a.label == b.label) {
        match run {
            [leaf] if leaf.line.is_none() => value(leaf, label_width, width, &mut lines),
            _ => text(run, &mut lines),
        }
    }
    lines
}

fn signed(action: Action) -> Line {
    Line::of(words::action_role(action), format!("{} ", words::glyph(action)))
}

fn noted(line: Line, note: &Line) -> Line {
    if note.is_empty() { line } else { line.with(Role::Muted, "  # ").followed_by(note.clone()) }
}

fn value(leaf: &Leaf, label_width: usize, width: usize, lines: &mut Vec<Line>) {
    let [_, before, after] = leaf.cells.clone();
    let lead = |action| {
        signed(action).followed_by(leaf.label.clone().padded(label_width)).with(Role::Muted, " = ")
    };
    let line = match leaf.action {
        Action::Delete => lead(Action::Delete).followed_by(before),
        Action::Update if leaf.change == Difference::None => {
            lead(Action::Update).followed_by(after)
        }
        Action::Update if leaf.change == Difference::Noise && !leaf.note.is_empty() => {
            signed(Action::Update).followed_by(leaf.label.clone())
        }
        Action::Update => {
            let is_unknown = is_unknown(&after);
            let before = if is_unknown { before.cut(SUPERSEDED_WIDTH) } else { before };
            let (before, after) = (before.tinted(Role::Delete), after.tinted(Role::Create));
            if is_unknown && width > 0
                || lead(Action::Update).width() + before.width() + after.width() + 3 <= width
            {
                lead(Action::Update).followed_by(before).with(Role::Muted, " → ").followed_by(after)
            } else {
                lines.push(lead(Action::Delete).followed_by(before));
                lead(Action::Create).followed_by(after)
            }
        }
        action => lead(action).followed_by(after),
    };
    lines.push(noted(line, &leaf.note));
}

/// The changed lines of one string, under its name.
fn text(leaves: &[Leaf], lines: &mut Vec<Line>) {
    let Some(first) = leaves.first() else { return };
    let is_whole = leaves
        .iter()
        .enumerate()
        .all(|(index, it)| it.action == first.action && it.line == Some(index + 1));
    let action = if is_whole { first.action } else { Action::Update };
    let shared = Some(&first.note).filter(|note| leaves.iter().all(|it| it.note == **note));
    let heading = signed(action).followed_by(first.label.clone()).with(Role::Muted, ":");
    lines.push(noted(heading, shared.unwrap_or(&Line::default())));
    let digits = leaves.iter().filter_map(|it| it.line).max().unwrap_or(0).to_string().len() + 2;
    for leaf in leaves {
        let mut add = |action, cell: &Line, note: &Line| {
            let number = format!("{:>digits$} │ ", leaf.line.unwrap_or(0));
            let line = signed(action).with(Role::Muted, number);
            lines.push(noted(
                line.followed_by(cell.clone().tinted(words::action_role(action))),
                note,
            ));
        };
        let none = Line::default();
        let note = if shared.is_some() { &none } else { &leaf.note };
        match leaf.action {
            Action::Delete => add(Action::Delete, &leaf.cells[1], note),
            Action::Update => {
                add(Action::Delete, &leaf.cells[1], &none);
                add(Action::Create, &leaf.cells[2], note);
            }
            action => add(action, &leaf.cells[2], note),
        }
    }
}
