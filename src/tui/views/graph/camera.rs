//! Which part of the picture the window shows.

use ratatui::layout::{Position, Rect};

use super::geometry::{Area, Point, Size};

/// Kept clear around the picture, and around what the camera follows, in columns and rows.
const PADDING: (isize, isize) = (1, 0);
const MARGIN: (isize, isize) = (5, 1);

#[derive(Clone, Copy, Debug, Default)]
pub struct Camera {
    /// The picture's cell at the window's corner. It is negative while a small picture is centred.
    x: isize,
    y: isize,
    pub window: Rect,
}

impl Camera {
    pub fn pan(&mut self, columns: isize, rows: isize) {
        self.x += columns;
        self.y += rows;
    }

    /// Moves with something that a new layout has moved, so that it keeps its place on screen.
    pub fn track(&mut self, from: Point, to: Point) {
        self.pan(
            to.x.cast_signed() - from.x.cast_signed(),
            to.y.cast_signed() - from.y.cast_signed(),
        );
    }

    /// Brings as much of `area` into sight as fits, from its top left corner on.
    pub fn show(&mut self, area: Area) {
        self.x = include(self.x, self.window.width, area.x, area.width, MARGIN.0);
        self.y = include(self.y, self.window.height, area.y, area.height, MARGIN.1);
    }

    pub fn stay_on(&mut self, picture: Size) {
        self.x = confine(self.x, self.window.width, picture.width, PADDING.0);
        self.y = confine(self.y, self.window.height, picture.height, PADDING.1);
    }

    pub fn viewport(&self) -> Area {
        let cut = |start: isize, length: u16| {
            let first = start.max(0).unsigned_abs();
            (first, usize::from(length).saturating_add_signed(start).saturating_sub(first))
        };
        let ((x, width), (y, height)) =
            (cut(self.x, self.window.width), cut(self.y, self.window.height));
        Area { x, y, width, height }
    }

    pub fn on_screen(&self, at: Point) -> Option<Position> {
        let x =
            u16::try_from(at.x.cast_signed() - self.x).ok().filter(|&x| x < self.window.width)?;
        let y =
            u16::try_from(at.y.cast_signed() - self.y).ok().filter(|&y| y < self.window.height)?;
        Some(Position::new(self.window.x + x, self.window.y + y))
    }

    pub fn in_picture(&self, at: Position) -> Option<Point> {
        let x = usize::from(at.x.checked_sub(self.window.x)?).checked_add_signed(self.x)?;
        let y = usize::from(at.y.checked_sub(self.window.y)?).checked_add_signed(self.y)?;
        self.window.contains(at).then_some(Point { x, y })
    }
}

/// What is near scrolls in; what is out of sight lands in the middle, with its surroundings.
fn include(offset: isize, window: u16, start: usize, length: usize, margin: isize) -> isize {
    let window = usize::from(window).cast_signed();
    let (start, length) = (start.cast_signed(), length.cast_signed().min(window));
    let spare = (window - length) / 2;
    if start + length + spare < offset || start - spare > offset + window {
        return start - spare;
    }
    let margin = margin.min(spare);
    offset.max(start + length + margin - window).min(start - margin)
}

fn confine(offset: isize, window: u16, picture: usize, padding: isize) -> isize {
    match picture.cast_signed() - usize::from(window).cast_signed() {
        excess @ ..=0 => excess / 2,
        excess => offset.clamp(-padding, excess + padding),
    }
}
