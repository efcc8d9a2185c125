//! A resource node: expands the block in each module instance, sets that against the state, and plans every object.

use std::collections::BTreeMap;

use futures::StreamExt;

use super::changes::Changes;
use super::expansion::{Each, Expansion, gather};
use super::imports;
use super::instance::{self, Finished, InstanceToPlan, ResourceContext};
use super::node_context::NodeContext;
use super::nodes::expanded;
use super::policy::ImportBlocks;
use super::scope::ModuleScope;
use super::stored::StateEntry;
use super::{Event, Instance, InstanceKind, InstanceStep, OrphanReason, Outcome, changes};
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

type Groups<'a> = BTreeMap<ModuleAddress, Group<'a>>;

/// Leaves a record of every object of the resource, desired or stored, whether it is planned, untargeted or blocked.
pub async fn plan(node: &mut NodeContext<'_>, name: &Resource) {
    let walk = node.walk;
    let path = ResourcePath { module: node.key.module.clone(), resource: name.clone() };
    let block = walk.context.inputs.config.resource(&path).map(|it| &**it);
    let mut resource = ResourceContext::new(walk, node.id, block);
    if walk.policy.only_validates {
        return instance::validate(node, &resource).await;
    }

    let all = by_module(node, walk.context.stored.of(&path));
    // A destroy still opens the ephemeral resources that its providers need.
    let deletes = walk.policy.destroys() && name.mode != ResourceMode::Ephemeral;
    let expands = !deletes && walk.targeting.evaluates(node.id);
    let entries = || all.values().flat_map(|it| it.entries);
    if !deletes && !expands && !entries().any(|it| walk.targeting.takes(node.id, &it.address)) {
        let untargeted = entries().map(|it| resource.untouched(it, Outcome::Untargeted));
        node.record.instances.extend(untargeted);
        return;
    }
    if let Some(block) = block
        && name.mode == ResourceMode::Data
    {
        resource.awaited = changes::awaited_by(&walk.context.graph, node.id, block);
    }
    let mut entered = Groups::new();
    for (module, group) in all {
        if !expands && group.entries.is_empty() {
            continue;
        }
        if node.enter(&module) {
            entered.insert(module, group);
        } else {
            set_aside(node, &resource, &module, &group);
        }
    }
    // Imports are evaluated once for all module instances, so one module instance that is blocked blocks them all.
    if let Some(schema) = &node.node_config.schema
        && expands
        && walk.policy.imports != ImportBlocks::Ignored
        && node.output.failed.is_empty()
    {
        match imports::of(walk, &path, schema) {
            Ok(imports) => resource.imports = imports,
            Err(error) => {
                node.fail(&ModuleAddress::root(), error);
                for (module, group) in &entered {
                    set_aside(node, &resource, module, group);
                }
                return;
            }
        }
    }

    // Most blocks have one instance, and a vector that grows by itself would make room for four.
    node.record.steps.reserve_exact(entered.len() * 2);
    let (mut groups, mut objects) = (Groups::new(), Vec::new());
    for (module, group) in entered {
        if walk.must_stop() {
            return;
        }
        let found = if expands {
            let address = ResourceAddress { module: module.clone(), resource: name.clone() };
            expand(node, &resource, &address, &group)
        } else {
            Ok(group.entries.iter().map(|entry| unexpanded(&resource, entry)).collect())
        };
        match found {
            Ok(found) => {
                objects.extend(found);
                groups.insert(module, group);
            }
            Err(error) => {
                node.fail(&module, error);
                set_aside(node, &resource, &module, &group);
            }
        }
    }
    refuse_stray_imports(node, &resource, &objects);

    node.record.instances.reserve_exact(objects.len());
    let mut finished = plan_each(&resource, &objects).await.into_iter().peekable();
    for (module, group) in groups {
        let here = std::iter::from_fn(|| {
            finished.next_if(|it| it.instance.address.instance.module == module)
        });
        let repetition = if group.is_declared { block.map(|it| &it.repetition) } else { None };
        conclude(node, &module, repetition, here);
    }
}

