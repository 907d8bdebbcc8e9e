//! Durations and sizes as people write them.

use std::time::Duration;

const SECOND: u64 = 1_000_000_000;

/// Nanoseconds in each unit.
const TIME_UNITS: &[(&str, u64)] = &[
    ("d", 86_400 * SECOND),
    ("h", 3600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1000),
    ("µs", 1000),
    ("ns", 1),
];

const SIZE_UNITS: &[(&str, u64)] = &[
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("kB", 1000),
    ("B", 1),
];

/// Reads `200ms`, `1m30s`, `1.5h`, `30d` or `0`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let invalid = || format!("{text:?} is not a duration: write it like 200ms, 5s, 1m30s or 0");
    let (mut rest, mut total) = (text.trim(), 0_u64);
    if rest == "0" {
        return Ok(Duration::ZERO);
    }
    loop {
        let (number, unit, after) = split_quantity(rest);
        let (_, scale) = TIME_UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(invalid)?;
        total =
            scaled(number, *scale).and_then(|part| total.checked_add(part)).ok_or_else(invalid)?;
        if after.is_empty() {
            return Ok(Duration::from_nanos(total));
        }
        rest = after;
    }
}

/// Reads a count of bytes: `10MB`, `2GiB`, `1.5 GB` or `4096`.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit, after) = split_quantity(text.trim());
    let unit = if unit.is_empty() { "B" } else { unit };
    SIZE_UNITS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit) && after.is_empty())
        .and_then(|(_, scale)| scaled(number, *scale))
        .ok_or_else(|| format!("{text:?} is not a size: write it like 500kB, 10MB or 2GiB"))
}

/// The leading number, its unit, and what follows.
fn split_quantity(text: &str) -> (&str, &str, &str) {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let (number, rest) = text.split_at(text.find(|next| !is_numeric(next)).unwrap_or(text.len()));
    let (unit, after) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
    (number, unit.trim(), after)
}

fn scaled(number: &str, scale: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let divisor = 10_u128.checked_pow(u32::try_from(fraction.len()).ok()?)?;
    u64::try_from(digits.checked_mul(scale.into())?.div_ceil(divisor)).ok()
}

pub(crate) fn format_duration(duration: Duration) -> String {
    in_largest_unit(duration.as_nanos(), TIME_UNITS)
}

pub(crate) fn format_size(bytes: u64) -> String {
    in_largest_unit(bytes.into(), SIZE_UNITS)
}

fn in_largest_unit(amount: u128, units: &[(&str, u64)]) -> String {
    match units.iter().find(|(_, scale)| amount > 0 && amount.is_multiple_of((*scale).into())) {
        Some((name, scale)) => format!("{}{name}", amount / u128::from(*scale)),
        None => "0".into(),
    }
}
