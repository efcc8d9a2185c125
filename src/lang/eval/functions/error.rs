use super::Result;
use crate::base::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    pub kind: FunctionErrorKind,
    /// Completes "NAME failed: ". It never shows a sensitive value.
    pub message: String,
    /// The file and line, if the error is in a template.
    pub in_template: Option<(String, usize)>,
}

/// The kind of error, which decides the diagnostic's summary and span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionErrorKind {
    Call,
    Argument(usize),
    TooFewArguments,
    /// Holds the index of the first extra argument.
    TooManyArguments(usize),
    /// One of planscope's own limits. Terraform would succeed, so `try` and `can` must not catch it.
    Limit,
    /// The plan was cancelled while the function rendered a template or hashed a file.
    Cancelled,
}

impl FunctionError {
    pub fn new(kind: FunctionErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), in_template: None }
    }

    /// Attributes an error about the whole call to one argument.
    pub(super) fn at_argument(self, index: usize) -> Self {
        if self.kind == FunctionErrorKind::Call { bad_argument(index, self.message) } else { self }
    }
}

pub fn failure(message: impl Into<String>) -> FunctionError {
    FunctionError::new(FunctionErrorKind::Call, message)
}

pub fn bad_argument(index: usize, message: impl Into<String>) -> FunctionError {
    FunctionError::new(FunctionErrorKind::Argument(index), message)
}

/// Attributes an error to the whole call, for functions where Terraform does not point at the argument.
pub fn at_call(error: FunctionError) -> FunctionError {
    failure(error.message)
}

pub fn beyond_limit(message: impl Into<String>) -> FunctionError {
    FunctionError::new(FunctionErrorKind::Limit, message)
}

/// Fails if a string of this size would exceed the limit. Call it before building one that can be much longer than the
/// arguments.
pub fn check_bytes(count: usize) -> Result<()> {
    check_size(count, limits::STRING_BYTES, "bytes")
}

pub fn check_elements(count: usize) -> Result<()> {
    check_size(count, limits::ELEMENTS, "elements")
}

pub fn check_size(count: usize, limit: usize, unit: &str) -> Result<()> {
    if count > limit {
        return Err(beyond_limit(format!("the result would have more than {limit} {unit}")));
    }
    Ok(())
}
