//! Static evaluation, done while modules load: module sources, versions and `const` variables
//! (case `lang-const-source`).

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};

use super::version::Constraint;
use super::{Assignment, InputValue, LoadOptions, Module, ModuleCall, Variable, inputs};
use crate::base::address::Name;
use crate::base::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::base::host::{Flavor, Host, with_forward_slashes};
use crate::base::limits::MODULE_DEPTH;
use crate::base::source::Spanned;
use crate::base::value::{Type, Value, convert};
use crate::lang::eval::{self, PathKind, ProviderFunction, Reference, Referent, Scope};
use crate::lang::syntax::Expr;

/// The scope for static evaluation in one module of the tree. It offers only variables, locals and `path.*`, and
/// evaluates each on first use.
pub struct StaticScope<'a> {
    host: &'a Host,
    assignments: &'a [Assignment],
    allowed: Allowed,
    module: &'a Module,
    directory: &'a str,
    caller: Option<(&'a StaticScope<'a>, &'a ModuleCall)>,
    root_values: OnceCell<(BTreeMap<Name, InputValue>, Diagnostics)>,
    known: RefCell<HashMap<Referent, Value>>,
    depth: Cell<usize>,
}

/// Which variables can be used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Allowed {
    /// Those that are neither sensitive nor ephemeral, and in Terraform only `const` ones.
    Constants,
    All,
}

