//! The `verify` command: plans with planscope and with the user's own tool, and lists the differences.

use std::sync::Arc;

use super::flags::Flags;
use super::output::{json_text, plan_with_progress, to_stdout, with_spinner};
use super::request::Request;
use super::{Outcome, Status};
use crate::base::diagnostic::Diagnostic;
use crate::base::task::blocking;
use crate::planner::plan::Plan;
use crate::report::{Line, Mask, Role, text};
use crate::session::Session;
use crate::session::saved_plan::SavedPlan;
use crate::session::verify::{Difference, differences, reference_plan};

const VALUE_WIDTH: usize = 200;

pub async fn run(flags: Flags) -> Outcome {
    let request = Request::new(flags, None)?;
    let work = async |session: &Arc<Session>| {
        let options = request.options(session)?;
        let ours = plan_with_progress(session, &options).await;
        session.close().await;
        // Without the configuration we can't check that running the tool has no side effects, so it is not run.
        let Some(inputs) = &ours.inputs else { return Err(ours.diagnostics) };
        let program = inputs.host.flavor.program();
        let theirs =
            reference_plan(session.settings().unwrap_or(&request.settings), inputs, &options);
        let theirs = with_spinner(theirs, || format!("Planning with {program}")).await?;

        let mask = Mask::of([&ours, &theirs]);
        let (lines, status) = match (ours.errored(), theirs.errored()) {
            (false, false) => listing(&as_printed(&ours)?, &theirs, program, &mask),
            (true, true) => failure(format!("planscope and {program} both fail.")),
            (true, false) => failure(format!("planscope fails where {program} makes a plan.")),
            (false, true) => failure(format!("{program} fails where planscope makes a plan.")),
        };
        let errors = ours.diagnostics.iter().chain(&theirs.diagnostics).filter(|it| it.is_error());
        request.output.diagnostics(&errors.cloned().collect::<Vec<_>>(), &mask);
        let colour = request.output.style().colour;
        blocking(move || to_stdout(|out| text::write_lines(out, &lines, colour))).await?;
        Ok(status)
    };
    request.with_session(work).await
}

/// Writes the plan as JSON and reads it back, so that it is compared in the same form as the tool's plan.
fn as_printed(plan: &Plan) -> Result<Plan, Diagnostic> {
    let text = json_text(plan)?;
    Ok(SavedPlan::parse("planscope's plan", &text, Some(plan.options.mode))?.into_plan())
}

fn failure(verdict: String) -> (Vec<Line>, Status) {
    (vec![Line::of(Role::Error, verdict)], Status::Failed)
}

fn listing(ours: &Plan, theirs: &Plan, program: &str, mask: &Mask) -> (Vec<Line>, Status) {
    let (found, mode) = (differences([ours, theirs]), ours.options.mode);
    if found.is_empty() {
        let (objects, outputs) = (ours.instances.len(), ours.outputs.len());
        let verdict = format!(
            "planscope and {program} agree in {mode} mode: {objects} object(s), {outputs} output(s)."
        );
        return (vec![Line::of(Role::Create, verdict)], Status::Done);
    }
    let mut lines = Vec::new();
    for Difference { subject, aspect, path, values } in &found {
        let heading =
            Line::of(Role::Heading, subject.to_string()).with(Role::Plain, format!(": {aspect} "));
        lines.push(heading.followed_by(Line::of(Role::Name, path.to_string())));
        for (name, value) in ["planscope", program].into_iter().zip(values) {
            let shown = value.as_ref().map(|it| mask.value(it, VALUE_WIDTH));
            let shown = shown.unwrap_or_else(|| Line::of(Role::Muted, "(absent)"));
            lines.push(Line::of(Role::Muted, format!("  {name:<10} ")).followed_by(shown));
        }
    }
    let verdict = format!("{} difference(s) from {program} in {mode} mode.", found.len());
    let caveat = "The two plans read the world at different times: a value that changes by itself differs too.";
    lines.extend([Line::default(), Line::of(Role::Error, verdict), Line::of(Role::Muted, caveat)]);
    (lines, Status::Failed)
}
