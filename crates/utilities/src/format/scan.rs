//! Reading the number at the start of a text, as `strtol` and `strtold` do.

use super::decimal::Decimal;
use super::{LongDouble, take_count};

/// Digits past this many cannot move a `long double`, except to break a tie.
const MAX_DIGITS: usize = 12_000;
/// Beyond this power of ten a `long double` is zero or infinite.
const MAX_POINT: i64 = 5000;

#[derive(Clone, Copy, Debug)]
pub struct Scanned<T> {
    pub value: T,
    /// How many bytes the number took, which is zero if there was none.
    pub length: usize,
    pub is_out_of_range: bool,
}

/// C's `isspace`.
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Passes leading space and a sign, and says whether it was a minus.
fn take_lead(text: &mut &[u8]) -> bool {
    *text = &text[text.iter().take_while(|&&byte| is_space(byte)).count()..];
    take_sign(text)
}

fn take_sign(text: &mut &[u8]) -> bool {
    !take_word(text, b"+") && take_word(text, b"-")
}

fn take_word(text: &mut &[u8], word: &[u8]) -> bool {
    let is_there = text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if is_there {
        *text = &text[word.len()..];
    }
    is_there
}

fn take_run<'a>(text: &mut &'a [u8], radix: u32) -> &'a [u8] {
    let run;
    (run, *text) =
        text.split_at(text.iter().take_while(|&&b| char::from(b).is_digit(radix)).count());
    run
}

fn digit_value(digit: u8) -> u32 {
    char::from(digit).to_digit(16).unwrap_or(0)
}

/// A decimal, `0`-octal or `0x`-hexadecimal integer. It is out of range past `u64`, either way.
pub fn scan_integer(text: &[u8]) -> Scanned<i128> {
    let mut rest = text;
    let is_negative = take_lead(&mut rest);
    let radix = match rest {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => 16,
        [b'0', ..] => 8,
        _ => 10,
    };
    if radix == 16 {
        rest = &rest[2..];
    }
    let digits = take_run(&mut rest, radix);
    let magnitude = digits.iter().try_fold(0u64, |sum, &digit| {
        sum.checked_mul(radix.into())?.checked_add(digit_value(digit).into())
    });
    let value = i128::from(magnitude.unwrap_or(u64::MAX));
    Scanned {
        value: if is_negative { -value } else { value },
        length: if digits.is_empty() { 0 } else { text.len() - rest.len() },
        is_out_of_range: magnitude.is_none(),
    }
}

/// A decimal or hexadecimal real number, `inf` or `nan`.
pub fn scan_float(text: &[u8]) -> Scanned<LongDouble> {
    let mut rest = text;
    let is_negative = take_lead(&mut rest);
    let (magnitude, is_out_of_range) = if let Some(named) = take_named(&mut rest) {
        (named, false)
    } else if let Some(parts) = Parts::take(&mut rest, 16).or_else(|| Parts::take(&mut rest, 10)) {
        let value = if parts.radix == 16 { parts.hexadecimal() } else { parts.decimal() };
        (value, !value.is_normal() && parts.digits().any(|digit| digit != b'0'))
    } else {
        return Scanned { value: LongDouble::ZERO, length: 0, is_out_of_range: false };
    };
    let length = text.len() - rest.len();
    Scanned { value: magnitude.with_sign(is_negative), length, is_out_of_range }
}

fn take_named(text: &mut &[u8]) -> Option<LongDouble> {
    if take_word(text, b"infinity") || take_word(text, b"inf") {
        return Some(LongDouble::INFINITY);
    }
    if !take_word(text, b"nan") {
        return None;
    }
    if let [b'(', inner @ ..] = *text
        && let Some(end) = inner.iter().position(|&b| !b.is_ascii_alphanumeric() && b != b'_')
        && inner[end] == b')'
    {
        *text = &inner[end + 1..];
    }
    Some(LongDouble::NAN)
}

struct Parts<'a> {
    radix: u32,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl<'a> Parts<'a> {
    fn take(text: &mut &'a [u8], radix: u32) -> Option<Self> {
        let mut rest = *text;
        if radix == 16 && !take_word(&mut rest, b"0x") {
            return None;
        }
        let whole = take_run(&mut rest, radix);
        let fraction = if take_word(&mut rest, b".") { take_run(&mut rest, radix) } else { b"" };
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        *text = rest;
        let mut exponent = 0;
        if take_word(&mut rest, if radix == 16 { b"p" } else { b"e" }) {
            let sign = if take_sign(&mut rest) { -1 } else { 1 };
            if rest.first().is_some_and(u8::is_ascii_digit) {
                exponent = sign * take_count(&mut rest).min(i32::MAX as usize) as i64;
                *text = rest;
            }
        }
        Some(Self { radix, whole, fraction, exponent })
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.iter().chain(self.fraction).copied()
    }

    fn hexadecimal(&self) -> LongDouble {
        let (mut wide, mut exponent) = (0u128, self.exponent - 4 * self.fraction.len() as i64);
        for digit in self.digits().map(digit_value) {
            if wide.leading_zeros() >= 4 {
                wide = wide << 4 | u128::from(digit);
            } else {
                wide |= u128::from(digit != 0);
                exponent += 4;
            }
        }
        LongDouble::nearest(wide, exponent)
    }

    fn decimal(&self) -> LongDouble {
        self.short_decimal().unwrap_or_else(|| self.long_decimal())
    }

    /// The usual case, which fits in 128 bits.
    fn short_decimal(&self) -> Option<LongDouble> {
        let push = |sum: u64, digit: u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
        let value = u128::from(self.digits().try_fold(0, push)?);
        let power = self.exponent - self.fraction.len() as i64;
        let scale = (power.abs() <= 18).then(|| 10u128.pow(power.unsigned_abs() as u32))?;
        if power >= 0 || value == 0 {
            return Some(LongDouble::nearest(value * scale, 0));
        }
        let shift = value.leading_zeros();
        let (quotient, remainder) = ((value << shift) / scale, (value << shift) % scale);
        Some(LongDouble::nearest(quotient | u128::from(remainder != 0), -i64::from(shift)))
    }

    fn long_decimal(&self) -> LongDouble {
        let point = self.whole.len() as i64 + self.exponent;
        let mut exact = Decimal::new(self.digits().collect(), point);
        if exact.point.abs() > MAX_POINT {
            return if exact.point > 0 { LongDouble::INFINITY } else { LongDouble::ZERO };
        }
        if exact.digits.len() > MAX_DIGITS {
            exact.digits.truncate(MAX_DIGITS);
            exact.digits.push(b'1');
        }
        // Brings about a hundred bits before the point.
        let shift = 100 - (exact.point as f64 * std::f64::consts::LOG2_10) as i64;
        let scaled = exact.times_power_of_two(shift);
        LongDouble::nearest(scaled.whole_part() | u128::from(scaled.fraction_length() > 0), -shift)
    }
}
