//! The built-in functions. `try`, `can` and `convert` take expressions, so the evaluator has those.

use super::{ProviderFunction, Scope};
use crate::host::Flavor;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    /// The argument at fault, for the span.
    pub argument: Option<usize>,
    pub message: String,
}

pub struct Function {}

pub fn find(_name: &str, _flavor: Flavor) -> Option<&'static Function> {
    todo!()
}

/// For suggesting a near miss.
pub fn names(_flavor: Flavor) -> Vec<&'static str> {
    todo!()
}

impl Function {
    /// Checks arity, converts arguments, and deals with nulls, unknowns and marks before the function's body runs.
    pub fn call(&self, _arguments: Vec<Value>, _scope: &dyn Scope) -> Result<Value, FunctionError> {
        todo!()
    }
}

/// Calls a provider's function by the same rules as a built-in one.
pub fn call_provider(
    _function: &ProviderFunction<'_>,
    _arguments: Vec<Value>,
) -> Result<Value, FunctionError> {
    todo!()
}
