//! The `moved` command: the blocks and what they leave on standard output, and the plan's counts on standard error.

use std::sync::Arc;

use super::args::Moved;
use super::output::{plan_with_progress, to_stdout, with_progress};
use super::request::Request;
use super::{Outcome, Status};
use crate::base::diagnostic::Diagnostic;
use crate::lang::config::version_satisfies;
use crate::planner::moved;
use crate::planner::plan::Progress;
use crate::report::{self, Mask};
use crate::session::Session;

pub async fn run(Moved { from, flags }: Moved) -> Outcome {
    let request = Request::new(flags, from)?;
    let work = async |session: &Arc<Session>| {
        let options = moved::options(&request.options(session)?);
        let plan = plan_with_progress(session, &options).await;
        let progress = Arc::<Progress>::default();
        let found = with_progress(session.moves(&plan, &progress), "trying moves", &progress).await;
        let refactoring = found.map_err(|untried| {
            Diagnostic::error("Moves can't be tried", untried.to_string())
                .hint("Run `planscope moved` in the workspace.")
        })?;
        to_stdout(|out| out.write_all(report::moved::file(&plan, &refactoring).as_bytes()))?;

        let (output, last) = (request.output, refactoring.trial.as_deref().unwrap_or(&plan));
        if !plan.instances.is_empty() || !plan.errored() {
            output.tell(&report::moved::summary(&plan, &refactoring));
        }
        output.notes(&plan.notes);
        if let Some(core) = session.core_version().await
            && !refactoring.blocks.is_empty()
            && version_satisfies(&core.version, "< 1.1.0") == Ok(true)
        {
            output.notes(&[moved::NEEDS_RELEASE.into()]);
        }
        output.diagnostics(&last.diagnostics, &Mask::of([&plan, last]));
        Ok(if last.errored() {
            Status::Failed
        } else {
            request.status(false, !refactoring.blocks.is_empty())
        })
    };
    request.with_session(work).await
}
