//! Finds edits to a counted list that give later instances their neighbours' settings (case `report-index-shift`).

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Display;

use super::attributes::{differing, first_few, first_name, is_unset, marks_at};
use super::{Cause, Context, Evidence, Explanation, Finding};
use crate::base::address::{InstanceKey, ModuleAddress, Name, ObjectAddress, Resource};
use crate::base::equivalence::fingerprint;
use crate::base::source::Span;
use crate::base::text::{Quoted, plural};
use crate::base::value::{Path, Type, Value, convert};
use crate::planner::plan::{Action, Instance, Plan};

/// The instances of one resource that differ only in one `count` index: the resource's own, or that of a module around
/// it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CountedResource<'a> {
    /// The block with the `count`, as `moved` would name it.
    counted: String,
    /// The rest of the instances' address.
    inside: String,
    /// The calling module and the call, if it is a module that is counted.
    call: Option<(ModuleAddress, &'a Name)>,
    resource: &'a Resource,
}

/// Adds a finding for each shifted `count`, and returns the objects whose changes the shifts explain.
pub fn check<'a>(
    context: &Context<'_>,
    plan: &'a Plan,
    out: &mut Explanation,
) -> HashSet<&'a ObjectAddress> {
    let mut groups: BTreeMap<CountedResource<'_>, BTreeMap<usize, &Instance>> = BTreeMap::new();
    for instance in
        plan.instances.iter().filter(|it| it.is_managed() && it.address.deposed.is_none())
    {
        for (group, index) in groups_of(instance) {
            groups.entry(group).or_default().insert(index, instance);
        }
    }
    let (mut shifted, mut explained) = (HashSet::new(), HashSet::new());
    for (group, instances) in &groups {
        let Some((names, sources)) = shift_of(instances) else { continue };
        let changing = instances.values().filter(|it| it.action() != Action::NoOp);
        shifted.extend(changing.clone().map(|it| &it.address));
        let mut asked = changing.filter(|it| context.query.is_about(&it.address.instance));
        if let Some(first) = asked.next()
            && explained.insert(&group.counted)
        {
            out.findings.push(finding(context, group, instances, first, &names, &sources));
        }
    }
    shifted
}

fn groups_of(instance: &Instance) -> Vec<(CountedResource<'_>, usize)> {
    let address = &instance.address.instance;
    let (steps, resource) = (address.module.steps(), &address.resource);
    let mut groups = Vec::new();
    if let InstanceKey::Index(index) = address.key {
        let counted = address.resource_address().to_string();
        groups.push((
            CountedResource { counted, inside: String::new(), call: None, resource },
            index,
        ));
    }
    for (depth, step) in steps.iter().enumerate() {
        let InstanceKey::Index(index) = step.key else { continue };
        let [caller, below]: [ModuleAddress; 2] =
            [&steps[..depth], &steps[depth + 1..]].map(|it| it.iter().cloned().collect());
        let counted = format!("{}module.{}", caller.prefix(), step.name);
        let inside = format!("{below}{}", address.key);
        groups.push((
            CountedResource { counted, inside, call: Some((caller, &step.name)), resource },
            index,
        ));
    }
    groups
}

/// Detects a shift. Returns the arguments that change, and a map from each new index to the old index that had its
/// settings.
fn shift_of(
    instances: &BTreeMap<usize, &Instance>,
) -> Option<(BTreeSet<Name>, BTreeMap<usize, usize>)> {
    let mut names = BTreeSet::new();
    for it in
        instances.values().filter(|it| it.action() == Action::Update || it.action().is_replace())
    {
        let changed = differing(it.previous.as_ref(), it.planned.as_ref());
        let is_known = |name: &&Name| {
            it.planned.as_ref().and_then(|it| it.get(name)).is_some_and(Value::is_wholly_known)
        };
        names.extend(
            changed
                .iter()
                .filter(|path| !is_unset(it, path))
                .filter_map(first_name)
                .filter(is_known)
                .cloned(),
        );
    }
    let settings = |object: &Option<Value>| -> Option<Vec<u64>> {
        names.iter().map(|name| object.as_ref()?.get(name).map(fingerprint)).collect()
    };
    // Settings that two instances share can't tell which went where.
    let mut old: HashMap<Vec<u64>, Option<usize>> = HashMap::new();
    for (&index, settings) in
        instances.iter().filter_map(|(index, it)| Some((index, settings(&it.previous)?)))
    {
        old.entry(settings).and_modify(|it| *it = None).or_insert(Some(index));
    }
    let (mut sources, mut taken) = (BTreeMap::new(), HashSet::new());
    for (&index, settings) in
        instances.iter().filter_map(|(index, it)| Some((index, settings(&it.planned)?)))
    {
        let Some(&Some(from)) = old.get(&settings) else { continue };
        if !taken.insert(from) {
            return None;
        }
        sources.insert(index, from);
    }
    (!names.is_empty() && sources.iter().any(|(to, from)| to != from)).then_some((names, sources))
}

