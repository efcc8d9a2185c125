use unicode_normalization::char::{canonical_combining_class, is_combining_mark};
use unicode_segmentation::UnicodeSegmentation;

use super::Result;
use super::arguments::{Arguments, string_list};
use super::error::{at_call, bad_argument, check_bytes, check_elements, failure};
use super::pattern;
use super::signature::{Function, NUMBER, Parameter, STRING};
use crate::base::value::{Type, Value};

pub fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [STRING], Type::String, body);
    let binary = |name, body| Function::new(name, [STRING, STRING], Type::String, body);
    let test = |name, body| Function::new(name, [STRING, STRING], Type::Bool, body);
    vec![
        unary("chomp", |it| Ok(it.text(0).trim_end_matches(['\r', '\n']).into())),
        unary("trimspace", |it| Ok(it.text(0).trim().into())),
        unary("lower", |it| Ok(string_from_chars(it.text(0).chars().map(lower)))),
        unary("upper", |it| Ok(string_from_chars(it.text(0).chars().map(upper)))),
        unary("title", |it| Ok(title(it.text(0)))),
        unary("strrev", |it| {
            let clusters: Vec<&str> = graphemes(it.text(0)).collect();
            Ok(string_from_chars(clusters.into_iter().rev().flat_map(str::chars)))
        }),
        binary("trim", |it| Ok(it.text(0).trim_matches(|c| it.text(1).contains(c)).into())),
        binary("trimprefix", |it| {
            Ok(it.text(0).strip_prefix(it.text(1)).unwrap_or(it.text(0)).into())
        }),
        binary("trimsuffix", |it| {
            Ok(it.text(0).strip_suffix(it.text(1)).unwrap_or(it.text(0)).into())
        }),
        test("endswith", |it| Ok(it.text(0).ends_with(it.text(1)).into())),
        test("strcontains", |it| Ok(it.text(0).contains(it.text(1)).into())),
        Function::new("startswith", [STRING.or_unknown(), STRING], Type::Bool, starts_with),
        Function::new("indent", [NUMBER, STRING], Type::String, indent),
        Function::new("join", [STRING], Type::String, join).variadic(Parameter::list(Type::String)),
        Function::new("split", [STRING, STRING], Type::list(Type::String), split),
        Function::new("substr", [STRING, NUMBER, NUMBER], Type::String, substring),
        Function::new("replace", [STRING, STRING, STRING], Type::String, replace),
    ]
}

/// Splits text into characters as Terraform counts them: the grapheme clusters of Unicode 15.0. Later versions, which
/// the crate follows, also join two letters across a virama, so that is undone here.
pub fn graphemes(text: &str) -> impl Iterator<Item = &str> {
    const VIRAMA: u8 = 9;
    text.graphemes(true).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let mut from_virama =
                rest.char_indices().skip_while(|(_, c)| canonical_combining_class(*c) != VIRAMA);
            let letter = from_virama.find(|(_, c)| c.is_alphabetic() && !is_combining_mark(*c));
            let cluster;
            (cluster, rest) = rest.split_at(letter.map_or(rest.len(), |(at, _)| at));
            (!cluster.is_empty()).then_some(cluster)
        })
    })
}

pub fn count_graphemes(text: &str) -> usize {
    if text.is_ascii() {
        text.len() - text.matches("\r\n").count()
    } else {
        graphemes(text).count()
    }
}

fn string_from_chars(letters: impl Iterator<Item = char>) -> Value {
    Value::string(letters.collect::<String>())
}

/// Terraform maps each character to exactly one, whatever its context: `ß` has no upper case (case `fn-string`), and
/// `Σ` always becomes `σ`.
fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn upper(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    let mut capitals = c.to_uppercase();
    if capitals.len() == 1 {
        return capitals.next().unwrap_or(c);
    }
    match c {
        // Greek letters with an iota below have a capital of one character too.
        '\u{1f80}'..='\u{1faf}' if u32::from(c) & 8 == 0 => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ => c,
    }
}

fn title(text: &str) -> Value {
    let parts_words =
        |c: char| c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_');
    let with_previous = text.chars().zip(" ".chars().chain(text.chars()));
    string_from_chars(
        with_previous.map(|(c, before)| if parts_words(before) { title_case(c) } else { c }),
    )
}

fn title_case(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but does not start words with them.
        '\u{10d0}'..='\u{10ff}' => c,
        _ => upper(c),
    }
}

/// A known string's text, or an unknown string's known prefix.
pub fn known_start(value: &Value) -> &str {
    value.as_str().or_else(|| value.refinement()?.prefix.as_deref()).unwrap_or_default()
}

fn starts_with(arguments: &Arguments) -> Result {
    let (start, prefix) = (known_start(&arguments[0]), arguments.text(1));
    let is_decided = arguments[0].is_known() || start.len() >= prefix.len();
    Ok(Value::maybe(is_decided.then(|| start.starts_with(prefix))))
}

