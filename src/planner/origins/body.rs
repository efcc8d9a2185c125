//! Finds the expression for a path in a resource's or provider's body, through nested and `dynamic` blocks.

use std::borrow::Cow;

use super::align::{aligned, pick};
use super::frame::{Frame, Side, Term};
use super::search::{Definition, Search};
use super::{Role, Source, Subject, Tracer, Want};
use crate::base::address::Name;
use crate::base::schema::{self, NestedBlock, Nesting};
use crate::base::source::Span;
use crate::base::value::{Marks, Path, Step, Value};
use crate::lang::eval::{Dynamic, Layout};
use crate::lang::syntax::{Block, Body, Expr};

/// One block: written out, or one that a `dynamic` block generates.
#[derive(Clone)]
pub struct Inside<'a, 's> {
    pub body: &'a Body,
    pub header: &'a Span,
    pub schema: &'s schema::Block,
    pub frame: Frame<'a>,
    /// What the body decodes to. `None` if it has an error.
    pub value: Option<Value>,
}

/// A nested block as it is written.
struct Nested<'a> {
    /// The block itself, or a `dynamic` block's `content`.
    content: &'a Block,
    header: &'a Span,
    /// A `dynamic` block's `for_each` and iterator.
    repeat: Option<(&'a Expr, Name)>,
    labels: Option<&'a Expr>,
}

impl<'a> Tracer<'a> {
    pub(super) fn setting(
        &self,
        name: String,
        inside: &Inside<'a, '_>,
        want: &Want,
    ) -> Option<Definition<'a>> {
        let value = match &inside.value {
            Some(whole) => Some(want.part_of(whole)?),
            None => None,
        };
        let mut search = Search::new(self);
        let Some(first) = want.steps().first() else {
            search.body(inside, want, Role::Source);
            return Some(blocks_definition(search, name, value, inside.header));
        };
        let (member, rest) = (first.name()?, want.after(1));
        let result = inside.value.as_ref().and_then(|it| it.part(&Path(vec![first.clone()])));
        if let Some(attribute) = Layout(inside.schema).content(inside.body).attribute(member) {
            let term = inside.frame.term(&attribute.expr);
            let raw = self.value(&term);
            let (wanted, is_exact) = match result.filter(|it| !it.is_null()).zip(raw.as_ref()) {
                Some((result, raw)) => aligned(&rest, &result, raw),
                None => (rest, true),
            };
            let value =
                value.filter(|it| !it.is_null() || !is_exact).or_else(|| wanted.part_of(&raw?));
            let mut definition = self.define_term(name, value, &term, &wanted);
            definition.is_copy &= is_exact;
            return Some(definition);
        }
        let written = nested_blocks(inside, member);
        let (Some(nested), Some(first_block)) =
            (Layout(inside.schema).nested(member), written.first())
        else {
            let is_known =
                inside.schema.attributes.contains(member) || inside.schema.blocks.contains(member);
            return is_known
                .then(|| Definition::new(name, value, Source::Unset, Some(inside.header.into())));
        };
        if let Some((inner, want)) = self.one_block(&written, &nested, &inside.frame, result, &rest)
        {
            return self.setting(name, &inner, &want);
        }
        let wanted = if rest.is_own_keys() { rest.keys() } else { rest.whole() };
        search.blocks(&written, &nested, &inside.frame, &wanted, Role::Source);
        Some(blocks_definition(search, name, value, first_block.header))
    }

    /// The block that the path leads into, and what is wanted of it.
    fn one_block<'s>(
        &self,
        written: &[Nested<'a>],
        nested: &'s NestedBlock,
        frame: &Frame<'a>,
        result: Option<Value>,
        want: &Want,
    ) -> Option<(Inside<'a, 's>, Want)> {
        let (schema, mut all) = (&nested.block, Vec::new());
        for block in written {
            all.extend(self.generated(block, frame)?.into_iter().map(|frame| (block, frame)));
        }
        let is_single = matches!(nested.nesting, Nesting::Single | Nesting::Group);
        let step = if is_single { None } else { Some(want.steps().first()?) };
        let value = result.and_then(|it| it.part(&Path(step.into_iter().cloned().collect())));
        let place = match (nested.nesting, step) {
            (_, None) => 0,
            (Nesting::List, Some(Step::Index(index))) => *index,
            (Nesting::Map, Some(step)) => all
                .iter()
                .position(|(block, frame)| self.label(block, frame).as_ref() == step.name())?,
            _ => {
                let decoded = all
                    .iter()
                    .map(|(block, frame)| self.decode(&block.content.body, schema, frame));
                pick(value.as_ref()?, decoded.collect::<Option<Vec<_>>>()?.iter())?
            }
        };
        let (block, frame) = all.into_iter().nth(place)?;
        let inner =
            Inside { body: &block.content.body, header: block.header, schema, frame, value };
        Some((inner, want.after(usize::from(!is_single))))
    }

    /// The frame of each block that a written one stands for. `None` if their number is not known.
    fn generated(&self, block: &Nested<'a>, frame: &Frame<'a>) -> Option<Vec<Frame<'a>>> {
        let Some((for_each, iterator)) = &block.repeat else { return Some(vec![frame.clone()]) };
        let of = self.enter_loop(frame.term(for_each), false).filter(|it| it.value.is_known())?;
        Some(of.steps().map(|step| frame.bind(iterator, Side::Both, &of, Some(&step))).collect())
    }

    fn label(&self, block: &Nested<'a>, frame: &Frame<'a>) -> Option<Name> {
        match block.labels {
            Some(labels) => {
                Some(self.value(&frame.term(labels))?.items()?.first()?.as_str()?.into())
            }
            None => Some(block.content.labels.first()?.value.clone()),
        }
    }

    /// The arguments in a body that hold this span, one for each block that is generated around them.
    pub(super) fn arguments_at(
        &self,
        inside: &Inside<'a, '_>,
        span: &Span,
        found: &mut Vec<Term<'a>>,
    ) {
        let content = Layout(inside.schema).content(inside.body);
        let arguments = content.attributes.iter().filter(|it| holds(&it.span, span));
        found.extend(arguments.map(|it| inside.frame.term(&it.expr)));
        for block in borrowed(content.blocks).filter(|it| holds(&it.span, span)) {
            let Some((written, nested)) =
                read(block).zip(Layout(inside.schema).nested(block.subject()))
            else {
                continue;
            };
            let for_each = written.repeat.iter().map(|it| it.0).filter(|it| holds(&it.span, span));
            found.extend(for_each.map(|it| inside.frame.term(it)));
            for frame in self.generated(&written, &inside.frame).into_iter().flatten() {
                let inner = Inside {
                    body: &written.content.body,
                    header: written.header,
                    schema: &nested.block,
                    frame,
                    value: None,
                };
                self.arguments_at(&inner, span, found);
            }
        }
    }

    /// Sensitive if the schema says that the subject's path is, or leads into, a secret.
    pub(super) fn schema_marks(&self, subject: &Subject) -> Marks {
        let mut block =
            self.scopes.schema(&subject.module, subject.item.node_kind()).map(|it| &it.block);
        for name in subject.want.steps().iter().filter_map(Step::name) {
            let Some(current) = block else { break };
            if !attribute_marks(current, name).is_empty() {
                return Marks::SENSITIVE;
            }
            // A name that the block lacks is the key of a map of blocks.
            if current.attributes.contains(name) || current.blocks.contains(name) {
                block = current.nested(name).map(|it| &it.block);
            }
        }
        Marks::NONE
    }
}

