//! Whether the plan has a value for what an expression refers to. The trace says when it got one, or why it didn't.

use super::Console;
use crate::base::address::{InstanceKey, ModuleAddress};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Step;
use crate::lang::eval::{Reference, Referent, Uses};
use crate::lang::syntax::Expr;
use crate::planner::graph::{Catalog, NodeKey, NodeKind, resolve};
use crate::planner::plan::{Event, Plan, ScopeAddress, TraceStep};

/// The part of the walk that gives one reference its value.
pub struct Source {
    reference: Reference,
    pub node: NodeKey,
    /// The module instance that the reference stands in.
    module: ModuleAddress,
    /// The one instance of a resource or module call that it names, if it names one.
    pub key: Option<InstanceKey>,
}

/// References that don't resolve are left out: evaluating reports them.
pub fn sources(console: &Console<'_>, expr: &Expr) -> Vec<Source> {
    let module = console.scope.module();
    let Some(inputs) = &console.plan.inputs else { return Vec::new() };
    let Some(config) = inputs.config.descendant(&module.path()) else { return Vec::new() };
    let mut uses = Uses::new(inputs.host.flavor);
    uses.add_expr(expr);
    let source = |reference: Reference| {
        let (node, key) = match (&reference.referent, console.scope) {
            (Referent::SelfObject, ScopeAddress::Instance(it)) => {
                let kind = NodeKind::Resource(it.resource.clone());
                (NodeKey { module: config.path.clone(), kind }, Some(it.key.clone()))
            }
            _ => {
                let key = match reference.rest.0.first() {
                    Some(Step::Index(index)) => Some(InstanceKey::Index(*index)),
                    Some(Step::Key(key)) => Some(InstanceKey::Key(key.clone())),
                    Some(Step::Attribute(_)) | None => None,
                };
                (resolve(config, &Catalog::new(), None, &reference).ok()??, key)
            }
        };
        Some(Source { reference, node, module: module.clone(), key })
    };
    uses.references.into_iter().filter_map(source).collect()
}

/// Fails if a step after `step` still works on one of the sources.
pub fn check_reached(plan: &Plan, sources: &[Source], step: usize) -> Result<(), Diagnostic> {
    let last = sources.iter().filter_map(|it| Some((it.steps(plan).last()?.0, it)));
    match last.max_by_key(|(index, _)| *index) {
        Some((index, source)) if index > step => {
            let detail = format!("No value until step {}: {}.", index + 1, source.name());
            Err(Diagnostic::error("Not evaluated yet", detail))
        }
        _ => Ok(()),
    }
}

/// Fails if a source has no value because it failed, was blocked or was not targeted.
pub fn check_planned(plan: &Plan, sources: &[Source]) -> Result<(), Diagnostic> {
    for source in sources {
        let mut steps = source.steps(plan).peekable();
        let why = if steps.peek().is_none() {
            Some("this plan leaves it out")
        } else {
            steps.find_map(|(_, step)| match &step.event {
                Event::Failed => Some("it has an error"),
                Event::Instance(it) if it.failed => Some("it has an error"),
                Event::Blocked => Some("something that it depends on has an error"),
                _ => None,
            })
        };
        if let Some(why) = why {
            let detail = format!("{} has no value, because {why}.", source.name());
            return Err(Diagnostic::error("No value in this plan", detail));
        }
    }
    Ok(())
}

impl Source {
    fn name(&self) -> String {
        self.reference.span.text().to_owned()
    }

    /// Those of the first walk, whose values the scopes hold, with their places in the trace.
    fn steps<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (usize, &'a TraceStep)> {
        let first = plan.trace.steps.first().map(|it| it.pass);
        let walk = plan.trace.steps.iter().take_while(move |it| Some(it.pass) == first);
        walk.enumerate()
            .filter(|(_, step)| self.covers(&plan.trace.graph.node(step.node).key, step))
    }

    fn covers(&self, node: &NodeKey, step: &TraceStep) -> bool {
        let is_instance = |key: &InstanceKey| self.key.as_ref().is_none_or(|it| it == key);
        let Referent::ModuleCall(call) = &self.reference.referent else {
            // A failure that is recorded for an outer module stands for every instance inside it.
            return *node == self.node
                && step.module.contains(&self.module)
                && match &step.event {
                    Event::Instance(it) => is_instance(&it.address.instance.key),
                    _ => true,
                };
        };
        if step.module == self.module {
            return node.kind == NodeKind::ModuleCall(call.clone());
        }
        let inside = step.module.steps().get(self.module.steps().len());
        let is_whole_module = matches!(self.node.kind, NodeKind::ModuleEnd(_));
        self.module.contains(&step.module)
            && inside.is_some_and(|it| it.name == *call && is_instance(&it.key))
            && (is_whole_module || *node == self.node)
    }
}
