//! Values for the root module's variables: the environment, variable files and flags.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::files::{Parsed, unreadable};
use super::reader::{Reader, constant};
use super::{Assignment, InputValue, Module, OverriddenValue, Variable};
use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::host::{EntryKind, Host};
use crate::base::source::SourceFile;
use crate::base::value::Value;
use crate::lang::eval::{self, Lines};
use crate::lang::syntax::{self, Expr};

/// Collects the values given for the root module's variables, before conversion and defaults.
///
/// Later sources win: the environment, `terraform.tfvars`, `*.auto.tfvars` by name, then `-var` and `-var-file` in
/// order (case `lang-variable-precedence`). A required variable without a value is an error.
pub fn root_values(
    root: &Module,
    assignments: &[Assignment],
    host: &Host,
) -> (BTreeMap<Name, InputValue>, Diagnostics) {
    let mut inputs =
        Inputs { root, host, given: BTreeMap::new(), reader: Reader::new(host.flavor) };
    let (environment, flags): (Vec<_>, Vec<_>) =
        assignments.iter().partition(|it| matches!(it, Assignment::Environment { .. }));
    let automatic = automatic_files(host);
    for assignment in environment.into_iter().chain(&automatic).chain(flags) {
        inputs.add(assignment);
    }

    let Inputs { given, mut reader, .. } = inputs;
    // A file that can't be read may well hold the missing values.
    let all_read = !has_errors(&reader.diagnostics);
    let mut values = BTreeMap::new();
    for (name, variable) in &root.variables {
        match given.get(name) {
            Some(given) => {
                let value = strongest(given, variable).and_then(|it| reader.ok_or_report(it));
                values.extend(value.map(|it| (name.clone(), it)));
            }
            None if variable.default.is_none() && all_read => {
                reader.diagnostics.push(missing(variable))
            }
            None => {}
        }
    }
    (values, reader.diagnostics)
}

/// Values that are already known, with the overrides among the assignments on top.
pub fn with_overrides(
    root: &Module,
    known: &BTreeMap<Name, InputValue>,
    assignments: &[Assignment],
    host: &Host,
) -> (BTreeMap<Name, InputValue>, Diagnostics) {
    let mut inputs =
        Inputs { root, host, given: BTreeMap::new(), reader: Reader::new(host.flavor) };
    for assignment in assignments.iter().filter(|it| matches!(it, Assignment::Override { .. })) {
        inputs.add(assignment);
    }
    let mut values = known.clone();
    for (name, variable) in &root.variables {
        if let Some(given) = inputs.given.get(name)
            && let Some(value) = strongest(given, variable)
            && let Some(mut value) = inputs.reader.ok_or_report(value)
        {
            if let Some(InputValue { value: earlier, origin, lines, overridden, .. }) =
                values.remove(name)
            {
                let lines = lines.map(Arc::unwrap_or_clone);
                value.overridden.push(OverriddenValue { origin, lines, value: Some(earlier) });
                value.overridden.extend(overridden);
            }
            values.insert(name.clone(), value);
        }
    }
    (values, inputs.reader.diagnostics)
}

pub(super) fn missing(Variable { name, header, .. }: &Variable) -> Diagnostic {
    let detail = format!("The variable {name:?} has no default, and nothing sets it.");
    Diagnostic::error("No value for required variable", detail)
        .at(header)
        .hint(format!("Set it with -var, -var-file or TF_VAR_{name}."))
}

/// The variable files that are loaded without a flag, lowest precedence first.
fn automatic_files(host: &Host) -> Vec<Assignment> {
    let entries = host.files.list(Path::new(".")).unwrap_or_default();
    let names = entries.iter().filter(|it| it.kind != EntryKind::Directory).map(|it| &it.name);
    let native = |name: &str| name.strip_suffix(".json").unwrap_or(name).to_owned();
    let default = names.clone().filter(|name| native(name) == "terraform.tfvars");
    let auto = names.filter(|name| native(name).ends_with(".auto.tfvars"));
    default.chain(auto).map(|name| Assignment::File(name.into())).collect()
}

struct Inputs<'a> {
    root: &'a Module,
    host: &'a Host,
    /// Each variable's values, weakest first. They are unevaluated, so that an error in one that loses is never reported.
    given: BTreeMap<Name, Vec<Given>>,
    reader: Reader,
}

enum Given {
    Text { text: String, origin: String },
    InFile(Expr),
    Override(String),
}

