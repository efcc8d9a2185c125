//! The `why` command: makes a plan, explains it and prints the findings.

use std::io::Write;
use std::sync::Arc;

use super::args::{Format, Why};
use super::output::{Output, plan_with_progress, to_stdout, unsupported, with_progress};
use super::request::Request;
use super::{Outcome, Status};
use crate::base::diagnostic::Diagnostics;
use crate::base::task::blocking;
use crate::planner::explain::{Explanation, Query};
use crate::planner::plan::{Mode, Options, Plan, Progress};
use crate::report::why;
use crate::session::Session;

pub async fn run(Why { address, probe, id, observed, fail_on, print }: Why) -> Outcome {
    let format = print.format();
    if matches!(format, Format::Dot | Format::Mermaid) {
        return Err(unsupported("why prints text, json or markdown."));
    }
    let query = Query { focus: address, probe, id, observed };
    let mut printed = false;
    let outcome = async {
        let request = Request::new(print.flags, print.from)?;
        let team = request.settings.team()?;
        let work = async |session: &Arc<Session>| {
            let plan = plan_with_progress(session, &request.options(session)?).await;
            let explanation = explain(session, &plan, &query).await;
            if !explanation.errors.is_empty() {
                session.close().await;
                request.output.diagnostics(&plan.diagnostics, &why::mask(&plan, &explanation));
                return Err(explanation.errors);
            }
            let status =
                request.status(plan.errored() && !explanation.explains_failure, plan.has_changes());
            let status = fail_on.status(status, |it| it.is_in(&plan, &team, explanation.hidden()));
            let output = request.output;
            printed = true;
            let printing = blocking(move || show(format, &plan, &explanation, output));
            tokio::join!(printing, session.close()).0.map(|()| status)
        };
        request.with_session(work).await
    };
    match outcome.await {
        // Programs get JSON even when planning never began.
        Err(diagnostics) if format == Format::Json && !printed => {
            let plan = Plan::failed(&Options::new(Mode::Normal), diagnostics);
            show(format, &plan, &Explanation::default(), Output::new(true)).map(|()| Status::Failed)
        }
        outcome => outcome,
    }
}

pub async fn explain(session: &Session, plan: &Plan, query: &Query) -> Explanation {
    let progress = Arc::<Progress>::default();
    with_progress(session.why(plan, query, &progress), "why", &progress).await
}

fn show(
    format: Format,
    plan: &Plan,
    explanation: &Explanation,
    output: Output,
) -> Result<(), Diagnostics> {
    let mask = why::mask(plan, explanation);
    to_stdout(|out: &mut dyn Write| match format {
        Format::Json => why::json(out, plan, explanation, &mask),
        Format::Markdown => why::markdown(out, plan, explanation, &mask),
        Format::Text | Format::Dot | Format::Mermaid => {
            why::text(out, plan, explanation, &mask, output.style())
        }
    })?;
    output.notes(&plan.notes);
    output.diagnostics(&plan.diagnostics, &mask);
    Ok(())
}
