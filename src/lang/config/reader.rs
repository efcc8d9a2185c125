//! Helpers for reading any kind of block: its schema, its overrides, and its constant arguments.

use std::collections::BTreeMap;

use super::Condition;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::source::{Span, Spanned};
use crate::base::value::{Name, Type, Value, convert};
use crate::lang::eval::{self, Uses};
use crate::lang::syntax::{self, Attribute, Block, Body, Content, Expected, Expr, ExprKind};

/// Reads blocks and collects diagnostics. It continues after an error, so that one run reports as many as possible.
pub struct Reader {
    pub flavor: Flavor,
    pub diagnostics: Diagnostics,
}

/// The arguments and nested blocks that the language defines for one kind of block.
pub struct BodySchema {
    pub arguments: &'static [&'static str],
    /// Each block type, with the number of labels that it takes.
    pub blocks: &'static [(&'static str, usize)],
    /// The arguments and blocks that exist only in Terraform, or only in OpenTofu.
    pub only: &'static [(&'static str, Flavor)],
    /// Those that only the next series of Terraform or OpenTofu has.
    pub newer: &'static [(&'static str, Flavor)],
}

impl BodySchema {
    pub const fn of(arguments: &'static [&'static str]) -> Self {
        Self { arguments, blocks: &[], only: &[], newer: &[] }
    }

    pub fn expect(&self, name: &str, flavor: Flavor) -> Option<Expected> {
        if self.only.iter().any(|&(only, owner)| only == name && owner != flavor) {
            return None;
        }
        let block = self.blocks.iter().find(|(kind, _)| *kind == name);
        let block = block.map(|&(_, labels)| Expected::Block { labels });
        block.or(self.arguments.contains(&name).then_some(Expected::Attribute))
    }
}

/// A block in an ordinary file, and the blocks that override it, in order.
pub struct Declaration {
    pub base: Block,
    pub overrides: Vec<Block>,
}

impl Declaration {
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        std::iter::once(&self.base).chain(&self.overrides)
    }

    pub fn spans(&self) -> Vec<Span> {
        self.blocks().map(|block| block.span.clone()).collect()
    }
}

/// The contents of a base block and of each of its overrides. Arguments are looked up across all of them, so no
/// argument needs merging code of its own.
pub struct Layers<'a> {
    pub base: Content<'a>,
    pub overrides: Vec<Content<'a>>,
}

impl<'a> Layers<'a> {
    pub fn contents(&self) -> impl Iterator<Item = &Content<'a>> {
        std::iter::once(&self.base).chain(&self.overrides)
    }

    /// Every expression given for an argument, base first. The last takes effect, but an error in any is reported.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &'a Expr> {
        self.contents().filter_map(move |content| Some(&content.attribute(name)?.expr))
    }

    pub fn last(&self, name: &str) -> Option<&'a Expr> {
        self.all(name).last()
    }
}

impl Reader {
    pub fn new(flavor: Flavor) -> Self {
        Self { flavor, diagnostics: Vec::new() }
    }

