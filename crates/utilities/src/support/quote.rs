//! Names in messages, quoted as GNU tools quote them. The result is always safe to print.

use bstr::ByteSlice;

use crate::format::{letter_for_control, octal_escape};

/// More than this is left out, since escapes make a name several times as long.
const MAX_SHOWN: usize = 2 << 20;

/// `'name'`, as in "cannot remove 'name'".
pub fn always(name: &[u8]) -> String {
    let is_plain = |character: char| !character.is_control() && !"\"$`\\!".contains(character);
    if let Ok(text) = str::from_utf8(name)
        && text.contains('\'')
        && text.chars().all(is_plain)
    {
        return format!("\"{text}\"");
    }
    let mut quoted = String::from("'");
    let mut is_escaping = false;
    for piece in pieces(name) {
        match (piece, is_escaping) {
            (Ok('\''), _) => quoted.push_str("'\\''"),
            (Ok(character), true) => quoted.extend(['\'', '\'', character]),
            (Ok(character), false) => quoted.push(character),
            (Err(bytes), true) => escape(bytes, &mut quoted),
            (Err(bytes), false) => {
                quoted.push_str("'$'");
                escape(bytes, &mut quoted);
            }
        }
        is_escaping = piece.is_err();
    }
    quoted + "'"
}

/// The bare name unless a shell would need quotes, as in "name: No such file or directory".
pub fn if_needed(name: &[u8]) -> String {
    let is_plain = |piece| matches!(piece, Ok(plain) if !" !\"$&'()*:;<=>?[\\^`|".contains(plain));
    match name {
        [] | [b'#' | b'~', ..] | b"{" | b"}" => always(name),
        _ if pieces(name).all(is_plain) => name.to_str_lossy().into_owned(),
        _ => always(name),
    }
}

/// `‘value’`, as in "invalid number: ‘value’".
pub fn curly(value: &[u8]) -> String {
    let mut quoted = String::from("‘");
    for piece in pieces(value) {
        match piece {
            Ok('\\') => quoted.push_str("\\\\"),
            Ok(character) => quoted.push(character),
            Err(bytes) => escape(bytes, &mut quoted),
        }
    }
    quoted + "’"
}

/// Printable characters, and the bytes of all else.
fn pieces(text: &[u8]) -> impl Iterator<Item = Result<char, &[u8]>> {
    let shown = text[..text.len().min(MAX_SHOWN)].char_indices().map(|(start, end, character)| {
        let bytes = &text[start..end];
        if character.is_control() || !bytes.is_utf8() { Err(bytes) } else { Ok(character) }
    });
    shown.chain((text.len() > MAX_SHOWN).then_some(Ok('…')))
}

pub(crate) fn escape(bytes: &[u8], into: &mut String) {
    for &byte in bytes {
        match letter_for_control(byte) {
            Some(letter) => into.extend(['\\', char::from(letter)]),
            None => into.extend(octal_escape(byte).map(char::from)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_as_a_shell_would_read_them() {
        assert_eq!(always(b"a b"), "'a b'");
        assert_eq!(always(b"it's"), "\"it's\"");
        assert_eq!(always(b"a\n\xffb"), r"'a'$'\n\377''b'");
        assert_eq!(if_needed("café.txt".as_bytes()), "café.txt");
        assert_eq!(if_needed(b"*.sh"), "'*.sh'");
        assert_eq!(curly(b"a\tb"), r"‘a\tb’");
    }
}
