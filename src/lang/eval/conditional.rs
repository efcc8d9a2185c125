use std::convert::Infallible;

use super::access::type_name;
use super::evaluator::{Attempt, Evaluator};
use super::result_cache::{Work, shared};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::value::{Kind, PathError, Refinement, Type, Value, convert, unify};
use crate::lang::syntax::Expr;

const INCONSISTENT: &str = "Inconsistent conditional result types";

impl Evaluator<'_> {
    /// Picks one of two arms that are already evaluated. Both contribute to the result's type and marks, but only the
    /// chosen arm's error is reported (case `lang-conditionals`).
    pub fn conditional(
        &mut self,
        condition: &Expr,
        arms: [Attempt; 2],
        spans: [&Span; 2],
    ) -> Value {
        let [then, otherwise] = arms;
        let (scope, site) = (self.scope, |work| (&condition.span, work));
        let (a, b) = (&then.value, &otherwise.value);
        let typed = || result_type(a, b).map(Value::unknown).ok_or(());
        let Ok(ty) = shared(scope, site(Work::ResultType), &[a, b], typed).map(|it| it.ty()) else {
            let detail = match (type_name(a), type_name(b)) {
                (a, b) if a == b => {
                    format!("Each result is a {a}, but their parts have no type in common.")
                }
                (a, b) => format!("The results have no type in common: {a} if true, {b} if false."),
            };
            return self.fail(Diagnostic::error(INCONSISTENT, detail), &spans[0].to(spans[1]));
        };
        let Some(given) = self.value_if_ok(condition) else { return Value::unknown(ty) };
        let marks = given.marks() | a.marks() | b.marks();
        if !given.is_known() {
            let either = || Ok::<_, Infallible>(unknown_result(ty, a, b));
            let Ok(result) = shared(scope, site(Work::Choice), &[a, b], either);
            return result.marked(marks);
        }
        let summary = if given.is_null() { "Null condition" } else { "Incorrect condition type" };
        let truth = self.require(&given, &Type::Bool, (summary, "condition"), &condition.span);
        let Some(truth) = truth.and_then(|it| it.as_bool()) else { return Value::unknown(ty) };
        let choose = || converted_arm(if truth { a } else { b }, [a, b], &ty);
        let converted = shared(scope, site(Work::Choice), &[a, b, &truth.into()], choose);
        let (taken, span) = if truth { (then, spans[0]) } else { (otherwise, spans[1]) };
        self.accept(taken);
        let result = converted.unwrap_or_else(|error| {
            let detail = format!("This result does not fit the type of the other: {error}.");
            self.fail(Diagnostic::error(INCONSISTENT, detail), span);
            Value::unknown(ty)
        });
        result.marked(marks)
    }
}

fn converted_arm(taken: &Value, arms: [&Value; 2], ty: &Type) -> Result<Value, PathError> {
    let is_beside_untyped = ty.element().is_some_and(|it| **it == Type::Dynamic)
        && arms.iter().any(|arm| arm.ty() == *ty);
    if is_beside_untyped && has_mixed_types(taken) {
        return Err(PathError::new("all elements must have the same type"));
    }
    convert(taken, ty)
}

/// Whether the children differ in type. If the other arm is a list or map of `any`, Terraform fails rather than unify
/// them (case `lang-empty-of-any`).
fn has_mixed_types(value: &Value) -> bool {
    let mut types = value.children().map(Value::ty).filter(|ty| *ty != Type::Dynamic);
    types.next().is_some_and(|first| types.any(|ty| ty != first))
}

fn result_type(a: &Value, b: &Value) -> Option<Type> {
    match (a.kind(), b.kind()) {
        (Kind::Null(Type::Dynamic), _) => Some(b.ty()),
        (_, Kind::Null(Type::Dynamic)) => Some(a.ty()),
        (Kind::Unknown(Type::Dynamic, _), _) | (_, Kind::Unknown(Type::Dynamic, _)) => {
            Some(Type::Dynamic)
        }
        _ => unify(&[a.ty(), b.ty()]),
    }
}

/// The result when the condition is unknown: an unknown, refined by what holds for both arms (case `lang-refinements`).
fn unknown_result(ty: Type, a: &Value, b: &Value) -> Value {
    if a.is_null() && b.is_null() {
        return Value::null(ty);
    }
    let not_null = a.is_surely_not_null() && b.is_surely_not_null();
    let mut refinement = Refinement { not_null, ..Refinement::default() };
    if ty == Type::Number {
        let (a, b) = (a.number_bounds(), b.number_bounds());
        // Of two equal bounds, the inclusive one is the looser.
        refinement.lower =
            a.0.zip(b.0).map(|(a, b)| if (&a.0, !a.1) < (&b.0, !b.1) { a } else { b });
        refinement.upper = a.1.zip(b.1).map(|(a, b)| a.max(b));
    } else if ty.element().is_some() && a.ty() == b.ty() {
        let (a, b) = (length_bounds(a), length_bounds(b));
        refinement.min_length = a.0.min(b.0);
        refinement.max_length = a.1.zip(b.1).map(|(a, b)| a.max(b));
    }
    Value::refined(ty, refinement)
}

fn length_bounds(value: &Value) -> (usize, Option<usize>) {
    match (value.length_range(), value.refinement()) {
        (Some((fewest, most)), _) => (fewest, Some(most)),
        (_, Some(refinement)) => (refinement.min_length, refinement.max_length),
        _ => (0, None),
    }
}
