//! Numbers to and from decimal text.

use std::fmt;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{FULL, Finite, Form, Number, WORD};
use crate::base::limits;

impl Number {
    /// Parses decimal text from a literal, a JSON document or a string being converted. Like Terraform, it also accepts
    /// `Inf`, and a binary exponent as in `1p4` (case `lang-edge-cases`).
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(small @ (..=-1 | 1..)) = text.parse() {
            return Some(Self { form: Form::Small(small), precision: FULL });
        }
        let negative = text.starts_with('-');
        let text = text.strip_prefix(['+', '-']).unwrap_or(text);
        if matches!(text, "Inf" | "inf") {
            return Some(Self::infinity(negative, FULL));
        }
        let (digits, power) = text.split_once(['e', 'E', 'p', 'P']).unwrap_or((text, "0"));
        let power = i64::from(power.parse::<i32>().ok()?);
        let (tens, twos) = if text.contains(['p', 'P']) { (0, power) } else { (power, 0) };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let digits = [whole, fraction].concat();
        let size = digits.len() as i64 + power.abs();
        if size > limits::NUMBER_EXPONENT || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let finite = Finite::from_decimal(digits.parse().ok()?, tens - fraction.len() as i64, FULL);
        let finite = finite.times(&Finite::new(IBig::from(if negative { -1 } else { 1 }), twos));
        Self::rounded(finite, negative, FULL)
    }

    /// The significant digits without a sign, and where the point goes: 0.025 is `("25", -1)`, and zero has no digits.
    /// With a count they are rounded to that many, ties to even; without one they are the fewest that read back the same.
    pub fn digits(&self, count: Option<usize>) -> Option<(String, i64)> {
        let finite = self.finite()?;
        if self.is_zero() {
            return Some((String::new(), 0));
        }
        let (digits, power) = match count {
            None => shortest(&finite, self.precision),
            Some(count) => {
                let (factor, power) = decimal_unit(finite.exponent);
                let exact = (&finite.mantissa).unsigned_abs() * factor;
                let dropped = exact.to_string().len().saturating_sub(count);
                (nearest(&exact, &UBig::from(10u8).pow(dropped)).into(), power + dropped as i64)
            }
        };
        let text = digits.unsigned_abs().to_string();
        Some((text.trim_end_matches('0').to_owned(), text.len() as i64 + power))
    }
}

/// The decimal `digits × 10^power` with the fewest digits that is within half a last bit of the number.
pub fn shortest(finite: &Finite, precision: usize) -> (IBig, i64) {
    let half_bit = finite.magnitude() - precision as i64 - 1;
    let halves = finite.in_units(half_bit).unsigned_abs();
    let (margin, power) = decimal_unit(half_bit);
    let exact = &halves * &margin;
    // A decimal exactly halfway to the next float rounds to the even one, so for an odd number the ends of the range
    // are excluded.
    let margin = if halves.bit(1) { margin - UBig::ONE } else { margin };
    let (low, high) = (&exact - &margin, &exact + &margin);
    let candidates = |zeros: usize| {
        let unit = UBig::from(10u8).pow(zeros);
        ((&low + &unit - UBig::ONE) / &unit, &high / &unit, unit)
    };
    let (mut zeros, mut too_many) = (0, high.bit_len() / 3 + 2);
    while too_many - zeros > 1 {
        let middle = zeros.midpoint(too_many);
        let (first, last, _) = candidates(middle);
        if first <= last { zeros = middle } else { too_many = middle }
    }
    let (first, last, unit) = candidates(zeros);
    let digits = nearest(&exact, &unit).max(first).min(last);
    (IBig::from_parts(finite.mantissa.sign(), digits), power + zeros as i64)
}

/// `2^exponent` as `digits × 10^power`.
fn decimal_unit(exponent: i64) -> (UBig, i64) {
    let base: u8 = if exponent < 0 { 5 } else { 2 };
    (UBig::from(base).pow(exponent.unsigned_abs() as usize), exponent.min(0))
}

fn nearest(amount: &UBig, unit: &UBig) -> UBig {
    let (whole, rest) = amount.div_rem(unit);
    let twice = rest << 1;
    let up = twice > *unit || (twice == *unit && whole.bit(0));
    whole + UBig::from(u8::from(up))
}

/// The shortest plain decimal that reads back the same.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Form::Small(small), WORD..) = (&self.form, self.precision) {
            return small.fmt(f);
        }
        let Some((digits, point)) = self.digits(None) else {
            return f.pad(if self.is_sign_negative() { "-Inf" } else { "+Inf" });
        };
        let places = point.unsigned_abs() as usize;
        let text = if digits.is_empty() {
            "0".to_owned()
        } else if point <= 0 {
            format!("0.{}{digits}", "0".repeat(places))
        } else if places < digits.len() {
            let (whole, fraction) = digits.split_at(places);
            format!("{whole}.{fraction}")
        } else {
            digits.clone() + &"0".repeat(places - digits.len())
        };
        f.pad_integral(!self.is_sign_negative(), "", &text)
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
