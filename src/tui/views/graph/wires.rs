//! Turns the strokes in sight into line-drawing characters.

use super::geometry::{Area, Point, Stroke};

/// By the weights of the arms up, right, down and left, as digits in base three.
#[rustfmt::skip]
const GLYPHS: [char; 81] = [
    ' ', '╴', '╸', '╷', '╮', '┑', '╻', '┒', '┓',
    '╶', '─', '╾', '╭', '┬', '┭', '┎', '┰', '┱',
    '╺', '╼', '━', '┍', '┮', '┯', '┏', '┲', '┳',
    '╵', '╯', '┙', '│', '┤', '┥', '╽', '┧', '┪',
    '╰', '┴', '┵', '├', '┼', '┽', '┟', '╁', '╅',
    '┕', '┶', '┷', '┝', '┾', '┿', '┢', '╆', '╈',
    '╹', '┚', '┛', '╿', '┦', '┩', '┃', '┨', '┫',
    '┖', '┸', '┹', '┞', '╀', '╃', '┠', '╂', '╉',
    '┗', '┺', '┻', '┡', '╄', '╇', '┣', '╊', '╋',
];

const UP: usize = 0;
const RIGHT: usize = 1;
const DOWN: usize = 2;
const LEFT: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    #[default]
    None,
    Light,
    Heavy,
}

pub struct Wires {
    viewport: Area,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    arms: [Weight; 4],
    /// A level stroke ends here, so lines that meet here are joined.
    joint: bool,
}

impl Wires {
    pub fn new(viewport: Area) -> Self {
        Self { viewport, cells: vec![Cell::default(); viewport.width * viewport.height] }
    }

    /// Takes time for the cells in sight alone.
    pub fn add(&mut self, stroke: Stroke, origin: Point, weight: Weight) {
        let area = stroke.area().moved(origin);
        if !area.overlaps(self.viewport) {
            return;
        }
        for y in area.y.max(self.viewport.y)..area.bottom().min(self.viewport.bottom()) {
            for x in area.x.max(self.viewport.x)..area.right().min(self.viewport.right()) {
                let cell = &mut self.cells
                    [(y - self.viewport.y) * self.viewport.width + x - self.viewport.x];
                let arms = [y > area.y, x + 1 < area.right(), y + 1 < area.bottom(), x > area.x];
                for (arm, _) in cell.arms.iter_mut().zip(arms).filter(|(_, is_there)| *is_there) {
                    *arm = weight.max(*arm);
                }
                cell.joint |= !stroke.vertical && arms[LEFT] != arms[RIGHT];
            }
        }
    }

    pub fn weight(&self, at: Point) -> Weight {
        let index = || (at.y - self.viewport.y) * self.viewport.width + at.x - self.viewport.x;
        if self.viewport.contains(at) { self.cells[index()].weight() } else { Weight::None }
    }

    pub fn glyphs(&self) -> impl Iterator<Item = (Point, char, Weight)> {
        let drawn = self.cells.iter().enumerate().filter(|(_, it)| it.weight() != Weight::None);
        drawn.map(|(index, cell)| {
            let at = Point { x: index % self.viewport.width, y: index / self.viewport.width };
            (at.moved(self.viewport.corner()), cell.glyph(), cell.weight())
        })
    }
}

impl Cell {
    fn weight(self) -> Weight {
        self.arms.into_iter().max().unwrap_or_default()
    }

    fn glyph(self) -> char {
        let mut arms = self.arms;
        if arms[UP] == Weight::None && arms[DOWN] == Weight::None {
            // A line's last cell is filled, to touch the box there.
            (arms[LEFT], arms[RIGHT]) = (self.weight(), self.weight());
        } else if !self.joint && arms[LEFT] > arms[UP] {
            // Where lines only cross, the lighter passes under the other.
            (arms[UP], arms[DOWN]) = (Weight::None, Weight::None);
        } else if !self.joint {
            (arms[LEFT], arms[RIGHT]) = (Weight::None, Weight::None);
        }
        GLYPHS[arms.into_iter().fold(0, |index, arm| index * 3 + arm as usize)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(paths: &[(&[(usize, usize)], Weight)]) -> Vec<String> {
        let mut wires = Wires::new(Area { x: 0, y: 0, width: 5, height: 3 });
        for (corners, weight) in paths {
            let corners: Vec<_> = corners.iter().map(|&(x, y)| Point { x, y }).collect();
            for it in Stroke::along(&corners) {
                wires.add(it, Point::default(), *weight);
            }
        }
        let mut rows = [[' '; 5]; 3];
        for (at, glyph, _) in wires.glyphs() {
            rows[at.y][at.x] = glyph;
        }
        rows.iter().map(String::from_iter).collect()
    }

    #[test]
    fn a_crossing_looks_unlike_a_junction() {
        let bend = (&[(0, 0), (2, 0), (2, 2), (9, 2)][..], Weight::Light);
        assert_eq!(draw(&[bend, (&[(0, 1), (4, 1)], Weight::Light)]), ["──╮  ", "──│──", "  ╰──"]);
        assert_eq!(draw(&[bend, (&[(0, 1), (4, 1)], Weight::Heavy)]), ["──╮  ", "━━━━━", "  ╰──"]);
        let branch = (&[(0, 0), (2, 0), (2, 1), (4, 1)][..], Weight::Heavy);
        assert_eq!(draw(&[bend, branch]), ["━━┓  ", "  ┡━━", "  ╰──"]);
    }
}
