//! The `record` command: plans every mode, and saves the inputs and the providers' responses.

use std::sync::Arc;

use super::args::Record;
use super::output::{json_text, plan_with_progress, with_progress};
use super::request::Request;
use super::{Outcome, Status};
use crate::base::diagnostic::Diagnostic;
use crate::planner::explain::Query;
use crate::planner::plan::{Mode, Plan};
use crate::planner::team::Team;
use crate::report::{Line, Mask, Role};
use crate::session::Session;
use crate::session::recording::{Destination, Recording};

pub async fn run(Record { file, probe, flags }: Record) -> Outcome {
    let request = Request::new(flags, None)?;
    let path = request.settings.root.join(file);
    let work = async |session: &Arc<Session>| {
        let options = request.options_for_any_mode(session)?;
        let destination = Destination::reserve(&path)?;
        let mut plans = Vec::new();
        for mode in Mode::ALL {
            plans.push(plan_with_progress(session, &options.in_mode(mode)).await);
        }
        // A recording holds every response that the session has received. Running `why` now adds those that it will
        // need on replay.
        if let Some(normal) = plans.first() {
            let (query, progress) = (Query { probe, ..Query::default() }, Arc::default());
            // With no mutes, since a replay may have none.
            with_progress(
                session.why_since(normal, None, &query, Team::default(), &progress),
                "why",
                &progress,
            )
            .await;
        }
        let mask = Mask::of(&plans);
        let capture = match session.capture().await {
            Ok(capture) => capture,
            Err(diagnostics) => {
                request.output.diagnostics(&diagnostics, &mask);
                return Ok(Status::Failed);
            }
        };
        let mut recording = Recording::new(capture, &options)?;
        for plan in &plans {
            recording.add_result(plan.options.mode, &json_text(plan)?)?;
        }
        destination.save(&recording)?;

        let failed: Vec<_> = plans.iter().filter(|it| it.errored()).collect();
        let mut diagnostics = failed.first().map_or(Vec::new(), |it| it.diagnostics.clone());
        diagnostics.push(secrets_warning(&recording));
        request.output.diagnostics(&diagnostics, &mask);
        request.output.tell(&[Line::default(), summary(&path, &failed)]);
        Ok(if failed.is_empty() { Status::Done } else { Status::Failed })
    };
    request.with_session(work).await
}

fn secrets_warning(recording: &Recording) -> Diagnostic {
    let detail = format!(
        "It holds the state, the variables, what the providers answered and the {} file(s) that \
         were read, sensitive values included, in the clear.",
        recording.file_count()
    );
    Diagnostic::warning("A recording can hold secrets", detail)
        .hint("Share it only with people who may read the state.")
}

fn summary(path: &std::path::Path, failed: &[&Plan]) -> Line {
    let line = Line::of(Role::Plain, format!("Recorded every mode in {}.", path.display()));
    if failed.is_empty() {
        return line;
    }
    let modes: Vec<_> = failed.iter().map(|plan| plan.options.mode.name()).collect();
    line.with(Role::Error, format!(" These have errors: {}.", modes.join(", ")))
}
