//! `format` and `formatlist`.

mod numeral;

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Result;
use super::arguments::Arguments;
use super::error::{bad_argument, check_bytes, failure};
use super::json;
use super::list::has_known_length;
use super::signature::{ANY, Function, STRING};
use super::string::graphemes;
use crate::base::value::{Kind, Refinement, Type, Value, convert};

pub fn functions() -> Vec<Function> {
    let value = || ANY.or_null().or_unknown();
    vec![
        Function::new("format", [STRING], Type::String, format).variadic(value()),
        Function::new("formatlist", [STRING], Type::list(Type::String), format_list)
            .variadic(value()),
    ]
}

fn format(arguments: &Arguments) -> Result {
    if !arguments.are_wholly_known() {
        let start = arguments.text(0).split('%').next().unwrap_or_default();
        return Ok(Value::refined(Type::String, Refinement::starting_with(start)));
    }
    let values: Vec<&Value> = arguments.values.iter().skip(1).collect();
    fill(arguments, &values).map(Value::string)
}

fn format_list(arguments: &Arguments) -> Result {
    let (mut rows, mut is_known) = (None, true);
    for (index, value) in arguments.values.iter().enumerate() {
        match value.kind() {
            Kind::Unknown(Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_), _) => {
                is_known = false;
            }
            Kind::Set(..) if !has_known_length(value) => is_known = false,
            Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items)
                if *rows.get_or_insert(items.len()) != items.len() =>
            {
                return Err(bad_argument(index, "all the lists must have the same length"));
            }
            _ => {}
        }
    }
    if !is_known {
        return Ok(Value::unknown(Type::list(Type::String)));
    }
    let mut bytes = 0;
    let texts = (0..rows.unwrap_or(1)).map(|row| {
        let columns = arguments.values.iter().skip(1);
        let values: Vec<&Value> =
            columns.map(|it| it.items().and_then(|items| items.get(row)).unwrap_or(it)).collect();
        if !values.iter().all(|value| value.is_wholly_known()) {
            return Ok(Value::unknown(Type::String).not_null());
        }
        let text = fill(arguments, &values)?;
        bytes += text.len();
        check_bytes(bytes).map(|()| Value::string(text))
    });
    Ok(Value::list(Type::String, texts.collect::<Result<Vec<_>>>()?))
}

fn fill(arguments: &Arguments, values: &[&Value]) -> Result<String> {
    static VERB: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([-+# 0]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?([a-zA-Z])")
            .expect("the pattern is valid")
    });
    let (mut text, mut rest) = (String::new(), arguments.text(0));
    let (mut position, mut used) = (0usize, 0);
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        if let Some(after) = after.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        let Some(parts) = VERB.captures(after) else {
            return Err(failure("a % starts no verb; write %% for the sign itself"));
        };
        let fail = |problem: &str| {
            failure(format!("{} {problem}", arguments.quote(&format!("%{}", &parts[0]))))
        };
        position = numeric(&parts, 4).unwrap_or(position + 1);
        used = used.max(position);
        let value = values.get(position - 1).ok_or_else(|| fail("has no value to format"))?;
        let verb = Verb::read(&parts)?;
        text += &verb.apply(value)?.map_err(|problem| fail(&problem))?;
        check_bytes(text.len())?;
        rest = &after[parts[0].len()..];
    }
    if used < values.len() {
        return Err(bad_argument(used + 1, "no verb in the format uses this value"));
    }
    Ok(text + rest)
}

fn numeric(parts: &Captures, group: usize) -> Option<usize> {
    let digits = parts.get(group)?.as_str();
    Some(if digits.is_empty() { 0 } else { digits.parse().unwrap_or(usize::MAX) })
}

