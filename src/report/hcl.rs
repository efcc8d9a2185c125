//! Source text in colour.
#![allow(unused_variables)]
use super::{Line, Mask};
use crate::source::Span;

/// The whole lines that the span touches, coloured and masked. The first is line `span.line()`.
pub fn lines(span: &Span, mask: &Mask) -> Vec<Line> {
    todo!()
}
