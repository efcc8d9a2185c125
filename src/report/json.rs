//! What `--json` prints. Each function ends its output with a newline; give it a buffered writer.

mod changes;
mod checks;
mod configuration;
mod states;
mod stream;
mod trace;
mod values;

use std::io::{self, Write};

use serde_json::{Map, Value as Json, json};

pub(super) use self::stream::write;
use self::stream::{Object, sparse};
pub use self::trace::trace;

use super::compare::SideName;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::host::Flavor;
use crate::base::source::Position;
use crate::base::value::json::encode_plain;
use crate::planner::plan::Plan;

/// Writes the plan in the format of `terraform show -json`, with a `diagnostics` list added. As in Terraform's, values
/// are in the clear, sensitive ones included. Diagnostics are masked. A failed plan is written too, with `errored` set.
pub fn plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    write_plan(out, plan)?;
    writeln!(out)
}

/// An object with each plan under the name of its mode, or under `base`.
pub fn compare(out: &mut dyn Write, plans: &[&Plan]) -> io::Result<()> {
    let mut document = Object::begin(out)?;
    for plan in plans {
        write_plan(document.key(SideName::of(plan).word())?, plan)?;
    }
    document.end()?;
    writeln!(out)
}

pub(super) fn write_plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let errored = plan.errored();
    // A failed plan often ends up in a log, so it leaves out the variables and configuration, which may hold secrets.
    let inputs = if errored { None } else { plan.inputs.as_ref() };
    let mut document = Object::begin(out)?;
    document.field("format_version", "1.2")?;
    document.field("terraform_version", release(plan))?;
    if !errored && !plan.variables.is_empty() {
        document.field("variables", &variables(plan))?;
    }
    states::write_planned(document.key("planned_values")?, plan)?;
    document.list("resource_drift", changes::drift(plan))?;
    document.list("resource_changes", changes::resources(plan))?;
    if !plan.outputs.is_empty() {
        document.field("output_changes", &changes::outputs(plan))?;
    }
    if states::has_prior(plan) {
        states::write_prior(document.key("prior_state")?, plan)?;
    }
    if let Some((inputs, scopes)) = inputs.zip(plan.scopes.as_ref()) {
        let (root, flavor) = (&inputs.config, inputs.host.flavor);
        document
            .field("configuration", &configuration::document(root, scopes.catalog(), flavor))?;
    }
    let relevant = plan.relevant.iter().map(|(address, path)| {
        json!({ "resource": address.to_string(), "attribute": values::path(path) })
    });
    document.list("relevant_attributes", relevant)?;
    document.list("checks", checks::all(plan))?;
    if let Some(inputs) = &plan.inputs {
        document.field("timestamp", &format!("{:.0}", inputs.host.now))?;
    }
    let whole = plan.options.targets.is_empty() && plan.options.excludes.is_empty();
    document.field("applyable", &(!errored && is_applyable(plan)))?;
    document.field("complete", &(!errored && whole))?;
    document.field("errored", &errored)?;
    document.list("diagnostics", plan.diagnostics.iter().map(diagnostic))?;
    document.end()
}

fn release(plan: &Plan) -> &'static str {
    plan.inputs.as_ref().map_or(Flavor::Terraform, |it| it.host.flavor).followed_release()
}

fn is_applyable(plan: &Plan) -> bool {
    let observes = plan.options.mode.flags().skip_plan_changes;
    plan.has_changes() || observes && plan.instances.iter().any(|it| it.moved_from.is_some())
}

/// The root variables as they were given, before type conversion. Ephemeral ones are left out.
fn variables(plan: &Plan) -> Map<String, Json> {
    let lasting = plan.variables.iter().filter(|(_, value)| !value.deep_marks().ephemeral);
    lasting
        .map(|(name, value)| {
            let given = plan.inputs.as_ref().and_then(|inputs| inputs.variables.get(name));
            let value = given.map_or(value, |given| &given.value);
            (name.to_string(), json!({ "value": encode_plain(value) }))
        })
        .collect()
}

pub(super) fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let position = |at: Position| json!({ "line": at.line, "column": at.column, "byte": at.byte });
    let range = diagnostic.span.as_ref().map(|span| {
        let (start, end) = (position(span.start()), position(span.end()));
        json!({ "filename": span.file().name(), "start": start, "end": end })
    });
    sparse(json!({
        "severity": match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        },
        "summary": diagnostic.summary,
        "detail": diagnostic.detail,
        "hint": diagnostic.hint,
        "address": diagnostic.address,
        "range": range,
    }))
}
