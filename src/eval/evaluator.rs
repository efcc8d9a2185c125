//! The state of one evaluation, and the simple kinds of expression.

use super::Scope;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind};
use crate::value::{Kind, Marks, Name, Type, Value, convert};

/// An expression that fails still gives a value, with unknowns in place of the failed parts.
/// The language needs it: the type of a conditional depends on the arm not taken, errors and all.
pub struct Evaluator<'a> {
    pub scope: &'a dyn Scope,
    /// Loop variables and iterators, innermost last.
    pub bound: Vec<(Name, Value)>,
    /// The element of each splat under way.
    pub splat_items: Vec<Value>,
    /// The first error of what is being evaluated.
    pub error: Option<Diagnostic>,
    /// An error that `try` or an arm not taken must not hide: a bad reference, or a limit that Terraform lacks.
    fatal: Option<Diagnostic>,
    turns: usize,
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
        Self { scope, bound, splat_items, error: None, fatal: None, turns: 0, elements: 0 }
    }

    /// Evaluates a whole expression, with limits of its own.
    pub fn result(&mut self, expr: &Expr) -> Result<Value, Diagnostic> {
        (self.turns, self.elements) = (0, 0);
        let Attempt { value, error } = self.attempt(|it| it.value(expr));
        // Only building can make a value larger, and a plain reference must not cost a walk.
        if self.elements > 0 && !fits(&value, limits::NESTING, &mut { limits::VALUE_PARTS }) {
            let (levels, parts) = (limits::NESTING, limits::VALUE_PARTS);
            self.exceed(format!("{levels} levels or {parts} parts in a value"), &expr.span);
        }
        self.fatal.take().or(error).map_or(Ok(value), Err)
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        let span = &expr.span;
        match &expr.kind {
            _ if self.fatal.is_some() => Value::dynamic(),
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Template(parts) => self.template(parts, span),
            ExprKind::Wrapped(inner) => self.value(inner),
            ExprKind::Tuple(items) => {
                self.count_elements(items.len(), span);
                Value::tuple(items.iter().map(|item| self.value(item)))
            }
            ExprKind::Object(entries) => self.object(entries, span),
            ExprKind::Variable(_) | ExprKind::Attribute(..) | ExprKind::Index(..) => {
                self.chain(expr)
            }
            ExprKind::Splat { source, each } => self.splat(source, each),
            ExprKind::SplatItem => self.splat_items.last().cloned().unwrap_or_else(Value::dynamic),
            ExprKind::Call(call) => self.call(call, span),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Binary(left, operator, right) => self.binary(left, *operator, right, span),
            ExprKind::Conditional { condition, then, otherwise } => {
                let arms = [then, otherwise].map(|arm| self.attempt(|it| it.value(arm)));
                self.conditional(condition, arms, [&then.span, &otherwise.span])
            }
            ExprKind::For(it) => self.for_expression(it),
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
        known.map_or_else(Value::dynamic, Value::object).marked(marks)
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

    /// Converts a value that must not be null, or fails with this summary and this word for the value.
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

    /// Holds back any error, for the caller to keep or drop.
    pub fn attempt(&mut self, evaluate: impl FnOnce(&mut Self) -> Value) -> Attempt {
        let earlier = self.error.take();
        let value = evaluate(self);
        Attempt { value, error: std::mem::replace(&mut self.error, earlier) }
    }

    pub fn keep(&mut self, attempt: Attempt) -> Value {
        self.error = self.error.take().or(attempt.error);
        attempt.value
    }

    /// The value, unless evaluating it failed.
    pub fn sound_value(&mut self, expr: &Expr) -> Option<Value> {
        let attempt = self.attempt(|it| it.value(expr));
        let is_sound = attempt.error.is_none() && self.fatal.is_none();
        Some(self.keep(attempt)).filter(|_| is_sound)
    }

    pub fn fail(&mut self, error: Diagnostic, span: &Span) -> Value {
        self.error.get_or_insert_with(|| error.at(span));
        Value::dynamic()
    }

    pub fn abort(&mut self, error: Diagnostic, span: &Span) -> Value {
        self.fatal.get_or_insert_with(|| error.at(span));
        Value::dynamic()
    }

    pub fn exceed(&mut self, limit: String, span: &Span) -> Value {
        let error = Diagnostic::error("Expression too large", format!("The limit is {limit}."));
        self.abort(error.hint("Look for a loop or a value that grows by mistake."), span)
    }

    pub fn count_elements(&mut self, count: usize, span: &Span) {
        self.elements += count;
        if self.elements > limits::ELEMENTS {
            self.exceed(format!("{} elements from one expression", limits::ELEMENTS), span);
        }
    }

    /// Whether a loop may take another turn.
    pub fn count_turn(&mut self, span: &Span) -> bool {
        self.turns += 1;
        if self.turns > limits::LOOP_TURNS {
            self.exceed(
                format!("{} turns of the loops in one expression", limits::LOOP_TURNS),
                span,
            );
        }
        self.fatal.is_none()
    }
}

fn fits(value: &Value, levels: usize, parts: &mut usize) -> bool {
    value.children().all(|child| {
        *parts = parts.saturating_sub(1);
        levels > 0 && *parts > 0 && fits(child, levels - 1, parts)
    })
}

/// The parts of a marked collection carry no marks of their own, so an error about one could quote it.
pub fn withhold(error: &mut Diagnostic, marks: Marks) {
    if !marks.is_empty() {
        error.detail =
            "The details are left out, as they could show part of a sensitive value.".into();
        error.hint = None;
    }
}
