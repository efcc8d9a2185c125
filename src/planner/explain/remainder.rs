//! An object without the differences that are nobody's doing: what other resources own, and what its provider has only
//! now begun to report. Whatever still differs between its versions needs explaining.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use serde_json::Value as Json;

use super::attributes::{drifted, filling_paths, first_name, is_computed_only};
use super::ownership::{Claim, Owners, is_significant};
use crate::base::address::Name;
use crate::base::equivalence::{differing, is_blank};
use crate::base::value::{Kind, Path, Step, Type, Value};
use crate::planner::plan::{Action, Instance, Plan, Unignored};
use crate::state::{RawState, StoredObject};

pub struct Remainder<'a> {
    /// The instance, with those parts taken out of each version.
    pub object: Cow<'a, Instance>,
    pub shares: Vec<Share<'a>>,
    /// The attribute, such as `tags_all`, whose entries the read moved into or out of the argument that fills it.
    pub refiled: Option<Path>,
    /// The stored attributes as the provider of the last apply wrote them.
    written: Option<Json>,
}

/// An attribute that other resources set, in part or whole.
pub struct Share<'a> {
    pub attribute: Name,
    pub owners: Vec<&'a Instance>,
    /// The owners whose part the plan removes or overwrites.
    pub rivals: Vec<&'a Instance>,
}

/// What the refresh found changed and no resource accounts for: each attribute, or `None` for an object that is gone.
/// Attributes that only a provider sets are left out, since they change by themselves.
pub fn drift(plan: &Plan) -> Vec<(&Instance, Option<Path>)> {
    let owners = Owners::of(plan);
    let of = |instance| match Instance::drift(instance) {
        None => Vec::new(),
        Some(Action::Delete) => vec![(instance, None)],
        Some(_) => {
            let paths = Remainder::of(plan, &owners, instance).drifted().into_iter();
            paths
                .filter(|it| !is_computed_only(instance, it))
                .map(|it| (instance, Some(it)))
                .collect()
        }
    };
    plan.instances.iter().flat_map(of).collect()
}

/// The object as the state has it, at the address that it had there.
pub fn stored<'a>(plan: &'a Plan, instance: &Instance) -> Option<&'a StoredObject> {
    Some(plan.inputs.as_ref()?.state.objects.get(&instance.stored_object())?)
}

impl<'a> Remainder<'a> {
    pub fn of(plan: &'a Plan, owners: &Owners<'a>, instance: &'a Instance) -> Self {
        let is_quiet = instance.previous == instance.prior && instance.action() == Action::NoOp;
        let written = match stored(plan, instance).map(|it| &it.attributes) {
            Some(RawState::Json(text)) if !is_quiet => serde_json::from_str(text).ok(),
            _ => None,
        };
        let mut remainder =
            Self { object: Cow::Borrowed(instance), shares: Vec::new(), refiled: None, written };
        let Some(live) = &instance.prior else { return remainder };
        if let Some(previous) = instance.previous.as_ref().filter(|it| *it != live) {
            let completed = completed(previous, live, remainder.written.as_ref());
            remainder.object.to_mut().previous = Some(completed);
            remainder.undo_refiling(previous, live);
        }
        let Some(live) = &remainder.object.prior.clone() else { return remainder };
        for (name, value) in live.fields().into_iter().flat_map(|it| it.iter()) {
            let differs =
                |other: Option<&Value>| other.is_some_and(|it| it.get(name) != Some(value));
            let has_elements = value.children().next().is_some();
            if has_elements
                || differs(instance.previous.as_ref())
                || differs(instance.planned.as_ref())
                || differs(unignored(instance))
            {
                remainder.subtract(owners, instance, name, value);
            }
        }
        remainder
    }

    /// What the refresh changed. A provider's copy of an attribute that changed too, as in `tags_all`, is left out.
    pub fn drifted(&self) -> Vec<Path> {
        without_copies(drifted(&self.object))
    }

