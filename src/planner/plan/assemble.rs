//! Puts the records of a plan's walks together.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::context::PlanContext;
use super::walk::{Walk, Walked};
use super::{Action, Instance, OutputChange, Plan, TraceStep, checks};
use crate::base::address::{ModuleAddress, ModulePath, Name};
use crate::base::diagnostic::{Diagnostics, Severity};
use crate::base::value::{Marks, Type, Value};
use crate::planner::graph::NodeKind;

/// Adds a walk's steps and checks to the plan, and gives its instances, and its diagnostics in walking order.
pub fn absorb(
    plan: &mut Plan,
    walk: &Walk,
    Walked { mut records, instances }: Walked,
) -> (Vec<Instance>, Diagnostics) {
    let (context, pass) = (&walk.context, walk.policy.pass);
    let mut diagnostics = Vec::new();
    plan.trace.steps.reserve_exact(records.iter().map(|it| it.steps.len()).sum());
    plan.checks.clear();
    for &node in context.graph.order() {
        let mut record = std::mem::take(&mut records[node.index()]);
        record.steps.sort_by(|a, b| a.0.cmp(&b.0));
        let steps =
            record.steps.into_iter().map(|(module, event)| TraceStep { pass, node, module, event });
        plan.trace.steps.extend(steps);
        diagnostics.append(&mut record.diagnostics);
        plan.checks.extend(checks::result(walk, node, record.checks));
    }
    (instances, diagnostics)
}

/// Turns errors into warnings. Terraform stops at the first stage that fails, so it never reports a later stage's.
pub fn demote(diagnostics: &mut Diagnostics) {
    for diagnostic in diagnostics {
        diagnostic.severity = Severity::Warning;
    }
}

/// A block is validated once and again for each instance, so a warning is kept for the first only.
pub fn without_repeats(diagnostics: &mut Diagnostics) {
    let mut seen = HashSet::new();
    diagnostics.retain(|it| {
        let address = if it.is_error() { it.address.clone() } else { None };
        seen.insert((it.summary.clone(), it.detail.clone(), it.span.clone(), address))
    });
    diagnostics.sort_by_key(|it| it.severity);
}

fn root_value(walk: &Walk, kind: NodeKind) -> Option<&Value> {
    let id = walk.context.graph.find(&ModulePath::root(), kind)?;
    walk.output(id)?.values.get(&ModuleAddress::root())
}

pub fn variables(walk: &Walk) -> BTreeMap<Name, Value> {
    let names = walk.context.inputs.config.module.variables.keys();
    let value = |name: &Name| {
        Some((name.clone(), root_value(walk, NodeKind::Variable(name.clone()))?.clone()))
    };
    names.filter_map(value).collect()
}

pub fn outputs(walk: &Walk) -> Vec<OutputChange> {
    let context = &walk.context;
    let (declared, stored) = (&context.inputs.config.module.outputs, &context.inputs.state.outputs);
    let names: BTreeSet<&Name> = declared.keys().chain(stored.keys()).collect();
    let changes = names.into_iter().filter_map(|name| {
        let before = stored.get(name);
        if !declared.contains_key(name) {
            let is_whole = !context.options.is_targeted();
            return is_whole.then(|| output(context, name, Action::Delete, before, None));
        }
        let after = root_value(walk, NodeKind::Output(name.clone()))?;
        let action = match before {
            _ if after.is_null() && before.is_none_or(Value::is_null) => Action::NoOp,
            None => Action::Create,
            Some(before)
                if before.surely_equals(after)
                    && before.marks().sensitive == after.marks().sensitive =>
            {
                Action::NoOp
            }
            Some(_) => Action::Update,
        };
        Some(output(context, name, action, before, Some(after)))
    });
    changes.collect()
}

/// Each output is deleted as the walk before the destroy left it in the state.
pub fn destroyed_outputs(context: &PlanContext, refresh: Option<&Walk>) -> Vec<OutputChange> {
    if context.options.is_targeted() {
        return Vec::new();
    }
    let (declared, stored) = (&context.inputs.config.module.outputs, &context.inputs.state.outputs);
    let names: BTreeSet<&Name> = declared.keys().chain(stored.keys()).collect();
    let deletes = names.into_iter().filter_map(|name| {
        let fresh = refresh.and_then(|walk| root_value(walk, NodeKind::Output(name.clone())));
        let before = fresh.filter(|it| it.is_wholly_known()).or(stored.get(name));
        Some(output(context, name, Action::Delete, Some(before.filter(|it| !it.is_null())?), None))
    });
    deletes.collect()
}

fn output(
    context: &PlanContext,
    name: &Name,
    action: Action,
    before: Option<&Value>,
    after: Option<&Value>,
) -> OutputChange {
    let sensitive = before.into_iter().chain(after).any(|it| it.marks().sensitive);
    let marks = Marks::declared(sensitive, false);
    let masks =
        |it: &Value| it.map_marks(&|part| Marks { masked: part.marks().masked, ..Marks::NONE });
    let whole = |it: Option<&Value>| it.map_or(Value::null(Type::Dynamic), masks).marked(marks);
    let span = context.inputs.config.module.outputs.get(name).map(|it| it.header.clone());
    OutputChange { name: name.clone(), action, before: whole(before), after: whole(after), span }
}
