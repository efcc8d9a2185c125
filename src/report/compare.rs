//! The planned states of two plans, aligned by address.

use std::collections::BTreeSet;

use super::diff::{Differ, Difference, Leaf, difference};
use super::words::{self, Badge, Counts};
use super::{Line, Mask, Role};
use crate::base::address::{Name, ObjectAddress};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Step, Value};
use crate::planner::plan::{Action, Instance, Mode, Outcome, OutputChange, Plan};

const SUMMARY_ATTRIBUTES: usize = 3;
const SUMMARY_WIDTH: usize = 200;
/// An output this narrow needs no rows for its parts.
const SHORT_OUTPUT: usize = 30;
const ABSENT: &str = "not in planned state";
const UNPLANNED: &str = "not planned";

#[derive(Clone, Debug)]
pub struct Comparison {
    pub sides: [Side; 2],
    /// Objects in address order, then outputs.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Side {
    pub name: SideName,
    /// Counts of its actions.
    pub counts: Line,
    /// The plan's errors, to be drawn with [`super::diagnostics::lines`].
    pub errors: Vec<Diagnostic>,
}

/// What tells one side from the other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SideName {
    Mode(Mode),
    Base(String),
}

impl SideName {
    pub fn of(plan: &Plan) -> Self {
        plan.base_name.clone().map_or(Self::Mode(plan.options.mode), Self::Base)
    }

    /// `NORMAL`, `BASE main`
    pub fn heading(&self) -> String {
        match self {
            Self::Mode(mode) => mode.name().to_uppercase(),
            Self::Base(name) => format!("BASE {name}"),
        }
    }

    /// `normal`, `base`: in our own words alone, for a key in JSON or for prose in Markdown.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Mode(mode) => mode.name(),
            Self::Base(_) => "base",
        }
    }
}

/// What a row compares: an object, or a root output.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RowAddress {
    Object(ObjectAddress),
    Output(Name),
}

#[derive(Clone, Debug)]
pub struct Row {
    pub subject: RowAddress,
    pub label: Line,
    pub cells: [Cell; 2],
    pub badges: Vec<Badge>,
    pub same: bool,
}

#[derive(Clone, Debug)]
pub struct Cell {
    /// `~ update`, `- delete`, `kept`, `failed`; empty for an output, and for an object that the mode never sees.
    pub status: Line,
    /// `value = "after"`, `not in planned state`, or an output's value.
    pub summary: Line,
    pub in_planned_state: bool,
}

#[derive(Clone, Debug)]
pub struct AttributeRow {
    pub label: Line,
    pub cells: [Line; 2],
    pub same: bool,
}

impl Comparison {
    /// Compares two plans, with a row for every object and root output that either has. Either plan may have failed.
    /// Labels and cells are masked; each side's `errors` are not.
    pub fn of(plans: [&Plan; 2], mask: &Mask) -> Self {
        let addresses: BTreeSet<_> =
            plans.iter().flat_map(|it| &it.instances).map(|it| &it.address).collect();
        let names: BTreeSet<_> =
            plans.iter().flat_map(|it| &it.outputs).map(|it| &it.name).collect();
        let errored = plans.map(Plan::errored);
        let objects = addresses.into_iter().map(|address| object(plans, errored, address, mask));
        let outputs = names.into_iter().map(|name| output(plans, errored, name, mask));
        let sides = plans.map(|plan| Side {
            name: SideName::of(plan),
            counts: Counts::of(&plan.instances).actions(),
            errors: plan.diagnostics.iter().filter(|it| it.is_error()).cloned().collect(),
        });
        Self { sides, rows: objects.chain(outputs).collect() }
    }

    pub fn differences(&self) -> usize {
        self.rows.iter().filter(|row| !row.same).count()
    }
}

/// The attributes of one row, side by side: every one that is set in either plan.
pub fn attributes(plans: [&Plan; 2], subject: &RowAddress, mask: &Mask) -> Vec<AttributeRow> {
    rows(plans, subject, Differ { unchanged: true, ..Differ::new(mask) })
}

