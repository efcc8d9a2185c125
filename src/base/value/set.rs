use std::fmt::Write;
use std::sync::Arc;

use super::{Kind, Marks, Name, Number, Type, Value};
use crate::base::text::is_printable;

impl Value {
    /// Builds a set: removes duplicates, sorts the items as Terraform does (case `lang-set-order`), and moves
    /// Terraform's marks to the set, leaving a mask on each part that had one.
    /// Items that contain unknowns may turn out to differ, so none of them is removed.
    pub fn set(element: impl Into<Arc<Type>>, items: impl IntoIterator<Item = Value>) -> Self {
        let mut marks = Marks::NONE;
        let unmark = |item: Value| {
            let Marks { sensitive, ephemeral, .. } = item.deep_marks();
            if !sensitive && !ephemeral {
                return item;
            }
            marks |= Marks { sensitive, ephemeral, ..Marks::NONE };
            item.map_marks(&|part| {
                let Marks { private, .. } = part.marks();
                Marks {
                    private,
                    masked: part.marks().masked || part.is_hidden() && part.marks().restricts(),
                    ..Marks::NONE
                }
            })
        };
        let mut items: Vec<Value> = items.into_iter().map(unmark).collect();
        items.sort_by_cached_key(SortKey::of);
        items.dedup_by(|a, b| a == b && a.is_wholly_known());
        Self::of(Kind::Set(element.into(), items.into())).marked(marks)
    }

    /// The fewest and most elements that a known collection, tuple or object will have, or `None` for any other value.
    /// They differ for a set whose unknown elements may turn out to be repeats.
    pub fn length_range(&self) -> Option<(usize, usize)> {
        let length = self.items().map(<[_]>::len).or(self.fields().map(|it| it.len()))?;
        let may_shrink =
            matches!(self.kind, Kind::Set(..)) && length > 1 && !self.is_wholly_known();
        Some((if may_shrink { 1 } else { length }, length))
    }

    /// Whether it is a known set whose unknown elements may turn out to be repeats.
    pub fn has_unknown_length(&self) -> bool {
        self.length_range().is_some_and(|(fewest, most)| fewest < most)
    }
}

/// The sort key of a set element.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey {
    Bool(bool),
    Number(Number),
    String(Name),
    Structure(StructureKey),
    Unknown,
    Null,
}

impl SortKey {
    fn of(value: &Value) -> Self {
        match &value.kind {
            Kind::Null(_) => Self::Null,
            Kind::Unknown(..) => Self::Unknown,
            Kind::Bool(truth) => Self::Bool(*truth),
            Kind::Number(number) => Self::Number(number.clone()),
            Kind::String(text) => Self::String(text.clone()),
            _ => {
                let mut key = StructureKey::default();
                key.add(value);
                Self::Structure(key)
            }
        }
    }
}

/// Terraform sorts collections and objects by a text encoding, so `{ port = 443 }` comes before `{ port = 80 }`
/// (case `lang-set-order`).
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct StructureKey {
    text: String,
    /// Breaks ties, since the text keeps only ten digits of each number.
    numbers: Vec<Number>,
}

impl StructureKey {
    fn add(&mut self, value: &Value) {
        match &value.kind {
            Kind::Null(_) => self.text.push('~'),
            Kind::Unknown(..) => self.text.push('?'),
            Kind::Bool(truth) => self.text.push(if *truth { 'T' } else { 'F' }),
            Kind::Number(number) => {
                self.text += &ten_digits(number);
                self.numbers.push(number.clone());
            }
            Kind::String(text) => self.add_string(text),
            Kind::List(..) | Kind::Set(..) => self.add_children('[', value, ']'),
            Kind::Tuple(_) | Kind::Object(_) => self.add_children('<', value, '>'),
            Kind::Map(_, entries) => {
                self.text.push('{');
                for (key, entry) in entries.iter() {
                    self.add_string(key);
                    self.text.push(':');
                    self.add(entry);
                    self.text.push(';');
                }
                self.text.push('}');
            }
        }
    }

    fn add_children(&mut self, open: char, value: &Value, close: char) {
        self.text.push(open);
        for child in value.children() {
            self.add(child);
            self.text.push(';');
        }
        self.text.push(close);
    }

    fn add_string(&mut self, text: &str) {
        self.text.push('"');
        for c in text.chars() {
            let code = u32::from(c);
            // Writing to a string cannot fail.
            let _ = match c {
                '"' | '\\' => write!(self.text, "\\{c}"),
                '\x07'..='\r' => {
                    write!(self.text, "\\{}", char::from(b"abtnvfr"[code as usize - 7]))
                }
                _ if is_printable(c) => self.text.write_char(c),
                '\0'..='\x7f' => write!(self.text, "\\x{code:02x}"),
                '\u{80}'..='\u{ffff}' => write!(self.text, "\\u{code:04x}"),
                _ => write!(self.text, "\\U{code:08x}"),
            };
        }
        self.text.push('"');
    }
}

/// As `%.10g` prints it.
fn ten_digits(number: &Number) -> String {
    if let Some(small @ -9_999_999_999..=9_999_999_999) = number.to_i64() {
        return small.to_string();
    }
    let Some((digits, point)) = number.digits(Some(10)) else { return number.to_string() };
    let sign = if *number < Number::from(0i64) { "-" } else { "" };
    if (-3..=10).contains(&point) {
        let rounded = Number::parse(&format!("{sign}0.{digits}e{point}"));
        return rounded.as_ref().unwrap_or(number).to_string();
    }
    let (first, rest) = digits.split_at(digits.len().min(1));
    format!("{sign}{first}{}{rest}e{:+03}", if rest.is_empty() { "" } else { "." }, point - 1)
}