impl Inputs<'_> {
    fn add(&mut self, assignment: &Assignment) {
        let (name, text, origin) = match assignment {
            Assignment::File(path) => return self.add_file(path),
            Assignment::Override { name, text } => return self.add_override(name, text),
            Assignment::Environment { name, text } => (name, text, format!("TF_VAR_{name}")),
            Assignment::Flag { name, .. } if !self.root.variables.contains_key(&**name) => {
                let detail =
                    format!("-var sets {name:?}, but the root module has no such variable.");
                let error = Diagnostic::error("Value for undeclared variable", detail);
                return self.reader.diagnostics.push(self.with_hint(error, name));
            }
            Assignment::Flag { name, text } => (name, text, "-var".to_owned()),
        };
        let given = Given::Text { text: text.clone(), origin };
        self.given.entry(name.as_str().into()).or_default().push(given);
    }

    fn add_override(&mut self, name: &str, text: &str) {
        if !self.root.variables.contains_key(name) {
            let detail =
                format!("The console sets {name:?}, but the root module has no such variable.");
            let error = Diagnostic::error("Value for undeclared variable", detail);
            self.reader.diagnostics.push(error.hint(format!("Type `unset var.{name}` there.")));
        }
        self.given.entry(name.into()).or_default().push(Given::Override(text.into()));
    }

    fn add_file(&mut self, path: &Path) {
        let file = path.to_string_lossy();
        let bytes = self.host.files.read(path).map_err(|error| unreadable(&file, &error));
        let Some(parsed) = self.reader.ok_or_report(bytes).map(|it| Parsed::new(&file, it)) else {
            return;
        };
        self.reader.diagnostics.extend(parsed.warning());
        let Some(body) = self.reader.ok_or_report(parsed.body) else { return };
        if let Some(block) = body.loose_content().blocks_of("variable").next() {
            let detail = "A variable file only sets values, as name = value. Declare variables in a .tf file.";
            return self.reader.error(
                &block.header,
                "Variable declaration in .tfvars file",
                detail,
            );
        }
        for (name, attribute) in self.reader.arguments(&body) {
            if !self.root.variables.contains_key(&name) {
                // Without a span, since the excerpt would show a value that nothing marks as sensitive.
                let detail = format!(
                    "{} sets {name:?}, but the root module has no such variable.",
                    attribute.span
                );
                let warning = Diagnostic::warning("Value for undeclared variable", detail);
                self.reader.diagnostics.push(self.with_hint(warning, &name));
            }
            self.given.entry(name).or_default().push(Given::InFile(attribute.expr));
        }
    }

    fn with_hint(&self, undeclared: Diagnostic, name: &str) -> Diagnostic {
        let undeclared = undeclared.hint("Declare it in a variable block, or remove the value.");
        eval::suggest(undeclared, name, self.root.variables.keys())
    }
}

/// The last of a variable's values, which wins.
fn strongest(all: &[Given], variable: &Variable) -> Option<Result<InputValue, Diagnostic>> {
    let (last, earlier) = all.split_last()?;
    let overridden = earlier.iter().rev().map(|it| OverriddenValue {
        origin: it.origin(),
        lines: it.expr().map(Lines::of),
        value: it.value(variable).ok(),
    });
    Some(last.value(variable).map(|value| InputValue {
        value,
        origin: last.origin(),
        span: last.expr().map(|it| it.span.clone()),
        lines: last.expr().map(|it| Lines::of(it).into()),
        overridden: overridden.collect(),
    }))
}

impl Given {
    fn value(&self, variable: &Variable) -> Result<Value, Diagnostic> {
        match self {
            Self::InFile(expr) => constant(expr),
            Self::Text { text, origin } => from_text(text, origin, variable),
            Self::Override(text) => {
                constant(&syntax::parse_expression(&SourceFile::new("<console>", text.as_str()))?)
            }
        }
    }

    fn origin(&self) -> String {
        match self {
            Self::InFile(expr) => expr.span.file().name().to_owned(),
            Self::Text { origin, .. } => origin.clone(),
            Self::Override(_) => "the console".into(),
        }
    }

    fn expr(&self) -> Option<&Expr> {
        if let Self::InFile(expr) = self { Some(expr) } else { None }
    }
}

/// The value of a `-var` or `TF_VAR_` text: the string itself if the variable has a primitive type or none, otherwise
/// the text parsed as HCL (case `lang-variable-parsing`).
fn from_text(text: &str, origin: &str, variable: &Variable) -> Result<Value, Diagnostic> {
    if variable.constraint.as_ref().is_none_or(|it| it.ty.is_primitive()) {
        return Ok(Value::string(text));
    }
    let file = SourceFile::new(format!("<value for var.{}>", variable.name), text);
    syntax::parse_expression(&file).and_then(|expr| eval::constant(&expr)).map_err(|mut error| {
        if variable.sensitive || variable.ephemeral {
            let detail = format!("The value of var.{} is not a valid constant.", variable.name);
            error = Diagnostic::error(&error.summary, detail);
        }
        error.hint(format!(
            r#"{origin} takes HCL for this variable, such as ["a", "b"]. In a shell, put it in single quotes."#
        ))
    })
}
