//! Characters and numbers in byte strings.

use belay_gate::{Stop, Task};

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

pub(crate) fn count_characters(text: &[u8], utf8: bool) -> usize {
    match utf8 && !text.is_ascii() {
        true => text.utf8_chunks().map(|it| it.valid().chars().count() + it.invalid().len()).sum(),
        false => text.len(),
    }
}

/// What follows the first `count` characters, if there are that many.
pub(crate) fn skip_characters(text: &[u8], count: usize, utf8: bool) -> Option<&[u8]> {
    let (bytes, rest) = text.split_at_checked(count)?;
    if !utf8 || bytes.is_ascii() {
        return Some(rest);
    }
    let mut all = characters(text, true);
    (0..count).try_fold(text, |rest, _| Some(&rest[all.next()?.len()..]))
}

/// Cuts `text` between characters into stretches that are each quick to work through, and looks at
/// the deadline before each.
pub(crate) fn stretches<'t>(
    mut text: &'t [u8],
    task: &Task,
) -> impl Iterator<Item = Result<&'t [u8], Stop>> {
    const LENGTH: usize = 64 << 10;
    std::iter::from_fn(move || {
        let beyond = text.iter().skip(LENGTH).take(3).take_while(|byte| **byte & 0xC0 == 0x80);
        let stretch = text.split_off(..text.len().min(LENGTH) + beyond.count())?;
        (!stretch.is_empty()).then(|| task.check().map(|()| stretch))
    })
}

/// A variable's value ends at a NUL. The rest is freed, since only the length is counted.
pub(crate) fn cut_at_nul(text: Vec<u8>) -> Vec<u8> {
    match memchr::memchr(0, &text) {
        Some(end) => text[..end].to_vec(),
        None => text,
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
