//! Infers a graph and a walk from the references in a finished plan's `configuration`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;

use super::file::{Declaration, Declarations};
use crate::base::address::{InstanceKey, ModuleAddress, ModulePath, Name, Resource, ResourceMode};
use crate::base::source::SourceFile;
use crate::base::value::{Type, Value};
use crate::planner::graph::{Edge, Graph, Node, NodeKey, NodeKind};
use crate::planner::plan::{
    Event, ExpansionStep, Instance, InstanceKind, InstanceStep, Pass, Plan, Rule, Trace, TraceStep,
};

/// Each node's dependencies.
type Needs = BTreeMap<NodeKey, BTreeMap<NodeKey, Edge>>;

pub fn infer(root: &Declarations, plan: &Plan) -> Trace {
    let mut needs = Needs::new();
    add_module(&mut needs, &ModulePath::root(), root);
    let mut objects = BTreeMap::<NodeKey, Vec<&Instance>>::new();
    for it in &plan.instances {
        let path = it.address.instance.path();
        let key = NodeKey { module: path.module, kind: NodeKind::Resource(path.resource) };
        needs.entry(key.clone()).or_default();
        objects.entry(key).or_default().push(it);
    }
    let order = walking_order(&needs);
    let places: BTreeMap<_, _> =
        order.iter().enumerate().map(|(place, key)| (*key, place)).collect();
    let edges = needs.iter().flat_map(|(key, needed)| needed.iter().map(move |it| (key, it)));
    let edges = edges
        .filter_map(|(key, (needed, edge))| Some((*places.get(needed)?, *places.get(key)?, *edge)))
        .filter(|(from, to, _)| from < to);
    let nodes = order.iter().map(|&key| Node { key: key.clone(), span: None });
    let graph = Graph::from_parts(nodes.collect(), edges);

    let mut steps = Vec::new();
    for (&node, key) in graph.order().iter().zip(order) {
        let mut add = |module: &ModuleAddress, event| {
            steps.push(TraceStep { pass: Pass::Plan, node, module: module.clone(), event });
        };
        if let Some(value) = root_value(key, plan) {
            add(&ModuleAddress::root(), Event::Value(value.clone()));
        }
        let all = objects.get(key).map_or(&[][..], Vec::as_slice);
        for group in all.chunk_by(|a, b| a.address.instance.module == b.address.instance.module) {
            let module = &group[0].address.instance.module;
            add(module, Event::Expand(Box::new(expansion(group, plan))));
            for it in group.iter().filter_map(|it| step(it)) {
                add(module, Event::Instance(it));
            }
        }
    }
    Trace { graph: Arc::new(graph), steps }
}

fn root_value<'a>(key: &NodeKey, plan: &'a Plan) -> Option<&'a Value> {
    if !key.module.is_root() {
        return None;
    }
    match &key.kind {
        NodeKind::Variable(name) => plan.variables.get(name),
        NodeKind::Output(name) => {
            let place = plan.outputs.binary_search_by(|it| it.name.cmp(name)).ok()?;
            Some(&plan.outputs[place].after)
        }
        _ => None,
    }
}

/// `group` is one resource's objects in one module instance, and is not empty.
fn expansion(group: &[&Instance], plan: &Plan) -> ExpansionStep {
    let keys = |test: fn(&Instance) -> bool| -> Vec<InstanceKey> {
        group.iter().filter(|it| test(it)).map(|it| it.address.instance.key.clone()).collect()
    };
    let desired = keys(|it| it.kind == InstanceKind::Desired);
    let orphans = keys(|it| matches!(it.kind, InstanceKind::Orphan(_)));
    let expression = || SourceFile::new("the saved plan", "(inferred)").span(0..usize::MAX);
    let rule = match desired.first() {
        None if !orphans.is_empty() => Rule::Removed,
        None | Some(InstanceKey::None) => Rule::Single,
        Some(InstanceKey::Index(_)) => Rule::Count(expression(), desired.len().into()),
        Some(InstanceKey::Key(_)) => {
            let keys = desired.iter().filter_map(InstanceKey::to_value);
            Rule::ForEach(expression(), Value::set(Type::String, keys.collect::<Vec<_>>()))
        }
    };
    ExpansionStep {
        address: group[0].address.instance.resource_address().to_string().into(),
        rule,
        desired,
        stored: keys(|it| it.previous.is_some() && it.address.deposed.is_none()),
        orphans,
        flags: plan.options.mode.flags(),
    }
}

fn step(it: &Instance) -> Option<InstanceStep> {
    Some(InstanceStep {
        address: it.address.clone(),
        kind: it.kind,
        flags: it.flags?,
        in_planned_state: it.planned.is_some(),
        action: it.change.as_ref().map(|change| change.action),
        failed: false,
        calls: it.calls.len(),
    })
}

