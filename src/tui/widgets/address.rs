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
    Module,
    Type,
    Name,
}

/// Which parts are cut, in order, and down to what width.
const STAGES: [(Kind, usize); 9] = [
    (Kind::Keyword, 0),
    (Kind::Module, 7),
    (Kind::Type, 14),
    (Kind::Module, 3),
    (Kind::Name, 10),
    (Kind::Type, 7),
    (Kind::Module, 1),
    (Kind::Type, 1),
    (Kind::Name, 1),
];

/// At most `width` cells. Keys tell instances apart, so they are cut only when nothing else is left.
pub fn cut(address: &str, width: usize) -> String {
    let printable = Line::of(Role::Plain, address).to_string();
    let mut parts = parts(&printable);
    let mut text = printable.clone();
    for (kind, least) in STAGES {
        // The innermost module is usually a library's own wrapper. The words `module` all go at once.
        for index in (0..parts.len()).rev() {
            let excess = text.width().saturating_sub(width);
            if parts[index].kind != kind || excess == 0 {
                continue;
            }
            if kind == Kind::Keyword {
                parts.iter_mut().filter(|it| it.kind == kind).for_each(|it| it.name.clear());
            } else {
                let name = &mut parts[index].name;
                *name = without_middle(name, name.width().saturating_sub(excess).max(least));
            }
            let kept = parts.iter().filter(|it| !it.name.is_empty() || !it.key.is_empty());
            text = kept.map(|it| format!("{}{}", it.name, it.key)).collect::<Vec<_>>().join(".");
        }
    }
    clip_middle(&Line::of(Role::Plain, text), width).to_string()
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
            Some(Kind::Keyword) => Kind::Module,
            _ if is_last => Kind::Name,
            None | Some(Kind::Module) if name == "module" => Kind::Keyword,
            _ => Kind::Type,
        };
        parts.push(Part { kind, name: name.into(), key });
    }
    parts
}

/// The end of a name keeps more, since types begin alike.
fn without_middle(name: &str, width: usize) -> String {
    if name.width() <= width {
        return name.into();
    }
    let letters: Vec<char> = name.chars().collect();
    let with = |kept: usize| -> String {
        let head = kept / 3;
        letters[..head].iter().chain(&['…']).chain(&letters[letters.len() - (kept - head)..]).collect()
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
        assert_eq!(cut(address, 48), r#"service["led.ger"].table.aws_…modb_table.this[0]"#);
        for width in 0..70 {
            let short = cut(address, width);
            assert!(short.width() <= width, "{short}");
            assert!(width < 22 || short.contains(r#"["led.ger"]"#) && short.ends_with("[0]"), "{short}");
        }
        assert_eq!(cut(r#"aws_long_type.東京["\".a"]"#, 20), r#"aw…type.東京["\".a"]"#);
    }
}
