//! A position inside a value that is being compared.

use crate::base::value::{Name, Path, Step};
use crate::report::mask::{is_bare_key, quoted};
use crate::report::{Line, Role};

/// The position in the three forms that a diff needs: a unique key, a label, and the provider's attribute path.
#[derive(Clone, Default)]
pub struct Location {
    /// Uses aligned row numbers as indices, so that a removed element and the one that takes its index have different
    /// paths.
    pub path: Path,
    pub label: Line,
    /// Identifies the enclosing element, as in `in name = "web"`.
    pub context: Line,
    /// The path as the provider knows it. It stops at a string that holds a JSON or YAML document.
    pub attribute: Path,
    document: Document,
    /// Whether it lies in a sensitive set. There an old value is hidden because it might be secret, and that says nothing
    /// of the new one.
    pub in_sensitive_set: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Document {
    #[default]
    Outside,
    Root,
    Inside,
}

impl Location {
    pub fn named(name: &str) -> Self {
        Self { label: Line::of(Role::Plain, name), ..Self::default() }
    }

    pub fn member(&self, name: &Name) -> Self {
        let label = if self.label.is_empty() {
            Line::of(Role::Plain, &**name)
        } else if is_bare_key(name) {
            let dot = if self.document == Document::Root { "" } else { "." };
            Line::of(Role::Plain, format!("{dot}{name}"))
        } else {
            let key = quoted(name, usize::MAX).tinted(Role::Plain);
            Line::of(Role::Plain, "[").followed_by(key).with(Role::Plain, "]")
        };
        self.child(Step::Attribute(name.clone()), Step::Attribute(name.clone()), label)
    }

    pub fn element(&self, row: usize, index: usize, context: Option<Line>) -> Self {
        let label = Line::of(Role::Plain, format!("[{index}]"));
        let child = self.child(Step::Index(row), Step::Index(index), label);
        Self { context: context.unwrap_or(child.context), ..child }
    }

    pub fn line(&self, row: usize) -> Self {
        Self { path: self.path.join(Step::Index(row)), ..self.clone() }
    }

    /// The root of the document that this string holds.
    pub fn document(&self) -> Self {
        Self { document: Document::Root, ..self.clone() }
    }

    pub fn in_document(&self) -> bool {
        self.document != Document::Outside
    }

    /// Whether a provider's path is this location, lies inside it or contains it.
    pub fn touches(&self, path: &Path) -> bool {
        path.contains(&self.attribute) || self.attribute.contains(path)
    }

    fn child(&self, row: Step, step: Step, label: Line) -> Self {
        let entry = if self.document == Document::Root { " » " } else { "" };
        let (attribute, document) = match self.document {
            Document::Outside => (self.attribute.join(step), Document::Outside),
            Document::Root | Document::Inside => (self.attribute.clone(), Document::Inside),
        };
        Self {
            path: self.path.join(row),
            label: self.label.clone().with(Role::Muted, entry).followed_by(label),
            context: self.context.clone(),
            attribute,
            document,
            in_sensitive_set: self.in_sensitive_set,
        }
    }
}
