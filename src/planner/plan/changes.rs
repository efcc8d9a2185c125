//! How one resource's planned changes affect other blocks: deferred reads, `replace_triggered_by` and
//! `create_before_destroy`.

use std::collections::{BTreeMap, HashMap};

use super::context::PlanContext;
use super::targeting::Targeting;
use super::walk::Walk;
use super::{Action, Instance};
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, ResourcePath};
use crate::base::value::Value;
use crate::lang::config::ResourceBlock;
use crate::planner::graph::{ConfigGraph, Edge, NodeId, NodeKind};

/// The changes of one managed resource in one module instance.
#[derive(Clone, Default)]
pub struct Changes {
    /// The first instance with any change. A deposed object's delete is none (case `core-data-beside-deposed`).
    pending: Option<Box<InstanceAddress>>,
    /// Every planned instance.
    pub planned: Vec<InstanceKey>,
    /// Before and after, for those that are updated or replaced.
    pub updated: BTreeMap<InstanceKey, (Option<Value>, Option<Value>)>,
}

impl Changes {
    /// Instances must come in key order. `after` is what expressions see of the planned object.
    pub fn add(&mut self, instance: &Instance, after: Option<&Value>) {
        let (address, action) = (&instance.address.instance, instance.action());
        let is_current = instance.address.deposed.is_none();
        if action != Action::NoOp && is_current {
            self.pending.get_or_insert_with(|| address.clone().into());
        }
        if instance.change.is_some() && is_current {
            self.planned.reserve_exact(usize::from(self.planned.is_empty()));
            self.planned.push(address.key.clone());
        }
        if action == Action::Update || action.is_replace() {
            let values = (instance.prior.clone(), after.cloned());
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
            changes.get(reader)?.pending.as_deref().cloned()
        } else {
            changes.iter().find_map(|(_, it)| it.pending.as_deref().cloned())
        }
    })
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
