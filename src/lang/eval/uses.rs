//! Finds the references in expressions without evaluating them.

use super::call::Callee;
use super::decode::{Dynamic, Layout};
use super::loops::LoopNames;
use super::reference::{Reference, Traversal};
use crate::base::diagnostic::Diagnostics;
use crate::base::host::Flavor;
use crate::base::schema;
use crate::base::source::{Span, Spanned};
use crate::base::value::{Name, Path, Step};
use crate::lang::syntax::{Body, Call, Expr, ExprKind, For, TemplatePart};

/// The references and provider functions that some expressions use. Loop variables and iterators are left out.
#[derive(Clone, Debug)]
pub struct Uses {
    pub references: Vec<Reference>,
    /// The providers whose functions are called: `NAME`, or OpenTofu's `NAME::ALIAS`.
    pub providers: Vec<Spanned<Name>>,
    /// Those functions' full names.
    pub provider_functions: Vec<Name>,
    /// Malformed references, such as a bare `var`.
    pub diagnostics: Diagnostics,
    /// The arguments that may never be evaluated: those in the `content` of a `dynamic` block. Their references order
    /// the graph, but a wrong one is an error only once a block is generated (case `lang-empty-dynamic-undeclared`).
    pub optional_arguments: Vec<Span>,
    flavor: Flavor,
}

impl Default for Uses {
    fn default() -> Self {
        Self::new(Flavor::Terraform)
    }
}

impl Uses {
    /// The flavor decides whether `tofu.workspace` is the workspace or a resource.
    pub fn new(flavor: Flavor) -> Self {
        Self {
            references: Vec::new(),
            provider_functions: Vec::new(),
            providers: Vec::new(),
            diagnostics: Vec::new(),
            optional_arguments: Vec::new(),
            flavor,
        }
    }

    pub fn add_expr(&mut self, expr: &Expr) {
        Walk { bound: Vec::new(), report: &mut |found| self.add(found) }.expr(expr);
    }

    /// The schema tells blocks from arguments in JSON; provisioners and connections have none.
    pub fn add_body(&mut self, body: &Body, block: Option<&schema::Block>) {
        Walk { bound: Vec::new(), report: &mut |found| self.add(found) }.body(body, block, false);
    }

    fn add(&mut self, found: Found<'_>) {
        match found {
            Found::Name(name, chain) => match chain.reference(name, self.flavor) {
                Ok((reference, _)) => self.references.push(reference),
                Err(error) => self.diagnostics.push(error.at(&chain.root.span)),
            },
            Found::OptionalArgument(span) => self.optional_arguments.push(span.clone()),
            Found::Provider { name, function, span } => {
                self.provider_functions.push(function.into());
                self.providers.push(Spanned { value: name.into(), span: span.clone() });
            }
        }
    }
}

/// The references in an expression whose root names are neither in `bound` nor loop variables.
pub(super) fn free_references(expr: &Expr, bound: Vec<Name>, flavor: Flavor) -> Vec<Reference> {
    let mut uses = Uses::new(flavor);
    Walk { bound, report: &mut |found| uses.add(found) }.expr(expr);
    uses.references
}

/// Each name in an expression that is no loop variable, with the constant steps after it. It is for languages other
/// than Terraform's, so the names may be any.
pub fn traversals(expr: &Expr) -> Vec<Spanned<Path>> {
    let mut all = Vec::new();
    let report = &mut |found: Found<'_>| {
        if let Found::Name(name, chain) = found {
            let steps = std::iter::once(Step::Attribute(name.clone())).chain(chain.fixed_steps());
            all.push(Spanned { value: Path(steps.collect()), span: chain.root.span.clone() });
        }
    };
    Walk { bound: Vec::new(), report }.expr(expr);
    all
}

/// The first root name in the expression that is neither in `bound` nor a loop variable.
pub(super) fn first_free_name(expr: &Expr, bound: Vec<Name>) -> Option<(Name, Span)> {
    let mut first = None;
    let report = &mut |found: Found<'_>| {
        if let Found::Name(name, chain) = found {
            first.get_or_insert_with(|| (name.clone(), chain.root.span.clone()));
        }
    };
    Walk { bound, report }.expr(expr);
    first
}

/// All of a loop but its collection.
#[derive(Clone, Copy)]
pub(super) enum LoopBody<'a> {
    Expression(&'a For),
    Template(LoopNames<'a>, &'a [TemplatePart]),
}

/// Reports all that the body takes from outside its loop, always in the same order.
pub(super) fn free_in_loop(body: LoopBody<'_>, report: &mut dyn FnMut(Found<'_>)) {
    Walk { bound: Vec::new(), report }.loop_body(body);
}

