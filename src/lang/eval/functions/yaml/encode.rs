//! `yamlencode`. Resources store the text, so it must match Terraform's byte for byte (case `fn-yaml`).

use crate::base::value::{Kind, Value};
use crate::lang::eval::functions::Result;
use crate::lang::eval::functions::error::check_bytes;

/// A quoted string is folded at its first space past this column.
const WIDTH: usize = 80;
/// A longer key is written after `? `, with its value on the next line.
const KEY_BYTES: usize = 128;
const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

pub fn encode(value: &Value) -> Result<String> {
    let mut writer = Writer { text: String::new(), column: 0 };
    let indent = if value.as_str().is_some() { 2 } else { 0 };
    writer.value(value, indent)?;
    writer.start_line(0);
    if matches!(value.kind(), Kind::Null(_) | Kind::Bool(_) | Kind::Number(_)) {
        writer.put("...\n");
    }
    Ok(writer.text)
}

struct Writer {
    text: String,
    column: usize,
}

impl Writer {
    fn put(&mut self, text: &str) {
        for c in text.chars() {
            self.put_char(c);
        }
    }

    fn put_char(&mut self, c: char) {
        self.text.push(c);
        self.column = if LINE_BREAKS.contains(&c) { 0 } else { self.column + 1 };
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.put_char('\n');
        }
        self.put(&" ".repeat(indent));
    }

    /// Writes a value at the current column. Any further lines get this indent.
    fn value(&mut self, value: &Value, indent: usize) -> Result<()> {
        match value.kind() {
            Kind::String(text) => self.string(text, indent),
            Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items)
                if !items.is_empty() =>
            {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.put("- ");
                    self.value(item, indent + 2)?;
                }
            }
            Kind::Map(_, fields) | Kind::Object(fields) if !fields.is_empty() => {
                for (index, (key, field)) in fields.iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.entry(key, field, indent)?;
                }
            }
            _ => self.put(&value.to_string()),
        }
        check_bytes(self.text.len())
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Result<()> {
        if key.len() > KEY_BYTES || key.contains(LINE_BREAKS) {
            self.put("? ");
            self.string(key, indent + 2);
            self.start_line(indent);
            self.put(": ");
            return self.value(value, indent + 2);
        }
        self.quoted(key, None);
        self.put(":");
        let has_children = value.children().next().is_some();
        let inner = if has_children && value.items().is_some() { indent } else { indent + 2 };
        if has_children {
            self.start_line(inner)
        } else {
            self.put(" ")
        }
        self.value(value, inner)
    }

    fn string(&mut self, text: &str, indent: usize) {
        let hides_space = text.split(LINE_BREAKS).any(|line| line.ends_with(' '));
        if text.contains('\n') && text.chars().all(is_printable) && !hides_space {
            self.block(text, indent);
        } else {
            self.quoted(text, Some(indent));
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
        let hint = if text.starts_with(' ') || text.starts_with(LINE_BREAKS) { "2" } else { "" };
        let ending = match text.strip_suffix(LINE_BREAKS) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(LINE_BREAKS) => "+",
            Some(_) => "",
        };
        self.put(&format!("|{hint}{ending}\n"));
        for line in text.split_inclusive(LINE_BREAKS) {
            if !line.starts_with(LINE_BREAKS) {
                self.start_line(indent);
            }
            self.put(line);
            if check_bytes(self.text.len()).is_err() {
                return;
            }
        }
    }

    /// Writes a double-quoted string. It is folded only if `indent` is given.
    fn quoted(&mut self, text: &str, indent: Option<usize>) {
        // If a string starts with a byte order mark, Terraform escapes every character (case `fn-edge-cases`).
        let escapes_all = text.starts_with('\u{feff}');
        self.put("\"");
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            let may_fold = c == ' ' && at > 0 && !before.ends_with(' ') && !after.is_empty();
            if escapes_all
                || !is_printable(c)
                || LINE_BREAKS.contains(&c)
                || matches!(c, '"' | '\\')
            {
                self.put(&escape(c));
            } else if let Some(indent) = indent
                && may_fold
                && self.column > WIDTH
            {
                self.start_line(indent);
                self.put(if after.starts_with(' ') { "\\" } else { "" });
                if check_bytes(self.text.len()).is_err() {
                    return;
                }
            } else {
                self.put_char(c);
            }
        }
        self.put("\"");
    }
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

fn escape(c: char) -> String {
    let named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    match (named.chars().zip("0abtnvfre\"\\N_LP".chars()).find(|it| it.0 == c), u32::from(c)) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
}
