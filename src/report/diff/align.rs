//! Decides which element of one sequence became which of another.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::value::Value;

/// A feature that more elements than this share is ignored: it identifies no partner, and following it would take
/// quadratic time.
const MAX_HOLDERS: usize = 16;
const CANDIDATES: usize = 32;
/// Two elements that share this percentage of their features count as one element that was edited.
const MIN_SIMILARITY: usize = 40;

/// Every index of both sequences once: an old one, a new one, or both.
pub type Pairs = Vec<(Option<usize>, Option<usize>)>;

/// Aligns three sequences, by using `pair` on the first two and on the last two. Each row holds one element's index in
/// each sequence that has it, and every index appears exactly once.
pub fn three<T: Clone>(
    [first, second, third]: [&[T]; 3],
    pair: fn(&[T], &[T]) -> Pairs,
) -> Vec<[Option<usize>; 3]> {
    let mut origins = vec![None; second.len()];
    // Elements of the first sequence that the second lacks, each with the index in the second that it would come
    // before.
    let mut lost = Vec::new();
    let mut next = 0;
    for (old, new) in pair(first, second) {
        match new {
            Some(new) => (origins[new], next) = (old, new + 1),
            None => lost.extend(old.map(|old| (next, old))),
        }
    }
    let mut rows: Vec<_> = pair(second, third)
        .into_iter()
        .map(|(old, new)| [old.and_then(|it| origins[it]), old, new])
        .collect();

    // An element that the second sequence lost and the third restores gets one row, not two.
    let added: Vec<_> = rows
        .iter()
        .enumerate()
        .filter_map(|(at, row)| match row {
            [_, None, Some(new)] => Some((at, *new)),
            _ => None,
        })
        .collect();
    let old: Vec<T> = lost.iter().map(|&(_, index)| first[index].clone()).collect();
    let new: Vec<T> = added.iter().map(|&(_, index)| third[index].clone()).collect();
    let mut still_lost = Vec::new();
    for (old, new) in pair(&old, &new) {
        match (old, new) {
            (Some(old), Some(new)) => rows[added[new].0][0] = Some(lost[old].1),
            (old, _) => still_lost.extend(old.map(|old| lost[old])),
        }
    }
    still_lost.sort_unstable();
    let mut still_lost = still_lost.into_iter().peekable();
    let mut merged = Vec::new();
    for row in rows {
        while let Some((_, old)) = still_lost.next_if(|&(before, _)| Some(before) <= row[1]) {
            merged.push([Some(old), None, None]);
        }
        merged.push(row);
    }
    merged.extend(still_lost.map(|(_, old)| [Some(old), None, None]));
    merged
}

pub fn lines(old: &[&str], new: &[&str]) -> Pairs {
    in_order(old, new, |old_run, new_run| {
        let features = |lines: &[&str]| lines.iter().map(|line| words(line)).collect::<Vec<_>>();
        edits(
            old_run.clone().collect(),
            new_run.clone().collect(),
            &features(&old[old_run]),
            &features(&new[new_run]),
            Leftovers::IfEven,
        )
    })
}

pub fn lists(old: &[Value], new: &[Value]) -> Pairs {
    let prints = |items: &[Value]| items.iter().map(fingerprint).collect::<Vec<_>>();
    // A document is better shown as edited, whatever else comes or goes.
    let is_word = |it: &Value| it.as_str().is_some_and(|it| !it.contains(['\n', '{']));
    if old.iter().chain(new).all(is_word) {
        return strings(old, new, &prints(old), &prints(new));
    }
    let leftovers =
        if old.iter().chain(new).all(is_plain) { Leftovers::InOrder } else { Leftovers::IfEven };
    in_order(&prints(old), &prints(new), |old_run, new_run| {
        edited_values(old, old_run.collect(), new, new_run.collect(), leftovers)
    })
}

