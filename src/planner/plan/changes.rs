//! How one resource's planned changes affect other blocks: deferred reads, `replace_triggered_by` and
//! `create_before_destroy`.

use std::collections::{BTreeMap, HashMap};

use super::context::PlanContext;
use super::scope::ModuleScope;
use super::targeting::Targeting;
use super::walk::Walk;
use super::{Action, Cause, Instance};
use crate::base::address::{
    InstanceAddress, InstanceKey, ModuleAddress, Resource, ResourceMode, ResourcePath,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, Path, Step, Value};
use crate::lang::config::ResourceBlock;
use crate::lang::eval::evaluate;
use crate::lang::syntax::{Expr, ExprKind};
use crate::planner::graph::{ConfigGraph, Edge, NodeId, NodeKind};

/// The changes of one managed resource in one module instance.
#[derive(Default)]
pub struct Changes {
    /// The first instance with any change.
    pending: Option<InstanceAddress>,
    /// Every planned instance.
    planned: Vec<InstanceKey>,
    /// Before and after, for those that are updated or replaced.
    updated: BTreeMap<InstanceKey, (Option<Value>, Option<Value>)>,
}

impl Changes {
    /// Instances must come in key order.
    pub fn add(&mut self, instance: &Instance) {
        let (address, action) = (&instance.address.instance, instance.action());
        if action != Action::NoOp {
            self.pending.get_or_insert_with(|| address.clone());
        }
        if instance.change.is_some() && instance.address.deposed.is_none() {
            self.planned.push(address.key.clone());
        }
        if action == Action::Update || action.is_replace() {
            let values = (instance.prior.clone(), instance.planned.clone());
            self.updated.insert(address.key.clone(), values);
        }
    }
}

/// The managed resources whose changes defer a data source's read until apply (case `core-data-deferred`).
pub fn awaited_by(graph: &ConfigGraph, id: NodeId, block: &ResourceBlock) -> Vec<NodeId> {
    let is_resource = |id: &NodeId| matches!(graph.node(*id).key.kind, NodeKind::Resource(_));
    let calls = std::iter::successors(Some(id), |id| graph.node_config(*id).call);
    let declared =
        calls.flat_map(|id| &graph.node_config(id).links).filter(|it| it.edge == Edge::DependsOn);
    let (mut awaited, mut through): (Vec<_>, Vec<_>) =
        declared.map(|it| it.target).partition(is_resource);
    awaited.extend(graph.node_config(id).links.iter().map(|it| it.target));
    // Conditions must see the final state of all that they could depend on.
    if !block.lifecycle.preconditions.is_empty() || !block.lifecycle.postconditions.is_empty() {
        through.push(id);
    }
    awaited.extend(graph.with_ancestors(through));
    awaited.retain(|id| graph.node(*id).key.is_managed());
    awaited.sort_by_key(|id| &graph.node(*id).key);
    awaited.dedup();
    awaited
}

/// The first of the `awaited` resources' instances that has a change. For a resource in the same module as the data
/// source, only the same module instance counts.
pub fn first_pending(
    walk: &Walk,
    awaited: &[NodeId],
    reader: &ModuleAddress,
) -> Option<InstanceAddress> {
    let path = reader.path();
    awaited.iter().find_map(|id| {
        let changes = &walk.output(*id)?.changes;
        if walk.context.graph.node(*id).key.module == path {
            changes.get(reader)?.pending.clone()
        } else {
            changes.values().find_map(|it| it.pending.clone())
        }
    })
}

