//! Function calls, and the three functions that take expressions instead of values.

use super::access::type_name;
use super::evaluator::Evaluator;
use super::functions::{self, FunctionError, FunctionErrorKind};
use super::reference::Traversal;
use super::{functions_not_allowed, suggest};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::base::text::Quoted;
use crate::base::value::{Kind, Type, Value};
use crate::lang::syntax::{Call, Expr, ExprKind};

pub enum Callee<'a> {
    /// With or without `core::`.
    Core(&'a str),
    Provider {
        provider: &'a str,
        function: &'a str,
    },
}

impl<'a> Callee<'a> {
    pub fn of(name: &'a str) -> Self {
        match name.strip_prefix("provider::").and_then(|rest| rest.split_once("::")) {
            Some((provider, function)) => Self::Provider { provider, function },
            None => Self::Core(name.strip_prefix("core::").unwrap_or(name)),
        }
    }
}

impl Evaluator<'_> {
    pub fn call(&mut self, call: &Call, span: &Span) -> Value {
        let scope = self.scope;
        let Some(flavor) = scope.host().map(|host| host.flavor) else {
            return self.fail(functions_not_allowed(), span);
        };
        let name = match Callee::of(&call.name) {
            Callee::Core(name) => name,
            Callee::Provider { provider, function } => {
                return match scope.provider_function(provider, function) {
                    Ok(it) => {
                        self.apply(call, span, |values| functions::call_provider(&it, values, span))
                    }
                    Err(error) => self.fail(error, span),
                };
            }
        };
        if special_names(flavor).contains(&name) {
            return self.special(name, call, span);
        }
        if (name, flavor) == ("templatestring", Flavor::Terraform)
            && let Some(template) = call.arguments.first()
            && Traversal::of(template).name().is_none()
        {
            let detail = "templatestring takes a reference to a string that is defined elsewhere.";
            let error = Diagnostic::error("Invalid function argument", detail);
            return self.fail(error.hint("For a file, use templatefile."), &template.span);
        }
        match functions::find(name, flavor) {
            Some(function) => self.apply(call, span, |values| function.call(values, scope, span)),
            None => {
                let detail = format!("There is no function {}.", Quoted(&call.name));
                let names = [&functions::names(flavor), special_names(flavor)].concat();
                self.fail(
                    suggest(Diagnostic::error("Call to unknown function", detail), name, names),
                    span,
                )
            }
        }
    }

    fn apply(
        &mut self,
        call: &Call,
        span: &Span,
        function: impl FnOnce(Vec<Value>) -> Result<Value, FunctionError>,
    ) -> Value {
        let Some(arguments) = self.arguments(call) else { return Value::dynamic() };
        let result = function(arguments)
            .unwrap_or_else(|error| self.report_function_error(call, span, error));
        // Count the result like a tuple or object literal, so that a loop of calls can't build values without limit.
        self.count_elements(result.children().take(1).count(), span);
        result
    }

    fn report_function_error(&mut self, call: &Call, span: &Span, error: FunctionError) -> Value {
        let detail = format!("{} failed: {}.", call.name, error.message.trim_end_matches('.'));
        let argument = |index| {
            call.arguments.get(index).or(call.arguments.last()).map_or(span, |it: &Expr| &it.span)
        };
        let end = span.range().end;
        let (summary, place) = match error.kind {
            FunctionErrorKind::Limit => {
                let error = Diagnostic::error("Function call beyond planscope's limits", detail);
                return self.abort(error.code(Code::LimitExceeded), span);
            }
            FunctionErrorKind::Cancelled => return self.abort(Diagnostic::cancelled(), span),
            FunctionErrorKind::Call => ("Error in function call", span),
            FunctionErrorKind::Argument(index) => ("Invalid function argument", argument(index)),
            FunctionErrorKind::TooManyArguments(index) => {
                ("Too many function arguments", argument(index))
            }
            FunctionErrorKind::TooFewArguments => {
                ("Not enough function arguments", &span.file().span(end.saturating_sub(1)..end))
            }
        };
        let mut diagnostic = Diagnostic::error(summary, detail);
        diagnostic.in_template = error.in_template;
        self.fail(diagnostic, place)
    }

    /// Evaluates the arguments. `None` after an error, or if `...` expands an unknown, so that their number is unknown.
    fn arguments(&mut self, call: &Call) -> Option<Vec<Value>> {
        let values: Vec<_> = call.arguments.iter().map(|it| self.value_if_ok(it)).collect();
        let mut values: Vec<Value> = values.into_iter().collect::<Option<_>>()?;
        if call.expands {
            let last = values.pop()?;
            values.extend(self.expanded(&last, &call.arguments.last()?.span)?);
        }
        Some(values)
    }

    fn expanded(&mut self, value: &Value, span: &Span) -> Option<Vec<Value>> {
        if let Some(items) = value.items() {
            return Some(items.iter().map(|item| item.clone().marked(value.marks())).collect());
        }
        let what = match value.kind() {
            Kind::Unknown(Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_), _) => {
                return None;
            }
            Kind::Null(_) => "null".into(),
            _ => format!("of type {}", type_name(value)),
        };
        let detail =
            format!("The argument before ... must be a list, set or tuple, but is {what}.");
        self.fail(Diagnostic::error("Invalid expanding argument value", detail), span);
        None
    }

    fn special(&mut self, name: &str, call: &Call, span: &Span) -> Value {
        let spread;
        let arguments = match call.arguments.split_last() {
            Some((last, others)) if call.expands => {
                let values = self.value_if_ok(last).and_then(|it| self.expanded(&it, &last.span));
                let Some(values) = values else { return Value::dynamic() };
                let literal =
                    |value| Expr { kind: ExprKind::Literal(value), span: last.span.clone() };
                spread = others.iter().cloned().chain(values.into_iter().map(literal)).collect();
                &spread
            }
            _ => &call.arguments,
        };
        let wanted = match (name, &arguments[..]) {
            ("try", [_, ..]) => return self.first_success(arguments, span),
            ("can", [expr]) => return self.can(expr),
            ("convert", [value, ty]) => return self.convert(value, ty),
            ("try", _) => "at least one argument",
            ("can", _) => "one argument",
            _ => "a value and a type",
        };
        self.fail(
            Diagnostic::error("Error in function call", format!("{name} takes {wanted}.")),
            span,
        )
    }

    fn first_success(&mut self, arguments: &[Expr], span: &Span) -> Value {
        let mut errors = Vec::new();
        for argument in arguments {
            let attempt = self.attempt(|it| it.value(argument));
            match attempt.error {
                Some(error) => errors.push(error),
                None if attempt.value.is_wholly_known() => return attempt.value,
                // It could still fail once it is known, so the result is unknown (case `lang-try-can`).
                None => return Value::dynamic(),
            }
        }
        let reasons: Vec<String> = errors.iter().map(|error| format!("\n- {error}")).collect();
        let detail = format!("Every argument of try failed:{}", reasons.concat());
        self.fail(Diagnostic::error("Error in function call", detail), span)
    }

    fn can(&mut self, expr: &Expr) -> Value {
        let attempt = self.attempt(|it| it.value(expr));
        match attempt.error {
            Some(_) => false.into(),
            None if attempt.value.is_wholly_known() => true.into(),
            None => Value::unknown(Type::Bool),
        }
    }
}

fn special_names(flavor: Flavor) -> &'static [&'static str] {
    match flavor {
        Flavor::Terraform => &["try", "can", "convert"],
        Flavor::OpenTofu => &["try", "can"],
    }
}
