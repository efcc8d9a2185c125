//! Shortens an address where it says least.

use unicode_width::UnicodeWidthStr;

use super::canvas::clip_middle;
use crate::report::{Line, Role};

/// One name between dots, with the key that follows it.
struct Part<'a> {
    kind: Kind,
    name: String,
    key: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The word `module`.
    Keyword,
    /// A module inside another, with no key. It is usually a library's own wrapper.
    InnerModule,
    KeyedModule,
    Module,
    Type,
    /// `this`, `main` or `default`.
    UsualName,
    Name,
}

#[derive(Clone, Copy)]
enum Cut {
    Drop,
    /// The `aws_` of a type.
    Provider,
    /// From the middle, as far as needed but to no less than this width.
    To(usize),
}

/// The least telling first.
const STAGES: [(Kind, Cut); 12] = [
    (Kind::Keyword, Cut::Drop),
    (Kind::Type, Cut::Provider),
    (Kind::InnerModule, Cut::Drop),
    (Kind::KeyedModule, Cut::Drop),
    (Kind::UsualName, Cut::Drop),
    (Kind::Type, Cut::To(14)),
    (Kind::Name, Cut::To(12)),
    (Kind::Module, Cut::To(8)),
    (Kind::Type, Cut::To(8)),
    (Kind::Module, Cut::Drop),
    (Kind::Type, Cut::Drop),
    (Kind::Name, Cut::To(1)),
];

/// At most `width` cells. Keys tell instances apart, so they are cut only when nothing else is left.
pub fn cut(address: &str, width: usize) -> String {
    let printable = Line::of(Role::Plain, address).to_string();
    let mut parts = parts(&printable);
    let mut text = printable.clone();
    for (kind, cut) in STAGES {
        let excess = text.width().saturating_sub(width);
        if excess == 0 {
            return text;
        }
        for Part { name, .. } in parts.iter_mut().filter(|it| it.kind == kind) {
            *name = match (cut, name.split_once('_')) {
                (Cut::Drop, _) => if kind == Kind::Keyword { "" } else { "…" }.into(),
                (Cut::Provider, Some((_, rest))) => format!("…{rest}"),
                (Cut::Provider, None) => continue,
                (Cut::To(least), _) => {
                    shortened(name, name.width().saturating_sub(excess).max(least))
                }
            };
        }
        text = joined(&parts);
    }
    clip_middle(&Line::of(Role::Plain, text), width).to_string()
}

/// An ellipsis takes the place of the dot beside it, and of a second ellipsis.
fn joined(parts: &[Part<'_>]) -> String {
    let mut text = String::new();
    for Part { name, key, .. } in parts.iter().filter(|it| !it.name.is_empty()) {
        match (text.ends_with('…'), name.strip_prefix('…')) {
            (true, Some(rest)) => text += rest,
            (false, None) if !text.is_empty() => text.extend([".", name]),
            _ => text += name,
        }
        text += key;
    }
    text
}

fn parts(address: &str) -> Vec<Part<'_>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    let (mut is_quoted, mut is_escaped) = (false, false);
    for (at, letter) in address.char_indices() {
        match letter {
            '"' if !is_escaped => is_quoted = !is_quoted,
            '.' if !is_quoted => pieces.push(&address[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    pieces.push(&address[start..]);
    let mut parts: Vec<Part<'_>> = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let (name, key) = piece.split_at(piece.find(['[', ' ', '(']).unwrap_or(piece.len()));
        let is_last = index + 1 == pieces.len();
        let kind = match parts.last().map(|it| it.kind) {
            Some(Kind::Keyword) if !key.is_empty() => Kind::KeyedModule,
            Some(Kind::Keyword) if index > 1 && !is_last => Kind::InnerModule,
            Some(Kind::Keyword) => Kind::Module,
            _ if is_last && matches!(name, "this" | "main" | "default") => Kind::UsualName,
            _ if is_last => Kind::Name,
            _ if name == "module" => Kind::Keyword,
            _ => Kind::Type,
        };
        parts.push(Part { kind, name: name.into(), key });
    }
    parts
}

/// Cuts the middle, or more of the start if that is cut already. The end keeps more, since types begin alike.
fn shortened(name: &str, width: usize) -> String {
    if name.width() <= width {
        return name.into();
    }
    let letters: Vec<char> = name.chars().collect();
    let with = |kept: usize| -> String {
        let head = if name.starts_with('…') { 0 } else { kept / 3 };
        letters[..head]
            .iter()
            .chain(&['…'])
            .chain(&letters[letters.len() - (kept - head)..])
            .collect()
    };
    let shorter = (0..width.min(letters.len())).rev().map(with).find(|it| it.width() <= width);
    shorter.unwrap_or_else(|| "…".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_telling_parts_go_first_and_keys_last() {
        let address = r#"module.service["led.ger"].module.table.aws_dynamodb_table.this[0]"#;
        assert_eq!(cut(address, 80), address);
        assert_eq!(cut(address, 60), r#"service["led.ger"].table.aws_dynamodb_table.this[0]"#);
        assert_eq!(cut(address, 42), r#"service["led.ger"]…dynamodb_table.this[0]"#);
        assert_eq!(cut(address, 36), r#"…["led.ger"]…dynamodb_table.this[0]"#);
        for width in 0..70 {
            let short = cut(address, width);
            assert!(short.width() <= width, "{short}");
            assert!(
                width < 22 || short.contains(r#"["led.ger"]"#) && short.ends_with("[0]"),
                "{short}"
            );
        }
        assert_eq!(cut(r#"aws_long_type.東京["\".a"]"#, 23), r#"…long_type.東京["\".a"]"#);
    }
}
