//! Function signatures, and the argument checks that every call goes through.

use super::Result;
use super::arguments::Arguments;
use super::error::{
    FunctionError, FunctionErrorKind, bad_argument, check_bytes, check_elements, failure,
};
use crate::base::host::Flavor;
use crate::base::schema;
use crate::base::source::Span;
use crate::base::value::{Kind, Marks, Type, Value, convert};
use crate::lang::eval::result_cache::{Site, Work, shared};
use crate::lang::eval::{Constants, ProviderFunction, ResultCache, Scope};

pub struct Function {
    pub(super) name: &'static str,
    parameters: Parameters,
    returns: Returns,
    body: Body,
    may_give_null: bool,
    only_in: Option<Flavor>,
}

type Body = fn(&Arguments) -> Result;

/// The type of the result. It is needed only when an unknown argument keeps the body from running.
pub enum Returns {
    Always(Type),
    Computed(fn(&Arguments) -> Result<Type>),
}

struct Parameters {
    fixed: Vec<Parameter>,
    variadic: Option<Parameter>,
}

/// By default a null is refused, an unknown makes the result unknown, and all marks move to the result.
pub struct Parameter {
    ty: Type,
    takes_null: bool,
    takes_unknown: bool,
    /// Whether it takes an unknown whose type is unknown too.
    takes_untyped: bool,
    takes_marks: bool,
    /// The error for a null that is refused.
    about_null: &'static str,
}

pub const ANY: Parameter = Parameter::of(Type::Dynamic);
pub const NUMBER: Parameter = Parameter::of(Type::Number);
pub const STRING: Parameter = Parameter::of(Type::String);

impl Parameter {
    pub const fn of(ty: Type) -> Self {
        Self {
            ty,
            takes_null: false,
            takes_unknown: false,
            takes_untyped: false,
            takes_marks: false,
            about_null: "this argument must not be null",
        }
    }

    pub fn list(element: Type) -> Self {
        Self::of(Type::list(element))
    }

    pub fn or_null(self) -> Self {
        Self { takes_null: true, ..self }
    }

    pub fn or_unknown(self) -> Self {
        Self { takes_unknown: true, takes_untyped: true, ..self }
    }

    /// Like [`Self::or_unknown`], but only if the unknown's type is known.
    pub fn or_typed_unknown(self) -> Self {
        Self { takes_unknown: true, ..self }
    }

    pub fn refusing_null_with(self, about_null: &'static str) -> Self {
        Self { about_null, ..self }
    }

    /// Passes marked values to the body, which must mark its result. As in Terraform, the marks are lost if an unknown
    /// argument keeps the body from running.
    pub fn with_marks(self) -> Self {
        Self { takes_marks: true, ..self }
    }
}

impl From<Type> for Returns {
    fn from(ty: Type) -> Self {
        Self::Always(ty)
    }
}

impl Function {
    pub(super) fn new(
        name: &'static str,
        fixed: impl Into<Vec<Parameter>>,
        returns: impl Into<Returns>,
        body: Body,
    ) -> Self {
        let parameters = Parameters { fixed: fixed.into(), variadic: None };
        Self {
            name,
            parameters,
            returns: returns.into(),
            body,
            may_give_null: false,
            only_in: None,
        }
    }

    pub(super) fn variadic(mut self, parameter: Parameter) -> Self {
        self.parameters.variadic = Some(parameter);
        self
    }

    /// Without this, an unknown result is known not to be null.
    pub(super) fn may_give_null(self) -> Self {
        Self { may_give_null: true, ..self }
    }

    pub(super) fn only_in(self, flavor: Flavor) -> Self {
        Self { only_in: Some(flavor), ..self }
    }

    pub(super) fn is_in(&self, flavor: Flavor) -> bool {
        self.only_in.is_none_or(|only| only == flavor)
    }

    /// Checks arity, converts arguments, and deals with nulls, unknowns and marks before the function's body runs.
    pub fn call(&self, arguments: Vec<Value>, scope: &dyn Scope, span: &Span) -> Result {
        let is_costly = self.is_costly() || arguments.iter().any(ResultCache::is_large);
        if is_costly && let Some(cache) = scope.result_cache() {
            let site = Site::At(span.clone(), Work::Call(self.name));
            return cache
                .get_or_compute(site, arguments.clone(), || self.run(arguments, scope, span));
        }
        self.run(arguments, scope, span)
    }

    /// Whether it can take long, or give a large result, even when its arguments are small.
    fn is_costly(&self) -> bool {
        self.name.starts_with("file")
            || matches!(self.name, "templatefile" | "range" | "setproduct")
    }

