//! The backslash escapes that sed and awk allow in patterns and strings.

/// The byte that a backslash and `letter` stand for.
pub(crate) fn control_escape(letter: u8) -> Option<u8> {
    Some(match letter {
        b'a' => 0x07,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        _ => return None,
    })
}

/// The byte spelled by up to `most` digits at the start of `text`, and what follows them.
pub(crate) fn numeric_escape(text: &[u8], radix: u32, most: usize) -> Option<(u8, &[u8])> {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (count, value) =
        digits.fold((0, 0), |(count, value), digit| (count + 1, value * radix + digit));
    (count > 0).then(|| (value as u8, &text[count..]))
}

/// Reads one of awk's escapes from just after its backslash.
pub(crate) fn awk_escape(text: &[u8]) -> Option<(u8, &[u8])> {
    match text {
        [b'b', rest @ ..] => Some((0x08, rest)),
        [b'x', digits @ ..] => numeric_escape(digits, 16, 2),
        [b'0'..=b'7', ..] => numeric_escape(text, 8, 3),
        [letter, rest @ ..] => control_escape(*letter).map(|byte| (byte, rest)),
        [] => None,
    }
}
