//! The backslash escapes that sed and awk allow in patterns and strings.

use crate::format::{control_for_letter, take_digits};

/// The byte spelled by up to `most` digits at the start of `text`, and what follows them.
pub(crate) fn numeric_escape(mut text: &[u8], radix: u32, most: usize) -> Option<(u8, &[u8])> {
    take_digits(&mut text, radix, most).map(|value| (value as u8, text))
}

/// Reads one of awk's escapes from just after its backslash.
pub(crate) fn awk_escape(text: &[u8]) -> Option<(u8, &[u8])> {
    match text {
        [b'x', digits @ ..] => numeric_escape(digits, 16, 2),
        [b'0'..=b'7', ..] => numeric_escape(text, 8, 3),
        [letter, rest @ ..] => control_for_letter(*letter).map(|byte| (byte, rest)),
        [] => None,
    }
}
