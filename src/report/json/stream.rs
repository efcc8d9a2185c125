//! Writes JSON a member at a time, so that a large plan is never held as one document.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value as Json;

pub struct Object<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
}

impl<'a> Object<'a> {
    pub fn begin(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(b"{")?;
        Ok(Self { out, is_empty: true })
    }

    /// The caller writes the member's value.
    pub fn key(&mut self, name: &str) -> io::Result<&mut dyn Write> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",")?;
        }
        write(self.out, name)?;
        self.out.write_all(b":")?;
        Ok(self.out)
    }

    pub fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
        write(self.key(name)?, value)
    }

    /// An empty list is left out, as Terraform leaves it out.
    pub fn list(&mut self, name: &str, items: impl Iterator<Item = Json>) -> io::Result<()> {
        self.list_with(name, items, |out, item| write(out, &item))
    }

    pub fn list_with<T>(
        &mut self,
        name: &str,
        mut items: impl Iterator<Item = T>,
        mut write_item: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(first) = items.next() else { return Ok(()) };
        let out = self.key(name)?;
        out.write_all(b"[")?;
        write_item(out, first)?;
        for item in items {
            out.write_all(b",")?;
            write_item(out, item)?;
        }
        out.write_all(b"]")
    }

    pub fn end(self) -> io::Result<()> {
        self.out.write_all(b"}")
    }
}

/// Writes a value as JSON. It also escapes DEL, the C1 controls and bidirectional overrides: JSON allows them in a
/// string, but a terminal would act on them.
pub fn write(out: &mut dyn Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    let text = serde_json::to_string(value)?;
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut written = 0;
    for (at, control) in text.char_indices().filter(|(_, c)| acts(*c)) {
        write!(out, "{}\\u{:04x}", &text[written..at], u32::from(control))?;
        written = at + control.len_utf8();
    }
    out.write_all(&text.as_bytes()[written..])
}

/// An object without its null and empty members.
pub fn sparse(mut object: Json) -> Json {
    if let Json::Object(members) = &mut object {
        members.retain(|_, member| match member {
            Json::Null => false,
            Json::Array(items) => !items.is_empty(),
            Json::Object(members) => !members.is_empty(),
            _ => true,
        });
    }
    object
}
