//! `console`.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use super::output::{Output, to_stdout, with_progress};
use super::request::Request;
use super::{Outcome, Status, args};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::task::blocking;
use crate::planner::console::{Console, Statement, needed, scope_at};
use crate::planner::plan::{Options, Plan, PlanRequest, Progress};
use crate::report::text::write_lines;
use crate::report::{self, Line, Mask, Role};
use crate::session::Session;
use crate::tui::console::{Interpreter, LineEditor, prompt};

pub async fn run(args::Console { expression, within, from, flags }: args::Console) -> Outcome {
    let request = Request::new(flags, from)?;
    let work = async |session: &Arc<Session>| {
        let (output, within) = (request.output, within.as_deref().unwrap_or_default());
        let options = Options { reads_only: Some(Arc::default()), ..request.options(session)? };
        let mut plan_request = options.into();
        let first = Statement::parse(expression.as_deref().unwrap_or("help"));
        let planned = plan(session, &mut plan_request, within, first, output).await;
        let (plan, mask) = &*planned;
        if plan.scopes.is_none() && plan.errored() {
            return Ok(Status::Failed);
        }
        let mut interpreter = Interpreter::new(false);
        match scope_at(plan, within) {
            Ok(scope) => interpreter.scope = scope,
            Err(error) => {
                output.diagnostics(&[error], mask);
                return Ok(Status::Failed);
            }
        }
        let mut shell =
            Shell { session, request: plan_request, planned, interpreter, output, failed: false };
        match &expression {
            Some(expression) => shell.run(expression.clone()).await?,
            None => shell.run_each_line().await?,
        }
        Ok(if shell.failed { Status::Failed } else { Status::Done })
    };
    request.with_session(work).await
}

/// Plans, reading what the statement needs besides what the request has read, and leaves all of that in the request.
///
/// It says on standard error if something is left unread, and if the plan failed: in full if nothing can be evaluated,
/// and else in a line.
async fn plan(
    session: &Session,
    request: &mut PlanRequest,
    scope: &str,
    statement: Statement<'_>,
    output: Output,
) -> Arc<(Plan, Mask)> {
    let progress = Arc::<Progress>::default();
    let planning =
        session.plan_reading(request, |it| Some(needed(it, scope, statement)), &progress);
    let plan = with_progress(planning, "console", &progress).await;
    request.options.reads_only.clone_from(&plan.options.reads_only);
    output.notes(&Vec::from_iter(plan.context.empty_workspace_note()));
    if let Some(read) = report::context::partly_read(&plan) {
        output.notes(&[format!("{read}: an expression reads what it depends on.")]);
    }
    let mask = Mask::of([&plan]);
    if plan.scopes.is_none() {
        output.diagnostics(&plan.diagnostics, &mask);
    } else if let Some(error) = plan.diagnostics.iter().find(|it| it.is_error()) {
        let note = Line::of(Role::Muted, "Note: the plan is incomplete. ");
        output.tell(&[note.followed_by(report::diagnostics::headline(error))]);
    }
    Arc::new((plan, mask))
}

struct Shell<'a> {
    session: &'a Session,
    request: PlanRequest,
    planned: Arc<(Plan, Mask)>,
    interpreter: Interpreter,
    output: Output,
    /// Whether any line has failed.
    failed: bool,
}

impl Shell<'_> {
    async fn run_each_line(&mut self) -> Result<(), Diagnostics> {
        let mut editor =
            (io::stdin().is_terminal() && io::stderr().is_terminal()).then(LineEditor::default);
        loop {
            let line = match &mut editor {
                Some(editor) => self.prompt(editor).await,
                None => blocking(piped_line).await,
            };
            let line = line.map_err(|error| {
                Diagnostic::error("Input failed", format!("Standard input can't be read: {error}."))
            })?;
            match line {
                Some(line) if line.trim().is_empty() => {}
                Some(line) if Statement::parse(&line) != Statement::Exit => self.run(line).await?,
                Some(_) | None => return Ok(()),
            }
        }
    }

    async fn prompt(&self, editor: &mut LineEditor) -> io::Result<Option<String>> {
        let console = Console { plan: &self.planned.0, scope: &self.interpreter.scope, step: None };
        let line = prompt::read_line(editor, |typed| console.complete(typed)).await?;
        if let Some(line) = &line {
            let echo = Interpreter::echo(line, console.plan);
            self.output.tell(&[Line::of(Role::Muted, "> ").followed_by(echo)]);
        }
        Ok(line)
    }

    /// The error is that the output can't be written. A line's own error is shown, and the console goes on.
    async fn run(&mut self, line: String) -> Result<(), Diagnostics> {
        let (scope, statement) = (self.interpreter.scope.to_string(), Statement::parse(&line));
        if self.planned.0.lacks_reads(&needed(&self.planned.0, &scope, statement)) {
            self.planned =
                plan(self.session, &mut self.request, &scope, statement, self.output).await;
        }
        let (mut interpreter, planned) = (self.interpreter.clone(), self.planned.clone());
        let (interpreter, result) = blocking(move || {
            let result = interpreter.run(Statement::parse(&line), &planned.0, None, &planned.1);
            (interpreter, result)
        })
        .await;
        self.interpreter = interpreter;
        match result {
            Ok(lines) => to_stdout(|out| write_lines(out, &lines, self.output.style().colour))?,
            Err(error) => {
                self.failed = true;
                self.output.tell(&report::console::error(&error, &self.planned.1));
            }
        }
        if self.request.overrides.variables != self.interpreter.variables {
            self.request.overrides.variables.clone_from(&self.interpreter.variables);
            self.planned =
                plan(self.session, &mut self.request, &scope, Statement::Help, self.output).await;
        }
        Ok(())
    }
}

/// `None` at the end of the input.
fn piped_line() -> io::Result<Option<String>> {
    let line = io::stdin().lines().next().transpose()?;
    Ok(line.map(|it| it.trim_start_matches('\u{feff}').to_owned()))
}
