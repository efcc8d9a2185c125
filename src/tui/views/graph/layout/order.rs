//! Orders each column so that few edges cross.

use super::layers::Layers;
use super::positions;

const SWEEPS: usize = 8;

/// Sweeps to and fro, moving each slot to the mean height of its neighbours, and keeps the best order seen.
pub fn untangle(layers: &mut Layers) {
    let mut columns = layers.columns.clone();
    let mut position = positions(layers.next.len(), &columns);
    let mut fewest = crossings(&columns, &layers.next, &position);
    for sweep in 0..SWEEPS {
        if fewest == 0 {
            return;
        }
        if sweep % 2 == 0 {
            for it in columns.iter_mut() {
                sort(it, &layers.previous, &mut position);
            }
        } else {
            for it in columns.iter_mut().rev() {
                sort(it, &layers.next, &mut position);
            }
        }
        let count = crossings(&columns, &layers.next, &position);
        if count < fewest {
            fewest = count;
            layers.columns.clone_from(&columns);
        }
    }
}

/// A slot with no neighbour on that side stays under the one above it.
fn sort(column: &mut [usize], neighbours: &[Vec<usize>], position: &mut [usize]) {
    let mut mean = 0.0;
    let keyed = column.iter().map(|&slot| {
        if !neighbours[slot].is_empty() {
            let sum: usize = neighbours[slot].iter().map(|&other| position[other]).sum();
            mean = sum as f64 / neighbours[slot].len() as f64;
        }
        (mean, slot)
    });
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (place, (_, slot)) in keyed.into_iter().enumerate() {
        column[place] = slot;
        position[slot] = place;
    }
}

pub fn crossings(columns: &[Vec<usize>], next: &[Vec<usize>], position: &[usize]) -> usize {
    let mut count = 0;
    for (left, right) in columns.iter().zip(columns.iter().skip(1)) {
        // A Fenwick tree of where the edges so far end, counted from the bottom.
        let mut ends = vec![0; right.len() + 1];
        for &slot in left {
            let heights = next[slot].iter().map(|&to| right.len() - position[to]);
            for mut at in heights.clone().map(|height| height - 1) {
                while at > 0 {
                    count += ends[at];
                    at &= at - 1;
                }
            }
            for mut at in heights {
                while at < ends.len() {
                    ends[at] += 1;
                    at += at & at.wrapping_neg();
                }
            }
        }
    }
    count
}
