//! Routes edges through the gaps between columns, and so decides where each box starts.
//!
//! Slots with the same targets share one upright trunk. Two edges run along the same cells only where
//! that suggests no edge that isn't there.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::layers::Layers;
use super::pack::{self, Piece};
use super::{PORT, positions, post_order};
use crate::tui::views::graph::geometry::{Point, Size};

/// Up to this many trunks in a gap get a blank column between them.
const AIRY_TRACKS: usize = 5;

#[derive(Debug, Default)]
pub struct Routes {
    slots: Vec<Slot>,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    row: usize,
    left: usize,
    /// Zero for a lane.
    width: usize,
    /// The column of the trunk that its edges take.
    trunk: Option<usize>,
    /// Where they first change rows, if they must.
    detour: Option<Point>,
}

/// The slots that share a trunk.
struct Bundle {
    sources: Vec<usize>,
    from_rows: Vec<usize>,
    to_rows: Vec<usize>,
    track: usize,
    /// A track left of all trunks, and the free row that leads from it to the trunk.
    detour: Option<(usize, usize)>,
}

/// What a piece stands for: a slot, or an upright line that these slots take.
enum Owner {
    Slot(usize),
    Trunk(Vec<usize>),
    Detour(Vec<usize>, usize),
}

impl Routes {
    pub fn of(layers: &Layers, sizes: &[Size], rows: Vec<usize>) -> Self {
        let slot = |(slot, &row): (usize, &usize)| {
            let width = sizes.get(slot).map_or(0, |size| size.width);
            Slot { row, width, ..Slot::default() }
        };
        let mut slots: Vec<_> = rows.iter().enumerate().map(slot).collect();
        let mut pieces = Vec::new();
        for column in &layers.columns {
            pieces.extend(
                column.iter().map(|&it| (Owner::Slot(it), slot_piece(layers, sizes, it, rows[it]))),
            );
            let mut bundles = bundles(column, &layers.next, &rows);
            let (detours, trunks) = assign_tracks(&mut bundles, column, &layers.next, &rows);
            let mut verticals = Vec::new();
            for Bundle { sources, from_rows, to_rows, track, detour } in bundles {
                let mut entries = from_rows;
                if let Some((track, row)) = detour {
                    verticals.push((
                        track,
                        Owner::Detour(sources.clone(), row),
                        span(entries.iter().chain([&row])),
                    ));
                    entries = vec![row];
                }
                verticals.push((
                    detours + track,
                    Owner::Trunk(sources),
                    span(entries.iter().chain(&to_rows)),
                ));
            }
            verticals.sort_by_key(|(track, ..)| *track);
            pieces.extend(verticals.into_iter().map(|(track, owner, (top, bottom))| {
                let clearance = usize::from(track > 0 && detours + trunks <= AIRY_TRACKS);
                (owner, Piece { rows: top..bottom + 1, width: 1, clearance, floats: false })
            }));
        }
        let (owners, pieces): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        for (owner, x) in owners.into_iter().zip(pack::lefts(&pieces)) {
            match owner {
                Owner::Slot(slot) => slots[slot].left = x,
                Owner::Trunk(sources) => {
                    for it in sources {
                        slots[it].trunk = Some(x);
                    }
                }
                Owner::Detour(sources, y) => {
                    for it in sources {
                        slots[it].detour = Some(Point { x, y });
                    }
                }
            }
        }
        Self { slots }
    }

    pub fn corner(&self, slot: usize) -> Point {
        Point { x: self.slots[slot].left, y: self.slots[slot].row.saturating_sub(PORT) }
    }

    /// From the cell right of one box to the cell left of the next. A lane is a single cell.
    pub fn hop(&self, from: usize, to: usize) -> Vec<Point> {
        let (from, to) = (&self.slots[from], &self.slots[to]);

        let mut corners = vec![Point { x: from.left + from.width, y: from.row }];
        if let Some(detour) = from.detour {
            corners.extend([Point { y: from.row, ..detour }, detour]);
        }
        if let Some(x) = from.trunk {
            let y = from.detour.map_or(from.row, |detour| detour.y);
            corners.extend([Point { x, y }, Point { x, y: to.row }]);
        }
        corners.push(Point { x: to.left - usize::from(to.width > 0), y: to.row });
        corners
    }
}

/// A box brings a cell for its edges to leave by, and keeps room for an arrow's head.
fn slot_piece(layers: &Layers, sizes: &[Size], slot: usize, row: usize) -> Piece {
    let Some(size) = sizes.get(slot) else {
        return Piece { rows: row..row + 1, width: 1, clearance: 0, floats: false };
    };
    let top = row.saturating_sub(PORT);
    let floats = layers.previous[slot].is_empty();
    Piece { rows: top..top + size.height, width: size.width + 1, clearance: 2, floats }
}

