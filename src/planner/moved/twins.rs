//! Tells apart objects with the same settings: by what depends on them, or else by their addresses.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aho_corasick::{AhoCorasick, MatchKind};

use super::candidates::{Group, current_objects, is_created, is_deleted};
use super::likeness::Likeness;
use super::{Evidence, Pair, keys, likeness, words};
use crate::base::address::{InstanceAddress, InstanceKey};
use crate::base::value::{Kind, Value};
use crate::planner::plan::{Action, Instance, InstanceKind, Outcome, Plan};

/// Shorter text turns up inside other text by chance.
const SHORTEST_TOKEN: usize = 3;
/// Text that more objects hold, such as an account's number, points to none of them.
const MOST_OWNERS: usize = 4;
/// The most ways to pair one group that are each given a trial: enough for three twins.
const MOST_ARRANGEMENTS: usize = 6;

/// Pairs the members of each group in order, for a trial that shows which dependant reads which new instance.
pub fn guess(groups: &[Group<'_>]) -> Vec<Pair> {
    let pairs = groups.iter().flat_map(|it| it.old.iter().zip(&it.new));
    without_conflicts(pairs.map(|(old, new)| Pair::new(old, new, Evidence::Alike)).collect())
}

/// Whether any stored object or output waits for an unknown value, and so might tell twins apart.
pub fn has_dependants(plan: &Plan) -> bool {
    plan.instances.iter().any(is_waiting)
        || plan.outputs.iter().any(|it| !it.after.is_wholly_known() && !it.before.is_null())
}

/// Whether a new instance waits for an unknown value. It may be a dependant that was renamed along with the twins.
pub fn has_new_dependants(plan: &Plan) -> bool {
    current_objects(plan).any(|it| is_created(it) && !likeness::is_settled(it))
}

fn is_waiting(instance: &Instance) -> bool {
    instance.kind == InstanceKind::Desired
        && instance.previous.is_some()
        && !likeness::is_settled(instance)
}

/// Compares each dependant's stored values with those that it gets in `guessed`, the trial of a [`guess`]. If it now
/// gets the id of the twin that was put at some address, the twin whose id it has stored belongs at that address.
pub fn by_dependants(groups: &[Group<'_>], plan: &Plan, guessed: &Plan) -> Vec<Pair> {
    let Some(mut poll) = Poll::new(groups.iter(), guessed) else { return Vec::new() };
    for instance in plan.instances.iter().filter(|it| is_waiting(it)) {
        let tried = guessed.instance(&instance.address).and_then(|it| it.config.as_ref());
        if let (Some(waiting), Some(stored), Some(tried)) =
            (&instance.config, &instance.previous, tried)
        {
            poll.compare(waiting, stored, tried);
        }
    }
    let tried: HashMap<_, _> = guessed.outputs.iter().map(|it| (&it.name, &it.after)).collect();
    for output in &plan.outputs {
        if let Some(tried) = tried.get(&output.name) {
            poll.compare(&output.after, &output.before, tried);
        }
    }
    // The renamed dependants are among the groups too, and their own values would hide the twins' inside them.
    if poll.alone.is_empty()
        && poll.in_order.is_empty()
        && let Some(settled) = Poll::new(groups.iter().filter(|it| it.is_settled()), guessed)
    {
        poll = settled;
        poll.compare_renamed(plan, guessed);
    }
    let sure = without_conflicts(poll.alone);
    if sure.is_empty() { without_conflicts(poll.in_order) } else { sure }
}

/// What the dependants say.
struct Poll<'a> {
    /// Finds the values, such as ids, that a provider gave to one twin alone.
    tokens: AhoCorasick,
    /// For each token, the twins that hold it, with their groups' numbers.
    owners: Vec<Vec<(usize, &'a InstanceAddress)>>,
    /// Where the guess put each twin.
    places: HashMap<&'a InstanceAddress, &'a InstanceAddress>,
    /// From values that mention one twin.
    alone: Vec<Pair>,
    /// From values that mention several, which holds unless the expression sorts them.
    in_order: Vec<Pair>,
}

impl<'a> Poll<'a> {
    fn new(groups: impl Iterator<Item = &'a Group<'a>>, guessed: &'a Plan) -> Option<Self> {
        let mut all: BTreeMap<String, Vec<(usize, &InstanceAddress)>> = BTreeMap::new();
        for (number, group) in groups.enumerate() {
            let mut holders: BTreeMap<String, BTreeSet<&InstanceAddress>> = BTreeMap::new();
            for &old in &group.old {
                for text in computed_texts(old, group.new[0]) {
                    holders.entry(text).or_default().insert(old.stored_address());
                }
            }
            for (text, holders) in holders.into_iter().filter(|(_, it)| it.len() == 1) {
                all.entry(text).or_default().extend(holders.into_iter().map(|it| (number, it)));
            }
        }
        all.retain(|text, owners| text.len() >= SHORTEST_TOKEN && owners.len() <= MOST_OWNERS);
        let tokens =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(all.keys());
        let placed = guessed.instances.iter().filter(|it| it.kind == InstanceKind::Desired);
        let places = placed.filter_map(|it| Some((it.moved_from.as_ref()?, &it.address.instance)));
        Some(Self {
            tokens: tokens.ok()?,
            owners: all.into_values().collect(),
            places: places.collect(),
            alone: Vec::new(),
            in_order: Vec::new(),
        })
    }

    /// Looks only at the parts that are unknown in `waiting`: the others don't come from a new instance.
    fn compare(&mut self, waiting: &Value, stored: &Value, tried: &Value) {
        if waiting.is_wholly_known() {
            return;
        }
        if let (Some(fields), Some(_)) = (tried.fields(), stored.fields()) {
            for (name, tried) in fields.iter() {
                if let Some(stored) = stored.get(name) {
                    self.compare(waiting.get(name).unwrap_or(waiting), stored, tried);
                }
            }
            return;
        }
        self.vote(stored, tried);
    }

    /// A dependant that is renamed too is known by the text around the twin's value: the deleted object with
    /// `blue-ID` is the new instance that gets `blue-ID`, if no other on either side has that form.
    fn compare_renamed(&mut self, plan: &Plan, guessed: &Plan) {
        let mut forms: BTreeMap<_, [Vec<(&Instance, &Value)>; 2]> = BTreeMap::new();
        for instance in current_objects(plan) {
            let (side, object) = if is_deleted(instance) {
                (0, instance.previous.as_ref())
            } else if is_created(instance) && !likeness::is_settled(instance) {
                (1, guessed.instance(&instance.address).and_then(|it| it.config.as_ref()))
            } else {
                continue;
            };
            for leaf in object.into_iter().flat_map(likeness::leaves) {
                let Some(form) = leaf.value.as_str().and_then(|it| self.around_tokens(it)) else {
                    continue;
                };
                let kind = &instance.address.instance.resource.type_name;
                forms.entry((kind, leaf.path, form)).or_default()[side]
                    .push((instance, leaf.value));
            }
        }
        for ((_, _, form), [old, new]) in forms {
            let ([(old, stored)], [(new, tried)]) = (old.as_slice(), new.as_slice()) else {
                continue;
            };
            let has_own_text = form.iter().any(|it| !it.is_empty());
            if Likeness::between(old, new).is_exact()
                && (has_own_text || !Pair::new(old, new, Evidence::Alike).changes_key())
            {
                self.vote(stored, tried);
            }
        }
    }

    /// The pieces of a text between the twins' values in it. `None` if it holds none.
    fn around_tokens<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for token in self.tokens.find_iter(text) {
            pieces.push(text.get(start..token.start())?);
            start = token.end();
        }
        let last = text.get(start..)?;
        (!pieces.is_empty()).then(|| pieces.into_iter().chain([last]).collect())
    }

    fn vote(&mut self, stored: &Value, tried: &Value) {
        let before = self.mentions(stored);
        for (group, after) in self.mentions(tried) {
            let Some(before) = before.get(&group).filter(|it| it.len() == after.len()) else {
                continue;
            };
            let pairs = before.iter().zip(&after).filter_map(|(from, stand_in)| {
                let (from, to) = ((*from).clone(), (*self.places.get(stand_in)?).clone());
                Some(Pair { from, to, evidence: Evidence::Dependants })
            });
            if after.len() == 1 {
                self.alone.extend(pairs);
            } else if !has_set(tried) {
                self.in_order.extend(pairs);
            }
        }
    }

    /// The twins that a value mentions, in order, by group.
    fn mentions(&self, value: &Value) -> BTreeMap<usize, Vec<&'a InstanceAddress>> {
        let mut found: BTreeMap<usize, Vec<&InstanceAddress>> = BTreeMap::new();
        for text in texts(value) {
            for token in self.tokens.find_iter(&text) {
                for &(group, owner) in &self.owners[token.pattern().as_usize()] {
                    found.entry(group).or_default().push(owner);
                }
            }
        }
        found.values_mut().for_each(Vec::dedup);
        found
    }
}