    /// Whether the provider that wrote the state had no such attribute. A provider writes all that it has, null or not.
    pub fn is_new_to_the_state(&self, path: &Path) -> bool {
        let mut written = self.written.as_ref();
        for step in &path.0 {
            written = match (step, written) {
                (Step::Attribute(name), Some(Json::Object(all))) if !all.contains_key(&**name) => {
                    return true;
                }
                (Step::Attribute(name) | Step::Key(name), _) => {
                    written.and_then(|it| it.get(&**name))
                }
                (Step::Index(index), _) => written.and_then(|it| it.get(index)),
            };
        }
        false
    }

    /// Whether the provider has gained an attribute since it wrote the state, and so may read more than it did.
    pub fn is_from_an_earlier_release(&self) -> bool {
        let mut attributes = self.object.prior.iter().flat_map(Value::steps);
        attributes.any(|(step, _)| self.is_new_to_the_state(&Path(vec![step])))
    }

    pub fn share(&self, path: &Path) -> Option<&Share<'a>> {
        self.shares.iter().find(|it| Some(&it.attribute) == first_name(path))
    }

    /// The cloud has one set of tags, and a read puts into `tags` those that the provider's `default_tags` don't have
    /// now. So when the defaults change, a tag moves into or out of `tags` though nobody touched it.
    fn undo_refiling(&mut self, stored: &Value, live: &Value) {
        for (step, all) in live.steps() {
            let whole = Path(vec![step]);
            let Some((argument, _)) = filling_paths(&whole) else { continue };
            let Some(own) = live.at(&argument) else { continue };
            let (was_own, was_all) = (stored.at(&argument), stored.at(&whole));
            let mut entries: BTreeMap<Name, Value> =
                own.fields().into_iter().flat_map(|it| it.cloned()).collect();
            for (key, value) in all.fields().into_iter().flat_map(|it| it.iter()) {
                if was_all.and_then(|it| it.get(key)) == Some(value) {
                    entries.remove(key);
                    entries.extend(
                        was_own.and_then(|it| it.get(key)).map(|it| (key.clone(), it.clone())),
                    );
                }
            }
            let undone = Value::map(Type::String, entries).marked(own.marks());
            if !differing(Some(own), Some(&undone)).is_empty() {
                let prior = &mut self.object.to_mut().prior;
                *prior =
                    prior.as_ref().map(|it| with_attribute(it, first_name(&argument), &undone));
                self.refiled = Some(whole);
            }
        }
    }

    fn subtract(&mut self, owners: &Owners<'a>, instance: &'a Instance, name: &Name, live: &Value) {
        let split = |object: Option<&Value>| {
            object.and_then(|it| it.get(name)).map(|it| owners.split(instance, name, it))
        };
        let now = owners.split(instance, name, live);
        let before = split(self.object.previous.as_ref().filter(|it| it.get(name) != Some(live)));
        if now.claims.is_empty() && before.as_ref().is_none_or(|it| it.claims.is_empty()) {
            return;
        }
        let (after, without_rules) = (split(instance.planned.as_ref()), split(unignored(instance)));
        let kept: HashSet<u64> =
            after.iter().flat_map(|it| &it.claims).map(|it| it.element).collect();
        let is_decided = instance.action() == Action::Update
            && instance
                .planned
                .as_ref()
                .and_then(|it| it.get(name))
                .is_some_and(Value::is_wholly_known);
        let rivals =
            distinct(now.claims.iter().filter(|it| is_decided && !kept.contains(&it.element)));
        self.shares.push(Share { attribute: name.clone(), owners: distinct(&now.claims), rivals });

        // Where one owner sets the value as a whole, no version has anything of the object's own.
        let own = now.rest.clone().unwrap_or_else(|| live.clone());
        let set = |object: &mut Value, rest: Option<Value>| {
            let rest = if now.rest.is_some() { rest } else { None };
            let rest = rest.unwrap_or_else(|| own.clone());
            *object = with_attribute(object, Some(name), &rest);
        };
        let Instance { previous, prior, planned, unignored, .. } = self.object.to_mut();
        let unignored = match unignored.as_deref_mut() {
            Some(Unignored::Planned { value, .. }) => Some(value),
            _ => None,
        };
        let versions = [
            (previous.as_mut(), before),
            (prior.as_mut(), None),
            (planned.as_mut(), after),
            (unignored, without_rules),
        ];
        // If only the stored value had an owner, which is gone now, the others are the object's own.
        let owned = if now.claims.is_empty() { 1 } else { versions.len() };
        for (object, split) in versions.into_iter().take(owned) {
            if let Some(object) = object {
                set(object, split.and_then(|it| it.rest));
            }
        }
    }
}

