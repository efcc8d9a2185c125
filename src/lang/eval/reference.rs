use std::borrow::Cow;
use std::fmt;

use super::suggest;
use crate::base::address::{Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::{SourceFile, Span};
use crate::base::text::Quoted;
use crate::base::value::{Kind, Name, Path, Step};
use crate::lang::syntax::{self, Expr, ExprKind};

/// A reference in an expression: `aws_subnet.this["a"].id`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub referent: Referent,
    /// The attributes and literal keys that follow, up to the first computed key or splat: `["a"].id`.
    pub rest: Path,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Referent {
    Variable(Name),
    Local(Name),
    Resource(Resource),
    ModuleCall(Name),
    CountIndex,
    EachKey,
    EachValue,
    /// `self`
    SelfObject,
    Path(PathKind),
    /// `terraform.workspace`, and OpenTofu's `tofu.workspace`.
    Workspace,
    /// `terraform.applying`
    Applying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PathKind {
    Module,
    Root,
    Cwd,
}

impl Reference {
    /// Reads an expression that must be a reference and nothing more, as in `depends_on`.
    /// It may be quoted, as JSON and old configurations have it.
    pub fn from_expr(expr: &Expr, flavor: Flavor) -> Result<Self, Diagnostic> {
        let inner = unquoted(expr);
        let chain = Traversal::of(&inner);
        let read = match chain.name() {
            Some(name) if chain.fixed_steps().count() == chain.steps.len() => {
                chain.reference(name, flavor).map(|(reference, _)| reference)
            }
            _ => Err(Diagnostic::error(
                "Invalid expression",
                "A plain reference is required here, with only attribute names and constant keys.",
            )),
        };
        let span = expr.span.clone();
        read.map(|reference| Self { span, ..reference }).map_err(|error| error.at(&expr.span))
    }
}

/// Parses a string literal as an expression; anything else is returned unchanged. The parsed expression's spans don't
/// point into the original file.
pub(super) fn unquoted(expr: &Expr) -> Cow<'_, Expr> {
    let ExprKind::Literal(value) = &expr.kind else { return Cow::Borrowed(expr) };
    let parsed = value.as_str().map(|text| syntax::parse_expression(&SourceFile::new("", text)));
    parsed.and_then(Result::ok).map_or(Cow::Borrowed(expr), Cow::Owned)
}

/// An expression taken apart into its start and the attribute and index steps after it.
pub struct Traversal<'a> {
    pub root: &'a Expr,
    /// Each is the whole expression up to that step.
    pub steps: Vec<&'a Expr>,
}

impl<'a> Traversal<'a> {
    pub fn of(mut root: &'a Expr) -> Self {
        let mut steps = Vec::new();
        while let ExprKind::Attribute(source, _) | ExprKind::Index(source, _) = &root.kind {
            steps.push(root);
            root = source;
        }
        steps.reverse();
        Self { root, steps }
    }

    pub fn name(&self) -> Option<&'a Name> {
        if let ExprKind::Variable(name) = &self.root.kind { Some(name) } else { None }
    }

    pub(super) fn fixed_steps(&self) -> impl Iterator<Item = Step> {
        self.steps.iter().map_while(|step| match &step.kind {
            ExprKind::Attribute(_, name) => Some(Step::Attribute(name.clone())),
            ExprKind::Index(_, key) => match &key.kind {
                ExprKind::Literal(key) => match key.kind() {
                    Kind::String(key) => Some(Step::Key(key.clone())),
                    _ => key.as_number()?.to_usize().map(Step::Index),
                },
                _ => None,
            },
            _ => None,
        })
    }

    /// Parses the reference that starts with this name. Also returns how many steps its referent uses. The caller adds
    /// the span to an error.
    pub fn reference(&self, name: &Name, flavor: Flavor) -> Result<(Reference, usize), Diagnostic> {
        let mut steps: Vec<Step> = self.fixed_steps().collect();
        let span = self.steps[..steps.len()].last().unwrap_or(&self.root).span.clone();
        let (referent, taken) = referent(name, &steps, flavor)?;
        steps.drain(..taken);
        Ok((Reference { referent, rest: Path(steps), span }, taken))
    }
}