    pub fn error(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(summary, detail).at(span));
    }

    /// Returns the value, or reports the error and returns `None`.
    pub fn ok_or_report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.diagnostics.push(error);
                None
            }
        }
    }

    pub fn duplicate(&mut self, summary: impl Into<String>, first: &Span, again: &Span) {
        let error = Diagnostic::error(summary, format!("This is already declared at {first}."));
        self.diagnostics.push(error.at(again).hint("Keep one of the two, or rename one."));
    }

    pub fn content<'a>(&mut self, body: &'a Body, schema: &BodySchema) -> Content<'a> {
        let mut content = body.content(|name| schema.expect(name, self.flavor));
        let errors = content.diagnostics.drain(..);
        self.diagnostics.extend(errors.map(|error| with_better_hint(error, schema, self.flavor)));
        content
    }

    /// Splits a body into what the schema defines and the remainder. The items of a `_` escaping block join the
    /// remainder.
    pub fn partial<'a>(&mut self, body: &'a Body, schema: &BodySchema) -> (Content<'a>, Body) {
        let (mut content, mut rest) = body.partial_content(|name| schema.expect(name, self.flavor));
        self.diagnostics.append(&mut content.diagnostics);
        if let Some(escaped) = self.single(&content, "_") {
            for again in escaped.body.loose_content().attributes {
                if let Some(first) = rest.loose_content().attribute(&again.name) {
                    self.duplicate("Duplicate argument", &first.span, &again.span);
                }
            }
            rest = rest.joined(&escaped.body);
        }
        (content, rest)
    }

    pub fn layers<'a>(&mut self, declaration: &'a Declaration, schema: &BodySchema) -> Layers<'a> {
        let base = self.content(&declaration.base.body, schema);
        let overrides =
            declaration.overrides.iter().map(|it| self.content(&it.body, schema)).collect();
        Layers { base, overrides }
    }

    /// Like [`Reader::partial`] for a block and its overrides. The remainders are merged into one body.
    pub fn partial_layers<'a>(
        &mut self,
        declaration: &'a Declaration,
        schema: &BodySchema,
    ) -> (Layers<'a>, Body) {
        let (base, mut rest) = self.partial(&declaration.base.body, schema);
        let mut overrides = Vec::new();
        for block in &declaration.overrides {
            let (content, over) = self.partial(&block.body, schema);
            overrides.push(content);
            rest = rest.overridden_by(&over);
        }
        (Layers { base, overrides }, rest)
    }

    /// A body that holds arguments of any name, and no blocks.
    pub fn arguments(&mut self, body: &Body) -> BTreeMap<Name, Attribute> {
        let mut content = body.content(|_| Some(Expected::Attribute));
        self.diagnostics.append(&mut content.diagnostics);
        content.attributes.into_iter().map(|it| (it.name.clone(), it.clone())).collect()
    }

    /// The block of a kind that may appear only once.
    pub fn single<'c>(&mut self, content: &'c Content<'_>, kind: &'c str) -> Option<&'c Block> {
        let mut blocks = content.blocks_of(kind);
        let first = blocks.next()?;
        let word = if kind == "_" { "escaping" } else { kind };
        for again in blocks {
            self.duplicate(format!("Duplicate {word} block"), &first.header, &again.header);
        }
        Some(first)
    }

    pub fn required<'a>(
        &mut self,
        block: &Block,
        content: &Content<'a>,
        name: &str,
    ) -> Option<&'a Expr> {
        let found = content.attribute(name).map(|attribute| &attribute.expr);
        if found.is_none() {
            let detail = format!("This {} block needs the argument {name:?}.", block.kind);
            self.error(&block.body.span, "Missing required argument", detail);
        }
        found
    }

    /// Refuses blocks whose kinds are kept for later versions of the language.
    pub fn reserved(&mut self, layers: &Layers<'_>, owner: &str, kinds: &[&str]) {
        for block in layers.contents().flat_map(|content| &content.blocks) {
            if kinds.contains(&&*block.kind) {
                let detail = format!("A {owner} block can't hold a {} block.", block.kind);
                self.error(
                    &block.header,
                    format!("Reserved block type name in {owner} block"),
                    detail,
                );
            }
        }
    }

    /// A label that must be an identifier.
    pub fn label(&mut self, block: &Block, index: usize, what: &str) -> Name {
        let Some(Spanned { value, span }) = block.labels.get(index) else { return Name::default() };
        if !syntax::is_identifier(value) {
            self.error(span, format!("Invalid {what}"), NAME_RULE);
        }
        value.clone()
    }

    pub fn flag(&mut self, expr: &Expr) -> Option<Spanned<bool>> {
        let value = self.ok_or_report(literal(expr, &Type::Bool))?.as_bool()?;
        Some(Spanned { value, span: expr.span.clone() })
    }

    pub fn text(&mut self, expr: &Expr) -> Option<Spanned<String>> {
        let value = self.ok_or_report(literal(expr, &Type::String))?.as_str()?.to_owned();
        Some(Spanned { value, span: expr.span.clone() })
    }

    pub fn last_flag(&mut self, layers: &Layers<'_>, name: &str) -> Option<bool> {
        layers.all(name).filter_map(|expr| self.flag(expr)).last().map(|it| it.value)
    }

    pub fn last_text(&mut self, layers: &Layers<'_>, name: &str) -> Option<Spanned<String>> {
        layers.all(name).filter_map(|expr| self.text(expr)).last()
    }

    /// The elements of a list that must be written out.
    pub fn list<'e>(&mut self, expr: &'e Expr) -> &'e [Expr] {
        let ExprKind::Tuple(items) = &expr.kind else {
            self.error(&expr.span, "Invalid expression", "A list written out in [ ] is required.");
            return &[];
        };
        items
    }

    pub fn uses(&self, expr: &Expr) -> Uses {
        let mut uses = Uses::new(self.flavor);
        uses.add_expr(expr);
        uses
    }

    /// The `validation`, `precondition`, `postcondition` or `assert` blocks.
    pub fn conditions(&mut self, content: &Content<'_>, kind: &str) -> Vec<Condition> {
        content.blocks_of(kind).filter_map(|block| self.condition(block)).collect()
    }

    fn condition(&mut self, block: &Block) -> Option<Condition> {
        let content = self.content(&block.body, &BodySchema::of(&["condition", "error_message"]));
        let [condition, message] =
            ["condition", "error_message"].map(|name| self.required(block, &content, name));
        let (condition, error_message) = (condition?.clone(), message?.clone());
        let uses = self.uses(&condition);
        let is_invalid = matches!(condition.kind, ExprKind::Invalid(_));
        if uses.references.is_empty() && uses.diagnostics.is_empty() && !is_invalid {
            let detail = "The condition refers to nothing, so it would check nothing.";
            self.error(&condition.span, format!("Invalid {} expression", block.kind), detail);
        }
        Some(Condition { condition, error_message, header: block.header.clone() })
    }

    pub fn refuse_override(&mut self, block: &Block) {
        let kind = &block.kind;
        let detail = format!("An override file can't hold {kind} blocks.");
        let summary = match &**kind {
            "moved" | "import" | "removed" => format!("Cannot override '{kind}' blocks"),
            _ => format!("Can't override {kind} blocks"),
        };
        let error = Diagnostic::error(summary, detail);
        self.diagnostics.push(error.at(&block.header).hint("Move it to an ordinary file."));
    }

    /// Reads the base block's conditions of one kind, and reports any in an override as errors.
    pub fn base_conditions(&mut self, layers: &Layers<'_>, kind: &str) -> Vec<Condition> {
        for block in layers.overrides.iter().flat_map(|content| content.blocks_of(kind)) {
            self.refuse_override(block);
        }
        self.conditions(&layers.base, kind)
    }
}

