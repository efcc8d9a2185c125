use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use regex::{Captures, Regex};

use super::Result;
use super::arguments::Arguments;
use super::error::{at_call, bad_argument, beyond_limit, failure};
use super::signature::{Function, STRING};
use crate::base::value::{Type, Value};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("formatdate", [STRING, STRING], Type::String, format_date),
        Function::new("timeadd", [STRING, STRING], Type::String, add).may_give_null(),
        Function::new("timecmp", [STRING, STRING], Type::Number, compare),
        Function::new("timestamp", [], Type::String, |_| Ok(Value::unknown(Type::String))),
        Function::new("plantimestamp", [], Type::String, |it| {
            let local = jiff::tz::Offset::UTC.to_datetime(it.host()?.now);
            Ok(Value::string(Timestamp { local, offset: 0 }.text()))
        }),
    ]
}

/// A date and time, and how many minutes its zone is ahead of UTC.
pub struct Timestamp {
    local: DateTime,
    offset: i32,
}

impl Timestamp {
    /// RFC 3339, with the slack that Terraform allows in `timecmp` and YAML: short fields, and a date alone.
    pub fn parse_loosely(text: &str) -> Option<Self> {
        static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
            let time = r"(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(?:Z|([+-])(\d\d):(\d\d))?";
            Regex::new(&format!(r"(?-u)^(\d{{4}})-(\d\d?)-(\d\d?)(?:(?:[Tt]| +){time})?$"))
                .expect("the pattern is valid")
        });
        let parts = SHAPE.captures(text)?;
        let field = |index| group(&parts, index).parse::<i8>().unwrap_or(0);
        let nanoseconds = format!("{:0<9.9}", group(&parts, 7)).parse().ok()?;
        let (year, month, day) = (parts[1].parse().ok()?, field(2), field(3));
        let local =
            DateTime::new(year, month, day, field(4), field(5), field(6), nanoseconds).ok()?;
        let sign = if group(&parts, 8) == "-" { -1 } else { 1 };
        let offset = sign * (i32::from(field(9)) * 60 + i32::from(field(10)));
        (field(9) <= 24 && field(10) <= 60).then_some(Self { local, offset })
    }

    fn argument(arguments: &Arguments, index: usize, shape: &Regex) -> Result<Self> {
        let text = arguments.text(index);
        if let Some(timestamp) = Self::parse_loosely(text)
            && shape.is_match(text)
        {
            return Ok(timestamp);
        }
        let text = arguments.quote(text);
        Err(bad_argument(index, format!("{text} is not a time like 2024-02-29T13:00:00Z")))
    }

    /// RFC 3339, in whole seconds.
    pub fn text(&self) -> String {
        format!("{}{}", self.local.strftime("%Y-%m-%dT%H:%M:%S"), self.zone(Some("Z"), ":"))
    }

    fn zone(&self, utc: Option<&str>, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        match utc {
            Some(name) if minutes == 0 => name.into(),
            _ => format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60),
        }
    }

    /// What a run of one letter stands for in `formatdate`.
    fn field(&self, letters: &str) -> Option<String> {
        let directive = match letters {
            "YYYY" => "%Y",
            "YY" => return Some(format!("{:02}", self.local.year() % 100)),
            "MMMM" => "%B",
            "MMM" => "%b",
            "MM" => "%m",
            "M" => "%-m",
            "DD" => "%d",
            "D" => "%-d",
            "EEEE" => "%A",
            "EEE" => "%a",
            "hh" => "%H",
            "h" => "%-H",
            "HH" => "%I",
            "H" => "%-I",
            "AA" => "%p",
            "aa" => "%P",
            "mm" => "%M",
            "m" => "%-M",
            "ss" => "%S",
            "s" => "%-S",
            "ZZZZZ" => return Some(self.zone(None, ":")),
            "ZZZZ" => return Some(self.zone(None, "")),
            "ZZZ" => return Some(self.zone(Some("UTC"), "")),
            "Z" => return Some(self.zone(Some("Z"), ":")),
            _ => return None,
        };
        Some(self.local.strftime(directive).to_string())
    }
}

fn group<'a>(parts: &Captures<'a>, index: usize) -> &'a str {
    parts.get(index).map_or("", |part| part.as_str())
}

/// Each function accepts only some of the forms that `parse_loosely` does. These patterns select them.
static STRICT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^.{10}T..:..:..(\.[0-9]+)?(Z|[+-]([01].|2[0-3]):[0-5].)$")
        .expect("the pattern is valid")
});
static COMPARABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^.{10}T..?:..:[0-9]{2}.*(Z|[+-]..:..)$").expect("the pattern is valid")
});

fn compare(arguments: &Arguments) -> Result {
    let a = Timestamp::argument(arguments, 0, &COMPARABLE)?;
    let b = Timestamp::argument(arguments, 1, &COMPARABLE)?;
    let zones_apart = SignedDuration::from_mins((a.offset - b.offset).into());
    Ok((a.local.duration_since(b.local).cmp(&zones_apart) as i64).into())
}

