use std::borrow::Cow;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Spanned;
use crate::base::value::Name;
use crate::lang::eval::reference::unquoted;
use crate::lang::syntax::{Block, Expected, Expr, ExprKind};

/// The parts of a `dynamic` block.
pub struct Dynamic<'a> {
    pub for_each: &'a Expr,
    pub iterator: Name,
    pub labels: Option<&'a Expr>,
    pub content: Cow<'a, Block>,
}

impl<'a> Dynamic<'a> {
    /// The kind of block that this one generates, if it is dynamic.
    pub fn kind_of(block: &Block) -> Option<&Spanned<Name>> {
        if &*block.kind == "dynamic" { block.labels.first() } else { None }
    }

    pub fn read(block: &'a Block, kind: &Name) -> Result<Self, Diagnostics> {
        let content = block.body.content(|name| match name {
            "for_each" | "iterator" | "labels" => Some(Expected::Attribute),
            "content" => Some(Expected::Block { labels: 0 }),
            _ => None,
        });
        if !content.diagnostics.is_empty() {
            return Err(content.diagnostics);
        }
        let argument =
            |name| content.attributes.iter().find(|it| &*it.name == name).map(|it| &it.expr);
        let for_each =
            argument("for_each").ok_or_else(|| super::missing("for_each", &block.body))?;
        let iterator = argument("iterator").map_or_else(|| Ok(kind.clone()), iterator_name)?;
        let labels = argument("labels");
        let detail = "A dynamic block holds exactly one content block.";
        let mut blocks = content.blocks.into_iter();
        let error = match (blocks.next(), blocks.next()) {
            (Some(content), None) => return Ok(Self { for_each, iterator, labels, content }),
            (None, _) => {
                Diagnostic::error("Missing dynamic content block", detail).at(&block.body.span)
            }
            (_, Some(extra)) => {
                Diagnostic::error("Extraneous dynamic content block", detail).at(&extra.header)
            }
        };
        Err(error.into())
    }
}

fn iterator_name(expr: &Expr) -> Result<Name, Diagnostic> {
    let may_be_quoted = expr.span.file().name().ends_with(".json");
    match &if may_be_quoted { unquoted(expr) } else { Cow::Borrowed(expr) }.kind {
        ExprKind::Variable(name) => Ok(name.clone()),
        _ => {
            let detail = "An iterator is a single name, without quotes.";
            Err(Diagnostic::error("Invalid dynamic iterator name", detail).at(&expr.span))
        }
    }
}
