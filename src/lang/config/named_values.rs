//! `variable` and `output` blocks.

use super::reader::{BodySchema, Declaration, Layers, Reader, constant};
use super::{Output, Variable};
use crate::base::address::Name;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::lang::eval::{Lines, Referent, TypeConstraint, Written};
use crate::lang::syntax::Content;

const VARIABLE: BodySchema = BodySchema {
    arguments: &[
        "type",
        "default",
        "description",
        "nullable",
        "sensitive",
        "ephemeral",
        "deprecated",
        "const",
    ],
    blocks: &[("validation", 0)],
    only: &[("const", Flavor::Terraform)],
    newer: &[("const", Flavor::OpenTofu)],
};

const OUTPUT: BodySchema = BodySchema {
    arguments: &[
        "value",
        "type",
        "description",
        "sensitive",
        "ephemeral",
        "deprecated",
        "depends_on",
    ],
    blocks: &[("precondition", 0), ("postcondition", 0)],
    only: &[("type", Flavor::Terraform)],
    newer: &[],
};

const INVALID_DEFAULT: &str = "Invalid default value for variable";

impl Reader {
    pub fn variable(&mut self, name: Name, declaration: &Declaration) -> Variable {
        let header = declaration.base.header.clone();
        if super::call::is_meta_argument(&name, self.flavor) {
            let detail = format!("{name:?} has a meaning of its own in a module block.");
            self.error(&header, "Invalid variable name", detail);
        }
        let layers = self.layers(declaration, &VARIABLE);
        let (constraint, default, nullable) = self.type_and_default(declaration, &layers);
        let as_written =
            |expr| Some(Written { value: constant(expr).ok()?, lines: Lines::of(expr) });
        let written = layers.contents().filter_map(|it| it.attribute("default"));
        let variable = Variable {
            constraint,
            default,
            written_defaults: written.map(|it| it.expr.clone()).collect(),
            written_default: layers.last("default").and_then(as_written),
            nullable,
            description: self.last_text(&layers, "description").map(|it| it.value),
            sensitive: self.last_flag(&layers, "sensitive").unwrap_or(false),
            ephemeral: self.last_flag(&layers, "ephemeral").unwrap_or(false),
            is_const: self.last_flag(&layers, "const").unwrap_or(false),
            deprecated: self.last_text(&layers, "deprecated").map(|it| it.value),
            validations: self.base_conditions(&layers, "validation"),
            name,
            header,
        };
        self.check_variable(&variable);
        variable
    }

    /// A variable's type, default and `nullable` after overrides. The default is converted again after each override,
    /// to the type that applies at that point (case `life-override-values`).
    fn type_and_default(
        &mut self,
        declaration: &Declaration,
        layers: &Layers<'_>,
    ) -> (Option<TypeConstraint>, Option<Value>, bool) {
        let (mut constraint, mut default, mut nullable) = (None, None, true);
        for (index, (block, content)) in declaration.blocks().zip(layers.contents()).enumerate() {
            let own_type = self.constraint(content);
            let written = content.attribute("default").map(|it| &it.expr);
            let error_span = match written {
                Some(expr) if index == 0 || own_type.is_some() => &expr.span,
                _ => &block.header,
            };
            let mut value = written.and_then(|expr| self.ok_or_report(constant(expr)));
            if let Some(own) = own_type {
                value = value.map(|it| self.convert_default(it, Some(&own), true, error_span));
                constraint = Some(if index == 0 { own } else { override_type(constraint, own) });
            }
            let own_nullable = content.attribute("nullable").and_then(|it| self.flag(&it.expr));
            nullable = own_nullable.map_or(nullable, |it| it.value);
            default = value
                .or(default)
                .map(|it| self.convert_default(it, constraint.as_ref(), nullable, error_span));
        }
        (constraint, default, nullable)
    }

    fn convert_default(
        &mut self,
        value: Value,
        constraint: Option<&TypeConstraint>,
        nullable: bool,
        error_span: &Span,
    ) -> Value {
        if value.is_null() && !nullable {
            self.error(error_span, INVALID_DEFAULT, "The default is null, but nullable is false.");
            return Value::dynamic();
        }
        let Some(constraint) = constraint else { return value };
        constraint.apply(&value).unwrap_or_else(|error| {
            self.error(
                error_span,
                INVALID_DEFAULT,
                format!("It does not fit the variable's type: {error}."),
            );
            Value::dynamic()
        })
    }

    fn constraint(&mut self, content: &Content<'_>) -> Option<TypeConstraint> {
        self.ok_or_report(TypeConstraint::parse(&content.attribute("type")?.expr))
    }

    fn check_variable(&mut self, variable: &Variable) {
        for (word, is_set) in [("sensitive", variable.sensitive), ("ephemeral", variable.ephemeral)]
        {
            if is_set && variable.is_const {
                let detail = format!("A variable can't be both const and {word}.");
                self.error(&variable.header, format!("Const variable cannot be {word}"), detail);
            }
        }
        let own = Referent::Variable(variable.name.clone());
        for condition in variable.validations.iter().map(|it| &it.condition) {
            if !self.uses(condition).references.iter().any(|it| it.referent == own) {
                let detail = format!("The condition must use {own}.");
                self.error(&condition.span, "Invalid variable validation condition", detail);
            }
        }
    }

    pub fn output(
        &mut self,
        name: Name,
        declaration: &Declaration,
        is_root: bool,
    ) -> Option<Output> {
        let layers = self.layers(declaration, &OUTPUT);
        for block in layers.contents().flat_map(|content| content.blocks_of("postcondition")) {
            self.error(
                &block.header,
                "Postconditions are not allowed",
                "An output takes only preconditions.",
            );
        }
        self.required(&declaration.base, &layers.base, "value");
        let output = Output {
            name,
            value: layers.last("value")?.clone(),
            constraint: layers.contents().filter_map(|content| self.constraint(content)).last(),
            description: self.last_text(&layers, "description").map(|it| it.value),
            sensitive: self.last_flag(&layers, "sensitive").unwrap_or(false),
            ephemeral: self.last_flag(&layers, "ephemeral").unwrap_or(false),
            deprecated: self.last_text(&layers, "deprecated"),
            depends_on: self.depends_on(&layers),
            preconditions: self.base_conditions(&layers, "precondition"),
            header: declaration.base.header.clone(),
        };
        if is_root && output.ephemeral {
            let error = Diagnostic::error(
                "Ephemeral output not allowed",
                "The root module's outputs are stored.",
            );
            self.diagnostics.push(error.at(&output.header).hint("Remove ephemeral = true."));
        }
        if let Some(deprecated) = &output.deprecated
            && is_root
            && self.flavor == Flavor::Terraform
        {
            let detail = "Only an output of a child module can be deprecated.";
            self.error(&deprecated.span, "Root module output deprecated", detail);
        }
        Some(output)
    }
}

/// Terraform takes an override's type, but keeps the base's defaults for optional attributes
/// (case `core-override-ignored`).
fn override_type(base: Option<TypeConstraint>, over: TypeConstraint) -> TypeConstraint {
    let mut merged = base.unwrap_or_else(TypeConstraint::any);
    merged.ty = over.ty;
    merged
}
