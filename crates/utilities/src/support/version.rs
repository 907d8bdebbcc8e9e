//! The order of `sort -V`, in which the numbers within a name count as numbers.

/// Ends a run of other characters than digits. Only a tilde sorts before it.
const END_OF_RUN: u8 = 1;

/// Appends bytes that compare as `name` does. No key is the start of another.
pub fn append_version_key(name: &[u8], key: &mut Vec<u8>) {
    key.push(match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    });
    append_runs(without_extensions(name), key);
    append_runs(name, key);
}

/// Appends bytes that compare as the whole number `digits` does.
pub fn append_digits_key(digits: &[u8], key: &mut Vec<u8>) {
    let digits = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
    match u8::try_from(digits.len()) {
        Ok(length) if length < u8::MAX => key.push(length),
        _ => key.extend([u8::MAX].into_iter().chain((digits.len() as u64).to_be_bytes())),
    }
    key.extend_from_slice(digits);
}

fn without_extensions(mut name: &[u8]) -> &[u8] {
    let is_within = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'~';
    while let Some(dot) = name.iter().rposition(|byte| !is_within(byte))
        && matches!(name[dot..], [b'.', first, ..] if !first.is_ascii_digit())
    {
        name = &name[..dot];
    }
    name
}

fn append_runs(mut text: &[u8], key: &mut Vec<u8>) {
    loop {
        let others = text.iter().take_while(|byte| !byte.is_ascii_digit()).count();
        let digits = text[others..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        key.extend(text[..others].iter().map(|&byte| weight(byte)));
        key.push(END_OF_RUN);
        append_digits_key(&text[others..others + digits], key);
        text = &text[others + digits..];
        if text.is_empty() {
            return key.push(END_OF_RUN);
        }
    }
}

/// A tilde, then letters, then the rest, each in the order of their codes.
fn weight(byte: u8) -> u8 {
    match byte {
        b'~' => 0,
        b'A'..=b'Z' => byte - b'A' + 2,
        b'a'..=b'z' => byte - b'a' + 28,
        ..b'0' => byte + 54,
        b'0'..b'A' => byte + 44,
        b'['..b'a' => byte + 18,
        b'{'.. => byte - 8,
    }
}
