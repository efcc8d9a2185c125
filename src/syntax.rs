//! Turns native and JSON source into one tree, with a span on everything.

mod body;
mod expr;

use std::sync::Arc;

pub use body::{Attribute, Block, Body, Content, Expected};
pub use expr::{BinaryOperator, Call, Expr, ExprKind, For, TemplatePart, UnaryOperator};

use crate::diagnostic::Diagnostic;
use crate::source::SourceFile;

/// A file in native syntax, or in JSON if its name ends in `.json`.
pub fn parse_file(_file: &Arc<SourceFile>) -> Result<Body, Diagnostic> {
    todo!()
}

/// One expression in native syntax, as given to `-var`.
pub fn parse_expression(_file: &Arc<SourceFile>) -> Result<Expr, Diagnostic> {
    todo!()
}

/// A whole template, as given to `templatefile`.
pub fn parse_template(_file: &Arc<SourceFile>) -> Result<Expr, Diagnostic> {
    todo!()
}
