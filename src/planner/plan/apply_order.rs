//! Terraform refuses a plan whose steps could be applied in no order. This finds such a cycle.
//!
//! | Step | Waits for |
//! | --- | --- |
//! | A write | Its block, and the deletes of its own instance and of the resources that it depends on |
//! | A block | The blocks that it refers to, and their writes |
//! | A delete | Its provider's block, and the deletes of what depends on it |
//! | A write of a resource | Also the deletes of what depends on that resource |
//!
//! "Depends on" means as the state records it. With `create_before_destroy`, and for a deposed object, every wait of
//! a write for that delete is turned round.

use std::collections::HashMap;

use petgraph::algo::{astar, kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::context::PlanContext;
use super::dependencies::{self, Dependencies};
use super::{Action, Instance};
use crate::base::address::{InstanceKey, ModuleAddress};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::value::Step as PathStep;
use crate::planner::graph::{NodeId, NodeKind};

/// The instances must be in address order.
pub fn cycle(context: &PlanContext, instances: &[Instance]) -> Option<Diagnostic> {
    if !instances.iter().any(|it| it.action().destroys() || it.action() == Action::Forget) {
        return None;
    }
    let steps = steps(context, instances);
    if is_plainly_ordered(context, &steps) {
        return None;
    }
    let graph = Order::new(context, &steps).into_graph();
    let first_step = context.graph.order().len();
    let step_at = |id: NodeIndex| steps.get(id.index().checked_sub(first_step)?);
    let tangled = kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1).flatten();
    let start = tangled.filter(|id| step_at(*id).is_some()).min()?;
    let (_, path) = astar(&graph, start, |id| graph.contains_edge(id, start), |_| 1, |_| 0)?;
    let name = |id: NodeIndex| {
        if id.index() >= first_step {
            return step_at(id).map(Step::name);
        }
        let key = &context.graph.node(id).key;
        matches!(key.kind, NodeKind::Provider(_)).then(|| key.to_string())
    };
    let names: Vec<String> = path.into_iter().chain([start]).filter_map(name).collect();
    let detail =
        format!("In an apply, each of these would wait for the next: {}.", names.join(" → "));
    Some(Diagnostic::error("Cycle", detail).hint(
        "The state remembers old dependencies and create_before_destroy. Apply part of this first, with -target.",
    ))
}

/// One thing that an apply does to one object.
struct Step<'a> {
    resource: NodeId,
    object: &'a Instance,
    /// The current object of the same instance.
    current: Option<&'a Instance>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// A create, an update or a deferred read.
    Write,
    /// An object with no change, whose conditions are checked again (case `err-apply-cycle-conditions`).
    Check,
    /// A delete that comes before the writes around it.
    DeleteFirst,
    /// A delete that comes after them, as with `create_before_destroy`.
    DeleteLast,
}

impl Role {
    fn deletes(self) -> bool {
        matches!(self, Self::DeleteFirst | Self::DeleteLast)
    }
}

impl Step<'_> {
    fn name(&self) -> String {
        let address = &self.object.address;
        match self.object.action() {
            Action::Forget => format!("{address} (forget)"),
            _ if self.role.deletes() => format!("{address} (destroy)"),
            _ => address.to_string(),
        }
    }
}

/// In address order, so the steps of one instance are adjacent.
fn steps<'a>(context: &PlanContext, instances: &'a [Instance]) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for objects in instances.chunk_by(|a, b| a.address.instance == b.address.instance) {
        let current = objects.iter().find(|it| it.address.deposed.is_none());
        for object in objects.iter().filter(|it| it.change.is_some()) {
            if let Some(resource) = context.graph.find_resource(&object.address.instance.path()) {
                let roles = roles(context, object).iter();
                steps.extend(roles.map(|&role| Step { resource, object, current, role }));
            }
        }
    }
    steps
}

fn roles(context: &PlanContext, object: &Instance) -> &'static [Role] {
    let (address, is_deposed) = (&object.address.instance, object.address.deposed.is_some());
    let goes_last = || {
        is_deposed
            || context.stored.current(address).is_some_and(|it| it.object.create_before_destroy)
    };
    let has_conditions = || {
        context.inputs.config.resource(&address.path()).is_some_and(|block| {
            !block.lifecycle.preconditions.is_empty() || !block.lifecycle.postconditions.is_empty()
        })
    };
    match object.action() {
        Action::Create | Action::Update | Action::Read => &[Role::Write],
        Action::DeleteThenCreate => &[Role::Write, Role::DeleteFirst],
        Action::CreateThenDelete => &[Role::Write, Role::DeleteLast],
        Action::Delete if goes_last() => &[Role::DeleteLast],
        Action::Delete => &[Role::DeleteFirst],
        // Terraform orders it as a delete (case `err-apply-cycle-forgotten`) that never goes last (case
        // `life-apply-order-forgotten-last`). OpenTofu doesn't order it (case `tofu-apply-order-forgotten`).
        Action::Forget if !is_deposed && context.inputs.host.flavor == Flavor::Terraform => {
            &[Role::DeleteFirst]
        }
        Action::NoOp if !is_deposed && has_conditions() => &[Role::Check],
        Action::Forget | Action::NoOp => &[],
    }
}

