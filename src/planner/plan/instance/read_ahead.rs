//! Reads stored objects before the walk reaches them.
//!
//! A read needs no value from another block, so it doesn't wait for other resources to be planned. It does wait for
//! the data sources and ephemeral resources that its block depends on, at any distance: one of those may open the
//! tunnel, or write the file, that the read needs.

use std::cmp::Reverse;
use std::sync::Arc;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::stream::FuturesUnordered;
use tokio::task::JoinSet;

use super::refresh::refresh;
use super::{ProviderClient, ResourceContext};
use crate::base::address::{InstanceKey, ResourceMode};
use crate::planner::graph::{NodeId, NodeKind};
use crate::planner::plan::read_order::Rank;
use crate::planner::plan::stored::StateEntry;
use crate::planner::plan::walk::Walk;

pub struct ReadAhead {
    walk: Arc<Walk>,
    /// For each node, how many of its dependencies still hold reads back.
    waiting: Vec<usize>,
    /// Tells each reader of the resources whose objects may now be read.
    readable: Vec<UnboundedSender<NodeId>>,
    readers: JoinSet<()>,
}

impl ReadAhead {
    pub fn start(walk: &Arc<Walk>) -> Self {
        let graph = &walk.context.graph;
        let (mut readable, mut readers) = (Vec::new(), JoinSet::new());
        let mut resources = || {
            let (sender, receiver) = unbounded();
            readable.push(sender);
            receiver
        };
        if !walk.policy.only_validates && !walk.context.is_draft {
            readers.spawn(read_all(walk.clone(), resources()));
            if walk.context.drafting.is_some() {
                readers.spawn(read_preferred(walk.clone(), resources()));
            }
        }
        let mut waiting = vec![0; graph.order().len()];
        let mut free = Vec::new();
        for &id in graph.order() {
            waiting[id.index()] = graph.dependencies(id).count();
            if waiting[id.index()] == 0 && !holds_reads_back(walk, id) {
                free.push(id);
            }
        }
        let mut this = Self { walk: walk.clone(), waiting, readable, readers };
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
        self.readers.shutdown().await;
    }

    /// These nodes hold no read back any longer, and nor do the nodes that were waiting only for them.
    fn release(&mut self, mut free: Vec<NodeId>) {
        let (walk, graph) = (&self.walk, &self.walk.context.graph);
        if self.readable.is_empty() {
            return;
        }
        while let Some(id) = free.pop() {
            if graph.node(id).key.is_managed() && !walk.invalid.contains(&id) {
                self.readable.iter().for_each(|reader| _ = reader.unbounded_send(id));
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

/// Starts on the objects that are to be read first, which the walk and [`read_all`] may not get to for a long time.
async fn read_preferred(walk: Arc<Walk>, resources: UnboundedReceiver<NodeId>) {
    const BATCH: usize = 1024;
    let order = walk.context.services.progress.read_order();
    let (mut resources, mut changes) = (resources.ready_chunks(BATCH), order.changes());
    // While it is sorted, the object to read next is the last.
    let (mut unread, mut is_sorted) = (Vec::<(NodeId, usize, &StateEntry)>::new(), true);
    let mut reading = FuturesUnordered::new();
    loop {
        while reading.len() < walk.context.options.parallelism.get() {
            let preferences = order.now();
            let rank = |(.., entry): &(_, _, &StateEntry)| preferences.rank(&entry.address);
            if !std::mem::replace(&mut is_sorted, true) {
                unread.retain(|(.., entry)| !entry.is_refreshed());
                unread.sort_by_cached_key(|it| Reverse((rank(it), it.0, it.1)));
            }
            let Some((id, index, _)) = unread.pop_if(|it| rank(it) < Rank::Ordinary) else { break };
            reading.push(read(walk.clone(), id, index));
        }
        tokio::select! {
            Some(batch) = resources.next() => {
                for id in batch {
                    let objects = entries(&walk, id).iter().enumerate();
                    unread.extend(objects.map(|(index, entry)| (id, index, entry)));
                }
                is_sorted = false;
            }
            Ok(()) = changes.changed() => is_sorted = false,
            Some(()) = reading.next() => {}
            else => return,
        }
    }
}

async fn read(walk: Arc<Walk>, id: NodeId, index: usize) {
    let (entry, resource) = (&entries(&walk, id)[index], ResourceContext::new(&walk, id, None));
    if walk.targeting.takes(id, &entry.address)
        && let Some(handle) = resource.handle(&InstanceKey::None)
        && let Some(schema) = &resource.node_config.schema
    {
        let client = ProviderClient::new(&resource, handle, schema, &entry.address);
        entry.refreshed().get_or_init(|| refresh(&resource, client, entry)).await;
    }
}

fn entries(walk: &Walk, id: NodeId) -> &[StateEntry] {
    let path = walk.context.graph.node(id).key.resource();
    path.map_or(&[], |path| walk.context.stored.of(&path))
}