impl<'a> Search<'_, 'a> {
    fn body(&mut self, inside: &Inside<'a, '_>, want: &Want, role: Role) {
        let content = Layout(inside.schema).content(inside.body);
        for attribute in &content.attributes {
            let has_secret = inside
                .schema
                .nested(&attribute.name)
                .is_some_and(|it| it.block.any_attribute(is_secret));
            let marks = if has_secret {
                Marks::SENSITIVE
            } else {
                attribute_marks(inside.schema, &attribute.name)
            };
            self.gather(&inside.frame.term(&attribute.expr), &want.whole().marked(marks), role);
        }
        for block in borrowed(content.blocks) {
            if let Some((written, nested)) =
                read(block).zip(Layout(inside.schema).nested(block.subject()))
            {
                self.blocks(&[written], &nested, &inside.frame, &want.whole(), role);
            }
        }
    }

    fn blocks(
        &mut self,
        written: &[Nested<'a>],
        nested: &NestedBlock,
        frame: &Frame<'a>,
        want: &Want,
        role: Role,
    ) {
        for block in written {
            let visit = |search: &mut Self, frame| {
                let inside = Inside {
                    body: &block.content.body,
                    header: block.header,
                    schema: &nested.block,
                    frame,
                    value: None,
                };
                if !want.is_own_keys() || nested.nesting == Nesting::Set {
                    search.body(&inside, want, role);
                }
            };
            match &block.repeat {
                None => visit(self, frame.clone()),
                Some((for_each, iterator)) => {
                    self.each_turn(frame.term(for_each), want, role, |search, of, step| {
                        visit(search, frame.bind(iterator, Side::Both, of, Some(step)));
                    });
                }
            }
        }
    }
}

fn blocks_definition<'a>(
    search: Search<'_, 'a>,
    name: String,
    value: Option<Value>,
    header: &Span,
) -> Definition<'a> {
    let source = if search.is_constant() { Source::Constant } else { Source::Expression };
    let definition = Definition::new(name, value, source, Some(header.into()));
    search.finish(Definition { expression: Some(header.clone()), ..definition })
}

fn nested_blocks<'a>(inside: &Inside<'a, '_>, kind: &Name) -> Vec<Nested<'a>> {
    let all = borrowed(Layout(inside.schema).content(inside.body).blocks);
    all.filter(|it| it.subject() == kind).filter_map(read).collect()
}

fn read(block: &Block) -> Option<Nested<'_>> {
    let header = &block.header;
    let Some(kind) = Dynamic::kind_of(block) else {
        return Some(Nested { content: block, header, repeat: None, labels: None });
    };
    let Dynamic { for_each, iterator, labels, content } = Dynamic::read(block, &kind.value).ok()?;
    let content = borrowed(vec![content]).next()?;
    Some(Nested { content, header, repeat: Some((for_each, iterator)), labels })
}

/// A body lends its blocks whenever it is read by the schema that planned it.
fn borrowed(blocks: Vec<Cow<'_, Block>>) -> impl Iterator<Item = &Block> {
    blocks
        .into_iter()
        .filter_map(|it| if let Cow::Borrowed(block) = it { Some(block) } else { None })
}

pub fn holds(outer: &Span, inner: &Span) -> bool {
    let (outer_range, inner_range) = (outer.range(), inner.range());
    outer.file().name() == inner.file().name()
        && outer_range.start <= inner_range.start
        && inner_range.end <= outer_range.end
}

fn is_secret(attribute: &schema::Attribute) -> bool {
    attribute.sensitive || attribute.write_only
}

fn attribute_marks(block: &schema::Block, name: &str) -> Marks {
    if block.attributes.get(name).is_some_and(is_secret) { Marks::SENSITIVE } else { Marks::NONE }
}
