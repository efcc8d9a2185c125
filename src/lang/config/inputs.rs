//! Values for the root module's variables: the environment, variable files and flags.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::files::{Parsed, unreadable};
use super::reader::{Reader, constant};
use super::{Assignment, Input, InputValue, Module, OverriddenValue, Variable};
use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::host::{EntryKind, Host};
use crate::base::source::SourceFile;
use crate::base::value::{Type, Value, json};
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
    let given = assignments.iter().map(|it| (Precedence::of(it), it.clone()));
    let mut all: Vec<_> = given.chain(automatic_files(host)).collect();
    all.sort_by_key(|(precedence, _)| *precedence);
    for (_, assignment) in &all {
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

/// Weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Environment,
    DefaultFile,
    /// Terragrunt puts these in an automatic file whose name starts with a dot.
    NullInput,
    AutomaticFile,
    Flag,
}

impl Precedence {
    fn of(assignment: &Assignment) -> Self {
        match assignment {
            Assignment::Input(input) if input.value.is_null() => Self::NullInput,
            Assignment::Input(_) | Assignment::Environment { .. } => Self::Environment,
            Assignment::Flag { .. } | Assignment::File(_) | Assignment::Override { .. } => {
                Self::Flag
            }
        }
    }
}

/// The variable files that are loaded without a flag, in the order of their names.
fn automatic_files(host: &Host) -> Vec<(Precedence, Assignment)> {
    let entries = host.files.list(Path::new(".")).unwrap_or_default();
    let names = entries.iter().filter(|it| it.kind != EntryKind::Directory).map(|it| &it.name);
    let native = |name: &str| name.strip_suffix(".json").unwrap_or(name).to_owned();
    let default = names.clone().filter(|name| native(name) == "terraform.tfvars");
    let auto = names.filter(|name| native(name).ends_with(".auto.tfvars"));
    let default = default.map(|name| (Precedence::DefaultFile, name));
    let all = default.chain(auto.map(|name| (Precedence::AutomaticFile, name)));
    all.map(|(precedence, name)| (precedence, Assignment::File(name.into()))).collect()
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
    Input(Input),
}

impl Inputs<'_> {
    fn add(&mut self, assignment: &Assignment) {
        let (name, text, origin) = match assignment {
            Assignment::File(path) => return self.add_file(path),
            Assignment::Override { name, text } => return self.add_override(name, text),
            Assignment::Input(input) => {
                let given = self.given.entry(input.name.as_str().into()).or_default();
                return given.push(Given::Input(input.clone()));
            }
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
        let file = self.host.files.name_of(&path.to_string_lossy());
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
        lines: it.lines(),
        value: it.value(variable).ok(),
    });
    Some(last.value(variable).map(|value| InputValue {
        value,
        origin: last.origin(),
        span: last.expr().map(|it| it.span.clone()),
        lines: last.lines().map(Arc::new),
        overridden: overridden.collect(),
    }))
}

impl Given {
    fn value(&self, variable: &Variable) -> Result<Value, Diagnostic> {
        match self {
            Self::InFile(expr) => constant(expr),
            Self::Text { text, origin } => from_text(text, origin, variable),
            Self::Input(input) => from_input(&input.value, variable),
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
            Self::Input(_) => Input::ORIGIN.into(),
        }
    }

    fn lines(&self) -> Option<Lines> {
        if let Self::Input(input) = self { input.lines.clone() } else { self.expr().map(Lines::of) }
    }

    fn expr(&self) -> Option<&Expr> {
        if let Self::InFile(expr) = self { Some(expr) } else { None }
    }
}

/// The value of a `-var` or `TF_VAR_` text: the string itself if the variable has a primitive type or none, otherwise
/// the text parsed as HCL (case `lang-variable-parsing`).
fn from_text(text: &str, origin: &str, variable: &Variable) -> Result<Value, Diagnostic> {
    if takes_text(variable) {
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

fn takes_text(variable: &Variable) -> bool {
    variable.constraint.as_ref().is_none_or(|it| it.ty.is_primitive())
}

/// What the variable gets once Terragrunt has passed the value on: a string as it is, and all else as JSON text.
fn from_input(value: &Value, variable: &Variable) -> Result<Value, Diagnostic> {
    let marks = value.deep_marks();
    let received = match value.as_str() {
        Some(text) => {
            let sensitive = variable.sensitive || !marks.is_empty();
            from_text(text, Input::ORIGIN, &Variable { sensitive, ..variable.clone() })?
        }
        None if value.is_null() => Value::null(Type::Dynamic),
        None if !takes_text(variable) => return Ok(as_parsed(value)),
        None if value.is_wholly_known() => Value::string(json::encode_plain(value).to_string()),
        None => Value::unknown(Type::String),
    };
    Ok(received.marked(marks))
}

/// The value as it is after a trip through JSON, which has only tuples and objects.
fn as_parsed(value: &Value) -> Value {
    let parsed = match (value.items(), value.fields()) {
        (Some(items), _) => Value::tuple(items.iter().map(as_parsed)),
        (_, Some(fields)) => Value::object(fields.iter().map(|(k, it)| (k.clone(), as_parsed(it)))),
        _ if value.is_null() => Value::null(Type::Dynamic),
        _ if value.is_known() => value.clone(),
        _ => Value::dynamic(),
    };
    parsed.marked(value.marks())
}
