//! Pushes boxes and upright lines to the left, each as far as those on its own rows allow.
//!
//! Whatever shares a row keeps its order, so no line is crossed or joined anew; and a wide box, such as an open
//! module, makes room only for what is beside it, not for its whole column.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Piece {
    pub rows: Range<usize>,
    pub width: usize,
    /// Blank columns kept on its left, unless nothing is there.
    pub clearance: usize,
    /// Whether it has no incoming edge. Such a piece moves right, next to what it leads to.
    pub floats: bool,
}

/// The left column of each piece. They are given from left to right.
pub fn lefts(pieces: &[Piece]) -> Vec<usize> {
    let mut skyline = Skyline::default();
    let place = |piece: &Piece| {
        let left = skyline.take(&piece.rows).max().map_or(0, |edge| edge + piece.clearance);
        skyline.put(&piece.rows, left + piece.width);
        left
    };
    let mut lefts: Vec<usize> = pieces.iter().map(place).collect();

    let mut skyline = Skyline::default();
    for (piece, left) in pieces.iter().zip(&mut lefts).rev() {
        let edge = skyline.take(&piece.rows).min();
        if piece.floats
            && let Some(edge) = edge
        {
            *left = edge.saturating_sub(piece.width).max(*left);
        }
        skyline.put(&piece.rows, left.saturating_sub(piece.clearance));
    }
    lefts
}

/// For runs of rows, by their first: the row after them, and the column that they are filled to.
#[derive(Default)]
struct Skyline(BTreeMap<usize, (usize, usize)>);

impl Skyline {
    /// Removes what covers these rows, and gives its columns.
    fn take(&mut self, rows: &Range<usize>) -> impl Iterator<Item = usize> + use<> {
        self.split(rows.start);
        self.split(rows.end);
        let runs = self.0.extract_if(rows.clone(), |_, _| true);
        runs.map(|(_, (_, column))| column).collect::<Vec<_>>().into_iter()
    }

    fn put(&mut self, rows: &Range<usize>, column: usize) {
        self.0.insert(rows.start, (rows.end, column));
    }

    fn split(&mut self, row: usize) {
        if let Some((_, run)) = self.0.range_mut(..row).next_back().filter(|(_, run)| run.0 > row) {
            let rest = *run;
            run.0 = row;
            self.0.insert(row, rest);
        }
    }
}
