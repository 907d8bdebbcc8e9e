//! Finding the tildes that will be expanded.

use crate::tree::{Operation, Part};

/// The length of the tilde prefix that `text` starts with. It must be wholly unquoted.
fn prefix_length(text: &[u8], ends_word: bool) -> Option<usize> {
    if text.first() != Some(&b'~') {
        return None;
    }
    text.iter().position(|byte| matches!(byte, b'/' | b':')).or(ends_word.then_some(text.len()))
}

pub(super) fn mark_leading_tilde(parts: &mut Vec<Part>) {
    let only_part = parts.len() == 1;
    if let Some(Part::Literal(text)) = parts.first_mut()
        && let Some(length) = prefix_length(text, only_part)
    {
        let user = text.drain(..length).skip(1).collect();
        let emptied = usize::from(text.is_empty());
        parts.splice(..emptied, [Part::Tilde(user)]);
    }
}

/// Marks a tilde at the start of an assigned value, which is at offset `start`, or after a colon.
pub(super) fn mark_tildes_in_value(parts: &mut Vec<Part>, start: usize) {
    for part in parts.iter_mut() {
        if let Part::Parameter(parameter) = part
            && let Operation::Fallback { word, .. } = &mut parameter.operation
        {
            // Its leading tilde has been marked already.
            mark_tildes_in_value(&mut word.parts, usize::MAX);
        }
    }
    if !parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(&b'~'))) {
        return;
    }
    let count = parts.len();
    for (number, part) in std::mem::take(parts).into_iter().enumerate() {
        let Part::Literal(text) = part else {
            parts.push(part);
            continue;
        };
        let mut copied = 0;
        for offset in 0..text.len() {
            let may_start = (number, offset) == (0, start) || text[..offset].ends_with(b":");
            if may_start && let Some(length) = prefix_length(&text[offset..], number + 1 == count) {
                parts.push(Part::Literal(text[copied..offset].to_vec()));
                parts.push(Part::Tilde(text[offset + 1..offset + length].to_vec()));
                copied = offset + length;
            }
        }
        parts.push(Part::Literal(text[copied..].to_vec()));
    }
}
