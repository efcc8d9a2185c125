//! Parses repaired source with the HCL library, and lowers the result to our tree. Literals are read from the original
//! text.

use std::ops::Range;
use std::sync::Arc;

use hcl::edit::expr::{self as library, Expression, TraversalOperator};
use hcl::edit::structure::{self, BlockLabel, Structure};
use hcl::edit::{Decorated, parser};

use super::body::Item;
use super::repair::{self, Start};
use super::{
    Attribute, BinaryOperator, Block, Body, Call, Expr, ExprKind, For, UnaryOperator, parse_error,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits::NESTING;
use crate::base::source::{SourceFile, Span, Spanned};
use crate::base::value::{Name, Number, Type, Value};

const PIECE_BYTES: usize = 16 << 10;

/// Native syntax, and where it lies in a file.
pub(super) struct Source<'a> {
    pub text: &'a str,
    place: Span,
}

pub(super) fn range_of(node: &impl hcl::edit::Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

impl<'a> Source<'a> {
    pub fn whole(file: &'a Arc<SourceFile>) -> Self {
        Self { text: file.text(), place: file.span(0..file.text().len()) }
    }

    pub fn part(place: &'a Span) -> Self {
        Self { text: place.text(), place: place.clone() }
    }

    /// Text decoded from a JSON string. If it had escapes, offsets no longer match the file, so every span is the whole
    /// of `place`.
    pub fn decoded(text: &'a str, place: Span) -> Self {
        Self { text, place }
    }

    pub fn parse_body(&self) -> Result<Body, Diagnostic> {
        if let Some(body) = self.parse_in_pieces() {
            return Ok(body);
        }
        let items = self.items(&self.parse(Start::Body, parser::parse_body)?)?;
        Ok(Body::new(self.span(0..0), items))
    }

    /// Parses a large file a few blocks at a time, since the library's tree takes a hundred times the memory of its
    /// text. Gives `None`, for the caller to parse the whole, if the file is small, has an error, or has top-level
    /// arguments, which could be duplicated across pieces.
    fn parse_in_pieces(&self) -> Option<Body> {
        if self.text.len() <= PIECE_BYTES {
            return None;
        }
        let scan = repair::scan(self.text, Start::Body);
        if parse_error::from_scan(self, &scan).is_some() {
            return None;
        }
        let (mut items, mut start) = (Vec::new(), 0);
        while start < self.text.len() {
            let end = scan.ends.get(scan.ends.partition_point(|end| *end < start + PIECE_BYTES));
            let range = start..end.copied().unwrap_or(self.text.len());
            let repaired = String::from_utf8_lossy(scan.repaired.get(range.clone())?);
            let parsed = parser::parse_body(&repaired).ok();
            let parsed = parsed.filter(|it| it.attributes().next().is_none())?;
            start = range.end;
            let piece = Source { text: self.slice(range.clone()), place: self.span(range) };
            items.extend(piece.items(&parsed).ok()?);
        }
        Some(Body::new(self.span(0..0), items))
    }

    pub fn parse_expression(&self) -> Result<Expr, Diagnostic> {
        // The library takes no space around an expression, except inside brackets.
        let mut indent = 0;
        let trimmed = |text: &str| {
            indent = text.len() - text.trim_start().len();
            parser::parse_expr(text.trim())
        };
        let parsed = self.parse(Start::Expression, trimmed)?;
        let place = self.span(indent..self.text.len());
        Source { text: &self.text[indent..], place }.expr(&parsed, 0)
    }

    pub fn parse_template(&self) -> Result<Expr, Diagnostic> {
        let template = self.parse(Start::Template, parser::parse_template)?;
        Ok(Expr { kind: self.bare_template(&template)?, span: self.place.clone() })
    }

    fn parse<T>(
        &self,
        start: Start,
        parse: impl FnOnce(&str) -> Result<T, parser::Error>,
    ) -> Result<T, Diagnostic> {
        let scan = repair::scan(self.text, start);
        if let Some(error) = parse_error::from_scan(self, &scan) {
            return Err(error);
        }
        parse(&String::from_utf8_lossy(&scan.repaired))
            .map_err(|error| parse_error::from_parser(self, start, &scan, &error))
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let place = self.place.range();
        if place.len() != self.text.len() {
            return self.place.clone();
        }
        self.place.file().span(place.start + range.start..place.start + range.end)
    }

    pub fn point(&self, at: usize) -> Span {
        self.span(at..(at + 1).min(self.text.len()))
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    fn items(&self, body: &structure::Body) -> Result<Vec<Item>, Diagnostic> {
        let item = |structure: &Structure| match structure {
            Structure::Block(block) => Ok(Item::Block(self.block(block)?.into())),
            Structure::Attribute(attribute) => {
                let expr = self.expr(&attribute.value, 0)?;
                let span = self.span(range_of(&attribute.key)).to(&expr.span);
                let name = attribute.key.as_str().into();
                Ok(Item::Attribute(Attribute { name, expr, span }.into()))
            }
        };
        body.iter().map(item).collect()
    }

    fn block(&self, block: &structure::Block) -> Result<Block, Diagnostic> {
        let label = |label: &BlockLabel| {
            let range = range_of(label);
            let value = match label {
                BlockLabel::Ident(name) => name.as_str().into(),
                BlockLabel::String(_) => self.quoted_text(range.clone())?.into(),
            };
            Ok(Spanned { value, span: self.span(range) })
        };
        let range = range_of(block);
        let header_end = block.labels.last().map_or_else(|| range_of(&block.ident), range_of).end;
        let brace = header_end + self.slice(header_end..range.end).find('{').unwrap_or(0);
        Ok(Block {
            kind: block.ident.as_str().into(),
            labels: block.labels.iter().map(label).collect::<Result<_, Diagnostic>>()?,
            body: Body::new(self.point(brace), self.items(&block.body)?),
            header: self.span(range.start..header_end),
            span: self.span(range),
        })
    }

    /// `depth` counts the nodes above this one, so that no tree is too deep to walk or drop.
    pub fn expr(&self, expression: &Expression, depth: usize) -> Result<Expr, Diagnostic> {
        let range = range_of(expression);
        let span = self.span(range.clone());
        if depth > NESTING {
            return Err(parse_error::too_deep(&span));
        }
        let depth = depth + 1;
        let boxed = |inner| self.expr(inner, depth).map(Box::new);
        let kind = match expression {
            Expression::Null(_) => ExprKind::Literal(Value::null(Type::Dynamic)),
            Expression::Bool(truth) => ExprKind::Literal((**truth).into()),
            Expression::Number(_) => self.number(range)?,
            Expression::String(_) => self.string(None, range, depth)?,
            Expression::StringTemplate(template) => self.string(Some(template), range, depth)?,
            Expression::Array(items) if self.slice(range).starts_with('{') => {
                self.object(items, depth)?
            }
            Expression::Array(items) => ExprKind::Tuple(self.exprs(items.iter(), depth)?),
            Expression::Parenthesis(inner) => ExprKind::Wrapped(boxed(inner.inner())?),
            Expression::Variable(name) => ExprKind::Variable(name.as_str().into()),
            Expression::Conditional(it) => ExprKind::Conditional {
                condition: boxed(&it.cond_expr)?,
                then: boxed(&it.true_expr)?,
                otherwise: boxed(&it.false_expr)?,
            },
            Expression::FuncCall(call) => self.call(call, depth)?,
            Expression::Traversal(it) => {
                let depth = depth + it.operators.len();
                let mut source = self.expr(&it.expr, depth)?;
                match &source.kind {
                    // The library folds the sign into the number, but steps bind tighter (case `err-negated-splat`).
                    ExprKind::Literal(value)
                        if let Some(number) = value.as_number()
                            && self.slice(range_of(&it.expr)).starts_with('-') =>
                    {
                        source.kind = ExprKind::Literal(number.negated().into());
                        let operand = self.steps(source, &it.operators, depth)?;
                        ExprKind::Unary(UnaryOperator::Negate, Box::new(operand))
                    }
                    _ => return self.steps(source, &it.operators, depth),
                }
            }
            Expression::UnaryOp(it) => {
                let operator = match *it.operator {
                    library::UnaryOperator::Neg => UnaryOperator::Negate,
                    library::UnaryOperator::Not => UnaryOperator::Not,
                };
                ExprKind::Unary(operator, boxed(&it.expr)?)
            }
            Expression::BinaryOp(it) => {
                ExprKind::Binary(boxed(&it.lhs_expr)?, binary(*it.operator), boxed(&it.rhs_expr)?)
            }
            Expression::ForExpr(it) => self.for_expr(it, depth)?,
            // Repair leaves these only where they are malformed, as in `{for = 1}`.
            Expression::Object(_) | Expression::HeredocTemplate(_) => {
                let detail = "An object that starts with `for` is a for expression.";
                return Err(Diagnostic::error("Invalid 'for' expression", detail)
                    .at(&span)
                    .hint("If it is a key, put it in quotes."));
            }
        };
        Ok(Expr { kind, span })
    }

    fn exprs(&self, items: library::Iter<'_>, depth: usize) -> Result<Vec<Expr>, Diagnostic> {
        items.map(|item| self.expr(item, depth)).collect()
    }

    /// The library folds a minus sign, and any space after it, into the number.
    fn number(&self, range: Range<usize>) -> Result<ExprKind, Diagnostic> {
        let text = self.slice(range.clone());
        let after_comments = text.rsplit('/').next().unwrap_or(text);
        let digits = after_comments.trim_start_matches(|c: char| !c.is_ascii_digit());
        let number = number_at(digits, &self.span(range))?;
        Ok(ExprKind::Literal(if text.starts_with('-') { number.negated() } else { number }.into()))
    }

    fn object(&self, items: &library::Array, depth: usize) -> Result<ExprKind, Diagnostic> {
        let mut pairs = Vec::with_capacity(items.len() / 2);
        let mut items = items.iter();
        while let Some(written) = items.next() {
            let mut key = self.expr(written, depth)?;
            match written {
                Expression::Variable(_) | Expression::Null(_) | Expression::Bool(_) => {
                    key.kind = ExprKind::Literal(self.slice(range_of(written)).into());
                }
                Expression::Traversal(it) if is_static(it) => {
                    let detail = "This could be a reference, or a name with dots in it.";
                    let error = Diagnostic::error("Ambiguous attribute key", detail)
                        .at(&key.span)
                        .hint("Put a reference in parentheses, and a name in quotes.");
                    key.kind = ExprKind::Invalid(error);
                }
                _ => {}
            }
            let Some(value) = items.next() else {
                let error = Diagnostic::error("Invalid expression", "This key has no value.");
                return Err(error.at(&key.span));
            };
            pairs.push((key, self.expr(value, depth)?));
        }
        Ok(ExprKind::Object(pairs))
    }

    fn call(&self, call: &library::FuncCall, depth: usize) -> Result<ExprKind, Diagnostic> {
        let parts = call.name.namespace.iter().chain([&call.name.name]);
        Ok(ExprKind::Call(Box::new(Call {
            name: parts.map(|part| part.as_str()).collect::<Vec<_>>().join("::").into(),
            arguments: self.exprs(call.args.iter(), depth)?,
            expands: call.args.expand_final(),
        })))
    }

    fn for_expr(&self, it: &library::ForExpr, depth: usize) -> Result<ExprKind, Diagnostic> {
        Ok(ExprKind::For(Box::new(For {
            id: super::LoopId::next(),
            key_name: it.intro.key_var.as_ref().map(|name| Name::from(name.as_str())),
            value_name: it.intro.value_var.as_str().into(),
            collection: self.expr(&it.intro.collection_expr, depth)?,
            key: it.key_expr.as_ref().map(|key| self.expr(key, depth)).transpose()?,
            value: self.expr(&it.value_expr, depth)?,
            groups: it.grouping,
            condition: it.cond.as_ref().map(|it| self.expr(&it.expr, depth)).transpose()?,
        })))
    }

    /// Lowers attribute, index and splat steps. `[*]` applies all later steps to each element, and the legacy `.*` only
    /// the dotted steps right after it (case `lang-splat`).
    fn steps(
        &self,
        mut expr: Expr,
        mut steps: &[Decorated<TraversalOperator>],
        depth: usize,
    ) -> Result<Expr, Diagnostic> {
        use TraversalOperator::{AttrSplat, FullSplat, GetAttr, Index, LegacyIndex};
        while let [step, later @ ..] = steps {
            steps = later;
            let place = self.span(range_of(step));
            let mut span = expr.span.to(&place);
            let source = Box::new(expr);
            let kind = match &**step {
                GetAttr(name) => ExprKind::Attribute(source, name.as_str().into()),
                Index(key) => ExprKind::Index(source, Box::new(self.expr(key, depth)?)),
                LegacyIndex(_) => {
                    let digits =
                        self.slice(range_of(step)).rsplit(|c: char| !c.is_ascii_digit()).next();
                    let kind =
                        ExprKind::Literal(number_at(digits.unwrap_or_default(), &place)?.into());
                    ExprKind::Index(source, Box::new(Expr { kind, span: place }))
                }
                splat @ (AttrSplat(_) | FullSplat(_)) => {
                    let is_mapped = |step: &TraversalOperator| {
                        matches!(splat, FullSplat(_)) || matches!(step, GetAttr(_) | LegacyIndex(_))
                    };
                    let mapped;
                    (mapped, steps) =
                        later.split_at(later.iter().take_while(|it| is_mapped(it)).count());
                    let item = Expr { kind: ExprKind::SplatItem, span: place };
                    let each = Box::new(self.steps(item, mapped, depth)?);
                    span = span.to(&each.span);
                    ExprKind::Splat { source, each }
                }
            };
            expr = Expr { kind, span };
        }
        Ok(expr)
    }
}

pub(super) fn number_at(digits: &str, span: &Span) -> Result<Number, Diagnostic> {
    Number::parse(digits).ok_or_else(|| {
        Diagnostic::error("Invalid number literal", "This number is out of range.").at(span)
    })
}

/// A name followed by nothing but names and literal keys.
fn is_static(traversal: &library::Traversal) -> bool {
    let is_fixed = |step: &Decorated<TraversalOperator>| match &**step {
        TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_) => true,
        TraversalOperator::Index(key) => {
            matches!(key, Expression::String(_) | Expression::Number(_))
        }
        TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => false,
    };
    traversal.expr.is_variable() && traversal.operators.iter().all(is_fixed)
}

fn binary(operator: library::BinaryOperator) -> BinaryOperator {
    use library::BinaryOperator as Written;
    match operator {
        Written::Plus => BinaryOperator::Add,
        Written::Minus => BinaryOperator::Subtract,
        Written::Mul => BinaryOperator::Multiply,
        Written::Div => BinaryOperator::Divide,
        Written::Mod => BinaryOperator::Remainder,
        Written::Eq => BinaryOperator::Equal,
        Written::NotEq => BinaryOperator::NotEqual,
        Written::Less => BinaryOperator::Less,
        Written::LessEq => BinaryOperator::LessOrEqual,
        Written::Greater => BinaryOperator::Greater,
        Written::GreaterEq => BinaryOperator::GreaterOrEqual,
        Written::And => BinaryOperator::And,
        Written::Or => BinaryOperator::Or,
    }
}
