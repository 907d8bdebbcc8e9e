//! Turns the escapes in patterns, replacements and text into what they stand for.

use super::script::Part;
use crate::format::control_for_letter;
use crate::matching::Case;
use crate::matching::escape::numeric_escape;

pub(super) const RECURSIVE_CONTROL: &str = r"recursive escaping after \c not allowed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// The text of `a`, `i` and `c`, and the sets of `y`: an unknown escape loses its backslash.
    Text,
    Pattern,
    Replacement,
}

/// Returns `None` for `\c` followed by another escape.
pub(super) fn unescape(mut rest: &[u8], place: Place) -> Option<Vec<u8>> {
    let mut text = Vec::with_capacity(rest.len());
    while let [byte, after @ ..] = rest {
        let (b'\\', [letter, after @ ..]) = (byte, after) else {
            text.push(*byte);
            rest = after;
            continue;
        };
        let number = |radix, most| numeric_escape(after, radix, most).or(Some((*letter, after)));
        let converted = match (letter, after) {
            (b'd', _) => number(10, 3),
            (b'o', _) => number(8, 3),
            (b'x', _) => number(16, 2),
            (b'c', [b'\\', b'\\', after @ ..]) => Some((0x1c, after)),
            (b'c', [b'\\', ..]) => return None,
            (b'c', [key, after @ ..]) => Some((key.to_ascii_uppercase() ^ 0x40, after)),
            (b'b', _) => None,
            _ => control_for_letter(*letter).map(|byte| (byte, after)),
        };
        let keeps_backslash = match converted {
            Some((byte, _)) => place == Place::Replacement && b"&\\".contains(&byte),
            None => place != Place::Text,
        };
        let (byte, after) = converted.unwrap_or((*letter, after));
        text.extend(keeps_backslash.then_some(b'\\'));
        text.push(byte);
        rest = after;
    }
    Some(text)
}

/// Splits an unescaped replacement into its parts.
pub(super) fn replacement_parts(replacement: &[u8]) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut bytes = replacement.iter().copied();
    while let Some(byte) = bytes.next() {
        let escaped = if byte == b'\\' { bytes.next() } else { None };
        let part = match (byte, escaped) {
            (b'&', _) => Part::Group(0),
            (_, Some(digit @ b'0'..=b'9')) => Part::Group(usize::from(digit - b'0')),
            (_, Some(b'U')) => Part::CaseFromHere(Some(Case::Upper)),
            (_, Some(b'L')) => Part::CaseFromHere(Some(Case::Lower)),
            (_, Some(b'E')) => Part::CaseFromHere(None),
            (_, Some(b'u')) => Part::CaseOfNext(Case::Upper),
            (_, Some(b'l')) => Part::CaseOfNext(Case::Lower),
            _ => Part::Text(vec![escaped.unwrap_or(byte)]),
        };
        match (parts.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(more)) => text.extend(more),
            (_, part) => parts.push(part),
        }
    }
    parts
}