impl<'a> StaticScope<'a> {
    pub fn new(
        options: &'a LoadOptions<'a>,
        module: &'a Module,
        directory: &'a str,
        caller: Option<(&'a StaticScope<'a>, &'a ModuleCall)>,
    ) -> Self {
        let (root_values, known, depth) = Default::default();
        let LoadOptions { host, assignments, .. } = *options;
        Self {
            host,
            assignments,
            allowed: Allowed::Constants,
            module,
            directory,
            caller,
            root_values,
            known,
            depth,
        }
    }

    /// The root module's scope with every variable in it. `known` has the values of further referents.
    pub fn with_variables(
        host: &'a Host,
        root: &'a Module,
        variables: &BTreeMap<Name, InputValue>,
        known: HashMap<Referent, Value>,
    ) -> Self {
        Self {
            host,
            assignments: &[],
            allowed: Allowed::All,
            module: root,
            directory: ".",
            caller: None,
            root_values: (variables.clone(), Vec::new()).into(),
            known: known.into(),
            depth: Cell::default(),
        }
    }

    /// The scope inside one of this module's calls. It has the same workspace.
    pub fn inside(&'a self, call: &'a ModuleCall, module: &'a Module, directory: &'a str) -> Self {
        let mut known = self.known.borrow().clone();
        known.retain(|referent, _| *referent == Referent::Workspace);
        let (root_values, depth) = Default::default();
        let (caller, known) = (Some((self, call)), known.into());
        Self { module, directory, caller, root_values, known, depth, ..*self }
    }

    /// Gives a value to a referent that is not static, such as `each.key`.
    pub fn bind(&self, referent: Referent, value: Value) {
        self.known.borrow_mut().insert(referent, value);
    }

    /// The call with its source and version filled in.
    pub fn resolve(&self, call: &ModuleCall) -> Result<ModuleCall, Diagnostic> {
        let invalid = |summary, expr: &Expr| {
            Diagnostic::error(summary, "A string is required.").at(&expr.span)
        };
        let source = self.text(&call.source_expr, "Invalid module source")?;
        let source = source.ok_or_else(|| invalid("Invalid module source", &call.source_expr))?;
        let version =
            call.version_expr.as_ref().map(|it| self.text(it, "Invalid version constraint"));
        let version = version.transpose()?.flatten();
        if let Some(Spanned { value, span }) = &version {
            Constraint::parse(value).map_err(|error| error.at(span))?;
        }
        Ok(ModuleCall { source, version, ..call.clone() })
    }

    /// Evaluates a string that must be known and unmarked. Null gives `None`.
    fn text(&self, expr: &Expr, summary: &str) -> Result<Option<Spanned<String>>, Diagnostic> {
        let invalid = |detail: &str| Diagnostic::error(summary, detail).at(&expr.span);
        let value = eval::evaluate(expr, self).map_err(|error| {
            if error.code == Code::NotConstant { invalid(&error.detail) } else { error }
        })?;
        let value = convert(&value, &Type::String).map_err(|_| invalid("A string is required."))?;
        if !value.is_known() || !value.marks().is_empty() {
            return Err(invalid("This must be known before planning, and not be sensitive."));
        }
        Ok(value.as_str().map(|text| Spanned { value: text.to_owned(), span: expr.span.clone() }))
    }

    /// An error for each `const` variable that the caller sets to something not statically known. Terraform requires
    /// this even of one that no source uses.
    pub fn unknown_constants(&self) -> Diagnostics {
        let Some((caller, call)) = self.caller else { return Vec::new() };
        let constants = self.module.variables.values().filter(|it| it.is_const);
        let failures = constants.filter_map(|variable| {
            let expr = &call.arguments.get(&variable.name)?.expr;
            let error =
                eval::evaluate(expr, caller).err().filter(|it| it.code == Code::NotConstant)?;
            Some(Diagnostic::error("Const variables must be known", &error.detail).at(&expr.span))
        });
        failures.collect()
    }

    fn evaluate_referent(&self, referent: &Referent) -> Result<Value, Diagnostic> {
        let undeclared = |what| {
            Diagnostic::error(
                format!("Reference to undeclared {what}"),
                format!("This module has no {referent}."),
            )
        };
        match referent {
            Referent::Variable(name) => self.variable(
                self.module.variables.get(name).ok_or_else(|| undeclared("input variable"))?,
            ),
            Referent::Local(name) => eval::evaluate(
                &self.module.locals.get(name).ok_or_else(|| undeclared("local value"))?.expr,
                self,
            ),
            Referent::Path(PathKind::Module) => Ok(self.directory.into()),
            Referent::Path(PathKind::Root) => Ok(".".into()),
            Referent::Path(PathKind::Cwd) => {
                Ok(Value::string(with_forward_slashes(&self.host.cwd)))
            }
            _ => Err(not_constant(format!("{referent} is not known while modules are loaded."))),
        }
    }

    fn variable(&self, variable: &Variable) -> Result<Value, Diagnostic> {
        let name = &variable.name;
        let is_restricted = self.allowed == Allowed::Constants;
        if is_restricted && self.host.flavor == Flavor::Terraform && !variable.is_const {
            return Err(not_constant(format!("var.{name} needs const = true to be used here.")));
        }
        if (variable.sensitive || variable.ephemeral) && is_restricted {
            return Err(not_constant(format!(
                "var.{name} is sensitive or ephemeral, so it can't be used here."
            )));
        }
        let given = match self.caller {
            Some((caller, call)) => {
                call.arguments.get(name).map(|it| eval::evaluate(&it.expr, caller)).transpose()?
            }
            None => self.root_value(name)?,
        };
        let given = given.filter(|value| variable.nullable || !value.is_null());
        let value =
            given.or_else(|| variable.default.clone()).ok_or_else(|| inputs::missing(variable))?;
        let Some(constraint) = &variable.constraint else { return Ok(value) };
        constraint.apply(&value).map_err(|error| {
            let detail = format!("The value of var.{name} does not fit its type: {error}.");
            Diagnostic::error("Invalid value for input variable", detail).at(&variable.header)
        })
    }

    fn root_value(&self, name: &Name) -> Result<Option<Value>, Diagnostic> {
        let (values, diagnostics) = self
            .root_values
            .get_or_init(|| inputs::root_values(self.module, self.assignments, self.host));
        match (values.get(name), diagnostics.iter().find(|it| it.is_error())) {
            (None, Some(error)) => Err(error.clone()),
            (given, _) => Ok(given.map(|it| it.value.clone())),
        }
    }
}

impl Scope for StaticScope<'_> {
    fn lookup(&self, Reference { referent, span, .. }: &Reference) -> Result<Value, Diagnostic> {
        if let Some(value) = self.known.borrow().get(referent) {
            return Ok(value.clone());
        }
        if self.depth.get() >= MODULE_DEPTH {
            let detail =
                format!("{referent} depends on itself, or on too long a chain of local values.");
            return Err(Diagnostic::error("Cycle", detail).at(span));
        }
        self.depth.update(|depth| depth + 1);
        let value = self.evaluate_referent(referent);
        self.depth.update(|depth| depth - 1);
        let value = value?;
        self.known.borrow_mut().insert(referent.clone(), value.clone());
        Ok(value)
    }

    fn host(&self) -> Option<&Host> {
        Some(self.host)
    }

    fn provider_function(&self, _: &str, _: &str) -> Result<ProviderFunction<'_>, Diagnostic> {
        Err(not_constant("A provider's functions can't be called while modules are loaded.".into()))
    }
}

fn not_constant(detail: String) -> Diagnostic {
    Diagnostic::error("Value not known yet", detail).code(Code::NotConstant)
}
