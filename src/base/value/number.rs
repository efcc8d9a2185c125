//! Terraform's numbers: binary floats of up to 512 bits (case `lang-numbers`), with a fast path for small integers.

mod decimal;
mod finite;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use finite::Finite;

/// The precision of a number read from text.
const FULL: usize = 512;
/// The precision of a count, such as a length.
const WORD: usize = 64;
/// The precision of a number that came from a float.
const DOUBLE: usize = 53;

/// Numbers are equal when they are the same integer or print the same fraction, whatever their precision.
#[derive(Clone)]
pub struct Number {
    form: Form,
    /// In bits. A result takes the greater precision of its operands, so one length divided by another has only 20
    /// digits (case `lang-edge-cases`).
    precision: usize,
}

#[derive(Clone)]
enum Form {
    Small(i64),
    /// Never a value that `Small` can hold.
    Large(Arc<Finite>),
    NegativeZero,
    Infinite {
        negative: bool,
    },
}

impl Number {
    /// `None` for NaN.
    pub fn from_f64(float: f64) -> Option<Self> {
        let negative = float.is_sign_negative();
        if float.is_nan() {
            None
        } else if float.is_infinite() {
            Some(Self::infinity(negative, DOUBLE))
        } else {
            Self::rounded(Finite::from_f64(float), negative, DOUBLE)
        }
    }

    /// Never rounds: the precision grows to fit the integer.
    pub fn from_integer(integer: IBig) -> Self {
        let precision = (&integer).unsigned_abs().bit_len().max(WORD);
        Self::exact(Finite::new(integer, 0), false, precision)
    }

    /// `None` unless the number is whole and in range.
    pub fn to_i64(&self) -> Option<i64> {
        match self.form {
            Form::Small(small) => Some(small),
            Form::NegativeZero => Some(0),
            Form::Large(_) | Form::Infinite { .. } => None,
        }
    }

    pub fn to_usize(&self) -> Option<usize> {
        self.to_i64()?.try_into().ok()
    }

    /// `None` unless the number is whole.
    pub fn to_integer(&self) -> Option<IBig> {
        self.finite().filter(|finite| finite.is_integer()).map(|finite| finite.floor())
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        match &self.form {
            Form::Small(small) => *small as f64,
            Form::Large(finite) => finite.to_f64(),
            Form::NegativeZero => -0.0,
            Form::Infinite { negative: true } => f64::NEG_INFINITY,
            Form::Infinite { negative: false } => f64::INFINITY,
        }
    }

