//! The dependencies that the state records for an object, once a plan has refreshed it. Terraform orders deletes by
//! these, and not by the configuration.

use std::collections::{BTreeSet, HashMap};

use super::context::PlanContext;
use super::{Instance, RecordedDependencies};
use crate::base::address::InstanceAddress;
use crate::planner::graph::{NodeId, NodeKind};

pub struct Dependencies<'a> {
    context: &'a PlanContext,
    /// For each block so far, the resources that it depends on at any distance.
    configured: HashMap<NodeId, Vec<NodeId>>,
}

impl<'a> Dependencies<'a> {
    pub fn new(context: &'a PlanContext) -> Self {
        Self { context, configured: HashMap::new() }
    }

    /// The resources that an instance of the node `id` depends on. `current` is what a walk made of the instance's
    /// current object, if any walk has met it. Deposed objects go by the current one's dependencies.
    pub fn of(
        &mut self,
        id: NodeId,
        address: &InstanceAddress,
        current: Option<&Instance>,
    ) -> BTreeSet<NodeId> {
        if current.is_some_and(|it| it.prior.is_none()) {
            return BTreeSet::new();
        }
        let mut all = BTreeSet::new();
        let recorded = current.map_or(RecordedDependencies::Stored, |it| it.dependencies);
        if recorded != RecordedDependencies::Configured {
            all.extend(stored(self.context, address));
        }
        if recorded != RecordedDependencies::Stored {
            all.extend(self.configured(id));
        }
        all.remove(&id);
        all
    }

    fn configured(&mut self, id: NodeId) -> &[NodeId] {
        let graph = &self.context.graph;
        self.configured.entry(id).or_insert_with(|| {
            let ancestors = graph.with_ancestors([id]).into_iter();
            ancestors
                .filter(|it| matches!(graph.node(*it).key.kind, NodeKind::Resource(_)))
                .collect()
        })
    }
}

/// The dependencies in the state file, without those that neither it nor the configuration still has.
pub fn stored<'a>(
    context: &'a PlanContext,
    address: &InstanceAddress,
) -> impl Iterator<Item = NodeId> + use<'a> {
    let paths = context.stored.current(address).into_iter().flat_map(|it| &it.object.dependencies);
    paths.filter_map(|path| context.graph.find_resource(path))
}
