//! The graph after expansion: a node for each block in each module instance.
#![allow(unused_variables)]
use std::collections::HashMap;

use super::Mask;
use crate::address::{ModuleAddress, ObjectAddress};
use crate::graph::{Edge, NodeId, NodeKind};
use crate::plan::{Action, Flags, InstanceKind, Plan};
use crate::source::Span;

/// Nodes, modules and steps are named by their place in these lists and in the trace. Labels are masked.
#[derive(Clone, Debug, Default)]
pub struct Expanded {
    /// The root is first, and a parent comes before its children.
    pub modules: Vec<Module>,
    /// In the order of the walk.
    pub nodes: Vec<Node>,
    /// From a node to one that needs it; sorted, without repeats.
    pub edges: Vec<(usize, usize, Edge)>,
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
}

/// An object as its last step left it; a destroy plan has two steps for most.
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
    /// Never empty.
    pub steps: Vec<usize>,
}

impl Expanded {
    pub fn of(plan: &Plan, mask: &Mask) -> Self {
        todo!()
    }

    /// An object's node, and its place among the members.
    pub fn place(&self, address: &ObjectAddress) -> Option<(usize, usize)> {
        self.places.get(address).copied()
    }
}
