//! What an object's row says of it: what changes, and its name.

use crate::base::equivalence::same;
use crate::base::value::{Path, Step, Value};
use crate::planner::plan::{Action, Instance};
use crate::report::detail::{Detail, DetailOptions, Drift, Row};
use crate::report::{Line, Mask, Role, words};
use crate::tui::outline::Brief;
use crate::tui::view::DisplayedPlan;

/// A larger object is not compared in depth while the screen waits.
const QUICK_PARTS: usize = 4_000;
const NAME_CELLS: usize = 40;

/// `attributes` limits it to those, unless there are none.
pub fn of(shown: &DisplayedPlan, instance: &Instance, attributes: &[Path]) -> Brief {
    let name = name(instance, &shown.mask);
    let (Some(prior), Some(planned)) = (&instance.prior, &instance.planned) else {
        return Brief { name, ..Brief::default() };
    };
    if prior.parts() + planned.parts() > QUICK_PARTS {
        let changed = planned
            .steps()
            .filter(|(step, it)| !prior.child(step).is_some_and(|old| same(old, it)));
        let names = changed.filter_map(|(step, _)| Some(step.name()?.to_string()));
        return Brief { name, first: Line::default(), attributes: names.collect() };
    }
    let mut rows = changes(instance, &shown.mask, attributes);
    let risky: Vec<&Path> =
        shown.risks.of(&instance.address).filter_map(|it| it.attribute.as_ref()).collect();
    let is_unknown = |row: &Row| row.cells[2].has(Role::Unknown) && !row.forces_replacement;
    if instance.action().is_replace() {
        rows.retain(|it| !is_unknown(it));
    }
    rows.sort_by_key(|row| {
        let is_risky = risky.iter().any(|it| it.contains(&row.attribute));
        (!is_risky, !row.forces_replacement, is_unknown(row), top_name(row).starts_with("tags"))
    });
    let mut names: Vec<String> = Vec::new();
    for name in rows.iter().map(top_name) {
        if names.iter().all(|it| it != name) {
            names.push(name.to_owned());
        }
    }
    let first = rows.first().map(|row| {
        let line = match &row.cells {
            [before, after, _] if row.action == Action::NoOp => {
                words::change_line(&row.label, Action::Update, before, after)
            }
            [_, before, after] => words::change_line(&row.label, row.action, before, after),
        };
        let has_more = rows.iter().skip(1).any(|it| top_name(it) == top_name(row));
        line.with(Role::Muted, if has_more { ", …" } else { "" })
    });
    Brief { name, first: first.unwrap_or_default(), attributes: names }
}

/// The rows of what the plan changes in the object or, if it changes nothing, of what has drifted.
pub fn changes(instance: &Instance, mask: &Mask, attributes: &[Path]) -> Vec<Row> {
    let mut rows = Detail::of_instance(instance, mask, &DetailOptions::default()).rows;
    rows.retain(|row| {
        let is_own = attributes.is_empty()
            || attributes
                .iter()
                .any(|it| it.contains(&row.attribute) || row.attribute.contains(it));
        is_own
            && if instance.action() == Action::NoOp {
                row.drift == Drift::Real
            } else {
                row.action != Action::NoOp
            }
    });
    rows
}

/// As much as fits: the first change with its values and the names of the others, or only names.
pub fn line(brief: &Brief, width: usize) -> Line {
    let names =
        |from: usize| brief.attributes.iter().skip(from).map(|it| Line::of(Role::Plain, it));
    let full = Line::joined([brief.first.clone()].into_iter().chain(names(1)), ", ");
    // The others' names may be cut, but not the values.
    let needed = brief.first.width() + if brief.attributes.len() > 1 { 3 } else { 0 };
    if !brief.first.is_empty() && needed <= width { full } else { Line::joined(names(0), ", ") }
        .cut(width)
}

fn top_name(row: &Row) -> &str {
    row.attribute.0.first().and_then(Step::name).map_or("", |it| it)
}

/// What people call the object, unless its address says so already.
fn name(instance: &Instance, mask: &Mask) -> Line {
    let tag = Path::attribute("tags").join(Step::Key("Name".into()));
    let paths =
        ["name", "bucket", "identifier", "function_name", "display_name"].map(Path::attribute);
    let objects = [&instance.planned, &instance.prior, &instance.previous].into_iter().flatten();
    let mut found =
        objects.flat_map(|it| paths.iter().chain([&tag]).filter_map(|path| it.part(path)));
    let found = found.find(|it| it.as_str().is_some_and(|it| !it.is_empty()));
    let address = &instance.address.instance;
    let is_told = |text: &str| {
        *address.resource.name == *text
            || address.key.to_value().as_ref().and_then(Value::as_str) == Some(text)
    };
    match &found {
        Some(value) if !mask.hides(value) && value.as_str().is_some_and(|it| !is_told(it)) => {
            Line::of(Role::Muted, value.as_str().unwrap_or_default()).cut(NAME_CELLS)
        }
        _ => Line::default(),
    }
}
