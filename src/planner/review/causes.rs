//! Picks the lines that cause a change, from all those that its value comes from.

use std::collections::{BTreeSet, HashSet};

use super::delta::{Delta, Verdict};
use super::lines::EditedLines;
use crate::base::address::{InstanceAddress, ModuleAddress, ObjectAddress};
use crate::base::equivalence::fingerprint;
use crate::base::value::Path;
use crate::planner::explain::attributes::differ_at;
use crate::planner::origins::{Hop, Item, Origin, Origins, Place, Role, Source};
use crate::planner::plan::{Action, Plan};

/// The lines behind one change.
#[derive(Clone, Debug, Default)]
pub struct Cause {
    /// Changes with the same of these have the same cause.
    pub lines: Vec<Place>,
    /// In place of lines, where the value comes from no file: `var.env comes from TF_VAR_env`.
    pub outside: Option<String>,
    /// Lines that are worth naming after those, if a whole group shares them.
    pub nearby: Vec<Place>,
    /// The change of another instance that this one only follows from.
    pub follows: Option<(ObjectAddress, Path)>,
}

/// A value's origins, up to the attributes of other instances that the plan changes.
#[derive(Default)]
pub struct Way {
    /// The values that were followed to their definition, each with its loosest tie to the root.
    values: Vec<(Role, Origin)>,
    hops: Vec<Hop>,
    /// Where it was not followed further.
    upstream: Vec<(ObjectAddress, Path)>,
}

impl Way {
    /// `own` is the instance that the value belongs to.
    pub fn of(origins: Option<Origins>, plan: &Plan, own: &InstanceAddress) -> Self {
        let mut way = Self::default();
        let Some(origins) = origins else { return way };
        let mut seen = HashSet::new();
        let mut next = BTreeSet::from([(Role::Source, Origins::ROOT)]);
        while let Some((role, id)) = next.pop_first() {
            if role == Role::Overridden || !seen.insert(id) {
                continue;
            }
            let origin = &origins[id];
            let changed = origin
                .hops()
                .enumerate()
                .find_map(|(index, hop)| Some((index, changed_attribute(hop, plan, own)?)));
            let (length, upstream) = changed.unzip();
            way.hops.extend(origin.hops().take(length.unwrap_or(usize::MAX)).cloned());
            if upstream.is_none() {
                way.values.push((role, origin.clone()));
                next.extend(origin.inputs.iter().map(|(tie, input)| (role.max(*tie), *input)));
            }
            way.upstream.extend(upstream);
        }
        way
    }

    /// Keeps only what the value is made from, without the conditions and keys that chose it.
    pub fn drop_choices(&mut self) {
        self.values.retain(|it| it.0 == Role::Source);
    }

    pub fn has_upstream(&self) -> bool {
        !self.upstream.is_empty()
    }

    /// The module instances that it passes through.
    pub fn modules(&self) -> impl Iterator<Item = &ModuleAddress> {
        self.hops.iter().filter_map(|it| Some(&it.subject.as_ref()?.module))
    }

    /// The instances whose attributes it uses.
    pub fn instances(&self) -> impl Iterator<Item = InstanceAddress> {
        self.hops.iter().filter_map(|it| it.subject.as_ref()?.instance())
    }

    /// Two ways with the same signature compute the same value, even where that is unknown.
    pub fn signature(&self) -> BTreeSet<(Option<u64>, String)> {
        let sign = |(_, it): &(Role, Origin)| match &it.expression {
            Some(span) if !it.is_entry() => (None, span.text().split_whitespace().collect()),
            _ => (it.value.as_ref().map(fingerprint), String::new()),
        };
        self.values.iter().map(sign).collect()
    }

    /// The edited lines anywhere on it.
    pub fn edited(&self, lines: &EditedLines) -> Vec<Place> {
        let in_values = self.values.iter().flat_map(|(_, it)| edited_in(it, lines));
        let at_hops = self.hops.iter().filter_map(|it| it.place.clone());
        distinct(in_values.chain(at_hops.filter(|it| lines.has(it))))
    }

