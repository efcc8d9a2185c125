//! The console: evaluates what a person types in the scopes of a finished plan, and completes it.

mod complete;
mod readiness;
mod reads;
mod statement;

pub use complete::Completion;
pub use reads::needed;
pub use statement::Statement;

use crate::base::address::{InstanceKey, ModuleAddress, Target};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::SourceFile;
use crate::base::value::{Type, Value};
use crate::lang::eval::{self, suggest};
use crate::lang::syntax::{Expr, ExprKind, parse_expression};
use crate::planner::plan::{Plan, ScopeAddress};

/// The file name in the spans of what was typed.
pub const TYPED: &str = "<console>";

/// Where and when expressions are evaluated.
#[derive(Clone, Copy)]
pub struct Console<'a> {
    pub plan: &'a Plan,
    pub scope: &'a ScopeAddress,
    /// The last step of the trace whose values may be used. `None` for the finished plan.
    pub step: Option<usize>,
}

pub enum Evaluated {
    Value(Value),
    /// From `type(…)`, which only a console has.
    Type(Type),
}

impl Console<'_> {
    /// A value that the plan never worked out is an error that says so, and never "known after apply".
    pub fn evaluate(&self, text: &str) -> Result<Evaluated, Diagnostic> {
        let expr = parse(text)?;
        if let ExprKind::Call(call) = &expr.kind
            && let ("type", [argument], false) = (&*call.name, &call.arguments[..], call.expands)
        {
            return Ok(Evaluated::Type(self.value(argument)?.ty()));
        }
        self.value(&expr).map(Evaluated::Value)
    }

    fn value(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        let scopes = self.plan.scopes.as_ref().ok_or_else(|| no_values(self.plan))?;
        let sources = readiness::sources(self, expr);
        if let Some(step) = self.step {
            readiness::check_reached(self.plan, &sources, step)?;
        }
        let value = scopes.evaluate(expr, self.scope)?;
        if !value.is_wholly_known() {
            readiness::check_planned(self.plan, &sources)?;
        }
        Ok(value)
    }

    /// The HCL constant that `var.NAME = TEXT` gives a root variable, for the overrides of the next plan.
    pub fn value_to_set(&self, name: &str, text: &str) -> Result<String, Diagnostic> {
        let whole = statement::variable_of(name);
        if whole != name {
            let detail = format!("var.{whole} can be set only as a whole.");
            let hint = format!("Keep the rest with var.{whole} = merge(var.{whole}, {{ … }}).");
            return Err(Diagnostic::error("Can't set a part of a variable", detail).hint(hint));
        }
        let expr = parse(text)?;
        // A plan that lacks a required variable has no inputs, and setting that variable is how to mend it.
        let Some(inputs) = &self.plan.inputs else { return Ok(eval::constant(&expr)?.to_string()) };
        let declared = &inputs.config.module.variables;
        let Some(variable) = declared.get(name) else {
            let detail =
                format!("Only a root variable can be set, and the root module has no {name:?}.");
            let error = Diagnostic::error("Value for undeclared variable", detail);
            return Err(suggest(error, name, declared.keys()));
        };
        let invalid =
            |detail: String| Diagnostic::error("Invalid value for input variable", detail);
        let value = eval::constant(&expr).or_else(|_| self.value(&expr))?;
        if !value.is_wholly_known() {
            return Err(invalid("The value is not known until after apply.".into()));
        }
        if !value.deep_marks().is_empty() && !variable.sensitive && !variable.ephemeral {
            return Err(invalid(format!("The value is sensitive, and var.{name} is not.")));
        }
        if let Some(constraint) = &variable.constraint {
            constraint.apply(&value).map_err(|error| {
                invalid(format!("The value doesn't suit the type of var.{name}: {error}."))
            })?;
        }
        Ok(value.deeply_unmarked().to_string())
    }
}

/// The scope that an address names: a module instance or a resource instance of the plan. Empty text is the root.
pub fn scope_at(plan: &Plan, text: &str) -> Result<ScopeAddress, Diagnostic> {
    let scope = match text.trim() {
        "" => ScopeAddress::Module(ModuleAddress::root()),
        text => match text.parse::<Target>() {
            Ok(Target::Module(module)) => ScopeAddress::Module(module),
            Ok(Target::Resource(it)) => ScopeAddress::Instance(it.instance(InstanceKey::None)),
            Ok(Target::Instance(instance)) => ScopeAddress::Instance(instance),
            Err(error) => {
                let detail = format!("{text} is no module or resource instance: {error}.");
                return Err(Diagnostic::error("Invalid address", detail));
            }
        },
    };
    let scopes = plan.scopes.as_ref().ok_or_else(|| no_values(plan))?;
    let Err(mut error) = scopes.evaluate(&parse("null")?, &scope) else { return Ok(scope) };
    let all = complete::addresses(plan);
    error = match all.iter().find(|it| it.starts_with(&format!("{}[", text.trim()))) {
        Some(keyed) => error.hint(format!("Give a key too, as in {keyed}.")),
        None => suggest(error, text.trim(), all),
    };
    Err(error)
}

/// Whether the root variable's value must not be shown, even as it was typed.
pub fn is_secret_variable(plan: &Plan, name: &str) -> bool {
    plan.variables.get(statement::variable_of(name)).is_some_and(|it| !it.deep_marks().is_empty())
}

fn parse(text: &str) -> Result<Expr, Diagnostic> {
    parse_expression(&SourceFile::new(TYPED, text))
}

fn no_values(plan: &Plan) -> Diagnostic {
    let detail = match plan.diagnostics.iter().find(|it| it.is_error()) {
        Some(error) => format!("The plan failed before it evaluated anything: {}.", error.summary),
        None => "A stored plan holds results only. Use the workspace, or a recording of it.".into(),
    };
    Diagnostic::error("Nothing to evaluate in", detail)
}
