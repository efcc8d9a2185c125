use super::Expr;
use crate::diagnostic::Diagnostics;
use crate::source::{Span, Spanned};
use crate::value::Name;

/// The inside of a file or block. JSON can't tell arguments from blocks, so a reader says which it expects.
#[derive(Clone, Debug)]
pub struct Body {
    /// Where a missing argument is reported: the opening brace.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub expr: Expr,
    /// From the name to the end of the expression.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Spanned<Name>>,
    pub body: Body,
    /// The kind and labels.
    pub header: Span,
    pub span: Span,
}

/// What a reader takes a name to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Attribute,
    Block {
        labels: usize,
    },
    /// An argument that native syntax may also write as blocks without labels.
    Either,
}

/// In source order.
#[derive(Debug, Default)]
pub struct Content<'a> {
    pub attributes: Vec<&'a Attribute>,
    pub blocks: Vec<std::borrow::Cow<'a, Block>>,
    /// "Unsupported argument", "Unsupported block type", and wrong numbers of labels.
    pub diagnostics: Diagnostics,
}

impl Body {
    /// Sorts the items into arguments and blocks. A name for which `expect` gives `None` is an error.
    /// It runs for every instance, so it borrows where it can.
    pub fn content(&self, _expect: impl Fn(&str) -> Option<Expected>) -> Content<'_> {
        todo!()
    }

    /// Without a schema: what native syntax says, and in JSON every property as an argument.
    pub fn loose_content(&self) -> Content<'_> {
        todo!()
    }
}
