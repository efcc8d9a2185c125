//! The `stack` command: plans every root below a directory, and prints one review.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;

use super::args::{self, Format};
use super::fail_on::Kind;
use super::output::{to_stdout, unsupported, with_spinner};
use super::request::Request;
use super::{Outcome, Status, signals};
use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::task::blocking;
use crate::lang::config::Assignment;
use crate::planner::plan::Options;
use crate::planner::stack::RootReview;
use crate::report::{self, Line, Role};
use crate::session::stack::{Board, Flags, Place, RootState, Stack, StackRequest};
use crate::session::workspace::terragrunt::Unit;
use crate::session::workspace::{Invocation, Settings, resolved};

pub async fn run(args::Stack { dir, base, own_plans, fail_on, mut print }: args::Stack) -> Outcome {
    let format = print.format();
    if matches!(format, Format::Dot | Format::Mermaid) {
        return Err(unsupported("stack prints text, json or markdown."));
    }
    if let Some(dir) = dir {
        print.flags.chdir = Some(print.flags.chdir.unwrap_or_default().join(dir));
    }
    let mut printed = false;
    let outcome = async {
        if print.from.is_some() {
            return Err(Diagnostic::error(
                "Incompatible plan options",
                "A file holds one root, so stack can't take --from.",
            )
            .into());
        }
        let request = Request::new(print.flags, None)?;
        let counts_hidden = fail_on.names(Kind::Hidden);
        let asked = StackRequest { own_plans, counts_hidden, ..stack_request(&request, base)? };
        let work = async {
            let stack =
                with_spinner(Stack::find(asked.clone()), || "Finding the roots".into()).await?;
            check_variables(&request, &stack)?;
            let board = Board::default();
            with_spinner(stack.plan(&board), || progress(&board.states())).await;
            let roots = board.reviews();
            let has = |test: fn(&RootReview) -> bool| roots.iter().any(|it| test(it));
            let status =
                request.status(has(|it| it.plan.errored()), has(|it| it.plan.has_changes()));
            let request = request.clone();
            printed = true;
            blocking(move || {
                show(&request, &stack, &board, format)?;
                let is_in = |kind: Kind, root: &RootReview| match kind {
                    Kind::Risk => !root.assessment.risks.is_empty(),
                    _ => kind.is_in(&root.plan, &root.team, root.hidden),
                };
                // The process is about to end, and freeing many plans piece by piece takes a while.
                let roots = roots.leak();
                Ok(fail_on.status(status, |kind| roots.iter().any(|it| is_in(kind, it))))
            })
            .await
        };
        let outcome = signals::guard(work).await;
        asked.sessions.close_all().await;
        outcome
    };
    match outcome.await {
        // Programs get JSON even when planning never began.
        Err(errors) if format == Format::Json && !printed => {
            to_stdout(|out| report::stack::json(out, &[], &[], &errors))?;
            Err::<Status, _>(errors)
        }
        outcome => outcome,
    }
}

/// For the roots below the request's directory.
pub fn stack_request(request: &Request, base: Option<String>) -> Result<StackRequest, Diagnostic> {
    let options = request.options_over(None)?;
    if options.is_targeted() || !options.replace.is_empty() || request.settings.state.is_some() {
        let detail = "-target, -exclude, -replace and -state are about one root.";
        return Err(Diagnostic::error("Incompatible plan options", detail)
            .hint("Name that root with -chdir."));
    }
    Ok(StackRequest {
        top: resolved(&request.settings.root),
        flags: Arc::new(request.clone()),
        options,
        base,
        own_plans: false,
        counts_hidden: false,
        sessions: Arc::default(),
    })
}

/// Each root is planned as if planscope had been started there. A `-var` goes to the roots that declare it, and a
/// `-var-file` starts at the top.
impl Flags for Request {
    fn for_root(
        &self,
        place: &Place,
        variables: Option<&BTreeSet<Name>>,
        unit: Option<Arc<Unit>>,
    ) -> Result<(Settings, Invocation, Options), Diagnostic> {
        let mut typed = self.typed.clone().with_paths_from(&self.settings.root);
        typed.assignments.0.retain(|it| match (it, variables) {
            (Assignment::Flag { name, .. }, Some(declared)) => declared.contains(name.as_str()),
            _ => true,
        });
        typed.assignments.0.splice(..0, place.var_files.iter().cloned().map(Assignment::File));
        let settings = Settings {
            root: place.directory.clone(),
            cwd: place.directory.clone(),
            workspace: place.workspace.clone(),
            ..self.settings.clone()
        };
        let mut request = Request::of(settings, typed, None)?;
        if let Some(unit) = unit {
            request = request.in_unit(unit)?;
        }
        let options = request.options_over(None)?;
        Ok((request.settings, request.invocation, options))
    }
}

fn check_variables(request: &Request, stack: &Stack) -> Result<(), Diagnostic> {
    for assignment in &request.typed.assignments.0 {
        if let Assignment::Flag { name, .. } = assignment
            && !stack.declares(name)
        {
            let detail = format!("-var sets {name:?}, but no root has such a variable.");
            return Err(Diagnostic::error("Value for undeclared variable", detail));
        }
    }
    Ok(())
}

fn progress(states: &[RootState]) -> String {
    let planned = states.iter().filter(|it| matches!(it, RootState::Planned(_))).count();
    let all = states.iter().filter(|it| !matches!(it, RootState::Unreached)).count();
    format!("Planned {planned} of {all} roots")
}

fn show(
    request: &Request,
    stack: &Stack,
    board: &Board,
    format: Format,
) -> Result<(), Diagnostics> {
    let (roots, output) = (board.reviews(), request.output);
    let others = report::stack::Others { unreached: stack.unreached(board), notes: &stack.notes };
    let own =
        Line::of(Role::Muted, if stack.request.own_plans { "each root's own plan" } else { "" });
    let name = Line::joined([Line::of(Role::Plain, request.settings.title()), own], " · ");
    let sheet = || report::stack::sheet(name.clone(), &roots, &others);
    to_stdout(|out: &mut dyn Write| match format {
        Format::Json => report::stack::json(out, &roots, &stack.notes, &[]),
        Format::Markdown => report::review::markdown(out, &sheet()),
        Format::Text | Format::Dot | Format::Mermaid => {
            report::review::text(out, &sheet(), output.style())
        }
    })?;
    if format != Format::Markdown {
        output.tell(&report::stack::all_diagnostics(&roots));
    }
    Ok(())
}
