use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::Expr;
use super::json::Property;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::{Span, Spanned};
use crate::base::value::Name;

/// The inside of a file or block. JSON can't tell arguments from blocks, so a reader says which it expects.
#[derive(Clone, Debug)]
pub struct Body {
    /// Where a missing argument is reported: the opening brace.
    pub span: Span,
    items: Arc<[Item]>,
}

#[derive(Clone, Debug)]
pub(super) enum Item {
    Attribute(Arc<Attribute>),
    Block(Arc<Block>),
    Property(Arc<Property>),
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub expr: Expr,
    /// From the name to the end of the expression.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Spanned<Name>>,
    pub body: Body,
    /// The kind and labels.
    pub header: Span,
    pub span: Span,
}

/// Whether a name in a body is an argument or a block type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Attribute,
    Block {
        labels: usize,
    },
    /// An argument that native syntax may also write as blocks without labels.
    Either,
}

/// A body's arguments and blocks, in source order.
#[derive(Debug, Default)]
pub struct Content<'a> {
    pub attributes: Vec<&'a Attribute>,
    pub blocks: Vec<Cow<'a, Block>>,
    /// "Unsupported argument", "Unsupported block type", and wrong numbers of labels.
    pub diagnostics: Diagnostics,
}

impl Body {
    pub(super) fn new(span: Span, items: impl IntoIterator<Item = Item>) -> Self {
        Self { span, items: items.into_iter().collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Sorts the items into arguments and blocks. A name for which `expect` gives `None` is an error.
    /// It runs for every instance, so it borrows where it can.
    pub fn content(&self, expect: impl Fn(&str) -> Option<Expected>) -> Content<'_> {
        self.sort(expect, |item, name_is_known| Some(item.unexpected(name_is_known)))
    }

    /// Like [`Body::content`], but what isn't expected comes back as a body for another reader.
    pub fn partial_content(
        &self,
        expect: impl Fn(&str) -> Option<Expected>,
    ) -> (Content<'_>, Body) {
        let mut rest = Vec::new();
        let content = self.sort(expect, |item, name_is_known| match item {
            Item::Property(_) if name_is_known => Some(item.unexpected(true)),
            _ => {
                rest.push(item.clone());
                None
            }
        });
        (content, Self::new(self.span.clone(), rest))
    }

    fn sort(
        &self,
        expect: impl Fn(&str) -> Option<Expected>,
        mut unexpected: impl FnMut(&Item, bool) -> Option<Diagnostic>,
    ) -> Content<'_> {
        use Expected::Either;
        let mut content = Content::default();
        // The parser has refused repeats in native syntax.
        let mut properties = HashSet::new();
        for item in self.items.iter() {
            match (item, expect(item.name())) {
                (Item::Attribute(attribute), Some(Expected::Attribute | Either)) => {
                    content.attributes.push(attribute);
                }
                (Item::Block(block), Some(Expected::Block { labels })) => {
                    content.add_block(block, labels);
                }
                (Item::Block(block), Some(Either)) => content.add_block(block, 0),
                (Item::Property(property), Some(Expected::Block { labels })) => {
                    match property.blocks(labels) {
                        Ok(Cow::Borrowed(it)) => {
                            content.blocks.extend(it.iter().map(Cow::Borrowed))
                        }
                        Ok(Cow::Owned(it)) => content.blocks.extend(it.into_iter().map(Cow::Owned)),
                        Err(error) => content.diagnostics.push(error),
                    }
                }
                (Item::Property(property), Some(_)) if properties.insert(item.name()) => {
                    content.attributes.push(&property.attribute);
                }
                (_, expected) => content.diagnostics.extend(unexpected(item, expected.is_some())),
            }
        }
        content
    }

