//! Parses the `s` and `y` commands.

use super::{Modifiers, Parsed, Parser};
use crate::matching::characters;
use crate::search::sed::escapes::{Place, RECURSIVE_CONTROL, replacement_parts, unescape};
use crate::search::sed::script::{Action, Substitution};

impl Parser<'_> {
    fn two_delimited(&mut self, name: char) -> Parsed<(Vec<u8>, Vec<u8>)> {
        let both = self.delimiter()?.and_then(|delimiter| {
            self.cursor
                .delimited(delimiter, name == 's')
                .and_then(|first| Some((first, self.cursor.delimited(delimiter, false)?)))
        });
        both.ok_or_else(|| format!("unterminated `{name}' command").into())
    }

    pub(super) fn transliteration(&mut self) -> Parsed<Action> {
        let (from, to) = self.two_delimited('y')?;
        let [from, to] = [from, to].map(|set| {
            let set = unescape(&set, Place::Text)?;
            Some(characters(&set, self.syntax.regex.utf8).map(<[u8]>::to_vec).collect::<Vec<_>>())
        });
        let (from, to) = from.zip(to).ok_or(RECURSIVE_CONTROL)?;
        if from.len() != to.len() {
            return Err("strings for `y' command are different lengths".into());
        }
        let mut pairs: Vec<_> = from.into_iter().zip(to).collect();
        // For a character that is listed twice, GNU takes the first in UTF-8, and else the last.
        if !self.syntax.regex.utf8 {
            pairs.reverse();
        }
        pairs.sort_by(|one, other| one.0.cmp(&other.0));
        pairs.dedup_by(|later, first| later.0 == first.0);
        let mut bytes: Box<[u8; 256]> = Box::new(std::array::from_fn(|byte| byte as u8));
        for (from, to) in &pairs {
            match (&from[..], &to[..]) {
                (&[from], &[to]) if from.is_ascii() || !self.syntax.regex.utf8 => {
                    bytes[usize::from(from)] = to
                }
                _ => return Ok(Action::Transliterate(pairs)),
            }
        }
        Ok(Action::MapBytes(bytes))
    }

    pub(super) fn substitution(&mut self) -> Parsed<Substitution> {
        let (pattern, replacement) = self.two_delimited('s')?;
        let replacement = replacement_parts(
            &unescape(&replacement, Place::Replacement).ok_or(RECURSIVE_CONTROL)?,
        );
        let mut substitution = Substitution { replacement, ..Default::default() };
        let modifiers = self.substitution_flags(&mut substitution)?;
        substitution.occurrence = substitution.occurrence.max(1);
        substitution.pattern = self.regex(&pattern, modifiers)?;
        let highest = substitution.highest_group();
        if substitution.pattern.as_ref().is_some_and(|regex| highest > regex.group_count()) {
            return Err(format!(r"invalid reference \{highest} on `s' command's RHS").into());
        }
        Ok(substitution)
    }

    fn substitution_flags(&mut self, substitution: &mut Substitution) -> Parsed<Modifiers> {
        let mut modifiers = Modifiers::default();
        let repeated = |what| Err(format!("multiple {what} options to `s' command").into());
        while !matches!(self.cursor.skip_blanks().peek(), Some(b'}' | b'#')) {
            match self.cursor.next() {
                None | Some(b'\n' | b';') => break,
                Some(b'\r') if self.cursor.take(b'\n') => break,
                Some(b'i' | b'I') => modifiers.ignore_case = true,
                Some(b'm' | b'M') => modifiers.multi_line = true,
                Some(b'e') => return Err(self.execution()),
                Some(b'g') if substitution.global => return repeated("`g'"),
                Some(b'g') => substitution.global = true,
                Some(b'p') if substitution.print => return repeated("`p'"),
                Some(b'p') => substitution.print = true,
                Some(b'w') => {
                    substitution.write = Some(self.written_file()?);
                    break;
                }
                Some(b'0'..=b'9') if substitution.occurrence > 0 => return repeated("number"),
                Some(b'0'..=b'9') => {
                    self.cursor.at -= 1;
                    let number = self.cursor.number().filter(|&number| number > 0);
                    substitution.occurrence =
                        number.ok_or("number option to `s' command may not be zero")?;
                }
                Some(_) => return Err("unknown option to `s'".into()),
            }
        }
        Ok(modifiers)
    }
}
