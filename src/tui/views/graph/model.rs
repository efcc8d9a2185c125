//! The expanded graph as a tree of elements: modules hold blocks, and blocks hold their instances.

mod build;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::base::address::{InstanceKey, ModuleAddress, ObjectAddress, ResourceAddress};
use crate::base::source::Span;
use crate::planner::graph::NodeKind;
use crate::planner::plan::{Event, TraceStep};
use crate::report::expanded::{Expanded, Node};
use crate::report::words::{Badge, Counts};
use crate::tui::selection::Selection;
use crate::tui::view::DisplayedPlan;

/// A place in [`Model::elements`], where each element is followed by all that it holds.
pub type Id = usize;

pub const ROOT: Id = 0;

pub struct Model {
    pub shown: Arc<DisplayedPlan>,
    pub elements: Vec<Element>,
    pub expanded: Expanded,
    /// For each node of the expanded graph, its element. A module's end belongs to its call.
    pub node_elements: Vec<Id>,
    step_elements: Vec<Id>,
    index: HashMap<Key, Id>,
}

/// A block with one instance that has no key is one element, not two.
pub struct Element {
    pub key: Key,
    pub kind: ElementKind,
    /// In the expanded graph. A keyed instance of a resource or module has none.
    pub node: Option<usize>,
    pub parent: Id,
    pub children: Vec<Id>,
    /// The ids of this element and its descendants.
    pub subtree: Range<Id>,

    pub label: String,
    pub address: String,
    /// `count 2→1`
    pub repetition: String,
    pub span: Option<Span>,
    pub object: Option<ObjectAddress>,
    /// Its own, without those of its children.
    pub steps: Vec<usize>,
    /// The step at which it first appears, and the last step that works on it or a descendant.
    pub lifetime: Option<(usize, usize)>,
    pub badges: Vec<Badge>,
    /// Totals over the element and its descendants.
    pub counts: Counts,
    pub objects: usize,
    /// It, or something in it, changes, drifted, failed or is an orphan.
    pub notable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementKind {
    /// A module instance: its children are drawn as a graph.
    Module,
    /// A resource or module call: its children are its instances.
    List,
    Leaf,
}

/// Names an element in any plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Module(ModuleAddress),
    Block(ModuleAddress, NodeKind),
    Object(ObjectAddress),
}

impl Key {
    pub fn of(selection: &Selection) -> Self {
        match selection.clone() {
            Selection::Module(module) => Self::Module(module),
            Selection::Resource(it) => Self::Block(it.module, NodeKind::Resource(it.resource)),
            Selection::Object(object) => Self::Object(object),
            Selection::Output(name) => Self::Block(ModuleAddress::root(), NodeKind::Output(name)),
        }
    }

    pub fn parent(&self) -> Option<Self> {
        Some(match self {
            Self::Object(it) => Self::of(&Selection::Resource(it.instance.resource_address())),
            Self::Block(module, _) => Self::Module(module.clone()),
            Self::Module(module) => {
                let (caller, call) = module.split_last()?;
                Self::Block(caller, NodeKind::ModuleCall(call.name.clone()))
            }
        })
    }

    pub fn selection(&self) -> Option<Selection> {
        match self.clone() {
            Self::Object(object) => Some(Selection::Object(object)),
            Self::Block(module, NodeKind::Resource(resource)) => {
                Some(Selection::Resource(ResourceAddress { module, resource }))
            }
            Self::Block(module, NodeKind::Output(name)) if module.is_root() => {
                Some(Selection::Output(name))
            }
            Self::Module(module) | Self::Block(module, _) => {
                (!module.is_root()).then_some(Selection::Module(module))
            }
        }
    }
}

impl Model {
    pub fn steps(&self) -> &[TraceStep] {
        &self.shown.plan.trace.steps
    }

    pub fn event(&self, step: usize) -> Option<&Event> {
        self.steps().get(step).map(|it| &it.event)
    }

    pub fn element_at(&self, step: usize) -> Option<Id> {
        self.step_elements.get(step).copied()
    }

    pub fn node(&self, id: Id) -> Option<&Node> {
        self.expanded.nodes.get(self.elements[id].node?)
    }

    /// The module instance that an element is or lies in.
    pub fn module_of(&self, id: Id) -> Id {
        let mut outwards = self.with_ancestors(id);
        outwards.find(|&id| self.elements[id].kind == ElementKind::Module).unwrap_or(ROOT)
    }

    pub fn get(&self, key: &Key) -> Option<Id> {
        self.index.get(key).copied()
    }

    /// The element, or the nearest around it if this plan doesn't have it.
    pub fn nearest(&self, key: &Key) -> Id {
        let mut outwards = std::iter::successors(Some(key.clone()), Key::parent);
        outwards.find_map(|key| self.get(&key)).unwrap_or(ROOT)
    }

    /// The nearest thing that the other views show. They know a module call by its instances.
    pub fn selection(&self, id: Id) -> Option<Selection> {
        let element = &self.elements[id];
        match (&element.object, &element.key, element.children.first()) {
            (Some(object), ..) => Some(Selection::Object(object.clone())),
            (_, Key::Block(caller, NodeKind::ModuleCall(name)), Some(&first)) => match element.kind
            {
                ElementKind::List => self.elements[first].key.selection(),
                _ => Some(Selection::Module(caller.child(name, InstanceKey::None))),
            },
            _ => element.key.selection(),
        }
    }

    /// The element and those around it, without the root.
    pub fn with_ancestors(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self.elements[id].parent))
            .take_while(|&id| id != ROOT)
    }

    /// The element that edges attach to: for a resource's instance, the resource.
    pub fn block_of(&self, id: Id) -> Id {
        match self.elements[id].key {
            Key::Object(_) if self.elements[self.elements[id].parent].kind == ElementKind::List => {
                self.elements[id].parent
            }
            _ => id,
        }
    }

    /// The steps that tell about an element. A module instance has only its call's.
    pub fn steps_about(&self, id: Id) -> &[usize] {
        let all = self.with_ancestors(id).map(|id| self.elements[id].steps.as_slice());
        all.take(2).find(|steps| !steps.is_empty()).unwrap_or_default()
    }

    /// The last of an element's own steps up to `up_to_step`.
    pub fn latest(&self, id: Id, up_to_step: usize) -> Option<&Event> {
        self.event(*self.elements[id].steps.iter().rfind(|&&step| step <= up_to_step)?)
    }
}
