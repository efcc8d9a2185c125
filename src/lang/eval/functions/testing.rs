//! Runs tables of expressions. The expected values are Terraform's.

use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Flavor, Host};
use crate::base::schema::{Function, Parameter};
use crate::base::source::SourceFile;
use crate::base::value::{Marks, Type, Value};
use crate::lang::eval::{ProviderFunction, Reference, Scope, evaluate};
use crate::lang::syntax::parse_expression;

/// A scope in which `var.string`, `var.number`, `var.bool`, `var.list`, `var.map` and `var.any` are unknown.
pub struct World(pub Host);

impl Scope for World {
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        Ok(match reference.referent.to_string().as_str() {
            "var.string" => Value::unknown(Type::String),
            "var.number" => Value::unknown(Type::Number),
            "var.bool" => Value::unknown(Type::Bool),
            "var.list" => Value::unknown(Type::list(Type::String)),
            "var.map" => Value::unknown(Type::map(Type::String)),
            "var.any" => Value::dynamic(),
            "var.ephemeral" => Value::string("brief").marked(Marks::EPHEMERAL),
            other => return Err(Diagnostic::error("Undeclared", other)),
        })
    }

    fn host(&self) -> Option<&Host> {
        Some(&self.0)
    }

    fn provider_function(&self, _: &str, name: &str) -> Result<ProviderFunction<'_>, Diagnostic> {
        let name = name.to_owned();
        let (allows_null, allows_unknown) = (true, name != "decode_tfvars");
        let ty = if allows_unknown { Type::Dynamic } else { Type::String };
        let parameters = vec![Parameter { name: "value".into(), ty, allows_null, allows_unknown }];
        let signature = Function { parameters, variadic: None, returns: Type::Dynamic }.into();
        Ok(ProviderFunction {
            signature,
            call: Box::new(move |it| super::call_terraform(&name, &it)),
        })
    }
}

impl World {
    pub fn of(flavor: Flavor, files: &[(&str, &str)]) -> Self {
        Self(Host { flavor, ..Host::in_memory(files.iter().copied()) })
    }

    pub fn evaluate(&self, text: &str) -> Result<Value, Diagnostic> {
        evaluate(&parse_expression(&SourceFile::new("test.tf", text))?, self)
    }

    /// Each line is `CALL => VALUE` with the same type and marks, `CALL => ? TYPE` for an unknown,
    /// or `CALL => ! WORDS` for an error that has those words.
    #[track_caller]
    pub fn check(&self, table: &str) {
        let lines = table.lines().map(str::trim).filter(|line| !line.is_empty());
        let faults: Vec<String> = lines.filter_map(|line| self.kind(line)).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    fn kind(&self, line: &str) -> Option<String> {
        let (call, wanted) = line.rsplit_once(" => ").expect("a line has an arrow");
        let result = self.evaluate(call);
        let agrees = match (&result, wanted.split_at_checked(2)) {
            (Err(error), Some(("! ", words))) => error.to_string().contains(words),
            (Ok(value), Some(("? ", ty))) => !value.is_known() && value.ty().to_string() == ty,
            (Ok(value), _) => self.evaluate(wanted).is_ok_and(|wanted| wanted == *value),
            (Err(_), _) => false,
        };
        let shown = |value: Value| format!("{} of type {}", value.deeply_unmarked(), value.ty());
        (!agrees)
            .then(|| format!("{line}\n    but {}", result.map_or_else(|e| e.to_string(), shown)))
    }
}

#[track_caller]
pub fn check(table: &str) {
    World::of(Flavor::Terraform, &[]).check(table);
}