fn add_module(needs: &mut Needs, path: &ModulePath, module: &Declarations) {
    let key = |kind| NodeKey { module: path.clone(), kind };
    let call = path.split_last().map(|(module, name)| {
        (NodeKey { module, kind: NodeKind::ModuleCall(name.clone()) }, Edge::Structure)
    });
    let mut add = |node: NodeKey, block: &Declaration, expressions: &[&Json]| {
        let mut named = Vec::new();
        for it in expressions.iter() {
            gather_references(it, &mut named);
        }
        let named = named.into_iter().map(|it| (it, Edge::Reference));
        let named = named.chain(block.depends_on.iter().map(|it| (it.as_str(), Edge::DependsOn)));
        let needed = named.filter_map(|(text, edge)| Some((referent(path, text)?, edge)));
        needs.entry(node).or_default().extend(needed.chain(call.clone()));
    };
    for (name, block) in &module.variables {
        add(key(NodeKind::Variable(name.as_str().into())), block, &[]);
    }
    for (name, block) in &module.outputs {
        add(key(NodeKind::Output(name.as_str().into())), block, &[&block.expression]);
    }
    for block in &module.resources {
        let Some(node) = referent(path, &block.address) else { continue };
        add(
            node,
            block,
            &[&block.expressions, &block.count_expression, &block.for_each_expression],
        );
    }
    for (name, block) in &module.module_calls {
        let name = Name::from(name.as_str());
        let repetition = [&block.count_expression, &block.for_each_expression];
        add(key(NodeKind::ModuleCall(name.clone())), block, &repetition);
        for (variable, argument) in block.expressions.as_object().into_iter().flatten() {
            let kind = NodeKind::Variable(variable.as_str().into());
            add(NodeKey { module: path.child(&name), kind }, block, &[argument]);
        }
    }
    for (name, block) in &module.module_calls {
        add_module(needs, &path.child(&name.as_str().into()), &block.module);
    }
}

fn gather_references<'a>(expressions: &'a Json, found: &mut Vec<&'a str>) {
    match expressions {
        Json::Array(blocks) => {
            for it in blocks.iter() {
                gather_references(it, found);
            }
        }
        Json::Object(members) => {
            for (name, member) in members {
                match (name.as_str(), member) {
                    ("constant_value", _) => {}
                    ("references", Json::Array(all)) => {
                        found.extend(all.iter().filter_map(Json::as_str))
                    }
                    _ => gather_references(member, found),
                }
            }
        }
        _ => {}
    }
}

/// The node that a reference names. One that names no node, such as `count.index`, gives a key that is not in the
/// graph.
fn referent(module: &ModulePath, reference: &str) -> Option<NodeKey> {
    // An instance key may hold dots, and the file lists the reference without it too.
    let keyless = match (reference.split_once('['), reference.rsplit_once(']')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => reference.into(),
    };
    let resource = |mode, type_name: &str, name: &str| {
        NodeKind::Resource(Resource { mode, type_name: type_name.into(), name: name.into() })
    };
    let kind = match keyless.split('.').collect::<Vec<_>>()[..] {
        ["module", call, output, ..] => {
            let module = module.child(&call.into());
            return Some(NodeKey { module, kind: NodeKind::Output(output.into()) });
        }
        ["module", call] => NodeKind::ModuleCall(call.into()),
        ["var", name, ..] => NodeKind::Variable(name.into()),
        ["data", type_name, name, ..] => resource(ResourceMode::Data, type_name, name),
        ["ephemeral", type_name, name, ..] => resource(ResourceMode::Ephemeral, type_name, name),
        [type_name, name, ..] => resource(ResourceMode::Managed, type_name, name),
        _ => return None,
    };
    Some(NodeKey { module: module.clone(), kind })
}

/// Sorts the nodes by dependency, then by address. A cycle, which only a damaged file can have, is broken at its first
/// node.
fn walking_order(needs: &Needs) -> Vec<&NodeKey> {
    let mut dependents = BTreeMap::<&NodeKey, Vec<&NodeKey>>::new();
    let mut waiting = BTreeMap::new();
    for (key, needed) in needs {
        let needed: Vec<_> =
            needed.keys().filter(|it| needs.contains_key(it) && *it != key).collect();
        waiting.insert(key, needed.len());
        for it in needed {
            dependents.entry(it).or_default().push(key);
        }
    }
    let mut ready: BTreeSet<_> = waiting.iter().filter(|it| *it.1 == 0).map(|it| *it.0).collect();
    let mut order = Vec::new();
    while let Some(key) = ready.pop_first().or_else(|| waiting.keys().next().copied()) {
        waiting.remove(key);
        order.push(key);
        for dependent in dependents.remove(key).unwrap_or_default() {
            let Some(count) = waiting.get_mut(dependent) else { continue };
            *count -= 1;
            if *count == 0 {
                ready.insert(dependent);
            }
        }
    }
    order
}
