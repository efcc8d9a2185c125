//! The plan's `relevant_attributes`: the resource attributes that its changes may derive from.
//!
//! As in Terraform, this reads the configuration and no value (case `json-relevant-attributes`). So a reference with a
//! computed key or a splat stands for the instance without a key, whether or not there is one.

use std::collections::{BTreeSet, HashSet};

use super::context::PlanContext;
use super::targeting::Targeting;
use super::{Action, Event, Outcome, Pass, Plan};
use crate::base::address::{
    InstanceAddress, InstanceKey, ModuleAddress, Name, Resource, ResourceMode,
};
use crate::base::host::Flavor;
use crate::base::schema::{Block, Nesting};
use crate::base::value::{Path, Step};
use crate::lang::config::{Module, ResourceBlock};
use crate::lang::eval::{Layout, Referent, Uses};
use crate::lang::syntax::{Body, Expr};
use crate::planner::graph::NodeKind;

/// In address order, each once. `destroy` is what the destroy walk took in, if there was one.
pub fn attributes(
    context: &PlanContext,
    plan: &Plan,
    destroy: Option<&Targeting>,
) -> Vec<(InstanceAddress, Path)> {
    let mut search =
        Search { context, seen: HashSet::new(), pending: Vec::new(), found: BTreeSet::new() };
    // A destroy plan also deletes the data sources from the state, without listing that (case `core-data-deferred`).
    let changing = plan.instances.iter().filter(|it| {
        let is_dropped = !it.is_managed() && it.prior.is_some() && it.outcome == Outcome::Done;
        it.action() != Action::NoOp
            || is_dropped && destroy.is_some_and(|all| all.destroys(&it.address))
    });
    let blocks: BTreeSet<_> = changing.map(|it| it.address.instance.resource_address()).collect();
    for address in blocks {
        search.resource(&address.module, &address.resource, &[]);
    }
    for output in plan.outputs.iter().filter(|it| it.action != Action::NoOp) {
        search.outputs(&ModuleAddress::root(), Some(&output.name));
    }
    // The state has no outputs of called modules, so each one that isn't null counts as created.
    for step in plan.trace.steps.iter().filter(|it| it.pass == Pass::Plan && !it.module.is_root()) {
        if let NodeKind::Output(name) = &context.graph.node(step.node).key.kind
            && matches!(&step.event, Event::Value(value) if !value.is_null())
        {
            search.outputs(&step.module, Some(name));
        }
    }
    while let Some(reference) = search.pending.pop() {
        search.follow(&reference);
    }
    search.found.into_iter().collect()
}

/// A reference, and the module instance that it is written in.
type Located = (ModuleAddress, Referent, Path);

struct Search<'a> {
    context: &'a PlanContext,
    seen: HashSet<Located>,
    pending: Vec<Located>,
    found: BTreeSet<(InstanceAddress, Path)>,
}

impl<'a> Search<'a> {
    fn follow(&mut self, (module, referent, rest): &Located) {
        let (key, rest) = split_key(&rest.0);
        match referent {
            Referent::Local(name) => {
                let local = self.module(module).and_then(|it| it.locals.get(name));
                self.exprs(module, local.map(|it| &it.expr));
            }
            Referent::Variable(name) => {
                let Some((caller, step)) = module.split_last() else { return };
                let call = self.module(&caller).and_then(|it| it.calls.get(&step.name));
                self.exprs(&caller, call.and_then(|it| it.arguments.get(name)).map(|it| &it.expr));
            }
            Referent::ModuleCall(name) => {
                self.outputs(&module.child(name, key), rest.first().and_then(Step::name));
            }
            Referent::Resource(resource) => {
                if let Some(path) = self.reported_path(module, resource, rest) {
                    let (module, resource) = (module.clone(), resource.clone());
                    self.found
                        .insert((InstanceAddress { module, resource, key }, Path(path.to_vec())));
                }
                self.resource(module, resource, rest);
            }
            Referent::CountIndex
            | Referent::EachKey
            | Referent::EachValue
            | Referent::SelfObject
            | Referent::Path(_)
            | Referent::Workspace
            | Referent::Applying => {}
        }
    }

