//! Compares what a stored object holds with what a new instance's block sets.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::words;
use crate::base::address::Name;
use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::value::Value;
use crate::planner::plan::Instance;

/// A hash of something that is true of an object: a value at a path, or that an attribute is set or unset.
pub type Fact = u64;

/// A string, number or bool somewhere in an object.
pub struct Leaf<'a> {
    pub fact: Fact,
    pub value: &'a Value,
    /// A hash that leaves out positions in lists and sets.
    pub path: u64,
    naming: Naming,
}

/// How surely an argument names its object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    #[default]
    No,
    Perhaps,
    Yes,
}

/// How far an instance's known settings are those of a stored object.
#[derive(Clone, Copy, Debug, Default)]
pub struct Likeness {
    pub agreeing: usize,
    pub differing: usize,
    /// Numbers and bools agree by chance too often to count by themselves.
    pub shares_text: bool,
    same_name: Naming,
    other_name: Naming,
}

impl Likeness {
    pub fn between(old: &Instance, new: &Instance) -> Self {
        let held: HashSet<Fact> = stored_leaves(old).map(|it| it.fact).collect();
        let old_words: Vec<&Name> = words(old.stored_address()).collect();
        let new_words: Vec<&Name> =
            words(&new.address.instance).filter(|it| !old_words.contains(it)).collect();
        let mut likeness = Self { differing: lost_settings(old, new), ..Self::default() };
        for leaf in settings(new) {
            let text = leaf.value.as_str();
            if held.contains(&leaf.fact) {
                likeness.agreeing += 1;
                likeness.shares_text |= text.is_some();
                likeness.same_name = likeness.same_name.max(leaf.naming);
            } else {
                likeness.differing += 1;
                likeness.other_name = likeness.other_name.max(leaf.naming);
                // A value such as "queue-west" at the key "west" names the object, whatever the argument is called.
                if text.is_some_and(|text| new_words.iter().any(|word| has_word(text, word))) {
                    likeness.other_name = likeness.other_name.max(Naming::Perhaps);
                }
            }
        }
        likeness
    }

    pub fn is_exact(self) -> bool {
        self.differing == 0
    }

    pub fn has_same_name(self) -> bool {
        self.same_name > self.other_name
    }

    pub fn has_other_name(self) -> bool {
        self.other_name != Naming::No && !self.has_same_name()
    }

    /// Whether the two can be one object, perhaps edited: it keeps its name, or most of its settings.
    pub fn is_close(self) -> bool {
        let keeps_enough = self.same_name == Naming::Yes || self.agreeing > self.differing;
        self.is_exact() || self.shares_text && keeps_enough && !self.has_other_name()
    }
}

/// The known values that a new instance's block sets.
pub fn settings(new: &Instance) -> Vec<Leaf<'_>> {
    configured(new).map(leaves).unwrap_or_default()
}

/// Which attributes a new instance leaves empty, and which it sets to something unknown.
pub fn shape(new: &Instance) -> impl Iterator<Item = Fact> {
    attributes(new).filter_map(move |name| {
        if !new.config.as_ref()?.get(name)?.is_known() {
            return Some(hash((name, true)));
        }
        let planned = new.planned.as_ref()?.get(name)?;
        (planned.is_known() && is_blank(planned)).then(|| hash((name, false)))
    })
}

/// All that [`settings`] and [`shape`] could find true of a stored object, before or after its refresh.
pub fn facts(old: &Instance) -> HashSet<Fact> {
    let mut facts: HashSet<Fact> = stored_leaves(old).map(|it| it.fact).collect();
    for name in attributes(old) {
        for value in old.previous.iter().chain(&old.prior).filter_map(|it| it.get(name)) {
            facts.insert(hash((name, !is_blank(value))));
            if is_zero(value) {
                facts.insert(hash((name, false)));
            }
        }
    }
    facts
}

/// Whether all that the instance's block sets is known.
pub fn is_settled(instance: &Instance) -> bool {
    instance.config.as_ref().is_none_or(Value::is_wholly_known)
}

pub fn leaves(value: &Value) -> Vec<Leaf<'_>> {
    let mut found = Vec::new();
    gather(value, 0, Some(Naming::No), &mut found);
    found
}

/// `naming` is `None` inside a list, where a name is that of an element.
fn gather<'a>(value: &'a Value, path: u64, naming: Option<Naming>, found: &mut Vec<Leaf<'a>>) {
    if !value.is_known() || is_blank(value) {
        return;
    }
    if let Some(fields) = value.fields() {
        for (name, field) in fields.iter() {
            gather(field, hash((path, name)), naming.map(|_| naming_of(name)), found);
        }
    } else if let Some(items) = value.items() {
        for item in items {
            gather(item, path, None, found);
        }
    } else {
        let fact = hash((path, fingerprint(value)));
        found.push(Leaf { fact, value, path, naming: naming.unwrap_or_default() });
    }
}

fn naming_of(key: &str) -> Naming {
    match key {
        "name" => Naming::Yes,
        "Name" | "id" | "identifier" | "bucket" | "filename" => Naming::Perhaps,
        _ if key.ends_with("_name") || key.ends_with("prefix") => Naming::Perhaps,
        _ => Naming::No,
    }
}

/// How many of the old object's values the new instance has no place for.
fn lost_settings(old: &Instance, new: &Instance) -> usize {
    let lost_in = |name: &Name| {
        let (before, after) = (old.previous.as_ref()?.get(name)?, new.planned.as_ref()?.get(name)?);
        if !after.is_wholly_known() {
            return None;
        }
        let paths: HashSet<u64> = leaves(after).iter().map(|it| it.path).collect();
        let is_lost = |it: &&Leaf<'_>| !paths.contains(&it.path) && !is_zero(it.value);
        Some(leaves(before).iter().filter(is_lost).count())
    };
    attributes(new).filter_map(lost_in).sum()
}

/// A saved plan has no configured values, so the planned ones stand in.
fn configured(new: &Instance) -> Option<&Value> {
    new.config.as_ref().or(new.planned.as_ref())
}

fn stored_leaves(old: &Instance) -> impl Iterator<Item = Leaf<'_>> {
    let drifted = old.prior.iter().filter(|it| Some(*it) != old.previous.as_ref());
    old.previous.iter().chain(drifted).flat_map(leaves)
}

/// The attributes that a configuration can set.
fn attributes(instance: &Instance) -> impl Iterator<Item = &Name> {
    let all = instance.schema.iter().flat_map(|it| it.block.attributes.iter());
    all.filter(|(_, it)| it.optional || it.required).map(|(name, _)| name)
}

/// What the legacy SDK stores for an unset bool or number.
fn is_zero(value: &Value) -> bool {
    value.as_bool() == Some(false) || value.as_number().is_some_and(|it| it.to_usize() == Some(0))
}

/// Whether the word occurs with no letter or digit on either side.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
