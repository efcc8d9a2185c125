//! Values as masked HCL literals.

use super::Mask;
use crate::base::text::Quoted;
use crate::base::value::{Kind, Name, Value};
use crate::planner::plan::HIDDEN;
use crate::report::{Line, Role};

/// A container no wider than this stays on one line.
const INLINE_WIDTH: usize = 60;

impl Mask {
    /// A value on one line, cut with `…` at `width` cells.
    pub fn value(&self, value: &Value, width: usize) -> Line {
        let mut writer =
            Inline { mask: self, line: Line::default(), room: width.saturating_add(1) };
        writer.value(value);
        writer.line.cut(width)
    }

    /// A value in full, a member to a line.
    pub fn value_lines(&self, value: &Value) -> Vec<Line> {
        let mut lines = Vec::new();
        self.spread(Line::default(), value, 0, "", &mut lines);
        lines
    }

    fn spread(&self, lead: Line, value: &Value, indent: usize, end: &str, lines: &mut Vec<Line>) {
        let lead = lead.indented(indent);
        let is_flat =
            self.hides(value) || value.marks().ephemeral || value.children().next().is_none();
        if is_flat || self.value(value, INLINE_WIDTH + 2).width() <= INLINE_WIDTH {
            return lines
                .push(lead.followed_by(self.value(value, usize::MAX)).with(Role::Muted, end));
        }
        let (open, close) = if value.items().is_some() { ("[", "]") } else { ("{", "}") };
        lines.push(lead.with(Role::Muted, open));
        for (step, child) in value.steps() {
            match step.name() {
                Some(name) => self.spread(key(name), child, indent + 2, "", lines),
                None => self.spread(Line::default(), child, indent + 2, ",", lines),
            }
        }
        lines.push(Line::of(Role::Muted, format!("{close}{end}")).indented(indent));
    }
}

/// `name = `
fn key(name: &Name) -> Line {
    let key =
        if is_bare_key(name) { Line::of(Role::Name, &**name) } else { quoted(name, usize::MAX) };
    key.with(Role::Muted, " = ")
}

/// A long text is escaped only so far as to overflow the width, so that the caller still cuts it and adds `…`.
pub fn quoted(text: &str, width: usize) -> Line {
    let enough = text.ceil_char_boundary(width.saturating_add(1).saturating_mul(32));
    Line::of(Role::String, Quoted(&text[..enough]).to_string())
}

pub fn is_bare_key(key: &str) -> bool {
    key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}

/// Writes a value on one line. It stops when the width is used up, so previewing a huge value is cheap.
struct Inline<'a> {
    mask: &'a Mask,
    line: Line,
    room: usize,
}

impl Inline<'_> {
    fn add(&mut self, more: Line) {
        self.room = self.room.saturating_sub(more.width());
        self.line.0.extend(more.0);
    }

    fn value(&mut self, value: &Value) {
        let scalar = match value.kind() {
            Kind::Null(_) => Line::of(Role::Muted, "null"),
            Kind::Unknown(..) => Line::of(Role::Unknown, "(known after apply)"),
            _ if value.marks().ephemeral => Line::of(Role::Sensitive, "(ephemeral)"),
            _ if self.mask.hides(value) => Line::of(Role::Sensitive, HIDDEN),
            Kind::Bool(truth) => Line::of(Role::Keyword, truth.to_string()),
            Kind::Number(number) => Line::of(Role::Number, number.to_string()),
            Kind::String(text) => quoted(text, self.room),
            Kind::List(..) | Kind::Set(..) | Kind::Tuple(_) => {
                return self.members("[", value, "]");
            }
            Kind::Map(_, fields) | Kind::Object(fields) if fields.is_empty() => {
                Line::of(Role::Muted, "{}")
            }
            Kind::Map(..) | Kind::Object(_) => return self.members("{ ", value, " }"),
        };
        self.add(scalar);
    }

    fn members(&mut self, open: &str, value: &Value, close: &str) {
        self.add(Line::of(Role::Muted, open));
        for (index, (step, child)) in value.steps().enumerate() {
            if self.room == 0 {
                return;
            }
            self.add(Line::of(Role::Muted, if index == 0 { "" } else { ", " }));
            self.add(step.name().map(key).unwrap_or_default());
            self.value(child);
        }
        self.add(Line::of(Role::Muted, close));
    }
}
