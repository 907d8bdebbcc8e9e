//! Numbers and values in byte strings.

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
