//! Terraform refuses a plan whose steps could be applied in no order. This finds such a cycle.
//!
//! Only waits that are certain are drawn, so a cycle may be missed but none is invented.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::context::PlanContext;
use super::{Action, Instance, InstanceKind};
use crate::base::address::{ModuleAddress, ObjectAddress};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Step;
use crate::planner::graph::{NodeId, NodeKind};

/// The instances must be in address order.
pub fn cycle(context: &PlanContext, instances: &[Instance]) -> Option<Diagnostic> {
    if !instances.iter().any(|it| it.action().destroys()) {
        return None;
    }
    let mut order = Order { context, waits: DiGraph::new(), groups: HashMap::new() };
    order.add_blocks();
    for instance in instances {
        order.add_steps(instance);
    }
    let waits = &order.waits;
    let tangled = kosaraju_scc(waits).into_iter().filter(|group| group.len() > 1).flatten();
    let start = tangled.filter(|id| waits[*id].is_some()).min()?;
    let (_, path) = astar(waits, start, |id| waits.contains_edge(id, start), |_| 1, |_| 0)?;
    let steps = path.into_iter().chain([start]).filter_map(|id| waits[id]);
    let names: Vec<String> = steps
        .map(|(address, role)| match role {
            Role::Write => address.to_string(),
            Role::DeleteFirst | Role::DeleteLast => format!("{address} (destroy)"),
        })
        .collect();
    let detail =
        format!("In an apply, each of these would wait for the next: {}.", names.join(" → "));
    Some(Diagnostic::error("Cycle", detail).hint(
        "The state remembers old dependencies and create_before_destroy. Apply part of this first, with -target.",
    ))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// A create or an update.
    Write,
    /// A delete that comes before the writes around it.
    DeleteFirst,
    /// One that comes after them, as with `create_before_destroy`.
    DeleteLast,
}

/// A resource's steps of one role: in one module instance, or in all.
type Group<'a> = (NodeId, Option<&'a ModuleAddress>, Role);

struct Order<'a> {
    context: &'a PlanContext,
    /// An edge runs from what waits. The first nodes are the plan graph's, and only a step has a weight.
    waits: DiGraph<Option<(&'a ObjectAddress, Role)>, ()>,
    /// A node that waits for a whole group, and one that the group waits for: they spare an edge for every pair.
    groups: HashMap<Group<'a>, (NodeIndex, NodeIndex)>,
}

impl<'a> Order<'a> {
    /// A block waits for the blocks that it refers to, and for their writes.
    fn add_blocks(&mut self) {
        let graph = &self.context.graph;
        for _ in graph.order() {
            self.waits.add_node(None);
        }
        for &id in graph.order() {
            for (needed, _) in graph.dependencies(id) {
                self.waits.add_edge(id, needed, ());
            }
            for link in &graph.node_config(id).links {
                // One that names an instance waits for no other.
                if !matches!(link.reference.rest.0.first(), Some(Step::Index(_) | Step::Key(_))) {
                    self.waits_for(id, (link.target, None, Role::Write));
                }
            }
        }
    }

    fn add_steps(&mut self, instance: &'a Instance) -> Option<()> {
        let (context, address) = (self.context, &instance.address);
        let (path, module) = (address.instance.path(), &address.instance.module);
        let id = context.graph.find(&path.module, NodeKind::Resource(path.resource.clone()))?;
        let entries = context.stored.of(&path);
        let found = entries.binary_search_by(|it| it.address.cmp(&address.instance.current()));
        let current = found.ok().and_then(|index| entries.get(index)).map(|it| &it.object);
        let is_last =
            address.deposed.is_some() || current.is_some_and(|it| it.create_before_destroy);
        let (writes, delete) = match instance.action() {
            Action::Create | Action::Update => (true, None),
            Action::DeleteThenCreate => (true, Some(Role::DeleteFirst)),
            Action::CreateThenDelete => (true, Some(Role::DeleteLast)),
            Action::Delete if is_last => (false, Some(Role::DeleteLast)),
            Action::Delete => (false, Some(Role::DeleteFirst)),
            Action::NoOp | Action::Read | Action::Forget => return None,
        };
        let stored = current.into_iter().flat_map(|it| &it.dependencies).filter_map(|it| {
            context.graph.find(&it.module, NodeKind::Resource(it.resource.clone()))
        });
        let needed: BTreeSet<NodeId> = stored
            .chain(self.refreshed_dependencies(id, instance))
            .filter(|it| *it != id)
            .collect();
        let near = |other| (context.graph.node(other).key.module == path.module).then_some(module);
        if writes {
            let step = self.add_step(id, address, Role::Write);
            self.waits.add_edge(step, id, ());
            for &other in &needed {
                self.waits_for(step, (other, near(other), Role::DeleteFirst));
                self.holds_up(step, (other, near(other), Role::DeleteLast));
            }
        }
        let role = delete?;
        let step = self.add_step(id, address, role);
        for &other in &needed {
            self.holds_up(step, (other, near(other), Role::DeleteFirst));
            self.holds_up(step, (other, near(other), Role::DeleteLast));
        }
        for other in needed.into_iter().chain([id]) {
            match role {
                Role::DeleteLast => self.waits_for(step, (other, near(other), Role::Write)),
                _ => self.holds_up(step, (other, near(other), Role::Write)),
            }
        }
        Some(())
    }

    /// A refresh adds today's dependencies to the stored ones. Terraform drops a wait between two providers
    /// rather than have a cycle, unless it is destroying everything.
    fn refreshed_dependencies(&self, id: NodeId, instance: &Instance) -> Vec<NodeId> {
        let (graph, mode) = (&self.context.graph, self.context.options.mode);
        if mode.flags().skip_refresh || instance.kind != InstanceKind::Desired {
            return Vec::new();
        }
        let provider = |id| graph.node_config(id).provider.as_ref().map(|it| &it.address);
        let direct = graph.node_config(id).links.iter().map(|link| link.target);
        direct
            .filter(|other| mode.policy().destroys() || provider(*other) == provider(id))
            .collect()
    }

    fn add_step(&mut self, id: NodeId, address: &'a ObjectAddress, role: Role) -> NodeIndex {
        let step = self.waits.add_node(Some((address, role)));
        for module in [None, Some(&address.instance.module)] {
            let (end, start) = self.group((id, module, role));
            self.waits.add_edge(end, step, ());
            self.waits.add_edge(step, start, ());
        }
        step
    }

    fn waits_for(&mut self, step: NodeIndex, group: Group<'a>) {
        let (end, _) = self.group(group);
        self.waits.add_edge(step, end, ());
    }

    fn holds_up(&mut self, step: NodeIndex, group: Group<'a>) {
        let (_, start) = self.group(group);
        self.waits.add_edge(start, step, ());
    }

    fn group(&mut self, group: Group<'a>) -> (NodeIndex, NodeIndex) {
        let waits = &mut self.waits;
        *self.groups.entry(group).or_insert_with(|| (waits.add_node(None), waits.add_node(None)))
    }
}