/// A string is paired with its equal, wherever that is. Others count as edited only where one text gives way to one other, or as
/// many come as go.
fn strings(old: &[Value], new: &[Value], old_prints: &[u64], new_prints: &[u64]) -> Pairs {
    let apart = |removed: Vec<usize>, added: Vec<usize>| -> Pairs {
        let removed = removed.into_iter().map(|it| (Some(it), None));
        removed.chain(added.into_iter().map(|it| (None, Some(it)))).collect()
    };
    let unmoved = in_order(old_prints, new_prints, |old, new| apart(old.collect(), new.collect()));
    let mut removed: HashMap<u64, Vec<usize>> = HashMap::new();
    for index in unmoved.iter().rev().filter(|it| it.1.is_none()).filter_map(|it| it.0) {
        removed.entry(old_prints[index]).or_default().push(index);
    }
    let added = unmoved.iter().filter(|it| it.0.is_none()).filter_map(|it| it.1);
    let moves: HashMap<usize, usize> =
        added.filter_map(|it| Some((it, removed.get_mut(&new_prints[it])?.pop()?))).collect();
    let moved: HashSet<usize> = moves.values().copied().collect();

    let mut pairs = Pairs::new();
    let is_kept = |it: &(Option<usize>, Option<usize>)| it.0.is_some() && it.1.is_some();
    for run in unmoved.chunk_by(|a, b| is_kept(a) == is_kept(b)) {
        if is_kept(&run[0]) {
            pairs.extend(run);
            continue;
        }
        let gone: Vec<usize> =
            run.iter().filter_map(|it| it.0).filter(|it| !moved.contains(it)).collect();
        let (arrived, come): (Vec<usize>, Vec<usize>) =
            run.iter().filter_map(|it| it.1).partition(|it| moves.contains_key(it));
        pairs.extend(match (gone.len(), come.len()) {
            (1.., 1) if gone.iter().all(|it| old_prints[*it] == old_prints[gone[0]]) => {
                [vec![(Some(gone[0]), Some(come[0]))], apart(gone[1..].to_vec(), Vec::new())]
                    .concat()
            }
            (a, b) if a == b => edited_values(old, gone, new, come, Leftovers::Apart),
            _ => apart(gone, come),
        });
        pairs.extend(arrived.into_iter().map(|it| (Some(moves[&it]), Some(it))));
    }
    pairs
}

pub fn sets(old: &[Value], new: &[Value]) -> Pairs {
    let mut unpaired: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, item) in old.iter().enumerate().rev() {
        unpaired.entry(fingerprint(item)).or_default().push(index);
    }
    let twins = new.iter().enumerate().map(|(index, item)| {
        (unpaired.get_mut(&fingerprint(item)).and_then(Vec::pop), Some(index))
    });
    let (mut pairs, added): (Pairs, Pairs) = twins.partition(|(twin, _)| twin.is_some());
    let mut removed: Vec<usize> = unpaired.into_values().flatten().collect();
    removed.sort_unstable();
    let added: Vec<usize> = added.into_iter().filter_map(|(_, index)| index).collect();
    let is_swap = matches!(removed[..], [only] if is_plain(&old[only]));
    let leftovers = if is_swap { Leftovers::IfEven } else { Leftovers::Apart };
    pairs.extend(edited_values(old, removed, new, added, leftovers));
    pairs.sort_by_key(|&(old, new)| (new.or(old), new));
    pairs
}

fn is_plain(value: &Value) -> bool {
    value.length_range().is_none()
}

/// Equal runs pair up in order, and `between` pairs what lies between them.
fn in_order<T: Hash + Ord>(
    old: &[T],
    new: &[T],
    between: impl Fn(Range<usize>, Range<usize>) -> Pairs,
) -> Pairs {
    let mut pairs = Pairs::new();
    for operation in capture_diff_slices(Algorithm::Myers, old, new) {
        match operation.as_tag_tuple() {
            (DiffTag::Equal, old, new) => pairs.extend(old.map(Some).zip(new.map(Some))),
            (DiffTag::Delete, old, _) => pairs.extend(old.map(|index| (Some(index), None))),
            (DiffTag::Insert, _, new) => pairs.extend(new.map(|index| (None, Some(index)))),
            (DiffTag::Replace, old, new) => pairs.extend(between(old, new)),
        }
    }
    pairs
}

