//! A resource node: expands the block in each module instance, sets that against the state, and plans every object.

use std::collections::BTreeMap;

use futures::StreamExt;

use super::imports::{self, Imports};
use super::nodes::expanded;
use super::object::{self, Finished, Site, Subject};
use super::repeat::{Each, Repeats, gather};
use super::scope::Context;
use super::stored::Entry;
use super::walk::{Stage, Visit};
use super::{
    Event, Goal, Instance, InstanceKind, InstanceStep, OrphanReason, Outcome, Pass, changes,
};
use crate::base::address::{ModuleAddress, Resource, ResourceAddress, ResourceMode, ResourcePath};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::value::{Type, Value};
use crate::lang::config::Repetition;

/// The resource in one module instance.
#[derive(Default)]
struct Group<'a> {
    /// Whether the configuration asks for that module instance.
    is_declared: bool,
    entries: &'a [Entry],
}

pub async fn visit(visit: &mut Visit<'_>, resource: &Resource) {
    let (walk, part) = (visit.walk, visit.part);
    let path = ResourcePath { module: visit.key.module.clone(), resource: resource.clone() };
    let block = walk.job.inputs.config.resource(&path).map(|it| &**it);
    let mut site =
        Site { walk, id: visit.id, part, block, awaited: Vec::new(), imports: Imports::new() };
    let Stage::Run(pass) = walk.stage else { return object::validate(visit, &site).await };

    let mut groups: BTreeMap<ModuleAddress, Group<'_>> = BTreeMap::new();
    for module in visit.modules() {
        groups.entry(module).or_default().is_declared = true;
    }
    let same_module = |a: &Entry, b: &Entry| a.address.instance.module == b.address.instance.module;
    for entries in walk.job.stored.of(&path).chunk_by(same_module) {
        groups.entry(entries[0].address.instance.module.clone()).or_default().entries = entries;
    }
    let deletes = pass == Pass::Destroy && resource.mode != ResourceMode::Ephemeral;
    if !deletes && !walk.selection.evaluates(visit.id) {
        let entries = groups.values().flat_map(|it| it.entries);
        return visit
            .record
            .instances
            .extend(entries.map(|it| site.untouched(it, Outcome::Untargeted)));
    }
    if let Some(block) = block.filter(|_| resource.mode == ResourceMode::Data) {
        site.awaited = changes::awaited_by(&walk.job.blueprint, visit.id, block);
    }
    groups.retain(|module, group| {
        let goes_on = (!deletes || !group.entries.is_empty()) && visit.enter(module);
        if !goes_on {
            set_aside(visit, &site, module, group);
        }
        goes_on
    });
    // Imports are evaluated once for all module instances, so one that is blocked blocks them.
    let takes_imports =
        pass != Pass::Destroy && !walk.flags().skip_plan_changes && visit.output.failed.is_empty();
    if let Some(schema) = part.schema.as_ref().filter(|_| takes_imports) {
        match imports::of(walk, &path, schema) {
            Ok(imports) => site.imports = imports,
            Err(error) => {
                visit.fail(&ModuleAddress::root(), error);
                return groups.iter().for_each(|(module, it)| set_aside(visit, &site, module, it));
            }
        }
    }

    // Most blocks have one instance, and a vector that grows by itself would make room for four.
    visit.record.steps.reserve_exact(groups.len() * 2);
    let mut subjects = Vec::new();
    groups.retain(|module, group| {
        if walk.quota.is_passed() {
            return false;
        }
        let address = ResourceAddress { module: module.clone(), resource: resource.clone() };
        let found = if deletes {
            Ok(group.entries.iter().map(|entry| to_destroy(&site, entry)).collect())
        } else {
            expand(visit, &site, &address, group)
        };
        let Err(error) = found.map(|found: Vec<_>| subjects.extend(found)) else { return true };
        visit.fail(module, error);
        set_aside(visit, &site, module, group);
        false
    });
    refuse_stray_imports(visit, &site, &subjects);

    visit.record.instances.reserve_exact(subjects.len());

    let work = (0..subjects.len()).take_while(|_| !walk.quota.is_passed()).map(|index| {
        let (site, subject) = (&site, &subjects[index]);
        async move { (index, object::plan(site, subject).await) }
    });
    let at_once = walk.job.options.parallelism.get();
    let mut finished: Vec<_> =
        futures::stream::iter(work).buffer_unordered(at_once).collect().await;
    finished.sort_by_key(|(index, _)| *index);
    let mut finished = finished.into_iter().filter_map(|(_, it)| it).peekable();
    for (module, group) in groups {
        let here = std::iter::from_fn(|| {
            finished.next_if(|it| it.instance.address.instance.module == module)
        });
        let repetition = block.filter(|_| group.is_declared).map(|it| &it.repetition);
        conclude(visit, &module, repetition, here);
    }
}

/// Keeps the stored objects of a module instance in which the resource could not be worked on.
fn set_aside(visit: &mut Visit<'_>, site: &Site<'_>, module: &ModuleAddress, group: &Group<'_>) {
    let outcome = if visit.is_blocked(module) { Outcome::Blocked } else { Outcome::Failed };
    visit.record.instances.extend(group.entries.iter().map(|it| site.untouched(it, outcome)));
}