    /// Edited lines are the best evidence. Without any, the values rule out what they can.
    pub fn cause(&self, delta: &Delta, edited: Option<&EditedLines>) -> Cause {
        let close = || self.values.iter().filter(|it| it.0 <= Role::Decisive);
        let judged = close().filter(|it| it.1.is_entry()).map(|(role, it)| match role {
            Role::Source => (delta.judge(it.value.as_ref()), it),
            _ => (Verdict::Unclear, it),
        });
        let mut entries: Vec<_> = judged.collect();
        entries.sort_by_key(|it| it.0);
        let suspects = || entries.iter().filter(|it| it.0 != Verdict::Cleared).map(|it| it.1);

        if let Some(edited) = edited {
            let mut lines = distinct(suspects().flat_map(|it| edited_in(it, edited)));
            if lines.is_empty() {
                lines = self.edited(edited);
            }
            if !lines.is_empty() {
                return Cause { lines, ..Cause::default() };
            }
        }
        let own_text = || close().map(|it| &it.1).filter(|it| it.has_constant);
        let choices =
            [places(suspects()), places(own_text()), places(entries.iter().map(|it| it.1))];
        let argument = self.hops.first().and_then(|it| it.place.clone());
        let outside = if choices[0].is_empty() { suspects().find_map(from_outside) } else { None };
        let lines = match choices.into_iter().find(|it| !it.is_empty()) {
            _ if outside.is_some() => Vec::new(),
            Some(lines) => lines,
            None => argument.iter().cloned().collect(),
        };
        // A value that is partly unknown only follows if nothing else in it changes.
        let has_own_change = if delta.has_unknowns() {
            !delta.only_becomes_unknown()
        } else {
            entries.iter().any(|it| it.0 == Verdict::Shows)
        };
        Cause {
            lines,
            outside,
            nearby: distinct(places(own_text()).into_iter().chain(argument)),
            follows: if has_own_change { None } else { self.upstream.first().cloned() },
        }
    }
}

/// The attribute of another instance that this hop names, if the plan changes it.
fn changed_attribute(
    hop: &Hop,
    plan: &Plan,
    own: &InstanceAddress,
) -> Option<(ObjectAddress, Path)> {
    let subject = hop.subject.as_ref().filter(|it| matches!(it.item, Item::Object(..)))?;
    let other = plan.instance(&subject.instance().filter(|it| it != own)?.current())?;
    let path = &subject.want.path;
    let changes = other.action() != Action::NoOp && differ_at(&other.prior, &other.planned, path);
    changes.then(|| (other.address.clone(), path.clone()))
}

fn from_outside(entry: &Origin) -> Option<String> {
    let start = entry.describe_start()?;
    Some(match &entry.last_hop().subject {
        Some(subject) => format!("{} comes from {start}", subject.item),
        None => format!("the value comes from {start}"),
    })
}

/// The edited lines in the text that defines a value.
fn edited_in(origin: &Origin, edited: &EditedLines) -> Vec<Place> {
    match (&origin.expression, origin.place()) {
        (_, Some(place)) if origin.source == Source::File => {
            edited.within(&place.filename, 1..=usize::MAX).into_iter().take(1).collect()
        }
        (Some(span), _) => edited.within(span.file().name(), span.line()..=span.end().line),
        (None, Some(place)) => edited.within(&place.filename, place.line..=place.line),
        (None, None) => Vec::new(),
    }
}

fn places<'a>(origins: impl Iterator<Item = &'a Origin>) -> Vec<Place> {
    distinct(origins.filter_map(|it| it.place().cloned()))
}

/// Each place once, in the order given.
pub fn distinct(places: impl IntoIterator<Item = Place>) -> Vec<Place> {
    let mut seen = HashSet::new();
    places.into_iter().filter(|it| seen.insert(it.clone())).collect()
}