/// The old object's values for the attributes that a new one would know only after apply.
fn computed_texts(old: &Instance, new: &Instance) -> Vec<String> {
    let planned = new.planned.iter().flat_map(Value::steps).filter(|(_, it)| !it.is_known());
    planned.filter_map(|(step, _)| old.prior.as_ref()?.child(&step)).flat_map(texts).collect()
}

fn texts(value: &Value) -> Vec<String> {
    let text = |it: &Value| {
        it.as_str().map(str::to_owned).or_else(|| it.as_number().map(ToString::to_string))
    };
    likeness::leaves(value).iter().filter_map(|it| text(it.value)).collect()
}

fn has_set(value: &Value) -> bool {
    matches!(value.kind(), Kind::Set(_, items) if items.len() > 1) || value.children().any(has_set)
}

/// Pairs the twins that keep a part of their address which no other member of the group has.
pub fn by_address(group: &Group<'_>) -> Vec<Pair> {
    fn spelled<'a>(keys: impl Iterator<Item = &'a InstanceKey>) -> String {
        keys.map(ToString::to_string).collect()
    }
    // The most telling first. `[0]` is what an address without a key becomes when its block gains `count`.
    let labels: [fn(&InstanceAddress) -> Vec<String>; 4] = [
        |it| {
            let keys = keys(it).filter(|key| **key != InstanceKey::Index(0));
            vec![format!("{}{}", it.resource.name, spelled(keys))]
        },
        |it| [spelled(keys(it))].into_iter().filter(|keys| !keys.is_empty()).collect(),
        |it| vec![format!("{}{}", it.resource.name, it.key)],
        |it| words(it).map(ToString::to_string).collect(),
    ];
    let pairs_by = |label: fn(&InstanceAddress) -> Vec<String>| {
        let mut sides: BTreeMap<String, [Vec<&Instance>; 2]> = BTreeMap::new();
        for (side, members) in [&group.old, &group.new].into_iter().enumerate() {
            for &member in members {
                for label in BTreeSet::from_iter(label(&member.address.instance)) {
                    sides.entry(label).or_default()[side].push(member);
                }
            }
        }
        let unique = sides.values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
        let pairs = unique.map(|[old, new]| Pair::new(old[0], new[0], group.evidence()));
        without_conflicts(pairs.filter(|it| !it.changes_key()).collect())
    };
    labels.into_iter().map(pairs_by).find(|it| !it.is_empty()).unwrap_or_default()
}

