//! C's `long double` as x86-64 has it, in which bash's `printf`, `seq` and `sort -g` compute.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg};

const MIN_EXPONENT: i64 = -16445;
const MAX_EXPONENT: i64 = 16320;
const INFINITE: i64 = MAX_EXPONENT + 1;
const NOT_A_NUMBER: i64 = MAX_EXPONENT + 2;

/// `mantissa × 2^exponent`. The mantissa's top bit is set unless the exponent is the least.
#[derive(Clone, Copy, Debug)]
pub struct LongDouble {
    pub(super) is_negative: bool,
    pub(super) mantissa: u64,
    pub(super) exponent: i64,
}

impl LongDouble {
    pub const ZERO: Self = Self { is_negative: false, mantissa: 0, exponent: MIN_EXPONENT };
    pub const INFINITY: Self = Self { is_negative: false, mantissa: 1 << 63, exponent: INFINITE };
    pub const NAN: Self = Self { exponent: NOT_A_NUMBER, ..Self::INFINITY };

    /// The nearest to `wide × 2^exponent`.
    ///
    /// A caller that has dropped bits keeps at least 66 and sets the lowest, which breaks ties.
    pub(super) fn nearest(wide: u128, exponent: i64) -> Self {
        if wide == 0 {
            return Self::ZERO;
        }
        let excess = (64 - i64::from(wide.leading_zeros())).max(MIN_EXPONENT - exponent);
        let rounded = match u32::try_from(excess) {
            Ok(excess) => shift_rounding(wide, excess),
            Err(_) => wide << -excess,
        };
        let carry = (rounded >> 64) as u32;
        match exponent + excess + i64::from(carry) {
            exponent if exponent > MAX_EXPONENT => Self::INFINITY,
            exponent => Self { is_negative: false, mantissa: (rounded >> carry) as u64, exponent },
        }
    }

    pub fn is_nan(self) -> bool {
        self.exponent == NOT_A_NUMBER
    }

    pub fn is_finite(self) -> bool {
        self.exponent < INFINITE
    }

    pub fn is_zero(self) -> bool {
        self.mantissa == 0
    }

    pub fn is_sign_negative(self) -> bool {
        self.is_negative
    }

    pub(super) fn is_normal(self) -> bool {
        self.is_finite() && self.mantissa.leading_zeros() == 0
    }

    pub(super) fn with_sign(self, is_negative: bool) -> Self {
        Self { is_negative, ..self }
    }

    /// A number that orders as the values do.
    pub fn rank(self) -> i128 {
        let magnitude = i128::from(self.exponent - MIN_EXPONENT) << 64 | i128::from(self.mantissa);
        if self.is_negative { -magnitude } else { magnitude }
    }

    /// The value without its fraction, saturating.
    pub fn truncated(self) -> i128 {
        let magnitude = match self.exponent {
            ..-63 => 0,
            -63..0 => i128::from(self.mantissa >> -self.exponent),
            0..64 => i128::from(self.mantissa) << self.exponent,
            64.. => i128::MAX,
        };
        if self.is_negative { -magnitude } else { magnitude }
    }
}

/// `value >> count`, rounded to the nearest and a tie to the even.
pub(super) fn shift_rounding(value: u128, count: u32) -> u128 {
    if !(1..=128).contains(&count) {
        return value.unbounded_shr(count);
    }
    let kept = value.unbounded_shr(count);
    let (dropped, half) = (value - kept.unbounded_shl(count), 1 << (count - 1));
    kept + u128::from(dropped > half || (dropped == half && kept % 2 == 1))
}

impl From<u64> for LongDouble {
    fn from(value: u64) -> Self {
        Self::nearest(value.into(), 0)
    }
}

impl From<f64> for LongDouble {
    fn from(value: f64) -> Self {
        let fraction = u128::from(value.to_bits() & ((1 << 52) - 1));
        let magnitude = match (value.to_bits() >> 52 & 0x7ff) as i64 {
            0 => Self::nearest(fraction, -1074),
            0x7ff if fraction == 0 => Self::INFINITY,
            0x7ff => Self::NAN,
            biased => Self::nearest(fraction | 1 << 52, biased - 1075),
        };
        magnitude.with_sign(value.is_sign_negative())
    }
}

impl PartialEq for LongDouble {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for LongDouble {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (!self.is_nan() && !other.is_nan()).then(|| self.rank().cmp(&other.rank()))
    }
}

impl Neg for LongDouble {
    type Output = Self;

    fn neg(self) -> Self {
        self.with_sign(!self.is_negative)
    }
}

impl Add for LongDouble {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let is_larger = self.rank().abs() >= other.rank().abs();
        let (large, small) = if is_larger { (self, other) } else { (other, self) };
        let signs_agree = large.is_negative == small.is_negative;
        if !large.is_finite() {
            return if small.is_finite() || signs_agree { large } else { Self::NAN };
        }
        let widen = |value: Self| u128::from(value.mantissa) << 63;
        let gap = (large.exponent - small.exponent) as u32;
        let aligned = widen(small).unbounded_shr(gap);
        let aligned = aligned | u128::from(aligned.unbounded_shl(gap) != widen(small));
        let sum = if signs_agree { widen(large) + aligned } else { widen(large) - aligned };
        let is_negative = large.is_negative && (sum != 0 || signs_agree);
        Self::nearest(sum, large.exponent - 63).with_sign(is_negative)
    }
}

impl Mul for LongDouble {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = u128::from(self.mantissa) * u128::from(other.mantissa);
        let magnitude = if self.is_finite() && other.is_finite() {
            Self::nearest(product, self.exponent + other.exponent)
        } else if product == 0 || self.is_nan() || other.is_nan() {
            Self::NAN
        } else {
            Self::INFINITY
        };
        magnitude.with_sign(self.is_negative != other.is_negative)
    }
}
