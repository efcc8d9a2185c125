//! `textencodebase64` and `textdecodebase64`, which take IANA's names for character sets.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1254};

use super::Result;
use super::arguments::Arguments;
use super::encoding::{from_base64, to_base64};
use super::error::{bad_argument, beyond_limit};
use super::signature::{Function, STRING};
use crate::base::value::{Type, Value};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("textencodebase64", [STRING, STRING], Type::String, |it| {
            let bytes = Charset::from_argument(it)?.encode(it.text(0));
            bytes.map(to_base64).ok_or_else(|| bad_argument(0, "that encoding lacks a character"))
        }),
        Function::new("textdecodebase64", [STRING, STRING], Type::String, |it| {
            let charset = Charset::from_argument(it)?;
            let text = charset.decode(&from_base64(it.text(0)).map_err(|it| it.at_argument(0))?);
            let text = text.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
            text.map(Value::string)
                .ok_or_else(|| bad_argument(0, "the bytes are not in that encoding"))
        }),
    ]
}

enum Charset {
    /// One byte for each code point up to this one: ASCII or Latin-1. `encoding_rs` would treat both as windows-1252.
    UpTo(u8),
    /// UTF-16 behind a byte order mark.
    Utf16WithBom,
    Table(&'static Encoding),
}

impl Charset {
    fn from_argument(arguments: &Arguments) -> Result<Self> {
        let name = arguments.text(1).trim().to_ascii_lowercase();
        let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let table = Encoding::for_label_no_replacement(name.as_bytes());
        Ok(match (name.as_str(), table) {
            ("us-ascii" | "us" | "iso646-us" | "ansi_x3.4-1968" | "ibm367" | "cp367", _)
            | ("csascii" | "iso-ir-6", _) => Self::UpTo(0x7f),
            ("iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "iso-ir-100" | "latin1", _)
            | ("l1" | "ibm819" | "cp819" | "csisolatin1", _) => Self::UpTo(0xff),
            ("utf-16" | "csutf16", _) => Self::Utf16WithBom,
            ("csutf8", _) => Self::Table(UTF_8),
            ("csutf16be", _) => Self::Table(UTF_16BE),
            ("csutf16le", _) => Self::Table(UTF_16LE),
            (_, Some(table)) if table.name().eq_ignore_ascii_case(&name) => Self::Table(table),
            (_, Some(table)) if table != WINDOWS_1254 && starts(&["latin", "iso_", "iso-ir-"]) => {
                Self::Table(table)
            }
            _ if starts(&["ibm", "cs", "cp4", "cp8", "ebcdic", "latin", "iso-8859-9", "hz-"]) => {
                let name = arguments.quote(arguments.text(1));
                return Err(beyond_limit(format!("there is no table for the encoding {name}")));
            }
            _ => {
                let name = arguments.quote(arguments.text(1));
                return Err(bad_argument(1, format!("{name} is not a supported IANA encoding")));
            }
        })
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        match *self {
            Self::UpTo(last) => {
                text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last)).collect()
            }
            Self::Utf16WithBom => {
                Some([0xfeff].into_iter().chain(units).flat_map(u16::to_be_bytes).collect())
            }
            Self::Table(it) if it == UTF_16BE => Some(units.flat_map(u16::to_be_bytes).collect()),
            Self::Table(it) if it == UTF_16LE => Some(units.flat_map(u16::to_le_bytes).collect()),
            Self::Table(table) => {
                let (bytes, _, has_gaps) = table.encode(text);
                (!has_gaps && !fills_gap(table, text)).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        let (table, bytes) = match (self, bytes) {
            (Self::UpTo(last), _) => {
                return bytes
                    .iter()
                    .map(|byte| (byte <= last).then_some(char::from(*byte)))
                    .collect();
            }
            (Self::Utf16WithBom, [0xff, 0xfe, rest @ ..]) => (UTF_16LE, rest),
            (Self::Utf16WithBom, [0xfe, 0xff, rest @ ..] | rest) => (UTF_16BE, rest),
            (Self::Table(table), _) => (*table, bytes),
        };
        let text = table.decode_without_bom_handling_and_without_replacement(bytes)?;
        (!fills_gap(table, &text)).then(|| text.into_owned())
    }
}

/// Whether the text has a C1 control character. `encoding_rs` maps a single-byte encoding's unassigned bytes to those,
/// where Terraform fails.
fn fills_gap(table: &'static Encoding, text: &str) -> bool {
    table.is_single_byte() && text.contains(|c| matches!(c, '\u{80}'..='\u{9f}'))
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn names_are_ianas() {
        check(
            r#"
            [for it in ["UTF-16", "utf-16le", "UTF-16BE"] : textencodebase64("é", it)] => ["/v8A6Q==", "6QA=", "AOk="]
            [for it in ["latin1", "macintosh", "GBK"] : textencodebase64("é", it)] => ["6Q==", "jg==", "qKY="]
            [for it in ["windows-1252", "latin1"] : textdecodebase64("gA==", it)] => ["€", "\u0080"]
            [for it in ["//5IAA==", "/v8ASA==", "AEg="] : textdecodebase64(it, "UTF-16")] => ["H", "H", "H"]
            textencodebase64("é", "US-ASCII") => ! lacks a character
            textdecodebase64("gQ==", "windows-1252") => ! not in that encoding
            textencodebase64("a", "utf8") => ! not a supported IANA encoding
            can(textencodebase64("a", "IBM437")) => ! no table
            "#,
        );
    }
}
