//! The functions of the built-in provider: `provider::terraform::…`.

use super::Result;
use super::error::{check_bytes, failure};
use super::json::unknown_encoding;
use super::string::graphemes;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::SourceFile;
use crate::base::text::Quoted;
use crate::base::value::{Fields, Kind, Type, Value};
use crate::lang::eval::constant;
use crate::lang::syntax::{Content, is_identifier, parse_file};

/// Takes unmarked arguments, which may be null or unknown.
pub fn call_terraform(name: &str, arguments: &[Value]) -> std::result::Result<Value, String> {
    let result = match (name, arguments) {
        (_, [value]) if value.is_null() => Err(failure("the argument must not be null")),
        ("encode_expr", [value]) if !value.is_wholly_known() => Ok(unknown_encoding(value)),
        ("encode_expr", [value]) => encode_expression(value),
        ("encode_tfvars", [value]) => encode_variables(value),
        ("decode_tfvars", [value]) => value.as_str().map_or(Ok(Value::dynamic()), decode_variables),
        _ => Err(failure("the built-in provider has no such function")),
    };
    result.map_err(|error| error.message)
}

fn decode_variables(text: &str) -> Result {
    let decoded = parse_file(&SourceFile::new("variables.tfvars", text)).and_then(|body| {
        let Content { attributes, blocks, .. } = body.loose_content();
        if let Some(block) = blocks.first() {
            return Err(Diagnostic::error("Unexpected block", "Only variables can be set here.")
                .at(&block.span));
        }
        let values = attributes.iter().map(|it| Ok((it.name.clone(), constant(&it.expr)?)));
        values.collect::<std::result::Result<Vec<_>, _>>()
    });
    decoded.map(Value::object).map_err(|error| failure(error.to_string()))
}

fn encode_expression(value: &Value) -> Result {
    let mut writer = HclWriter { lines: Vec::new(), last: Line::default(), bytes: 0 };
    writer.value(value)?;
    writer.lines.push(writer.last);
    Ok(Value::string(laid_out(&writer.lines)?.join("\n")))
}

fn encode_variables(value: &Value) -> Result {
    if !value.is_wholly_known() {
        return Ok(Value::unknown(Type::String).not_null());
    }
    let fields = value.fields().ok_or_else(|| failure("an object of variables is required"))?;
    if let Some(name) = fields.keys().find(|name| !is_identifier(name)) {
        return Err(failure(format!("{} cannot be the name of a variable", Quoted(name))));
    }
    let mut writer = HclWriter { lines: Vec::new(), last: Line::default(), bytes: 0 };
    writer.entries(fields)?;
    writer.lines.push(writer.last);
    Ok(Value::string(laid_out(&writer.lines)?.join("\n")))
}

/// HCL before it is indented and aligned.
struct HclWriter {
    lines: Vec<Line>,
    last: Line,
    bytes: usize,
}

#[derive(Default)]
struct Line {
    key: Option<String>,
    text: String,
    /// Brackets opened, less those closed.
    opens: isize,
}

impl HclWriter {
    fn put(&mut self, text: &str, opens: isize) {
        self.last.text += text;
        self.last.opens += opens;
        self.bytes += text.len();
    }

    fn end_line(&mut self) {
        self.lines.push(std::mem::take(&mut self.last));
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        match value.kind() {
            Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
                self.put("[", 1);
                for (index, item) in items.iter().enumerate() {
                    self.put(if index > 0 { ", " } else { "" }, 0);
                    self.value(item)?;
                }
                self.put("]", -1);
            }
            Kind::Map(_, fields) | Kind::Object(fields) if !fields.is_empty() => {
                self.put("{", 1);
                self.end_line();
                self.entries(fields)?;
                self.put("}", -1);
            }
            _ => self.put(&value.to_string(), 0),
        }
        check_bytes(self.bytes)
    }

    fn entries(&mut self, fields: &Fields<Value>) -> Result<()> {
        for (key, field) in fields.iter() {
            self.bytes += key.len();
            self.last.key =
                Some(if is_identifier(key) { key.to_string() } else { Quoted(key).to_string() });
            self.value(field)?;
            self.end_line();
        }
        Ok(())
    }
}

/// As `terraform fmt` has it: one indent for all the brackets that a line opens, and the `=` of
/// neighbouring one-line entries in a column.
fn laid_out(lines: &[Line]) -> Result<Vec<String>> {
    let is_aligned = |line: &Line| line.key.is_some() && line.opens == 0;
    let width = |line: &Line| line.key.as_deref().map_or(0, |key| graphemes(key).count());
    let (mut texts, mut bytes) = (Vec::new(), 0);
    // The count of open brackets at which each indent began.
    let (mut indents, mut open) = (Vec::new(), 0);
    for run in lines.chunk_by(|a, b| is_aligned(a) && is_aligned(b)) {
        let column = run.iter().map(width).max().unwrap_or(0);
        for line in run {
            let before = open;
            open += line.opens;
            indents.truncate(indents.partition_point(|began| *began < open));
            let key =
                line.key.iter().map(|key| format!("{key}{} = ", " ".repeat(column - width(line))));
            let text = "  ".repeat(indents.len()) + &key.collect::<String>() + &line.text;
            if line.opens > 0 {
                indents.push(before);
            }
            bytes += text.len();
            check_bytes(bytes)?;
            texts.push(text);
        }
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn encoding_is_formatted() {
        check(
            r#"
            provider::terraform::encode_tfvars({ a = 1, bb = "$${x}\n", c = { "y z" = [], o = null } }) => "a  = 1\nbb = \"$$${x}\\n\"\nc = {\n  o     = null\n  \"y z\" = []\n}\n"
            provider::terraform::encode_tfvars({}) => ""
            provider::terraform::encode_expr([{ a = 1 }, { b = -1 }]) => "[{\n  a = 1\n  }, {\n  b = -1\n}]"
            provider::terraform::encode_expr([sensitive(1)]) => sensitive("[1]")
            startswith(provider::terraform::encode_expr([var.any]), "[") => true
            provider::terraform::encode_tfvars({ "a b" = 1 }) => ! "a b" cannot be the name
            provider::terraform::encode_expr(null) => ! must not be null
            "#,
        );
    }

    #[test]
    fn decoding_takes_constants() {
        check(
            r#"
            provider::terraform::decode_tfvars("a = 1\r\nb = [1 + 1]") => { a = 1, b = [2] }
            provider::terraform::decode_tfvars("a = upper(1)") => ! Function calls not allowed
            can(provider::terraform::decode_tfvars("a {}")) => false
            "#,
        );
    }
}
