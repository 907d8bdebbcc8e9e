//! Changing the case of a value.

use belay_syntax::tree::CaseChange;
use belay_utilities::matching::Wildcard;

use super::text::{characters, stretches};
use crate::interpreter::{Flow, Shell};

impl Shell {
    /// Changes `all` the characters or only the first, and of those only what `filter` matches.
    pub(crate) fn change_case(
        &self,
        text: &[u8],
        change: CaseChange,
        all: bool,
        filter: Option<&Wildcard>,
    ) -> Flow<Vec<u8>> {
        let (task, utf8) = (self.caller.task(), self.is_utf8());
        let first = || characters(text, utf8).next().map_or(0, <[u8]>::len);
        let (affected, rest) = text.split_at(if all { text.len() } else { first() });
        let mut changed = Vec::with_capacity(text.len());
        for stretch in stretches(affected, task) {
            for bytes in characters(stretch?, utf8) {
                let is_selected = match filter {
                    Some(filter) => task.check().map(|()| filter.matches(bytes))?,
                    None => true,
                };
                match (bytes, bstr::decode_utf8(bytes).0.filter(|_| is_selected)) {
                    (_, None) => changed.extend_from_slice(bytes),
                    (&[byte], Some(_)) => changed.push(ascii_with_case(byte, change)),
                    (_, Some(letter)) => {
                        changed.extend(with_case(letter, change).encode_utf8(&mut [0; 4]).bytes());
                    }
                }
            }
        }
        changed.extend_from_slice(rest);
        Ok(changed)
    }
}

fn ascii_with_case(byte: u8, change: CaseChange) -> u8 {
    match change {
        CaseChange::Upper => byte.to_ascii_uppercase(),
        CaseChange::Toggle if byte.is_ascii_lowercase() => byte.to_ascii_uppercase(),
        CaseChange::Lower | CaseChange::Toggle => byte.to_ascii_lowercase(),
    }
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
