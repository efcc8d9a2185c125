//! Gives each slot its row, so that many edges run straight and the picture hangs from its top.

use std::collections::BTreeMap;

use super::layers::Layers;
use super::{PORT, positions, post_order};
use crate::tui::views::graph::geometry::Size;

/// The row where edges meet each slot.
pub fn rows(layers: &Layers, sizes: &[Size]) -> Vec<usize> {
    let count = layers.next.len();
    let chain = chains(layers);
    let above = |slot| layers.box_at(slot).map_or(0, |_| PORT);
    let below = |slot| layers.box_at(slot).map_or(1, |it| sizes[it].height.saturating_sub(PORT));

    // A chain moves as one, and keeps its distance from each chain under it.
    let mut under = vec![Vec::new(); count];
    let mut distances = vec![Vec::new(); count];
    let mut row = vec![0; count];
    for column in &layers.columns {
        for &slot in column.iter() {
            row[chain[slot]] = row[chain[slot]].max(above(slot));
        }
        for (&upper, &lower) in column.iter().zip(column.iter().skip(1)) {
            under[chain[upper]].push(chain[lower]);
            distances[chain[upper]].push(below(upper) + above(lower));
        }
    }
    let upwards = post_order(&under, 0..count);
    for &upper in upwards.iter().rev() {
        for (&lower, distance) in under[upper].iter().zip(&distances[upper]) {
            row[lower] = row[lower].max(row[upper] + distance);
        }
    }

    // That packs all at the top. A chain whose neighbours are all lower now sinks towards the first of them.
    let mut neighbours = vec![Vec::new(); count];
    for (from, next) in layers.next.iter().enumerate() {
        for &to in next.iter().filter(|&&to| chain[to] != chain[from]) {
            neighbours[chain[from]].push(chain[to]);
            neighbours[chain[to]].push(chain[from]);
        }
    }
    for &it in &upwards {
        let Some(wanted) = neighbours[it].iter().map(|&other| row[other]).min() else { continue };
        let limits = under[it].iter().zip(&distances[it]).map(|(&lower, gap)| row[lower] - gap);
        row[it] = row[it].max(limits.fold(wanted, usize::min));
    }
    let top = layers.columns.iter().flatten().map(|&slot| row[chain[slot]] - above(slot)).min();
    chain.iter().map(|&first| row[first].saturating_sub(top.unwrap_or(0))).collect()
}

/// For each slot, the first of the slots that share its row. Chains never cross, so they can be stacked.
fn chains(layers: &Layers) -> Vec<usize> {
    let position = positions(layers.next.len(), &layers.columns);
    let mut chain: Vec<_> = (0..layers.next.len()).collect();
    for column in &layers.columns {
        let hops =
            column.iter().flat_map(|&from| layers.next[from].iter().map(move |&to| (from, to)));
        let mut hops: Vec<_> = hops.collect();
        // Lanes first: a long edge is easiest to follow when it is straight.
        hops.sort_by_key(|&(from, to)| {
            let is_within_box = layers.is_lane(to) && layers.box_at(to).is_some();
            (
                !is_within_box,
                !(layers.is_lane(from) && layers.is_lane(to)),
                position[to],
                position[from],
            )
        });
        let mut straight = BTreeMap::new();
        for (from, to) in hops {
            let (left, right) = (position[from], position[to]);
            let over = straight.range(..=left).next_back().map(|(_, &end)| end);
            let under = straight.range(left..).next().map(|(_, &end)| end);
            if over.is_none_or(|end| end < right) && under.is_none_or(|end| end > right) {
                straight.insert(left, right);
                chain[to] = chain[from];
            }
        }
    }
    chain
}
