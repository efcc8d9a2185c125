//! Documents that other programs wrote: large JSON for state, plans and recordings, and YAML inside values.

pub mod yaml;

use serde::Deserialize;
use serde_json::value::RawValue;

/// Parses a JSON document. The error is worded to follow the document's name, as in "is blank", and never quotes a
/// string from the document.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, String> {
    serde_json::from_slice(bytes).map_err(|error| describe_error(bytes, &error))
}

fn describe_error(bytes: &[u8], error: &serde_json::Error) -> String {
    let is_marker = |line: &[u8]| line.starts_with(b"<<<<<<<") || line.starts_with(b">>>>>>>");
    if let Some(line) = bytes.split(|&byte| byte == b'\n').position(is_marker) {
        return format!("has a merge conflict marker on line {}", line + 1);
    }
    if bytes.starts_with(&[0xef, 0xbb, 0xbf]) {
        "starts with a byte order mark, which JSON does not allow".into()
    } else if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        "is saved as UTF-16, and JSON must be UTF-8".into()
    } else if bytes.trim_ascii().is_empty() {
        "is blank".into()
    } else if error.is_eof() {
        format!("is cut off: it ends early, on line {}", error.line())
    } else if error.is_syntax() {
        format!("is not valid JSON: {error}")
    } else {
        format!("does not have the expected contents: {}", without_quoted_text(error))
    }
}

/// The parser's message without the string that it quotes from the input, which may be a secret.
fn without_quoted_text(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match (message.split_once(" \""), message.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => message,
    }
}

/// The same JSON without the spacing between its tokens, which is over half of an indented state.
pub fn compact(json: &RawValue) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let mut text = String::with_capacity(json.get().len());
    for c in json.get().chars() {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        if in_string || !c.is_ascii_whitespace() {
            text.push(c);
        }
    }
    text
}
