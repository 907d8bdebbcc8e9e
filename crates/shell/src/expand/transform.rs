//! The `${name@letter}` operators.

use belay_syntax::decode_ansi_c;
use belay_syntax::tree::{CaseChange, Spread};

use super::parameter::{Subject, Values};
use super::quote::{self, Quoter};
use crate::interpreter::{Flow, Location, Shell};

impl Shell {
    pub(super) fn transform(&mut self, subject: &Subject, letter: u8) -> Flow<Values> {
        let (name, spread) = match subject {
            Subject::Variable(Location { name, .. }) => (&**name, None),
            Subject::Array(name, spread) => (&**name, Some(*spread)),
            _ => (b"".as_slice(), None),
        };
        let values = self.required_values(subject)?;
        if b"aAKk".contains(&letter)
            && let Some(described) = self.describe(name, spread, letter, &values)?
        {
            return Ok(described);
        }
        if let (b'A', Values::Many(all, _)) = (letter, &values)
            && !all.is_empty()
        {
            let words = all.iter().map(Vec::as_slice);
            return Ok(Values::One(
                self.quoter().put("set -- ")?.spaced(words, Quoter::always)?.into(),
            ));
        }
        values.map(&self.caller.task().clone(), |text| {
            Ok(match letter {
                b'E' => decode_ansi_c(&text),
                b'P' => self.expand_prompt(&text)?,
                b'U' | b'u' => self.change_case(&text, CaseChange::Upper, letter == b'U', None)?,
                b'L' => self.change_case(&text, CaseChange::Lower, true, None)?,
                b'a' | b'A' => Vec::new(),
                _ => self.quoter().always(&text)?.into(),
            })
        })
    }

    /// The operators that tell of a variable, rather than change its value.
    fn describe(
        &self,
        name: &[u8],
        spread: Option<Spread>,
        letter: u8,
        values: &Values,
    ) -> Flow<Option<Values>> {
        let Some(variable) = self.lookup(name) else { return Ok(None) };
        let (letters, value) = (quote::attribute_letters(&variable), &variable.value);
        Ok(Some(match (letter, spread.filter(|_| value.is_array())) {
            (b'a', Some(spread)) => Values::Many(vec![letters; value.len().max(1)], spread),
            (b'a', None) => Values::One(letters),
            (b'A', Some(_)) => Values::One(self.quoter().declaration(name, &variable)?.into()),
            (b'A', None) => {
                let declare = [b"declare -", &*letters, b" "].concat();
                let named = self
                    .quoter()
                    .put(if letters.is_empty() { &[][..] } else { &declare })?
                    .put(name)?;
                match values {
                    Values::One(text) => Values::One(named.put("=")?.always(text)?.into()),
                    _ if letters.is_empty() => Values::Unset,
                    _ => Values::One(named.into()),
                }
            }
            (b'k', Some(spread)) => {
                let words = value.entries().flat_map(|(key, text)| [key, text.into()]);
                Values::Many(self.collect_words(words)?, spread)
            }
            (b'K', Some(_)) => Values::One(self.quoter().pairs(value, ["", " "])?.into()),
            _ => return Ok(None),
        }))
    }
}
