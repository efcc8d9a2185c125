//! A resource node: expands the block in each module instance, sets that against the state, and plans every object.

use std::collections::BTreeMap;

use futures::StreamExt;

use super::expansion::{Each, Expansion, gather};
use super::imports::{self, Imports};
use super::instance::{self, Finished, InstanceToPlan, ResourceContext};
use super::nodes::expanded;
use super::scope::ModuleScope;
use super::stored::StateEntry;
use super::walk::{NodeContext, Stage};
use super::{
    Event, Instance, InstanceKind, InstanceStep, OrphanReason, Outcome, Pass, PlanningMode, changes,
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
    entries: &'a [StateEntry],
}

pub async fn plan(node: &mut NodeContext<'_>, name: &Resource) {
    let (walk, node_config) = (node.walk, node.node_config);
    let path = ResourcePath { module: node.key.module.clone(), resource: name.clone() };
    let block = walk.context.inputs.config.resource(&path).map(|it| &**it);
    let mut resource = ResourceContext {
        walk,
        id: node.id,
        node_config,
        block,
        awaited: Vec::new(),
        imports: Imports::new(),
    };
    let Stage::Run(pass) = walk.stage else { return instance::validate(node, &resource).await };

    let mut groups: BTreeMap<ModuleAddress, Group<'_>> = BTreeMap::new();
    for module in node.modules() {
        groups.entry(module).or_default().is_declared = true;
    }
    let same_module =
        |a: &StateEntry, b: &StateEntry| a.address.instance.module == b.address.instance.module;
    for entries in walk.context.stored.of(&path).chunk_by(same_module) {
        groups.entry(entries[0].address.instance.module.clone()).or_default().entries = entries;
    }
    let deletes = pass == Pass::Destroy && name.mode != ResourceMode::Ephemeral;
    if !deletes && !walk.targeting.evaluates(node.id) {
        let entries = groups.values().flat_map(|it| it.entries);
        return node
            .record
            .instances
            .extend(entries.map(|it| resource.untouched(it, Outcome::Untargeted)));
    }
    if let Some(block) = block.filter(|_| name.mode == ResourceMode::Data) {
        resource.awaited = changes::awaited_by(&walk.context.graph, node.id, block);
    }
    groups.retain(|module, group| {
        let goes_on = (!deletes || !group.entries.is_empty()) && node.enter(module);
        if !goes_on {
            set_aside(node, &resource, module, group);
        }
        goes_on
    });
    // Imports are evaluated once for all module instances, so one that is blocked blocks them.
    let takes_imports =
        pass != Pass::Destroy && !walk.flags().skip_plan_changes && node.output.failed.is_empty();
    if let Some(schema) = node_config.schema.as_ref().filter(|_| takes_imports) {
        match imports::of(walk, &path, schema) {
            Ok(imports) => resource.imports = imports,
            Err(error) => {
                node.fail(&ModuleAddress::root(), error);
                return groups
                    .iter()
                    .for_each(|(module, it)| set_aside(node, &resource, module, it));
            }
        }
    }

    // Most blocks have one instance, and a vector that grows by itself would make room for four.
    node.record.steps.reserve_exact(groups.len() * 2);
    let mut subjects = Vec::new();
    groups.retain(|module, group| {
        if walk.quota.is_passed() {
            return false;
        }
        let address = ResourceAddress { module: module.clone(), resource: name.clone() };
        let found = if deletes {
            Ok(group.entries.iter().map(|entry| to_destroy(&resource, entry)).collect())
        } else {
            expand(node, &resource, &address, group)
        };
        let Err(error) = found.map(|found: Vec<_>| subjects.extend(found)) else { return true };
        node.fail(module, error);
        set_aside(node, &resource, module, group);
        false
    });
    refuse_stray_imports(node, &resource, &subjects);

    node.record.instances.reserve_exact(subjects.len());

    let work = (0..subjects.len()).take_while(|_| !walk.quota.is_passed()).map(|index| {
        let (resource, subject) = (&resource, &subjects[index]);
        async move { (index, instance::plan(resource, subject).await) }
    });
    let at_once = walk.context.options.parallelism.get();
    let mut finished: Vec<_> =
        futures::stream::iter(work).buffer_unordered(at_once).collect().await;
    finished.sort_by_key(|(index, _)| *index);
    let mut finished = finished.into_iter().filter_map(|(_, it)| it).peekable();
    for (module, group) in groups {
        let here = std::iter::from_fn(|| {
            finished.next_if(|it| it.instance.address.instance.module == module)
        });
        let repetition = block.filter(|_| group.is_declared).map(|it| &it.repetition);
        conclude(node, &module, repetition, here);
    }
}

/// Keeps the stored objects of a module instance in which the resource could not be worked on.
fn set_aside(
    node: &mut NodeContext<'_>,
    resource: &ResourceContext<'_>,
    module: &ModuleAddress,
    group: &Group<'_>,
) {
    let outcome = if node.is_blocked(module) { Outcome::Blocked } else { Outcome::Failed };
    node.record.instances.extend(group.entries.iter().map(|it| resource.untouched(it, outcome)));
}

