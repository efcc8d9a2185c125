//! The graph after expansion: a node for each block in each module instance.

mod choice;
mod edges;
mod shown;

use std::collections::HashMap;

pub use self::choice::{EdgeDirection, Hidden, Show};
pub use self::shown::Shown;
use super::steps;
use super::words::{self, Badge};
use crate::base::address::{InstanceKey, ModuleAddress, ObjectAddress};
use crate::base::source::Span;
use crate::planner::graph::{Edge, NodeId, NodeKind};
use crate::planner::plan::{
    Action, CheckStatus, Event, ExpansionStep, Flags, InstanceKind, InstanceStep, Plan, Rule,
    TraceStep,
};

/// From a node to one that needs it.
pub type Link = (usize, usize, Edge);

/// The expanded graph of one plan. Nodes, modules and steps are identified by their index in these lists and in the
/// trace.
#[derive(Clone, Debug, Default)]
pub struct Expanded {
    /// The root is first, and a parent comes before its children.
    pub modules: Vec<Module>,
    /// In the order of the walk.
    pub nodes: Vec<Node>,
    /// Sorted, without repeats.
    pub edges: Vec<Link>,
    /// For each step of the trace, its node.
    pub step_nodes: Vec<usize>,
    places: HashMap<ObjectAddress, (usize, usize)>,
}

#[derive(Clone, Debug)]
pub struct Module {
    pub address: ModuleAddress,
    /// `module.network["a"]`, without its parents; empty for the root.
    pub label: String,
    pub parent: Option<usize>,
    /// The node of the call that made it.
    pub call: Option<usize>,
    /// The configuration no longer asks for it.
    pub orphan: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// In the trace's graph.
    pub id: NodeId,
    pub module: usize,
    pub kind: NodeKind,
    /// As its own module writes it: `aws_subnet.this`.
    pub label: String,
    /// `count 2→1`, `for_each 3`, `removed`, or nothing.
    pub repetition: String,
    pub span: Option<Span>,
    /// Its steps, in order.
    pub steps: Vec<usize>,
    /// A resource's objects, in address order.
    pub members: Vec<Member>,
    /// It has a member with an action, or is a root output that changes.
    pub changes: bool,
    pub failed: bool,
    pub blocked: bool,
    /// It is a resource or module call that has instances or orphans, or was blocked before it could tell; or it is
    /// anything that failed.
    pub prominent: bool,
    /// It changes, failed or is blocked, or has a notable member.
    pub notable: bool,
}

impl Node {
    pub fn is_value(&self) -> bool {
        matches!(self.kind, NodeKind::Variable(_) | NodeKind::Local(_) | NodeKind::Output(_))
    }
}

/// An object as of its last step. A destroy plan walks twice, so most objects have two steps there.
#[derive(Clone, Debug)]
pub struct Member {
    pub address: ObjectAddress,
    /// `[0]`, `["a"]`, `(deposed 1a2b)`, or nothing.
    pub label: String,
    pub kind: InstanceKind,
    pub flags: Flags,
    pub action: Option<Action>,
    pub in_planned_state: bool,
    pub failed: bool,
    /// Without the one for noise.
    pub badges: Vec<Badge>,
    /// Never empty.
    pub steps: Vec<usize>,
}

impl Member {
    /// Whether it changes, drifted, failed, moved or is an orphan.
    pub fn is_notable(&self) -> bool {
        self.failed
            || self.action.is_some_and(|it| it != Action::NoOp)
            || self.badges.iter().any(|badge| *badge != Badge::Untargeted)
    }
}

impl Expanded {
    /// Builds the graph from the plan's trace, so it holds the blocks that the walk reached, in a failed plan too.
    pub fn of(plan: &Plan) -> Self {
        let mut builder = Builder {
            plan,
            graph: Self::default(),
            modules: HashMap::new(),
            nodes: HashMap::new(),
        };
        builder.module(&ModuleAddress::root());
        for (index, step) in plan.trace.steps.iter().enumerate() {
            builder.step(index, step);
        }
        let mut graph = builder.graph;
        graph.nodes.shrink_to_fit();
        for (index, node) in graph.nodes.iter_mut().enumerate() {
            node.members.sort_by(|a, b| a.address.cmp(&b.address));
            node.changes |=
                node.members.iter().any(|it| it.action.is_some_and(|it| it != Action::NoOp));
            node.failed |= node.members.iter().any(|it| it.failed);
            let is_block = matches!(node.kind, NodeKind::Resource(_) | NodeKind::ModuleCall(_));
            node.prominent |= !node.members.is_empty() || node.failed || (node.blocked && is_block);
            node.notable |= node.changes
                || node.failed
                || node.blocked
                || node.members.iter().any(Member::is_notable);
            let places = node.members.iter().enumerate();
            graph.places.extend(places.map(|(place, it)| (it.address.clone(), (index, place))));
        }
        graph.edges = edges::between(&graph, &plan.trace.graph);
        graph
    }

    /// An object's node, and its place among the members.
    pub fn place(&self, address: &ObjectAddress) -> Option<(usize, usize)> {
        self.places.get(address).copied()
    }
}

struct Builder<'a> {
    plan: &'a Plan,
    graph: Expanded,
    modules: HashMap<ModuleAddress, usize>,
    nodes: HashMap<(NodeId, usize), usize>,
}

