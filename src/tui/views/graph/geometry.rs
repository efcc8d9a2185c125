//! Cells of a picture, which may be far larger than a terminal's coordinates allow.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point {
    pub x: usize,
    pub y: usize,
}

impl Point {
    pub fn moved(self, by: Self) -> Self {
        Self { x: self.x + by.x, y: self.y + by.y }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub fn include(&mut self, area: Area) {
        self.width = self.width.max(area.right());
        self.height = self.height.max(area.bottom());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Area {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

impl Area {
    pub fn new(Point { x, y }: Point, Size { width, height }: Size) -> Self {
        Self { x, y, width, height }
    }

    pub fn corner(self) -> Point {
        Point { x: self.x, y: self.y }
    }

    /// The first column outside.
    pub fn right(self) -> usize {
        self.x + self.width
    }

    /// The first row outside.
    pub fn bottom(self) -> usize {
        self.y + self.height
    }

    pub fn moved(self, by: Point) -> Self {
        Self { x: self.x + by.x, y: self.y + by.y, ..self }
    }

    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let (right, bottom) = (self.right().max(other.right()), self.bottom().max(other.bottom()));
        Self { x, y, width: right - x, height: bottom - y }
    }

    pub fn contains(self, at: Point) -> bool {
        at.x >= self.x && at.x < self.right() && at.y >= self.y && at.y < self.bottom()
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.y < other.bottom()
            && other.y < self.bottom()
            && self.x < other.right()
            && other.x < self.right()
    }
}

/// A straight piece of an edge. Both ends are part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stroke {
    pub vertical: bool,
    /// Its column if it is upright, or else its row.
    pub line: usize,
    pub start: usize,
    pub end: usize,
}

impl Stroke {
    pub fn along(corners: &[Point]) -> Vec<Self> {
        let pairs = corners.iter().zip(corners.iter().skip(1)).filter(|(from, to)| from != to);
        pairs.map(|(from, to)| Self::between(*from.min(to), *from.max(to))).collect()
    }

    fn between(from: Point, to: Point) -> Self {
        if from.x == to.x {
            Self { vertical: true, line: from.x, start: from.y, end: to.y }
        } else {
            Self { vertical: false, line: from.y, start: from.x, end: to.x }
        }
    }

    pub fn point(self, along: usize) -> Point {
        if self.vertical {
            Point { x: self.line, y: along }
        } else {
            Point { x: along, y: self.line }
        }
    }

    pub fn area(self) -> Area {
        let (from, to) = (self.point(self.start), self.point(self.end));
        Area::new(from, Size { width: to.x - from.x + 1, height: to.y - from.y + 1 })
    }
}

/// Joins vertical strokes that overlap. Horizontal ones keep their ends, which tell a junction from a crossing.
pub fn merged(mut strokes: Vec<Stroke>) -> Vec<Stroke> {
    strokes.sort_unstable();
    strokes.dedup_by(|next, kept| {
        let joins = kept.vertical && kept.line == next.line && next.start <= kept.end;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins || next == kept
    });
    strokes
}
