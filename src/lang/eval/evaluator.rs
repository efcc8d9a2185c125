//! The state of one evaluation, and the simple kinds of expression.

use super::Scope;
use super::result_cache::Computed;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits;
use crate::base::source::Span;
use crate::base::value::{Fields, Kind, Marks, Name, Type, Value, convert};
use crate::lang::syntax::{Expr, ExprKind};

/// How many steps pass between two checks for cancellation: well under a millisecond of work.
const STEPS_BETWEEN_CHECKS: usize = 256;

/// Evaluates expressions. One that fails records its error and still gives a value, with unknowns for the failed parts.
/// Conditionals need this: their type depends on the untaken arm, even if that arm has an error.
pub struct Evaluator<'a> {
    pub scope: &'a dyn Scope,
    /// Loop variables and iterators, innermost last.
    pub bound: Vec<(Name, Value)>,
    /// The current element of each enclosing splat, innermost last.
    pub splat_items: Vec<Value>,
    /// The first error of what is being evaluated.
    pub error: Option<Diagnostic>,
    /// An error that `try` or an arm not taken must not hide: a bad reference, or a limit that Terraform lacks.
    fatal: Option<Diagnostic>,
    steps: usize,
    /// The count of steps at the last check for cancellation.
    checked_at: usize,
    elements: usize,
}

/// A value, and the error that is reported if the value is used.
pub struct Attempt {
    pub value: Value,
    pub error: Option<Diagnostic>,
}

impl<'a> Evaluator<'a> {
    pub fn new(scope: &'a dyn Scope) -> Self {
        let (bound, splat_items) = (Vec::new(), Vec::new());
        Self {
            scope,
            bound,
            splat_items,
            error: None,
            fatal: None,
            steps: 0,
            checked_at: 0,
            elements: 0,
        }
    }

    /// Evaluates a top-level expression, resetting the counters for the limits.
    pub fn result(&mut self, expr: &Expr) -> Result<Value, Diagnostic> {
        (self.steps, self.checked_at, self.elements) = (0, 0, 0);
        let Attempt { value, error } = self.attempt(|it| it.value(expr));
        // This applies to a plain reference too, since the value of a whole module or resource can exceed the limits.
        if value.levels() > limits::NESTING || value.parts() >= limits::VALUE_PARTS {
            let (levels, parts) = (limits::NESTING, limits::VALUE_PARTS);
            self.exceed(format!("{levels} levels or {parts} parts in a value"), &expr.span);
        }
        self.fatal.take().or(error).map_or(Ok(value), Err)
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        let span = &expr.span;
        // Only a loop can exceed the step limit, so it is checked for each iteration and not here.
        self.steps += 1;
        if self.fatal.is_some() {
            return Value::dynamic();
        }
        match &expr.kind {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Template(parts) => {
                let text = self.template(parts, span);
                self.count_size(text, span)
            }
            ExprKind::Wrapped(inner) => self.value(inner),
            ExprKind::Tuple(items) => {
                self.count_elements(items.len(), span);
                Value::tuple(items.iter().map(|item| self.value(item)))
            }
            ExprKind::Object(entries) => self.object(entries, span),
            ExprKind::Variable(_) | ExprKind::Attribute(..) | ExprKind::Index(..) => {
                self.chain(expr)
            }
            ExprKind::Splat { source, each } => {
                let items = self.splat(source, each);
                self.count_size(items, span)
            }
            ExprKind::SplatItem => self.splat_items.last().cloned().unwrap_or_else(Value::dynamic),
            ExprKind::Call(call) => {
                let result = self.call(call, span);
                self.count_size(result, span)
            }
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Binary(left, operator, right) => self.binary(left, *operator, right, span),
            ExprKind::Conditional { condition, then, otherwise } => {
                let arms = [then, otherwise].map(|arm| self.attempt(|it| it.value(arm)));
                self.conditional(condition, arms, [&then.span, &otherwise.span])
            }
            ExprKind::For(it) => self.for_expression(it, expr),
            ExprKind::Invalid(error) => self.fail(error.clone(), span),
        }
    }

    fn object(&mut self, entries: &[(Expr, Expr)], span: &Span) -> Value {
        self.count_elements(entries.len(), span);
        let mut marks = Marks::NONE;
        let evaluated: Vec<Option<(Name, Value)>> = entries
            .iter()
            .map(|(key, value)| {
                let key = self.key(key, "Incorrect key type", &mut marks);
                key.zip(Some(self.value(value)))
            })
            .collect();
        let known: Option<Vec<_>> = evaluated.into_iter().collect();
        known.map_or_else(Value::dynamic, |entries| Value::object(entries).marked(marks))
    }

    /// An object's key, if it is valid and known. Its marks go to the whole object.
    pub fn key(&mut self, expr: &Expr, summary: &str, marks: &mut Marks) -> Option<Name> {
        let key = self.value(expr);
        *marks |= key.marks();
        match self.require(&key, &Type::String, (summary, "key"), &expr.span)?.kind() {
            Kind::String(name) => Some(name.clone()),
            _ => None,
        }
    }

