//! One node while a walk works on it, and what it leaves behind.

use std::collections::{HashMap, HashSet};

use super::by_module::ByModule;
use super::changes::Changes;
use super::expansion::Expansion;
use super::walk::Walk;
use super::{CheckInstance, Event, Instance};
use crate::base::address::{InstanceKey, ModuleAddress, ModuleStep};
use crate::base::diagnostic::Diagnostics;
use crate::base::value::Value;
use crate::planner::graph::{NodeConfig, NodeId, NodeKey};
use crate::provider::Handle;

pub struct NodeContext<'a> {
    pub walk: &'a Walk,
    pub id: NodeId,
    pub key: &'a NodeKey,
    pub node_config: &'a NodeConfig,
    /// The module instances in which a dependency failed, each cut to the steps that it shares with this node's module.
    blocked: HashSet<&'a [ModuleStep]>,
    pub output: NodeValues,
    pub record: NodeRecord,
}

/// What a node gives to the nodes that depend on it, by module instance.
#[derive(Clone, Default)]
pub struct NodeValues {
    pub values: ByModule<Value>,
    /// A module call's instances.
    pub calls: ByModule<Expansion>,
    pub changes: ByModule<Changes>,
    /// A provider configuration's instances. Only OpenTofu's `for_each` makes more than one.
    pub handles: HashMap<InstanceKey, Handle>,
    /// Why the data source of a `check` block could not be read, which fails the check and not the plan.
    pub unread: ByModule<String>,
    /// Where the node failed or was blocked. The address of an outer module stands for every instance inside it.
    pub failed: HashSet<ModuleAddress>,
}

/// What a node gives to the plan.
#[derive(Clone, Default)]
pub struct NodeRecord {
    pub steps: Vec<(ModuleAddress, Event)>,
    pub instances: Vec<Instance>,
    pub checks: Vec<CheckInstance>,
    pub diagnostics: Diagnostics,
}

impl<'a> NodeContext<'a> {
    /// All of the node's dependencies must be done.
    pub fn new(walk: &'a Walk, id: NodeId) -> Self {
        let graph = &walk.context.graph;
        let (key, node_config) = (&graph.node(id).key, graph.node_config(id));
        let needed = graph.dependencies(id).filter_map(|(id, _)| walk.output(id));
        let blocked = needed.flat_map(|it| &it.failed).map(|failed| {
            let names = failed.steps().iter().zip(key.module.names());
            &failed.steps()[..names.take_while(|(step, name)| step.name == **name).count()]
        });
        let mut output = NodeValues::default();
        // A module call that failed has no instances to block this node in, so its failure is passed on whole.
        if let Some(call) = node_config.call.and_then(|call| walk.output(call)) {
            output.failed.clone_from(&call.failed);
        }
        let (blocked, record) = (blocked.collect(), NodeRecord::default());
        Self { walk, id, key, node_config, blocked, output, record }
    }

    /// The instances of the node's module that the configuration asks for, in address order.
    pub fn modules(&self) -> Vec<ModuleAddress> {
        let (Some(call), Some(name)) = (self.node_config.call, self.key.module.names().last())
        else {
            return vec![ModuleAddress::root()];
        };
        let calls = self.walk.output(call).into_iter().flat_map(|it| it.calls.iter());
        calls
            .flat_map(|(caller, it)| it.keys().map(|key| caller.child(name, key.clone())))
            .collect()
    }

    /// Whether the node can be evaluated in this module instance. If it is blocked or has errors, this records that.
    pub fn enter(&mut self, module: &ModuleAddress) -> bool {
        if self.is_blocked(module) {
            self.stop(module, Event::Blocked);
        } else if self.walk.invalid.contains(&self.id) {
            self.stop(module, Event::Failed);
        } else if !self.node_config.errors.is_empty() {
            self.fail(module, self.node_config.errors.clone());
        } else {
            return true;
        }
        false
    }

    /// A failure inside one instance of a module doesn't reach its other instances.
    pub fn is_blocked(&self, module: &ModuleAddress) -> bool {
        let steps = module.steps();
        (0..=steps.len()).any(|length| self.blocked.contains(&steps[..length]))
    }

    pub fn fail(&mut self, module: &ModuleAddress, errors: impl Into<Diagnostics>) {
        self.report(module, errors.into());
        self.stop(module, Event::Failed);
    }

    pub fn report(&mut self, module: &ModuleAddress, diagnostics: Diagnostics) {
        let named = diagnostics.into_iter().map(|it| it.about(self.address_in(module)));
        let named: Diagnostics = named.collect();
        self.record.diagnostics.extend(named);
    }

    fn stop(&mut self, module: &ModuleAddress, event: Event) {
        self.output.failed.insert(module.clone());
        self.step(module, event);
    }

    pub fn step(&mut self, module: &ModuleAddress, event: Event) {
        self.record.steps.push((module.clone(), event));
    }

    pub fn address_in(&self, module: &ModuleAddress) -> String {
        format!("{}{}", module.prefix(), self.key.kind)
    }
}
