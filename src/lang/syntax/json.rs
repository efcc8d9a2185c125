//! The JSON form of the language. Values are borrowed from the file as raw text, which gives each its span.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::body::Item;
use super::lower::{Source, number_at};
use super::{Attribute, Block, Body, Expr, ExprKind, parse_error};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits::NESTING;
use crate::base::source::{SourceFile, Span, Spanned};
use crate::base::value::{Name, Type, Value};

pub(super) fn parse(file: &Arc<SourceFile>) -> Result<Body, Diagnostic> {
    let whole = file.span(0..file.text().len());
    if whole.text().trim().is_empty() {
        let error =
            Diagnostic::error("Missing value", "The file is empty, which JSON doesn't allow.");
        return Err(error
            .at(&file.span(whole.range().end..whole.range().end))
            .hint("Write {} in it, or delete it."));
    }
    check_depth(&whole)?;
    let root = value(&inner(&whole, decode(&whole)?), Strings::Templates)?;
    if !matches!(root.kind, ExprKind::Object(_) | ExprKind::Tuple(_)) {
        let error = Diagnostic::error("Root value must be object", "The file must hold { … }.");
        return Err(error.at(&root.span));
    }
    body(&root)
}

pub(super) fn literal(span: &Span) -> Result<Expr, Diagnostic> {
    value(span, Strings::Text)
}

pub(super) fn expression(span: &Span) -> Result<Expr, Diagnostic> {
    Source::decoded(&decode::<String>(span)?, inside_quotes(span)).parse_expression()
}

/// A JSON property. Only the schema can tell whether it is an argument or blocks.
#[derive(Debug)]
pub(super) struct Property {
    pub attribute: Attribute,
    /// The property parsed as blocks, with the number of labels used. It is cached because every instance asks again.
    blocks: OnceLock<(usize, Result<Vec<Block>, Diagnostic>)>,
}

impl Property {
    pub fn blocks(&self, labels: usize) -> Result<Cow<'_, [Block]>, Diagnostic> {
        let read = || {
            let mut blocks = Vec::new();
            self.unpack(&self.attribute.expr, &[], labels, &mut blocks).map(|()| blocks)
        };
        match self.blocks.get_or_init(|| (labels, read())) {
            (known, _) if *known != labels => read().map(Cow::Owned),
            (_, Ok(blocks)) => Ok(Cow::Borrowed(blocks)),
            (_, Err(error)) => Err(error.clone()),
        }
    }

    /// Each label is one level of object, and at any level an array holds several.
    fn unpack(
        &self,
        expr: &Expr,
        labels: &[Spanned<Name>],
        wanted: usize,
        blocks: &mut Vec<Block>,
    ) -> Result<(), Diagnostic> {
        let kind = &self.attribute.name;
        if labels.len() == wanted {
            for item in one_or_many(expr) {
                let (kind, labels, span) = (kind.clone(), labels.to_vec(), item.span.clone());
                let header = first_character(&expr.span);
                blocks.push(Block { kind, labels, body: body(item)?, header, span });
            }
            return Ok(());
        }
        let entries = entries(expr)?;
        if entries.is_empty() {
            let detail =
                format!("This needs a property whose name is a label of the {kind} block.");
            return Err(Diagnostic::error("Missing block label", detail).at(&expr.span));
        }
        for (label, inside) in entries {
            self.unpack(inside, &[labels, &[label]].concat(), wanted, blocks)?;
        }
        Ok(())
    }
}

fn body(expr: &Expr) -> Result<Body, Diagnostic> {
    let properties = entries(expr)?.into_iter().filter(|(name, _)| &*name.value != "//");
    let items = properties.map(|(name, expr)| {
        let span = name.span.to(&expr.span);
        let attribute = Attribute { name: name.value, expr: expr.clone(), span };
        Item::Property(Arc::new(Property { attribute, blocks: OnceLock::new() }))
    });
    // In JSON, Terraform reports a missing argument at the closing brace.
    let end = expr.span.range().end;
    Ok(Body::new(expr.span.file().span(end.saturating_sub(1)..end), items))
}

fn one_or_many(expr: &Expr) -> &[Expr] {
    match &expr.kind {
        ExprKind::Tuple(items) => items,
        ExprKind::Literal(value) if value.is_null() => &[],
        _ => std::slice::from_ref(expr),
    }
}

