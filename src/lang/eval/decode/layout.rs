//! Tells from a provider's schema which names in a body are arguments and which are blocks.

use std::borrow::Cow;

use crate::base::schema::{self, NestedBlock, Nesting};
use crate::base::value::{ObjectType, Type};
use crate::lang::syntax::{Body, Content, Expected};

#[derive(Clone, Copy)]
pub struct Layout<'a>(pub &'a schema::Block);

impl<'a> Layout<'a> {
    pub fn content<'b>(self, body: &'b Body) -> Content<'b> {
        body.content(|name| match (self.0.attributes.get(name), self.0.blocks.get(name)) {
            (Some(attribute), _) if as_blocks(attribute).is_some() => Some(Expected::Either),
            (Some(_), _) => Some(Expected::Attribute),
            (_, Some(nested)) => Some(Expected::Block { labels: label_count(nested) }),
            _ => (name == "dynamic").then_some(Expected::Block { labels: 1 }),
        })
    }

    /// The schema of the blocks of this kind, or of the blocks that may stand for an argument of this name.
    pub fn nested(self, kind: &str) -> Option<Cow<'a, NestedBlock>> {
        if let Some(nested) = self.0.blocks.get(kind) {
            return Some(Cow::Borrowed(nested));
        }
        let (nesting, object) = as_blocks(self.0.attributes.get(kind)?)?;
        let optional =
            |ty: &Type| schema::Attribute { optional: true, ..schema::Attribute::of(ty.clone()) };
        let block =
            schema::Block::new(object.attributes.map(|_, ty| optional(ty)), Default::default());
        Some(Cow::Owned(NestedBlock { nesting, block, min_items: 0, max_items: 0 }))
    }
}

pub fn label_count(nested: &NestedBlock) -> usize {
    usize::from(nested.nesting == Nesting::Map)
}

/// Terraform's "attributes as blocks": an attribute that is a list or set of objects may also be written as nested
/// blocks.
fn as_blocks(attribute: &schema::Attribute) -> Option<(Nesting, &ObjectType)> {
    if attribute.nested.is_some() {
        return None;
    }
    let (nesting, element) = match &attribute.ty {
        Type::List(element) => (Nesting::List, element),
        Type::Set(element) => (Nesting::Set, element),
        _ => return None,
    };
    if let Type::Object(object) = &**element { Some((nesting, object)) } else { None }
}

/// The type that an argument is converted to: inside a nested type, only what is required must be given.
pub fn constraint(attribute: &schema::Attribute) -> Type {
    let Some(nested) = &attribute.nested else { return attribute.ty.clone() };
    let members = &nested.block.attributes;
    let optional =
        members.iter().filter(|(_, it)| !it.required).map(|(name, _)| name.clone()).collect();
    let object = Type::Object(
        ObjectType { attributes: members.map(|_, it| constraint(it)), optional }.into(),
    );
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Type::list(object),
        Nesting::Set => Type::set(object),
        Nesting::Map => Type::map(object),
    }
}
