//! What a walk takes in: everything, or what `-target` and `-exclude` leave.

use std::collections::{HashMap, HashSet};

use super::Options;
use super::context::PlanContext;
use crate::base::address::{
    InstanceAddress, InstanceKey, ObjectAddress, ResourceMode, ResourcePath, Target,
};
use crate::base::diagnostic::Diagnostic;
use crate::planner::graph::{Graph, NodeId, NodeKind};

#[derive(Default)]
pub struct Targeting {
    /// `None` for all.
    nodes: Option<HashSet<NodeId>>,
    /// Nodes that a target names. What they depend on is taken whole, but of these only the named instances.
    named: HashSet<NodeId>,
    targets: Vec<Target>,
    excludes: Vec<Target>,
    /// The objects to delete. Set only in a destroy walk.
    to_destroy: Option<DestroySet>,
}

enum DestroySet {
    All,
    Only(HashSet<InstanceAddress>),
}

impl DestroySet {
    fn contains(&self, address: &InstanceAddress) -> bool {
        match self {
            Self::All => true,
            Self::Only(addresses) => addresses.contains(address),
        }
    }
}

impl Targeting {
    pub fn everything() -> Self {
        Self::default()
    }

    pub fn for_plan(context: &PlanContext) -> Self {
        let (graph, options) = (&context.graph, &context.options);
        let (targets, excludes) = (options.targets.clone(), options.excludes.clone());
        let named = resources(graph, |path| targets.iter().any(|it| reaches(it, path)));
        let nodes = if !targets.is_empty() {
            let mut nodes = graph.with_ancestors(named.iter().copied());
            let left_out = resources(graph, |_| true).into_iter().filter(|id| !nodes.contains(id));
            let stale = graph.with_descendants(left_out);
            let touched = graph.with_descendants(resources(graph, |_| true));
            // A root output is planned if it needs some resources, and all of them are planned.
            let outputs = touched.difference(&stale).copied().filter(|id| {
                let key = &graph.node(*id).key;
                key.module.is_root() && matches!(key.kind, NodeKind::Output(_))
            });
            nodes.extend(graph.with_ancestors(outputs));
            Some(nodes)
        } else if !excludes.is_empty() {
            let hit = resources(graph, |path| excludes.iter().any(|it| reaches(it, path)));
            let whole = resources(graph, |path| excludes.iter().any(|it| covers(it, path)));
            let after = hit.iter().flat_map(|id| graph.dependents(*id)).map(|(id, _)| id);
            let out = graph.with_descendants(after.chain(whole));
            Some(graph.order().iter().copied().filter(|id| !out.contains(id)).collect())
        } else {
            None
        };
        Self { nodes, named, targets, excludes, to_destroy: None }
    }

    /// A destroy walk evaluates only the providers of the objects that it deletes, and what those depend on.
    pub fn for_destroy(context: &PlanContext, refreshed: bool) -> Self {
        let to_destroy = to_destroy(context, refreshed);
        let graph = &context.graph;
        let deleting = resources(graph, |path| {
            path.resource.mode == ResourceMode::Managed
                && context
                    .stored
                    .of(path)
                    .iter()
                    .any(|it| to_destroy.contains(&it.address.instance))
        });
        let needed = deleting.into_iter().flat_map(|id| graph.dependencies(id)).map(|(id, _)| id);
        let providers =
            needed.filter(|id| matches!(graph.node(*id).key.kind, NodeKind::Provider(_)));
        Self {
            nodes: Some(graph.with_ancestors(providers)),
            to_destroy: Some(to_destroy),
            ..Self::default()
        }
    }

    pub fn evaluates(&self, id: NodeId) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes.contains(&id))
    }

    pub fn takes(&self, id: NodeId, object: &ObjectAddress) -> bool {
        let address = &object.instance;
        // Nothing depends on a deposed object, so only a target brings it in.
        let must_be_named =
            self.named.contains(&id) || object.deposed.is_some() && !self.targets.is_empty();
        match &self.to_destroy {
            Some(to_destroy) if address.resource.mode != ResourceMode::Ephemeral => {
                to_destroy.contains(address)
            }
            _ => {
                self.evaluates(id)
                    && (!must_be_named || self.targets.iter().any(|it| it.contains(address)))
                    && !self.excludes.iter().any(|it| it.contains(address))
            }
        }
    }
}

