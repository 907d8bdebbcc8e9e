//! The `${name@letter}` operators.

use belay_syntax::decode_ansi_c;
use belay_syntax::tree::{CaseChange, Spread};

use super::parameter::{Subject, Values};
use super::quote;
use super::text::change_case;
use crate::interpreter::{Flow, Location, Shell};

impl Shell {
    pub(super) fn transform(&mut self, subject: &Subject, letter: u8) -> Flow<Values> {
        let (name, spread) = match subject {
            Subject::Variable(Location { name, .. }) => (&**name, None),
            Subject::Array(name, spread) => (&**name, Some(*spread)),
            _ => (b"".as_slice(), None),
        };
        if let Some(variable) = self.variables.get(name).filter(|_| spread.is_some()) {
            self.make_room_to_quote(variable)?;
        }
        let values = self.required_values(subject)?;
        let utf8 = self.is_utf8();
        if b"aAKk".contains(&letter)
            && let Some(described) = self.describe(name, spread, letter, &values)
        {
            return Ok(described);
        }
        if let (b'A', Values::Many(all, _)) = (letter, &values)
            && !all.is_empty()
        {
            let quoted: Vec<_> = all.iter().map(|text| quote::always(text, utf8)).collect();
            return Ok(Values::One([b"set -- ".into(), quoted.join(&b' ')].concat::<u8>()));
        }
        values.map(&self.caller.task().clone(), |text| {
            Ok(match letter {
                b'E' => decode_ansi_c(&text),
                b'P' => self.expand_prompt(&text)?,
                b'U' => change_case(&text, CaseChange::Upper, utf8, |_, _| true),
                b'u' => change_case(&text, CaseChange::Upper, utf8, |position, _| position == 0),
                b'L' => change_case(&text, CaseChange::Lower, utf8, |_, _| true),
                b'a' | b'A' => Vec::new(),
                _ => quote::always(&text, utf8),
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
    ) -> Option<Values> {
        let variable = self.lookup(name)?;
        let (letters, value, utf8) =
            (quote::attribute_letters(&variable), &variable.value, self.is_utf8());
        Some(match (letter, spread.filter(|_| value.is_array())) {
            (b'a', Some(spread)) => Values::Many(vec![letters; value.len().max(1)], spread),
            (b'a', None) => Values::One(letters),
            (b'A', Some(_)) => Values::One(quote::declaration(name, &variable, utf8)),
            (b'A', None) => {
                let assigned = match values {
                    Values::One(text) => [name, b"=", &quote::always(text, utf8)].concat(),
                    _ if letters.is_empty() => return Some(Values::Unset),
                    _ => name.to_vec(),
                };
                let declared = || [b"declare -", &*letters, b" ", &assigned].concat();
                Values::One(if letters.is_empty() { assigned } else { declared() })
            }
            (b'k', Some(spread)) => {
                let pairs = value.keys().into_iter().zip(value.values());
                Values::Many(pairs.flat_map(|(key, value)| [key, value]).collect(), spread)
            }
            (b'K', Some(_)) => Values::One(quote::pairs(value, ["", " "], utf8)),
            _ => return None,
        })
    }
}