fn finding(
    context: &Context<'_>,
    group: &CountedResource<'_>,
    instances: &BTreeMap<usize, &Instance>,
    first: &Instance,
    names: &BTreeSet<Name>,
    sources: &BTreeMap<usize, usize>,
) -> Finding {
    let moved: Vec<String> = sources
        .iter()
        .filter(|(to, from)| to != from)
        .map(|(to, from)| format!("[{from}] to [{to}]"))
        .collect();
    let destroyed = instances.values().filter(|it| it.action().destroys()).count();
    let count = count_of(context, group, first);
    let keys = names.iter().find_map(|name| keys_by(name, instances, sources));
    let key = |index: &usize| {
        keys.as_ref()
            .and_then(|it| it.get(index).cloned())
            .unwrap_or_else(|| format!("KEY OF {index}"))
    };
    let counted = &group.counted;
    let blocks = sources.iter().map(|(to, from)| {
        moved_block(format!("{counted}[{from}]"), format!("{counted}[{}]", Quoted(&key(to))))
    });
    let summary = format!(
        "A list edit shifted the indexes of {counted}, so objects get their neighbours' settings."
    );
    let fix = "A move can't start at an index that still exists, so change count to for_each, with these keys and moves:";
    Finding::new(Cause::IndexShift, summary)
        .about(first)
        .at(count)
        .with(count.map(|it| Evidence::Code("count", it.clone())))
        .with_text(format!("The values of {} go from {}.", first_few(names), first_few(moved)))
        .with_text(format!("As it stands, the plan destroys {}.", plural(destroyed, "object")))
        .with_fix(
            fix,
            "The plan moves these instances, and changes only those that were added or dropped.",
        )
        .with_snippet(blocks.collect::<Vec<_>>().join("\n\n"))
}

fn count_of<'a>(
    context: &Context<'a>,
    group: &CountedResource<'_>,
    instance: &Instance,
) -> Option<&'a Span> {
    let repetition = match &group.call {
        Some((caller, name)) => {
            &context
                .asked
                .inputs
                .as_ref()?
                .config
                .descendant(&caller.path())?
                .module
                .calls
                .get(*name)?
                .repetition
        }
        None => &context.block(instance)?.repetition,
    };
    Some(&repetition.expr()?.span)
}

/// An argument's values, if they would do as keys: text that is not secret and tells the instances apart.
fn keys_by(
    name: &Name,
    instances: &BTreeMap<usize, &Instance>,
    sources: &BTreeMap<usize, usize>,
) -> Option<BTreeMap<usize, String>> {
    let key = |index: &usize| {
        let instance = instances
            .get(index)
            .filter(|it| marks_at(it, &Path::attribute(name.clone())).is_empty())?;
        Some((
            *index,
            convert(instance.planned.as_ref()?.get(name)?, &Type::String)
                .ok()?
                .as_str()?
                .to_owned(),
        ))
    };
    let keys: BTreeMap<usize, String> = sources.keys().map(key).collect::<Option<_>>()?;
    (keys.values().collect::<HashSet<_>>().len() == keys.len()).then_some(keys)
}

pub fn moved_block(from: impl Display, to: impl Display) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}")
}