/// The attributes that differ. Empty unless both planned states have the row's object or output.
pub(super) fn differing(plans: [&Plan; 2], row: &Row, mask: &Mask) -> Vec<AttributeRow> {
    let is_plain_to_see = matches!(row.subject, RowAddress::Output(_))
        && row.cells.iter().all(|cell| cell.summary.width() <= SHORT_OUTPUT);
    if row.same || is_plain_to_see || !row.cells.iter().all(|cell| cell.in_planned_state) {
        return Vec::new();
    }
    rows(plans, &row.subject, Differ::new(mask))
}

fn rows(plans: [&Plan; 2], subject: &RowAddress, differ: Differ<'_>) -> Vec<AttributeRow> {
    let leaves = match subject {
        RowAddress::Object(address) => {
            let [left, right] = plans.map(|plan| planned(plan.instance(address)));
            differ.object([left.as_ref(), left.as_ref(), right.as_ref()])
        }
        RowAddress::Output(name) => {
            let [left, right] = plans.map(|plan| output_value(plan, name));
            differ.named("value", [left, left, right])
        }
    };
    let row = |leaf: Leaf| {
        let label = leaf.full_label();
        let [_, left, right] = leaf.cells;
        AttributeRow { label, cells: [left, right], same: leaf.change == Difference::None }
    };
    leaves.into_iter().map(row).collect()
}

fn planned(instance: Option<&Instance>) -> Option<Value> {
    instance?.planned.clone()
}

fn object(plans: [&Plan; 2], errored: [bool; 2], address: &ObjectAddress, mask: &Mask) -> Row {
    let instances = plans.map(|plan| plan.instance(address));
    let values = instances.map(planned);
    let [left, right] = values.each_ref().map(Option::as_ref);
    let mut between = match left.zip(right) {
        Some(_) => Differ::new(mask).object([left, left, right]),
        None => Vec::new(),
    };
    between.sort_by_key(|leaf| rank(leaf, instances));
    let result = |it: Option<&Instance>| {
        it.map_or((Action::NoOp, Outcome::Done), |it| (it.action(), it.outcome))
    };
    let same = between.is_empty()
        && left.is_some() == right.is_some()
        && result(instances[0]) == result(instances[1]);
    let cells = [0, 1].map(|side| {
        let summary = match (instances[side], &values[side]) {
            (Some(_), Some(_)) if !between.is_empty() => summary(&between, side + 1),
            (Some(instance), Some(value)) => own_summary(instance, value, !same, mask),
            (Some(instance), None) if instance.outcome != Outcome::Done => Line::default(),
            (None, _) if errored[side] => Line::default(),
            _ => Line::of(Role::Muted, ABSENT),
        };
        Cell {
            status: status(instances[side], errored[side]),
            summary,
            in_planned_state: values[side].is_some(),
        }
    });
    let badges = instances.into_iter().flatten().flat_map(words::badges);
    // A failure already shows in each side's status, so it needs no badge.
    let badges: BTreeSet<_> =
        badges.filter(|it| !matches!(it, Badge::Failed | Badge::Blocked)).collect();
    Row {
        subject: RowAddress::Object(address.clone()),
        label: Line::of(Role::Plain, address.to_string()),
        cells,
        badges: badges.into_iter().collect(),
        same,
    }
}

fn status(instance: Option<&Instance>, errored: bool) -> Line {
    let Some(instance) = instance else {
        return if errored { Line::of(Role::Error, UNPLANNED) } else { Line::default() };
    };
    match (instance.outcome, &instance.change) {
        (Outcome::Failed, _) => Line::of(Role::Error, "failed"),
        (Outcome::Blocked, _) => Line::of(Role::Error, "blocked"),
        (Outcome::Untargeted, _) => Line::of(Role::Muted, "untargeted"),
        (Outcome::Done, change) => {
            if let Some(change) = change
                && (change.action != Action::NoOp || instance.planned.is_some())
            {
                words::action_line(Some(change.action))
            } else if instance.planned.is_some() {
                words::object_action_line(&instance.address, None)
            } else if instance.drift() == Some(Action::Delete) {
                Line::of(Role::Drift, "gone")
            } else {
                Line::default()
            }
        }
    }
}

