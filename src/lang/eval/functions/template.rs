//! `templatefile` and `templatestring`.

use super::Result;
use super::arguments::Arguments;
use super::error::{FunctionError, FunctionErrorKind, bad_argument, beyond_limit, failure};
use super::file::read_text;
use super::signature::Returns::Computed;
use super::signature::{ANY, Function, STRING};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::{Flavor, Host};
use crate::base::limits;
use crate::base::source::SourceFile;
use crate::base::value::{Name, Type, Value, convert};
use crate::lang::eval::{ProviderFunction, Reference, Scope, evaluate_template};
use crate::lang::syntax::{is_identifier, parse_template};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("templatefile", [STRING, ANY], Type::Dynamic, |it| {
            render(it, Some(it.text(0)), read_text(it)?)
        }),
        Function::new(
            "templatestring",
            [ANY, ANY],
            Computed(|it| Ok(it.if_typed(Type::String))),
            |it| {
                let template = it[0].as_str().ok_or_else(|| it.wrong_type(0, "a string"))?;
                convert(&render(it, None, template.into())?, &Type::String).map_err(|error| {
                    failure(format!("the template's result is unsuitable: {error}"))
                })
            },
        )
        .only_in(Flavor::Terraform),
        Function::new("templatestring", [STRING, ANY], Type::Dynamic, |it| {
            render(it, None, it.text(0).into())
        })
        .only_in(Flavor::OpenTofu),
    ]
}

/// The template that a call is in.
#[derive(Clone, Copy)]
pub struct EnclosingTemplate {
    pub is_file: bool,
    depth: usize,
}

fn render(arguments: &Arguments, path: Option<&str>, text: String) -> Result {
    let depth = arguments.scope.enclosing_template().map_or(0, |it| it.depth) + 1;
    if depth > 1 && arguments.host()?.flavor == Flavor::Terraform {
        return Err(failure("a template cannot render another template"));
    }
    if depth > limits::TEMPLATE_DEPTH {
        let limit = limits::TEMPLATE_DEPTH;
        return Err(beyond_limit(format!("templates are nested more than {limit} deep")));
    }
    let variables: Vec<(Name, Value)> = arguments.fields(1)?.cloned().collect();
    if let Some((name, _)) = variables.iter().find(|(name, _)| !is_identifier(name)) {
        let name = arguments.quote(name);
        return Err(bad_argument(1, format!("{name} cannot be the name of a variable")));
    }
    let template = EnclosingTemplate { is_file: path.is_some(), depth };
    let scope = TemplateScope { outer: arguments.scope, template };
    let result = parse_template(&SourceFile::new(path.unwrap_or("template"), text))
        .and_then(|parsed| evaluate_template(&parsed, &variables, &scope))
        .map_err(|error| {
            let own =
                path.zip(error.span.as_ref()).map(|(path, span)| (path.to_owned(), span.line()));
            FunctionError {
                in_template: error.in_template.clone().or(own),
                ..template_error(arguments, &error)
            }
        })?;
    if result.is_null() { Err(failure("the template's result is null")) } else { Ok(result) }
}

fn template_error(arguments: &Arguments, error: &Diagnostic) -> FunctionError {
    let hint = error.hint.iter().map(|hint| format!(" {hint}")).collect::<String>();
    let line = error.span.as_ref().map_or(1, |span| span.line());
    let message = if arguments.marks.is_empty() {
        format!("{error}{hint}")
    } else {
        format!("line {line} of the template: {}; {}", error.summary, arguments.reason(""))
    };
    match error.code {
        Code::Cancelled => FunctionError::new(FunctionErrorKind::Cancelled, message),
        Code::LimitExceeded => beyond_limit(message),
        Code::UnknownTemplateVariable => bad_argument(1, message),
        _ => failure(message),
    }
}

struct TemplateScope<'a> {
    outer: &'a dyn Scope,
    template: EnclosingTemplate,
}

impl Scope for TemplateScope<'_> {
    fn lookup(&self, reference: &Reference) -> std::result::Result<Value, Diagnostic> {
        self.outer.lookup(reference)
    }

    fn host(&self) -> Option<&Host> {
        self.outer.host()
    }

    fn provider_function(
        &self,
        provider: &str,
        function: &str,
    ) -> std::result::Result<ProviderFunction<'_>, Diagnostic> {
        self.outer.provider_function(provider, function)
    }

    fn is_cancelled(&self) -> bool {
        self.outer.is_cancelled()
    }

    fn enclosing_template(&self) -> Option<EnclosingTemplate> {
        Some(self.template)
    }
}

#[cfg(test)]
mod tests {
    use crate::base::host::Flavor;
    use crate::lang::eval::functions::testing::World;

    const FILES: &[(&str, &str)] = &[
        ("one", "${a}"),
        ("saved", "\u{feff}%{ for it in a ~}\r\n${upper(it)}\r\n%{ endfor ~}\r\n"),
        ("outer", "<${templatefile(\"one\", { a = 1 })}>"),
        ("endless", "${try(templatefile(\"endless\", {}), 1)}${templatefile(\"endless\", {})}"),
    ];

    #[test]
    fn files() {
        World::of(Flavor::Terraform, FILES).check(
            r#"
            templatefile("one", { a = [1] }) => [1]
            templatefile("saved", tomap({ a = ["x", "y"] })) => "X\r\nY\r\n"
            templatefile("one", { a = 1, b = sensitive(2) }) => sensitive(1)
            templatefile("one", { a = var.number }) => ? number
            templatefile("one", {}) => ! one:1: Unknown variable
            templatefile("one", { a = 1, "b c" = 2 }) => ! "b c" cannot be the name
            templatefile("one", { a = null }) => ! is null
            templatefile("outer", {}) => ! cannot render another
            "#,
        );
    }

    #[test]
    fn terraform_takes_a_string_only_by_reference() {
        World::of(Flavor::Terraform, FILES).check(
            r#"
            [for it in [["$${a}"]] : templatestring(it[1 - 1], { a = 1 })] => ["1"]
            [for it in ["$${a}"] : templatestring(it, { a = [1] })] => ! unsuitable
            [for it in ["$${file(\"one\")}"] : templatestring(it, {})] => ! cannot use files
            templatestring("$${a}", { a = 1 }) => ! a reference
            can(templatestring(file("one"), { a = 1 })) => false
            "#,
        );
    }

    #[test]
    fn opentofu_nests_templates_to_a_limit() {
        World::of(Flavor::OpenTofu, FILES).check(
            r#"
            templatefile("outer", {}) => "<1>"
            templatestring(file("one"), { a = [1] }) => [1]
            templatefile("endless", {}) => ! nested more than
            "#,
        );
    }
}