/// A move can't be planned in part, so both of its ends must be targeted.
pub fn missed_moves(context: &PlanContext) -> Option<Diagnostic> {
    let Options { targets, excludes, .. } = &context.options;
    let is_missed = |address: &&InstanceAddress| {
        !targets.is_empty() && !targets.iter().any(|it| it.contains(address))
            || excludes.iter().any(|it| it.contains(address))
    };
    let ends = context
        .stored
        .entries()
        .filter_map(|it| Some([it.moved_from.as_ref()?, &it.address.instance]));
    let mut missed: Vec<String> =
        ends.flatten().filter(is_missed).map(|it| it.resource_address().to_string()).collect();
    missed.sort();
    missed.dedup();
    let detail =
        format!("Objects have moved to or from these, which are left out: {}.", missed.join(", "));
    let error = Diagnostic::error("Moved resource instances excluded by targeting", detail);
    (!missed.is_empty()).then(|| error.hint("Target them too, or plan everything."))
}

fn resources(graph: &Graph, test: impl Fn(&ResourcePath) -> bool) -> HashSet<NodeId> {
    let passes = |id: &NodeId| graph.node(*id).key.resource().is_some_and(|path| test(&path));
    graph.order().iter().copied().filter(passes).collect()
}

/// Whether the target may name an instance of this block.
fn reaches(target: &Target, path: &ResourcePath) -> bool {
    match target.resource() {
        Some(resource) => *resource == path.resource && target.module().path() == path.module,
        None => target.module().path().contains(&path.module),
    }
}

/// Whether it names all of them.
fn covers(target: &Target, path: &ResourcePath) -> bool {
    let has_no_keys = target.module().steps().iter().all(|it| it.key == InstanceKey::None);
    has_no_keys && !matches!(target, Target::Instance(_)) && reaches(target, path)
}

/// What a destroy plan deletes: the targets and all that depends on them; or, with `-exclude`, everything but the
/// excluded objects and all that they depend on.
fn to_destroy(context: &PlanContext, refreshed: bool) -> DestroySet {
    let Options { targets, excludes, .. } = &context.options;
    let (seeds, spares) = if targets.is_empty() { (excludes, true) } else { (targets, false) };
    if seeds.is_empty() {
        return DestroySet::All;
    }
    let (graph, planned) = (&context.graph, Targeting::for_plan(context));
    let mut next_to: HashMap<ResourcePath, HashSet<ResourcePath>> = HashMap::new();
    for &id in graph.order() {
        let Some(path) = graph.node(id).key.resource() else { continue };
        let mut needs: HashSet<ResourcePath> =
            context.stored.of(&path).iter().flat_map(|it| it.object.dependencies.clone()).collect();
        // A refresh adds today's dependencies to the stored ones.
        if refreshed && planned.evaluates(id) {
            let ancestors = graph.with_ancestors([id]).into_iter().filter(|other| *other != id);
            needs.extend(ancestors.filter_map(|id| graph.node(id).key.resource()));
        }
        for needed in needs {
            let (from, to) = if spares { (path.clone(), needed) } else { (needed, path.clone()) };
            next_to.entry(from).or_default().insert(to);
        }
    }
    let all = || context.stored.entries().map(|it| &it.address.instance);
    let mut next: Vec<_> = all().filter(|it| seeds.iter().any(|seed| seed.contains(it))).collect();
    let (mut reached, mut followed) = (HashSet::new(), HashSet::new());
    while let Some(address) = next.pop() {
        if !reached.insert(address) || !followed.insert(address.resource_address()) {
            continue;
        }
        let from = address.path();
        for path in next_to.get(&from).into_iter().flatten() {
            let objects = context.stored.of(path).iter().map(|it| &it.address.instance);
            next.extend(
                objects.filter(|it| path.module != from.module || it.module == address.module),
            );
        }
    }
    DestroySet::Only(all().filter(|it| reached.contains(it) != spares).cloned().collect())
}
