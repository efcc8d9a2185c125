//! Static traversals: arguments that name something and are never evaluated, such as `depends_on`, `provider`, `from`
//! and `to`.

use std::borrow::Cow;

use super::reader::{Layers, Reader};
use crate::base::address::{InstanceKey, ModulePath, Name, Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, Path, Step};
use crate::lang::eval::{Reference, Referent};
use crate::lang::syntax::{self, Expr, ExprKind};

#[derive(Clone, Debug)]
pub enum Traverser<'a> {
    Name(Name),
    Key(&'a Expr),
}

/// Splits a traversal such as `a.b[0]` into its steps, root name first. `None` for any other expression.
pub fn traversers(mut expr: &Expr) -> Option<Vec<Traverser<'_>>> {
    let mut traversers = Vec::new();
    let root = loop {
        let (source, traverser) = match &expr.kind {
            ExprKind::Attribute(source, name) => (source, Traverser::Name(name.clone())),
            ExprKind::Index(source, key) => (source, Traverser::Key(key)),
            ExprKind::Variable(name) => break name.clone(),
            // `null`, `true` and `false` are valid names here, as in `provider = null.west`.
            ExprKind::Literal(value) if value.is_null() => break "null".into(),
            ExprKind::Literal(value) => break value.as_bool()?.to_string().into(),
            _ => return None,
        };
        traversers.push(traverser);
        expr = source;
    };
    traversers.push(Traverser::Name(root));
    traversers.reverse();
    Some(traversers)
}

/// A key that is a literal string or whole number.
pub fn fixed_key(key: &Expr) -> Option<InstanceKey> {
    let ExprKind::Literal(value) = &key.kind else { return None };
    match value.kind() {
        Kind::String(text) => Some(InstanceKey::Key(text.clone())),
        _ => value.as_number()?.to_usize().map(InstanceKey::Index),
    }
}

pub fn path(expr: &Expr) -> Result<Path, Diagnostic> {
    let step = |traverser| match traverser {
        Traverser::Name(name) => Some(Step::Attribute(name)),
        Traverser::Key(key) => match fixed_key(key)? {
            InstanceKey::Index(index) => Some(Step::Index(index)),
            InstanceKey::Key(key) => Some(Step::Key(key)),
            InstanceKey::None => None,
        },
    };
    let steps = traversers(expr).and_then(|traversers| traversers.into_iter().map(step).collect());
    steps.map(Path).ok_or_else(|| not_a_traversal(expr))
}

pub fn not_a_traversal(expr: &Expr) -> Diagnostic {
    let detail = "Only names and constant keys can stand here, with no quotes around the whole.";
    Diagnostic::error("Invalid expression", detail).at(&expr.span)
}

/// The address of a module or resource, with its keys still as written.
pub struct Address {
    pub module: ModulePath,
    pub resource: Option<Resource>,
    /// One for each module step, then one for the resource if there is one.
    pub keys: Vec<Option<Expr>>,
}

impl Address {
    pub fn read(written: &Expr) -> Result<Self, Diagnostic> {
        let expr = written.unquoted()?;
        let traversers = traversers(&expr).ok_or_else(|| not_a_traversal(written))?;
        Self::from_traversers(&traversers).ok_or_else(|| {
            let detail =
                "This must name a resource or a module, such as aws_vpc.main or module.network.";
            Diagnostic::error("Invalid address", detail).at(&written.span)
        })
    }

    fn from_traversers(mut traversers: &[Traverser<'_>]) -> Option<Self> {
        let (mut modules, mut keys, mut resource) = (Vec::new(), Vec::new(), None);
        while !traversers.is_empty() && resource.is_none() {
            let (word, name, mut rest) = match traversers {
                [Traverser::Name(word), Traverser::Name(name), rest @ ..] => (word, name, rest),
                _ => return None,
            };
            let resource_of = |mode, type_name: &Name, name: &Name| {
                Some(Resource { mode, type_name: type_name.clone(), name: name.clone() })
            };
            match (&**word, rest) {
                ("module", _) => modules.push(name.clone()),
                ("data" | "ephemeral" | "resource", [Traverser::Name(last), later @ ..]) => {
                    let mode = ResourceMode::from_name(word).unwrap_or(ResourceMode::Managed);
                    (resource, rest) = (resource_of(mode, name, last), later);
                }
                ("data" | "ephemeral" | "var" | "local" | "each" | "count" | "path", _) => {
                    return None;
                }
                _ => resource = resource_of(ResourceMode::Managed, word, name),
            }
            let key;
            (key, traversers) = match rest {
                [Traverser::Key(key), later @ ..] => (Some((*key).clone()), later),
                _ => (None, rest),
            };
            keys.push(key);
        }
        traversers.is_empty().then(|| Self {
            module: modules.into_iter().collect(),
            resource,
            keys,
        })
    }
}

impl Reader {
    /// The expression inside quotes, which JSON needs and native syntax still allows from before Terraform 0.12.
    pub fn unquote<'e>(&mut self, expr: &'e Expr) -> Option<Cow<'e, Expr>> {
        self.unquote_as("references", expr)
    }

    /// `what` is the word for such expressions in the warning about quotes.
    pub fn unquote_as<'e>(&mut self, what: &str, expr: &'e Expr) -> Option<Cow<'e, Expr>> {
        let text = match &expr.kind {
            ExprKind::Literal(value) if !expr.span.file().is_json() => value.as_str(),
            _ => None,
        };
        let Some(text) = text else { return self.ok_or_report(expr.unquoted()) };
        let warning =
            Diagnostic::warning(format!("Quoted {what} are deprecated"), "This needs no quotes.");
        self.diagnostics.push(warning.at(&expr.span).hint("Remove the quotes."));
        self.ok_or_report(syntax::parse_at(text, &expr.span)).map(Cow::Owned)
    }

    pub fn depends_on(&mut self, layers: &Layers<'_>) -> Vec<Reference> {
        for attribute in layers.overrides.iter().filter_map(|it| it.attribute("depends_on")) {
            if let Some(first) = self.list(&attribute.expr).first() {
                self.error(&first.span, "Unsupported override", "depends_on can't be overridden.");
            }
        }
        let items = layers.base.attribute("depends_on").map(|it| self.list(&it.expr));
        items.into_iter().flatten().filter_map(|item| self.dependency(item)).collect()
    }

    fn dependency(&mut self, item: &Expr) -> Option<Reference> {
        let expr = self.unquote(item)?;
        let reference = self.ok_or_report(Reference::from_expr(&expr, self.flavor))?;
        let after_key = match &reference.rest.0[..] {
            [Step::Index(_) | Step::Key(_), later @ ..] => later,
            all => all,
        };
        let is_whole = match reference.referent {
            Referent::Resource(_) => after_key.is_empty(),
            Referent::ModuleCall(_) => matches!(after_key, [] | [Step::Attribute(_)]),
            _ => reference.rest.0.is_empty(),
        };
        if !is_whole {
            let detail = "depends_on takes whole objects, not their attributes.";
            let error = Diagnostic::error("Invalid depends_on reference", detail).at(&item.span);
            self.diagnostics.push(error.hint(format!("Write {}.", reference.referent)));
        }
        Some(reference)
    }
}
