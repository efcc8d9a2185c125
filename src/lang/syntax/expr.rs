use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use super::json;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::value::{Name, Value};

/// An expression. JSON syntax gives the same tree: its strings become templates, and its arrays tuples.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// What a JSON string means depends on the argument that holds it, so these methods parse it again. Native syntax is
/// returned unchanged.
impl Expr {
    /// With JSON strings as plain text, as in a default or a variable file.
    pub fn literally(&self) -> Result<Cow<'_, Expr>, Diagnostic> {
        if !self.span.file().is_json() {
            return Ok(Cow::Borrowed(self));
        }
        json::literal(&self.span).map(Cow::Owned)
    }

    /// With a JSON string read as native syntax, as in `type`, `provider` or an element of `depends_on`.
    pub fn unquoted(&self) -> Result<Cow<'_, Expr>, Diagnostic> {
        if !self.span.file().is_json() || !self.span.text().starts_with('"') {
            return Ok(Cow::Borrowed(self));
        }
        json::expression(&self.span).map(Cow::Owned)
    }

    /// The name, if this is a bare name or a JSON string that holds one: `all`, or a dynamic block's `iterator`.
    pub fn keyword(&self) -> Option<Name> {
        match &self.unquoted().ok()?.kind {
            ExprKind::Variable(name) => Some(name.clone()),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Also a quoted string or heredoc that holds only text.
    Literal(Value),
    /// Always gives a string. Escapes, strip markers and heredoc indentation are already applied.
    Template(Vec<TemplatePart>),
    /// Parentheses, or a template that is one interpolation and so keeps its value's type.
    Wrapped(Box<Expr>),
    Tuple(Vec<Expr>),
    /// A bare name as key is already a literal string. Keys may repeat.
    Object(Vec<(Expr, Expr)>),
    Variable(Name),
    Attribute(Box<Expr>, Name),
    /// Also `a.0`.
    Index(Box<Expr>, Box<Expr>),
    /// `each` is the steps applied to every element, built on one [`ExprKind::SplatItem`].
    Splat {
        source: Box<Expr>,
        each: Box<Expr>,
    },
    SplatItem,
    Call(Box<Call>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(Box<Expr>, BinaryOperator, Box<Expr>),
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    For(Box<For>),
    /// A JSON string that is no valid template, or a repeated JSON key. It is an error only if evaluated.
    Invalid(Diagnostic),
}

#[derive(Clone, Debug)]
pub enum TemplatePart {
    Text(String),
    Interpolation(Expr),
    If {
        condition: Expr,
        then: Vec<TemplatePart>,
        otherwise: Vec<TemplatePart>,
    },
    For {
        id: LoopId,
        key_name: Option<Name>,
        value_name: Name,
        collection: Expr,
        body: Vec<TemplatePart>,
    },
}

#[derive(Clone, Debug)]
pub struct Call {
    /// With its namespace, if any: `provider::time::rfc3339_parse`.
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub expands: bool,
}

#[derive(Clone, Debug)]
pub struct For {
    pub id: LoopId,
    pub key_name: Option<Name>,
    pub value_name: Name,
    pub collection: Expr,
    /// Present when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    pub groups: bool,
    pub condition: Option<Expr>,
}

/// Tells a loop from every other that has been parsed. Its span can't: two texts may have one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopId(u64);

impl LoopId {
    pub(super) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
}