impl Builder<'_> {
    fn module(&mut self, address: &ModuleAddress) -> usize {
        if let Some(&index) = self.modules.get(address) {
            return index;
        }
        let mut module = Module {
            address: address.clone(),
            label: String::new(),
            parent: None,
            call: None,
            orphan: false,
        };
        if let Some((parent, last)) = address.split_last() {
            let parent = self.module(&parent);
            module.label = format!("module.{}{}", last.name, last.key);
            module.parent = Some(parent);
            module.orphan = self.graph.modules[parent].orphan;
        }
        self.modules.insert(address.clone(), self.graph.modules.len());
        self.graph.modules.push(module);
        self.graph.modules.len() - 1
    }

    fn node(&mut self, step: &TraceStep) -> usize {
        let module = self.module(&step.module);
        *self.nodes.entry((step.node, module)).or_insert_with(|| {
            let block = self.plan.trace.graph.node(step.node);
            let changes = match &block.key.kind {
                NodeKind::Output(name) if step.module.is_root() => {
                    let found = self.plan.outputs.binary_search_by(|it| it.name.cmp(name));
                    found.is_ok_and(|at| self.plan.outputs[at].action != Action::NoOp)
                }
                _ => false,
            };
            self.graph.nodes.push(Node {
                id: step.node,
                module,
                kind: block.key.kind.clone(),
                label: block.key.kind.to_string(),
                repetition: String::new(),
                span: block.span.clone(),
                steps: Vec::new(),
                members: Vec::new(),
                changes,
                failed: false,
                blocked: false,
                prominent: false,
                notable: false,
            });
            self.graph.nodes.len() - 1
        })
    }

    fn step(&mut self, index: usize, step: &TraceStep) {
        let place = self.node(step);
        self.graph.step_nodes.push(place);
        let node = &mut self.graph.nodes[place];
        node.steps.push(index);
        match &step.event {
            Event::Failed => node.failed = true,
            Event::Blocked => node.blocked = true,
            Event::Expand(expansion) => self.expand(place, &step.module, expansion),
            Event::Instance(instance) => self.member(place, index, instance),
            Event::Open(_) => node.prominent = true,
            Event::Check(status) if *status >= CheckStatus::Fail => {
                (node.prominent, node.notable) = (true, true);
            }
            Event::Value(_) | Event::Configure | Event::Check(_) => {}
        }
    }

    fn expand(&mut self, place: usize, caller: &ModuleAddress, expansion: &ExpansionStep) {
        let node = &mut self.graph.nodes[place];
        if node.repetition.is_empty() {
            node.repetition = repetition(expansion);
        }
        node.prominent |= !expansion.desired.is_empty() || !expansion.orphans.is_empty();
        let NodeKind::ModuleCall(name) = node.kind.clone() else { return };
        for (keys, orphan) in [(&expansion.desired, false), (&expansion.orphans, true)] {
            for key in keys {
                let module = self.module(&caller.child(&name, key.clone()));
                self.graph.modules[module].call = Some(place);
                self.graph.modules[module].orphan |= orphan;
            }
        }
    }

    fn member(&mut self, place: usize, step: usize, instance: &InstanceStep) {
        let InstanceStep { ref address, kind, flags, in_planned_state, action, failed, calls: _ } =
            *instance;
        let key = address.instance.key.to_string();
        let label = match (&address.deposed, &address.instance.key) {
            (None, _) => key,
            (Some(deposed), InstanceKey::None) => format!("(deposed {deposed})"),
            (Some(deposed), _) => format!("{key} (deposed {deposed})"),
        };
        let mut badges = self.plan.instance(address).map(words::badges).unwrap_or_default();
        badges.retain(|badge| *badge != Badge::Normalised);
        let mut member = Member {
            address: address.clone(),
            label,
            kind,
            flags,
            action,
            in_planned_state,
            failed,
            badges,
            steps: vec![step],
        };
        if let Some(&(node, at)) = self.graph.places.get(address) {
            let earlier = &mut self.graph.nodes[node].members[at];
            member.steps.splice(..0, earlier.steps.drain(..));
            *earlier = member;
            return;
        }
        let members = &mut self.graph.nodes[place].members;
        self.graph.places.insert(address.clone(), (place, members.len()));
        // Most blocks have one instance, and a vector that grows by itself would make room for four.
        members.reserve_exact(usize::from(members.is_empty()));
        members.push(member);
    }
}

/// `count 2→1`, `for_each 3`, `removed`, or nothing.
pub fn repetition(expansion: &ExpansionStep) -> String {
    let (name, _) = steps::rule(&expansion.rule);
    let (stored, desired) = (expansion.stored.len(), expansion.desired.len());
    match expansion.rule {
        Rule::Single => String::new(),
        Rule::Removed => name.to_owned(),
        Rule::Enabled(..) => if desired == 0 { "disabled" } else { "enabled" }.to_owned(),
        Rule::Count(..) | Rule::ForEach(..) if stored == 0 || stored == desired => {
            format!("{name} {desired}")
        }
        Rule::Count(..) | Rule::ForEach(..) => format!("{name} {stored}→{desired}"),
    }
}
