//! The values that a `count`, `for_each` or `enabled` expression was worked out from.

use std::collections::HashSet;

use crate::base::value::Step;
use crate::lang::eval::{Reference, Uses};
use crate::lang::syntax::{self, Expr};
use crate::planner::graph::NodeKind;
use crate::planner::plan::{Pass, Plan, ScopeAddress, TraceStep};
use crate::report::{Line, Mask, Role};

const VALUE_WIDTH: usize = 100;

/// `local.zones = 3`, for each reference in the expression that this step expands by.
pub fn lines(plan: &Plan, step: &TraceStep, mask: &Mask) -> Vec<Line> {
    let (Some(inputs), Some(scopes), Some(expr)) =
        (&plan.inputs, &plan.scopes, expression(plan, step))
    else {
        return Vec::new();
    };
    // The scopes of a destroy plan may be those of the walk before it.
    if step.pass == Pass::Destroy {
        return Vec::new();
    }
    let mut uses = Uses::new(inputs.host.flavor);
    uses.add_expr(expr);
    let within = ScopeAddress::Module(step.module.clone());
    let mut seen = HashSet::new();
    let line = |reference: &Reference| {
        let text = written(reference);
        // The value of the whole is told already.
        if text == expr.span.text() || !seen.insert(text.clone()) {
            return None;
        }
        // A part can fail in a branch that was not taken, or inside `try`.
        let value = syntax::parse_at(&text, &reference.span)
            .and_then(|part| scopes.evaluate(&part, &within))
            .map_or(Line::of(Role::Muted, "(no value)"), |it| mask.value(&it, VALUE_WIDTH));
        Some(Line::of(Role::Name, text).with(Role::Muted, " = ").followed_by(value))
    };
    uses.references.iter().filter_map(line).collect()
}

fn expression<'a>(plan: &'a Plan, step: &TraceStep) -> Option<&'a Expr> {
    let key = &plan.trace.graph.node(step.node).key;
    let module = &plan.inputs.as_ref()?.config.descendant(&key.module)?.module;
    match &key.kind {
        NodeKind::Resource(resource) => module.resources.get(resource)?.repetition.expr(),
        NodeKind::ModuleCall(name) => module.calls.get(name)?.repetition.expr(),
        _ => None,
    }
}

fn written(Reference { referent, rest, span: _ }: &Reference) -> String {
    let dot = if matches!(rest.0.first(), Some(Step::Attribute(_))) { "." } else { "" };
    format!("{referent}{dot}{rest}")
}