fn add(arguments: &Arguments) -> Result {
    let start = Timestamp::argument(arguments, 0, &STRICT).map_err(at_call)?;
    let duration = parse_duration(arguments.text(1)).ok_or_else(|| {
        let text = arguments.quote(arguments.text(1));
        failure(format!(
            "{text} is not a duration like 1h30m, under 292 years; h is the longest unit"
        ))
    })?;
    let local = start.local.checked_add(duration).ok().filter(|sum| sum.year() >= 0);
    let local = local.ok_or_else(|| beyond_limit("the year would not be from 0 to 9999"))?;
    Ok(Value::string(Timestamp { local, ..start }.text()))
}

fn parse_duration(text: &str) -> Option<SignedDuration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix(['+', '-']).filter(|it| !it.is_empty()).unwrap_or(text);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    let mut total = None;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let nanoseconds: i64 = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let whole = format!("0{whole}").parse::<i64>().ok()?.checked_mul(nanoseconds)?;
        let fraction = format!("{fraction:0<18.18}").parse::<i128>().ok()?;
        let fraction = (fraction * i128::from(nanoseconds) / 10i128.pow(18)) as i64;
        total = Some(whole.checked_add(fraction)?.checked_add(total.unwrap_or(0))?);
    }
    Some(SignedDuration::from_nanos(if text.starts_with('-') { -total? } else { total? }))
}

fn format_date(arguments: &Arguments) -> Result {
    let timestamp = Timestamp::argument(arguments, 1, &STRICT)?;
    let (mut text, mut rest) = (String::new(), arguments.text(0));
    while let Some(c) = rest.chars().next() {
        let length = if rest.starts_with("''") {
            text.push('\'');
            2
        } else if let Some(quoted) = rest.strip_prefix('\'') {
            let end = closing_quote(quoted).ok_or_else(|| bad_argument(0, "a ' is not closed"))?;
            text += &quoted[..end].replace("''", "'");
            (end + 2).min(rest.len())
        } else if c.is_ascii_alphabetic() {
            let letters = &rest[..rest.len() - rest.trim_start_matches(c).len()];
            text += &timestamp.field(letters).ok_or_else(|| {
                let letters = arguments.quote(letters);
                bad_argument(0, format!("{letters} is no part of a date; put text in 'quotes'"))
            })?;
            letters.len()
        } else {
            text.push(c);
            c.len_utf8()
        };
        rest = &rest[length..];
    }
    Ok(Value::string(text))
}

/// The position of the first quote that is not doubled. Terraform also accepts a doubled quote at the very end as
/// closing (case `fn-edge-cases`).
fn closing_quote(text: &str) -> Option<usize> {
    let mut quotes = text.match_indices('\'').map(|(at, _)| at).peekable();
    while let Some(at) = quotes.next() {
        if quotes.next_if_eq(&(at + 1)).is_none() {
            return Some(at);
        }
    }
    text.ends_with('\'').then_some(text.len())
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn formatting() {
        check(
            r#"
            formatdate("YYYY YY MMMM MMM MM M DD D EEEE EEE", "0024-02-09T00:05:09Z") => "0024 24 February Feb 02 2 09 9 Friday Fri"
            formatdate("hh h HH H AA aa mm m ss s", "2024-02-09T00:05:09.5Z") => "00 0 12 12 AM am 05 5 09 9"
            formatdate("ZZZZZ ZZZZ ZZZ Z", "2024-02-09T00:05:09-00:00") => "+00:00 +0000 UTC Z"
            formatdate("ZZZ Z h 'o''clock' ''é", "2024-02-09T13:05:09-00:30") => "-0030 -00:30 13 o'clock 'é"
            formatdate("YYY", "2024-02-09T00:05:09Z") => ! "YYY" is no part
            formatdate("'a", "2024-02-09T00:05:09Z") => ! not closed
            [for it in ["2023-02-29T00:00:00Z", "2018-01-02", "2018-01-02T3:04:05Z", "2016-12-31T23:59:60Z", "2018-01-02T03:04:05+24:00"] : it if can(formatdate("D", it))] => []
            "#,
        );
    }

    #[test]
    fn arithmetic() {
        check(
            r#"
            timeadd("2024-02-28T23:00:00.75+05:30", "1.5h250ms") => "2024-02-29T00:30:01+05:30"
            timeadd("2018-01-01T00:00:00Z", "-1ns") => "2017-12-31T23:59:59Z"
            [for it in ["1d", "10", "", "-", ".h", "1h 1m", "1.2.3s", "2562048h"] : it if can(timeadd("2018-01-01T00:00:00Z", it))] => []
            timecmp("2017-11-22T01:00:00Z", "2017-11-22T00:00:00-01:00") => 0
            timecmp("9999-12-31T23:59:59.1Z", "9999-12-31T23:59:59Z") => 1
            timecmp("2017-11-22T00:00:00", "2017-11-22T00:00:00Z") => ! is not a time
            plantimestamp() => "1970-01-01T00:00:00Z"
            timestamp() => ? string
            "#,
        );
    }
}