fn entries(expr: &Expr) -> Result<Vec<(Spanned<Name>, &Expr)>, Diagnostic> {
    let mut entries = Vec::new();
    for object in one_or_many(expr) {
        let ExprKind::Object(pairs) = &object.kind else {
            let detail = "A block is written as an object, and several as an array of objects.";
            return Err(Diagnostic::error("Incorrect JSON value type", detail).at(&object.span));
        };
        for (Expr { span, .. }, value) in pairs {
            entries.push((Spanned { value: decode(span)?, span: span.clone() }, value));
        }
    }
    Ok(entries)
}

#[derive(Clone, Copy, PartialEq)]
enum Strings {
    Templates,
    Text,
}

fn value(span: &Span, strings: Strings) -> Result<Expr, Diagnostic> {
    let kind = match span.text().as_bytes().first() {
        Some(b'{') => object(span, strings)?,
        Some(b'[') => {
            let items = decode::<Vec<&RawValue>>(span)?.into_iter();
            ExprKind::Tuple(
                items.map(|it| value(&inner(span, it), strings)).collect::<Result<_, _>>()?,
            )
        }
        Some(b'"') => {
            let text: String = decode(span)?;
            if strings == Strings::Text || !text.contains('{') {
                ExprKind::Literal(Value::string(text))
            } else {
                let template = Source::decoded(&text, inside_quotes(span)).parse_template();
                template.map_or_else(ExprKind::Invalid, |template| template.kind)
            }
        }
        Some(b't' | b'f') => ExprKind::Literal(decode::<bool>(span)?.into()),
        Some(b'n') => ExprKind::Literal(Value::null(Type::Dynamic)),
        _ => ExprKind::Literal(number_at(span.text(), span)?.into()),
    };
    Ok(Expr { kind, span: span.clone() })
}

fn object(span: &Span, strings: Strings) -> Result<ExprKind, Diagnostic> {
    let mut seen = HashSet::new();
    let mut pairs = Vec::new();
    for (name, inside) in decode::<Pairs<'_>>(span)?.0 {
        let mut key = value(&inner(span, name), strings)?;
        if !seen.insert(name.get()) {
            let error =
                Diagnostic::error("Duplicate object attribute", format!("{name} is set twice."));
            key.kind = ExprKind::Invalid(error.at(&key.span).hint("Remove one of the two."));
        }
        pairs.push((key, value(&inner(span, inside), strings)?));
    }
    Ok(ExprKind::Object(pairs))
}

/// Checks the nesting limit up front, since parsing reads the text again at every level.
fn check_depth(whole: &Span) -> Result<(), Diagnostic> {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = whole.text().bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => {
                bytes.next();
            }
            (b'[' | b'{', false) if depth == NESTING => {
                return Err(parse_error::too_deep(&whole.file().span(at..at + 1)));
            }
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn decode<'a, T: Deserialize<'a>>(span: &'a Span) -> Result<T, Diagnostic> {
    serde_json::from_str(span.text()).map_err(|error| {
        let lines = span.text().split_inclusive('\n').take(error.line().saturating_sub(1));
        let at = span.range().start + lines.map(str::len).sum::<usize>() + error.column();
        let message = error.to_string();
        let reason = message.split(" at line ").next().unwrap_or_default();
        Diagnostic::error("Invalid JSON", format!("The file is not valid JSON: {reason}."))
            .at(&span.file().span(at.saturating_sub(1)..at))
            .hint(
                r#"JSON has no trailing commas or comments; a property named "//" serves as one."#,
            )
    })
}

/// The span of a value borrowed from the text of `outer`.
fn inner(outer: &Span, raw: &RawValue) -> Span {
    let start = raw.get().as_ptr().addr() - outer.file().text().as_ptr().addr();
    outer.file().span(start..start + raw.get().len())
}

fn inside_quotes(string: &Span) -> Span {
    string.file().span(string.range().start + 1..string.range().end - 1)
}

fn first_character(span: &Span) -> Span {
    span.file().span(span.range().start..span.range().start + 1)
}

/// An object's properties in order, repeats included.
#[derive(Default)]
struct Pairs<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Pairs<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Pairs<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}
