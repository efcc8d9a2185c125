//! Evaluates a body against a provider's schema.

mod dynamic;
mod layout;

use std::collections::{BTreeMap, HashSet};

pub use dynamic::Dynamic;
pub use layout::Layout;

use super::evaluator::{Evaluator, redact};
use super::loops::{entries, not_iterable_reason};
use super::{Bound, Scope, suggest};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::limits;
use crate::base::schema::{self, NestedBlock, Nesting};
use crate::base::source::{Span, Spanned};
use crate::base::text::Quoted;
use crate::base::value::{Marks, Name, Type, Value, convert};
use crate::lang::syntax::{Attribute, Block, Body, Expr};

/// Evaluates a body against a schema, expanding `dynamic` blocks (case `life-dynamic-blocks`).
///
/// The result is an object of the block's type with every attribute present: unset arguments are null, and absent
/// blocks have their empty value. It keeps the marks of the expressions, but does not add those that the schema asks
/// for. A `dynamic` block with an unknown `for_each` makes that whole list, set or map of blocks unknown.
///
/// On failure it gives every distinct error in the body, not just the first. The provider's own validation is not run.
pub fn decode(body: &Body, block: &schema::Block, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    decode_with(body, block, scope, Bound::default())
}

/// Like [`decode`], for the body of a block inside `dynamic` blocks.
pub fn decode_with(
    body: &Body,
    block: &schema::Block,
    scope: &dyn Scope,
    bound: Bound,
) -> Result<Value, Diagnostics> {
    let mut decoder = Decoder {
        evaluator: Evaluator::new(scope),
        errors: Vec::new(),
        bad_references: Vec::new(),
        generated: 0,
    };
    decoder.evaluator.bound = bound.names;
    let value = decoder.body(body, block, DynamicContext { marks: Marks::NONE, is_known: true });
    // Terraform resolves all the references of a body before it evaluates any of it.
    let Decoder { errors, bad_references, .. } = decoder;
    let mut errors = if bad_references.is_empty() { errors } else { bad_references };
    let mut seen = HashSet::new();
    errors.retain(|error| seen.insert(error.clone()));
    if errors.is_empty() { Ok(value) } else { Err(errors) }
}

struct Decoder<'a> {
    evaluator: Evaluator<'a>,
    errors: Diagnostics,
    bad_references: Diagnostics,
    generated: usize,
}

/// What a body inherits from the `for_each` values of the enclosing `dynamic` blocks.
#[derive(Clone, Copy)]
struct DynamicContext {
    /// Added to every argument that is set (case `life-dynamic-sensitive`).
    marks: Marks,
    /// If false, the body's structure is checked but its expressions are not evaluated.
    is_known: bool,
}

/// One nested block, written out or generated.
struct Decoded {
    value: Value,
    label: Option<Name>,
    is_known: bool,
    span: Span,
}