/// `%-8.2f`
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn read(parts: &Captures<'a>) -> Result<Self> {
        let (width, precision) = (numeric(parts, 2).unwrap_or(0), numeric(parts, 3));
        check_bytes(width.max(precision.unwrap_or(0)))?;
        let flags = parts.get(1).map_or("", |flags| flags.as_str());
        Ok(Self { flags, width, precision, letter: parts[5].chars().next().unwrap_or('v') })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// Formats one value. The outer error is an exceeded limit or a failure to encode JSON. The inner one says how the
    /// verb was misused, worded to follow the verb itself.
    fn apply(&self, value: &Value) -> Result<std::result::Result<String, String>> {
        let ty = match self.letter {
            'v' => Type::Dynamic,
            't' => Type::Bool,
            's' | 'q' => Type::String,
            'b' | 'd' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'g' | 'G' => Type::Number,
            _ => return Ok(Err("is not a verb".into())),
        };
        let value = match convert(value, &ty) {
            Ok(value) => value,
            Err(error) => return Ok(Err(format!("cannot format its value: {error}"))),
        };
        Ok(Ok(match (self.letter, value.kind()) {
            ('v', Kind::String(text)) if !self.has('#') => self.pad(text),
            ('v', Kind::Number(number)) if !self.has('#') => self.pad(&numeral::shortest(number)),
            ('v', _) => self.pad(&json::encode(&value)?),
            (_, Kind::Bool(truth)) => truth.to_string(),
            ('s', Kind::String(text)) => self.pad(&self.cut(text)),
            (_, Kind::String(text)) => self.pad(&json::encode(&Value::string(self.cut(text)))?),
            ('e' | 'E' | 'f' | 'g' | 'G', Kind::Number(number)) => numeral::fraction(self, number),
            (_, Kind::Number(number)) => match number.to_integer() {
                Some(integer) => numeral::integer(self, &integer),
                None => return Ok(Err("needs a whole number".into())),
            },
            _ => return Ok(Err("cannot format a null".into())),
        }))
    }

    fn cut(&self, text: &str) -> String {
        graphemes(text).take(self.precision.filter(|it| *it > 0).unwrap_or(usize::MAX)).collect()
    }

    fn pad(&self, text: &str) -> String {
        let missing = self.width - graphemes(text).take(self.width).count();
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        if self.has('-') { text.to_owned() + &padding } else { padding + text }
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn text_verbs() {
        check(
            r#"
            format("%5s|%-3s|%-03s|%.2s|%.0s%%", "日本", 1, "a", "héllo", "ab") => "   日本|1  |a00|hé|ab%"
            format("%q %5t", "<\n", "true") => "\"\\u003c\\n\" true"
            format("%v %v %v %#v", "a", null, { a = [1] }, "a") => "a null {\"a\":[1]} \"a\""
            format("%[2]s %s %[1]s", "a", "b", "c") => "b c a"
            "#,
        );
    }

    #[test]
    fn number_verbs() {
        check(
            r#"
            format("%03d|%+d|% d|%-3d|%05.2d|%.0d", -7, 7, 7, 7, 3, 0) => "-07|+7| 7|7  |   03|"
            format("%b %#o %#X %x %#06x", 5, 8, 255, -255, 255) => "101 010 0XFF -ff 0x00ff"
            format("%d", 1e25) => "10000000000000000000000000"
            format("%f %.0f %.0f %.0f %.1f", 1, 0.5, 1.5, 2.5, -0.01) => "1.000000 0 2 2 -0.0"
            format("%08.2f %.2f %.2f %.1f", -3.5, 0.006, 0.0006, 9.99) => "-0003.50 0.01 0.00 10.0"
            format("%e %.1E %e", 1234.5678, 1e-100, 0) => "1.234568e+03 1.0E-100 0.000000e+00"
            format("%g %g %.3g %.3g %G", 1e5, 1e6, 100, 1234.5, 1e-5) => "100000 1e+06 100 1.23e+03 1E-05"
            format("%v %v %#v %06f", 1234567, 0.5, 1e6, 1 / 0) => "1.234567e+06 0.5 1000000   +Inf"
            "#,
        );
    }

    #[test]
    fn refusals() {
        check(
            r#"
            format("%s %s", "a") => ! "%s" has no value
            format("%s", "a", "b") => ! no verb in the format uses
            format("%d", 1.5) => ! whole number
            format("%s", null) => ! a null
            format("%s", ["a"]) => ! string required
            format("%z", 1) => ! is not a verb
            format("50%") => ! write %%
            formatlist("%s%s", ["a"], []) => ! the same length
            "#,
        );
    }

    #[test]
    fn lists_and_unknowns() {
        check(
            r#"
            formatlist("%s:%d", "host", toset([443, 80])) => tolist(["host:80", "host:443"])
            [formatlist("a"), length(formatlist("%s%s", "a", []))] => [tolist(["a"]), 0]
            formatlist("%s", ["a", var.string])[0] => "a"
            formatlist("%s", var.any) => ? list of string
            startswith(format("web-%s", var.any), "web") => true
            "#,
        );
    }
}
