//! Goes back through one expression or body, from the parts of its value that are secret to what they are made of.

use super::parts::{Key, Parts, key_of};
use super::sounds_secret;
use crate::base::schema::{Attribute, Block, Nesting};
use crate::base::source::Span;
use crate::base::value::{Name, Step, Type, convert};
use crate::lang::syntax::{Body, Call, Expected, Expr, ExprKind, TemplatePart};

/// The name under which a splat's element is bound. No expression can spell it.
const SPLAT_ITEM: &str = "*";

/// Which secrets a search starts from, and how far it follows them.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// From a provider's sensitive and write-only arguments, to all that they are made of.
    Ingredients,
    /// From what the configuration declares sensitive, to the values that are the very same. An output is often
    /// sensitive for one part's sake, and the other parts are no secrets for being beside it.
    Aliases,
}

pub struct Search {
    reach: Reach,
    /// Whether the current expression is only one of several that make up a secret.
    is_ingredient: bool,
    /// Loop variables and iterators, innermost last, with the parts of each that are wanted.
    bound: Vec<(Name, Parts)>,
    /// What the expressions refer to, by root name: the parts of `var`, `local` and so on.
    pub references: Vec<(Name, Parts)>,
    /// The literal text that went into a secret.
    pub literals: Vec<Span>,
}

impl Search {
    pub fn new(reach: Reach) -> Self {
        let (bound, references, literals) = Default::default();
        Self { reach, is_ingredient: false, bound, references, literals }
    }

    pub fn expr(&mut self, expr: &Expr, parts: &Parts) {
        let may_declare = self.reach == Reach::Aliases && expr.span.text().contains("sensitive");
        if parts.is_empty() && !may_declare {
            return;
        }
        match &expr.kind {
            ExprKind::Literal(value) if parts.is_whole() && !value.is_null() => {
                self.literals.push(expr.span.clone());
            }
            ExprKind::Literal(_) | ExprKind::Invalid(_) => {}
            ExprKind::Wrapped(inner) => self.expr(inner, parts),
            ExprKind::Variable(name) => self.name(name, parts),
            ExprKind::SplatItem => self.name(&SPLAT_ITEM.into(), parts),
            ExprKind::Attribute(source, name) => {
                self.expr(source, &parts.under(&Some(name.clone())))
            }
            ExprKind::Index(source, key) => self.expr(source, &parts.under(&constant_key(key))),
            ExprKind::Conditional { then, otherwise, .. } => {
                self.expr(then, parts);
                self.expr(otherwise, parts);
            }
            ExprKind::Tuple(items) => self.made_of(parts, |search| {
                for (index, item) in items.iter().enumerate() {
                    search.expr(item, &parts.inside(&key_of(&Step::Index(index))));
                }
            }),
            ExprKind::Object(members) => self.made_of(parts, |search| {
                for (key, value) in members {
                    search.expr(value, &parts.inside(&constant_key(key)));
                }
            }),
            ExprKind::Splat { source, each } => {
                let item =
                    self.binding(&SPLAT_ITEM.into(), |it| it.expr(each, &parts.inside(&None)));
                self.expr(source, &item.under(&None));
            }
            ExprKind::For(it) => {
                let element = parts.inside(&None);
                let element = if it.groups { element.inside(&None) } else { element };
                let item = self.binding(&it.value_name, |search| search.expr(&it.value, &element));
                self.expr(&it.collection, &item.under(&None));
            }
            ExprKind::Template(pieces) => {
                if parts.is_whole() {
                    self.template_text(&expr.span, pieces);
                }
                self.made_of(parts, |search| search.template(pieces, parts));
            }
            ExprKind::Unary(_, operand) => self.opaque([&**operand], parts),
            ExprKind::Binary(left, _, right) => self.opaque([&**left, &**right], parts),
            ExprKind::Call(call) => self.call(call, parts),
        }
    }

    /// Runs a search with a name bound, and gives the parts of it that are wanted.
    pub fn binding(&mut self, name: &Name, search: impl FnOnce(&mut Self)) -> Parts {
        self.bound.push((name.clone(), Parts::default()));
        search(self);
        self.bound.pop().map(|(_, parts)| parts).unwrap_or_default()
    }

