//! Evaluates expressions and bodies. It implements the language, and gets the value of every reference from a
//! [`Scope`].

mod access;
mod call;
mod conditional;
mod constraint;
mod convert;
mod decode;
mod evaluator;
pub mod functions;
mod locate;
mod loops;
mod operators;
mod outline;
mod reference;
mod result_cache;
mod shared_loops;
mod template;
#[cfg(test)]
mod tests;
mod uses;

use std::sync::Arc;

pub use constraint::TypeConstraint;
pub use decode::{Dynamic, Layout, decode, decode_with};
pub use locate::locate;
pub use outline::{Lines, Outline, Written};
pub use reference::{PathKind, Reference, Referent, Traversal};
pub use result_cache::ResultCache;
pub use uses::{Uses, traversals};

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::base::schema;
use crate::base::text::Quoted;
use crate::base::value::{Name, Value};
use crate::lang::syntax::Expr;
use evaluator::Evaluator;

/// Supplies the references, provider functions and files that an expression can use.
pub trait Scope {
    /// The value of the referent as a whole; the evaluator applies the steps after it.
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic>;

    /// `None` where only constants are allowed, and so no function is.
    fn host(&self) -> Option<&Host>;

    /// `provider::NAME::FUNCTION`, by the provider's local name. Any `ALIAS::` is the start of `function`.
    fn provider_function(
        &self,
        provider: &str,
        function: &str,
    ) -> Result<ProviderFunction<'_>, Diagnostic>;

    /// The errors in references that count only if their argument is evaluated: see [`Uses::optional_arguments`].
    /// [`decode`] reports those that lie in an argument that it evaluates.
    fn dormant_errors(&self) -> &[Diagnostic] {
        &[]
    }

    /// A cache for work on large values. Provide one if the same expression is evaluated for many instances.
    fn result_cache(&self) -> Option<&ResultCache> {
        None
    }

    /// Asked now and then during a long evaluation, which ends with [`Code::Cancelled`] once this is true.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// The template being rendered, if this is the scope inside `templatefile` or `templatestring`.
    fn enclosing_template(&self) -> Option<functions::EnclosingTemplate> {
        None
    }
}

pub struct ProviderFunction<'a> {
    pub signature: Arc<schema::Function>,
    pub call: ProviderCall<'a>,
}

/// Takes converted, unmarked arguments.
pub type ProviderCall<'a> = Box<dyn Fn(Vec<Value>) -> Result<Value, String> + 'a>;

/// Evaluates an expression, looking up its references in the scope.
///
/// The result may be or contain unknowns, and carries marks as it would in Terraform. On failure it gives the first
/// error, with a span. An error from [`Scope::lookup`], an exceeded limit or a cancellation always fails the
/// evaluation: `try`, `can` and the untaken arm of a conditional can't hide those.
///
/// Work and result size are bounded by [`crate::base::limits`]. Files and the clock are read only through
/// [`Scope::host`].
pub fn evaluate(expr: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostic> {
    Evaluator::new(scope).result(expr)
}

/// What the loops, `dynamic` blocks and splat around an expression give it.
#[derive(Default)]
pub struct Bound {
    /// Innermost last.
    pub names: Vec<(Name, Value)>,
    pub splat_item: Option<Value>,
}

/// Evaluates a part of a larger expression or body again, as in one turn of the loops around it.
pub fn evaluate_with(expr: &Expr, scope: &dyn Scope, bound: Bound) -> Result<Value, Diagnostic> {
    let mut evaluator = Evaluator::new(scope);
    evaluator.bound = bound.names;
    evaluator.splat_items.extend(bound.splat_item);
    evaluator.result(expr)
}

/// Evaluates with no references and no functions, as for a default or a variable file.
pub fn constant(expr: &Expr) -> Result<Value, Diagnostic> {
    evaluate(expr, &Constants)
}

/// Evaluates a template that sees only these variables, and the scope's functions.
pub fn evaluate_template(
    template: &Expr,
    variables: &[(Name, Value)],
    scope: &dyn Scope,
) -> Result<Value, Diagnostic> {
    let names = || variables.iter().map(|(name, _)| name);
    if let Some((name, span)) = uses::first_free_name(template, names().cloned().collect()) {
        let detail =
            format!("The template uses {}, which is not among its variables.", Quoted(&name));
        let error =
            Diagnostic::error("Unknown variable", detail).code(Code::UnknownTemplateVariable);
        return Err(suggest(error, &name, names()).at(&span));
    }
    let mut evaluator = Evaluator::new(scope);
    evaluator.bound = variables.to_vec();
    evaluator.result(template)
}

/// A scope with no references and no functions.
pub struct Constants;

impl Scope for Constants {
    fn lookup(&self, _: &Reference) -> Result<Value, Diagnostic> {
        Err(variables_not_allowed())
    }

    fn host(&self) -> Option<&Host> {
        None
    }

    fn provider_function(&self, _: &str, _: &str) -> Result<ProviderFunction<'_>, Diagnostic> {
        Err(functions_not_allowed())
    }
}

fn variables_not_allowed() -> Diagnostic {
    Diagnostic::error("Variables not allowed", "This value must be a constant.")
        .hint("If this is meant as text, put it in quotes.")
}

fn functions_not_allowed() -> Diagnostic {
    Diagnostic::error("Function calls not allowed", "This value must be a constant.")
        .hint("Write out the result instead.")
}

/// Adds a hint if one of the names is a near miss for the one given.
pub fn suggest(
    diagnostic: Diagnostic,
    given: &str,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Diagnostic {
    let scored = names.into_iter().map(|name| (strsim::osa_distance(given, name.as_ref()), name));
    match scored.min_by_key(|(distance, _)| *distance) {
        Some((distance, name)) if distance <= 2 && distance < given.len() => {
            diagnostic.hint(format!("Did you mean {}?", Quoted(name.as_ref())))
        }
        _ => diagnostic,
    }
}
