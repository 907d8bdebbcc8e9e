//! Backslash escapes, as bash's `echo` and `printf` read them.

/// The escapes of the controls from 7 on.
const LETTERS: &[u8] = b"abtnvfr";

/// Whose rules apply. They differ over octal, quotes and `\c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escapes {
    /// `echo -e`
    Echo,
    /// An argument of `printf %b`.
    Argument,
    /// The format of `printf`.
    Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoded {
    Text,
    /// `\c`, which ends the output.
    End,
    /// `\x`, `\u` or `\U` had no digit. Only the backslash has been taken.
    MissingDigit(u8),
}

/// The character for one of C's `\a \b \t \n \v \f \r`.
pub fn control_for_letter(letter: u8) -> Option<u8> {
    (7..).zip(LETTERS).find_map(|(control, &known)| (known == letter).then_some(control))
}

/// The other way round from [`control_for_letter`].
pub fn letter_for_control(control: u8) -> Option<u8> {
    LETTERS.get(usize::from(control.checked_sub(7)?)).copied()
}

/// Whether one character, or one stray byte, can be shown as it is.
#[inline]
pub fn is_printable(character: &[u8]) -> bool {
    bstr::decode_utf8(character).0.is_some_and(|character| !character.is_control())
}

/// Appends one character, or one stray byte, as bash spells it within `$'…'`.
#[inline]
pub fn push_escaped(character: &[u8], word: &mut Vec<u8>) {
    match *character {
        [0x1b] => word.extend(b"\\E"),
        [special @ (b'\\' | b'\'')] => word.extend([b'\\', special]),
        [byte @ b' '..=b'~'] => word.push(byte),
        [byte] if let Some(letter) = letter_for_control(byte) => word.extend([b'\\', letter]),
        _ if is_printable(character) => word.extend(character),
        _ => word.extend(character.iter().copied().flat_map(octal_escape)),
    }
}

/// `\ooo`
pub fn octal_escape(byte: u8) -> [u8; 4] {
    [b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]
}

/// Takes up to `most` digits, if there is one.
pub fn take_digits(text: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let mut value = None;
    for digit in text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix)) {
        value = Some(value.unwrap_or(0) * radix + digit);
        *text = &text[1..];
    }
    value
}

impl Escapes {
    /// Decodes up to and including the next escape of `text`.
    ///
    /// `is_utf8` is asked only for a `\u` beyond ASCII.
    pub fn decode_next(
        self,
        text: &mut &[u8],
        into: &mut Vec<u8>,
        is_utf8: impl Fn() -> bool,
    ) -> Decoded {
        let (plain, escaped) = text.split_at(memchr::memchr(b'\\', text).unwrap_or(text.len()));
        into.extend_from_slice(plain);
        *text = escaped.get(1..).unwrap_or_default();
        let Some((&letter, mut rest)) = text.split_first() else {
            into.extend(escaped);
            return Decoded::Text;
        };
        match letter {
            b'\\' => into.push(letter),
            b'e' | b'E' => into.push(0x1b),
            b'\'' | b'"' | b'?' if self == Self::Format => into.push(letter),
            b'c' if self != Self::Format => return Decoded::End,
            b'0' if self != Self::Format => {
                into.push(take_digits(&mut rest, 8, 3).unwrap_or(0) as u8)
            }
            b'0'..=b'7' if self != Self::Echo => {
                rest = text;
                into.extend(take_digits(&mut rest, 8, 3).map(|value| value as u8));
            }
            b'x' if let Some(value) = take_digits(&mut rest, 16, 2) => into.push(value as u8),
            b'u' if let Some(code) = take_digits(&mut rest, 16, 4) => encode(code, is_utf8, into),
            b'U' if let Some(code) = take_digits(&mut rest, 16, 8) => encode(code, is_utf8, into),
            _ if let Some(control) = control_for_letter(letter) => into.push(control),
            _ => {
                into.push(b'\\');
                let wants_digit = b"xuU".contains(&letter);
                return if wants_digit { Decoded::MissingDigit(letter) } else { Decoded::Text };
            }
        }
        *text = rest;
        Decoded::Text
    }
}

/// Like bash, it encodes surrogates and codes past the end of Unicode too.
fn encode(code: u32, is_utf8: impl Fn() -> bool, into: &mut Vec<u8>) {
    match code {
        0..0x80 => into.push(code as u8),
        0x8000_0000.. => {}
        _ if is_utf8() => {
            let continuations = (code.ilog2() - 1) / 5;
            into.push(0xff << (7 - continuations) | (code >> (6 * continuations)) as u8);
            into.extend((0..continuations).rev().map(|at| 0x80 | (code >> (6 * at)) as u8 & 0x3f));
        }
        0x80..0x1_0000 => into.extend(format!("\\u{code:04X}").bytes()),
        _ => into.extend(format!("\\U{code:08X}").bytes()),
    }
}
