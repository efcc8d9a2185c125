//! Evaluates expressions and bodies. It knows the language, and asks a [`Scope`] for all that is named.

pub mod functions;
mod reference;

use std::sync::Arc;

pub use reference::{PathKind, Reference, Referent, Uses};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::host::Host;
use crate::schema;
use crate::syntax::{Body, Expr};
use crate::value::{Name, PathError, Type, Value};

/// What an expression can see.
pub trait Scope {
    /// The value of the referent as a whole; the evaluator applies the steps after it.
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic>;

    /// `None` where only constants are allowed, and so no function is.
    fn host(&self) -> Option<&Host>;

    /// `provider::NAME::FUNCTION`, by the provider's local name.
    fn provider_function(
        &self,
        provider: &str,
        function: &str,
    ) -> Result<ProviderFunction<'_>, Diagnostic>;
}

pub struct ProviderFunction<'a> {
    pub signature: Arc<schema::Function>,
    pub call: ProviderCall<'a>,
}

/// Takes converted, unmarked arguments.
pub type ProviderCall<'a> = Box<dyn Fn(Vec<Value>) -> Result<Value, String> + 'a>;

pub fn evaluate(_expr: &Expr, _scope: &dyn Scope) -> Result<Value, Diagnostic> {
    todo!()
}

/// Evaluates with no references and no functions, as for a default or a variable file.
pub fn constant(_expr: &Expr) -> Result<Value, Diagnostic> {
    todo!()
}

/// Evaluates a template that sees only these variables, and the scope's functions.
pub fn evaluate_template(
    _template: &Expr,
    _variables: &[(Name, Value)],
    _scope: &dyn Scope,
) -> Result<Value, Diagnostic> {
    todo!()
}

/// Evaluates a body to a value of the block's type, with `dynamic` blocks expanded and marks kept.
pub fn decode(
    _body: &Body,
    _block: &schema::Block,
    _scope: &dyn Scope,
) -> Result<Value, Diagnostics> {
    todo!()
}

/// The closest place in a body to an attribute that a provider blames.
pub fn locate(
    _body: &Body,
    _block: &schema::Block,
    _path: &crate::value::Path,
) -> Option<crate::source::Span> {
    todo!()
}

/// A variable's `type`, with the defaults of its optional attributes.
#[derive(Clone, Debug)]
pub struct TypeConstraint {
    pub ty: Type,
}

impl TypeConstraint {
    pub fn any() -> Self {
        Self { ty: Type::Dynamic }
    }

    pub fn parse(_expr: &Expr) -> Result<Self, Diagnostic> {
        todo!()
    }

    /// Fills in defaults, then converts.
    pub fn apply(&self, _value: &Value) -> Result<Value, PathError> {
        todo!()
    }

    /// An unknown of this type.
    pub fn unknown(&self) -> Value {
        todo!()
    }
}
