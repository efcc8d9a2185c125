//! An output of any module.

use super::{Evaluation, each_value};
use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::value::{Marks, Value};
use crate::lang::config::Output;
use crate::lang::eval::evaluate;
use crate::planner::plan::conditions::{Failure, Stopped};
use crate::planner::plan::node_context::NodeContext;
use crate::planner::plan::scope::ModuleScope;

pub fn output(node: &mut NodeContext<'_>, name: &Name) {
    if let Some(output) =
        node.node_config.config.as_ref().and_then(|it| it.module.outputs.get(name))
    {
        each_value(node, |scope, found| settle(output, scope, found));
    }
}

fn settle(
    output: &Output,
    scope: &ModuleScope<'_>,
    found: &mut Evaluation,
) -> Result<Value, Stopped> {
    let failure = Failure {
        summary: "Module output value precondition failed",
        // A precondition that is false on constants alone fails validation, and so every mode (case
        // `err-output-precondition-constant`).
        severity: scope.walk.policy.failed_condition.or(Some(Severity::Error)),
        place: None,
    };
    found.checks.check(&output.preconditions, failure, scope, &mut found.diagnostics)?;
    value_of(output, scope).map_err(|error| found.stop(error))
}

fn value_of(output: &Output, scope: &ModuleScope<'_>) -> Result<Value, Diagnostic> {
    let mut value = evaluate(&output.value, scope)?;
    if let Some(constraint) = &output.constraint {
        value = constraint.apply_shared(&value, scope, &output.header).map_err(|error| {
            let detail = format!("The value doesn't suit the output's type: {error}.");
            Diagnostic::error("Invalid output value", detail).at(&output.value.span)
        })?;
    }
    let marks = value.deep_marks();
    if marks.sensitive && !output.sensitive && scope.module.is_root() {
        let detail = "A root output that holds a sensitive value must say so.";
        let error = Diagnostic::error("Output refers to sensitive values", detail);
        return Err(error.hint("Add sensitive = true to its block.").at(&output.header));
    }
    if marks.ephemeral && !output.ephemeral {
        let detail = "This output is not declared as ephemeral, so its value could be stored.";
        let error = Diagnostic::error("Ephemeral value not allowed", detail);
        return Err(error
            .hint("Leave the value out with ephemeralasnull().")
            .at(&output.value.span));
    }
    Ok(value.marked(Marks::declared(output.sensitive, output.ephemeral)))
}
