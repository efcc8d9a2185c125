//! Groups the objects that a plan deletes with the instances that it creates. An index of their values keeps this from
//! comparing each with each.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::likeness::{self, Fact, Likeness};
use super::{Evidence, Pair, is_moved_by_itself, keys};
use crate::base::address::{InstanceAddress, InstanceKey, ResourcePath};
use crate::planner::plan::{Action, Cause, Instance, InstanceKind, Outcome, Plan};

/// Old objects and new instances whose settings don't say which is which. Neither list is empty.
pub struct Group<'a> {
    pub old: Vec<&'a Instance>,
    pub new: Vec<&'a Instance>,
    pub likeness: Likeness,
    /// Whether they share text, and no other stored object has all that they share.
    pub is_telling: bool,
    /// Whether another group has as good a claim to one of the old objects.
    is_contested: bool,
}

/// Whether the object or instance at an address may still be paired.
pub type IsFree<'a> = &'a dyn Fn(&InstanceAddress) -> bool;

impl Group<'_> {
    pub fn is_settled(&self) -> bool {
        self.new.iter().all(|it| likeness::is_settled(it))
    }

    pub fn evidence(&self) -> Evidence {
        if self.is_telling { Evidence::Settings } else { Evidence::Alike }
    }

    /// The pair, if there is just one object on each side and nothing speaks against it.
    pub fn only_pair(&self) -> Option<Pair> {
        let ([old], [new]) = (self.old.as_slice(), self.new.as_slice()) else { return None };
        let is_named = self.is_telling && self.likeness.has_same_name();
        let pair = Pair::new(old, new, if is_named { Evidence::Name } else { self.evidence() });
        let is_sure = is_named || self.is_telling && self.likeness.is_exact();
        (!self.is_contested && (is_sure || !pair.changes_key())).then_some(pair)
    }

    fn strength(&self) -> (usize, bool) {
        (self.likeness.agreeing, self.likeness.is_exact())
    }
}

/// Objects are paired only within one type and one provider configuration.
pub fn groups<'a>(plan: &'a Plan, is_free: IsFree<'_>) -> Vec<Group<'a>> {
    let mut kinds: BTreeMap<_, Vec<&Instance>> = BTreeMap::new();
    for instance in current_objects(plan) {
        let kind = (&instance.address.instance.resource.type_name, &instance.provider);
        kinds.entry(kind).or_default().push(instance);
    }
    kinds.values().flat_map(|it| groups_of_kind(it, is_free)).collect()
}

/// Pairs whose block is the same, and has only gained or lost `count` or `for_each`: no key becomes `[0]`, as Terraform
/// has it for resources, and a block's only object becomes its only instance.
pub fn in_same_block(plan: &Plan, is_free: IsFree<'_>) -> Vec<Pair> {
    let mut blocks: BTreeMap<ResourcePath, Vec<&Instance>> = BTreeMap::new();
    for instance in current_objects(plan) {
        blocks.entry(instance.address.instance.path()).or_default().push(instance);
    }
    let place = |instance: &Instance| -> Vec<InstanceKey> {
        let keys = keys(&instance.address.instance).cloned();
        keys.map(|it| if it == InstanceKey::Index(0) { InstanceKey::None } else { it }).collect()
    };
    let changes_repetition = |old: &Instance, new: &Instance| {
        let mut both = keys(&old.address.instance).zip(keys(&new.address.instance));
        both.all(|(a, b)| a == b || std::mem::discriminant(a) != std::mem::discriminant(b))
    };
    let mut pairs = Vec::new();
    for all in blocks.values() {
        let created = all.iter().filter(|it| is_created(it) && is_free(&it.address.instance));
        let mut created: BTreeMap<_, _> = created.map(|it| (place(it), *it)).collect();
        for old in all.iter().filter(|it| is_deleted(it) && is_free(it.stored_address())) {
            let new = match all.len() {
                2 => created.pop_first().map(|(_, it)| it),
                _ => created.remove(&place(old)),
            };
            if let Some(new) = new
                && old.provider == new.provider
                && changes_repetition(old, new)
            {
                pairs.push(Pair::new(old, new, Evidence::SameBlock));
            }
        }
    }
    pairs
}

pub fn current_objects(plan: &Plan) -> impl Iterator<Item = &Instance> {
    plan.instances.iter().filter(|it| it.is_managed() && it.address.deposed.is_none())
}

/// An orphan that still exists. Its delete may have failed, as under `prevent_destroy`. One that a `removed` block
/// names is meant to go.
pub fn is_deleted(instance: &Instance) -> bool {
    let mut causes = instance.change.iter().flat_map(|it| &it.causes);
    matches!(instance.kind, InstanceKind::Orphan(_))
        && instance.prior.is_some()
        && instance.outcome != Outcome::Untargeted
        && instance.action() != Action::Forget
        && !causes.any(|it| matches!(it, Cause::RemovedBlock(_)))
}

pub fn is_created(instance: &Instance) -> bool {
    instance.action() == Action::Create && instance.previous.is_none()
}

/// An object that moved to or from `[0]` by itself and doesn't fit there. It may belong at another index, and another
/// object may belong at its place.
fn is_misplaced(instance: &Instance) -> bool {
    is_moved_by_itself(instance)
        && (instance.action() != Action::NoOp || instance.outcome == Outcome::Failed)
        && !Likeness::between(instance, instance).is_close()
}

/// The stored objects of one kind, by what they hold.
struct Index<'a> {
    objects: Vec<Stored<'a>>,
    holders: HashMap<Fact, Vec<usize>>,
}