pub const NAME_RULE: &str = "A name starts with a letter or underscore, and holds only letters, digits, underscores and dashes.";

/// The value of an argument that takes no references or functions. A JSON string is plain text there.
pub fn constant(expr: &Expr) -> Result<Value, Diagnostic> {
    eval::constant(&*expr.literally()?)
}

fn literal(expr: &Expr, ty: &Type) -> Result<Value, Diagnostic> {
    let converted = convert(&constant(expr)?, ty).ok().filter(|value| !value.is_null());
    converted.ok_or_else(|| {
        Diagnostic::error("Unsuitable value type", format!("A {ty} is required here."))
            .at(&expr.span)
    })
}

/// Improves the hint for an unsupported name, which is often a typo, or belongs to the other tool or a later release.
fn with_better_hint(error: Diagnostic, schema: &BodySchema, flavor: Flavor) -> Diagnostic {
    let Some(span) = error.span.clone() else { return error };
    let mut words = span.text().split(|c: char| !c.is_alphanumeric() && c != '_');
    let name = words.find(|word| !word.is_empty()).unwrap_or_default();
    if schema.expect(name, flavor).is_some() {
        return error;
    }
    if schema.newer.contains(&(name, flavor)) {
        return error.newer_feature(flavor, &format!("{name:?} in this place"));
    }
    if let Some((_, owner)) = schema.only.iter().find(|(only, _)| *only == name) {
        let (theirs, ours) = (owner.program(), flavor.program());
        return error.hint(format!(
            "Only {theirs} has {name}, and this directory is read as {ours} reads it."
        ));
    }
    let names = schema.arguments.iter().chain(schema.blocks.iter().map(|(kind, _)| kind));
    eval::suggest(error, name, names)
}