/// Drops each path in an attribute that the provider fills from an argument, if that argument's path is there too.
pub fn without_copies(mut paths: Vec<Path>) -> Vec<Path> {
    let all: HashSet<Path> = paths.iter().cloned().collect();
    paths.retain(|path| {
        let Some((argument, _)) = filling_paths(path) else { return true };
        let whole = Path(argument.0[..1].to_vec());
        !all.contains(&argument) && !all.contains(&whole)
    });
    paths
}

fn with_attribute(object: &Value, name: Option<&Name>, value: &Value) -> Value {
    object.map_children(|step, old| if step.name() == name { value.clone() } else { old.clone() })
}

fn unignored(instance: &Instance) -> Option<&Value> {
    match instance.unignored.as_deref()? {
        Unignored::Planned { value, .. } => Some(value),
        Unignored::Refused(_) => None,
    }
}

fn distinct<'c, 'a: 'c>(claims: impl IntoIterator<Item = &'c Claim<'a>>) -> Vec<&'a Instance> {
    let mut owners: Vec<_> = claims.into_iter().map(|it| it.owner).collect();
    owners.sort_by_key(|it| &it.address);
    owners.dedup_by_key(|it| &it.address);
    owners
}

/// The stored value, with the live one wherever the state had nothing to compare: an attribute that it lacks, or a
/// null that a read spells as `false` or `0`.
fn completed(stored: &Value, live: &Value, written: Option<&Json>) -> Value {
    if stored == live
        || stored.is_null() && !is_significant(live) && live.children().next().is_none()
    {
        return live.clone();
    }
    match stored.kind() {
        Kind::Object(_) => stored.map_children(|step, old| {
            let (Some(new), Some(name)) = (live.child(&step), step.name()) else {
                return old.clone();
            };
            match written.and_then(Json::as_object).map(|it| it.get(&**name)) {
                Some(None) if is_blank(old) => new.clone(),
                inner => completed(old, new, inner.flatten()),
            }
        }),
        // The elements of a set can't be told by their place, so each takes the live one that it completes to.
        Kind::Set(element, _) if !element.is_primitive() && lacks_attributes(stored, written) => {
            stored.map_children(|_, old| {
                let like = written.and_then(|it| it.get(0));
                let is_it = |new: &&Value| {
                    differing(Some(&completed(old, new, like)), Some(new)).is_empty()
                };
                live.children().find(is_it).unwrap_or(old).clone()
            })
        }
        Kind::List(..) => stored.map_children(|step, old| match (live.child(&step), &step) {
            (Some(new), Step::Index(index)) => {
                completed(old, new, written.and_then(|it| it.get(index)))
            }
            _ => old.clone(),
        }),
        _ => stored.clone(),
    }
}

fn lacks_attributes(set: &Value, written: Option<&Json>) -> bool {
    let had = written.and_then(|it| it.get(0)).and_then(Json::as_object);
    let has = set.children().next().and_then(Value::fields);
    had.zip(has).is_some_and(|(had, has)| has.keys().any(|it| !had.contains_key(&**it)))
}
