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

pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline]
pub fn characters(mut text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || text.split_off(..character_length(text, utf8)))
}

#[inline]
pub fn count_characters(text: &[u8], utf8: bool) -> usize {
    match utf8 && !text.is_ascii() {
        true => text.utf8_chunks().map(|it| it.valid().chars().count() + it.invalid().len()).sum(),
        false => text.len(),
    }
}

/// What follows the first `count` characters, if there are that many.
#[inline]
pub fn skip_characters(text: &[u8], count: usize, utf8: bool) -> Option<&[u8]> {
    let (bytes, rest) = text.split_at_checked(count)?;
    if !utf8 || bytes.is_ascii() {
        return Some(rest);
    }
    let mut all = characters(text, true);
    (0..count).try_fold(text, |rest, _| Some(&rest[all.next()?.len()..]))
}

/// Cuts `text` between characters into stretches that are each quick to work through, and looks at
/// the deadline before each.
pub fn stretches<'t>(
    mut text: &'t [u8],
    task: &Task,
) -> impl Iterator<Item = Result<&'t [u8], Stop>> {
    const LENGTH: usize = 64 << 10;
    std::iter::from_fn(move || {
        let beyond = text.iter().skip(LENGTH).take(3).take_while(|byte| is_continuation(**byte));
        let stretch = text.split_off(..text.len().min(LENGTH) + beyond.count())?;
        (!stretch.is_empty()).then(|| task.check().map(|()| stretch))
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Upper,
    Lower,
}

impl Case {
    /// As in the C library, a letter whose other case is several letters, like `ß`, stays as it is.
    #[inline]
    pub fn apply(self, letter: char) -> char {
        fn only(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
            if letters.len() == 1 { letters.next() } else { None }
        }
        match self {
            Self::Upper if letter.is_ascii() => letter.to_ascii_uppercase(),
            Self::Lower if letter.is_ascii() => letter.to_ascii_lowercase(),
            Self::Upper => only(letter.to_uppercase()).unwrap_or(letter),
            Self::Lower => only(letter.to_lowercase()).unwrap_or(letter),
        }
    }
}

pub(crate) fn append_in_case(
    text: &[u8],
    case: Case,
    utf8: bool,
    into: &mut Vec<u8>,
    task: &Task,
) -> Result<(), Stop> {
    for stretch in stretches(text, task) {
        let mut rest = stretch?;
        if !utf8 || rest.is_ascii() {
            match case {
                Case::Upper => into.extend(rest.iter().map(u8::to_ascii_uppercase)),
                Case::Lower => into.extend(rest.iter().map(u8::to_ascii_lowercase)),
            }
            continue;
        }
        while let Some((character, length)) = Character::first(rest, utf8) {
            let changed = character.scalar().map(|letter| case.apply(letter));
            changed.map_or(character, Character::from_scalar).append_to(into);
            rest = &rest[length..];
        }
    }
    Ok(())
}