    /// Goes on to the references of one output, or of all.
    fn outputs(&mut self, module: &ModuleAddress, only: Option<&Name>) {
        let Some(declared) = self.module(module).map(|it| &it.outputs) else { return };
        match only {
            Some(name) => self.exprs(module, declared.get(name).map(|it| &it.value)),
            None => self.exprs(module, declared.values().map(|it| &it.value)),
        }
    }

    /// Goes on to the references in the part of a resource's body that the steps lead to.
    fn resource(&mut self, module: &ModuleAddress, resource: &Resource, steps: &[Step]) {
        let Some((block, schema)) = self.block(module, resource) else { return };
        let mut uses = Uses::new(self.context.inputs.host.flavor);
        add_part(&mut uses, &block.body, schema, steps);
        let repeats = uses.references.iter().any(|it| {
            matches!(it.referent, Referent::CountIndex | Referent::EachKey | Referent::EachValue)
        });
        self.add(module, uses);
        if repeats {
            self.exprs(module, block.repetition.expr());
        }
    }

    fn exprs<'e>(&mut self, module: &ModuleAddress, exprs: impl IntoIterator<Item = &'e Expr>) {
        let mut uses = Uses::new(self.context.inputs.host.flavor);
        for expr in exprs {
            uses.add_expr(expr);
        }
        self.add(module, uses);
    }

    fn add(&mut self, module: &ModuleAddress, uses: Uses) {
        for reference in uses.references {
            let located = (module.clone(), reference.referent, reference.rest);
            if self.seen.insert(located.clone()) {
                self.pending.push(located);
            }
        }
    }

    /// OpenTofu reports every path as written. Terraform reports as much of it as the schema's types describe, and nothing
    /// for an ephemeral or undeclared resource.
    fn reported_path<'s>(
        &self,
        module: &ModuleAddress,
        resource: &Resource,
        steps: &'s [Step],
    ) -> Option<&'s [Step]> {
        if self.context.inputs.host.flavor == Flavor::OpenTofu {
            return Some(steps);
        }
        if resource.mode == ResourceMode::Ephemeral {
            return None;
        }
        let mut ty = self.block(module, resource)?.1.ty();
        for (index, step) in steps.iter().enumerate() {
            match ty.element().map(|it| &**it).or_else(|| ty.member(step.name()?)) {
                Some(inner) => ty = inner,
                None => return Some(&steps[..index]),
            }
        }
        Some(steps)
    }

    fn module(&self, module: &ModuleAddress) -> Option<&'a Module> {
        Some(&self.context.inputs.config.descendant(&module.path())?.module)
    }

    fn block(
        &self,
        module: &ModuleAddress,
        resource: &Resource,
    ) -> Option<(&'a ResourceBlock, &'a Block)> {
        let graph = &self.context.graph;
        let node =
            graph.node_config(graph.find(&module.path(), NodeKind::Resource(resource.clone()))?);
        Some((node.config.as_ref()?.module.resources.get(resource)?, &node.schema.as_ref()?.block))
    }
}

fn split_key(steps: &[Step]) -> (InstanceKey, &[Step]) {
    match steps {
        [Step::Index(index), rest @ ..] => (InstanceKey::Index(*index), rest),
        [Step::Key(key), rest @ ..] => (InstanceKey::Key(key.clone()), rest),
        _ => (InstanceKey::None, steps),
    }
}

/// Adds the references of the argument or nested block that the steps name. Terraform doesn't look inside a list, set or
/// map of blocks: naming the collection counts as naming the whole body, and naming one of its blocks as nothing.
fn add_part(uses: &mut Uses, body: &Body, schema: &Block, steps: &[Step]) {
    let [step, rest @ ..] = steps else { return uses.add_body(body, Some(schema)) };
    let Some(name) = step.name() else { return };
    let content = Layout(schema).content(body);
    match schema.blocks.get(name) {
        Some(nested) if matches!(nested.nesting, Nesting::Single | Nesting::Group) => {
            for block in content.blocks_of(name) {
                add_part(uses, &block.body, &nested.block, rest);
            }
        }
        Some(_) => add_part(uses, body, schema, rest),
        None => {
            if let Some(attribute) = content.attribute(name) {
                uses.add_expr(&attribute.expr);
            }
        }
    }
}
