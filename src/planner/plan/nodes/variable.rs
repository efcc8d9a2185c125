//! A variable: its given value or default, converted, marked and validated.

use super::{Evaluation, each_value};
use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::source::Span;
use crate::base::value::{Marks, Value};
use crate::lang::config::Variable;
use crate::lang::eval::{Referent, TypeConstraint, evaluate};
use crate::planner::graph::{NodeKey, NodeKind};
use crate::planner::plan::conditions::{Failure, Stopped};
use crate::planner::plan::node_context::NodeContext;
use crate::planner::plan::scope::ModuleScope;

pub fn variable(node: &mut NodeContext<'_>, name: &Name) {
    let config = node.node_config.config.as_ref();
    if let Some(variable) = config.and_then(|it| it.module.variables.get(name)) {
        each_value(node, |scope, found| settle(variable, scope, found));
    }
}

struct Given {
    value: Value,
    span: Option<Span>,
    /// Completes "set by …".
    origin: String,
}

fn settle(
    variable: &Variable,
    scope: &ModuleScope<'_>,
    found: &mut Evaluation,
) -> Result<Value, Stopped> {
    let marks = Marks::declared(variable.sensitive, variable.ephemeral);
    let unknown =
        || variable.constraint.as_ref().map_or_else(Value::dynamic, TypeConstraint::unknown);
    let is_validation = scope.walk.policy.only_validates;
    let given = given(variable, scope).map_err(|error| found.stop(error))?;
    let place = given.as_ref().and_then(|it| it.span.as_ref()).unwrap_or(&variable.header);
    let value = if is_validation && scope.module.is_root() {
        unknown()
    } else {
        prepare(variable, given.as_ref(), scope).map_err(|error| found.stop(error.at(place)))?
    };
    // Marked here already, since a validation's message may quote it.
    let node = NodeKey {
        module: scope.config.path.clone(),
        kind: NodeKind::Variable(variable.name.clone()),
    };
    let value = scope.walk.context.secrets.mark(&node, value.marked(marks));

    let itself = Referent::Variable(variable.name.clone());
    let scope = ModuleScope { self_value: Some((&itself, &value)), ..*scope };
    let failure = Failure {
        summary: "Invalid value for variable",
        severity: Some(Severity::Error),
        place: Some(place),
    };
    found.checks.check(&variable.validations, failure, &scope, &mut found.diagnostics)?;
    // A module must be valid whatever it is given.
    Ok(if is_validation { unknown().marked(marks) } else { value })
}

fn given(variable: &Variable, scope: &ModuleScope<'_>) -> Result<Option<Given>, Diagnostic> {
    let Some((_, step)) = scope.module.split_last() else {
        let input = scope.walk.context.inputs.variables.get(&variable.name).cloned();
        return Ok(input.map(|it| Given { value: it.value, span: it.span, origin: it.origin }));
    };
    let argument = ModuleScope::in_caller(scope.walk, scope.module, |caller| {
        let expr = &caller.config.module.calls.get(&step.name)?.arguments.get(&variable.name)?.expr;
        let (span, origin) = (Some(expr.span.clone()), "the module call".into());
        Some(evaluate(expr, caller).map(|value| Given { value, span, origin }))
    });
    argument.transpose()
}

fn prepare(
    variable: &Variable,
    given: Option<&Given>,
    scope: &ModuleScope<'_>,
) -> Result<Value, Diagnostic> {
    let name = &variable.name;
    let default = || {
        variable.default.clone().ok_or_else(|| {
            let detail = format!("var.{name} has no default, and needs a value that is not null.");
            Diagnostic::error("Required variable not set", detail)
        })
    };
    let Some(Given { value, origin, .. }) = given else { return default() };
    if value.deep_marks().ephemeral && !variable.ephemeral {
        let detail =
            format!("var.{name} is not declared as ephemeral, so its value could be stored.");
        let error = Diagnostic::error("Ephemeral value not allowed", detail);
        return Err(error.hint("Set ephemeral = true in the variable's block."));
    }
    if value.is_null() && !variable.nullable {
        return default();
    }
    let Some(constraint) = &variable.constraint else { return Ok(value.clone()) };
    // Marked first, so that the error says nothing of a sensitive value's insides.
    let marks = Marks::declared(variable.sensitive, variable.ephemeral);
    constraint.apply_shared(&value.clone().marked(marks), scope, &variable.header).map_err(
        |error| {
            let detail =
                format!("The value of var.{name} set by {origin} doesn't suit its type: {error}.");
            Diagnostic::error("Invalid value for input variable", detail)
                .hint(format!("The variable is declared at {}.", variable.header))
        },
    )
}