/// Whether this entry of `replace_triggered_by` fires.
pub fn trigger(entry: &Expr, scope: &ModuleScope<'_>) -> Result<Option<Cause>, Diagnostic> {
    let invalid = |detail: String| {
        Diagnostic::error("Invalid replace_triggered_by expression", detail).at(&entry.span)
    };
    let steps = steps_of(entry, scope)?;
    let [Step::Attribute(type_name), Step::Attribute(name), rest @ ..] = &steps[..] else {
        return Err(invalid("Only a managed resource can trigger a replacement.".into()));
    };
    let resource =
        Resource { mode: ResourceMode::Managed, type_name: type_name.clone(), name: name.clone() };
    let (key, path) = match rest {
        [] => (None, rest),
        [Step::Index(index), path @ ..] => (Some(InstanceKey::Index(*index)), path),
        [Step::Key(key), path @ ..] => (Some(InstanceKey::Key(key.clone())), path),
        [Step::Attribute(_), ..] => (Some(InstanceKey::None), rest),
    };
    let node =
        scope.walk.context.graph.find(&scope.config.path, NodeKind::Resource(resource.clone()));
    if !scope.config.module.resources.contains_key(&resource) {
        let detail = format!("This module declares no {resource}.");
        return Err(Diagnostic::error("Reference to undeclared resource", detail).at(&entry.span));
    }
    let changes = node.and_then(|id| scope.walk.output(id)?.changes.get(scope.module));
    let changes = changes.filter(|it| match &key {
        Some(key) => it.planned.binary_search(key).is_ok(),
        None => !it.planned.is_empty(),
    });
    let changes = changes.ok_or_else(|| {
        let key = key.as_ref().unwrap_or(&InstanceKey::None);
        invalid(format!("{}{resource}{key} has no instance in this plan.", scope.module.prefix()))
    })?;
    let updated = match &key {
        Some(key) => changes.updated.get_key_value(key),
        None => changes.updated.first_key_value(),
    };
    let path = Path(path.to_vec());
    // A part that only becomes sensitive, or stops being so, has changed too.
    let part = |value: &Option<Value>| value.as_ref()?.part(&path);
    let fired =
        updated.filter(|(_, (before, after))| path.0.is_empty() || part(before) != part(after));
    Ok(fired.map(|(key, _)| Cause::Trigger {
        entry: entry.span.clone(),
        by: InstanceAddress { module: scope.module.clone(), resource, key: key.clone() },
    }))
}

fn steps_of(expr: &Expr, scope: &ModuleScope<'_>) -> Result<Vec<Step>, Diagnostic> {
    let (source, step) = match &expr.kind {
        ExprKind::Wrapped(inner) => return steps_of(inner, scope),
        ExprKind::Variable(name) if &**name != "resource" => {
            return Ok(vec![Step::Attribute(name.clone())]);
        }
        ExprKind::Attribute(source, name) => (source, Some(Step::Attribute(name.clone()))),
        ExprKind::Index(source, key) => match evaluate(key, scope)?.kind() {
            Kind::String(key) => (source, Some(Step::Key(key.clone()))),
            Kind::Number(index) => (source, index.to_usize().map(Step::Index)),
            _ => (source, None),
        },
        _ => return Ok(Vec::new()),
    };
    let step = step.ok_or_else(|| {
        let detail = "A key must be a known string or whole number.";
        Diagnostic::error("Invalid replace_triggered_by expression", detail).at(&expr.span)
    })?;
    let mut steps = steps_of(source, scope)?;
    steps.push(step);
    Ok(steps)
}

/// `create_before_destroy` spreads to all that a resource depends on, whatever those say themselves.
/// It doesn't spread from a resource that `-target` leaves out.
pub fn create_before_destroy(context: &PlanContext) -> HashMap<NodeId, ResourcePath> {
    let (graph, root) = (&context.graph, &context.inputs.config);
    let targeting = Targeting::for_plan(context);
    let mut set_by: HashMap<NodeId, ResourcePath> = HashMap::new();
    for &id in graph.order().iter().rev().filter(|id| targeting.evaluates(**id)) {
        let set_here = graph.node(id).key.resource().filter(|path| {
            let setting =
                root.resource(path).and_then(|it| it.lifecycle.create_before_destroy.as_ref());
            setting.is_some_and(|it| it.value)
        });
        let inherited =
            || graph.dependents(id).filter_map(|(id, _)| set_by.get(&id)).min().cloned();
        if let Some(path) = set_here.or_else(inherited) {
            set_by.insert(id, path);
        }
    }
    set_by
}
