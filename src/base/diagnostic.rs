//! Errors and warnings, which are shown to users and written into the JSON plan.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::base::source::Span;
use crate::base::value::{Path, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

/// The kind of a diagnostic. Code branches on this, never on the summary or detail, which are only for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// The default, for diagnostics that no code needs to recognize.
    General,
    /// The work was stopped before it had a result.
    Cancelled,
    /// The input passes one of planscope's own limits, which Terraform doesn't have.
    LimitExceeded,
    /// An expression that is evaluated while modules load refers to something that isn't known by then.
    NotConstant,
    /// A recording has no response to a request.
    NotRecorded,
    /// Another root's planned output goes where planscope can't follow it.
    NotCarried,
    /// A template uses a name that it was not given.
    UnknownTemplateVariable,
}

/// Boxed, so that `Result<T, Diagnostic>` stays small on the evaluator's deep call paths.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Details {
    pub severity: Severity,
    pub code: Code,
    /// A few words, Terraform's where it has the same error, so that a search for them finds help.
    pub summary: String,
    pub detail: String,
    /// What the user can do to fix it.
    pub hint: Option<String>,
    pub span: Option<Span>,
    /// The file and line of the mistake, if that is in a template that the expression at `span` renders.
    pub in_template: Option<(String, usize)>,
    /// The instance or provider being worked on.
    pub address: Option<String>,
    /// The attribute that a provider reported the error for. The planner turns it into a span.
    pub path: Option<Path>,
    /// The words are a provider's, so they may quote a secret. A finished plan has cut those out.
    pub is_from_provider: bool,
    /// The values that the expression had, in the instance that `address` names.
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub name: String,
    pub value: Value,
    /// Completes "from …".
    pub from: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self(Box::new(Details {
            severity,
            code: Code::General,
            summary,
            detail,
            hint: None,
            span: None,
            in_template: None,
            address: None,
            path: None,
            is_from_provider: false,
            operands: Vec::new(),
        }))
    }

    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Error, summary, detail)
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Warning, summary, detail)
    }

    pub fn cancelled() -> Self {
        Self::error("Cancelled", "The work was stopped before it finished.").code(Code::Cancelled)
    }

    #[must_use]
    pub fn code(mut self, code: Code) -> Self {
        self.code = code;
        self
    }

    /// Sets the span, unless there is one already: the first one set is the innermost, and so the most precise.
    #[must_use]
    pub fn at(mut self, span: &Span) -> Self {
        self.span.get_or_insert_with(|| span.clone());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Sets the address, unless there is one already.
    #[must_use]
    pub fn about(mut self, address: impl fmt::Display) -> Self {
        self.address.get_or_insert_with(|| address.to_string());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

/// One line, for nesting in another message. People get the full form from `report`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        write!(f, "{}: {}", self.summary, self.detail)
    }
}

pub type Diagnostics = Vec<Diagnostic>;

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}
