//! Turns native and JSON source into one tree, with a span on everything.

mod body;
mod expr;
mod json;
mod lower;
mod parse_error;
mod repair;
mod template;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use body::{Attribute, Block, Body, Content, Expected};
pub use expr::{BinaryOperator, Call, Expr, ExprKind, For, LoopId, TemplatePart, UnaryOperator};
pub use parse_error::old_line_ends;

use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::source::{SourceFile, Span};
use lower::Source;

/// Parses a file as native syntax, or as JSON if its name ends in `.json`.
///
/// Gives the whole body, or the first syntax error with its span. Nothing is evaluated, and no names are checked.
/// Nesting beyond [`crate::base::limits::NESTING`] is an error, so the tree is safe to walk recursively.
pub fn parse_file(file: &Arc<SourceFile>) -> Result<Body, Diagnostic> {
    parse_error::check_is_text(file)?;
    let parsed = if file.is_json() { json::parse(file) } else { Source::whole(file).parse_body() };
    parsed.map_err(|error| {
        parse_error::merge_conflict(file)
            .or_else(|| old_line_ends(file, Severity::Error))
            .unwrap_or(error)
    })
}

/// One expression in native syntax, as given to `-var`.
pub fn parse_expression(file: &Arc<SourceFile>) -> Result<Expr, Diagnostic> {
    Source::whole(file).parse_expression()
}

/// Parses text taken from a file, such as an object's key or a string's contents, as an expression located at `place`.
pub fn parse_at(text: &str, place: &Span) -> Result<Expr, Diagnostic> {
    Source::decoded(text, place.clone()).parse_expression()
}

/// A whole template, as given to `templatefile`.
pub fn parse_template(file: &Arc<SourceFile>) -> Result<Expr, Diagnostic> {
    Source::whole(file).parse_template()
}

/// Recovers arguments from a file that doesn't parse: those called `name`, in top-level blocks of type `kind`, that are
/// valid by themselves.
pub fn recover_attributes(file: &Arc<SourceFile>, kind: &str, name: &str) -> Vec<Attribute> {
    let text = file.text();
    let starts_with = |at: usize, word: &str| repair::word_at(text, at) == word;
    let statements = repair::scan(text, repair::Start::Body).statements;
    statements
        .into_iter()
        .filter(|(block, range)| starts_with(*block, kind) && starts_with(range.start, name))
        .filter_map(|(_, range)| {
            let body = Source::part(&file.span(range)).parse_body().ok()?;
            body.loose_content().attributes.pop().cloned()
        })
        .collect()
}

/// Whether the text can stand as a name without quotes.
pub fn is_identifier(text: &str) -> bool {
    hcl::edit::Ident::try_new(text).is_ok()
}
