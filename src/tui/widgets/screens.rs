//! What the views share: the screens that stand in for content, and a few kinds of line.

use ratatui::layout::{Constraint, Layout, Rect};

use super::canvas::{Canvas, fit};
use crate::planner::plan::{Mode, Snapshot};
use crate::report::words::{Badge, badge_line};
use crate::report::{Line, Role};
use crate::tui::keys::{Command, key_of};

/// The least that a detail pane needs beside a list.
const DETAIL_CELLS: u16 = 60;
const BAR_CELLS: usize = 40;
const ACTIVE_ROWS: usize = 5;

/// The places of a list and of the detail of its selected row. They are side by side if the list can have `least_width`.
pub fn split(area: Rect, least_width: u16, list_height: u16, in_detail: bool) -> [Rect; 2] {
    if area.width >= least_width + DETAIL_CELLS {
        let list = Constraint::Length((area.width / 11 * 5).clamp(least_width, 84));
        return area.layout(&Layout::horizontal([list, Constraint::Fill(1)]));
    }
    let most = match (area.height, in_detail) {
        (..14, true) => 0,
        (..14, false) => area.height,
        (_, true) => 4,
        (height, false) => height / 2 + 1,
    };
    area.layout(&Layout::vertical([Constraint::Length(list_height.min(most)), Constraint::Fill(1)]))
}

pub fn loading(canvas: &mut Canvas<'_>, area: Rect, mode: Mode, progress: &Snapshot) {
    waiting(canvas, area, &format!("Planning in {mode} mode"), progress);
}

pub fn waiting(canvas: &mut Canvas<'_>, area: Rect, heading: &str, progress: &Snapshot) {
    let (done, expected) = progress.reads.unwrap_or((progress.done, progress.expected));
    let filled = (BAR_CELLS * done).checked_div(expected).unwrap_or(0);
    let bar = Line::of(Role::Accent, "━".repeat(filled))
        .with(Role::Muted, "─".repeat(BAR_CELLS.saturating_sub(filled)));
    let mut lines = vec![
        Line::of(Role::Heading, heading),
        Line::default(),
        bar,
        Line::of(Role::Plain, progress_text(progress)),
        Line::default(),
    ];

    let mut blocks: Vec<String> =
        progress.active.iter().map(|it| it.instance.path().to_string()).collect();
    blocks.dedup();
    let active = blocks.into_iter().map(|it| Line::of(Role::Muted, it));
    let rows = active.chain(std::iter::repeat(Line::default())).take(ACTIVE_ROWS);
    lines.extend(rows.map(|line| fit(&line, BAR_CELLS)));
    lines.push(Line::default());
    lines.push(
        Line::of(Role::Muted, "Nothing is applied or locked. ")
            .followed_by(key_hints(&[(Command::Quit, "quits")])),
    );
    canvas.notice(area, &lines);
}

/// `Planning 12/40`, or `reading 12 of 40` once it waits for the cloud.
pub fn progress_text(progress: &Snapshot) -> String {
    if let Some((done, total)) = progress.reads {
        return format!("reading {done} of {total}");
    }
    let phase = if progress.phase.is_empty() { "Loading" } else { progress.phase };
    match progress.expected {
        0 => format!("{phase}…"),
        expected => format!("{phase} {}/{expected}", progress.done),
    }
}

/// A heading, a sentence and what to press next.
pub fn empty_state(
    canvas: &mut Canvas<'_>,
    area: Rect,
    heading: &str,
    advice: &str,
    next: &[(Command, &str)],
) {
    let lines = [
        Line::of(Role::Heading, heading),
        Line::of(Role::Plain, advice),
        Line::default(),
        key_hints(next),
    ];
    canvas.notice(area, &lines);
}

/// Keys and what they would do: `r shows drift · 2 compares`.
pub fn key_hints(next: &[(Command, &str)]) -> Line {
    next.iter().fold(Line::default(), |line, (command, effect)| {
        let separator = if line.0.is_empty() { "" } else { " · " };
        line.with(Role::Muted, separator)
            .with(Role::Accent, key_of(*command))
            .with(Role::Muted, format!(" {effect}"))
    })
}

/// As many badges as fit, in order. The noise badge is left out, since too many rows have it.
pub fn badges(badges: &[Badge], room: usize) -> Line {
    let badges: Vec<Badge> = badges.iter().copied().filter(|it| *it != Badge::Normalised).collect();
    let mut lines = (0..=badges.len()).rev().map(|count| badge_line(&badges[..count]));
    lines.find(|it| it.width() <= room).unwrap_or_default()
}

/// The width to take from a long address so that its first badge stays visible.
pub fn badge_room(badges: &[Badge]) -> usize {
    badges.iter().find(|it| **it != Badge::Normalised).map_or(0, |it| it.name().len() + 2)
}