/// The desired instances and all that the state holds besides, in address order.
fn expand<'a>(
    node: &mut NodeContext<'_>,
    resource: &ResourceContext<'_>,
    address: &ResourceAddress,
    group: &Group<'a>,
) -> Result<Vec<InstanceToPlan<'a>>, Diagnostic> {
    let declared =
        resource.block.zip(resource.node_config.config.as_ref()).filter(|_| group.is_declared);
    let expansion = match declared {
        Some((block, config)) => {
            let scope = ModuleScope::new(resource.walk, config, &address.module);
            let expansion = Expansion::of(&block.repetition, &scope)?;
            if !resource.walk.quota.admits(expansion.instances.len(), &block.header) {
                return Ok(Vec::new());
            }
            expansion
        }
        None if group.entries.is_empty() => return Ok(Vec::new()),
        None => Expansion::removed(),
    };
    let current = group.entries.iter().filter(|it| it.address.deposed.is_none());
    expanded(
        node,
        &address.module,
        &expansion,
        current.map(|it| it.address.instance.key.clone()).collect(),
    );

    let desired = expansion.instances.iter().map(|(key, each)| {
        let address = address.instance(key.clone()).current();
        let found = group.entries.binary_search_by(|it| it.address.cmp(&address));
        let entry = found.ok().and_then(|index| group.entries.get(index));
        InstanceToPlan { address, kind: InstanceKind::Desired, each: each.clone(), entry }
    });
    let others = group.entries.iter().filter_map(|entry| {
        let key = &entry.address.instance.key;
        let kind = match (resource.kind_of(entry), declared) {
            (InstanceKind::Desired, None) => {
                InstanceKind::Orphan(OrphanReason::ModuleInstanceRemoved)
            }
            (InstanceKind::Desired, Some(_)) if expansion.each(key).is_some() => return None,
            (InstanceKind::Desired, Some(_)) => InstanceKind::Orphan(expansion.reason_against(key)),
            (kind, _) => kind,
        };
        Some(InstanceToPlan {
            address: entry.address.clone(),
            kind,
            each: Each::None,
            entry: Some(entry),
        })
    });
    let mut subjects: Vec<_> = desired.chain(others).collect();
    subjects.sort_by(|a, b| a.address.cmp(&b.address));
    Ok(subjects)
}

/// A destroy walk expands nothing, so the walk before it says which objects are orphans.
fn to_destroy<'a>(resource: &ResourceContext<'_>, entry: &'a StateEntry) -> InstanceToPlan<'a> {
    let kind = resource
        .walk
        .earlier
        .get(&entry.address)
        .map_or_else(|| resource.kind_of(entry), |it| it.kind);
    InstanceToPlan { address: entry.address.clone(), kind, each: Each::None, entry: Some(entry) }
}

fn refuse_stray_imports(
    node: &mut NodeContext<'_>,
    resource: &ResourceContext<'_>,
    subjects: &[InstanceToPlan<'_>],
) {
    for (address, key) in &resource.imports {
        let found = subjects.binary_search_by(|it| it.address.cmp(&address.current())).ok();
        let subject = found.and_then(|index| subjects.get(index));
        if subject.is_none_or(|it| it.kind != InstanceKind::Desired)
            && node.output.failed.is_empty()
        {
            let detail = format!("The configuration asks for no instance {address}.");
            let error = Diagnostic::error("Configuration for import target does not exist", detail);
            node.fail(&ModuleAddress::root(), error.at(&key.span));
        }
    }
}

/// Records one module instance's objects, and gives the resource its value there.
fn conclude(
    node: &mut NodeContext<'_>,
    module: &ModuleAddress,
    repetition: Option<&Repetition>,
    objects: impl Iterator<Item = Finished>,
) {
    let is_destroy = node.walk.stage == Stage::Run(Pass::Destroy);
    let (mut values, mut is_desired) = (Vec::new(), false);
    for Finished { instance, diagnostics, check, unread } in objects {
        let (address, failed) = (&instance.address, instance.outcome == Outcome::Failed);
        is_desired |= instance.kind == InstanceKind::Desired;
        node.record.diagnostics.extend(diagnostics);
        node.record.checks.extend(check);
        node.output.unread.extend(unread.map(|problem| (module.clone(), problem)));
        if failed {
            node.output.failed.insert(module.clone());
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
            node.step(
                module,
                if failed { Event::Failed } else { Event::Open(address.instance.clone()) },
            );
            let is_listed = node.walk.context.inputs.host.flavor == Flavor::OpenTofu
                && node.walk.context.options.mode.goal() == PlanningMode::Normal;
            if is_listed && !failed {
                let calls = Vec::new();
                node.record.instances.push(Instance {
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
            node.step(module, Event::Instance(step));
        }
        if instance.is_managed() {
            node.output.changes.entry(module.clone()).or_default().add(&instance);
        }
        node.record.instances.push(instance);
    }
    if let Some(repetition) = repetition {
        let is_off = matches!(repetition, Repetition::Enabled(_)) && !is_desired;
        let absent = if is_off { Value::null(Type::Dynamic) } else { Value::dynamic() };
        node.output.values.insert(module.clone(), gather(repetition, values, &absent));
    }
}
