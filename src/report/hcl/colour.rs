//! Splits HCL or JSON into coloured tokens. It takes any text, since excerpts are often broken or partial.

use std::ops::Range;

use crate::report::Role;

const KEYWORDS: [&str; 9] = ["true", "false", "null", "for", "in", "if", "else", "endif", "endfor"];

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Quotes,
    Interpolation,
    Braces,
}

/// The tokens cover the text without a gap.
pub fn tokens(text: &str) -> Vec<(Role, Range<usize>)> {
    let mut tokens: Vec<(Role, Range<usize>)> = Vec::new();
    let mut stack = Vec::new();
    let (mut at, mut starts_line) = (0, true);
    while at < text.len() {
        let rest = &text[at..];
        let (role, length) = match stack.last() {
            Some(Inside::Quotes) => quoted(rest, &mut stack),
            _ => code(rest, starts_line, &mut stack),
        };
        let end = text.ceil_char_boundary(at + length.max(1));
        let token = &text[at..end];
        starts_line = token.ends_with('\n') || starts_line && token.trim().is_empty();
        match tokens.last_mut() {
            Some((last, range)) if *last == role => range.end = end,
            _ => tokens.push((role, at..end)),
        }
        at = end;
    }
    tokens
}

fn quoted(rest: &str, stack: &mut Vec<Inside>) -> (Role, usize) {
    match rest.as_bytes() {
        [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (Role::String, 3),
        [b'$' | b'%', b'{', ..] => {
            stack.push(Inside::Interpolation);
            (Role::Keyword, 2)
        }
        [b'\\', ..] => (Role::String, 2),
        [b'"' | b'\n', ..] => {
            stack.pop();
            (Role::String, 1)
        }
        _ => (Role::String, 1),
    }
}

fn code(rest: &str, starts_line: bool, stack: &mut Vec<Inside>) -> (Role, usize) {
    match rest.as_bytes() {
        [b'#', ..] | [b'/', b'/', ..] => (Role::Comment, rest.find('\n').unwrap_or(rest.len())),
        [b'/', b'*', ..] => (Role::Comment, rest.find("*/").map_or(rest.len(), |at| at + 2)),
        [b'<', b'<', ..] => (Role::String, heredoc(rest)),
        [b'"', ..] => {
            stack.push(Inside::Quotes);
            (Role::String, 1)
        }
        [b'{', ..] => {
            stack.push(Inside::Braces);
            (Role::Plain, 1)
        }
        [b'}', ..] if stack.pop() == Some(Inside::Interpolation) => (Role::Keyword, 1),
        [b'0'..=b'9', ..] => (Role::Number, run(rest, |c| c.is_ascii_digit())),
        _ if rest.starts_with(|c: char| c.is_alphabetic() || c == '_') => word(rest, starts_line),
        _ => (Role::Plain, 1),
    }
}

fn word(rest: &str, starts_line: bool) -> (Role, usize) {
    let (word, after) = rest.split_at(run(rest, |c| c.is_alphanumeric() || matches!(c, '_' | '-')));
    let after = after.trim_start_matches([' ', '\t']);
    let role = match after.as_bytes() {
        [b'=', b'=' | b'>', ..] => Role::Plain,
        [b'=', ..] => Role::Name,
        _ if KEYWORDS.contains(&word) => Role::Keyword,
        [b'{' | b'"', ..] if starts_line => Role::Keyword,
        [b'(', ..] => Role::Accent,
        _ => Role::Plain,
    };
    (role, word.len())
}

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

/// The length of a heredoc up to and including its closing marker, or of all the text if it is never closed.
fn heredoc(rest: &str) -> usize {
    let mut lines = rest.split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let marker = opening.trim_start_matches(['<', '-']).trim();
    let mut length = opening.len();
    for line in lines {
        length += line.len();
        if line.trim() == marker {
            break;
        }
    }
    length
}
