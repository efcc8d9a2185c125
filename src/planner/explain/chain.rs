//! Follows a value back through locals, variables, module outputs and other resources, to where it began.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Evidence;
use super::attributes::{differ_at, first_name, is_unset, value_at};
use crate::base::address::{InstanceKey, ModuleAddress, Name, ResourceAddress};
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::base::value::{Path, Step, Value};
use crate::lang::config::Config;
use crate::lang::eval::{Reference, Referent, Uses};
use crate::lang::syntax::Expr;
use crate::planner::graph::NodeKind;
use crate::planner::plan::{Action, Event, Instance, Plan};

/// A longer chain is cut short; nobody would read it.
const MAX_HOPS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TraceTarget {
    /// What is known only after apply.
    Unknown,
    /// What differs from the last run.
    Change,
}

#[derive(Default)]
pub struct Chain<'a> {
    /// Each thing that the value comes from, nearest first.
    pub hops: Vec<(String, Option<Span>)>,
    /// The object that the value originates from, if it comes from one.
    pub origin: Option<&'a Instance>,
}

impl Chain<'_> {
    pub fn facts(&self) -> impl Iterator<Item = Evidence> {
        self.hops.iter().map(|(name, span)| match span {
            Some(span) => {
                Evidence::Text(format!("← {name} ({}:{})", span.file().name(), span.line()))
            }
            None => Evidence::Text(format!("← {name}")),
        })
    }
}

pub struct Tracer<'a> {
    plan: &'a Plan,
    root: &'a Arc<Config>,
    flavor: Flavor,
    values: HashMap<(&'a ModuleAddress, &'a NodeKind), &'a Value>,
    /// The instances of each module call, by caller.
    calls: HashMap<(&'a ModuleAddress, &'a Name), &'a [InstanceKey]>,
}

/// The module instance and block in which an expression is evaluated.
#[derive(Clone, Copy)]
struct ExprContext<'a, 'b> {
    module: &'b ModuleAddress,
    /// The key of the instance being traced. When a reference has a computed key, this one is tried first.
    key: &'b InstanceKey,
    for_each: Option<&'a Expr>,
}

struct Search<'t, 'a> {
    tracer: &'t Tracer<'a>,
    target: TraceTarget,
    seen: HashSet<String>,
    chain: Chain<'a>,
}

impl<'a> Tracer<'a> {
    /// `None` without a configuration to follow.
    pub fn of(plan: &'a Plan) -> Option<Self> {
        let inputs = plan.inputs.as_ref()?;
        let (mut values, mut calls) = (HashMap::new(), HashMap::new());
        for step in &plan.trace.steps {
            match (&step.event, &plan.trace.graph.node(step.node).key.kind) {
                (Event::Value(value), kind) => {
                    values.insert((&step.module, kind), value);
                }
                (Event::Expand(it), NodeKind::ModuleCall(name)) => {
                    calls.insert((&step.module, name), &it.desired[..]);
                }
                _ => {}
            }
        }
        Some(Self { plan, root: &inputs.config, flavor: inputs.host.flavor, values, calls })
    }

    pub fn of_attribute(
        &self,
        instance: &'a Instance,
        path: &Path,
        target: TraceTarget,
    ) -> Chain<'a> {
        let mut search =
            Search { tracer: self, target, seen: HashSet::new(), chain: Chain::default() };
        search.argument(instance, path);
        search.chain
    }

    pub fn of_output(&self, name: &Name, target: TraceTarget) -> Chain<'a> {
        let mut search =
            Search { tracer: self, target, seen: HashSet::new(), chain: Chain::default() };
        let at =
            ExprContext { module: &ModuleAddress::root(), key: &InstanceKey::None, for_each: None };
        if let Some(output) = self.root.module.outputs.get(name) {
            search.expr(&output.value, at);
        }
        search.chain
    }
}

