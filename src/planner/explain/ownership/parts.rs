//! Splits an attribute's value into what other instances account for, and the rest.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::leaves::{Leaf, Leaves, leaves};
use super::{Owners, identifiers, names, type_of};
use crate::base::address::Name;
use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::value::{Kind, Path, Type, Value};
use crate::planner::explain::attributes::{differ_at, is_computed_only, is_unset};
use crate::planner::plan::Instance;

pub struct Split<'a> {
    /// The value without the elements that have an owner. `None` if one owner sets the value as a whole.
    pub rest: Option<Value>,
    pub claims: Vec<Claim<'a>>,
}

pub struct Claim<'a> {
    pub owner: &'a Instance,
    /// Equal for the same element in two versions of the object.
    pub element: u64,
}

struct Candidate<'o, 'a> {
    instance: &'a Instance,
    leaves: &'o Leaves,
    may_be_part: bool,
}

impl<'a> Candidate<'_, 'a> {
    fn claim(&self, element: impl Hash) -> Claim<'a> {
        let mut hasher = DefaultHasher::new();
        element.hash(&mut hasher);
        Claim { owner: self.instance, element: hasher.finish() }
    }

    fn id(&self) -> Option<&str> {
        super::held(self.instance).find_map(|it| it.get("id")?.as_str())
    }
}

