//! Characters and numbers in byte strings.

use belay_syntax::tree::CaseChange;

/// Splits into characters. A byte that is not valid UTF-8 is a character of its own.
pub(crate) fn characters(mut text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = match *text.first()? {
            0x80.. if utf8 && let (Some(_), length) = bstr::decode_utf8(text) => length,
            _ => 1,
        };
        text.split_off(..length)
    })
}

/// Changes the case of the characters that `selects` picks, given each with its position.
pub(crate) fn change_case(
    text: &[u8],
    change: CaseChange,
    utf8: bool,
    selects: impl Fn(usize, &[u8]) -> bool,
) -> Vec<u8> {
    let mut changed = Vec::with_capacity(text.len());
    for (position, bytes) in characters(text, utf8).enumerate() {
        match bstr::decode_utf8(bytes).0.filter(|_| selects(position, bytes)) {
            Some(letter) => {
                changed.extend(with_case(letter, change).encode_utf8(&mut [0; 4]).bytes())
            }
            None => changed.extend_from_slice(bytes),
        }
    }
    changed
}

/// A letter whose other case is several letters, like `ß`, stays as it is.
fn with_case(letter: char, change: CaseChange) -> char {
    let only = |letters: &mut dyn ExactSizeIterator<Item = char>| {
        (letters.len() == 1).then(|| letters.next()).flatten().unwrap_or(letter)
    };
    match change {
        CaseChange::Upper => only(&mut letter.to_uppercase()),
        CaseChange::Toggle if letter.is_lowercase() => only(&mut letter.to_uppercase()),
        CaseChange::Lower | CaseChange::Toggle => only(&mut letter.to_lowercase()),
    }
}

pub(crate) fn decimal(number: impl itoa::Integer) -> Vec<u8> {
    itoa::Buffer::new().format(number).into()
}

/// Reads a decimal number, which blanks may surround. A line ending after it is not a blank.
pub(crate) fn parse_number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    let mut text = text.trim_ascii_start();
    while let [rest @ .., b' ' | b'\t'] = text {
        text = rest;
    }
    str::from_utf8(text).ok()?.parse().ok()
}

/// The position that `N`, `+N` or `-N` names in a folder stack of `length` entries.
pub(crate) fn stack_position(text: &[u8], length: usize) -> Option<usize> {
    match text.strip_prefix(b"-") {
        Some(digits) => length.checked_sub(1)?.checked_sub(parse_number(digits)?),
        None => parse_number(text).filter(|position| *position < length),
    }
}