    /// Runs a search inside a block or iterator that gives `NAME.value` for each element of `for_each`.
    pub fn repeated(
        &mut self,
        name: &str,
        for_each: Option<&Expr>,
        search: impl FnOnce(&mut Self),
    ) {
        let each = self.binding(&name.into(), search);
        if let Some(for_each) = for_each {
            self.expr(for_each, &each.inside(&Some("value".into())).under(&None));
        }
    }

    fn name(&mut self, name: &Name, parts: &Parts) {
        if self.is_ingredient && self.reach == Reach::Aliases {
            return;
        }
        match self.bound.iter_mut().rfind(|(bound, _)| bound == name) {
            Some((_, wanted)) => _ = wanted.add(parts),
            None => self.references.push((name.clone(), parts.clone())),
        }
    }

    /// Searches the pieces of a value that is put together from several.
    fn made_of(&mut self, parts: &Parts, search: impl FnOnce(&mut Self)) {
        let was_ingredient = self.is_ingredient;
        self.is_ingredient |= parts.is_whole();
        search(self);
        self.is_ingredient = was_ingredient;
    }

    /// For a result in which the operands can't be told apart.
    fn opaque<'e>(&mut self, operands: impl IntoIterator<Item = &'e Expr>, parts: &Parts) {
        let parts = parts.widened();
        self.made_of(&parts, |search| operands.into_iter().for_each(|it| search.expr(it, &parts)));
    }

    fn call(&mut self, call: &Call, parts: &Parts) {
        let name = call.name.strip_prefix("core::").unwrap_or(&call.name);
        let all = |search: &mut Self, parts: &Parts| {
            for (index, argument) in call.arguments.iter().enumerate() {
                let is_expanded = call.expands && index + 1 == call.arguments.len();
                search
                    .expr(argument, &if is_expanded { parts.under(&None) } else { parts.clone() });
            }
        };
        match (name, &call.arguments[..]) {
            ("sensitive", _) if self.reach == Reach::Aliases => {
                let was_ingredient = std::mem::take(&mut self.is_ingredient);
                all(self, &Parts::whole());
                self.is_ingredient = was_ingredient;
            }
            (
                "sensitive" | "nonsensitive" | "ephemeralasnull" | "try" | "coalesce" | "tostring"
                | "tomap",
                _,
            ) => {
                all(self, parts);
            }
            ("merge", _) => self.made_of(parts, |search| all(search, parts)),
            (
                "tolist" | "toset" | "concat" | "values" | "distinct" | "reverse" | "coalescelist",
                _,
            ) => {
                all(self, &parts.reordered());
            }
            ("flatten", _) if !parts.is_whole() => {
                let mut nested = parts.reordered();
                for _ in 0..3 {
                    nested.add(&nested.under(&None));
                }
                all(self, &nested);
            }
            ("slice", [list, ..]) | ("zipmap", [_, list]) => self.expr(list, &parts.reordered()),
            ("one", [list]) | ("element", [list, _]) => self.expr(list, &parts.under(&None)),
            ("lookup", [map, key, default @ ..]) => {
                self.expr(map, &parts.under(&constant_key(key)));
                default.iter().for_each(|it| self.expr(it, parts));
            }
            // A file's name says where the secret is, and not what it is.
            ("file" | "filebase64" | "templatefile", [_, rest @ ..]) => self.opaque(rest, parts),
            ("length" | "keys", _) => {}
            (_, arguments) => self.opaque(arguments, parts),
        }
    }

    fn template(&mut self, pieces: &[TemplatePart], parts: &Parts) {
        for piece in pieces {
            match piece {
                TemplatePart::Text(_) => {}
                TemplatePart::Interpolation(expr) => self.expr(expr, parts),
                TemplatePart::If { then, otherwise, .. } => {
                    self.template(then, parts);
                    self.template(otherwise, parts);
                }
                TemplatePart::For { value_name, collection, body, .. } => {
                    let item = self.binding(value_name, |search| search.template(body, parts));
                    self.expr(collection, &item.under(&None));
                }
            }
        }
    }

    /// Notes the text between a template's interpolations, or all of a template with directives.
    fn template_text(&mut self, whole: &Span, pieces: &[TemplatePart]) {
        let is_plain = |it: &TemplatePart| {
            matches!(it, TemplatePart::Text(_) | TemplatePart::Interpolation(_))
        };
        if whole.file().is_json() || !pieces.iter().all(is_plain) {
            return self.literals.push(whole.clone());
        }
        let interpolations = pieces.iter().filter_map(|piece| match piece {
            TemplatePart::Interpolation(expr) => Some(expr.span.range()),
            _ => None,
        });
        let (file, range) = (whole.file(), whole.range());
        let mut start = range.start;
        for next in interpolations.chain(Some(range.end..range.end)) {
            let gap = file.text().get(start..next.start).unwrap_or_default();
            let opened = gap.strip_prefix(['"', '}']).unwrap_or(gap);
            let text = opened.strip_suffix("${").or(opened.strip_suffix('"')).unwrap_or(opened);
            let at = start + gap.len() - opened.len();
            self.literals.push(file.span(at..at + text.len()));
            start = next.end;
        }
    }

    /// Searches a body's secret arguments. Without a schema, or if `trusts_names`, their names say which those are.
    pub fn body(&mut self, body: &Body, schema: Option<&Block>, trusts_names: bool) {
        self.arguments(body, schema, trusts_names, false);
    }

    fn arguments(
        &mut self,
        body: &Body,
        schema: Option<&Block>,
        trusts_names: bool,
        is_secret: bool,
    ) {
        let content = match schema {
            Some(schema) => body.content(|name| match schema.blocks.get(name) {
                Some(nested) => {
                    Some(Expected::Block { labels: (nested.nesting == Nesting::Map).into() })
                }
                None if name == "dynamic" => Some(Expected::Block { labels: 1 }),
                None => Some(Expected::Either),
            }),
            None => body.loose_content(),
        };
        for argument in &content.attributes {
            let described = schema.and_then(|it| it.attributes.get(&argument.name));
            let is_named = (trusts_names || schema.is_none()) && sounds_secret(&argument.name);
            let parts = match self.reach {
                Reach::Aliases => Parts::default(),
                Reach::Ingredients if is_secret || is_named => Parts::whole(),
                Reach::Ingredients => described.map(secret_parts).unwrap_or_default(),
            };
            self.expr(&argument.expr, &parts);
        }
        for block in &content.blocks {
            let is_dynamic = &*block.kind == "dynamic";
            let kind = match block.labels.first() {
                Some(label) if is_dynamic => &label.value,
                _ => &block.kind,
            };
            let inner = schema.and_then(|it| it.nested(kind)).map(|it| &it.block);
            // An attribute can be written as blocks.
            let is_secret = is_secret
                || schema.and_then(|it| it.attributes.get(kind)).is_some_and(|it| it.sensitive);
            if !is_dynamic {
                self.arguments(&block.body, inner, trusts_names, is_secret);
                continue;
            }
            let dynamic = block.body.content(|name| match name {
                "content" => Some(Expected::Block { labels: 0 }),
                _ => Some(Expected::Attribute),
            });
            let iterator = dynamic.attribute("iterator").and_then(|it| it.expr.keyword());
            let for_each = dynamic.attribute("for_each").map(|it| &it.expr);
            self.repeated(iterator.as_ref().unwrap_or(kind), for_each, |search| {
                for content in &dynamic.blocks {
                    search.arguments(&content.body, inner, trusts_names, is_secret);
                }
            });
        }
    }
}

fn secret_parts(attribute: &Attribute) -> Parts {
    if attribute.sensitive || attribute.write_only {
        return Parts::whole();
    }
    let mut parts = Parts::default();
    let Some(nested) = &attribute.nested else { return parts };
    for (name, inner) in nested.block.attributes.iter() {
        parts.add(&secret_parts(inner).under(&Some(name.clone())));
    }
    match nested.nesting {
        Nesting::Single | Nesting::Group => parts,
        Nesting::List | Nesting::Set | Nesting::Map => parts.under(&None),
    }
}

fn constant_key(key: &Expr) -> Key {
    let ExprKind::Literal(value) = &key.kind else { return None };
    convert(value, &Type::String).ok()?.as_str().map(Name::from)
}
