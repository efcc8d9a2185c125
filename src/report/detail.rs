//! One object's previous, refreshed and planned values, aligned by attribute.

use super::diff::{Differ, Difference, Leaf, Versions};
use super::{Line, Mask};
use crate::base::value::Path;
use crate::planner::plan::{Action, Instance, OutputChange};

#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// Whether the object is in the previous, refreshed and planned states.
    pub present: [bool; 3],
    pub rows: Vec<Row>,
    /// Attributes that are the same in all three. They are among the rows only if asked for.
    pub unchanged: usize,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// Identifies the row in [`DetailOptions::reveal`]. It may contain secrets, so display `label` instead.
    pub path: Path,
    /// The path in the object itself. It stops at a string that holds a document.
    pub attribute: Path,
    /// `tags.Owner`, `ingress[1].port`, `policy » Statement[0].Effect`, `user_data:12`.
    pub label: Line,
    /// Previous, refreshed, planned: one line each, and empty where there is nothing.
    pub cells: [Line; 3],
    /// From refreshed to planned: `NoOp`, `Create`, `Update` or `Delete`.
    pub action: Action,
    /// From previous to refreshed.
    pub drift: Drift,
    pub forces_replacement: bool,
    /// `forces replacement`, `becomes sensitive` and the like; often empty.
    pub note: Line,
    /// Whether the mask hides something in it.
    pub masked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drift {
    None,
    Noise,
    Real,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DetailOptions {
    pub unchanged: bool,
    /// The rows to show in the clear.
    pub reveal: Vec<Path>,
}

impl Detail {
    /// The rows for one object: attributes that drifted or change, and unchanged ones if `show` asks. Every cell is
    /// masked, except in the rows that `show` reveals.
    pub fn of_instance(instance: &Instance, mask: &Mask, show: &DetailOptions) -> Self {
        let Instance { previous, prior, planned, .. } = instance;
        let present = [previous.is_some(), prior.is_some(), planned.is_some()];
        // Where a state lacks the object for a reason other than its action, as with an import or a forget, the
        // refreshed value stands in. Otherwise every attribute would show as added or removed.
        let acts = !matches!(instance.action(), Action::NoOp | Action::Forget);
        let first = previous.as_ref().or(prior.as_ref());
        let last = if acts { planned.as_ref() } else { planned.as_ref().or(prior.as_ref()) };
        let versions = [first, prior.as_ref(), last];
        let differ =
            Differ { unchanged: show.unchanged, reveal: &show.reveal, ..differ(instance, mask) };
        let mut rows: Vec<Row> =
            differ.object(versions).into_iter().map(|it| Row::of(it, present)).collect();
        if instance.drift().is_none() {
            for row in rows.iter_mut() {
                row.drift = Drift::None;
            }
        }
        if instance.action() == Action::Delete {
            rows.sort_by_key(|row| row.drift != Drift::Real);
        }
        Self { present, rows, unchanged: differ.unchanged_attributes(versions) }
    }

    /// An output has no refresh: its previous and refreshed cells are the same.
    pub fn of_output(output: &OutputChange, mask: &Mask, show: &DetailOptions) -> Self {
        let versions = output_versions(output);
        let present = versions.map(|it| it.is_some());
        let unchanged = show.unchanged || output.action == Action::NoOp;
        let differ = Differ { unchanged, reveal: &show.reveal, ..Differ::new(mask) };
        let mut leaves = differ.named("value", versions);
        if leaves.is_empty() {
            leaves = Differ { unchanged: true, ..differ }.named("value", versions);
        }
        let rows = leaves.into_iter().map(|it| Row::of(it, present)).collect();
        Self {
            present,
            rows,
            unchanged: if unchanged { 0 } else { differ.unchanged_attributes(versions) },
        }
    }
}

impl Row {
    fn of(leaf: Leaf, present: [bool; 3]) -> Self {
        let label = leaf.full_label();
        let Leaf { path, attribute, mut cells, action, forces_replacement, note, masked, .. } =
            leaf;
        for (cell, _) in cells.iter_mut().zip(present).filter(|(_, present)| !present) {
            *cell = Line::default();
        }
        let drift = match leaf.drift {
            Difference::None => Drift::None,
            Difference::Noise => Drift::Noise,
            Difference::Real => Drift::Real,
        };
        Self { path, attribute, label, cells, action, drift, forces_replacement, note, masked }
    }
}

pub(super) fn output_versions(output: &OutputChange) -> Versions<'_> {
    let before = if output.action == Action::Create { None } else { Some(&output.before) };
    let after = if output.action == Action::Delete { None } else { Some(&output.after) };
    [before, before, after]
}

/// A differ set up for the instance's planned change: it knows which paths force replacement.
pub(super) fn differ<'a>(instance: &'a Instance, mask: &'a Mask) -> Differ<'a> {
    let replace_paths = instance.change.as_ref().map_or(&[][..], |it| &it.replace_paths);
    Differ { marks: instance.action() == Action::Update, replace_paths, ..Differ::new(mask) }
}