/// A quick test that most plans pass. There is no cycle if no delete waits for a write, and the stored dependencies
/// agree with the configuration's.
fn is_plainly_ordered(context: &PlanContext, steps: &[Step<'_>]) -> bool {
    let graph = &context.graph;
    let is_provider = |id: &NodeId| matches!(graph.node(*id).key.kind, NodeKind::Provider(_));
    let before_providers = graph.with_ancestors(graph.order().iter().copied().filter(is_provider));
    let holds_up_a_delete = |step: &Step<'_>| match step.role {
        Role::Write => before_providers.contains(&step.resource),
        Role::DeleteLast => !context.options.mode.policy().destroys(),
        Role::Check | Role::DeleteFirst => false,
    };
    if steps.iter().any(holds_up_a_delete) {
        return false;
    }
    let mut edges = Vec::new();
    for &id in graph.order() {
        edges.extend(graph.dependencies(id).map(|(needed, _)| (id, needed)));
    }
    for step in steps.iter().filter(|it| it.role.deletes()) {
        let stored = dependencies::stored(context, &step.object.address.instance);
        edges.extend(stored.filter(|it| *it != step.resource).map(|it| (step.resource, it)));
    }
    toposort(&DiGraph::<(), ()>::from_edges(edges), None).is_ok()
}

/// Some of a resource's steps of one role.
type GroupKey<'a> = (NodeId, Among<'a>, Role);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Among<'a> {
    All,
    Module(&'a ModuleAddress),
    Key(InstanceKey),
}

/// Two nodes that stand for a group of steps, and spare an edge for every pair.
#[derive(Clone, Copy)]
struct Group {
    /// Every step of the group waits for it.
    start: NodeIndex,
    /// It waits for every step of the group.
    end: NodeIndex,
}

/// The first node waits for the second.
type Edge = (NodeIndex, NodeIndex);

struct Wait {
    edge: Edge,
    /// What takes its place, if it is a write's wait for a delete that goes last.
    turned: Option<Edge>,
    /// Terraform leaves out a wait between two providers that would close a cycle, unless it is destroying everything
    /// (case `life-reversed-dependency-providers`). It decides that before it turns any wait round.
    is_optional: bool,
}

/// Its nodes are numbered: first those of the configuration's graph, then the steps, then the groups.
struct Order<'a> {
    context: &'a PlanContext,
    node_count: usize,
    groups: HashMap<GroupKey<'a>, Group>,
    waits: Vec<Wait>,
}

