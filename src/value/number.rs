//! Terraform's numbers: binary floats of 512 bits, with a fast path for small integers.

use std::cmp::Ordering;
use std::fmt;

use dashu_int::IBig;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Number(i64);

#[allow(unused_variables)]
impl Number {
    /// Decimal text, as in a literal, a JSON document or a string being converted.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Self)
    }
    /// `None` for NaN.
    pub fn from_f64(float: f64) -> Option<Self> {
        todo!()
    }
    pub fn from_integer(integer: IBig) -> Self {
        todo!()
    }
    /// Only if exactly a whole number in range.
    pub fn to_i64(&self) -> Option<i64> {
        Some(self.0)
    }
    pub fn to_usize(&self) -> Option<usize> {
        self.to_i64()?.try_into().ok()
    }
    /// Only if a whole number.
    pub fn to_integer(&self) -> Option<IBig> {
        todo!()
    }
    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        todo!()
    }
    /// Only if a float holds it exactly.
    pub fn to_exact_f64(&self) -> Option<f64> {
        todo!()
    }
    pub fn is_infinite(&self) -> bool {
        false
    }
    /// These five give `None` where the result is not a number, as with `0 / 0`.
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        todo!()
    }
    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        todo!()
    }
    pub fn checked_mul(&self, other: &Self) -> Option<Self> {
        todo!()
    }
    pub fn checked_div(&self, other: &Self) -> Option<Self> {
        todo!()
    }
    pub fn checked_rem(&self, other: &Self) -> Option<Self> {
        todo!()
    }
    pub fn negated(&self) -> Self {
        todo!()
    }
    pub fn abs(&self) -> Self {
        todo!()
    }
    pub fn floor(&self) -> Self {
        todo!()
    }
    pub fn ceil(&self) -> Self {
        todo!()
    }
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self(number)
    }
}
impl From<usize> for Number {
    fn from(number: usize) -> Self {
        Self(number as i64)
    }
}
impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}
impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The shortest plain decimal that reads back the same.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
