//! Keys as bytes that compare as the keys do.
//!
//! No encoding is the start of another. So they can be joined, and inverting one reverses it.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::key::{Modifiers, is_blank, skip_blanks};
use super::settings::Settings;
use crate::format::{MONTHS, scan_float};
use crate::support::version::{append_digits_key, append_version_key};

pub(super) fn append_keys(line: &[u8], settings: &Settings, into: &mut Vec<u8>) {
    for key in &settings.keys {
        let (start, has) = (into.len(), |letter| key.modifiers.has(letter));
        let text = &*filtered(key.pick(line, settings.separator), key.modifiers);
        if has(b'n') {
            Number::read(text).append(into);
        } else if has(b'h') {
            let number = Number::read(text);
            into.push(number.unit_rank());
            number.append(into);
        } else if has(b'g') {
            append_float(text, into);
        } else if has(b'M') {
            into.push(month_rank(text));
        } else if has(b'R') {
            let mut hasher = DefaultHasher::new();
            (settings.shuffle_seed, text).hash(&mut hasher);
            into.extend(hasher.finish().to_be_bytes());
            append_text(text, into);
        } else if has(b'V') {
            append_version_key(text, into);
        } else {
            append_text(text, into);
        }
        if key.is_inverted {
            invert(&mut into[start..]);
        }
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn filtered(text: &[u8], modifiers: Modifiers) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(text);
    if modifiers.has(b'd') {
        text.to_mut().retain(|&byte| byte.is_ascii_alphanumeric() || is_blank(byte));
    } else if modifiers.has(b'i') {
        text.to_mut().retain(|byte| matches!(byte, b' '..=b'~'));
    }
    if modifiers.has(b'f') {
        text.to_mut().make_ascii_uppercase();
    }
    text
}

/// It ends with two NULs, so a NUL within it is followed by a one.
fn append_text(mut text: &[u8], into: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(0, text) {
        into.extend_from_slice(&text[..=at]);
        into.push(1);
        text = &text[at + 1..];
    }
    into.extend_from_slice(text);
    into.extend([0, 0]);
}

/// What is no number comes first, and then NaN.
fn append_float(text: &[u8], into: &mut Vec<u8>) {
    let scanned = scan_float(text);
    if scanned.length == 0 {
        into.push(0);
    } else if scanned.value.is_nan() {
        into.extend([1, scanned.value.is_sign_negative().into()]);
    } else {
        // A rank has 80 bits with its sign, so this makes it positive and eleven bytes long.
        into.extend(&(scanned.value.rank() + (3 << 80)).to_be_bytes()[5..]);
    }
}

fn month_rank(text: &[u8]) -> u8 {
    let start = skip_blanks(text).get(..3).unwrap_or_default();
    let is_named = |name: &&str| name.as_bytes()[..3].eq_ignore_ascii_case(start);
    MONTHS.iter().position(is_named).map_or(0, |index| index as u8 + 1)
}

/// The decimal number that starts a key, of any length.
struct Number<'a> {
    sign: i8,
    whole: &'a [u8],
    /// Without zeros at its end.
    fraction: &'a [u8],
    unit: Option<u8>,
}

impl<'a> Number<'a> {
    fn read(text: &'a [u8]) -> Self {
        let split_digits = |text: &'a [u8]| {
            text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
        };
        let text = skip_blanks(text);
        let unsigned = text.strip_prefix(b"-");
        let (whole, rest) = split_digits(unsigned.unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&b""[..], rest), split_digits);
        let significant = fraction.iter().rposition(|&digit| digit != b'0');
        let fraction = &fraction[..significant.map_or(0, |last| last + 1)];
        let is_zero = fraction.is_empty() && whole.iter().all(|&digit| digit == b'0');
        let sign = i8::from(!is_zero) * if unsigned.is_some() { -1 } else { 1 };
        Self { sign, whole, fraction, unit: rest.first().copied() }
    }

    fn unit_rank(&self) -> u8 {
        let unit = self.unit.map(|unit| if unit == b'k' { b'K' } else { unit });
        let index = b"KMGTPEZY".iter().position(|&known| Some(known) == unit);
        8u8.wrapping_add_signed(self.sign * index.map_or(0, |index| index as i8 + 1))
    }

    fn append(&self, into: &mut Vec<u8>) {
        into.push(1u8.wrapping_add_signed(self.sign));
        let start = into.len();
        append_digits_key(self.whole, into);
        into.extend_from_slice(self.fraction);
        into.push(0);
        if self.sign < 0 {
            invert(&mut into[start..]);
        }
    }
}