fn indent(arguments: &Arguments) -> Result {
    let spaces = arguments.count(0).map_err(at_call)?;
    check_bytes(spaces)?;
    replace_text(arguments.text(1), "\n", &("\n".to_owned() + &" ".repeat(spaces)))
}

fn join(arguments: &Arguments) -> Result {
    if arguments.values.len() < 2 {
        return Err(failure("at least one list is required"));
    }
    if !arguments.are_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let (separator, mut texts, mut bytes) = (arguments.text(0), Vec::new(), 0);
    for list in 1..arguments.values.len() {
        for (index, item) in arguments.items(list)?.iter().enumerate() {
            let null = || bad_argument(list, format!("element {index} is null"));
            let text = item.as_str().ok_or_else(null)?;
            bytes += separator.len() + text.len();
            check_bytes(bytes)?;
            texts.push(text);
        }
    }
    Ok(Value::string(texts.join(separator)))
}

fn split(arguments: &Arguments) -> Result {
    let (separator, text) = (arguments.text(0), arguments.text(1));
    check_elements(text.matches(separator).count())?;
    Ok(match separator {
        "" => string_list(text.matches(|_| true)),
        _ => string_list(text.split(separator)),
    })
}

fn substring(arguments: &Arguments) -> Result {
    let integer = |index| arguments.integer(index).map_err(at_call);
    let (text, offset, length) = (arguments.text(0), integer(1)?, integer(2)?);
    let from_end = || count_graphemes(text).saturating_sub(offset.unsigned_abs() as usize);
    let start = usize::try_from(offset).unwrap_or_else(|_| from_end());
    // With a negative offset, Terraform treats a length of zero as "to the end" (case `fn-edge-cases`).
    let length = usize::try_from(length).ok().filter(|length| *length > 0 || offset >= 0);
    Ok(string_from_chars(
        graphemes(text).skip(start).take(length.unwrap_or(usize::MAX)).flat_map(str::chars),
    ))
}

fn replace(arguments: &Arguments) -> Result {
    let (text, sought, replacement) = (arguments.text(0), arguments.text(1), arguments.text(2));
    match sought.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(source) => pattern::replace(arguments, source, text, replacement),
        None => replace_text(text, sought, replacement),
    }
}

fn replace_text(text: &str, sought: &str, replacement: &str) -> Result {
    check_bytes(text.matches(sought).count().saturating_mul(replacement.len()))?;
    Ok(Value::string(text.replace(sought, replacement)))
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn case_changes_one_character_for_one() {
        check(
            r#"
            upper("straße ᾳ ǆ") => "STRAßE ᾼ Ǆ"
            lower("ΟΔΟΣ İ") => "οδοσ i"
            title("o'neil a_b 1st ǆa a’b") => "O'Neil A_b 1st ǅa A’b"
            "#,
        );
    }

    #[test]
    fn positions_count_grapheme_clusters() {
        check(
            r#"
            [length("\r\n\U0001F1EB\U0001F1F7"), length("नमस्ते"), length("a\r\n\n")] => [2, 4, 3]
            strrev("ax\u0308\r\nb") => "b\r\nx\u0308a"
            [substr("ax\u0308b", 1, 1), substr("hello", -9, 2)] => ["x\u0308", "he"]
            [substr("hello", 1, 0), substr("hello", -2, 0), substr("hello", 9, -1)] => ["", "lo", ""]
            substr("a", 0.5, 1) => ! whole number
            "#,
        );
    }

    #[test]
    fn cutting_and_joining() {
        check(
            r#"
            [chomp("a \n\r\n"), trimspace("\u00a0a\n"), trim("foobar", "far")] => ["a ", "a", "oob"]
            [trimprefix("--a", "-"), trimsuffix("a", "ba")] => ["-a", "a"]
            [split("", "hé"), split(",", "")] => [tolist(["h", "é"]), tolist([""])]
            join("/", ["a"], [1, true]) => "a/1/true"
            join(",", ["a", null]) => ! element 1 is null
            join(",") => ! at least one list
            indent(2, "a\n\nb") => "a\n  \n  b"
            [replace("ab", "", "-"), replace("a/b", "/", "$1")] => ["-a-b-", "a$1b"]
            [endswith("ab", "b"), strcontains("é", "e")] => [true, false]
            "#,
        );
    }

    #[test]
    fn the_start_of_an_unknown_string_answers_what_it_can() {
        check(
            r#"
            [for it in ["ab", "x", ""] : startswith("ab-${var.string}", it)] => [true, false, true]
            startswith("ab-${var.string}", "ab-c") => ? bool
            length("ab-${var.string}") > 2 => true
            join(",", ["a", var.string]) => ? string
            "#,
        );
    }
}
