use super::Result;
use crate::base::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    pub fault: Fault,
    /// Completes "NAME failed: ". It never shows a sensitive value.
    pub message: String,
}

/// What is to blame, which decides the diagnostic's summary and place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Call,
    Argument(usize),
    TooFewArguments,
    /// With the first that is not wanted.
    TooManyArguments(usize),
    /// Terraform would have an answer, so `try` and `can` must not take this for a failure.
    Limit,
    /// A template that the function renders was cancelled.
    Cancelled,
}

impl FunctionError {
    /// Lays the failure of a call at one of its arguments.
    pub(super) fn blaming(self, index: usize) -> Self {
        if self.fault == Fault::Call { bad_argument(index, self.message) } else { self }
    }
}

pub fn failure(message: impl Into<String>) -> FunctionError {
    FunctionError { fault: Fault::Call, message: message.into() }
}

pub fn bad_argument(index: usize, message: impl Into<String>) -> FunctionError {
    FunctionError { fault: Fault::Argument(index), message: message.into() }
}

/// For the functions whose faulty argument Terraform reports at the call.
pub fn blame_call(error: FunctionError) -> FunctionError {
    failure(error.message)
}

pub fn beyond_limit(message: impl Into<String>) -> FunctionError {
    FunctionError { fault: Fault::Limit, message: message.into() }
}

/// Refuses a string of this many bytes. Ask before building one that can be much longer than the arguments.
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