/// Each method returns whether it found the trace's target, and keeps its hops in the chain only if it did.
impl<'a> Search<'_, 'a> {
    fn argument(&mut self, instance: &'a Instance, path: &Path) -> bool {
        let address = &instance.address.instance;
        let Some((block, name)) = self.tracer.root.resource(&address.path()).zip(first_name(path))
        else {
            return false;
        };
        let (content, mut uses) = (block.body.loose_content(), Uses::new(self.tracer.flavor));
        for it in content.attributes.iter().filter(|it| it.name == *name) {
            uses.add_expr(&it.expr);
        }
        let nested = content
            .blocks
            .iter()
            .filter(|it| it.kind == *name || it.labels.first().is_some_and(|it| it.value == *name));
        for it in nested {
            uses.add_body(&it.body, None);
        }
        let at = ExprContext {
            module: &address.module,
            key: &address.key,
            for_each: block.repetition.expr(),
        };
        uses.references.iter().any(|it| self.reference(it, at))
    }

    fn expr(&mut self, expr: &Expr, at: ExprContext<'a, '_>) -> bool {
        let mut uses = Uses::new(self.tracer.flavor);
        uses.add_expr(expr);
        uses.references.iter().any(|it| self.reference(it, at))
    }

    fn reference(&mut self, reference: &Reference, at: ExprContext<'a, '_>) -> bool {
        let (tracer, module, rest) = (self.tracer, at.module, &reference.rest);
        let Some(config) = tracer.root.descendant(&module.path()) else { return false };
        let inside = ExprContext { for_each: None, ..at };
        match &reference.referent {
            Referent::EachValue => at.for_each.is_some_and(|expr| self.expr(expr, inside)),
            Referent::Local(name) => config.module.locals.get(name).is_some_and(|local| {
                self.through(NodeKind::Local(name.clone()), module, rest, &local.expr, inside)
            }),
            Referent::Variable(name) => module.split_last().is_some_and(|(caller, step)| {
                let call = tracer
                    .root
                    .descendant(&caller.path())
                    .and_then(|it| it.module.calls.get(&step.name));
                call.and_then(|call| Some((call, call.arguments.get(name)?))).is_some_and(
                    |(call, argument)| {
                        let at = ExprContext {
                            module: &caller,
                            key: &step.key,
                            for_each: call.repetition.expr(),
                        };
                        self.through(
                            NodeKind::Variable(name.clone()),
                            module,
                            rest,
                            &argument.expr,
                            at,
                        )
                    },
                )
            }),
            Referent::ModuleCall(name) => {
                let keys = tracer.calls.get(&(module, name)).copied().unwrap_or_default();
                let (keys, rest) = referenced_instances(keys, |key| key, rest, at.key);
                let outputs =
                    config.children.get(name).into_iter().flat_map(|it| it.module.outputs.values());
                let outputs: Vec<_> = outputs
                    .filter(|it| first_name(&rest).is_none_or(|name| it.name == *name))
                    .collect();
                let below = Path(rest.0.iter().skip(1).cloned().collect());
                keys.into_iter().map(|key| module.child(name, key.clone())).any(|child| {
                    let at = ExprContext { module: &child, ..inside };
                    outputs.iter().any(|it| {
                        self.through(
                            NodeKind::Output(it.name.clone()),
                            &child,
                            &below,
                            &it.value,
                            at,
                        )
                    })
                })
            }
            Referent::Resource(resource) => {
                let all = tracer.plan.instances_of(&ResourceAddress {
                    module: module.clone(),
                    resource: resource.clone(),
                });
                let (instances, rest) =
                    referenced_instances(all, |it| &it.address.instance.key, rest, at.key);
                instances.into_iter().any(|it| self.object(it, &rest))
            }
            _ => false,
        }
    }

    fn through(
        &mut self,
        kind: NodeKind,
        module: &ModuleAddress,
        rest: &Path,
        expr: &Expr,
        at: ExprContext<'a, '_>,
    ) -> bool {
        let value = self.tracer.values.get(&(module, &kind)).map(|it| (*it).clone());
        if self.target == TraceTarget::Unknown
            && value_at(&value, rest).is_none_or(|it| it.is_wholly_known())
        {
            return false;
        }
        // If no reference accounts for an unknown, this expression made it, with a function such as timestamp().
        self.hop(format!("{}{kind}", module.prefix()), Some(&expr.span), |it| {
            it.expr(expr, at) || it.target == TraceTarget::Unknown
        })
    }

    fn object(&mut self, instance: &'a Instance, path: &Path) -> bool {
        let is_target = match self.target {
            TraceTarget::Unknown => {
                value_at(&instance.planned, path).is_some_and(|it| !it.is_wholly_known())
            }
            TraceTarget::Change
                if instance.is_managed()
                    && instance.action() == Action::NoOp
                    && instance.drift().is_none() =>
            {
                false
            }
            TraceTarget::Change => differ_at(&instance.previous, &instance.planned, path),
        };
        let dot = if path.0.is_empty() { "" } else { "." };
        is_target
            && self.hop(format!("{}{dot}{path}", instance.address), instance.span.as_ref(), |it| {
                let is_passed_on = instance.action() != Action::Read
                    && !path.0.is_empty()
                    && !is_unset(instance, path);
                if !(is_passed_on && it.argument(instance, path)) {
                    it.chain.origin = Some(instance);
                }
                true
            })
    }

    fn hop(
        &mut self,
        name: String,
        span: Option<&Span>,
        go_on: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        if self.chain.hops.len() >= MAX_HOPS || !self.seen.insert(name.clone()) {
            return false;
        }
        self.chain.hops.push((name, span.cloned()));
        let found = go_on(self);
        if !found {
            self.chain.hops.pop();
        }
        found
    }
}

/// The instances that a reference may mean, the likeliest first, and the path inside them. `all` is in key order.
fn referenced_instances<'a, T>(
    all: &'a [T],
    key_of: fn(&T) -> &InstanceKey,
    rest: &Path,
    own: &InstanceKey,
) -> (Vec<&'a T>, Path) {
    /// A search that tried every instance, for every instance, would never end on a large plan.
    const MAX_INSTANCES: usize = 50;
    let with = |key: &InstanceKey| {
        all.get(all.partition_point(|it| key_of(it) < key)).filter(|it| key_of(it) == key)
    };
    let (key, inside) = match &rest.0[..] {
        [Step::Index(index), inside @ ..] => (InstanceKey::Index(*index), inside),
        [Step::Key(key), inside @ ..] => (InstanceKey::Key(key.clone()), inside),
        _ => {
            return (
                with(own).into_iter().chain(all.iter().take(MAX_INSTANCES)).collect(),
                rest.clone(),
            );
        }
    };
    (with(&key).into_iter().collect(), Path(inside.to_vec()))
}