/// Every way to pair the members of a small group, for dependants that hash or otherwise hide what they read. Empty for
/// a large group.
pub fn arrangements(group: &Group<'_>) -> Vec<Vec<Pair>> {
    let (old, new) = (group.old.len(), group.new.len());
    let mut choices: Vec<Vec<usize>> = vec![Vec::new()];
    for _ in 0..old.min(new) {
        let extended = choices.iter().flat_map(|chosen| {
            let free = (0..old.max(new)).filter(move |it| !chosen.contains(it));
            free.map(move |it| [chosen.as_slice(), &[it]].concat())
        });
        choices = extended.collect();
        if choices.len() > MOST_ARRANGEMENTS {
            return Vec::new();
        }
    }
    let pair = |(fewer, more): (usize, usize)| {
        let (from, to) = if old <= new { (fewer, more) } else { (more, fewer) };
        Pair::new(group.old[from], group.new[to], Evidence::Dependants)
    };
    choices.into_iter().map(|it| it.into_iter().enumerate().map(pair).collect()).collect()
}

/// How much a plan does, for choosing between arrangements.
pub fn changes(plan: &Plan) -> usize {
    let is_changed = |it: &&Instance| it.action() != Action::NoOp || it.outcome != Outcome::Done;
    plan.instances.iter().filter(is_changed).count()
        + plan.outputs.iter().filter(|it| it.action != Action::NoOp).count()
}

/// The pairs that all the best arrangements have, each given with its number of [`changes`].
pub fn in_all_best(tried: &[(usize, Vec<Pair>)]) -> Vec<Pair> {
    let fewest = tried.iter().map(|it| it.0).min();
    let best: Vec<_> = tried.iter().filter(|it| Some(it.0) == fewest).map(|it| &it.1).collect();
    let is_in_all = |pair: &&Pair| {
        best.iter().all(|pairs| pairs.iter().any(|it| it.from == pair.from && it.to == pair.to))
    };
    best.iter().take(1).flat_map(|it| it.iter()).filter(is_in_all).cloned().collect()
}

/// Drops repeats, and all pairs that disagree about an object or an instance.
pub fn without_conflicts(mut pairs: Vec<Pair>) -> Vec<Pair> {
    pairs.sort_by(|a, b| (&a.from, &a.to).cmp(&(&b.from, &b.to)));
    pairs.dedup_by(|a, b| a.from == b.from && a.to == b.to);
    let mut uses: HashMap<InstanceAddress, usize> = HashMap::new();
    for end in pairs.iter().flat_map(|it| [&it.from, &it.to]) {
        *uses.entry(end.clone()).or_default() += 1;
    }
    pairs.retain(|it| uses[&it.from] == 1 && uses[&it.to] == 1);
    pairs
}