fn referent(root: &Name, steps: &[Step], flavor: Flavor) -> Result<(Referent, usize), Diagnostic> {
    let name = |index: usize, form: &str| match steps.get(index) {
        Some(Step::Attribute(name)) => Ok(name.clone()),
        _ => Err(Diagnostic::error(
            "Invalid reference",
            format!("{} cannot be used by itself: write {root}.{form}.", Quoted(root)),
        )),
    };
    let resource = |mode| {
        let (type_name, name) = (name(0, "TYPE.NAME")?, name(1, "TYPE.NAME")?);
        Ok((Referent::Resource(Resource { mode, type_name, name }), 2))
    };
    let one_of = |choices: &[(&str, Referent)]| {
        let given = name(0, choices.first().map_or("NAME", |(name, _)| name))?;
        let found = choices.iter().find(|(name, _)| **name == *given);
        found.map(|(_, referent)| referent.clone()).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
            let detail = format!("{root} has no {}, only: {}.", Quoted(&given), names.join(", "));
            suggest(
                Diagnostic::error(format!("Invalid \"{root}\" attribute"), detail),
                &given,
                names,
            )
        })
    };
    let referent = match (&**root, flavor) {
        ("self", _) => return Ok((Referent::SelfObject, 0)),
        ("data", _) => return resource(ResourceMode::Data),
        ("ephemeral", _) => return resource(ResourceMode::Ephemeral),
        ("resource", _) => return resource(ResourceMode::Managed),
        ("var", _) => Referent::Variable(name(0, "NAME")?),
        ("local", _) => Referent::Local(name(0, "NAME")?),
        ("module", _) => Referent::ModuleCall(name(0, "NAME")?),
        ("count", _) => one_of(&[("index", Referent::CountIndex)])?,
        ("each", _) => one_of(&[("key", Referent::EachKey), ("value", Referent::EachValue)])?,
        ("path", _) => one_of(&[
            ("module", Referent::Path(PathKind::Module)),
            ("root", Referent::Path(PathKind::Root)),
            ("cwd", Referent::Path(PathKind::Cwd)),
        ])?,
        ("terraform", _) | ("tofu", Flavor::OpenTofu) => {
            one_of(&[("workspace", Referent::Workspace), ("applying", Referent::Applying)])?
        }
        ("template" | "lazy" | "arg", _) => {
            let detail = format!("The language keeps the name {} for later use.", Quoted(root));
            let hint = format!("For a resource of this type, write resource.{root}.NAME.");
            return Err(Diagnostic::error("Reserved symbol name", detail).hint(hint));
        }
        _ => {
            let hint = format!("For text, write \"{root}\"; for a variable, var.{root}.");
            let name = name(0, "NAME").map_err(|error| error.hint(hint))?;
            Referent::Resource(Resource {
                mode: ResourceMode::Managed,
                type_name: root.clone(),
                name,
            })
        }
    };
    Ok((referent, 1))
}

/// As written: `var.name`, `module.network`, `each.key`.
impl fmt::Display for Referent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Resource(resource) => resource.fmt(f),
            Self::ModuleCall(name) => write!(f, "module.{name}"),
            Self::CountIndex => f.write_str("count.index"),
            Self::EachKey => f.write_str("each.key"),
            Self::EachValue => f.write_str("each.value"),
            Self::SelfObject => f.write_str("self"),
            Self::Path(PathKind::Module) => f.write_str("path.module"),
            Self::Path(PathKind::Root) => f.write_str("path.root"),
            Self::Path(PathKind::Cwd) => f.write_str("path.cwd"),
            Self::Workspace => f.write_str("terraform.workspace"),
            Self::Applying => f.write_str("terraform.applying"),
        }
    }
}
