//! Base64 and URL encoding.

use std::io::Read;

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Result;
use super::arguments::Arguments;
use super::error::{beyond_limit, check_bytes, failure};
use super::gzip;
use super::signature::{Function, STRING};
use crate::base::host::Flavor;
use crate::base::limits;
use crate::base::value::{Type, Value};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
const ESCAPED_IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

pub fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [STRING], Type::String, body);
    vec![
        unary("base64encode", |it| Ok(to_base64(it.text(0)))),
        unary("base64decode", |it| {
            let text = String::from_utf8(from_base64(it.text(0))?);
            text.map(Value::string).map_err(|_| failure("the decoded bytes are not UTF-8 text"))
        }),
        unary("base64gzip", |it| Ok(to_base64(gzip::compress(it.text(0).as_bytes())))),
        unary("base64gunzip", gunzip).only_in(Flavor::OpenTofu),
        unary("urlencode", |it| {
            let escaped = utf8_percent_encode(it.text(0), ESCAPED_IN_QUERY).to_string();
            Ok(Value::string(escaped.replace(' ', "+")))
        }),
        unary("urldecode", url_decode).only_in(Flavor::OpenTofu),
    ]
}

pub fn to_base64(bytes: impl AsRef<[u8]>) -> Value {
    Value::string(BASE64.encode(bytes))
}

/// Line breaks are skipped.
pub fn from_base64(text: &str) -> Result<Vec<u8>> {
    BASE64.decode(text.replace(['\r', '\n'], "")).map_err(|_| failure("the text is not base64"))
}

/// Makes a string from bytes. Terraform allows invalid UTF-8 in these functions' results and planscope can't, so that
/// is reported as a limit.
pub fn from_bytes(bytes: Vec<u8>) -> Result {
    let text = String::from_utf8(bytes);
    text.map(Value::string).map_err(|_| beyond_limit("the result is not UTF-8 text"))
}

fn gunzip(arguments: &Arguments) -> Result {
    let (packed, mut bytes) = (from_base64(arguments.text(0))?, Vec::new());
    flate2::read::MultiGzDecoder::new(&packed[..])
        .take(limits::STRING_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| failure(format!("the data is not valid gzip: {error}")))?;
    check_bytes(bytes.len())?;
    from_bytes(bytes)
}

fn url_decode(arguments: &Arguments) -> Result {
    let text = arguments.text(0).replace('+', " ");
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(is_escape) {
        return Err(failure("a % is not followed by two hexadecimal digits"));
    }
    from_bytes(percent_decode_str(&text).collect())
}

#[cfg(test)]
mod tests {
    use crate::base::host::Flavor;
    use crate::lang::eval::functions::testing::{World, check};

    #[test]
    fn base64_and_urls() {
        check(
            r#"
            base64encode("e\u0301?>~") => "w6k/Pn4="
            [base64decode("SGVs\r\nbG8=\n"), base64decode("SGVsbG9=")] => ["Hello", "Hello"]
            base64decode("SGVsbG8") => ! not base64
            base64decode("/w==") => ! not UTF-8
            urlencode("a b+☃-_.~*") => "a+b%2B%E2%98%83-_.~%2A"
            urldecode("a") => ! unknown function
            "#,
        );
    }

    #[test]
    fn opentofu_also_decodes() {
        World::of(Flavor::OpenTofu, &[]).check(
            r#"
            urldecode("a+b%20%C3%A9") => "a b é"
            urldecode("%z") => ! two hexadecimal digits
            base64gunzip(base64gzip("héllo")) => "héllo"
            base64gunzip("AAAA") => ! not valid gzip
            "#,
        );
    }
}
