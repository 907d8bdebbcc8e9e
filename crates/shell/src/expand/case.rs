//! Changing the case of a value.

use belay_syntax::tree::CaseChange;
use belay_utilities::matching::{Case, Wildcard, characters, stretches};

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
                    (&[byte], Some(_)) => changed.push(with_case(byte.into(), change) as u8),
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

#[inline]
fn with_case(letter: char, change: CaseChange) -> char {
    match change {
        CaseChange::Upper => Case::Upper.apply(letter),
        CaseChange::Toggle if letter.is_lowercase() => Case::Upper.apply(letter),
        CaseChange::Lower | CaseChange::Toggle => Case::Lower.apply(letter),
    }
}