/// The first and the last.
fn span<'a>(rows: impl Iterator<Item = &'a usize>) -> (usize, usize) {
    rows.fold((usize::MAX, 0), |(top, bottom), &row| (row.min(top), row.max(bottom)))
}

/// Those that need a trunk, in the order from left to right that crosses least.
fn bundles(column: &[usize], next: &[Vec<usize>], rows: &[usize]) -> Vec<Bundle> {
    let mut by_targets: BTreeMap<&[usize], Vec<usize>> = BTreeMap::new();
    for &slot in column.iter().filter(|&&slot| !next[slot].is_empty()) {
        by_targets.entry(&next[slot]).or_default().push(slot);
    }
    let rows_of = |slots: &[usize]| slots.iter().map(|&slot| rows[slot]).collect::<Vec<_>>();
    let bundles = by_targets.into_iter().map(|(targets, sources)| {
        let (from_rows, to_rows) = (rows_of(&sources), rows_of(targets));
        Bundle { sources, from_rows, to_rows, track: 0, detour: None }
    });
    let mut bundles: Vec<_> =
        bundles.filter(|it| it.from_rows.len() > 1 || it.from_rows != it.to_rows).collect();
    bundles.sort_by_cached_key(|it| {
        let (from, to) = (mean(&it.from_rows), mean(&it.to_rows));
        if to > from { (0, usize::MAX - from) } else { (1, from) }
    });
    bundles
}

fn mean(rows: &[usize]) -> usize {
    rows.iter().sum::<usize>() / rows.len().max(1)
}

/// Gives how many tracks the detours take, and how many the trunks.
fn assign_tracks(
    bundles: &mut [Bundle],
    column: &[usize],
    next: &[Vec<usize>],
    rows: &[usize],
) -> (usize, usize) {
    // A bundle must have left a row before another arrives on it. Where such demands form a cycle, one takes a detour.
    let leaving = bundles.iter().enumerate();
    let leaving: HashMap<_, _> =
        leaving.flat_map(|(index, it)| it.from_rows.iter().map(move |&row| (row, index))).collect();
    let earlier = bundles.iter().enumerate().map(|(index, it)| {
        let others = it.to_rows.iter().filter_map(|row| leaving.get(row).copied());
        others.filter(|&other| other != index).collect()
    });
    let earlier: Vec<Vec<usize>> = earlier.collect();
    let order = post_order(&earlier, 0..bundles.len());
    let turn = positions(bundles.len(), [&order]);

    let ends = column.iter().flat_map(|slot| next[*slot].iter().chain([slot]));
    let mut taken: HashSet<_> = ends.map(|&slot| rows[slot]).collect();
    let (mut detours, mut trunks) = (Tracks::default(), Tracks::default());
    for index in order {
        let mut least = 0;
        for &other in &earlier[index] {
            let bundle = &mut bundles[other];
            if bundle.detour.is_none() && turn[other] > turn[index] {
                let row = free_row(mean(&bundle.from_rows), &mut taken);
                bundle.detour = Some((detours.take(bundle.from_rows.iter().chain([&row]), 0), row));
            } else if bundle.detour.is_none() {
                least = least.max(bundle.track + 1);
            }
        }
        let bundle = &mut bundles[index];
        let entries = match &bundle.detour {
            Some((_, row)) => std::slice::from_ref(row),
            None => &bundle.from_rows,
        };
        bundle.track = trunks.take(entries.iter().chain(&bundle.to_rows), least);
    }
    (detours.0.len(), trunks.0.len())
}

fn free_row(near: usize, taken: &mut HashSet<usize>) -> usize {
    let mut candidates = (0..).flat_map(|away| [near + away, near.saturating_sub(away)]);
    candidates.find(|&row| taken.insert(row)).unwrap_or(near)
}

/// For each track, the first and last rows of what runs on it.
#[derive(Default)]
struct Tracks(Vec<BTreeMap<usize, usize>>);

impl Tracks {
    /// The first track from `least` on that is free over all these rows.
    fn take<'a>(&mut self, rows: impl Iterator<Item = &'a usize>, least: usize) -> usize {
        let (top, bottom) = span(rows);
        let is_free = |track: &BTreeMap<usize, usize>| {
            track.range(..=bottom).next_back().is_none_or(|(_, &end)| end < top)
        };
        let found = self.0.iter().skip(least).position(is_free);
        let track = found.map_or(self.0.len(), |offset| least + offset);
        self.0.resize_with(self.0.len().max(track + 1), BTreeMap::new);
        self.0[track].insert(top, bottom);
        track
    }
}