fn edited_values(
    old: &[Value],
    removed: Vec<usize>,
    new: &[Value],
    added: Vec<usize>,
    leftovers: Leftovers,
) -> Pairs {
    let of = |items: &[Value], indices: &[usize]| -> Vec<Features> {
        indices.iter().map(|&index| features(&items[index])).collect()
    };
    let (old_features, new_features) = (of(old, &removed), of(new, &added));
    edits(removed, added, &old_features, &new_features, leftovers)
}

/// Whether elements with no similar partner are paired by position.
#[derive(Clone, Copy, PartialEq)]
enum Leftovers {
    Apart,
    /// Only if as many were added as removed.
    IfEven,
    InOrder,
}

/// Pairs each removed element with the most similar added one.
fn edits(
    removed: Vec<usize>,
    added: Vec<usize>,
    old: &[Features],
    new: &[Features],
    leftovers: Leftovers,
) -> Pairs {
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, features) in new.iter().enumerate() {
        for it in features.iter() {
            holders.entry(*it).or_default().push(index);
        }
    }
    let mut ranked = Vec::new();
    for (index, features) in old.iter().enumerate() {
        let mut distinctive: Vec<_> = features
            .iter()
            .filter_map(|it| holders.get(it))
            .filter(|it| it.len() <= MAX_HOLDERS)
            .collect();
        distinctive.sort_by_key(|holders| (holders.len(), *holders));
        let mut seen = HashSet::new();
        for &candidate in
            distinctive.into_iter().flatten().filter(|it| seen.insert(**it)).take(CANDIDATES)
        {
            let share = similarity(features, &new[candidate]);
            if share >= MIN_SIMILARITY {
                ranked.push((100 - share, index.abs_diff(candidate), index, candidate));
            }
        }
    }
    ranked.sort_unstable();
    let (mut taken, mut partners) = (vec![false; old.len()], vec![None; new.len()]);
    for (_, _, index, candidate) in ranked {
        if !taken[index] && partners[candidate].is_none() {
            (taken[index], partners[candidate]) = (true, Some(index));
        }
    }
    let left: Vec<usize> = (0..old.len()).filter(|&index| !taken[index]).collect();
    let right: Vec<usize> = (0..new.len()).filter(|&index| partners[index].is_none()).collect();
    let by_place = leftovers == Leftovers::InOrder
        || leftovers == Leftovers::IfEven && left.len() == right.len();
    for (&index, &candidate) in left.iter().zip(&right) {
        if by_place || similarity(&old[index], &new[candidate]) >= MIN_SIMILARITY {
            (taken[index], partners[candidate]) = (true, Some(index));
        }
    }
    // A removed element is listed before the first edit of a later element, or before the first added one.
    let mut gone = (0..old.len()).filter(|&index| !taken[index]).peekable();
    let mut pairs = Pairs::new();
    for (partner, index) in partners.into_iter().zip(added) {
        while let Some(earlier) = gone.next_if(|&it| partner.is_none_or(|partner| it < partner)) {
            pairs.push((Some(removed[earlier]), None));
        }
        pairs.push((partner.map(|it| removed[it]), Some(index)));
    }
    pairs.extend(gone.map(|index| (Some(removed[index]), None)));
    pairs
}

/// Hashes by which elements are compared: a string's words, or a structure's primitive values with their names.
type Features = HashSet<u64>;

fn similarity(a: &Features, b: &Features) -> usize {
    200 * a.intersection(b).count() / (a.len() + b.len()).max(1)
}

fn features(value: &Value) -> Features {
    fn gather(value: &Value, path: u64, found: &mut Features) {
        if value.children().next().is_none() && value.is_known() && !is_blank(value) {
            found.insert(hash((path, fingerprint(value))));
        }
        for (step, child) in value.steps() {
            gather(child, hash((path, step.name())), found);
        }
    }
    if let Some(text) = value.as_str() {
        return words(text);
    }
    let mut found = Features::new();
    gather(value, 0, &mut found);
    found
}

fn words(text: &str) -> Features {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(hash).collect()
}

/// The same on every run, so that a diff is too.
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
