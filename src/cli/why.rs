//! The `why` command: makes a plan, explains it and prints the findings.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::args::{Format, Why};
use super::fail_on::Kind;
use super::output::{Output, plan_with_progress, to_stdout, unsupported, with_progress};
use super::request::Request;
use super::{Outcome, Status};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::task::blocking;
use crate::planner::explain::{Explanation, Query, needed};
use crate::planner::plan::{Mode, Options, Plan, Progress};
use crate::planner::team::Team;
use crate::report::why;
use crate::session::workspace::Settings;
use crate::session::{Session, SourceKind};

pub async fn run(args: Why) -> Outcome {
    let Why { address, base, show_muted, probe, id, observed, fail_on, print } = args;
    let format = print.format();
    if matches!(format, Format::Dot | Format::Mermaid) {
        return Err(unsupported("why prints text, json or markdown."));
    }
    let query =
        Query { probe, id, observed, ..address.as_deref().map(Query::about).unwrap_or_default() };
    let mut printed = false;
    let outcome = async {
        let request = Request::new(print.flags, print.from)?;
        let team = request.settings.team()?;
        let work = async |session: &Arc<Session>| {
            let base = match &base {
                Some(file) => Some(Arc::new(recorded_plan(file, &request.settings).await?)),
                None => None,
            };
            // An exit status that speaks of the whole plan needs all of it read.
            let is_narrow =
                address.is_some() && !fail_on.is_given() && !request.wants_detailed_status();
            let options =
                Options { reads_only: is_narrow.then(Arc::default), ..request.options(session)? };
            let plan = plan(session, options, &query).await;
            let progress = Arc::default();
            let explaining = session.why_since(&plan, base, &query, team.clone(), &progress);
            let mut explanation = with_progress(explaining, "why", &progress).await;
            if !explanation.errors.is_empty() {
                session.close().await;
                request.output.diagnostics(&plan.diagnostics, &why::mask(&plan, &explanation));
                return Err(explanation.errors);
            }
            // A plan that failed can't show that there is nothing to fail on.
            let has_failed =
                plan.errored() && (fail_on.is_given() || !explanation.explains_failure);
            let (output, fail_on, team) = (request.output, fail_on.clone(), team.clone());
            let status = request.status(has_failed, plan.has_changes());
            let (status, plan, explanation) = blocking(move || {
                let status = fail_on.status(status, |it| is_found(it, &plan, &explanation, &team));
                if show_muted {
                    explanation.show_muted();
                }
                (status, plan, explanation)
            })
            .await;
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
            show(format, &plan, &Explanation::of_failure(&plan), Output::new(true))
                .map(|()| Status::Failed)
        }
        outcome => outcome,
    }
}

pub async fn explain(session: &Session, plan: &Plan, query: &Query) -> Explanation {
    let progress = Arc::<Progress>::default();
    with_progress(session.why(plan, query, &progress), "why", &progress).await
}

/// With `reads_only` set, it reads what the question needs and no more.
async fn plan(session: &Session, options: Options, query: &Query) -> Plan {
    let (progress, label, request) =
        (Arc::<Progress>::default(), options.mode.name(), options.into());
    let planning = session.plan_reading(&request, |plan| needed(plan, query), &progress);
    with_progress(planning, label, &progress).await
}

/// What `--base` names, as it was read when it was made.
async fn recorded_plan(file: &Path, settings: &Settings) -> Result<Plan, Diagnostics> {
    // The variables and the state on the command line are for today's side.
    let settings = Settings { assignments: Vec::new(), state: None, ..settings.clone() };
    let session =
        Session::open(file, &settings, async { Ok(settings.clone()) }).await.map_err(|error| {
            match error.hint {
                Some(_) => error,
                None => error.hint("For why, --base takes a file from `planscope record`."),
            }
        })?;
    let options = session.own_options().unwrap_or(Options::new(Mode::Normal));
    let mode =
        if session.describe().kind == SourceKind::Recording { Mode::Normal } else { options.mode };
    let plan = plan_with_progress(&session, &options.in_mode(mode)).await;
    match plan.diagnostics.iter().find(|it| it.is_error()) {
        Some(error) if plan.instances.is_empty() => {
            let detail = format!(
                "{} holds a plan that failed before it read anything: {}.",
                file.display(),
                error.summary
            );
            Err(Diagnostic::error("Nothing to compare with", detail).into())
        }
        _ => Ok(plan),
    }
}

/// Drift is what the findings say it is, so that what is muted, or is another resource's work, doesn't count.
fn is_found(kind: Kind, plan: &Plan, explanation: &Explanation, team: &Team) -> bool {
    match kind {
        Kind::Drift => explanation.has_drift,
        Kind::Destroy | Kind::Risk | Kind::Hidden => kind.is_in(plan, team, explanation.hidden()),
    }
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
    // An empty workspace is a finding already.
    let repeated = plan.context.empty_workspace_note();
    output.notes(&Vec::from_iter(
        plan.notes.iter().filter(|it| Some(*it) != repeated.as_ref()).cloned(),
    ));
    output.diagnostics(&plan.diagnostics, &mask);
    Ok(())
}
