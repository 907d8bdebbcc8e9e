//! The backslash escapes of `$'…'`.

/// Replaces the escapes in `text`. As in bash, a NUL ends the result.
pub fn decode_ansi_c(mut text: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(text.len());
    while let Some((&byte, rest)) = text.split_first() {
        text = rest;
        if byte == b'\\' {
            decode_escape(&mut text, &mut decoded);
        } else {
            decoded.push(byte);
        }
    }
    decoded.truncate(memchr::memchr(0, &decoded).unwrap_or(decoded.len()));
    decoded
}

/// Decodes what follows a backslash.
fn decode_escape(text: &mut &[u8], decoded: &mut Vec<u8>) {
    if let Some(value) = take_digits(text, 8, 3) {
        return decoded.push(value.to_le_bytes()[0]);
    }
    let Some((&letter, rest)) = text.split_first() else { return decoded.push(b'\\') };
    *text = rest;
    let byte = match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b'e' | b'E' => 0x1B,
        b'f' => 0x0C,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0B,
        b'\\' | b'\'' | b'"' | b'?' => letter,
        b'x' if let Some(value) = take_digits(text, 16, 2) => value.to_le_bytes()[0],
        b'u' | b'U'
            if let Some(code) = take_digits(text, 16, if letter == b'u' { 4 } else { 8 }) =>
        {
            return encode_code_point(code, decoded);
        }
        b'c' if let Some((&key, after)) = rest.split_first() => {
            *text = if key == b'\\' { after.strip_prefix(b"\\").unwrap_or(after) } else { after };
            if key == b'?' { 0x7F } else { key & 0x1F }
        }
        _ => return decoded.extend([b'\\', letter]),
    };
    decoded.push(byte);
}

fn take_digits(text: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let digits = text.iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
    let (count, value) =
        digits.fold((0, 0), |(count, sum), digit| (count + 1, sum * radix + digit));
    *text = &text[count..];
    (count > 0).then_some(value)
}

/// UTF-8 in its original form, which also covers surrogates and codes of up to 31 bits.
fn encode_code_point(code: u32, decoded: &mut Vec<u8>) {
    let trailing = match code {
        0..0x80 => return decoded.push(code.to_le_bytes()[0]),
        0x80..0x800 => 1,
        0x800..0x1_0000 => 2,
        0x1_0000..0x20_0000 => 3,
        0x20_0000..0x400_0000 => 4,
        0x400_0000..0x8000_0000 => 5,
        _ => return,
    };
    let bits = |group: u32| (code >> (6 * group)).to_le_bytes()[0];
    decoded.push(!(0x7F >> trailing) | bits(trailing));
    decoded.extend((0..trailing).rev().map(|group| 0x80 | (bits(group) & 0x3F)));
}
