//! Writing values and variables so that the shell reads them back unchanged.

use bstr::ByteSlice;

use super::text::characters;
use crate::state::{Attributes, Value, Variable};

fn is_printable(character: &[u8]) -> bool {
    bstr::decode_utf8(character).0.is_some_and(|character| !character.is_control())
}

/// `$'…'`, if `text` holds something that cannot be shown as it is.
fn escaped(text: &[u8], utf8: bool) -> Option<Vec<u8>> {
    if characters(text, utf8).all(is_printable) {
        return None;
    }
    let mut quoted = b"$'".to_vec();
    for character in characters(text, utf8) {
        match b"\x07\x08\t\n\x0B\x0C\r\x1B\\'".find_byte(character[0]) {
            Some(position) => quoted.extend([b'\\', b"abtnvfrE\\'"[position]]),
            None if is_printable(character) => quoted.extend_from_slice(character),
            None => quoted
                .extend(character.iter().flat_map(|byte| format!("\\{byte:03o}").into_bytes())),
        }
    }
    quoted.push(b'\'');
    Some(quoted)
}

fn has_special(text: &[u8]) -> bool {
    matches!(text, [] | [b'~' | b'#', ..])
        || text.find_byteset(b" \t\n'\"\\|&;()<>!{}*[?]^$`").is_some()
        || text.contains_str("=~")
        || text.contains_str(":~")
}

pub(crate) fn single(text: &[u8]) -> Vec<u8> {
    if text == b"'" { b"\\'".into() } else { [b"'", &*text.replace("'", "'\\''"), b"'"].concat() }
}

/// As `${name@Q}` quotes.
pub(crate) fn always(text: &[u8], utf8: bool) -> Vec<u8> {
    escaped(text, utf8).unwrap_or_else(|| single(text))
}

/// As `set` lists a value.
pub(crate) fn if_needed(text: &[u8], utf8: bool) -> Vec<u8> {
    escaped(text, utf8).unwrap_or_else(|| for_trace(text, utf8))
}

/// As `set -x` shows a word.
pub(crate) fn for_trace(text: &[u8], utf8: bool) -> Vec<u8> {
    if has_special(text) {
        single(text)
    } else {
        escaped(text, utf8).unwrap_or_else(|| text.to_vec())
    }
}

fn double(text: &[u8], utf8: bool) -> Vec<u8> {
    escaped(text, utf8).unwrap_or_else(|| {
        let escape =
            |byte: &u8| b"\"\\$`".contains(byte).then_some(b'\\').into_iter().chain([*byte]);
        [b'"'].into_iter().chain(text.iter().flat_map(escape)).chain([b'"']).collect()
    })
}

/// An array's keys and values, with `around` each key.
pub(crate) fn pairs(array: &Value, around: [&str; 2], utf8: bool) -> Vec<u8> {
    let mut text = Vec::new();
    for (key, value) in array.keys().into_iter().zip(array.values()) {
        let is_plain = key != b"@" && if_needed(&key, utf8) == key;
        let key = if is_plain { key } else { double(&key, utf8) };
        text.extend(
            [around[0].as_bytes(), &key, around[1].as_bytes(), &double(&value, utf8), b" "]
                .concat(),
        );
    }
    if !array.is_associative() {
        text.pop();
    }
    text
}

pub(crate) fn array_literal(array: &Value, utf8: bool) -> Vec<u8> {
    [b"(", &*pairs(array, ["[", "]="], utf8), b")"].concat()
}

pub(crate) fn attribute_letters(variable: &Variable) -> Vec<u8> {
    let shape = match variable.value {
        Value::Indexed(_) => Some(b'a'),
        Value::Associative(_) => Some(b'A'),
        _ => None,
    };
    let held = Attributes::LETTERS.into_iter().filter(|(_, flag)| variable.attributes.has(*flag));
    shape.into_iter().chain(held.map(|(letter, _)| letter)).collect()
}

/// As `declare -p` shows a variable.
pub(crate) fn declaration(name: &[u8], variable: &Variable, utf8: bool) -> Vec<u8> {
    let letters = attribute_letters(variable);
    let flags: &[u8] = if letters.is_empty() { b"-" } else { &letters };
    let mut text = [b"declare -", flags, b" ", name].concat();
    if variable.is_set() {
        text.push(b'=');
        text.extend(match &variable.value {
            Value::Text(value) => double(value, utf8),
            array => array_literal(array, utf8),
        });
    }
    text
}
