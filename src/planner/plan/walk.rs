//! One walk of the graph: runs each node once all that it needs is done, and keeps what they give each other.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::changes::Changes;
use super::quota::Quota;
use super::removals::Removal;
use super::repeat::Repeats;
use super::selection::Selection;
use super::stored::Stored;
use super::{
    CheckInstance, Event, Flags, Inputs, Instance, Mode, Options, Pass, Progress, nodes, object,
    resource,
};
use crate::base::address::{
    InstanceKey, ModuleAddress, ModuleStep, Name, ObjectAddress, ResourcePath,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::value::Value;
use crate::lang::config::Import;
use crate::lang::eval::Recent;
use crate::planner::graph::{Blueprint, Catalog, NodeId, NodeKey, NodeKind, Part};
use crate::provider::{Handle, Providers, Question, Reply};

/// What all the walks of one plan share.
pub struct Job {
    pub inputs: Arc<Inputs>,
    pub providers: Arc<Providers>,
    pub options: Options,
    pub progress: Arc<Progress>,
    pub catalog: Catalog,
    pub blueprint: Blueprint,
    pub stored: Stored,
    /// For each resource that replaces by creating first, the block that asks for it.
    pub create_first: HashMap<NodeId, ResourcePath>,
    pub removals: HashMap<NodeId, Removal>,
    pub imports: HashMap<ResourcePath, Vec<Arc<Import>>>,
    pub permits: Semaphore,
}

impl Job {
    /// Asks within the limit of `-parallelism`.
    pub async fn ask(
        &self,
        to: &Handle,
        about: Option<&ObjectAddress>,
        question: Question,
    ) -> Reply {
        let _permit = self.permits.acquire().await;
        to.ask(about, question).await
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
    pub job: Arc<Job>,
    pub stage: Stage,
    pub selection: Selection,
    /// Nodes that failed validation, and so are not tried again.
    pub invalid: HashSet<NodeId>,
    /// What the walk before a destroy found.
    pub earlier: BTreeMap<ObjectAddress, Instance>,
    outputs: Vec<OnceLock<Output>>,
    /// A module call's value, by caller and output, since every instance of a resource may ask for it.
    pub module_values: Mutex<HashMap<ModuleValueKey, Value>>,
    pub recent: Recent,
    /// Ephemeral resources to close when the walk ends.
    pub opened: Mutex<Vec<(Handle, ObjectAddress, Question)>>,
    pub quota: Quota,
}

/// What a node gives to those that need it, by module instance.
#[derive(Default)]
pub struct Output {
    pub values: HashMap<ModuleAddress, Value>,
    pub calls: BTreeMap<ModuleAddress, Repeats>,
    pub changes: BTreeMap<ModuleAddress, Changes>,
    pub handles: HashMap<InstanceKey, Handle>,
    /// Why the data source of a `check` block could not be read, which fails the check and not the plan.
    pub unread: HashMap<ModuleAddress, String>,
    /// Where it failed or was blocked. An address short of its own module stands for all below it.
    pub failed: HashSet<ModuleAddress>,
}

/// What a node gives to the plan.
#[derive(Default)]
pub struct Record {
    pub steps: Vec<(ModuleAddress, Event)>,
    pub instances: Vec<Instance>,
    pub checks: Vec<CheckInstance>,
    pub diagnostics: Diagnostics,
}

/// One node while it is worked on.
pub struct Visit<'a> {
    pub walk: &'a Walk,
    pub id: NodeId,
    pub key: &'a NodeKey,
    pub part: &'a Part,
    /// Where its dependencies failed, each cut to the steps that it shares with the node's own module.
    troubled: HashSet<&'a [ModuleStep]>,
    pub output: Output,
    pub record: Record,
}

impl Walk {
    pub fn new(
        job: &Arc<Job>,
        stage: Stage,
        selection: Selection,
        invalid: HashSet<NodeId>,
    ) -> Self {
        Self {
            job: job.clone(),
            stage,
            selection,
            invalid,
            earlier: BTreeMap::new(),
            outputs: job.blueprint.graph.order().iter().map(|_| OnceLock::new()).collect(),
            module_values: Mutex::default(),
            recent: Recent::default(),
            opened: Mutex::default(),
            quota: Quota::default(),
        }
    }

    /// The flags that every object of this walk runs with.
    pub fn flags(&self) -> Flags {
        self.job.options.mode.flags()
    }

    /// A walk that only observes, or precedes a destroy, is not stopped by conditions.
    pub fn condition_severity(&self) -> Option<Severity> {
        match self.stage {
            Stage::Validate => None,
            Stage::Run(Pass::Plan) if self.job.options.mode != Mode::RefreshOnly => {
                Some(Severity::Error)
            }
            Stage::Run(_) => Some(Severity::Warning),
        }
    }

    /// `None` until the node is done.
    pub fn output(&self, id: NodeId) -> Option<&Output> {
        self.outputs.get(id.index())?.get()
    }

    /// Gives each node's record, by the node's index. A walk that passes its quota gives only that error.
    pub async fn run(self: &Arc<Self>) -> Result<Vec<Record>, Diagnostic> {
        let graph = &self.job.blueprint.graph;
        let mut waiting = vec![0; graph.order().len()];
        let mut ready = VecDeque::new();
        for &id in graph.order() {
            waiting[id.index()] = graph.dependencies(id).count();
            if waiting[id.index()] == 0 {
                ready.push_back(id);
            }
        }
        let mut records: Vec<Record> = waiting.iter().map(|_| Record::default()).collect();
        let (mut visits, mut reading_ahead) = (JoinSet::new(), JoinSet::new());
        let most = self.job.options.parallelism.get().saturating_mul(2);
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
                reading_ahead.spawn(object::read_ahead(self.clone(), id));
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
            self.job.ask(&handle, Some(&address), close).await;
        }
        self.quota.refusal().map_or(Ok(records), Err)
    }

    async fn visit(&self, id: NodeId) -> Record {
        let blueprint = &self.job.blueprint;
        let needed = blueprint.graph.dependencies(id).filter_map(|(id, _)| self.output(id));
        let key = &blueprint.graph.node(id).key;
        let troubled = needed.flat_map(|it| &it.failed).map(|failed| {
            let names = failed.steps().iter().zip(key.module.names());
            &failed.steps()[..names.take_while(|(step, name)| step.name == **name).count()]
        });
        let mut visit = Visit {
            walk: self,
            id,
            key,
            part: blueprint.part(id),
            troubled: troubled.collect(),
            output: Output::default(),
            record: Record::default(),
        };
        // Where the call failed there are no instances to mark, so the failure is handed on as it is.
        if let Some(call) = visit.part.call.and_then(|call| self.output(call)) {
            visit.output.failed.clone_from(&call.failed);
        }
        match &visit.key.kind {
            NodeKind::Resource(it) => resource::visit(&mut visit, it).await,
            _ if !self.selection.evaluates(id) => {}
            NodeKind::Provider(address) => nodes::provider(&mut visit, address).await,
            NodeKind::Variable(name) => nodes::variable(&mut visit, name),
            NodeKind::Local(name) => nodes::local(&mut visit, name),
            NodeKind::Output(name) => nodes::output(&mut visit, name),
            NodeKind::Check(name) => nodes::check(&mut visit, name),
            NodeKind::ModuleCall(name) => nodes::module_call(&mut visit, name),
            NodeKind::ModuleEnd(_) => nodes::module_end(&mut visit),
        }
        let Visit { output, record, .. } = visit;
        self.outputs[id.index()].get_or_init(|| output);
        record
    }
}

impl Visit<'_> {
    /// The instances of the node's module that the configuration asks for, in address order.
    pub fn modules(&self) -> Vec<ModuleAddress> {
        let (Some(call), Some(name)) = (self.part.call, self.key.module.names().last()) else {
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
        } else if !self.part.faults.is_empty() {
            self.fail(module, self.part.faults.clone());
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