    /// Converts a value that must not be null. On failure it records an error with `summary`, whose detail calls the
    /// value `role`.
    pub fn require(
        &mut self,
        value: &Value,
        ty: &Type,
        (summary, role): (&str, &str),
        span: &Span,
    ) -> Option<Value> {
        let detail = match convert(value, ty) {
            Ok(value) if !value.is_null() => return Some(value),
            Ok(_) => format!("This {role} is null, but a {ty} is required."),
            Err(error) => format!("This {role} is unsuitable: {error}."),
        };
        self.fail(Diagnostic::error(summary, detail), span);
        None
    }

    /// Evaluates without recording an error. The caller passes the result to `accept` to record it, or drops it.
    pub fn attempt(&mut self, evaluate: impl FnOnce(&mut Self) -> Value) -> Attempt {
        let earlier = self.error.take();
        let value = evaluate(self);
        Attempt { value, error: std::mem::replace(&mut self.error, earlier) }
    }

    pub fn accept(&mut self, attempt: Attempt) -> Value {
        self.error = self.error.take().or(attempt.error);
        attempt.value
    }

    /// Evaluates, and also gives what that counted against the limits and whether it failed.
    pub fn counting(&mut self, evaluate: impl FnOnce(&mut Self) -> Value) -> (Computed, bool) {
        let (steps, elements) = (self.steps, self.elements);
        let attempt = self.attempt(evaluate);
        let has_failed = attempt.error.is_some() || self.fatal.is_some();
        let (steps, elements) = (self.steps - steps, self.elements - elements);
        (Computed { value: self.accept(attempt), steps, elements }, has_failed)
    }

    /// The value of the innermost loop variable or iterator of this name.
    pub fn bound_value(&self, name: &Name) -> Option<&Value> {
        self.bound.iter().rfind(|(bound, _)| bound == name).map(|(_, value)| value)
    }

    /// Evaluates an expression. If that fails, the error is recorded and the result is `None`.
    pub fn value_if_ok(&mut self, expr: &Expr) -> Option<Value> {
        let attempt = self.attempt(|it| it.value(expr));
        let has_failed = attempt.error.is_some() || self.fatal.is_some();
        let value = self.accept(attempt);
        if has_failed { None } else { Some(value) }
    }

    pub fn fail(&mut self, error: Diagnostic, span: &Span) -> Value {
        self.error.get_or_insert_with(|| error.at(span));
        Value::dynamic()
    }

    pub fn abort(&mut self, error: Diagnostic, span: &Span) -> Value {
        self.fatal.get_or_insert_with(|| error.at(span));
        Value::dynamic()
    }

    pub fn has_aborted(&self) -> bool {
        self.fatal.is_some()
    }

    pub fn exceed(&mut self, limit: String, span: &Span) -> Value {
        let error = Diagnostic::error("Expression too large", format!("The limit is {limit}."))
            .code(Code::LimitExceeded);
        self.abort(error.hint("Look for a loop or a value that grows by mistake."), span)
    }

    pub fn count_elements(&mut self, count: usize, span: &Span) {
        self.elements += count;
        if self.elements > limits::ELEMENTS {
            self.exceed(format!("{} elements from one expression", limits::ELEMENTS), span);
        }
    }

    /// Adds to the step count, and checks the limit and for cancellation. Returns whether evaluation may continue.
    pub fn count_steps(&mut self, count: usize, span: &Span) -> bool {
        self.steps += count;
        if self.steps > limits::EXPRESSION_STEPS {
            self.exceed(format!("{} steps in one expression", limits::EXPRESSION_STEPS), span);
        }
        if self.steps - self.checked_at >= STEPS_BETWEEN_CHECKS {
            self.checked_at = self.steps;
            if self.scope.is_cancelled() {
                self.abort(Diagnostic::cancelled(), span);
            }
        }
        self.fatal.is_none()
    }

    /// Counts the size of a new string or collection as steps. Each is within its own limit, but a loop could keep
    /// millions of them.
    pub fn count_size(&mut self, value: Value, span: &Span) -> Value {
        let elements = value.items().map(<[_]>::len).or(value.fields().map(Fields::len));
        let size = value.as_str().map(|text| text.len() / 16).or(elements);
        self.count_steps(size.unwrap_or(0), span);
        value
    }

    /// Runs an evaluation over the elements of a value that has these marks. The elements are not marked themselves, so
    /// any error is redacted in case it quotes one.
    pub fn redacting_errors(
        &mut self,
        marks: Marks,
        evaluate: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let mut attempt = self.attempt(evaluate);
        if let Some(error) = &mut attempt.error {
            redact(error, marks);
        }
        self.accept(attempt)
    }
}

/// Removes an error's detail and hint if there are any marks, since they could quote a sensitive value.
pub fn redact(error: &mut Diagnostic, marks: Marks) {
    if !marks.is_empty() {
        error.detail =
            "The details are left out, as they could show part of a sensitive value.".into();
        error.hint = None;
    }
}
