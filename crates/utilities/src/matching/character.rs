//! Reading bytes as characters, where a byte that is not valid UTF-8 is a character of its own.

use belay_gate::{Stop, Task};

/// A Unicode scalar value, or a stray byte numbered past the end of Unicode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Character(u32);

const FIRST_STRAY: u32 = 0x11_0000;

impl Character {
    pub const fn from_byte(byte: u8) -> Self {
        Self(if byte.is_ascii() { byte as u32 } else { FIRST_STRAY + byte as u32 })
    }

    /// The first character of `text` and its length in bytes.
    #[inline]
    pub fn first(text: &[u8], utf8: bool) -> Option<(Self, usize)> {
        let &byte = text.first()?;
        if utf8
            && !byte.is_ascii()
            && let (Some(scalar), length) = bstr::decode_utf8(text)
        {
            return Some((Self(scalar.into()), length));
        }
        Some((Self::from_byte(byte), 1))
    }

    /// The last character of `text` and its length in bytes.
    #[inline]
    pub fn last(text: &[u8], utf8: bool) -> Option<(Self, usize)> {
        let &byte = text.last()?;
        if utf8
            && !byte.is_ascii()
            && let (Some(scalar), length) = bstr::decode_last_utf8(text)
        {
            return Some((Self(scalar.into()), length));
        }
        Some((Self::from_byte(byte), 1))
    }

    pub fn from_scalar(scalar: char) -> Self {
        Self(scalar.into())
    }

    pub fn scalar(self) -> Option<char> {
        char::from_u32(self.0)
    }

    pub fn ascii(self) -> Option<u8> {
        u8::try_from(self.0).ok().filter(u8::is_ascii)
    }

    pub fn stray_byte(self) -> Option<u8> {
        u8::try_from(self.0.checked_sub(FIRST_STRAY)?).ok()
    }

    /// The form shared by both cases of a letter.
    pub fn folded(self) -> Self {
        if let Some(byte) = self.ascii() {
            return Self::from_byte(byte.to_ascii_lowercase());
        }
        self.scalar()
            .and_then(|scalar| scalar.to_lowercase().next())
            .map_or(self, |lower| Self(lower.into()))
    }

    pub fn append_to(self, text: &mut Vec<u8>) {
        match self.scalar() {
            Some(scalar) => text.extend_from_slice(scalar.encode_utf8(&mut [0; 4]).as_bytes()),
            None => text.extend(self.stray_byte()),
        }
    }
}

/// How many bytes the first character of `text` takes. The end of the text counts as one, so
/// that stepping by this length always makes progress.
#[inline]
pub(crate) fn character_length(text: &[u8], utf8: bool) -> usize {
    Character::first(text, utf8).map_or(1, |(_, length)| length)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Case {
    Upper,
    Lower,
}

fn append_short_in_case(mut text: &[u8], case: Case, utf8: bool, into: &mut Vec<u8>) {
    fn only(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if letters.len() == 1 { letters.next() } else { None }
    }
    if !utf8 || text.is_ascii() {
        return match case {
            Case::Upper => into.extend(text.iter().map(u8::to_ascii_uppercase)),
            Case::Lower => into.extend(text.iter().map(u8::to_ascii_lowercase)),
        };
    }
    while let Some((character, length)) = Character::first(text, utf8) {
        let changed = character.scalar().and_then(|scalar| match case {
            Case::Upper => only(scalar.to_uppercase()),
            Case::Lower => only(scalar.to_lowercase()),
        });
        changed.map_or(character, Character::from_scalar).append_to(into);
        text = &text[length..];
    }
}

/// Appends `text` in one case. As in the C library, a letter never becomes several.
pub(crate) fn append_in_case(
    mut text: &[u8],
    case: Case,
    utf8: bool,
    into: &mut Vec<u8>,
    task: &Task,
) -> Result<(), Stop> {
    const PIECE: usize = 1 << 16;
    while text.len() > PIECE {
        task.check()?;
        let continuations = text[PIECE..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80);
        let (piece, rest) = text.split_at(PIECE + continuations.count());
        append_short_in_case(piece, case, utf8, into);
        text = rest;
    }
    append_short_in_case(text, case, utf8, into);
    Ok(())
}
