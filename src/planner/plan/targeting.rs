//! What a walk takes in: everything, or what `-target` and `-exclude` leave.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::context::PlanContext;
use super::dependencies::Dependencies;
use super::{Instance, Options};
use crate::base::address::{
    InstanceAddress, InstanceKey, ObjectAddress, ResourceMode, ResourcePath, Target,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::planner::graph::{Graph, NodeId, NodeKind};

#[derive(Default)]
pub struct Targeting {
    /// `None` for all.
    nodes: Option<HashSet<NodeId>>,
    /// Nodes that a target names. What they depend on is taken whole, but of these only the named instances.
    named: HashSet<NodeId>,
    /// Resources that are left out for depending on an exclusion. Their deposed objects depend on nothing, and are
    /// planned all the same (case `tofu-exclude-vanished-modules`).
    deposed_only: HashSet<NodeId>,
    /// Resources whose deposed objects are planned though no target names them.
    with_deposed: HashSet<NodeId>,
    targets: Vec<Target>,
    excludes: Vec<Target>,
    /// The objects to delete. Set only in a destroy walk.
    to_destroy: Option<DestroySet>,
}

enum DestroySet {
    All,
    Only(HashSet<ObjectAddress>),
}

impl DestroySet {
    fn contains(&self, address: &ObjectAddress) -> bool {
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
        let Options { targets, excludes, .. } = &context.options;
        if !targets.is_empty() {
            Self::only(context, targets)
        } else if !excludes.is_empty() {
            Self::without(context, excludes)
        } else {
            Self::everything()
        }
    }

    fn only(context: &PlanContext, targets: &[Target]) -> Self {
        let graph = &context.graph;
        let has_block = |path: &ResourcePath| context.inputs.config.resource(path).is_some();
        let mut named = resources(graph, |path| {
            if has_block(path) {
                return targets.iter().any(|it| reaches(it, path));
            }
            let mut stored = context.stored.of(path).iter().map(|it| &it.address.instance);
            stored.any(|address| targets.iter().any(|it| it.contains(address)))
        });
        let mut nodes = graph.with_ancestors(named.iter().copied());
        // A resource without a block is taken whole if a target depends on its module, even when another target names
        // just one of its objects (case `life-target-depends-on-module`).
        named.retain(|id| {
            graph.node(*id).key.resource().is_some_and(|path| has_block(&path))
                || !graph.dependents(*id).any(|(dependent, _)| nodes.contains(&dependent))
        });
        // In OpenTofu, what depends on a whole module depends on its deposed objects too (case
        // `tofu-target-depends-on-module`).
        let whole = nodes.iter().map(|id| &graph.node(*id).key).filter_map(|key| match &key.kind {
            NodeKind::ModuleEnd(name) if context.inputs.host.flavor == Flavor::OpenTofu => {
                Some(key.module.child(name))
            }
            _ => None,
        });
        let whole: Vec<_> = whole.collect();
        let with_deposed =
            resources(graph, |path| whole.iter().any(|it| it.contains(&path.module)));
        add_outputs(graph, &mut nodes);
        Self {
            nodes: Some(nodes),
            named,
            with_deposed,
            targets: targets.to_vec(),
            ..Self::default()
        }
    }

    fn without(context: &PlanContext, excludes: &[Target]) -> Self {
        let graph = &context.graph;
        let hit = resources(graph, |path| excludes.iter().any(|it| reaches(it, path)));
        let whole = resources(graph, |path| excludes.iter().any(|it| covers(it, path)));
        let after = hit.iter().flat_map(|id| graph.dependents(*id)).map(|(id, _)| id);
        let out = graph.with_descendants(after.chain(whole));
        let (dropped, mut wanted): (Vec<_>, Vec<_>) =
            resources(graph, |_| true).into_iter().partition(|id| out.contains(id));
        let has_deposed = resources(graph, |path| {
            context.stored.of(path).iter().any(|it| it.address.deposed.is_some())
        });
        let mut deposed_only = HashSet::new();
        for id in dropped.into_iter().filter(|id| has_deposed.contains(id)) {
            let needs = [graph.node_config(id).call, graph.provider_of(id)];
            if !needs.iter().flatten().any(|it| out.contains(it)) {
                wanted.extend(needs.into_iter().flatten());
                deposed_only.insert(id);
            }
        }
        let mut nodes = graph.with_ancestors(wanted);
        add_outputs(graph, &mut nodes);
        Self { nodes: Some(nodes), deposed_only, excludes: excludes.to_vec(), ..Self::default() }
    }

    /// A destroy walk evaluates only the providers of the objects that it deletes, and what those depend on.
    pub fn for_destroy(
        context: &PlanContext,
        refreshed: &BTreeMap<ObjectAddress, Instance>,
    ) -> Self {
        let to_destroy = destroy_set(context, refreshed);
        let graph = &context.graph;
        let deleting = resources(graph, |path| {
            path.resource.mode == ResourceMode::Managed
                && context.stored.of(path).iter().any(|it| to_destroy.contains(&it.address))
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

    pub fn destroys(&self, object: &ObjectAddress) -> bool {
        self.to_destroy.as_ref().is_some_and(|it| it.contains(object))
    }

    /// Whether the walk plans this object of the resource `id`.
    pub fn takes(&self, id: NodeId, object: &ObjectAddress) -> bool {
        let (address, is_deposed) = (&object.instance, object.deposed.is_some());
        // Nothing depends on a deposed object, so only a target brings it in (case `life-target-vanished-modules`).
        let must_be_named = if is_deposed {
            !self.targets.is_empty() && !self.with_deposed.contains(&id)
        } else {
            self.named.contains(&id)
        };
        match &self.to_destroy {
            Some(to_destroy) if address.resource.mode != ResourceMode::Ephemeral => {
                to_destroy.contains(object)
            }
            _ => {
                (self.evaluates(id) || is_deposed && self.deposed_only.contains(&id))
                    && (!must_be_named || self.targets.iter().any(|it| it.contains(address)))
                    && !self.excludes.iter().any(|it| it.contains(address))
            }
        }
    }

    /// Like [`Self::takes`], for a current object whose block exists but whose module instance doesn't. Whenever a block
    /// is planned, all such objects of it are deleted, whichever instances the targets or exclusions name (cases
    /// `life-target-vanished-modules` and `tofu-exclude-vanished-modules`).
    pub fn takes_in_removed_module(&self, id: NodeId, object: &ObjectAddress) -> bool {
        self.to_destroy.as_ref().map_or_else(|| self.evaluates(id), |it| it.contains(object))
    }
}

/// A root output is planned if it needs some resources, and all of them are planned (cases `life-target-outputs` and
/// `tofu-exclude-outputs`).
fn add_outputs(graph: &Graph, nodes: &mut HashSet<NodeId>) {
    let left_out = resources(graph, |_| true).into_iter().filter(|id| !nodes.contains(id));
    let stale = graph.with_descendants(left_out);
    let touched = graph.with_descendants(resources(graph, |_| true));
    let outputs = touched.difference(&stale).copied().filter(|id| {
        let key = &graph.node(*id).key;
        key.module.is_root() && matches!(key.kind, NodeKind::Output(_))
    });
    nodes.extend(graph.with_ancestors(outputs));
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
/// excluded objects and all that they depend on. Dependencies are those of the state, as `refreshed` leaves it (case
/// `life-target-destroy-dropped-dependency`).
fn destroy_set(context: &PlanContext, refreshed: &BTreeMap<ObjectAddress, Instance>) -> DestroySet {
    let Options { targets, excludes, .. } = &context.options;
    let (seeds, spares) = if targets.is_empty() { (excludes, true) } else { (targets, false) };
    if seeds.is_empty() {
        return DestroySet::All;
    }
    let mut dependencies = Dependencies::new(context);
    // Each object that is still there, with its resource and the resources that it depends on.
    let mut objects = Vec::new();
    // For each resource, the objects that come along once an object that leads to it is reached.
    let mut along: HashMap<NodeId, Vec<usize>> = HashMap::new();
    for address in context.stored.entries().map(|it| &it.address) {
        let Some(id) = context.graph.find_resource(&address.instance.path()) else { continue };
        // OpenTofu follows no dependency to or from a deposed object (case `tofu-target-destroy-deposed`).
        let is_linked = refreshed.get(address).is_none_or(|it| it.prior.is_some())
            && (address.deposed.is_none() || context.inputs.host.flavor == Flavor::Terraform);
        let (mut leads_to, mut reached_by) = (Vec::new(), Vec::new());
        if is_linked {
            let current = refreshed.get(&address.instance.current());
            let needs = dependencies.of(id, &address.instance, current).into_iter().collect();
            (leads_to, reached_by) = if spares { (needs, vec![id]) } else { (vec![id], needs) };
        }
        for resource in reached_by {
            along.entry(resource).or_default().push(objects.len());
        }
        objects.push((address, leads_to));
    }
    let is_seed = |index: &usize| seeds.iter().any(|it| it.contains(&objects[*index].0.instance));
    let mut next: Vec<usize> = (0..objects.len()).filter(is_seed).collect();
    let (mut reached, mut followed) = (HashSet::new(), HashSet::new());
    while let Some(index) = next.pop() {
        let (address, leads_to) = &objects[index];
        if !reached.insert(*address) {
            continue;
        }
        let module = &address.instance.module;
        for resource in leads_to {
            if followed.insert((resource, module)) {
                // Two instances of one module don't depend on each other.
                next.extend(along.get(resource).into_iter().flatten().filter(|other| {
                    let other = &objects[**other].0.instance.module;
                    other == module || other.path() != module.path()
                }));
            }
        }
    }
    let all = objects.iter().map(|(address, _)| *address);
    DestroySet::Only(all.filter(|it| reached.contains(it) != spares).cloned().collect())
}