impl Decoder<'_> {
    fn body(&mut self, body: &Body, schema: &schema::Block, context: DynamicContext) -> Value {
        let layout = Layout(schema);
        let content = layout.content(body);
        self.errors.extend(content.diagnostics.into_iter().map(|error| with_hint(error, schema)));
        let mut blocks: BTreeMap<&Name, Vec<&Block>> = BTreeMap::new();
        for block in &content.blocks {
            let kind = Dynamic::kind_of(block).map_or(&block.kind, |kind| &kind.value);
            blocks.entry(kind).or_default().push(block);
        }
        let mut given: BTreeMap<&str, Value> = BTreeMap::new();
        for attribute in &content.attributes {
            let Some(wanted) = schema.attributes.get(&attribute.name) else { continue };
            if blocks.contains_key(&attribute.name) {
                let detail =
                    format!("{} is also written as a block here.", Quoted(&attribute.name));
                let error = Diagnostic::error("Unsupported argument", detail);
                self.errors.push(error.hint("Use one form or the other.").at(&attribute.span));
            }
            given.insert(&attribute.name, self.argument(attribute, wanted, context));
        }
        for (kind, blocks) in blocks {
            match layout.nested(kind) {
                Some(nested) => {
                    let is_argument = schema.attributes.contains(kind);
                    let mut decoded = self.blocks(&blocks, &nested, context);
                    // For an attribute written as blocks, an unknown `for_each` gives one block with unknown contents.
                    if is_argument {
                        for block in &mut decoded {
                            block.is_known = true;
                        }
                    }
                    // If no block is generated, such an attribute stays null instead of becoming empty
                    // (case `aws-dynamic-argument`).
                    if !is_argument || !decoded.is_empty() {
                        given.insert(kind, self.combine(kind, decoded, &nested, body));
                    }
                }
                None => self.errors.extend(
                    blocks
                        .iter()
                        .filter_map(|it| Dynamic::kind_of(it))
                        .map(|it| no_such_block(it, schema)),
                ),
            }
        }
        let mut members = Vec::with_capacity(schema.attributes.len() + schema.blocks.len());
        for (name, attribute) in schema.attributes.iter() {
            let value = given.remove(&**name).unwrap_or_else(|| {
                if attribute.required {
                    self.errors.push(missing(name, body));
                }
                Value::null(attribute.ty.clone())
            });
            members.push((name.clone(), value));
        }
        for (name, nested) in schema.blocks.iter() {
            let value = given
                .remove(&**name)
                .unwrap_or_else(|| self.combine(name, Vec::new(), nested, body));
            members.push((name.clone(), value));
        }
        Value::object(members)
    }

    fn argument(
        &mut self,
        attribute: &Attribute,
        wanted: &schema::Attribute,
        context: DynamicContext,
    ) -> Value {
        let unknown = || Value::unknown(wanted.ty.clone()).marked(context.marks);
        if !context.is_known {
            return unknown();
        }
        let (name, span) = (Quoted(&attribute.name), &attribute.expr.span);
        let dormant = self.evaluator.scope.dormant_errors().iter();
        let inside =
            dormant.filter(|error| error.span.as_ref().is_some_and(|it| span.contains(it)));
        self.bad_references.extend(inside.cloned());
        let value = self.evaluator.result(&attribute.expr).and_then(|value| {
            convert(&value, &layout::constraint(wanted)).map_err(|error| {
                let detail = format!("The value of {name} is unsuitable: {error}.");
                Diagnostic::error("Incorrect attribute value type", detail).at(span)
            })
        });
        // A value for an attribute that only the provider may set is the provider's to refuse (case
        // `err-computed-set-providers`).
        match value {
            Ok(value) => value.marked(context.marks),
            Err(mut error) => {
                redact(&mut error, context.marks);
                self.errors.push(error);
                unknown()
            }
        }
    }

    fn blocks(
        &mut self,
        blocks: &[&Block],
        nested: &NestedBlock,
        context: DynamicContext,
    ) -> Vec<Decoded> {
        let mut decoded = Vec::new();
        for block in blocks {
            let Some(kind) = Dynamic::kind_of(block) else {
                let label = block.labels.first().map(|label| label.value.clone());
                decoded.push(self.block(block, label, nested, context));
                continue;
            };
            let expanded = Dynamic::read(block, &kind.value)
                .and_then(|dynamic| Ok(self.expand(&dynamic, block, nested, context)?));
            decoded.extend(expanded.unwrap_or_else(|errors| {
                self.errors.extend(errors);
                // An unknown placeholder avoids a second error about the number of blocks.
                let value = Value::unknown(nested.block.ty().clone());
                vec![Decoded { value, label: None, is_known: false, span: block.header.clone() }]
            }));
        }
        decoded
    }

    fn block(
        &mut self,
        block: &Block,
        label: Option<Name>,
        nested: &NestedBlock,
        context: DynamicContext,
    ) -> Decoded {
        let value = self.body(&block.body, &nested.block, context);
        Decoded { value, label, is_known: context.is_known, span: block.body.span.clone() }
    }

    fn expand(
        &mut self,
        dynamic: &Dynamic<'_>,
        block: &Block,
        nested: &NestedBlock,
        outer: DynamicContext,
    ) -> Result<Vec<Decoded>, Diagnostic> {
        let span = &dynamic.for_each.span;
        match (dynamic.labels, layout::label_count(nested)) {
            (None, 1..) => return Err(missing("labels", &block.body)),
            (Some(labels), 0) => {
                let detail = "Blocks of this kind have no labels.";
                return Err(Diagnostic::error("Unsupported argument", detail).at(&labels.span));
            }
            _ => {}
        }
        let collection = self.evaluate(dynamic.for_each, outer)?;
        if let Some(reason) = not_iterable_reason(&collection) {
            return Err(Diagnostic::error("Invalid dynamic for_each value", reason).at(span));
        }
        let context = DynamicContext {
            marks: outer.marks | collection.marks(),
            is_known: outer.is_known && collection.is_known(),
        };
        let stand_in = (!collection.is_known()).then(|| (Value::dynamic(), Value::dynamic()));
        let generated = entries(&collection).chain(stand_in).map(|(key, value)| {
            self.generated += 1;
            if self.generated > limits::ELEMENTS {
                let detail = format!("The limit is {} generated blocks.", limits::ELEMENTS);
                return Err(Diagnostic::error("Too many dynamic blocks", detail).at(span));
            }
            let iterator = Value::object([("key", key), ("value", value)]);
            self.evaluator.bound.push((dynamic.iterator.clone(), iterator));
            let label = match dynamic.labels {
                Some(labels) if context.is_known => self.label(labels, context).map(Some),
                _ => Ok(None),
            };
            let decoded = label.map(|label| self.block(&dynamic.content, label, nested, context));
            self.evaluator.bound.pop();
            decoded
        });
        generated.collect()
    }

    fn evaluate(&mut self, expr: &Expr, context: DynamicContext) -> Result<Value, Diagnostic> {
        self.evaluator.result(expr).map_err(|mut error| {
            redact(&mut error, context.marks);
            error
        })
    }

    fn label(&mut self, labels: &Expr, context: DynamicContext) -> Result<Name, Diagnostic> {
        let value = convert(&self.evaluate(labels, context)?, &Type::tuple([Type::String])).ok();
        let public = value.filter(|value| !value.deep_marks().restricts());
        public.and_then(|value| value.items()?.first()?.as_str().map(Name::from)).ok_or_else(|| {
            let detail = "labels must hold one string that is known, not null and not sensitive.";
            Diagnostic::error("Invalid dynamic block label", detail).at(&labels.span)
        })
    }

    /// The value of all the blocks of one kind.
    fn combine(
        &mut self,
        kind: &str,
        blocks: Vec<Decoded>,
        nested: &NestedBlock,
        parent: &Body,
    ) -> Value {
        let is_single = matches!(nested.nesting, Nesting::Single | Nesting::Group);
        if !is_single && blocks.iter().any(|block| !block.is_known) {
            return Value::unknown(nested.block_type());
        }
        self.errors.extend(block_count_error(kind, &blocks, nested, parent));
        let (object, varies) = (nested.block.ty().clone(), nested.block.ty().has_dynamic());
        let values = blocks.iter().map(|block| block.value.clone());
        let labelled = blocks.iter().filter_map(|it| Some((it.label.clone()?, it.value.clone())));
        match (nested.nesting, blocks.first()) {
            (_, None) => nested.empty_value(),
            (Nesting::Single | Nesting::Group, Some(only)) => only.value.clone(),
            (Nesting::List, _) if varies => Value::tuple(values),
            (Nesting::List, _) => Value::list(object, values),
            (Nesting::Map, _) if varies => Value::object(labelled),
            (Nesting::Map, _) => Value::map(object, labelled),
            (Nesting::Set, Some(first)) => convert(&Value::tuple(values), &Type::set(object))
                .unwrap_or_else(|error| {
                    let summary = format!("Inconsistent argument types in {kind} blocks");
                    self.errors
                        .push(Diagnostic::error(summary, format!("{error}.")).at(&first.span));
                    nested.empty_value()
                }),
        }
    }
}

