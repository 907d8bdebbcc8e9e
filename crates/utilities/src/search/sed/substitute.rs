//! The `s` and `y` commands.

use belay_gate::{Limit, Task};

use super::script::{Part, Substitution};
use crate::Result;
use crate::matching::{
    Captures, Case, Regex, append_in_case, character_length, characters, stretches,
};

/// Space that is used again for each line.
#[derive(Default)]
pub(super) struct Rewriter {
    utf8: bool,
    result: Vec<u8>,
    captures: Captures,
}

impl Rewriter {
    pub fn new(utf8: bool) -> Self {
        Self { utf8, ..Self::default() }
    }

    /// Returns whether anything was replaced.
    pub fn substitute(
        &mut self,
        text: &mut Vec<u8>,
        regex: &Regex,
        how: &Substitution,
        task: &Task,
    ) -> Result<bool> {
        self.result.clear();
        let (mut matches, mut copied, mut count) = (regex.matches(text), 0, 0);
        while let Some(found) = matches.next_with(&mut self.captures)? {
            count += 1;
            if count >= how.occurrence {
                self.result.extend_from_slice(&text[copied..found.start]);
                copied = found.end;
                self.expand(text, &how.replacement, task)?;
                if !how.global {
                    break;
                }
            }
            task.check()?;
        }
        if count < how.occurrence {
            return Ok(false);
        }
        self.result.extend_from_slice(&text[copied..]);
        std::mem::swap(text, &mut self.result);
        Ok(true)
    }

    fn expand(&mut self, text: &[u8], replacement: &[Part], task: &Task) -> Result {
        let (mut lasting, mut next) = (None, None);
        for part in replacement {
            let mut piece = match part {
                Part::Text(piece) => piece,
                Part::Group(number) => &text[self.captures.get(*number).unwrap_or_default()],
                Part::CaseFromHere(case) => {
                    (lasting, next) = (*case, None);
                    continue;
                }
                Part::CaseOfNext(case) => {
                    next = Some(*case);
                    continue;
                }
            };
            if next.is_some()
                && let Some(first) = piece.split_off(..character_length(piece, self.utf8))
            {
                self.append(first, next.take(), task)?;
            }
            self.append(piece, lasting, task)?;
            task.within(Limit::LineLength, self.result.len())?;
        }
        Ok(())
    }

    fn append(&mut self, piece: &[u8], case: Option<Case>, task: &Task) -> Result {
        match case {
            Some(case) => append_in_case(piece, case, self.utf8, &mut self.result, task)?,
            None => self.result.extend_from_slice(piece),
        }
        Ok(())
    }

    pub fn transliterate(
        &mut self,
        text: &mut Vec<u8>,
        pairs: &[(Vec<u8>, Vec<u8>)],
        task: &Task,
    ) -> Result {
        self.result.clear();
        for stretch in stretches(text, task) {
            for character in characters(stretch?, self.utf8) {
                let pair = pairs.binary_search_by(|(from, _)| from.iter().cmp(character));
                self.result.extend_from_slice(pair.map_or(character, |index| &pairs[index].1));
            }
            task.within(Limit::LineLength, self.result.len())?;
        }
        std::mem::swap(text, &mut self.result);
        Ok(())
    }
}
