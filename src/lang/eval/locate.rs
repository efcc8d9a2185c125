use super::decode::{Dynamic, Layout};
use crate::base::schema::{self, Nesting};
use crate::base::source::Span;
use crate::base::value::{Path, Step};
use crate::lang::syntax::{Block, Body};

/// The span in a body that is closest to the attribute path in a provider's diagnostic.
pub fn locate(body: &Body, block: &schema::Block, path: &Path) -> Option<Span> {
    find(body, Layout(block), &path.0)
}

fn find(body: &Body, layout: Layout<'_>, steps: &[Step]) -> Option<Span> {
    let (first, rest) = steps.split_first()?;
    let name = first.name()?;
    let content = layout.content(body);
    if let Some(attribute) = content.attributes.iter().find(|it| it.name == *name) {
        return Some(attribute.expr.span.clone());
    }
    let nested = layout.nested(name)?;
    let is_named =
        |block: &&Block| Dynamic::kind_of(block).map_or(&block.kind, |it| &it.value) == name;
    let blocks: Vec<&Block> =
        content.blocks.iter().map(|block| &**block).filter(is_named).collect();
    let (key, rest) = match (nested.nesting, rest) {
        (Nesting::List | Nesting::Set | Nesting::Map, [key, rest @ ..]) => (Some(key), rest),
        _ => (None, rest),
    };
    let Some(block) = choose(&blocks, nested.nesting, key) else {
        return blocks.first().map(|block| block.header.clone());
    };
    let inside = |body: &Body| find(body, Layout(&nested.block), rest);
    let found = match Dynamic::kind_of(block) {
        Some(_) => Dynamic::read(block, name).ok().and_then(|it| inside(&it.content.body)),
        None => inside(&block.body),
    };
    Some(found.unwrap_or_else(|| block.header.clone()))
}

/// The block that gave the element, where that can be told without evaluating anything.
fn choose<'a>(blocks: &[&'a Block], nesting: Nesting, key: Option<&Step>) -> Option<&'a Block> {
    let is_dynamic = |block: &&Block| Dynamic::kind_of(block).is_some();
    match (blocks, nesting, key) {
        ([only], ..) => Some(only),
        (_, Nesting::List, Some(Step::Index(index))) => blocks
            .get(blocks.iter().position(is_dynamic).map_or(*index, |first| first.min(*index)))
            .copied(),
        (_, Nesting::Map, Some(key)) => blocks
            .iter()
            .find(|it| it.labels.first().map(|label| &label.value) == key.name())
            .copied(),
        _ => None,
    }
}
