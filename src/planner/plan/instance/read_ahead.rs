//! Reads stored objects before the walk reaches them.
//!
//! A read needs no value from another block, so it doesn't wait for other resources to be planned. It does wait for
//! the data sources and ephemeral resources that its block depends on, at any distance: one of those may open the
//! tunnel, or write the file, that the read needs.

use std::sync::Arc;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use tokio::task::JoinSet;

use super::refresh::refresh;
use super::{ProviderClient, ResourceContext};
use crate::base::address::{InstanceKey, ResourceMode};
use crate::planner::graph::{NodeId, NodeKind};
use crate::planner::plan::stored::StateEntry;
use crate::planner::plan::walk::Walk;

pub struct ReadAhead {
    walk: Arc<Walk>,
    /// For each node, how many of its dependencies still hold reads back.
    waiting: Vec<usize>,
    readable: UnboundedSender<NodeId>,
    reader: JoinSet<()>,
}

impl ReadAhead {
    pub fn start(walk: &Arc<Walk>) -> Self {
        let graph = &walk.context.graph;
        let (readable, receiver) = unbounded();
        let mut reader = JoinSet::new();
        reader.spawn(read_all(walk.clone(), receiver));
        let mut waiting = vec![0; graph.order().len()];
        let mut free = Vec::new();
        for &id in graph.order() {
            waiting[id.index()] = graph.dependencies(id).count();
            if waiting[id.index()] == 0 && !holds_reads_back(walk, id) {
                free.push(id);
            }
        }
        let mut this = Self { walk: walk.clone(), waiting, readable, reader };
        this.release(free);
        this
    }

    /// The walk must report each node that it finishes.
    pub fn finished(&mut self, id: NodeId) {
        let has_failed = self.walk.output(id).is_none_or(|it| !it.failed.is_empty());
        if holds_reads_back(&self.walk, id) && !has_failed {
            self.release(vec![id]);
        }
    }

    pub async fn stop(mut self) {
        self.reader.shutdown().await;
    }

    /// These nodes hold no read back any longer, and nor do the nodes that were waiting only for them.
    fn release(&mut self, mut free: Vec<NodeId>) {
        let (walk, graph) = (&self.walk, &self.walk.context.graph);
        if walk.policy.only_validates {
            return;
        }
        while let Some(id) = free.pop() {
            if graph.node(id).key.is_managed() && !walk.invalid.contains(&id) {
                _ = self.readable.unbounded_send(id);
            }
            for (next, _) in graph.dependents(id) {
                self.waiting[next.index()] -= 1;
                if self.waiting[next.index()] == 0 && !holds_reads_back(walk, next) {
                    free.push(next);
                }
            }
        }
    }
}

/// Whether the reads of all that depends on this node must wait until the walk has finished it.
fn holds_reads_back(walk: &Walk, id: NodeId) -> bool {
    match &walk.context.graph.node(id).key.kind {
        NodeKind::Provider(_) => true,
        NodeKind::Resource(resource) => resource.mode != ResourceMode::Managed,
        _ => false,
    }
}

async fn read_all(walk: Arc<Walk>, resources: UnboundedReceiver<NodeId>) {
    let objects = resources.flat_map(|id| {
        futures::stream::iter((0..entries(&walk, id).len()).map(move |index| (id, index)))
    });
    let at_once = walk.context.options.parallelism.get();
    objects.for_each_concurrent(at_once, |(id, index)| read(walk.clone(), id, index)).await;
}

async fn read(walk: Arc<Walk>, id: NodeId, index: usize) {
    let (entry, resource) = (&entries(&walk, id)[index], ResourceContext::new(&walk, id, None));
    if walk.targeting.takes(id, &entry.address)
        && let Some(handle) = resource.handle(&InstanceKey::None)
        && let Some(schema) = &resource.node_config.schema
    {
        let client = ProviderClient::new(&resource, handle, schema, &entry.address);
        entry.refreshed.get_or_init(|| refresh(&resource, client, entry)).await;
    }
}

fn entries(walk: &Walk, id: NodeId) -> &[StateEntry] {
    let path = walk.context.graph.node(id).key.resource();
    path.map_or(&[], |path| walk.context.stored.of(&path))
}