impl<'a> Owners<'a> {
    /// `value` is any version of the object's attribute `name`.
    pub fn split(&self, object: &Instance, name: &Name, value: &Value) -> Split<'a> {
        let unowned = || Split { rest: Some(value.clone()), claims: Vec::new() };
        if is_blank(value) || !value.is_known() {
            return unowned();
        }
        let candidates = self.candidates(object, name);
        let is_plain = value.length_range().is_none() && value.fields().is_none();
        let whole = candidates.iter().find(|it| {
            sets_all_of(it, object, name) || is_plain && sets_value(it, object, name, value)
        });
        if let Some(owner) = whole {
            return Split { rest: None, claims: vec![owner.claim(fingerprint(value))] };
        }
        let mut claims = Vec::new();
        let rest = match value.kind() {
            _ if candidates.is_empty() => return unowned(),
            Kind::Map(element, entries) => {
                let mut rest = Vec::new();
                for (key, entry) in entries.cloned() {
                    match candidates
                        .iter()
                        .find(|it| it.may_be_part && it.leaves.is_entry(&key, &entry))
                    {
                        Some(owner) => claims.push(owner.claim((key, entry))),
                        None => rest.push((key, entry)),
                    }
                }
                Value::map(element.clone(), rest)
            }
            Kind::List(..) | Kind::Set(..) | Kind::Tuple(_) => {
                let items = value
                    .children()
                    .filter_map(|it| self.element(object, name, it, &candidates, &mut claims));
                with_items(value, items.collect())
            }
            _ => return unowned(),
        };
        Split { rest: Some(rest.marked(value.marks())), claims }
    }

    /// The instances that refer to the object, without those that say they are for another of its attributes: an egress
    /// rule owns nothing in `ingress`, whatever its ports.
    fn candidates(&self, object: &Instance, name: &Name) -> Vec<Candidate<'_, 'a>> {
        let types = object.schema.as_ref().and_then(|it| it.block.ty().attributes());
        let own = types
            .and_then(|it| it.get(name))
            .filter(|it| it.element().is_some_and(|it| !it.is_primitive()));
        let all = types.into_iter().flat_map(|it| it.iter());
        let alike: Vec<&Name> =
            all.filter(|it| it.0 != name && Some(it.1) == own).map(|it| it.0).collect();
        let candidate = |place: usize| {
            let (instance, leaves) = (&self.plan.instances[place], self.leaves(place));
            let is_for_another = !alike.is_empty()
                && (leaves.denies(name)
                    || !leaves.names(name) && alike.iter().any(|it| leaves.names(it)));
            let may_be_part = names::may_be_part(type_of(instance), type_of(object), name)
                || is_nothing_by_itself(instance);
            (!is_for_another).then_some(Candidate { instance, leaves, may_be_part })
        };
        self.referrers(object).into_iter().filter_map(candidate).collect()
    }

    /// What is left of one element, or `None` if all of it has owners.
    ///
    /// A cloud merges rules that differ only in their sources into one element with a list of sources. So each item of
    /// a list in the element, and each flag beside such lists, may have an owner of its own.
    fn element(
        &self,
        object: &Instance,
        name: &Name,
        element: &Value,
        candidates: &[Candidate<'_, 'a>],
        claims: &mut Vec<Claim<'a>>,
    ) -> Option<Value> {
        let id = element.get("id").unwrap_or(element).as_str();
        if let Some(owner) =
            candidates.iter().find(|it| id.is_some_and(names::is_unique) && it.id() == id)
        {
            claims.push(owner.claim(id));
            return None;
        }
        let has_lists = element.fields().is_some() && element.children().any(is_plain_list);
        let is_merged =
            |field: &Value| has_lists && (is_plain_list(field) || field.as_bool().is_some());
        let shared = match element.fields() {
            Some(fields) => {
                leaves(name, &Value::object(fields.cloned().filter(|it| !is_merged(&it.1))))
            }
            None => leaves(name, element),
        };
        let agreeing: Vec<_> =
            candidates.iter().filter(|it| it.may_be_part && self.holds(it, &shared)).collect();
        let items_of = |field: &Value| -> Vec<Value> {
            let items = field.items().map_or_else(|| vec![field.clone()], <[_]>::to_vec);
            items.into_iter().filter(super::is_significant).collect()
        };
        if element.children().filter(|it| is_merged(it)).all(|it| items_of(it).is_empty()) {
            let says_something = shared.iter().any(|it| it.text.is_some());
            let Some(owner) = agreeing.first().filter(|_| says_something) else {
                return Some(element.clone());
            };
            claims.push(owner.claim(&shared));
            return None;
        }
        let mut is_all_owned = true;
        let rest = element.map_children(|step, field| {
            let Some(name) = step.name().filter(|_| is_merged(field)) else { return field.clone() };
            let mut unowned = Vec::new();
            for item in items_of(field) {
                let item_leaves = leaves(name, &item);
                let owner = agreeing.iter().find(|it| {
                    item_leaves.iter().all(|leaf| it.leaves.has(leaf))
                        || &**name == "self" && refers_twice(it, object)
                });
                match owner {
                    Some(owner) => claims.push(owner.claim((&shared, item_leaves))),
                    None => unowned.push(item),
                }
            }
            is_all_owned &= unowned.is_empty();
            match field.as_bool() {
                Some(_) => Value::from(!unowned.is_empty()).marked(field.marks()),
                None => with_items(field, unowned),
            }
        });
        if is_all_owned { None } else { Some(rest) }
    }

    /// Whether the candidate has all these leaves. An attachment has only the id of what it attaches, so that object
    /// may supply the others.
    fn holds(&self, candidate: &Candidate<'_, 'a>, wanted: &[Leaf]) -> bool {
        let own = candidate.leaves;
        let mut missing = wanted.iter().filter(|it| !own.has(it)).peekable();
        if missing.peek().is_none() || !names::is_a_link(type_of(candidate.instance)) {
            return missing.peek().is_none();
        }
        let ids = wanted.iter().filter(|it| own.has(it)).filter_map(|it| it.text.as_deref());
        let attached = self.identified_by(ids.filter(|it| names::is_unique(it)));
        missing.all(|leaf| {
            !own.uses_name(&leaf.name)
                && attached.iter().filter_map(|it| self.leaves_of(it)).any(|it| it.has(leaf))
        })
    }
}