    /// `None` unless an `f64` can hold the number exactly.
    pub fn to_exact_f64(&self) -> Option<f64> {
        let float = self.to_f64();
        (Self::from_f64(float)?.finite() == self.finite()).then_some(float)
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.form, Form::Infinite { .. })
    }

    pub fn is_zero(&self) -> bool {
        self.to_i64() == Some(0)
    }

    /// Whether the sign is negative, negative zero included.
    fn is_sign_negative(&self) -> bool {
        match &self.form {
            Form::Small(small) => *small < 0,
            Form::Large(finite) => finite.is_negative(),
            Form::NegativeZero => true,
            Form::Infinite { negative } => *negative,
        }
    }

    /// Like the other `checked_` operations, gives `None` if the result is undefined, as for `0 / 0`, or out of range.
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        if let Some(sum) = self.small_result(other, i64::checked_add) {
            return Some(sum);
        }
        let precision = self.precision.max(other.precision);
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => Self::rounded(
                a.plus(&b),
                self.is_sign_negative() && other.is_sign_negative(),
                precision,
            ),
            (None, None) if self.is_sign_negative() != other.is_sign_negative() => None,
            (None, _) => Some(self.clone()),
            (_, None) => Some(other.clone()),
        }
    }

    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        self.checked_add(&other.negated())
    }

    pub fn checked_mul(&self, other: &Self) -> Option<Self> {
        let nonzero = |a: i64, b| a.checked_mul(b).filter(|product| *product != 0);
        if let Some(product) = self.small_result(other, nonzero) {
            return Some(product);
        }
        let negative = self.is_sign_negative() != other.is_sign_negative();
        let precision = self.precision.max(other.precision);
        let (Some(a), Some(b)) = (self.finite(), other.finite()) else {
            return (!self.is_zero() && !other.is_zero())
                .then(|| Self::infinity(negative, precision));
        };
        // Multiplication is the only operation that raises the precision to fit its result.
        let product = a.times(&b).rounded(FULL);
        let precision = precision.max(product.bits());
        Self::rounded(product, negative, precision)
    }

    pub fn checked_div(&self, other: &Self) -> Option<Self> {
        let whole = |a: i64, b| (a != 0 && a.checked_rem(b)? == 0).then(|| a / b);
        if let Some(quotient) = self.small_result(other, whole) {
            return Some(quotient);
        }
        let negative = self.is_sign_negative() != other.is_sign_negative();
        let precision = self.precision.max(other.precision);
        if self.is_zero() && other.is_zero() {
            return None;
        }
        match (self.finite(), other.finite()) {
            (None, None) => None,
            (Some(_), None) => Some(Self::exact(Finite::from(0), negative, precision)),
            (Some(a), Some(b)) if !other.is_zero() => {
                Self::rounded(a.over(&b, precision), negative, precision)
            }
            _ => Some(Self::infinity(negative, precision)),
        }
    }

    /// As in Terraform, `x % 0` is `x` (case `lang-operators`). If either operand is infinite, the result is their
    /// product.
    pub fn checked_rem(&self, other: &Self) -> Option<Self> {
        let precision = self.precision;
        if let Some(remainder) = self.small_result(other, i64::checked_rem) {
            return Some(Self { precision, ..remainder });
        }
        let (Some(dividend), Some(divisor)) = (self.finite(), other.finite()) else {
            return self.checked_mul(other);
        };
        if other.is_zero() {
            return Some(self.clone());
        }
        let times = Finite::new(self.checked_div(other)?.finite()?.truncated(), 0);
        let taken = divisor.times(&times.rounded(precision)).rounded(precision);
        Self::rounded(dividend.plus(&taken.negated()), false, precision)
    }

    pub fn negated(&self) -> Self {
        let precision = self.precision;
        if let Form::Small(small @ (1.. | -0x7fff_ffff_ffff_ffff..=-1)) = self.form {
            return Self { form: Form::Small(-small), precision };
        }
        match self.finite() {
            Some(finite) => Self::exact(finite.negated(), !self.is_sign_negative(), precision),
            None => Self::infinity(!self.is_sign_negative(), precision),
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_sign_negative() { self.negated() } else { self.clone() }
    }

    pub fn floor(&self) -> Self {
        self.whole(Finite::floor)
    }

    pub fn ceil(&self) -> Self {
        self.whole(|finite| -finite.negated().floor())
    }

    fn whole(&self, round: impl Fn(&Finite) -> IBig) -> Self {
        match self.finite() {
            Some(finite) => Self::exact(Finite::new(round(&finite), 0), false, self.precision),
            None => self.clone(),
        }
    }

    fn small_result(&self, other: &Self, apply: fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let (Form::Small(a), Form::Small(b)) = (&self.form, &other.form) else { return None };
        let precision = self.precision.max(other.precision);
        let result = apply(*a, *b)?;
        (precision >= WORD || result.unsigned_abs() >> DOUBLE == 0)
            .then_some(Self { form: Form::Small(result), precision })
    }

    fn infinity(negative: bool, precision: usize) -> Self {
        Self { form: Form::Infinite { negative }, precision }
    }

    fn rounded(finite: Finite, negative_if_zero: bool, precision: usize) -> Option<Self> {
        let finite = finite.rounded(precision);
        finite.is_in_range().then(|| Self::exact(finite, negative_if_zero, precision))
    }

    fn exact(finite: Finite, negative_if_zero: bool, precision: usize) -> Self {
        let form = match finite.to_i64() {
            Some(0) if negative_if_zero => Form::NegativeZero,
            Some(small) => Form::Small(small),
            None => Form::Large(Arc::new(finite)),
        };
        Self { form, precision }
    }

    fn finite(&self) -> Option<Cow<'_, Finite>> {
        match &self.form {
            Form::Large(finite) => Some(Cow::Borrowed(finite)),
            _ => self.to_i64().map(|small| Cow::Owned(small.into())),
        }
    }

    /// The value used for comparing and hashing. A fraction is compared as the decimal that it prints as, so the 64-bit
    /// float 0.1 equals the literal (case `lang-numbers`).
    fn comparable(&self) -> Option<Cow<'_, Finite>> {
        let finite = self.finite()?;
        if self.precision == FULL || finite.is_integer() {
            return Some(finite);
        }
        let (digits, power) = decimal::shortest(&finite, self.precision);
        Some(Cow::Owned(Finite::from_decimal(digits, power, FULL)))
    }
}

impl Number {
    /// Like `==`, but the precision and the sign of a zero count too, as they do in arithmetic.
    pub fn is_identical(&self, other: &Self) -> bool {
        self == other
            && self.precision == other.precision
            && self.is_sign_negative() == other.is_sign_negative()
    }
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self { form: Form::Small(number), precision: WORD }
    }
}

impl From<usize> for Number {
    fn from(number: usize) -> Self {
        i64::try_from(number).map_or_else(|_| Self::from_integer(number.into()), Self::from)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Some(a), Some(b)) = (self.to_i64(), other.to_i64()) {
            return a.cmp(&b);
        }
        match (self.comparable(), other.comparable()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => {
                let side = |it: &Self| {
                    i8::from(it.is_infinite()) * if it.is_sign_negative() { -1 } else { 1 }
                };
                side(self).cmp(&side(other))
            }
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.to_i64() {
            Some(small) => small.hash(state),
            None => self.comparable().hash(state),
        }
    }
}
