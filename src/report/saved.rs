//! What a save changed in the plan, on one line.

use std::collections::BTreeSet;

use super::diff::{Difference, Leaf, difference};
use super::text::rows;
use super::words::{self, Counts, plural};
use super::{Line, Mask, Role};
use crate::base::address::ObjectAddress;
use crate::planner::plan::{Action, Instance, Plan};

/// Compares the plan before a save with the one after it.
pub fn summary([before, after]: [&Plan; 2], mask: &Mask) -> Line {
    let all: BTreeSet<&ObjectAddress> =
        before.instances.iter().chain(&after.instances).map(|it| &it.address).collect();
    let (mut changed, mut undone) = (Vec::new(), Vec::new());
    for address in all {
        let (old, new) =
            (before.instance(address).filter(acts), after.instance(address).filter(acts));
        match (old, new) {
            (Some(old), Some(new)) if plan_alike(old, new) => {}
            (_, Some(new)) => changed.push((before.instance(address), new)),
            (Some(old), None) => undone.push(old),
            (None, None) => {}
        }
    }
    let mut parts = Vec::new();
    if let Some((old, new)) = changed.iter().min_by_key(|it| !it.1.action().destroys()) {
        let edit = first_edit(*old, new, mask).map(|it| rows::brief(&it)).unwrap_or_default();
        parts.push(if changed.len() == 1 {
            // The address comes last, since a long one would push the edit off a narrow screen.
            let what = Line::joined([words::action_line(Some(new.action())), edit], " ");
            Line::joined([what, Line::of(Role::Plain, new.address.to_string())], " · ")
        } else {
            let counts = Counts::of(changed.iter().map(|it| it.1)).actions();
            let objects = Line::of(Role::Plain, plural(changed.len(), "object"));
            Line::joined([Line::joined([objects, counts], " "), edit], ", such as ")
        });
    }
    parts.extend(match undone[..] {
        [] => None,
        [only] => Some(Line::of(Role::Plain, format!("{} no longer changes", only.address))),
        _ => Some(Line::of(Role::Plain, format!("{} objects no longer change", undone.len()))),
    });
    if let count @ 1.. = changed_outputs(before, after) {
        parts.push(Line::of(Role::Plain, plural(count, "output")));
    }
    if parts.is_empty() {
        return Line::of(Role::Muted, "That save changed nothing in the plan.");
    }
    Line::of(Role::Accent, "That save: ").followed_by(Line::joined(parts, " · "))
}

fn acts(instance: &&Instance) -> bool {
    instance.action() != Action::NoOp || instance.moved_from.is_some() || instance.import.is_some()
}

fn plan_alike(old: &Instance, new: &Instance) -> bool {
    (old.action(), &old.moved_from) == (new.action(), &new.moved_from)
        && difference(old.planned.as_ref(), new.planned.as_ref()) != Difference::Real
}

/// The most telling difference between the two planned objects.
fn first_edit(old: Option<&Instance>, new: &Instance, mask: &Mask) -> Option<Leaf> {
    let (before, after) = (old?.planned.as_ref()?, new.planned.as_ref()?);
    let leaves = super::detail::differ(new, mask).object([Some(before), Some(before), Some(after)]);
    let real = leaves.into_iter().filter(|it| it.change == Difference::Real);
    real.min_by_key(|it| {
        (!it.forces_replacement, it.cells.iter().any(|cell| cell.has(Role::Unknown)))
    })
}

fn changed_outputs(before: &Plan, after: &Plan) -> usize {
    let names: BTreeSet<_> =
        before.outputs.iter().chain(&after.outputs).map(|it| &it.name).collect();
    let differs = |name: &&_| {
        let [old, new] = [before, after].map(|plan| super::compare::output_value(plan, name));
        difference(old, new) == Difference::Real
    };
    names.into_iter().filter(differs).count()
}
