//! One walk of the graph: runs each node once all that it depends on is done, and keeps what they give each other.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use super::context::PlanContext;
use super::instance::ReadAhead;
use super::node_context::{NodeContext, NodeRecord, NodeValues};
use super::quota::Quota;
use super::targeting::Targeting;
use super::{Instance, Policy, nodes, resource};
use crate::base::address::{ModuleAddress, Name, ObjectAddress};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::base::{limits, task};
use crate::lang::eval::ResultCache;
use crate::planner::graph::{NodeId, NodeKind};

/// The same on every machine: a walk mostly waits for its providers, and each thread takes a large stack.
const THREADS: usize = 4;

/// Nodes run on threads of their own. Evaluating an expression never yields, so on the caller's runtime a few long
/// ones would hold up signals, timers, the screen and the providers' connections.
static NODE_RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(THREADS).thread_name("walk").thread_stack_size(limits::STACK_BYTES);
    builder.on_thread_start(task::stop_preempting).enable_all().build()
});

/// The call, the module instance that makes it, and the one output that is wanted, if any.
type ModuleValueKey = (NodeId, ModuleAddress, Option<Name>);

pub struct Walk {
    pub context: Arc<PlanContext>,
    pub policy: Policy,
    pub targeting: Targeting,
    /// Nodes that failed validation, and so are not tried again.
    pub invalid: HashSet<NodeId>,
    /// In a destroy walk, what the refresh before it found.
    pub earlier: BTreeMap<ObjectAddress, Instance>,
    outputs: Vec<OnceLock<NodeValues>>,
    /// A module call's value, by caller and output, since every instance of a resource may ask for it.
    pub module_values: Mutex<HashMap<ModuleValueKey, Value>>,
    pub result_cache: ResultCache,
    pub quota: Quota,
}

/// What a walk gives to the plan.
pub struct Walked {
    /// By node index. Their instances have been moved out.
    pub records: Vec<NodeRecord>,
    /// In no particular order. They are gathered as the nodes finish, so that a large plan never has them twice.
    pub instances: Vec<Instance>,
}

impl Walk {
    pub fn new(
        context: &Arc<PlanContext>,
        policy: Policy,
        targeting: Targeting,
        invalid: HashSet<NodeId>,
    ) -> Self {
        Self {
            context: context.clone(),
            policy,
            targeting,
            invalid,
            earlier: BTreeMap::new(),
            outputs: context.graph.order().iter().map(|_| OnceLock::new()).collect(),
            module_values: Mutex::default(),
            result_cache: ResultCache::default(),
            quota: Quota::default(),
        }
    }

    /// `None` until the node is done.
    pub fn output(&self, id: NodeId) -> Option<&NodeValues> {
        self.outputs.get(id.index())?.get()
    }

    /// Whether the walk was cancelled or has too many instances. Its results are then thrown away.
    pub fn must_stop(&self) -> bool {
        self.quota.is_passed() || self.context.services.cancel.is_cancelled()
    }

    /// Visits every node. A node's own errors are in its record; the error
    /// here is that the walk could not start or has too many instances. Dropping the future aborts the visits.
    pub async fn run(self: &Arc<Self>) -> Result<Walked, Diagnostic> {
        let runtime = NODE_RUNTIME.as_ref().map_err(|error| {
            Diagnostic::error("Can't start", format!("The system refused a thread: {error}."))
        })?;
        let mut scheduler = JoinSet::new();
        scheduler.spawn_on(self.clone().visit_all(), runtime.handle());
        let walked = next_result(&mut scheduler).await.ok_or_else(Diagnostic::cancelled)?;
        if self.context.services.cancel.is_cancelled() {
            return Err(Diagnostic::cancelled());
        }
        self.quota.refusal().map_or(Ok(walked), Err)
    }

    async fn visit_all(self: Arc<Self>) -> Walked {
        let graph = &self.context.graph;
        let mut waiting = vec![0; graph.order().len()];
        let mut ready = VecDeque::new();
        for &id in graph.order() {
            waiting[id.index()] = graph.dependencies(id).count();
            if waiting[id.index()] == 0 {
                ready.push_back(id);
            }
        }
        let mut records: Vec<NodeRecord> = waiting.iter().map(|_| NodeRecord::default()).collect();
        let mut instances = Vec::new();
        let (mut visits, mut read_ahead) = (JoinSet::new(), ReadAhead::start(&self));
        let most = self.context.options.parallelism.get().saturating_mul(2);
        loop {
            while visits.len() < most
                && !self.must_stop()
                && let Some(id) = ready.pop_front()
            {
                let walk = self.clone();
                visits.spawn(async move { (id, walk.visit(id).await) });
            }
            let Some((id, mut record)) = next_result(&mut visits).await else { break };
            instances.extend(std::mem::take(&mut record.instances));
            records[id.index()] = record;
            read_ahead.finished(id);
            for (next, _) in graph.dependents(id) {
                waiting[next.index()] -= 1;
                if waiting[next.index()] == 0 {
                    ready.push_back(next);
                }
            }
        }
        read_ahead.stop().await;
        self.result_cache.clear();
        instances.shrink_to_fit();
        Walked { records, instances }
    }

    async fn visit(&self, id: NodeId) -> NodeRecord {
        let drafting =
            if self.policy.only_validates { None } else { self.context.drafting.as_ref() };
        let borrowed = match drafting {
            Some(drafting) if self.context.is_draft => drafting.borrow(id).await,
            _ => None,
        };
        let (output, record) = match borrowed {
            Some(borrowed) => borrowed,
            None => self.evaluate(id).await,
        };
        if let Some(drafting) = drafting
            && !self.context.is_draft
        {
            drafting.lend(id, &output, &record);
        }
        self.outputs[id.index()].get_or_init(|| output);
        record
    }

    async fn evaluate(&self, id: NodeId) -> (NodeValues, NodeRecord) {
        let mut node = NodeContext::new(self, id);
        match &node.key.kind {
            // An untargeted resource still has stored objects to list.
            NodeKind::Resource(it) => resource::plan(&mut node, it).await,
            _ if !self.targeting.evaluates(id) => {}
            NodeKind::Provider(address) => nodes::provider(&mut node, address).await,
            NodeKind::Variable(name) => nodes::variable(&mut node, name),
            NodeKind::Local(name) => nodes::local(&mut node, name),
            NodeKind::Output(name) => nodes::output(&mut node, name),
            NodeKind::Check(name) => nodes::check(&mut node, name),
            NodeKind::ModuleCall(name) => nodes::module_call(&mut node, name),
            NodeKind::ModuleEnd(_) => nodes::module_end(&mut node),
        }
        (node.output, node.record)
    }
}

/// The result of the next task to finish, or `None` once there is none. A task's panic becomes the caller's.
async fn next_result<T: 'static>(tasks: &mut JoinSet<T>) -> Option<T> {
    match tasks.join_next().await?.map_err(|error| error.try_into_panic()) {
        Ok(result) => Some(result),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => None,
    }
}
