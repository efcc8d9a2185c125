//! The overlay that explains keys and signs.

use crate::planner::plan::Action;
use crate::report::{Line, Role, words};
use crate::tui::keys::{self, Group, Scope};
use crate::tui::widgets::canvas::fit;
use crate::tui::widgets::overlay::Overlay;

/// The width of a column. Two fit in an overlay on an 80-column screen.
const COLUMN: usize = 37;

/// The view's own keys and the general ones, side by side.
pub fn keys(scope: Scope) -> Overlay {
    let (general, own): (Vec<_>, Vec<_>) =
        keys::groups(scope).partition(|it| it.scope == Scope::Everywhere);
    let mut columns = [own.into_iter().flat_map(group_lines).collect::<Vec<_>>(), Vec::new()];
    for lines in general.into_iter().rev().map(group_lines).chain([legend()]) {
        let shorter = usize::from(columns[1].len() <= columns[0].len());
        columns[shorter].extend(lines);
    }
    let rows = (0..columns[0].len().max(columns[1].len()) - 1).map(|row| {
        let [left, right] = columns.each_ref().map(|it| it.get(row).cloned().unwrap_or_default());
        fit(&left, COLUMN + 1).followed_by(right)
    });
    Overlay::text(Line::of(Role::Heading, "Help"), rows.collect())
}

fn group_lines(group: &Group) -> Vec<Line> {
    let width = group.bindings.iter().map(|it| it.keys.len()).max().unwrap_or(0);
    let bindings = group.bindings.iter().map(|it| {
        Line::of(Role::Accent, format!("{:<width$} ", it.keys)).with(Role::Plain, it.help)
    });
    section(group.title, bindings)
}

fn legend() -> Vec<Line> {
    use Action::{Create, Delete, DeleteThenCreate, Forget, Read, Update};
    let actions = [Create, Update, DeleteThenCreate, Delete, Read, Forget].map(|action| {
        Line::of(words::action_role(action), format!("{} ", words::glyph(action)))
            .with(Role::Plain, words::action_name(action))
    });
    section(
        "Signs",
        actions.into_iter().chain([Line::of(Role::Create, "✓ ").with(Role::Plain, "reviewed")]),
    )
}

fn section(title: &str, lines: impl Iterator<Item = Line>) -> Vec<Line> {
    [Line::of(Role::Heading, title)].into_iter().chain(lines).chain([Line::default()]).collect()
}