pub(super) enum Found<'a> {
    Name(&'a Name, &'a Traversal<'a>),
    Provider { name: &'a str, function: &'a str, span: &'a Span },
    OptionalArgument(&'a Span),
}

struct Walk<'a> {
    bound: Vec<Name>,
    report: &'a mut dyn FnMut(Found<'_>),
}

impl Walk<'_> {
    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::SplatItem | ExprKind::Invalid(_) => {}
            ExprKind::Variable(_) | ExprKind::Attribute(..) | ExprKind::Index(..) => {
                self.chain(&Traversal::of(expr));
            }
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Wrapped(inner) | ExprKind::Unary(_, inner) => self.expr(inner),
            ExprKind::Tuple(items) => self.all(items),
            ExprKind::Object(entries) => self.all(entries.iter().flat_map(|(a, b)| [a, b])),
            ExprKind::Splat { source: a, each: b } | ExprKind::Binary(a, _, b) => {
                self.all([&**a, b]);
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.all([&**condition, then, otherwise]);
            }
            ExprKind::Call(call) => self.call(call, &expr.span),
            ExprKind::For(it) => {
                self.expr(&it.collection);
                self.loop_body(LoopBody::Expression(it));
            }
        }
    }

    fn loop_body(&mut self, body: LoopBody<'_>) {
        match body {
            LoopBody::Expression(it) => {
                self.binding(it.key_name.iter().chain([&it.value_name]), |walk| {
                    walk.all(it.key.iter().chain([&it.value]).chain(&it.condition));
                });
            }
            LoopBody::Template((key_name, value_name), parts) => {
                self.binding(key_name.into_iter().chain([value_name]), |walk| walk.template(parts));
            }
        }
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            self.expr(expr);
        }
    }

    fn binding<'n>(&mut self, names: impl Iterator<Item = &'n Name>, walk: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        self.bound.extend(names.cloned());
        walk(self);
        self.bound.truncate(outer);
    }

    fn chain(&mut self, chain: &Traversal<'_>) {
        match chain.name() {
            Some(name) if self.bound.contains(name) => {}
            Some(name) => (self.report)(Found::Name(name, chain)),
            None => self.expr(chain.root),
        }
        for step in &chain.steps {
            if let ExprKind::Index(_, key) = &step.kind {
                self.expr(key);
            }
        }
    }

    fn call(&mut self, call: &Call, span: &Span) {
        match Callee::of(&call.name) {
            Callee::Provider { provider, function } => {
                let name = match function.rsplit_once("::") {
                    Some((alias, _)) => &format!("{provider}::{alias}"),
                    None => provider,
                };
                (self.report)(Found::Provider { name, function: &call.name, span });
            }
            // Its second argument is a type.
            Callee::Core("convert") => return self.all(call.arguments.first()),
            Callee::Core(_) => {}
        }
        self.all(&call.arguments);
    }

    fn template(&mut self, parts: &[TemplatePart]) {
        for part in parts {
            match part {
                TemplatePart::Text(_) => {}
                TemplatePart::Interpolation(expr) => self.expr(expr),
                TemplatePart::If { condition, then, otherwise } => {
                    self.expr(condition);
                    self.template(then);
                    self.template(otherwise);
                }
                TemplatePart::For { key_name, value_name, collection, body, .. } => {
                    self.expr(collection);
                    self.loop_body(LoopBody::Template((key_name.as_ref(), value_name), body));
                }
            }
        }
    }

    /// Whatever is wrong with the body's shape is left for decoding to report.
    fn body(&mut self, body: &Body, block: Option<&schema::Block>, is_generated: bool) {
        let layout = block.map(Layout);
        let content = layout.map_or_else(|| body.loose_content(), |layout| layout.content(body));
        let nested = |kind: &str| layout?.nested(kind);
        for attribute in &content.attributes {
            self.expr(&attribute.expr);
            if is_generated {
                (self.report)(Found::OptionalArgument(&attribute.expr.span));
            }
        }
        for inner in &content.blocks {
            let Some(kind) = Dynamic::kind_of(inner) else {
                self.body(
                    &inner.body,
                    nested(&inner.kind).as_deref().map(|it| &it.block),
                    is_generated,
                );
                continue;
            };
            let Ok(dynamic) = Dynamic::read(inner, &kind.value) else { continue };
            self.expr(dynamic.for_each);
            self.binding([&dynamic.iterator].into_iter(), |walk| {
                walk.all(dynamic.labels);
                walk.body(
                    &dynamic.content.body,
                    nested(&kind.value).as_deref().map(|it| &it.block),
                    true,
                );
            });
        }
    }
}
