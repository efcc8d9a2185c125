//! Positions in lists and texts that are taller than their pane.

use std::ops::Range;

use ratatui::layout::{Margin, Position, Rect};

use super::canvas::{Canvas, below, cells, wrap};
use crate::report::Line;
use crate::tui::keys::Command;

/// A selected row, and a window that follows it.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    top: usize,
    area: Rect,
}

impl Cursor {
    /// Rows kept in sight beyond the selected one.
    const MARGIN: usize = 2;

    /// Whether the command was a vertical movement.
    pub fn command(&mut self, command: Command, len: usize) -> bool {
        let moved = moved(self.index, command, self.area);
        self.index = moved.unwrap_or(self.index).min(len.saturating_sub(1));
        moved.is_some()
    }

    /// The rows to draw in `area`, which it remembers for paging and for the mouse.
    pub fn window(&mut self, area: Rect, len: usize) -> Range<usize> {
        let height = usize::from(area.height);
        let margin = Self::MARGIN.min(height.saturating_sub(1) / 2);
        self.area = area;
        self.index = self.index.min(len.saturating_sub(1));
        self.top = (self.top.max((self.index + margin + 1).saturating_sub(height)))
            .min(self.index.saturating_sub(margin))
            .min(len.saturating_sub(height));
        self.top..len.min(self.top + height)
    }

    pub fn row_at(&self, at: Position, len: usize) -> Option<usize> {
        let row = self.area.contains(at).then(|| self.top + usize::from(at.y - self.area.y));
        row.filter(|&row| row < len)
    }
}

/// A window on a text, with no selection.
#[derive(Clone, Debug, Default)]
pub struct Scroll {
    pub top: usize,
    area: Rect,
}

impl Scroll {
    /// Whether the command was a vertical movement. The next draw keeps it within the text.
    pub fn command(&mut self, command: Command) -> bool {
        let Some(top) = moved(self.top, command, self.area) else { return false };
        self.top = top;
        true
    }

    /// The rows to draw in `area`.
    pub fn window(&mut self, area: Rect, len: usize) -> Range<usize> {
        let height = usize::from(area.height);
        self.area = area;
        self.top = self.top.min(len.saturating_sub(height));
        self.top..len.min(self.top + height)
    }

    /// Draws the visible lines inside a pane, and a scrollbar on its edge.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, inner: Rect, lines: &[Line]) {
        let window = self.window(inner, lines.len());
        canvas.lines(inner.inner(Margin::new(1, 0)), &lines[window]);
        canvas.scrollbar(inner, self.top, lines.len());
    }
}

/// A window on entries of any height. It lays out only those in sight, so their number doesn't matter.
#[derive(Clone, Debug, Default)]
pub struct Pager {
    entry: usize,
    /// Lines from the start of `entry`. It may lie outside the entry until the next draw.
    offset: isize,
    /// Each entry in sight and how many rows it has there, as of the last draw.
    visible: Vec<(usize, usize)>,
    area: Rect,
}

impl Pager {
    /// The topmost entry in sight, as of the last draw.
    pub fn first(&self) -> usize {
        self.entry
    }

    /// The entries in sight and their rows, as of the last draw.
    pub fn visible(&self) -> impl Iterator<Item = (usize, Rect)> {
        let mut rest = self.area;
        let placed = self.visible.iter().map(move |&(entry, rows)| {
            let place = Rect { height: cells(rows).min(rest.height), ..rest };
            rest = below(rest, place.height);
            (entry, place)
        });
        placed.filter(|it| !it.1.is_empty())
    }

    /// Whether the command was a vertical movement.
    pub fn command(&mut self, command: Command) -> bool {
        match command {
            Command::Top => (self.entry, self.offset) = (0, 0),
            Command::Bottom => (self.entry, self.offset) = (usize::MAX, 0),
            _ => match distance(command, self.area) {
                Some(lines) => self.offset = self.offset.saturating_add(lines),
                None => return false,
            },
        }
        true
    }

    /// Draws inside a pane. `layout` gives the lines of an entry at a width.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas<'_>,
        inner: Rect,
        count: usize,
        layout: impl Fn(usize, usize) -> Vec<Line>,
    ) {
        self.area = inner;
        let text = inner.inner(Margin::new(1, 0));
        let height = usize::from(inner.height);
        let layout = |entry| layout(entry, text.width.into());
        let (mut lines, mut end) = self.gather(count, height, &layout);
        if lines.len() < height && (self.entry, self.offset) != (0, 0) {
            self.offset -= (height - lines.len()).cast_signed();
            (lines, end) = self.gather(count, height, &layout);
        }
        canvas.lines(text, &lines);
        // Entries out of sight count as a line each.
        let top = self.entry + self.offset.unsigned_abs();
        canvas.scrollbar(inner, top, top + lines.len() + (count - end));
    }

    /// Normalises `entry` and `offset`, then returns the lines from that position and the index of the first entry
    /// after them.
    fn gather(
        &mut self,
        count: usize,
        height: usize,
        layout: &impl Fn(usize) -> Vec<Line>,
    ) -> (Vec<Line>, usize) {
        self.entry = self.entry.min(count);
        while self.offset < 0 && self.entry > 0 {
            self.entry -= 1;
            self.offset += layout(self.entry).len().cast_signed();
        }
        let mut skip = self.offset.max(0).unsigned_abs();
        let (mut lines, mut next) = (Vec::new(), self.entry);
        self.visible.clear();
        while next < count && lines.len() < height {
            let (entry, before) = (layout(next), lines.len());
            next += 1;
            if !lines.is_empty() {
                lines.extend(entry);
            } else if skip < entry.len() {
                lines.extend(entry.into_iter().skip(skip));
            } else {
                (self.entry, skip) = (next, skip - entry.len());
            }
            self.visible.push((next - 1, lines.len() - before));
        }
        self.offset = if self.entry == count { 0 } else { skip.cast_signed() };
        (lines, next)
    }

    /// Draws lines, wrapped.
    pub fn draw_text(&mut self, canvas: &mut Canvas<'_>, inner: Rect, lines: &[Line]) {
        self.draw(canvas, inner, lines.len(), |index, width| wrap(&lines[index], width));
    }
}

fn moved(from: usize, command: Command, area: Rect) -> Option<usize> {
    match command {
        Command::Top => Some(0),
        Command::Bottom => Some(usize::MAX),
        _ => distance(command, area).map(|rows| from.saturating_add_signed(rows)),
    }
}

fn distance(command: Command, area: Rect) -> Option<isize> {
    let page = usize::from(area.height).max(2).cast_signed();
    Some(match command {
        Command::Up => -1,
        Command::Down => 1,
        Command::HalfPageUp => -page / 2,
        Command::HalfPageDown => page / 2,
        Command::PageUp => 1 - page,
        Command::PageDown => page - 1,
        _ => return None,
    })
}
