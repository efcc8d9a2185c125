//! The `convert` function. It refuses more than a variable of the same type does (case `fn-convert-refusals`).

use super::TypeConstraint;
use super::evaluator::Evaluator;
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, PathError, Step, Type, Value, convert};
use crate::lang::syntax::Expr;

impl Evaluator<'_> {
    pub fn convert(&mut self, expr: &Expr, ty: &Expr) -> Value {
        let Some(value) = self.value_if_ok(expr) else { return Value::dynamic() };
        let converted = TypeConstraint::parse_strictly(ty).and_then(|constraint| {
            apply(&constraint, &value).map_err(|error| {
                Diagnostic::error("Invalid function argument", format!("convert failed: {error}."))
            })
        });
        let converted = converted.unwrap_or_else(|error| self.fail(error, &expr.span));
        converted.deeply_unmarked().marked(value.deep_marks())
    }
}

fn apply(constraint: &TypeConstraint, value: &Value) -> Result<Value, PathError> {
    if !value.is_known() {
        return Ok(constraint.unknown());
    }
    // Terraform finds the result's type by converting without the defaults, so that must succeed too.
    convert(value, &constraint.ty)?;
    if keeps_wrong_type(value, &constraint.ty) {
        return Err(PathError::new(
            "a null or unknown part can't be given the type that is asked for",
        ));
    }
    constraint.apply(value)
}

/// Whether Terraform's conversion would leave some part with another type than the one asked for, which the function
/// then refuses. It does so to a set of unknown length that becomes a list, and to a null or unknown map that becomes
/// an object with an object or tuple inside.
fn keeps_wrong_type(value: &Value, to: &Type) -> bool {
    match (value.kind(), to) {
        (Kind::Set(from, _), Type::List(element)) if value.has_unknown_length() => {
            !from.conforms_to(&element.without_optional())
        }
        (Kind::Null(Type::Map(from)) | Kind::Unknown(Type::Map(from), _), Type::Object(_)) => {
            from.is_primitive()
                && to.members().any(|it| matches!(it, Type::Object(_) | Type::Tuple(_)))
        }
        _ => value.steps().any(|(step, child)| {
            let wanted = match (to, &step) {
                (Type::Tuple(types), Step::Index(index)) => types.get(*index),
                (Type::Object(_), _) => step.name().and_then(|name| to.member(name)),
                _ => to.element().map(|it| &**it),
            };
            wanted.is_some_and(|wanted| keeps_wrong_type(child, wanted))
        }),
    }
}