    /// The contents without a schema. Every JSON property is treated as an argument.
    pub fn loose_content(&self) -> Content<'_> {
        let mut content = Content::default();
        for item in self.items.iter() {
            match item {
                Item::Attribute(attribute) => content.attributes.push(attribute),
                Item::Property(property) => content.attributes.push(&property.attribute),
                Item::Block(block) => content.blocks.push(Cow::Borrowed(block)),
            }
        }
        content
    }

    /// This body's items, then the other's.
    #[must_use]
    pub fn joined(&self, other: &Body) -> Body {
        Self::new(self.span.clone(), self.items.iter().chain(&*other.items).cloned())
    }

    /// Merges an override body. Its arguments replace those of the same name, and its blocks replace all blocks of
    /// their type, `dynamic` ones included (case `life-override-blocks`).
    #[must_use]
    pub fn overridden_by(&self, over: &Body) -> Body {
        let over = over.with_dynamic_blocks_apart();
        let replaced: HashSet<&str> = over.iter().map(Item::subject).collect();
        let mut items = self.with_dynamic_blocks_apart();
        items.retain(|item| !replaced.contains(item.subject()));
        Self::new(self.span.clone(), items.into_iter().chain(over))
    }

    /// The items, with a JSON `dynamic` property split into its blocks, since those may be of several types.
    fn with_dynamic_blocks_apart(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for item in self.items.iter() {
            match item {
                Item::Property(property)
                    if item.name() == "dynamic"
                        && let Ok(blocks) = property.blocks(1) =>
                {
                    items.extend(blocks.iter().map(|block| Item::Block(block.clone().into())));
                }
                _ => items.push(item.clone()),
            }
        }
        items
    }
}

impl Block {
    /// The type of the blocks that this one stands for: its kind, or the label of a `dynamic` block.
    pub fn subject(&self) -> &Name {
        match self.labels.first() {
            Some(label) if &*self.kind == "dynamic" => &label.value,
            _ => &self.kind,
        }
    }
}

impl Item {
    fn name(&self) -> &str {
        match self {
            Self::Attribute(attribute) => &attribute.name,
            Self::Block(block) => &block.kind,
            Self::Property(property) => &property.attribute.name,
        }
    }

    fn subject(&self) -> &str {
        if let Self::Block(block) = self { block.subject() } else { self.name() }
    }

    fn unexpected(&self, name_is_known: bool) -> Diagnostic {
        let name = self.name();
        let (summary, what, span) = match self {
            Self::Attribute(it) => ("Unsupported argument", "argument", &it.span),
            Self::Block(it) => ("Unsupported block type", "block type", &it.header),
            Self::Property(it) if name_is_known => {
                return Diagnostic::error("Duplicate argument", format!("{name:?} is set twice."))
                    .at(&it.attribute.span)
                    .hint("Remove one of the two.");
            }
            Self::Property(it) => {
                ("Extraneous JSON object property", "argument or block type", &it.attribute.span)
            }
        };
        let hint = match self {
            Self::Attribute(_) if name_is_known => format!("Write it as a block: {name} {{ … }}"),
            Self::Block(_) if name_is_known => format!("Write it as an argument: {name} = {{ … }}"),
            _ => "Check its spelling, or remove it.".to_owned(),
        };
        Diagnostic::error(summary, format!("There is no {what} named {name:?} here."))
            .at(span)
            .hint(hint)
    }
}

impl<'a> Content<'a> {
    pub fn attribute(&self, name: &str) -> Option<&'a Attribute> {
        self.attributes.iter().copied().find(|attribute| &*attribute.name == name)
    }

    pub fn blocks_of(&self, kind: &str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().map(AsRef::as_ref).filter(move |block: &&Block| &*block.kind == kind)
    }

    fn add_block(&mut self, block: &'a Block, labels: usize) {
        let (kind, found) = (&block.kind, block.labels.len());
        if found == labels {
            return self.blocks.push(Cow::Borrowed(block));
        }
        let problem = if found > labels { "Extraneous label" } else { "Missing name" };
        let wanted = match labels {
            0 => "no labels".to_owned(),
            1 => "one label".to_owned(),
            _ => format!("{labels} labels"),
        };
        let detail = format!("A {kind} block takes {wanted}, and this one has {found}.");
        self.diagnostics
            .push(Diagnostic::error(format!("{problem} for {kind}"), detail).at(&block.header));
    }
}
