//! Numbers as the verbs of `format` print them.

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;

use super::Verb;
use crate::base::value::Number;

pub fn integer(verb: &Verb, integer: &IBig) -> String {
    if verb.precision == Some(0) && integer.is_zero() {
        return String::new();
    }
    let size = integer.unsigned_abs();
    let (prefix, digits) = match verb.letter {
        'b' => ("0b", format!("{size:b}")),
        'o' => ("0", format!("{size:o}")),
        'x' => ("0x", format!("{size:x}")),
        'X' => ("0X", format!("{size:X}")),
        _ => ("", size.to_string()),
    };
    let lead = [sign(verb, *integer < IBig::ZERO), if verb.has('#') { prefix } else { "" }];
    let zeros = "0".repeat(verb.precision.unwrap_or(0).saturating_sub(digits.len()));
    let fills_zeros = verb.has('0') && !verb.has('-') && verb.precision.is_none();
    align(verb, &lead.concat(), &(zeros + &digits), fills_zeros)
}

pub fn fraction(verb: &Verb, number: &Number) -> String {
    let sign = sign(verb, is_negative(number));
    if number.is_infinite() {
        return align(verb, if sign.is_empty() { "+" } else { sign }, "Inf", false);
    }
    let places = verb.precision.unwrap_or(6);
    let text = match verb.letter {
        'f' => Digits::to_places(number, places).plain(places),
        'e' | 'E' => Digits::of(number, Some(places + 1)).scientific(places),
        _ => general(number, verb.precision.map(|count| count.max(1))),
    };
    let text = if verb.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text };
    align(verb, sign, &text, verb.has('0'))
}

/// As `%v` prints it.
pub fn shortest(number: &Number) -> String {
    fraction(&Verb { flags: "", width: 0, precision: None, letter: 'g' }, number)
}

fn is_negative(number: &Number) -> bool {
    number.to_f64().is_sign_negative()
}

fn sign(verb: &Verb, is_negative: bool) -> &'static str {
    if is_negative {
        "-"
    } else if verb.has('+') {
        "+"
    } else if verb.has(' ') {
        " "
    } else {
        ""
    }
}

fn align(verb: &Verb, lead: &str, digits: &str, fills_zeros: bool) -> String {
    let missing = verb.width.saturating_sub(lead.len() + digits.len());
    if fills_zeros {
        [lead, &"0".repeat(missing), digits].concat()
    } else if verb.has('-') {
        [lead, digits, &" ".repeat(missing)].concat()
    } else {
        [&" ".repeat(missing), lead, digits].concat()
    }
}

/// Plain for moderate sizes, scientific otherwise, and without trailing zeros.
fn general(number: &Number, count: Option<usize>) -> String {
    let it = Digits::of(number, count);
    if it.digits.is_empty() || (-3..=count.unwrap_or(6) as i64).contains(&it.point) {
        it.plain((it.digits.len() as i64 - it.point).max(0) as usize)
    } else {
        it.scientific(it.digits.len() - 1)
    }
}

/// `0.DIGITS × 10^point`, without a sign.
struct Digits {
    digits: String,
    point: i64,
}

impl Digits {
    fn of(number: &Number, count: Option<usize>) -> Self {
        let (digits, point) = number.digits(count).unwrap_or_default();
        Self { digits, point }
    }

    fn to_places(number: &Number, places: usize) -> Self {
        let exact = Self::of(number, Some(usize::MAX));
        match usize::try_from(exact.point + places as i64) {
            Ok(count) => Self::of(number, Some(count)),
            Err(_) => Self { digits: String::new(), point: 0 },
        }
    }

    fn at(&self, index: i64) -> char {
        let digit = usize::try_from(index).ok().and_then(|it| self.digits.as_bytes().get(it));
        digit.map_or('0', |digit| char::from(*digit))
    }

    fn with_point(&self, point: i64, places: usize) -> String {
        let whole = ((point - 1).min(0)..point).map(|index| self.at(index));
        let fraction = (point..point + places as i64).map(|index| self.at(index));
        if places == 0 { whole.collect() } else { whole.chain(['.']).chain(fraction).collect() }
    }

    fn plain(&self, places: usize) -> String {
        self.with_point(self.point, places)
    }

    fn scientific(&self, places: usize) -> String {
        let exponent = if self.digits.is_empty() { 0 } else { self.point - 1 };
        format!("{}e{exponent:+03}", self.with_point(1, places))
    }
}