/// A summary for an object whose values don't differ between the sides: what changed since the last run. If nothing did
/// and `list_all_if_unchanged` is set, its attributes.
fn own_summary(
    instance: &Instance,
    value: &Value,
    list_all_if_unchanged: bool,
    mask: &Mask,
) -> Line {
    let since = |earlier: Option<&Value>| {
        let mut leaves = Differ::new(mask).object([earlier, earlier, Some(value)]);
        leaves.retain(|leaf| leaf.change == Difference::Real && !leaf.cells[2].is_empty());
        leaves
    };
    let mut leaves = since(instance.previous.as_ref());
    if leaves.is_empty() && list_all_if_unchanged {
        leaves = since(None);
    }
    leaves.sort_by_key(|leaf| rank(leaf, [Some(instance), None]));
    summary(&leaves, 2)
}

/// A sort key that puts the most informative attributes first: those that force replacement, then configured ones, then
/// `name`, with `id` and `arn` last.
fn rank(leaf: &Leaf, instances: [Option<&Instance>; 2]) -> (bool, bool, bool, bool) {
    let name = leaf.path.0.first().and_then(Step::name).map_or("", |name| name);
    let changes = instances.iter().flatten().filter_map(|it| it.change.as_ref());
    let forces = changes.flat_map(|it| &it.replace_paths).any(|it| it.contains(&leaf.path));
    let mut written = instances.iter().flatten().filter_map(|it| it.config.as_ref()?.get(name));
    (!forces, written.all(Value::is_null), name != "name", matches!(name, "id" | "arn"))
}

/// `value = "after", version = 2`. Real differences come first, and unknown or masked values last.
fn summary(leaves: &[Leaf], column: usize) -> Line {
    let mut leaves: Vec<&Leaf> = leaves.iter().collect();
    leaves.sort_by_key(|leaf| {
        (
            leaf.change != Difference::Real,
            leaf.cells.iter().any(|cell| cell.has(Role::Unknown)),
            leaf.masked,
        )
    });
    let shown = leaves.iter().take(SUMMARY_ATTRIBUTES).map(|leaf| {
        let cell = Some(leaf.cells[column].clone()).filter(|cell| !cell.is_empty());
        let cell = cell.unwrap_or_else(|| Line::of(Role::Muted, "(absent)"));
        leaf.full_label().with(Role::Muted, " = ").followed_by(cell)
    });
    let more = leaves.len().saturating_sub(SUMMARY_ATTRIBUTES);
    let more = (more > 0).then(|| Line::of(Role::Muted, format!("{more} more")));
    Line::joined(shown.chain(more), ", ").cut(SUMMARY_WIDTH)
}

fn output_change<'a>(plan: &'a Plan, name: &Name) -> Option<&'a OutputChange> {
    plan.outputs.get(plan.outputs.binary_search_by(|it| it.name.cmp(name)).ok()?)
}

pub(super) fn output_value<'a>(plan: &'a Plan, name: &Name) -> Option<&'a Value> {
    output_change(plan, name).filter(|it| it.action != Action::Delete).map(|it| &it.after)
}

fn output(plans: [&Plan; 2], errored: [bool; 2], name: &Name, mask: &Mask) -> Row {
    let values = plans.map(|plan| output_value(plan, name));
    let cells = [0, 1].map(|side| Cell {
        status: Line::default(),
        summary: match values[side] {
            Some(value) => mask.value(value, SUMMARY_WIDTH),
            None if errored[side] => Line::of(Role::Error, UNPLANNED),
            None => Line::of(Role::Muted, ABSENT),
        },
        in_planned_state: values[side].is_some(),
    });
    Row {
        subject: RowAddress::Output(name.clone()),
        label: Line::of(Role::Plain, format!("output.{name}")),
        cells,
        badges: Vec::new(),
        same: difference(values[0], values[1]) == Difference::None,
    }
}

/// The line under a comparison that counts the rows that differ and those that are the same.
pub(super) fn totals_line(comparison: &Comparison) -> Line {
    let has_base = comparison.sides.iter().any(|it| matches!(it.name, SideName::Base(_)));
    let sides = if has_base { "branch and its base" } else { "modes" };
    let text = match (comparison.differences(), comparison.rows.len()) {
        (_, 0) => "Neither planned state holds anything.".to_owned(),
        (0, all) => {
            format!("No differences: the {sides} agree on all objects and outputs ({all}).")
        }
        (different, all) => {
            format!("Objects and outputs: {different} different, {} the same.", all - different)
        }
    };
    Line::of(Role::Muted, text)
}
