//! One walk of the graph: runs each node once all that it needs is done, and keeps what they give each other.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::changes::Changes;
use super::expansion::Expansion;
use super::quota::Quota;
use super::removals::Removal;
use super::stored::Stored;
use super::targeting::Targeting;
use super::{
    CheckInstance, Event, Flags, Inputs, Instance, Mode, Options, Pass, Progress, instance, nodes,
    resource,
};
use crate::base::address::{
    InstanceKey, ModuleAddress, ModuleStep, Name, ObjectAddress, ResourcePath,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::value::Value;
use crate::lang::config::Import;
use crate::lang::eval::Recent;
use crate::planner::graph::{Catalog, ConfigGraph, NodeConfig, NodeId, NodeKey, NodeKind};
use crate::provider::{CallResult, Handle, Providers, Request};

/// What all the walks of one plan share.
pub struct PlanContext {
    pub inputs: Arc<Inputs>,
    pub providers: Arc<Providers>,
    pub options: Options,
    pub progress: Arc<Progress>,
    pub catalog: Catalog,
    pub graph: ConfigGraph,
    pub stored: Stored,
    /// For each resource that replaces by creating first, the block that asks for it.
    pub create_before_destroy: HashMap<NodeId, ResourcePath>,
    pub removals: HashMap<NodeId, Removal>,
    pub imports: HashMap<ResourcePath, Vec<Arc<Import>>>,
    pub permits: Semaphore,
}

impl PlanContext {
    /// Asks within the limit of `-parallelism`.
    pub async fn call(
        &self,
        to: &Handle,
        about: Option<&ObjectAddress>,
        request: Request,
    ) -> CallResult {
        let _permit = self.permits.acquire().await;
        to.call(about, request).await
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Looks at each block once, with nothing expanded and no provider configured.
    Validate,
    Run(Pass),
}

/// The call, the module instance that makes it, and the one output that is wanted, if any.
type ModuleValueKey = (NodeId, ModuleAddress, Option<Name>);

pub struct Walk {
    pub context: Arc<PlanContext>,
    pub stage: Stage,
    pub targeting: Targeting,
    /// Nodes that failed validation, and so are not tried again.
    pub invalid: HashSet<NodeId>,
    /// What the walk before a destroy found.
    pub earlier: BTreeMap<ObjectAddress, Instance>,
    outputs: Vec<OnceLock<NodeValues>>,
    /// A module call's value, by caller and output, since every instance of a resource may ask for it.
    pub module_values: Mutex<HashMap<ModuleValueKey, Value>>,
    pub recent: Recent,
    /// Ephemeral resources to close when the walk ends.
    pub opened: Mutex<Vec<(Handle, ObjectAddress, Request)>>,
    pub quota: Quota,
}

/// What a node gives to those that need it, by module instance.
#[derive(Default)]
pub struct NodeValues {
    pub values: HashMap<ModuleAddress, Value>,
    pub calls: BTreeMap<ModuleAddress, Expansion>,
    pub changes: BTreeMap<ModuleAddress, Changes>,
    pub handles: HashMap<InstanceKey, Handle>,
    /// Why the data source of a `check` block could not be read, which fails the check and not the plan.
    pub unread: HashMap<ModuleAddress, String>,
    /// Where it failed or was blocked. An address short of its own module stands for all below it.
    pub failed: HashSet<ModuleAddress>,
}

/// What a node gives to the plan.
#[derive(Default)]
pub struct NodeRecord {
    pub steps: Vec<(ModuleAddress, Event)>,
    pub instances: Vec<Instance>,
    pub checks: Vec<CheckInstance>,
    pub diagnostics: Diagnostics,
}

/// One node while it is worked on.
pub struct NodeContext<'a> {
    pub walk: &'a Walk,
    pub id: NodeId,
    pub key: &'a NodeKey,
    pub node_config: &'a NodeConfig,
    /// Where its dependencies failed, each cut to the steps that it shares with the node's own module.
    troubled: HashSet<&'a [ModuleStep]>,
    pub output: NodeValues,
    pub record: NodeRecord,
}

impl Walk {
    pub fn new(
        context: &Arc<PlanContext>,
        stage: Stage,
        targeting: Targeting,
        invalid: HashSet<NodeId>,
    ) -> Self {
        Self {
            context: context.clone(),
            stage,
            targeting,
            invalid,
            earlier: BTreeMap::new(),
            outputs: context.graph.order().iter().map(|_| OnceLock::new()).collect(),
            module_values: Mutex::default(),
            recent: Recent::default(),
            opened: Mutex::default(),
            quota: Quota::default(),
        }
    }

    /// The flags that every object of this walk runs with.
    pub fn flags(&self) -> Flags {
        self.context.options.mode.flags()
    }

    /// A walk that only observes, or precedes a destroy, is not stopped by conditions.
    pub fn condition_severity(&self) -> Option<Severity> {
        match self.stage {
            Stage::Validate => None,
            Stage::Run(Pass::Plan) if self.context.options.mode != Mode::RefreshOnly => {
                Some(Severity::Error)
            }
            Stage::Run(_) => Some(Severity::Warning),
        }
    }

    /// `None` until the node is done.
    pub fn output(&self, id: NodeId) -> Option<&NodeValues> {
        self.outputs.get(id.index())?.get()
    }

    /// Gives each node's record, by the node's index. A walk that passes its quota gives only that error.
    pub async fn run(self: &Arc<Self>) -> Result<Vec<NodeRecord>, Diagnostic> {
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
        let (mut visits, mut reading_ahead) = (JoinSet::new(), JoinSet::new());
        let most = self.context.options.parallelism.get().saturating_mul(2);
        loop {
            while visits.len() < most
                && !self.quota.is_passed()
                && let Some(id) = ready.pop_front()
            {
                let walk = self.clone();
                visits.spawn(async move { (id, walk.visit(id).await) });
            }
            let (id, record) = match visits.join_next().await {
                Some(Ok(done)) => done,
                Some(Err(error)) if error.is_panic() => {
                    std::panic::resume_unwind(error.into_panic())
                }
                Some(Err(_)) | None => break,
            };
            records[id.index()] = record;
            if self.output(id).is_some_and(|it| !it.handles.is_empty()) {
                reading_ahead.spawn(instance::read_ahead(self.clone(), id));
            }
            for (next, _) in graph.dependents(id) {
                waiting[next.index()] -= 1;
                if waiting[next.index()] == 0 {
                    ready.push_back(next);
                }
            }
        }
        reading_ahead.shutdown().await;
        let opened = std::mem::take(&mut *self.opened.lock());
        for (handle, address, close) in opened.into_iter().rev() {
            self.context.call(&handle, Some(&address), close).await;
        }
        self.quota.refusal().map_or(Ok(records), Err)
    }

    async fn visit(&self, id: NodeId) -> NodeRecord {
        let graph = &self.context.graph;
        let needed = graph.dependencies(id).filter_map(|(id, _)| self.output(id));
        let key = &graph.node(id).key;
        let troubled = needed.flat_map(|it| &it.failed).map(|failed| {
            let names = failed.steps().iter().zip(key.module.names());
            &failed.steps()[..names.take_while(|(step, name)| step.name == **name).count()]
        });
        let mut node = NodeContext {
            walk: self,
            id,
            key,
            node_config: graph.node_config(id),
            troubled: troubled.collect(),
            output: NodeValues::default(),
            record: NodeRecord::default(),
        };
        // Where the call failed there are no instances to mark, so the failure is handed on as it is.
        if let Some(call) = node.node_config.call.and_then(|call| self.output(call)) {
            node.output.failed.clone_from(&call.failed);
        }
        match &node.key.kind {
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
        let NodeContext { output, record, .. } = node;
        self.outputs[id.index()].get_or_init(|| output);
        record
    }
}

impl NodeContext<'_> {
    /// The instances of the node's module that the configuration asks for, in address order.
    pub fn modules(&self) -> Vec<ModuleAddress> {
        let (Some(call), Some(name)) = (self.node_config.call, self.key.module.names().last())
        else {
            return vec![ModuleAddress::root()];
        };
        let calls = self.walk.output(call).into_iter().flat_map(|it| &it.calls);
        calls
            .flat_map(|(caller, it)| it.keys().map(|key| caller.child(name, key.clone())))
            .collect()
    }

    /// Whether the node can be worked on in this module instance. If not, that is recorded.
    pub fn enter(&mut self, module: &ModuleAddress) -> bool {
        if self.is_blocked(module) {
            self.stop(module, Event::Blocked);
        } else if self.walk.invalid.contains(&self.id) {
            self.stop(module, Event::Failed);
        } else if !self.node_config.faults.is_empty() {
            self.fail(module, self.node_config.faults.clone());
        } else {
            return true;
        }
        false
    }

    /// A failure inside one instance of a module doesn't reach its other instances.
    pub fn is_blocked(&self, module: &ModuleAddress) -> bool {
        let steps = module.steps();
        (0..=steps.len()).any(|length| self.troubled.contains(&steps[..length]))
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