/// The module instances that the configuration asks for, and those in which the state has objects of the resource.
fn by_module<'a>(node: &NodeContext<'_>, stored: &'a [StateEntry]) -> Groups<'a> {
    let mut groups = Groups::new();
    for module in node.modules() {
        groups.entry(module).or_default().is_declared = true;
    }
    for entries in stored.chunk_by(|a, b| a.address.instance.module == b.address.instance.module) {
        groups.entry(entries[0].address.instance.module.clone()).or_default().entries = entries;
    }
    groups
}

/// Plans the objects concurrently, and gives them in the order in which they came.
async fn plan_each(
    resource: &ResourceContext<'_>,
    objects: &[InstanceToPlan<'_>],
) -> Vec<Finished> {
    let walk = resource.walk;
    let work = (0..objects.len())
        .take_while(|_| !walk.must_stop())
        .map(|index| async move { (index, instance::plan(resource, &objects[index]).await) });
    let at_once = walk.context.options.parallelism.get();
    let mut finished: Vec<_> =
        futures::stream::iter(work).buffer_unordered(at_once).collect().await;
    finished.sort_by_key(|(index, _)| *index);
    finished.into_iter().filter_map(|(_, it)| it).collect()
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
    let declared = if group.is_declared {
        resource.block.zip(resource.node_config.config.as_ref())
    } else {
        None
    };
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
    let mut objects: Vec<_> = desired.chain(others).collect();
    objects.sort_by(|a, b| a.address.cmp(&b.address));
    Ok(objects)
}

/// A stored object of a block that is not expanded. In a destroy walk, the walk before it says whether it is an orphan.
fn unexpanded<'a>(resource: &ResourceContext<'_>, entry: &'a StateEntry) -> InstanceToPlan<'a> {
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
    objects: &[InstanceToPlan<'_>],
) {
    for (address, key) in &resource.imports {
        let found = objects.binary_search_by(|it| it.address.cmp(&address.current())).ok();
        let object = found.and_then(|index| objects.get(index));
        if object.is_none_or(|it| it.kind != InstanceKind::Desired) && node.output.failed.is_empty()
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
    let is_destroy = node.walk.policy.destroys();
    let (mut values, mut is_desired) = (Vec::new(), false);
    let mut changes: Option<Changes> = None;
    for Finished { instance, diagnostics, check, unread, exposed } in objects {
        let (address, failed) = (&instance.address, instance.outcome == Outcome::Failed);
        is_desired |= instance.kind == InstanceKind::Desired;
        node.record.diagnostics.extend(diagnostics);
        node.record.checks.extend(check);
        if let Some(problem) = unread {
            node.output.unread.insert(module.clone(), problem);
        }
        if failed {
            node.output.failed.insert(module.clone());
        }
        let is_ephemeral = instance.is_ephemeral();
        let seen = if is_destroy && !is_ephemeral {
            instance.prior.as_ref()
        } else {
            exposed.as_ref().or(instance.planned.as_ref())
        };
        if let Some(value) = seen
            && address.deposed.is_none()
        {
            values.push((address.instance.key.clone(), value.clone()));
        } else if seen.is_some()
            && values.last().is_none_or(|(key, _)| *key != address.instance.key)
        {
            // An instance that has only a deposed object is unknown, not absent (case `life-deposed-only`).
            values.push((address.instance.key.clone(), Value::dynamic()));
        }
        if is_ephemeral {
            node.step(
                module,
                if failed { Event::Failed } else { Event::Open(address.instance.clone()) },
            );
            let is_listed = node.walk.context.inputs.host.flavor == Flavor::OpenTofu
                && node.walk.policy.reports_ephemeral;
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
            changes.get_or_insert_default().add(&instance, seen);
        }
        node.record.instances.push(instance);
    }
    if let Some(changes) = changes {
        node.output.changes.insert(module.clone(), changes);
    }
    if let Some(repetition) = repetition {
        let is_off = matches!(repetition, Repetition::Enabled(_)) && !is_desired;
        let absent = if is_off { Value::null(Type::Dynamic) } else { Value::dynamic() };
        node.output.values.insert(module.clone(), gather(repetition, values, &absent));
    }
}
