mod bodies;
mod constraints;
mod expressions;
mod references;

use std::collections::BTreeMap;

use super::{ProviderFunction, Reference, Referent, Scope, constant, evaluate};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Host;
use crate::base::source::SourceFile;
use crate::base::value::{Kind, Marks, Type, Value};
use crate::lang::syntax::{Expr, parse_expression};

/// Every sensitive value in the scope holds this text.
const SECRET: &str = "hunter2";

/// A scope with unknown variables named for their types, and a few sensitive ones.
struct Variables {
    values: BTreeMap<&'static str, Value>,
    host: Host,
}

impl Variables {
    fn new() -> Self {
        let secret = |text| constant(&expr(text)).unwrap().marked(Marks::SENSITIVE);
        let values = [
            ("any", Value::dynamic()),
            ("string", Value::unknown(Type::String)),
            ("number", Value::unknown(Type::Number)),
            ("bool", Value::unknown(Type::Bool)),
            ("list", Value::unknown(Type::list(Type::String))),
            ("object", Value::unknown(Type::object([("port", Type::Number)]))),
            ("secret", secret(r#""hunter2""#)),
            ("secrets", secret(r#"["hunter2", "hunter2"]"#)),
            ("secret_rows", secret("[{ hunter2 = 1 }]")),
            ("secret_truth", secret("true")),
        ];
        Self { values: values.into(), host: Host::in_memory([]) }
    }
}

impl Scope for Variables {
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let found = match &reference.referent {
            Referent::Variable(name) => self.values.get(&**name).cloned(),
            _ => None,
        };
        found.ok_or_else(|| Diagnostic::error("Undeclared", reference.referent.to_string()))
    }

    fn host(&self) -> Option<&Host> {
        Some(&self.host)
    }

    fn provider_function(&self, name: &str, _: &str) -> Result<ProviderFunction<'_>, Diagnostic> {
        Err(Diagnostic::error("Unknown provider", name))
    }
}

fn expr(text: &str) -> Expr {
    parse_expression(&SourceFile::new("test.tf", text)).unwrap()
}

fn run(text: &str) -> Result<Value, Diagnostic> {
    evaluate(&expr(text), &Variables::new())
}

/// Each row is an input and its [`outline`], or `error: ` and the summary. All the rows that differ are reported.
#[track_caller]
fn check_with(rows: &[(&str, &str)], run: impl Fn(&str) -> Result<Value, Diagnostic>) {
    let wrong = rows.iter().filter_map(|(input, wanted)| {
        let got = run(input).map_or_else(|it| format!("error: {}", it.summary), |it| outline(&it));
        (got != *wanted).then(|| format!("\n{input}\n  wanted {wanted}\n  got    {got}"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// A value with its kinds of collection, `?` before the type of an unknown, and `!` before a sensitive part.
fn outline(value: &Value) -> String {
    let children = value.steps().map(|(step, child)| match step.name() {
        Some(name) => format!("{name} = {}", outline(child)),
        None => outline(child),
    });
    let inside = children.collect::<Vec<_>>().join(", ");
    let text = match value.kind() {
        Kind::Unknown(ty, _) => format!("?{ty}"),
        Kind::List(..) => format!("list[{inside}]"),
        Kind::Set(..) => format!("set[{inside}]"),
        Kind::Tuple(_) => format!("[{inside}]"),
        Kind::Map(..) => format!("map{{{inside}}}"),
        Kind::Object(_) => format!("{{{inside}}}"),
        _ => value.clone().unmarked().to_string(),
    };
    if value.marks().sensitive { format!("!{text}") } else { text }
}
