//! Counts, sizes and durations given as arguments.

use std::time::Duration;

use super::quote;
use crate::format::{self, LongDouble};
use crate::{Failure, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadCount {
    Malformed,
    TooLarge,
}

impl BadCount {
    /// `complaint: ‘text’`, as in "invalid number of lines: ‘x’".
    pub fn failure(self, complaint: &str, text: &[u8]) -> Failure {
        let reason = match self {
            Self::Malformed => "",
            Self::TooLarge => ": Value too large for defined data type",
        };
        Failure::fatal(format_args!("{complaint}: {}{reason}", quote::curly(text)))
    }
}

/// A decimal number with no suffix.
pub fn parse_count(text: &[u8]) -> std::result::Result<u64, BadCount> {
    let text = text.trim_ascii_start();
    let digits = text.strip_prefix(b"+").unwrap_or(text);
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Err(BadCount::Malformed);
    }
    let push = |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
    digits.iter().try_fold(0, push).ok_or(BadCount::TooLarge)
}

/// As [`parse_count`], where one that is too large to hold means no limit.
pub fn parse_saturating(text: &[u8]) -> Option<u64> {
    parse_count(text).map_or_else(|bad| (bad == BadCount::TooLarge).then_some(u64::MAX), Some)
}

/// A decimal number with a multiplier: `b` is 512, `K` and `KiB` 1024, `KB` 1000, and so on.
pub fn parse_size(text: &[u8]) -> std::result::Result<u64, BadCount> {
    let (number, suffix) =
        text.split_at(text.iter().position(u8::is_ascii_alphabetic).unwrap_or(text.len()));
    let multiplier = multiplier(suffix)?;
    let count = if number.is_empty() && !suffix.is_empty() { 1 } else { parse_count(number)? };
    let size = multiplier.checked_mul(count.into()).and_then(|size| size.try_into().ok());
    size.ok_or(BadCount::TooLarge)
}

/// As [`parse_size`], where `0x` and `0` also begin hexadecimal and octal.
pub fn parse_offset(text: &[u8]) -> std::result::Result<u64, BadCount> {
    let scanned = format::scan_integer(text);
    if scanned.length == 0 || scanned.value < 0 {
        return parse_size(text);
    }
    let size = multiplier(&text[scanned.length..])?.checked_mul(scanned.value.unsigned_abs());
    let size = size.filter(|_| !scanned.is_out_of_range).and_then(|size| size.try_into().ok());
    size.ok_or(BadCount::TooLarge)
}

fn multiplier(suffix: &[u8]) -> std::result::Result<u128, BadCount> {
    let (letter, base): (u8, u128) = match *suffix {
        [] => return Ok(1),
        [b'b'] => return Ok(512),
        [letter] | [letter, b'i', b'B'] => (letter, 1024),
        [letter, b'B' | b'D'] => (letter, 1000),
        _ => return Err(BadCount::Malformed),
    };
    let letter = if matches!(letter, b'k' | b'm') { letter.to_ascii_uppercase() } else { letter };
    let index = b"KMGTPEZY".iter().position(|&known| known == letter);
    Ok(base.pow(index.ok_or(BadCount::Malformed)? as u32 + 1))
}

/// [`parse_size`], failing with `complaint`.
pub fn size_or_complain(text: &[u8], complaint: &str) -> Result<u64> {
    parse_size(text).map_err(|bad| bad.failure(complaint, text))
}

/// Seconds, or minutes, hours or days after `m`, `h` or `d`. Too long a time is the longest.
pub fn parse_duration(text: &[u8]) -> Option<Duration> {
    let scanned = format::scan_float(text);
    let seconds: u64 = match &text[scanned.length..] {
        b"" | b"s" => 1,
        b"m" => 60,
        b"h" => 60 * 60,
        b"d" => 24 * 60 * 60,
        _ => return None,
    };
    (scanned.length > 0 && scanned.value >= LongDouble::ZERO).then(|| {
        let nanoseconds = (scanned.value * (seconds * 1_000_000_000).into()).truncated();
        Duration::from_nanos(nanoseconds.try_into().unwrap_or(u64::MAX))
    })
}