fn block_count_error(
    kind: &str,
    blocks: &[Decoded],
    nested: &NestedBlock,
    parent: &Body,
) -> Option<Diagnostic> {
    let (least, most, count) = (nested.min_items, nested.max_items, blocks.len());
    let (summary, detail, span) = match nested.nesting {
        Nesting::Single if count < least => {
            (format!("Missing {kind} block"), "One is required.".into(), &parent.span)
        }
        Nesting::Single | Nesting::Group => {
            (format!("Duplicate {kind} block"), "Only one is allowed.".into(), &blocks.get(1)?.span)
        }
        Nesting::Map => {
            let mut seen = HashSet::new();
            let repeat = blocks.iter().find(|block| !seen.insert(&block.label))?;
            (
                format!("Duplicate {kind} block"),
                "An earlier one has this label.".into(),
                &repeat.span,
            )
        }
        Nesting::List | Nesting::Set if count < least => {
            let detail = format!("Found {count}, but there must be at least {least}.");
            (format!("Insufficient {kind} blocks"), detail, &parent.span)
        }
        Nesting::List | Nesting::Set => {
            if most == 0 {
                return None;
            }
            let extra = blocks.get(most)?;
            let detail = format!("Found {count}, but there may be at most {most}.");
            (format!("Too many {kind} blocks"), detail, &extra.span)
        }
    };
    Some(Diagnostic::error(summary, detail).at(span))
}

fn missing(name: &str, body: &Body) -> Diagnostic {
    let detail = format!("The argument {} is required here.", Quoted(name));
    Diagnostic::error("Missing required argument", detail).at(&body.span)
}

fn no_such_block(kind: &Spanned<Name>, schema: &schema::Block) -> Diagnostic {
    let detail = format!("There are no blocks of type {} here.", Quoted(&kind.value));
    let error = Diagnostic::error("Unsupported block type", detail).at(&kind.span);
    suggest(error, &kind.value, schema.blocks.keys())
}

/// Adds a "Did you mean" hint to an error about an unsupported argument or block, whose span starts at the name.
fn with_hint(error: Diagnostic, schema: &schema::Block) -> Diagnostic {
    let text = error.span.as_ref().map_or("", Span::text).trim_start_matches('"');
    let name = text.split([' ', '=', '{', '"']).next().unwrap_or_default().to_owned();
    let names = || schema.attributes.keys().chain(schema.blocks.keys());
    if error.hint.is_some() || names().any(|known| **known == name) {
        return error;
    }
    suggest(error, &name, names())
}