/// Whether the candidate is the same object under another type, which stands for this attribute: a bucket's policy.
fn sets_all_of(candidate: &Candidate<'_, '_>, object: &Instance, name: &str) -> bool {
    names::stands_for(type_of(candidate.instance), type_of(object), name)
        && candidate
            .id()
            .and_then(|it| it.split(',').next())
            .is_some_and(|it| identifiers(object).contains(it))
}

/// Whether the candidate gave the object this string, number or flag. Two objects often have equal ones by chance, so
/// the value must be as rare as an id, or else be the candidate's own argument.
fn sets_value(
    candidate: &Candidate<'_, '_>,
    object: &Instance,
    name: &Name,
    value: &Value,
) -> bool {
    let (other, path) = (candidate.instance, Path::attribute(name.clone()));
    if value.as_str().is_some_and(|it| identifiers(object).contains(it)) || &**name == "region" {
        return false;
    }
    let is_its_argument = candidate.may_be_part
        && names::share_a_word(name, type_of(other))
        && other.config.is_some()
        && !is_unset(other, &path)
        && !differ_at(&other.prior, &object.prior, &path);
    if is_its_argument || !is_unset(object, &path) {
        return is_its_argument;
    }
    let Some(text) = value.as_str() else { return false };
    // Both report the same thing, as an instance and its elastic IP do their `public_ip`.
    if is_computed_only(object, &path)
        && is_computed_only(other, &path)
        && !differ_at(&other.prior, &object.prior, &path)
    {
        return true;
    }
    if candidate.may_be_part && text.len() >= 7 && text.contains(|it: char| it.is_ascii_digit()) {
        if leaves(name, value).iter().all(|it| candidate.leaves.has(it)) {
            return true;
        }
    } else if !names::is_unique(text) {
        return false;
    }
    // What a user of the object got from the cloud, as a NAT gateway gets the interface that its address is bound to.
    // Some clouds don't report that, and then it is enough that the candidate has an attribute for it.
    let attributes = other.schema.iter().flat_map(|it| it.block.attributes.iter());
    let mut reported = attributes.filter(|it| it.1.computed).filter_map(|(own, _)| {
        let is_named_so = own.strip_suffix("_id") == Some(name);
        Some((is_named_so, &**own == "id", other.prior.as_ref()?.get(own)?))
    });
    reported.any(|(is_named_so, is_id, it)| {
        (is_named_so || is_id) && it.as_str() == Some(text) || is_named_so && is_blank(it)
    })
}

/// Whether its type has no ARN, tags or labels, as the types that only add to another object don't.
fn is_nothing_by_itself(instance: &Instance) -> bool {
    let has =
        |name: &str| instance.schema.as_ref().is_none_or(|it| it.block.ty().member(name).is_some());
    !["arn", "tags", "labels", "self_link"].into_iter().any(has)
}

/// A rule whose source is its own group names that group twice, and the group reads it back as `self = true`.
fn refers_twice(candidate: &Candidate<'_, '_>, object: &Instance) -> bool {
    identifiers(object).iter().any(|it| names::is_unique(it) && candidate.leaves.mentions(it) > 1)
}

fn is_plain_list(value: &Value) -> bool {
    match value.kind() {
        Kind::List(element, _) | Kind::Set(element, _) => element.is_primitive(),
        Kind::Null(Type::List(element) | Type::Set(element)) => element.is_primitive(),
        // A saved plan has no types.
        Kind::Tuple(items) => items.iter().all(|it| it.as_str().is_some()),
        _ => false,
    }
}

fn with_items(collection: &Value, items: Vec<Value>) -> Value {
    let changed = match collection.kind() {
        Kind::List(element, _) => Value::list(element.clone(), items),
        Kind::Set(element, _) => Value::set(element.clone(), items),
        Kind::Tuple(_) => Value::tuple(items),
        _ => return collection.clone(),
    };
    changed.marked(collection.marks())
}
