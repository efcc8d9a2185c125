//! Values, types and errors as the console shows them. Values and types are laid out as `terraform console` does.

use std::fmt::Write;

use super::{Line, Mask, Role, diagnostics};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::is_printable;
use crate::base::value::{Kind, Type, Value};
use crate::planner::console::{Evaluated, TYPED};

pub fn lines(evaluated: &Evaluated, mask: &Mask) -> Vec<Line> {
    let mut page = Page { done: Vec::new(), line: Line::default(), mask };
    match evaluated {
        Evaluated::Value(value) => page.value(value, 0),
        Evaluated::Type(ty) => page.ty(ty, 0),
    }
    page.new_line(0);
    page.done
}

/// The same on one line, for a pinned expression.
pub fn one_line(result: &Result<Evaluated, Diagnostic>, mask: &Mask, width: usize) -> Line {
    match result {
        Ok(Evaluated::Value(value)) => mask.value(value, width),
        Ok(Evaluated::Type(ty)) => Line::of(Role::Keyword, ty.to_string()),
        Err(error) => Line::of(Role::Muted, &error.detail),
    }
}

/// An error in what was just typed needs no file, line or excerpt.
pub fn error(error: &Diagnostic, mask: &Mask) -> Vec<Line> {
    let mut error = error.clone();
    error.span.take_if(|span| span.file().name() == TYPED);
    diagnostics::lines(&error, mask)
}

/// `can_pin` is for the explorer, which has a screen to keep things on.
pub fn help(can_pin: bool) -> Vec<Line> {
    let mut rows = vec![
        ("EXPRESSION", "its value; type(EXPRESSION) for its type"),
        ("in ADDRESS", "move to a module or resource instance; `in` alone, to the root"),
        ("var.NAME = VALUE", "set a root variable and plan again; `unset` undoes it"),
    ];
    if can_pin {
        rows.push(("pin EXPRESSION", "keep it on screen; `unpin` or `unpin NUMBER` drops it"));
    }
    let row = |(typed, does)| Line::of(Role::Accent, typed).padded(18).with(Role::Muted, does);
    rows.into_iter().map(row).collect()
}

struct Page<'a> {
    done: Vec<Line>,
    line: Line,
    mask: &'a Mask,
}

impl Page<'_> {
    fn put(&mut self, role: Role, text: impl Into<String>) {
        self.line.push(role, text);
    }

    fn new_line(&mut self, indent: usize) {
        self.done.push(std::mem::replace(&mut self.line, Line::default().padded(indent)));
    }

    fn value(&mut self, value: &Value, indent: usize) {
        if value.marks().ephemeral && !value.marks().sensitive {
            return self.put(Role::Sensitive, "(ephemeral value)");
        }
        if !value.marks().is_empty() || self.mask.hides(value) {
            return self.put(Role::Sensitive, "(sensitive value)");
        }
        match value.kind() {
            Kind::Unknown(..) => self.put(Role::Unknown, "(known after apply)"),
            Kind::Null(ty) => self.put(Role::Keyword, null(ty)),
            Kind::Bool(truth) => self.put(Role::Keyword, truth.to_string()),
            Kind::Number(number) => self.put(Role::Number, number.to_string()),
            Kind::String(text) => self.string(text, indent),
            Kind::Tuple(_) => self.collection(value, "[", "]", indent),
            Kind::List(..) => self.collection(value, "tolist([", "])", indent),
            Kind::Set(..) => self.collection(value, "toset([", "])", indent),
            Kind::Object(_) => self.collection(value, "{", "}", indent),
            Kind::Map(..) => self.collection(value, "tomap({", "})", indent),
        }
    }

    fn collection(&mut self, value: &Value, open: &str, close: &str, indent: usize) {
        self.put(Role::Plain, open);
        for (step, child) in value.steps() {
            self.new_line(indent + 2);
            if let Some(key) = step.name() {
                self.put(Role::Name, quoted(key));
                self.put(Role::Plain, " = ");
            }
            self.value(child, indent + 2);
            if step.name().is_none() {
                self.put(Role::Plain, ",");
            }
        }
        if value.children().next().is_some() {
            self.new_line(indent);
        }
        self.put(Role::Plain, close);
    }

    /// Text of several lines is a heredoc, whose marker grows until no line could be taken for it.
    fn string(&mut self, text: &str, indent: usize) {
        if !text.contains('\n') {
            return self.put(Role::String, quoted(text));
        }
        let mut marker = "EOT".to_owned();
        while text.split('\n').any(|line| line.trim() == marker) {
            marker.push('_');
        }
        self.put(Role::Muted, format!("{}{marker}", if indent == 0 { "<<" } else { "<<-" }));
        for line in text.split('\n') {
            self.new_line(indent);
            self.put(Role::String, line);
        }
        self.new_line(indent);
        self.put(Role::Muted, marker);
    }

    fn ty(&mut self, ty: &Type, indent: usize) {
        let (members, open, close): (Vec<_>, _, _) = match ty {
            Type::Object(object) => {
                let named = object.attributes.iter().map(|(name, ty)| (format!("{name}: "), ty));
                (named.collect(), "object({", "})")
            }
            Type::Tuple(items) => {
                (items.iter().map(|ty| (String::new(), ty)).collect(), "tuple([", "])")
            }
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                self.put(Role::Keyword, format!("{}(", type_word(ty)));
                self.ty(element, indent);
                return self.put(Role::Keyword, ")");
            }
            Type::Dynamic | Type::Bool | Type::Number | Type::String => {
                return self.put(Role::Keyword, type_word(ty));
            }
        };
        self.put(Role::Keyword, open);
        for (label, member) in &members {
            self.new_line(indent + 4);
            self.put(Role::Name, label);
            self.ty(member, indent + 4);
            self.put(Role::Plain, ",");
        }
        if !members.is_empty() {
            self.new_line(indent);
        }
        self.put(Role::Keyword, close);
    }
}

fn null(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "null".into(),
        Type::Bool | Type::Number | Type::String => format!("to{}(null)", type_word(ty)),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            format!("to{}(null) /* of {} */", type_word(ty), type_in_words(element))
        }
        Type::Tuple(_) | Type::Object(_) => format!("null /* {} */", type_word(ty)),
    }
}

fn type_in_words(ty: &Type) -> String {
    match ty.element() {
        Some(element) => format!("{} of {}", type_word(ty), type_in_words(element)),
        None => type_word(ty).into(),
    }
}

fn type_word(ty: &Type) -> &'static str {
    match ty {
        Type::Dynamic => "dynamic",
        Type::Bool => "bool",
        Type::Number => "number",
        Type::String => "string",
        Type::List(_) => "list",
        Type::Set(_) => "set",
        Type::Map(_) => "map",
        Type::Tuple(_) => "tuple",
        Type::Object(_) => "object",
    }
}

/// Terraform's console quotes as Go does and not as HCL: `${` stays as it is, and a control character is `\x01`.
fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        let short =
            "\x07\x08\x0c\n\r\t\x0b\"\\".chars().zip("abfnrtv\"\\".chars()).find(|it| it.0 == c);
        _ = match (short, u32::from(c)) {
            (Some((_, letter)), _) => write!(out, "\\{letter}"),
            (None, _) if is_printable(c) => write!(out, "{c}"),
            (None, code @ ..0x80) => write!(out, "\\x{code:02x}"),
            (None, code @ ..0x1_0000) => write!(out, "\\u{code:04x}"),
            (None, code) => write!(out, "\\U{code:08x}"),
        };
    }
    out + "\""
}
