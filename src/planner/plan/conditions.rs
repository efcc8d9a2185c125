//! Validations, preconditions, postconditions and assertions.

use super::{CheckInstance, CheckStatus};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::source::Span;
use crate::base::value::{Type, convert};
use crate::lang::config::Condition;
use crate::lang::eval::{Scope, evaluate};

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
                Ok(ConditionResult::Fails(message)) => {
                    self.fail(&message);
                    let rule = &condition.condition.span;
                    failure.severity.map(|severity| {
                        let failed = Diagnostic::new(severity, failure.summary, message);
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
    Fails(String),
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
    Ok(match (truth.as_bool(), text.as_str()) {
        (None, _) => ConditionResult::Unknown,
        (Some(true), _) => ConditionResult::Holds,
        _ if !text.marks().is_empty() => {
            ConditionResult::Fails("The message is left out, as it holds a sensitive value.".into())
        }
        (_, Some(text)) => ConditionResult::Fails(text.trim().into()),
        (_, None) => {
            ConditionResult::Fails("The condition is false, and its message is not known.".into())
        }
    })
}
