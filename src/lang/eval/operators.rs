use std::convert::Infallible;

use super::evaluator::{Attempt, Evaluator};
use super::result_cache::{Work, shared};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::value::{Number, Type, Value, convert};
use crate::lang::syntax::{BinaryOperator, Expr, UnaryOperator};

const OPERAND: (&str, &str) = ("Invalid operand", "operand");

impl Evaluator<'_> {
    pub fn unary(&mut self, operator: UnaryOperator, operand: &Expr) -> Value {
        let ty = if operator == UnaryOperator::Not { Type::Bool } else { Type::Number };
        let given = self.value_if_ok(operand);
        let Some(value) = given.and_then(|it| self.require(&it, &ty, OPERAND, &operand.span))
        else {
            return Value::unknown(ty);
        };
        let result = match value.as_number() {
            Some(number) => Some(number.negated().into()),
            None => value.as_bool().map(|truth| Value::from(!truth)),
        };
        // Terraform drops the marks of an unknown operand (case `lang-sensitive-unknown`).
        result.map_or_else(|| Value::unknown(ty).not_null(), |it| it.marked(value.marks()))
    }

    pub fn binary(
        &mut self,
        left: &Expr,
        operator: BinaryOperator,
        right: &Expr,
        span: &Span,
    ) -> Value {
        use BinaryOperator::*;
        let sides = [left, right];
        let mut arithmetic = |apply| self.arithmetic(sides, apply, span);
        match operator {
            Add => arithmetic(Number::checked_add),
            Subtract => arithmetic(Number::checked_sub),
            Multiply => arithmetic(Number::checked_mul),
            Divide => arithmetic(Number::checked_div),
            Remainder => arithmetic(Number::checked_rem),
            Less => self.comparison(sides, less),
            Greater => self.comparison(sides, |a, b| less(b, a)),
            LessOrEqual => self.comparison(sides, at_most),
            GreaterOrEqual => self.comparison(sides, |a, b| at_most(b, a)),
            And => self.logic(sides, false),
            Or => self.logic(sides, true),
            Equal | NotEqual => {
                let [Some(a), Some(b)] = sides.map(|side| self.value_if_ok(side)) else {
                    return Value::unknown(Type::Bool);
                };
                let compare = || Ok::<_, Infallible>(a.equals(&b));
                let Ok(same) = shared(self.scope, (span, Work::Equality), &[&a, &b], compare);
                Value::maybe(same.as_bool().map(|it| it == (operator == Equal)))
                    .marked(same.marks())
            }
        }
    }

    fn numbers(&mut self, sides: [&Expr; 2]) -> Option<(Value, Value)> {
        let [a, b] = sides.map(|side| {
            let value = self.value_if_ok(side)?;
            self.require(&value, &Type::Number, OPERAND, &side.span)
        });
        a.zip(b)
    }

    fn arithmetic(
        &mut self,
        sides: [&Expr; 2],
        apply: fn(&Number, &Number) -> Option<Number>,
        span: &Span,
    ) -> Value {
        let Some((a, b)) = self.numbers(sides) else { return Value::unknown(Type::Number) };
        let result = match a.as_number().zip(b.as_number()).map(|(a, b)| apply(a, b)) {
            Some(Some(number)) => number.into(),
            Some(None) => {
                let detail = "The result is undefined, as that of 0 / 0 is, or is out of range.";
                self.fail(Diagnostic::error("Operation failed", detail), span);
                Value::unknown(Type::Number)
            }
            None => Value::unknown(Type::Number).not_null(),
        };
        result.marked(a.marks() | b.marks())
    }

    fn comparison(&mut self, sides: [&Expr; 2], test: fn(&Value, &Value) -> Option<bool>) -> Value {
        let Some((a, b)) = self.numbers(sides) else { return Value::unknown(Type::Bool) };
        Value::maybe(test(&a, &b)).marked(a.marks() | b.marks())
    }

    /// `&&` and `||`. If either operand has the `decisive` value, false for `&&` and true for `||`, an error in the
    /// other is dropped. Both are still evaluated, since a wrong type or a mark on either one counts
    /// (case `lang-short-circuit`).
    fn logic(&mut self, sides: [&Expr; 2], decisive: bool) -> Value {
        let [left, right] = sides.map(|side| {
            let Attempt { value, error } = self.attempt(|it| it.value(side));
            match convert(&value, &Type::Bool) {
                Ok(value) => Some(Attempt { value, error }),
                Err(_) => self.require(&value, &Type::Bool, OPERAND, &side.span).and(None),
            }
        });
        let Some((left, right)) = left.zip(right) else { return Value::unknown(Type::Bool) };
        let marks = left.value.marks() | right.value.marks();
        // When checking for a decisive operand, Terraform treats null as false.
        let truth =
            |side: &Attempt| side.value.is_known().then(|| side.value.as_bool() == Some(true));
        let (answer, error) = match (truth(&left), truth(&right)) {
            (Some(truth), _) if truth == decisive => (Some(decisive), left.error),
            (_, Some(truth)) if truth == decisive => (Some(decisive), right.error),
            (None, _) => (None, left.error),
            (_, None) => (None, right.error),
            (Some(_), Some(_)) => {
                for (side, expr) in [left, right].into_iter().zip(sides) {
                    let value = self.accept(side);
                    self.require(&value, &Type::Bool, OPERAND, &expr.span);
                }
                (Some(!decisive), None)
            }
        };
        self.accept(Attempt { value: Value::maybe(answer).marked(marks), error })
    }
}

fn less(a: &Value, b: &Value) -> Option<bool> {
    if let Some((a, b)) = a.as_number().zip(b.as_number()) {
        return Some(a < b);
    }
    let is_below = |low: &Value, high: &Value| {
        low.number_bounds().1.zip(high.number_bounds().0).is_some_and(|(low, high)| low.0 < high.0)
    };
    if is_below(a, b) { Some(true) } else { is_below(b, a).then_some(false) }
}

fn at_most(a: &Value, b: &Value) -> Option<bool> {
    match (less(a, b), a.equals(b).as_bool()) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (Some(false), Some(false)) => Some(false),
        _ => None,
    }
}
