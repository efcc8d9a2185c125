//! Finds edits to a counted list that give later instances their neighbours' settings (case `report-index-shift`).

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::candidates::current_objects;
use crate::base::address::{InstanceKey, ModuleAddress, Name, Resource};
use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::value::Value;
use crate::lang::eval::Referent;
use crate::planner::plan::{Action, Instance, Plan};

pub struct Shift<'a> {
    /// The module instance that holds the block with the `count`.
    pub module: ModuleAddress,
    /// A resource or a module call.
    pub block: Referent,
    /// The objects that show the shift, and that the plan changes.
    pub changing: Vec<&'a Instance>,
    /// The arguments whose values go from one index to another.
    pub arguments: BTreeSet<Name>,
    /// For each new index, the old index that has its settings.
    pub sources: BTreeMap<usize, usize>,
}

/// The instances of one resource that differ only in one `count` index: their own, or that of a module around them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Series<'a> {
    module: ModuleAddress,
    block: Referent,
    /// The rest of the instances' address.
    inside: (ModuleAddress, &'a Resource, Option<&'a InstanceKey>),
}

/// One for each counted block, from the resource in it that places most indexes.
pub fn shifts(plan: &Plan) -> Vec<Shift<'_>> {
    let mut all: BTreeMap<Series<'_>, BTreeMap<usize, &Instance>> = BTreeMap::new();
    for instance in current_objects(plan) {
        for (series, index) in series_of(instance) {
            all.entry(series).or_default().insert(index, instance);
        }
    }
    let mut found: BTreeMap<_, Shift<'_>> = BTreeMap::new();
    for (Series { module, block, .. }, instances) in all {
        let arguments: BTreeSet<Name> = instances.values().flat_map(|it| edited(it)).collect();
        let Some(sources) = sources(&instances, &arguments) else { continue };
        let shift = found.entry((module.clone(), block.clone())).or_insert_with(|| Shift {
            module,
            block,
            changing: Vec::new(),
            arguments: BTreeSet::new(),
            sources: BTreeMap::new(),
        });
        shift.changing.extend(instances.into_values().filter(|it| it.action() != Action::NoOp));
        if sources.len() > shift.sources.len() {
            (shift.arguments, shift.sources) = (arguments, sources);
        }
    }
    found.into_values().collect()
}

fn series_of(instance: &Instance) -> Vec<(Series<'_>, usize)> {
    let address = &instance.address.instance;
    let (steps, resource) = (address.module.steps(), &address.resource);
    let mut found = Vec::new();
    if let InstanceKey::Index(index) = address.key {
        let (module, block) = (address.module.clone(), Referent::Resource(resource.clone()));
        found.push((
            Series { module, block, inside: (ModuleAddress::root(), resource, None) },
            index,
        ));
    }
    for (depth, step) in steps.iter().enumerate() {
        let InstanceKey::Index(index) = step.key else { continue };
        let [module, below]: [ModuleAddress; 2] =
            [&steps[..depth], &steps[depth + 1..]].map(|it| it.iter().cloned().collect());
        let block = Referent::ModuleCall(step.name.clone());
        found
            .push((Series { module, block, inside: (below, resource, Some(&address.key)) }, index));
    }
    found
}

/// The arguments that the block sets to a known value other than the stored one.
fn edited(instance: &Instance) -> Vec<Name> {
    let is_edited = |name: &&Name| {
        let [before, after] =
            [&instance.previous, &instance.planned].map(|it| it.as_ref()?.get(name));
        let configured = instance.config.as_ref().map_or(after, |it| it.get(name));
        configured.is_some_and(|it| !is_blank(it))
            && after.is_some_and(Value::is_wholly_known)
            && before.map(fingerprint) != after.map(fingerprint)
    };
    if instance.action() != Action::Update && !instance.action().is_replace() {
        return Vec::new();
    }
    let fields = instance.planned.iter().filter_map(Value::fields);
    fields.flat_map(|it| it.keys()).filter(is_edited).cloned().collect()
}

/// `None` unless some index gets the settings of another.
fn sources(
    instances: &BTreeMap<usize, &Instance>,
    arguments: &BTreeSet<Name>,
) -> Option<BTreeMap<usize, usize>> {
    if arguments.is_empty() {
        return None;
    }
    let settings = |object: &Option<Value>| -> Option<Vec<u64>> {
        arguments.iter().map(|name| object.as_ref()?.get(name).map(fingerprint)).collect()
    };
    // Settings that two instances share can't tell which went where.
    let mut old: HashMap<Vec<u64>, Option<usize>> = HashMap::new();
    for (&index, instance) in instances {
        if let Some(settings) = settings(&instance.previous) {
            old.entry(settings).and_modify(|it| *it = None).or_insert(Some(index));
        }
    }
    let (mut sources, mut taken) = (BTreeMap::new(), HashSet::new());
    for (&index, instance) in instances {
        let Some(&Some(from)) = settings(&instance.planned).and_then(|it| old.get(&it)) else {
            continue;
        };
        if !taken.insert(from) {
            return None;
        }
        sources.insert(index, from);
    }
    sources.iter().any(|(to, from)| to != from).then_some(sources)
}