    fn run(&self, arguments: Vec<Value>, scope: &dyn Scope, span: &Span) -> Result {
        let CheckedArguments { values, marks, is_ready } =
            self.parameters.check(arguments, self.name, scope, span)?;
        let arguments = Arguments { values, marks, scope, span };
        let result = if is_ready {
            (self.body)(&arguments)?
        } else {
            match &self.returns {
                Returns::Always(ty) => Value::unknown(ty.clone()),
                Returns::Computed(ty) => Value::unknown(ty(&arguments)?),
            }
        };
        check_bytes(result.as_str().map_or(0, str::len))?;
        check_elements(result.items().map_or(0, <[_]>::len))?;
        Ok(if self.may_give_null { result } else { result.not_null() }.marked(marks))
    }
}

/// Calls a provider's function by the same rules as a built-in one.
pub fn call_provider(
    function: &ProviderFunction<'_>,
    arguments: Vec<Value>,
    span: &Span,
) -> Result {
    let schema::Function { parameters, variadic, returns } = &*function.signature;
    let read = |it: &schema::Parameter| Parameter {
        takes_null: it.allows_null,
        ..Parameter::of(it.ty.clone())
    };
    let accepted = Parameters {
        fixed: parameters.iter().map(read).collect(),
        variadic: variadic.as_ref().map(read),
    };
    // Without a cache: the name alone doesn't say which parameters a provider's function has.
    let CheckedArguments { values, marks, is_ready: _ } =
        accepted.check(arguments, "", &Constants, span)?;
    let mut given = values.iter().zip(parameters.iter().chain(variadic.iter().cycle()));
    if given.any(|(value, parameter)| !parameter.allows_unknown && !value.is_wholly_known()) {
        return Ok(Value::unknown(returns.clone()).marked(marks));
    }
    match (function.call)(values) {
        Ok(result) => Ok(result.marked(marks)),
        Err(message) if marks.is_empty() => Err(failure(message)),
        Err(_) => Err(failure("the provider's reason is left out, as it could show a secret")),
    }
}

/// Terraform makes a list of a set whose length is unknown without converting its elements, and the function then
/// refuses that list (case `fn-set-of-unknown-length`).
fn unconverted_set(value: &Value, wanted: &Type) -> Option<String> {
    let (Kind::Set(from, _), Type::List(to)) = (value.kind(), wanted) else { return None };
    let (from, to): (&Type, &Type) = (from, to);
    let is_refused =
        from != to && from.is_primitive() && to.is_primitive() && value.has_unknown_length();
    is_refused
        .then(|| format!("a set with unknown elements must hold values of type {to}, not {from}"))
}

struct CheckedArguments {
    values: Vec<Value>,
    /// The marks that were removed from the values.
    marks: Marks,
    /// Whether the body can run: every argument that must be known is.
    is_ready: bool,
}

impl Parameters {
    /// A large argument is converted and unmarked once for all the calls that differ only in the others.
    fn check(
        &self,
        mut values: Vec<Value>,
        name: &'static str,
        scope: &dyn Scope,
        span: &Span,
    ) -> Result<CheckedArguments> {
        self.check_count(values.len())?;
        let (mut marks, mut is_ready, mut is_untyped) = (Marks::NONE, true, false);
        let parameters = self.fixed.iter().chain(self.variadic.iter().cycle());
        for (index, (value, parameter)) in values.iter_mut().zip(parameters).enumerate() {
            if let Some(problem) = unconverted_set(value, &parameter.ty) {
                return Err(bad_argument(index, problem));
            }
            if parameter.ty != Type::Dynamic {
                let site = (span, Work::Argument(name, index));
                *value = shared(scope, site, &[value], || convert(value, &parameter.ty))
                    .map_err(|error| bad_argument(index, error.to_string()))?;
            }
            // Terraform skips the null check for arguments after one of unknown type.
            is_untyped |=
                !parameter.takes_untyped && matches!(value.kind(), Kind::Unknown(Type::Dynamic, _));
            if value.is_null() && !parameter.takes_null && !is_untyped {
                return Err(bad_argument(index, parameter.about_null));
            }
            if !parameter.takes_marks && !value.deep_marks().is_empty() {
                marks |= value.deep_marks();
                let unmark = || Ok::<_, FunctionError>(value.deeply_unmarked());
                *value = shared(scope, (span, Work::Unmarking), &[value], unmark)?;
            }
            is_ready &= parameter.takes_unknown || value.is_known();
        }
        Ok(CheckedArguments { values, marks, is_ready: is_ready && !is_untyped })
    }

    fn check_count(&self, given: usize) -> Result<()> {
        let wanted = self.fixed.len();
        let kind = if given < wanted {
            FunctionErrorKind::TooFewArguments
        } else if given > wanted && self.variadic.is_none() {
            FunctionErrorKind::TooManyArguments(wanted)
        } else {
            return Ok(());
        };
        let at_least = if self.variadic.is_some() { "at least " } else { "" };
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("it takes {at_least}{wanted} argument{plural}, but has {given}");
        Err(FunctionError::new(kind, message))
    }
}
