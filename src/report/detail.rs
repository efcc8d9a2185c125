//! One object's previous, refreshed and planned values, aligned by attribute.

use std::collections::HashMap;

use super::diff::{Differ, Difference, Leaf, Versions};
use super::{Line, Mask, Role};
use crate::base::equivalence::is_blank;
use crate::base::value::{Number, Path, Step, Value};
use crate::planner::plan::{Action, Instance, OutputChange};

/// Attributes that a provider fills from an argument, each with that argument.
const COPIES: [(&str, &str); 4] = [
    ("tags_all", "tags"),
    ("terraform_labels", "labels"),
    ("effective_labels", "labels"),
    ("effective_annotations", "annotations"),
];

#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// Whether the object is in the previous, refreshed and planned states.
    pub present: [bool; 3],
    pub rows: Vec<Row>,
    /// Attributes that are the same in all three, or as good as the same. They are among the rows only if asked for.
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
        let is_emptied =
            |row: &Row| instance.action().is_replace() && row.only_becomes_null(instance);
        let unchanged =
            differ.unchanged_attributes(versions) + rows.iter().filter(|it| is_emptied(it)).count();
        if !show.unchanged {
            rows.retain(|it| !is_emptied(it));
            fold_copies(&mut rows);
        }
        Self { present, rows, unchanged }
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

/// Drops each row of `tags_all` that only repeats one of `tags`, and says so on that one.
fn fold_copies(rows: &mut Vec<Row>) {
    let places: HashMap<Path, usize> =
        rows.iter().zip(0..).map(|(it, at)| (it.path.clone(), at)).collect();
    let mut is_folded = vec![false; rows.len()];
    for index in 0..rows.len() {
        let [Step::Attribute(name), inside @ ..] = &rows[index].path.0[..] else { continue };
        let Some((copy, argument)) = COPIES.into_iter().find(|it| it.0 == &**name) else {
            continue;
        };
        let path = Path([&[Step::Attribute(argument.into())], inside].concat());
        if let Some(&own) = places.get(&path)
            && (&rows[own].cells[1..], rows[own].action)
                == (&rows[index].cells[1..], rows[index].action)
            && (rows[index].drift != Drift::Real || rows[own].cells[0] == rows[index].cells[0])
        {
            is_folded[index] = true;
            let note = std::mem::take(&mut rows[own].note);
            rows[own].note =
                Line::joined([note, Line::of(Role::Muted, format!("and {copy}"))], ", ");
        }
    }
    let mut is_folded = is_folded.into_iter();
    rows.retain(|_| is_folded.next() != Some(true));
}

impl Row {
    /// Providers store an unset argument as `""`, `[]`, `false` or `0`, and plan it as null in a new object.
    fn only_becomes_null(&self, instance: &Instance) -> bool {
        let is_empty = |it: &Value| {
            is_blank(it)
                || it.as_bool() == Some(false)
                || it.as_number().is_some_and(Number::is_zero)
        };
        let [before, after] =
            [&instance.prior, &instance.planned].map(|it| it.as_ref()?.at(&self.attribute));
        before.is_some_and(is_empty)
            && after.is_some_and(Value::is_null)
            && !self.forces_replacement
            && self.drift != Drift::Real
    }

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
