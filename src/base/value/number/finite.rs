//! Exact arithmetic on binary fractions, and rounding it to a precision.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

use crate::base::limits;

/// `mantissa × 2^exponent`. The mantissa is odd, or both are zero, so each value has one form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finite {
    pub mantissa: IBig,
    pub exponent: i64,
}

impl Finite {
    pub fn new(mantissa: IBig, exponent: i64) -> Self {
        match mantissa.trailing_zeros() {
            Some(zeros) => Self { mantissa: mantissa >> zeros, exponent: exponent + zeros as i64 },
            None => Self { mantissa, exponent: 0 },
        }
    }

    /// `digits × 10^power`, rounded.
    pub fn from_decimal(digits: IBig, power: i64, precision: usize) -> Self {
        let fives = Self::new(IBig::from(5).pow(power.unsigned_abs() as usize), 0);
        let twos = Self::new(digits, power);
        if power < 0 { twos.over(&fives, precision) } else { twos.times(&fives).rounded(precision) }
    }

    pub fn from_f64(float: f64) -> Self {
        let bits = float.to_bits() as i64;
        let (fraction, biased) = (bits & ((1 << 52) - 1), (bits >> 52) & 0x7ff);
        let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
        Self::new(IBig::from(if bits < 0 { -mantissa } else { mantissa }), biased.max(1) - 1075)
    }

    pub fn to_f64(&self) -> f64 {
        let Self { mantissa, exponent } = self.rounded(53);
        // In two steps, as a float can be smaller than the smallest power that `powi` gives.
        let exponent = exponent.clamp(-2000, 2000) as i32;
        mantissa.to_f64().value() * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
    }

    pub fn to_i64(&self) -> Option<i64> {
        if self.is_integer() && self.magnitude() <= 64 {
            self.floor().try_into().ok()
        } else {
            None
        }
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    pub fn is_negative(&self) -> bool {
        self.mantissa.sign() == Sign::Negative
    }

    pub fn is_in_range(&self) -> bool {
        self.magnitude().abs() <= limits::NUMBER_EXPONENT
    }

    /// The smallest precision that holds the number exactly.
    pub fn bits(&self) -> usize {
        (&self.mantissa).unsigned_abs().bit_len()
    }

    /// The exponent of the smallest power of two above the absolute value.
    pub fn magnitude(&self) -> i64 {
        self.bits() as i64 + self.exponent
    }

    pub fn negated(&self) -> Self {
        Self { mantissa: -&self.mantissa, exponent: self.exponent }
    }

    pub fn plus(&self, other: &Self) -> Self {
        let exponent = self.exponent.min(other.exponent);
        Self::new(self.in_units(exponent) + other.in_units(exponent), exponent)
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::new(&self.mantissa * &other.mantissa, self.exponent + other.exponent)
    }

    /// The divisor must not be zero.
    pub fn over(&self, divisor: &Self, precision: usize) -> Self {
        let shift = precision + divisor.bits() + 2;
        let (quotient, remainder) = (&self.mantissa << shift).div_rem(&divisor.mantissa);
        // An extra low bit records a nonzero remainder, so that rounding does not mistake the quotient for a tie.
        let rest = if remainder.is_zero() { IBig::ZERO } else { quotient.signum() };
        let exponent = self.exponent - divisor.exponent - shift as i64 - 1;
        Self::new((quotient << 1) + rest, exponent).rounded(precision)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        self.in_units(exponent).cmp(&other.in_units(exponent))
    }

    /// Rounds to the nearest number of this precision, with ties to even.
    pub fn rounded(&self, precision: usize) -> Self {
        let excess = self.bits().saturating_sub(precision);
        if excess == 0 {
            return self.clone();
        }
        let bits = (&self.mantissa).unsigned_abs();
        // The mantissa is odd, so it is a tie just when one bit is dropped.
        let up = bits.bit(excess - 1) && (excess > 1 || bits.bit(1));
        let kept = (bits >> excess) + UBig::from(u8::from(up));
        Self::new(IBig::from_parts(self.mantissa.sign(), kept), self.exponent + excess as i64)
    }

    pub fn floor(&self) -> IBig {
        self.in_units(0)
    }

    pub fn truncated(&self) -> IBig {
        if self.is_negative() { -self.negated().floor() } else { self.floor() }
    }

    /// How many times `2^exponent` goes into it, rounded down.
    pub fn in_units(&self, exponent: i64) -> IBig {
        let shift = self.exponent.abs_diff(exponent) as usize;
        if self.exponent < exponent { &self.mantissa >> shift } else { &self.mantissa << shift }
    }
}

impl From<i64> for Finite {
    fn from(integer: i64) -> Self {
        Self::new(integer.into(), 0)
    }
}
