//! Validations, preconditions, postconditions and assertions.

use super::{CheckInstance, CheckStatus, HIDDEN};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::source::Span;
use crate::base::value::{Type, convert};
use crate::lang::config::Condition;
use crate::lang::eval::{Scope, evaluate};
use crate::lang::syntax::{Expr, ExprKind, TemplatePart};

/// How to report a condition that doesn't hold.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub summary: &'static str,
    /// `None` to look only for mistakes in the expressions.
    pub severity: Option<Severity>,
    /// Where, if not at the condition.
    pub place: Option<&'a Span>,
}

/// The worst result of one object's conditions so far.
#[derive(Default)]
pub struct CheckResults {
    status: Option<CheckStatus>,
    problems: Vec<String>,
    /// The conditions whose result is not known yet.
    pub unknown: Vec<Span>,
}

impl CheckResults {
    /// Evaluates every condition, and adds a diagnostic for each that fails or can't be evaluated. Gives `Stopped` if
    /// any of those is an error.
    pub fn check(
        &mut self,
        conditions: &[Condition],
        failure: Failure<'_>,
        scope: &dyn Scope,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Stopped> {
        let mut result = Ok(());
        for condition in conditions {
            let diagnostic = match evaluate_condition(condition, scope) {
                Ok(ConditionResult::Holds) => self.note(CheckStatus::Pass, None),
                Ok(ConditionResult::Unknown) => {
                    self.unknown.push(condition.condition.span.clone());
                    self.note(CheckStatus::Unknown, None)
                }
                Ok(ConditionResult::Fails { message, shown }) => {
                    self.fail(&message);
                    let rule = &condition.condition.span;
                    failure.severity.map(|severity| {
                        let failed = Diagnostic::new(severity, failure.summary, shown);
                        match failure.place {
                            Some(place) => failed.hint(format!("The rule is at {rule}.")).at(place),
                            None => failed.at(rule),
                        }
                    })
                }
                Err(error) => self.note(CheckStatus::Error, Some(error)),
            };
            if diagnostic.as_ref().is_some_and(Diagnostic::is_error) {
                result = Err(Stopped);
            }
            diagnostics.extend(diagnostic);
        }
        result
    }

    fn note(&mut self, status: CheckStatus, diagnostic: Option<Diagnostic>) -> Option<Diagnostic> {
        self.status = self.status.max(Some(status));
        diagnostic
    }

    pub fn fail(&mut self, problem: &str) {
        self.note(CheckStatus::Fail, None);
        self.problems.push(problem.to_owned());
    }

    pub fn status(&self) -> Option<CheckStatus> {
        self.status
    }

    /// `None` if there was nothing to check.
    pub fn of(self, address: impl ToString) -> Option<CheckInstance> {
        let status = self.status?;
        Some(CheckInstance { address: address.to_string(), status, problems: self.problems })
    }
}

/// Work ended early, and its error is already among the diagnostics.
#[derive(Clone, Copy, Debug)]
pub struct Stopped;

enum ConditionResult {
    Holds,
    Unknown,
    /// `message` is for the JSON plan, and `shown` for people.
    Fails {
        message: String,
        shown: String,
    },
}

fn evaluate_condition(
    condition: &Condition,
    scope: &dyn Scope,
) -> Result<ConditionResult, Diagnostic> {
    let result = evaluate(&condition.condition, scope)?;
    // A mistake in the message is an error even while the condition holds.
    let message = evaluate(&condition.error_message, scope)?;
    let truth = convert(&result, &Type::Bool).ok().filter(|it| !it.is_null()).ok_or_else(|| {
        Diagnostic::error("Invalid condition result", "A condition must be true or false.")
            .at(&condition.condition.span)
    })?;
    let text = convert(&message, &Type::String).map_err(|error| {
        Diagnostic::error("Invalid error message", format!("It is unsuitable: {error}."))
            .at(&condition.error_message.span)
    })?;
    match truth.as_bool() {
        None => return Ok(ConditionResult::Unknown),
        Some(true) => return Ok(ConditionResult::Holds),
        Some(false) => {}
    }
    let message = match text.as_str() {
        _ if text.marks().restricts() => LEFT_OUT,
        Some(text) => text.trim(),
        None => "The condition is false, and its message is not known.",
    };
    let shown = if text.marks().restricts() || text.marks().is_empty() {
        message.into()
    } else {
        without_secrets(&condition.error_message, scope).unwrap_or(LEFT_OUT.into())
    };
    Ok(ConditionResult::Fails { message: message.into(), shown })
}

const LEFT_OUT: &str = "The message is left out, as it holds a sensitive value.";

/// Renders a message with its marked interpolations hidden. `None` unless it is a template without directives.
fn without_secrets(message: &Expr, scope: &dyn Scope) -> Option<String> {
    let ExprKind::Template(parts) = &message.kind else { return None };
    let render = |part: &TemplatePart| match part {
        TemplatePart::Text(text) => Some(text.clone()),
        TemplatePart::Interpolation(expr) => {
            let value = convert(&evaluate(expr, scope).ok()?, &Type::String).ok()?;
            Some(if value.marks().is_empty() { value.as_str()? } else { HIDDEN }.to_owned())
        }
        TemplatePart::If { .. } | TemplatePart::For { .. } => None,
    };
    Some(parts.iter().map(render).collect::<Option<String>>()?.trim().to_owned())
}
