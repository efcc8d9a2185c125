//! What a view asks the origins of. Like a selection, it means the same in every plan.

use std::collections::BTreeSet;

use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress};
use crate::base::value::Path;
use crate::planner::graph::NodeKind;
use crate::planner::origins::{Item, Origins, Subject, Tracer};
use crate::planner::plan::Plan;
use crate::tui::selection::Selection;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    /// A variable, local or output; or a resource or module call, with its `count` or `for_each`.
    Block(ModuleAddress, NodeKind),
    Module(ModuleAddress),
    /// An empty path is the whole instance.
    Attribute(InstanceAddress, Path),
    Subject(Subject),
    /// The plan's first error that is about a value.
    Error,
}

/// The nodes of the graph that a topic's origins pass through, each in its module instance. It evaluates expressions,
/// so call it in the background.
pub fn graph_nodes(plan: &Plan, topic: &Topic) -> BTreeSet<(ModuleAddress, NodeKind)> {
    topic.origins(plan).map(|it| it.graph_nodes()).unwrap_or_default()
}

impl Topic {
    /// The error is a sentence that says why there are none.
    pub(super) fn origins(&self, plan: &Plan) -> Result<Origins, String> {
        let Some(tracer) = Tracer::of(plan) else {
            let is_failed = plan.errored() && plan.trace.steps.is_empty();
            return Err(if is_failed {
                "The plan failed before it evaluated anything."
            } else {
                "A saved plan holds no expressions. Open its workspace or a recording."
            }
            .into());
        };
        if *self == Self::Error {
            let mut errors = plan.diagnostics.iter().filter(|it| it.is_error());
            let why = if plan.errored() {
                "No error here is about a value."
            } else {
                "The error is gone."
            };
            return errors.find_map(|it| tracer.of_error(it)).ok_or_else(|| why.into());
        }
        let origins = self.subject(&tracer).and_then(|it| tracer.origins(&it));
        origins
            .ok_or_else(|| "Nothing in the configuration gives this a value in this plan.".into())
    }

    fn subject(&self, tracer: &Tracer<'_>) -> Option<Subject> {
        let named =
            |module: &ModuleAddress, item| Subject::new(module.clone(), item, Path::default());
        match self {
            Self::Block(module, kind) => tracer.expansion(module, kind).or_else(|| {
                let item = match kind.clone() {
                    NodeKind::Variable(name) => Item::Variable(name),
                    NodeKind::Local(name) => Item::Local(name),
                    NodeKind::Output(name) => Item::Output(name),
                    NodeKind::Resource(resource) => Item::Object(resource, InstanceKey::None),
                    NodeKind::ModuleCall(name) | NodeKind::ModuleEnd(name) => {
                        Item::Call(name, InstanceKey::None)
                    }
                    NodeKind::Provider(address) => Item::Provider(*address),
                    NodeKind::Check(_) => return None,
                };
                Some(named(module, item))
            }),
            Self::Module(module) => {
                let (caller, call) = module.split_last()?;
                let item = Item::Call(call.name.clone(), call.key.clone());
                tracer.missing_module(module).or_else(|| Some(named(&caller, item)))
            }
            Self::Attribute(address, path) => Some(tracer.nearest(address, path)),
            Self::Subject(subject) => Some(subject.clone()),
            Self::Error => None,
        }
    }
}

impl From<Selection> for Topic {
    fn from(selection: Selection) -> Self {
        match selection {
            Selection::Module(module) => Self::Module(module),
            Selection::Resource(it) => Self::Block(it.module, NodeKind::Resource(it.resource)),
            Selection::Object(object) => Self::Attribute(object.instance, Path::default()),
            Selection::Output(name) => Self::Block(ModuleAddress::root(), NodeKind::Output(name)),
        }
    }
}