impl<'a> Order<'a> {
    fn new(context: &'a PlanContext, steps: &'a [Step<'a>]) -> Self {
        let first_step = context.graph.order().len();
        let node_count = first_step + steps.len();
        let mut order = Self { context, node_count, groups: HashMap::new(), waits: Vec::new() };
        let numbered: Vec<_> = (first_step..).map(NodeIndex::new).zip(steps).collect();
        for &(id, step) in &numbered {
            order.join_groups(id, step);
        }
        for &id in context.graph.order() {
            order.order_block(id);
        }
        let mut dependencies = Dependencies::new(context);
        for &(id, step) in &numbered {
            order.order_step(id, step, &mut dependencies);
        }
        for steps in
            numbered.chunk_by(|a, b| a.1.object.address.instance == b.1.object.address.instance)
        {
            order.order_instance(steps);
        }
        order
    }

    fn join_groups(&mut self, id: NodeIndex, step: &'a Step<'a>) {
        let address = &step.object.address.instance;
        for among in [Among::All, Among::Module(&address.module), Among::Key(address.key.clone())] {
            let count = &mut self.node_count;
            let group =
                *self.groups.entry((step.resource, among, step.role)).or_insert_with(|| {
                    *count += 2;
                    Group { start: NodeIndex::new(*count - 2), end: NodeIndex::new(*count - 1) }
                });
            self.wait((group.end, id));
            self.wait((id, group.start));
        }
    }

    fn order_block(&mut self, id: NodeId) {
        let graph = &self.context.graph;
        let node = graph.node(id);
        // A resource that only the state has is no block.
        if matches!(node.key.kind, NodeKind::Resource(_)) && node.span.is_none() {
            return;
        }
        for (needed, _) in graph.dependencies(id) {
            self.wait((id, needed));
            if matches!(node.key.kind, NodeKind::ModuleEnd(_)) {
                self.wait_for_writes(id, needed, Among::All);
            }
        }
        for link in &graph.node_config(id).links {
            let named = match link.reference.rest.0.first() {
                Some(PathStep::Index(index)) => Among::Key(InstanceKey::Index(*index)),
                Some(PathStep::Key(key)) => Among::Key(InstanceKey::Key(key.clone())),
                Some(PathStep::Attribute(_)) | None => Among::All,
            };
            // A reference to an instance that has no step waits for all the others.
            let has_step = |role| self.groups.contains_key(&(link.target, named.clone(), role));
            let among =
                if has_step(Role::Write) || has_step(Role::Check) { named } else { Among::All };
            self.wait_for_writes(id, link.target, among);
        }
    }

    fn wait_for_writes(&mut self, id: NodeIndex, resource: NodeId, among: Among<'a>) {
        if let Some(&writes) = self.groups.get(&(resource, among, Role::Write)) {
            self.wait((id, writes.end));
        }
    }

    fn order_step(
        &mut self,
        id: NodeIndex,
        step: &'a Step<'a>,
        dependencies: &mut Dependencies<'_>,
    ) {
        let (graph, address) = (&self.context.graph, &step.object.address.instance);
        let provider = graph.provider_of(step.resource);
        if !step.role.deletes() {
            self.wait((id, step.resource));
        } else if let Some(provider) = provider {
            // Case `err-apply-cycle-provider`.
            self.wait((id, provider));
        }
        let destroys_all = self.context.options.mode.policy().destroys();
        for other in dependencies.of(step.resource, address, step.current) {
            let is_beside = graph.node(other).key.module == graph.node(step.resource).key.module;
            let among = if is_beside { Among::Module(&address.module) } else { Among::All };
            let is_optional =
                step.role.deletes() && !destroys_all && graph.provider_of(other) != provider;
            for role in [Role::Write, Role::DeleteFirst, Role::DeleteLast] {
                let Some(&Group { start, end }) = self.groups.get(&(other, among.clone(), role))
                else {
                    continue;
                };
                let (edge, turned) = match (step.role, role) {
                    (Role::Check, _) | (Role::Write, Role::Write | Role::Check) => continue,
                    (Role::Write, Role::DeleteFirst) => ((id, end), None),
                    (Role::Write, Role::DeleteLast) => ((id, end), Some((start, id))),
                    (Role::DeleteLast, Role::Write) => ((start, id), Some((id, end))),
                    (Role::DeleteFirst | Role::DeleteLast, _) => ((start, id), None),
                };
                self.waits.push(Wait { edge, turned, is_optional });
            }
        }
    }

    /// An instance's write waits for the deletes of its old objects.
    fn order_instance(&mut self, steps: &[(NodeIndex, &Step<'_>)]) {
        for &(write, _) in steps.iter().filter(|(_, it)| !it.role.deletes()) {
            for &(delete, step) in steps.iter().filter(|(_, it)| it.role.deletes()) {
                let turned = (step.role == Role::DeleteLast).then_some((delete, write));
                self.waits.push(Wait { edge: (write, delete), turned, is_optional: false });
            }
        }
    }

    fn wait(&mut self, edge: Edge) {
        self.waits.push(Wait { edge, turned: None, is_optional: false });
    }

    /// Which optional waits of a cycle Terraform leaves out varies from run to run. This leaves out all of them, so
    /// that it reports only a cycle that Terraform is sure to have.
    fn into_graph(self) -> DiGraph<(), ()> {
        let unturned = DiGraph::<(), ()>::from_edges(self.waits.iter().map(|it| it.edge));
        let mut component = vec![0; self.node_count];
        for (number, members) in kosaraju_scc(&unturned).into_iter().enumerate() {
            for id in members {
                component[id.index()] = number;
            }
        }
        let is_in_cycle = |(from, to): Edge| component[from.index()] == component[to.index()];
        let kept = self.waits.iter().filter(|it| !(it.is_optional && is_in_cycle(it.edge)));
        DiGraph::from_edges(kept.map(|it| it.turned.unwrap_or(it.edge)))
    }
}
