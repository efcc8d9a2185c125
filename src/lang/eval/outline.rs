//! The line on which each part of a constant is written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::constant;
use crate::base::source::SourceFile;
use crate::base::value::{Step, Type, Value, convert};
use crate::lang::syntax::{Expr, ExprKind};

/// Deeper parts count as written on their container's line, so that a recording stays within the nesting that its
/// reader accepts.
const LEVELS: usize = 48;

/// A constant as it was written, before any conversion.
#[derive(Clone, Debug)]
pub struct Written {
    pub value: Value,
    pub lines: Lines,
}

/// Where a constant is written. It holds keys, and no values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub filename: String,
    pub outline: Outline,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub line: usize,
    /// By key, or by index in decimal. A part that is left out is on this line.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, Outline>,
}

impl Lines {
    pub fn of(expr: &Expr) -> Self {
        Self { filename: expr.span.file().name().into(), outline: Outline::of(expr, LEVELS) }
    }

    /// Only the first line, and so no keys.
    #[must_use]
    pub fn start(&self) -> Self {
        Self { filename: self.filename.clone(), outline: Outline::at(self.outline.line) }
    }
}

impl Outline {
    pub fn at(line: usize) -> Self {
        Self { line, parts: BTreeMap::new() }
    }

    /// Of a text that `jsondecode` accepts.
    pub fn of_json(text: &str) -> Option<Self> {
        let start = text.len() - text.trim_start().len();
        let span = SourceFile::new(".json", text).span(start..text.trim_end().len());
        let unparsed = Expr { kind: ExprKind::Tuple(Vec::new()), span };
        let parsed = unparsed.literally().ok()?;
        Some(Self::of(&parsed, usize::MAX))
    }

    /// Of a text that `yamldecode` accepts.
    pub fn of_yaml(text: &str) -> Option<Self> {
        super::functions::yaml_outline(text)
    }

    pub fn line_of(&self, path: &[Step]) -> usize {
        let mut outline = self;
        for step in path {
            let part = match step {
                Step::Attribute(name) | Step::Key(name) => outline.parts.get(&**name),
                Step::Index(index) => outline.parts.get(&index.to_string()),
            };
            let Some(part) = part else { break };
            outline = part;
        }
        outline.line
    }

    fn of(expr: &Expr, levels: usize) -> Self {
        let mut outline = Self::at(expr.span.line());
        if levels == 0 || !expr.span.text().contains('\n') {
            return outline;
        }
        let part = |expr| Self::of(expr, levels - 1);
        match &expr.kind {
            ExprKind::Wrapped(inner) => return Self::of(inner, levels),
            ExprKind::Tuple(items) => {
                let indexes = (0_usize..).map(|index| index.to_string());
                outline.parts.extend(indexes.zip(items.iter().map(part)));
            }
            ExprKind::Object(entries) => {
                let named = entries.iter().filter_map(|(key, it)| Some((name(key)?, part(it))));
                outline.parts.extend(named);
            }
            _ => {}
        }
        outline
    }
}

fn name(key: &Expr) -> Option<String> {
    let value = if key.span.file().is_json() {
        Value::string(serde_json::from_str::<String>(key.span.text()).ok()?)
    } else {
        convert(&constant(key).ok()?, &Type::String).ok()?
    };
    value.as_str().map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(outline: Option<Outline>, paths: &[&str]) -> Vec<usize> {
        let step = |it: &str| it.parse().map_or_else(|_| Step::Key(it.into()), Step::Index);
        let outline = outline.unwrap();
        paths
            .iter()
            .map(|it| outline.line_of(&it.split('.').map(step).collect::<Vec<_>>()))
            .collect()
    }

    #[test]
    fn a_json_part_is_on_its_own_line() {
        let text = "\r\n{\"a\": [1, 2],\r\n\"${b}\": [\r\n\t1,\r\n{\"c\": 2}]}\r\n";
        assert_eq!(
            lines(Outline::of_json(text), &["a.1", "${b}", "${b}.0", "${b}.1.c"]),
            [2, 3, 4, 5]
        );
    }

    #[test]
    fn a_yaml_alias_leads_to_its_anchor() {
        let text = "base: &base\n  size: 1\n  days: &d 2\nweb:\n  <<: *base\n  size: 3\nyes:\n  - x\n  - *d\n";
        let paths = ["web", "web.size", "web.days", "true.0", "true.1"];
        assert_eq!(lines(Outline::of_yaml(text), &paths), [4, 6, 3, 8, 3]);
    }
}