/// The desired instances and all that the state holds besides, in address order.
fn expand<'a>(
    visit: &mut Visit<'_>,
    site: &Site<'_>,
    address: &ResourceAddress,
    group: &Group<'a>,
) -> Result<Vec<Subject<'a>>, Diagnostic> {
    let declared = site.block.zip(site.part.config.as_ref()).filter(|_| group.is_declared);
    let repeats = match declared {
        Some((block, config)) => {
            let scope = Context::new(site.walk, config, &address.module);
            let repeats = Repeats::of(&block.repetition, &scope)?;
            if !site.walk.quota.admits(repeats.instances.len(), &block.header) {
                return Ok(Vec::new());
            }
            repeats
        }
        None if group.entries.is_empty() => return Ok(Vec::new()),
        None => Repeats::removed(),
    };
    let current = group.entries.iter().filter(|it| it.address.deposed.is_none());
    expanded(
        visit,
        &address.module,
        &repeats,
        current.map(|it| it.address.instance.key.clone()).collect(),
    );

    let desired = repeats.instances.iter().map(|(key, each)| {
        let address = address.instance(key.clone()).current();
        let found = group.entries.binary_search_by(|it| it.address.cmp(&address));
        let entry = found.ok().and_then(|index| group.entries.get(index));
        Subject { address, kind: InstanceKind::Desired, each: each.clone(), entry }
    });
    let others = group.entries.iter().filter_map(|entry| {
        let key = &entry.address.instance.key;
        let kind = match (site.kind_of(entry), declared) {
            (InstanceKind::Desired, None) => {
                InstanceKind::Orphan(OrphanReason::ModuleInstanceRemoved)
            }
            (InstanceKind::Desired, Some(_)) if repeats.each(key).is_some() => return None,
            (InstanceKind::Desired, Some(_)) => InstanceKind::Orphan(repeats.reason_against(key)),
            (kind, _) => kind,
        };
        Some(Subject { address: entry.address.clone(), kind, each: Each::None, entry: Some(entry) })
    });
    let mut subjects: Vec<_> = desired.chain(others).collect();
    subjects.sort_by(|a, b| a.address.cmp(&b.address));
    Ok(subjects)
}

/// A destroy walk expands nothing, so the walk before it says which objects are orphans.
fn to_destroy<'a>(site: &Site<'_>, entry: &'a Entry) -> Subject<'a> {
    let kind =
        site.walk.earlier.get(&entry.address).map_or_else(|| site.kind_of(entry), |it| it.kind);
    Subject { address: entry.address.clone(), kind, each: Each::None, entry: Some(entry) }
}

fn refuse_stray_imports(visit: &mut Visit<'_>, site: &Site<'_>, subjects: &[Subject<'_>]) {
    for (address, key) in &site.imports {
        let found = subjects.binary_search_by(|it| it.address.cmp(&address.current())).ok();
        let subject = found.and_then(|index| subjects.get(index));
        if subject.is_none_or(|it| it.kind != InstanceKind::Desired)
            && visit.output.failed.is_empty()
        {
            let detail = format!("The configuration asks for no instance {address}.");
            let error = Diagnostic::error("Configuration for import target does not exist", detail);
            visit.fail(&ModuleAddress::root(), error.at(&key.span));
        }
    }
}

/// Records one module instance's objects, and gives the resource its value there.
fn conclude(
    visit: &mut Visit<'_>,
    module: &ModuleAddress,
    repetition: Option<&Repetition>,
    objects: impl Iterator<Item = Finished>,
) {
    let is_destroy = visit.walk.stage == Stage::Run(Pass::Destroy);
    let (mut values, mut is_desired) = (Vec::new(), false);
    for Finished { instance, diagnostics, check, unread } in objects {
        let (address, failed) = (&instance.address, instance.outcome == Outcome::Failed);
        is_desired |= instance.kind == InstanceKind::Desired;
        visit.record.diagnostics.extend(diagnostics);
        visit.record.checks.extend(check);
        visit.output.unread.extend(unread.map(|problem| (module.clone(), problem)));
        if failed {
            visit.output.failed.insert(module.clone());
        }
        let is_ephemeral = instance.is_ephemeral();
        let seen = if is_destroy && !is_ephemeral { &instance.prior } else { &instance.planned };
        if let Some(value) = seen.as_ref().filter(|_| address.deposed.is_none()) {
            values.push((address.instance.key.clone(), value.clone()));
        } else if seen.is_some()
            && values.last().is_none_or(|(key, _)| *key != address.instance.key)
        {
            // A deposed object that stays holds its instance's place.
            values.push((address.instance.key.clone(), Value::dynamic()));
        }
        if is_ephemeral {
            visit.step(
                module,
                if failed { Event::Failed } else { Event::Open(address.instance.clone()) },
            );
            let is_listed = visit.walk.job.inputs.host.flavor == Flavor::OpenTofu
                && visit.walk.job.options.mode.goal() == Goal::Converge;
            if is_listed && !failed {
                let calls = Vec::new();
                visit.record.instances.push(Instance {
                    planned: None,
                    config: None,
                    calls,
                    ..instance
                });
            }
            continue;
        }
        if let Some(flags) = instance.flags {
            let step = InstanceStep {
                address: address.clone(),
                kind: instance.kind,
                flags,
                in_planned_state: instance.planned.is_some(),
                action: instance.change.as_ref().map(|it| it.action),
                failed,
                calls: instance.calls.len(),
            };
            visit.step(module, Event::Instance(step));
        }
        if instance.is_managed() {
            visit.output.changes.entry(module.clone()).or_default().add(&instance);
        }
        visit.record.instances.push(instance);
    }
    if let Some(repetition) = repetition {
        let is_off = matches!(repetition, Repetition::Enabled(_)) && !is_desired;
        let absent = if is_off { Value::null(Type::Dynamic) } else { Value::dynamic() };
        visit.output.values.insert(module.clone(), gather(repetition, values, &absent));
    }
}
