//! Positions in lists and texts that are taller than their pane.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use super::canvas::Canvas;
use super::keys::Command;
use crate::report::Line;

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
        moved(self.top, command, self.area).map(|top| self.top = top).is_some()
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
        canvas.lines(inner.inner(ratatui::layout::Margin::new(1, 0)), &lines[window]);
        canvas.scrollbar(inner, self.top, lines.len());
    }
}

fn moved(from: usize, command: Command, area: Rect) -> Option<usize> {
    let page = usize::from(area.height).max(2);
    Some(match command {
        Command::Up => from.saturating_sub(1),
        Command::Down => from.saturating_add(1),
        Command::HalfPageUp => from.saturating_sub(page / 2),
        Command::HalfPageDown => from.saturating_add(page / 2),
        Command::PageUp => from.saturating_sub(page - 1),
        Command::PageDown => from.saturating_add(page - 1),
        Command::Top => 0,
        Command::Bottom => usize::MAX,
        _ => return None,
    })
}
