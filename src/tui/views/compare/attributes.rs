//! The attributes of one row on both sides.

use ratatui::layout::{Margin, Rect};

use super::pair::Pair;
use crate::base::diagnostic::Diagnostic;
use crate::report::compare::SideName;
use crate::report::compare::{self, AttributeRow, RowAddress};
use crate::report::words::plural;
use crate::report::{Line, Role, diagnostics};
use crate::tui::keys::Command;
use crate::tui::selection::Selection;
use crate::tui::widgets::canvas::{Canvas, below, cells, fit, hanging, wrap, wrap_all};
use crate::tui::widgets::screens::key_hints;
use crate::tui::widgets::scroll::Pager;

const RULE: &str = " │ ";
/// The most errors that a side's column shows.
const ERRORS: usize = 5;

pub struct Attributes {
    title: Line,
    names: [SideName; 2],
    rows: Vec<AttributeRow>,
    widest_label: usize,
    /// For a side that lacks the object, the reason, which is shown in place of its values.
    absent: [Vec<Line>; 2],
    caption: Line,
}

impl Attributes {
    pub fn of(pair: &Pair, row: usize, show_same: bool) -> Self {
        let subject = &pair.comparison.rows[row];
        let mut rows = compare::attributes(pair.plans(), &subject.subject, &pair.mask);
        let same = rows.iter().filter(|it| it.same).count();
        // Equal attributes are hidden only if some differ; otherwise the pane would be empty.
        let can_hide = same > 0 && same < rows.len();
        rows.retain(|it| !it.same || show_same || !can_hide);
        let toggle =
            key_hints(&[(Command::ToggleUnchanged, if show_same { "hides" } else { "shows" })]);
        let caption = Line::of(Role::Muted, format!("{} the same: ", plural(same, "attribute")))
            .followed_by(toggle);
        let absent = [0, 1].map(|side| match &subject.cells[side] {
            cell if cell.in_planned_state => Vec::new(),
            cell => {
                let state = if cell.summary.is_empty() { &cell.status } else { &cell.summary };
                [state.clone()].into_iter().chain(errors(pair, side, &subject.subject)).collect()
            }
        });
        Self {
            title: Line::of(Role::Heading, &pair.addresses[row]),
            names: pair.names(),
            widest_label: rows.iter().map(|it| it.label.width()).max().unwrap_or(0),
            caption: if can_hide { caption } else { Line::default() },
            rows,
            absent,
        }
    }

    /// For the clipboard: a line for each attribute, with tabs between the columns.
    pub fn text(&self) -> String {
        let heading = format!("{}\t{}\t{}", self.title, self.names[0].word(), self.names[1].word());
        let rows =
            self.rows.iter().map(|it| format!("{}\t{}\t{}", it.label, it.cells[0], it.cells[1]));
        [heading].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, pager: &mut Pager, focused: bool) {
        let inner = canvas.detail_pane(area, &self.title, focused);
        canvas.caption(area, &self.caption);
        let text = inner.inner(Margin::new(1, 0));
        let room = usize::from(text.width).saturating_sub(2 * RULE.chars().count());
        let label = (self.widest_label + 2).min(room / 3);
        let widths = [label, (room - label) / 2, (room - label) / 2];
        let [left, right] =
            self.names.each_ref().map(|it| vec![Line::of(Role::Heading, it.heading())]);
        canvas.lines(text, &side_by_side([Vec::new(), left, right], widths));
        let (inner, text) = (below(inner, 1), below(text, 1));
        let absent = [0, 1].map(|side| wrap_all(&self.absent[side], widths[side + 1]));
        let rule = side_by_side([vec![Line::default()], Vec::new(), Vec::new()], widths);
        canvas
            .lines(text, rule.iter().cycle().take(absent.iter().map(Vec::len).max().unwrap_or(0)));
        pager
            .draw(canvas, inner, self.rows.len(), |index, _| self.lines(&self.rows[index], widths));
        let mut x = label;
        for (lines, width) in absent.iter().zip(&widths[1..]) {
            x += RULE.chars().count();
            let column = Rect { x: text.x.saturating_add(cells(x)), width: cells(*width), ..text };
            x += width;
            canvas.lines(column.intersection(text), lines);
        }
    }

    fn lines(&self, row: &AttributeRow, widths: [usize; 3]) -> Vec<Line> {
        let (sign, label) = if row.same {
            ("  ", row.label.clone().tinted(Role::Muted))
        } else if self.absent.iter().any(|it| !it.is_empty()) {
            // There is nothing for it to differ from.
            ("  ", row.label.clone())
        } else {
            ("≠ ", row.label.clone())
        };
        let [left, right] = [0, 1].map(|side| match (self.absent[side].is_empty(), row.same) {
            (false, _) => Vec::new(),
            (true, true) => wrap(&row.cells[side].clone().tinted(Role::Muted), widths[side + 1]),
            (true, false) => wrap(&row.cells[side], widths[side + 1]),
        });
        side_by_side(
            [hanging(&Line::of(Role::Warning, sign), &label, widths[0]), left, right],
            widths,
        )
    }
}

/// The errors about this object or, if there are none, those of its side's plan. Source excerpts are left out, as a
/// column is too narrow.
fn errors(pair: &Pair, side: usize, subject: &RowAddress) -> Vec<Line> {
    let (all, address) =
        (&pair.comparison.sides[side].errors, Selection::from(subject).to_string());
    let is_own = |it: &Diagnostic| it.address.as_ref() == Some(&address);
    let has_own = all.iter().any(is_own);
    let lines = all.iter().filter(|it| !has_own || is_own(it)).take(ERRORS).flat_map(|it| {
        let detail = it.detail.lines().map(|line| Line::of(Role::Plain, line));
        [diagnostics::headline(it)].into_iter().chain(detail)
    });
    lines.collect()
}

fn side_by_side(columns: [Vec<Line>; 3], widths: [usize; 3]) -> Vec<Line> {
    let height = columns.iter().map(Vec::len).max().unwrap_or(0);
    let line = |index| {
        let [label, left, right] =
            [0, 1, 2].map(|it| fit(columns[it].get(index).unwrap_or(&Line::default()), widths[it]));
        label.with(Role::Muted, RULE).followed_by(left).with(Role::Muted, RULE).followed_by(right)
    };
    (0..height).map(line).collect()
}
