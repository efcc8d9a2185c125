//! Draws the table of objects and outputs.

use ratatui::layout::Rect;

use super::TITLE;
use super::pair::Pair;
use crate::report::compare::{Cell, Row};
use crate::report::{Line, Role, diagnostics};
use crate::tui::keys::Command;
use crate::tui::widgets::address;
use crate::tui::widgets::canvas::{Canvas, below, cells, clip_name, fit, row, share};
use crate::tui::widgets::screens::{self, key_hints};
use crate::tui::widgets::scroll::Cursor;

/// The cursor, the sign of a difference and a space.
const LEAD: usize = 3;
const RULE: &str = " │ ";
/// From this width on, summaries line up.
const ROOMY_CELL: usize = 32;
/// Cut shorter than this, a summary says nothing.
const LEAST_SUMMARY: usize = 14;
/// Longer addresses are shortened to make room for values.
const MODEST_ADDRESS: usize = 52;

pub struct Rows<'a> {
    pub pair: &'a Pair,
    pub rows: &'a [usize],
    pub cursor: &'a mut Cursor,
    pub differences_only: bool,
    pub focused: bool,
}

impl Rows<'_> {
    /// The height that it needs to show every row, border included.
    pub fn height(&self) -> u16 {
        let rows = if self.rows.is_empty() { 4 } else { self.rows.len() };
        cells(rows + self.failures().len() + 3)
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let all = self.pair.comparison.rows.len();
        let Pair { differences, uncompared, .. } = *self.pair;
        let count = match uncompared {
            0 => format!("  {differences} of {all} differ"),
            _ if uncompared == all => "  one side is not planned".to_owned(),
            _ => format!(
                "  {differences} of {} differ · {uncompared} not planned on one side",
                all - uncompared
            ),
        };
        let inner = canvas.pane(
            area,
            &Line::of(Role::Heading, TITLE).with(Role::Muted, count),
            self.focused,
        );
        canvas.caption(
            area,
            &if self.differences_only {
                Line::of(Role::Warning, "Differences only: ")
                    .followed_by(key_hints(&[(Command::ToggleDifferences, "shows all")]))
            } else {
                Line::default()
            },
        );
        let failures = self.failures();
        canvas.lines(inner, &failures);
        let inner = below(inner, cells(failures.len()));
        let widths = self.widths(inner.width.into());
        self.draw_heading(canvas, row(inner, 0), widths);
        let inner = below(inner, 1);
        let window = self.cursor.window(inner, self.rows.len());
        canvas.scrollbar(inner, window.start, self.rows.len());
        for (area, place) in inner.rows().zip(window) {
            let is_current = place == self.cursor.index;
            let (row, differs) =
                (&self.pair.comparison.rows[self.rows[place]], self.rows[place] < differences);
            canvas.line(area, &line(row, widths, is_current, differs));
            if is_current {
                canvas.highlight(area, self.focused);
            }
        }
        if self.rows.is_empty() {
            self.draw_nothing(canvas, inner);
        }
    }

    fn draw_nothing(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let another = (Command::PickOtherMode, "picks another mode");
        let (heading, advice, next) = match (self.pair.comparison.rows.len(), self.pair.differences)
        {
            (0, _) => ("Nothing to compare", "Neither side has an object or an output.", another),
            (_, 0) if self.differences_only && self.pair.uncompared > 0 => {
                ("Nothing to compare", "One side failed before it planned these.", another)
            }
            (_, 0) if self.differences_only => {
                ("No differences", "Both sides plan the same state.", another)
            }
            _ => ("Nothing matches", "No address fits the filter.", (Command::Back, "clears it")),
        };
        screens::empty_state(canvas, area, heading, advice, &[next]);
    }

    fn failures(&self) -> Vec<Line> {
        let failures = self.pair.comparison.sides.iter().filter_map(|side| {
            let error = diagnostics::headline(side.errors.first()?);
            Some(
                Line::of(Role::Error, format!(" {} failed. ", side.name.heading()))
                    .followed_by(error),
            )
        });
        failures.collect()
    }

    /// The widths of the address and the two cells. The address gets its width first, up to two fifths of the row.
    fn widths(&self, width: usize) -> [usize; 3] {
        let room = width.saturating_sub(LEAD + 2 * RULE.chars().count() + 1);
        let [label, left, right] = self.pair.natural;
        let wanted = [left, right].map(|it| it.max(ROOMY_CELL));
        let most =
            (room * 2 / 5).min(MODEST_ADDRESS).max(room.saturating_sub(wanted[0] + wanted[1]));
        let label = label.min(most);
        let [left, right] = share(wanted, room - label);
        [label, left + (room - label - left - right) / 2, right + (room - label - left - right) / 2]
    }

    fn draw_heading(&self, canvas: &mut Canvas<'_>, area: Rect, [label, widths @ ..]: [usize; 3]) {
        let mut rest = canvas.line(area, &fit(&Line::default(), LEAD + label));
        for (side, width) in self.pair.comparison.sides.iter().zip(widths) {
            rest = canvas.line(rest, &Line::of(Role::Muted, RULE));
            let name = Line::of(Role::Heading, side.name.heading());
            let counted = name.clone().with(Role::Plain, " ").followed_by(side.counts.clone());
            rest = canvas
                .line(rest, &fit(if counted.width() <= width { &counted } else { &name }, width));
        }
    }
}

fn line(
    row: &Row,
    [label_width, widths @ ..]: [usize; 3],
    is_current: bool,
    differs: bool,
) -> Line {
    let badge = screens::badge_room(&row.badges);
    let room = label_width.saturating_sub(badge).max(label_width / 2);
    let label = Line::of(Role::Plain, address::cut(&row.label.to_string(), room));
    let label = if row.same { label.tinted(Role::Muted) } else { label };
    let badges = screens::badges(&row.badges, label_width.saturating_sub(label.width() + 1));
    let label = fit(&label, label_width - badges.width()).followed_by(badges);
    let lead = Line::of(Role::Accent, if is_current { "▶" } else { " " })
        .with(Role::Warning, if differs { "≠ " } else { "  " });
    row.cells.iter().zip(widths).fold(lead.followed_by(label), |line, (it, width)| {
        let text = cell(it, width);
        let text = if row.same && it.status.width() == 0 { text.tinted(Role::Muted) } else { text };
        line.with(Role::Muted, RULE).followed_by(fit(&text, width))
    })
}

fn cell(cell: &Cell, width: usize) -> Line {
    let status = match cell.status.width() {
        0 => Line::default(),
        used if width < ROOMY_CELL => fit(&cell.status, used + 2),
        used => fit(&cell.status, Pair::STATUS_CELLS.max(used + 2)),
    };
    let room = width.saturating_sub(status.width());
    match (cell.summary.width() <= room, cell.in_planned_state, status.is_empty()) {
        (true, ..) => status.followed_by(cell.summary.clone()),
        (_, true, true) => clip_name(&cell.summary, room),
        (_, true, _) if room >= LEAST_SUMMARY => {
            // The word can go where the sign says the same.
            let (text, sign) = (cell.status.to_string(), cell.status.0[0].role());
            let short = text.split_once(' ').filter(|it| it.0.chars().count() == 1);
            let status = match short {
                Some((glyph, _)) if room < ROOMY_CELL => Line::of(sign, format!("{glyph} ")),
                _ => cell.status.clone().with(Role::Plain, "  "),
            };
            let room = width.saturating_sub(status.width());
            status.followed_by(clip_name(&cell.summary, room))
        }
        (_, false, true) => Line::of(Role::Muted, "absent"),
        _ => status,
    }
}