struct Stored<'a> {
    instance: &'a Instance,
    facts: HashSet<Fact>,
    can_move: bool,
}

impl<'a> Index<'a> {
    fn of(objects: Vec<Stored<'a>>) -> Self {
        let mut holders: HashMap<Fact, Vec<usize>> = HashMap::new();
        for (place, object) in objects.iter().enumerate() {
            for fact in &object.facts {
                holders.entry(*fact).or_default().push(place);
            }
        }
        Self { objects, holders }
    }

    fn holding_all(&self, facts: &BTreeSet<Fact>) -> Vec<&Stored<'a>> {
        match facts.iter().filter_map(|it| self.holders.get(it)).min_by_key(|it| it.len()) {
            None => self.objects.iter().collect(),
            Some(fewest) => (fewest.iter().map(|it| &self.objects[*it]))
                .filter(|object| facts.iter().all(|it| object.facts.contains(it)))
                .collect(),
        }
    }

    /// The one object that holds text of this instance which no other holds.
    fn holding_unique_text(&self, new: &Instance) -> Vec<&Stored<'a>> {
        let texts = likeness::settings(new).into_iter().filter(|it| it.value.as_str().is_some());
        let holders = texts.filter_map(|it| self.holders.get(&it.fact));
        let sole: BTreeSet<usize> = holders.filter(|it| it.len() == 1).map(|it| it[0]).collect();
        let named = sole.iter().map(|it| &self.objects[*it]);
        named
            .filter(|it| sole.len() == 1 || Likeness::between(it.instance, new).has_same_name())
            .collect()
    }
}

fn groups_of_kind<'a>(all: &[&'a Instance], is_free: IsFree<'_>) -> Vec<Group<'a>> {
    let can_move =
        |it: &Instance| (is_deleted(it) || is_misplaced(it)) && is_free(it.stored_address());
    let is_open =
        |it: &Instance| (is_created(it) || is_misplaced(it)) && is_free(&it.address.instance);
    if !all.iter().any(|it| can_move(it)) || !all.iter().any(|it| is_open(it)) {
        return Vec::new();
    }
    let stored = all.iter().copied().filter(|it| it.prior.is_some()).map(|instance| Stored {
        instance,
        facts: likeness::facts(instance),
        can_move: can_move(instance),
    });
    let index = Index::of(stored.collect());
    let movable = index.objects.iter().filter(|it| it.can_move);
    let on_offer: HashSet<Fact> = movable.flat_map(|it| &it.facts).copied().collect();

    // A setting that no old object has is an edit, and so no help in the search.
    let mut by_facts: BTreeMap<BTreeSet<Fact>, Vec<&Instance>> = BTreeMap::new();
    for new in all.iter().copied().filter(|it| is_open(it)) {
        let facts = likeness::settings(new).into_iter().map(|it| it.fact);
        let facts = facts.chain(likeness::shape(new)).filter(|it| on_offer.contains(it));
        by_facts.entry(facts.collect()).or_default().push(new);
    }
    let groups = by_facts.into_iter().filter_map(|(facts, new)| {
        let mut holders = index.holding_all(&facts);
        if !holders.iter().any(|it| it.can_move) {
            holders = index.holding_unique_text(new[0]);
        }
        closest(&holders, new)
    });
    let mut groups = settle_claims(groups.collect());
    groups.sort_by(|a, b| a.new[0].address.cmp(&b.new[0].address));
    groups
}

/// Keeps those on each side that differ least from the other side.
fn closest<'a>(holders: &[&Stored<'a>], new: Vec<&'a Instance>) -> Option<Group<'a>> {
    let movable = holders.iter().filter(|it| it.can_move).map(|it| it.instance);
    let old = least_by(movable.collect(), |it| Likeness::between(it, new[0]).differing);
    let first = *old.first()?;
    let mut new = least_by(new, |it| Likeness::between(first, it).differing);
    new.retain(|it| Likeness::between(first, it).is_close());
    let likeness = Likeness::between(first, new.first()?);
    let is_telling = likeness.shares_text && old.len() == holders.len();
    Some(Group { old, new, likeness, is_telling, is_contested: false })
}

fn least_by(all: Vec<&Instance>, cost: impl Fn(&Instance) -> usize) -> Vec<&Instance> {
    let costs: Vec<usize> = all.iter().map(|it| cost(it)).collect();
    let least = costs.iter().min().copied();
    all.into_iter().zip(costs).filter(|(_, cost)| Some(*cost) == least).map(|it| it.0).collect()
}

/// Leaves each old object to the groups that share most with it. An edited object then counts only if what it kept is
/// telling.
fn settle_claims(mut groups: Vec<Group<'_>>) -> Vec<Group<'_>> {
    let mut claims: HashMap<&InstanceAddress, ((usize, bool), usize)> = HashMap::new();
    for group in &groups {
        for &old in &group.old {
            let (best, count) = claims.entry(old.stored_address()).or_default();
            if group.strength() > *best {
                (*best, *count) = (group.strength(), 0);
            }
            *count += usize::from(group.strength() == *best);
        }
    }
    for group in &mut groups {
        let (strength, before) = (group.strength(), group.old.len());
        group.old.retain(|it| claims[it.stored_address()].0 == strength);
        group.is_telling &= group.old.len() == before;
        group.is_contested = group.old.iter().any(|it| claims[it.stored_address()].1 > 1);
    }
    groups.retain(|it| !it.old.is_empty() && (it.is_telling || it.likeness.is_exact()));
    groups
}
