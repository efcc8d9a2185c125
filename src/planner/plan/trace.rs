//! The walk, step by step. Steps are ordered by dependency, then address, so they are the same on every run.

use std::sync::Arc;

use super::{Action, Flags, InstanceKind};
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, Name, ObjectAddress};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::planner::graph::{Graph, NodeId};

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Before expansion. [`Event::Expand`] tells what each node became.
    pub graph: Arc<Graph>,
    pub steps: Vec<TraceStep>,
}

#[derive(Clone, Debug)]
pub struct TraceStep {
    pub pass: Pass,
    pub node: NodeId,
    /// The module instance that the node was worked on in; for a module call, the caller.
    pub module: ModuleAddress,
    pub event: Event,
}

/// A destroy plan walks twice, and every other plan once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Plan,
    /// The normal plan before a destroy, of which only the refreshed state is kept.
    PreDestroy,
    Destroy,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// A variable, local or output got its value.
    Value(Value),
    /// A provider was configured.
    Configure,
    /// A resource or module call became instances.
    Expand(Box<ExpansionStep>),
    /// An object was planned. Its values and calls are in the plan's instance of this address.
    Instance(InstanceStep),
    /// An ephemeral resource instance was opened. Its value is never kept.
    Open(InstanceAddress),
    /// A `check` block was evaluated.
    Check(super::CheckStatus),
    /// The node has an error in the plan's diagnostics.
    Failed,
    /// Something that the node depends on failed.
    Blocked,
}

#[derive(Clone, Debug)]
pub struct ExpansionStep {
    /// The resource or module call in its module instance: `module.a[0].aws_subnet.this`.
    pub address: Name,
    pub rule: Rule,
    pub desired: Vec<InstanceKey>,
    /// The keys that the state holds.
    pub stored: Vec<InstanceKey>,
    /// Stored, but not desired.
    pub orphans: Vec<InstanceKey>,
    /// What was handed down to every instance.
    pub flags: Flags,
}

#[derive(Clone, Debug)]
pub enum Rule {
    Single,
    /// The expression and its value.
    Count(Span, Value),
    ForEach(Span, Value),
    Enabled(Span, Value),
    /// The block, or the module instance around it, is gone from the configuration.
    Removed,
}

#[derive(Clone, Debug)]
pub struct InstanceStep {
    pub address: ObjectAddress,
    pub kind: InstanceKind,
    pub flags: Flags,
    pub in_planned_state: bool,
    /// `None` when no change was planned, as in refresh-only.
    pub action: Option<Action>,
    pub failed: bool,
    /// How many of the instance's calls belong to this step. Those of a destroy's first walk come first.
    pub calls: usize,
}
