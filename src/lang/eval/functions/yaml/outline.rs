//! The line of each part of a YAML document, by the rules with which `decode` reads it.

use std::collections::HashMap;

use super::scalar;
use crate::base::document::yaml::{Event, Parser, Properties};
use crate::base::value::{Type, convert};
use crate::lang::eval::Outline;

/// The text must be one that decodes, which also bounds its depth and what its aliases repeat.
pub fn outline(text: &str) -> Option<Outline> {
    let mut reader = Reader { parser: Parser::new(text), anchors: HashMap::new() };
    reader.parser.event().ok()?;
    Some(reader.node()?.outline)
}

struct Reader<'a> {
    parser: Parser<'a>,
    anchors: HashMap<String, Node>,
}

#[derive(Clone)]
struct Node {
    outline: Outline,
    /// What a scalar is called when it is a key.
    name: Option<String>,
    merges: bool,
    /// A collection that is written out here. In block style, the parser places it at its first member.
    is_collection: bool,
}

impl Reader<'_> {
    /// `None` at the end of a sequence or mapping.
    fn node(&mut self) -> Option<Node> {
        let event = self.parser.event().ok()?;
        let outline = Outline::at(usize::try_from(self.parser.line()).ok()?);
        let mut node = Node { outline, name: None, merges: false, is_collection: true };
        let anchor = match event {
            Event::Alias(anchor) => return self.anchors.get(&anchor).cloned(),
            Event::Scalar(text, style, Properties { anchor, tag }) => {
                let value = scalar::resolve(tag.as_deref(), &text, style).ok()?;
                let name = convert(&value, &Type::String).ok()?;
                node.name = name.as_str().map(Into::into);
                (node.merges, node.is_collection) = (text == "<<" && tag.is_none(), false);
                anchor
            }
            Event::SequenceStart(Properties { anchor, .. }) => {
                let indexes = (0_usize..).map(|index| index.to_string());
                let items = std::iter::from_fn(|| Some(self.node()?.outline));
                node.outline.parts.extend(indexes.zip(items));
                anchor
            }
            Event::MappingStart(Properties { anchor, .. }) => {
                while let Some(key) = self.node() {
                    let mut value = self.node()?;
                    if value.is_collection {
                        value.outline.line = key.outline.line;
                    }
                    if key.merges {
                        node.outline.parts.extend(value.outline.parts);
                    } else {
                        node.outline.parts.insert(key.name?, value.outline);
                    }
                }
                anchor
            }
            Event::DocumentStart | Event::End | Event::StreamEnd => return None,
        };
        if let Some(anchor) = anchor {
            self.anchors
                .insert(anchor, Node { merges: false, is_collection: false, ..node.clone() });
        }
        Some(node)
    }
}
