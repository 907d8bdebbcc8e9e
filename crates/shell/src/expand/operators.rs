//! The parameter operators that cut, replace or change a value.

use std::ops::Range;

use belay_gate::Limit;
use belay_syntax::tree::{Arithmetic, Operation, Place, Side, Spread, Word};
use belay_utilities::matching::Wildcard;
use bstr::ByteSlice;

use super::fields::Mode;
use super::parameter::{Subject, Values};
use super::text::{change_case, characters, decimal};
use crate::interpreter::{Flow, Location, Shell};
use crate::state::{Flag, Value};

impl Shell {
    pub(super) fn operate(&mut self, subject: &Subject, operation: &Operation) -> Flow<Values> {
        match (operation, subject) {
            (Operation::Length, _) => Ok(Values::One(decimal(self.length(subject)?))),
            (Operation::Keys(spread), Subject::Variable(Location { name, .. })) => {
                let keys = self.lookup(name).map(|variable| variable.value.keys());
                Ok(Values::Many(keys.unwrap_or_default(), *spread))
            }
            (Operation::Slice { offset, length }, _) => {
                self.slice(subject, offset, length.as_ref())
            }
            (Operation::Transform(letter), _) => self.transform(subject, *letter),
            (Operation::Strip { side, longest, pattern }, _) => {
                let values = self.required_values(subject)?;
                let pattern = self.expand_pattern(pattern)?;
                let wildcard = self.wildcard(&pattern, false)?;
                values.map(self.caller.task(), |text| Ok(strip(text, &wildcard, *side, *longest)))
            }
            (Operation::Replace { place, pattern, replacement }, _) => {
                let values = self.required_values(subject)?;
                self.replace(values, *place, pattern, replacement)
            }
            (Operation::ChangeCase { change, all, pattern }, _) => {
                let values = self.required_values(subject)?;
                let pattern = self.expand_pattern(pattern)?;
                let wildcard =
                    self.wildcard(if pattern.is_empty() { b"?" } else { &pattern }, false)?;
                let selects =
                    |position, letter: &[u8]| (*all || position == 0) && wildcard.matches(letter);
                values.map(self.caller.task(), |text| {
                    Ok(change_case(&text, *change, self.is_utf8(), selects))
                })
            }
            _ => self.required_values(subject),
        }
    }

    fn replace(
        &mut self,
        values: Values,
        place: Place,
        pattern: &Word,
        with: &Word,
    ) -> Flow<Values> {
        let mut pattern = self.expand_joined(pattern, Mode::Marked)?;
        // An anchor counts even if it comes from a variable.
        let place = match (place == Place::First).then(|| pattern.take_sign(b"#%")).flatten() {
            Some(b'#') => Place::Anchored(Side::Start),
            Some(_) => Place::Anchored(Side::End),
            None => place,
        };
        let pattern = pattern.escaped(Wildcard::escape_into);
        let pieces = self.replacement_pieces(with)?;
        if pattern.is_empty() && !matches!(place, Place::Anchored(_)) {
            return Ok(values);
        }
        let wildcard = self.wildcard(&pattern, self.options.has(Flag::NoCaseMatch))?;
        values.map(self.caller.task(), |text| {
            let mut replaced = Vec::with_capacity(text.len());
            let mut rest = text.as_slice();
            while let Some(found) = find(rest, &wildcard, place) {
                self.caller.task().check()?;
                replaced.extend_from_slice(&rest[..found.start]);
                for (number, piece) in pieces.iter().enumerate() {
                    replaced.extend_from_slice(if number > 0 { &rest[found.clone()] } else { b"" });
                    replaced.extend_from_slice(piece);
                    self.within(Limit::ValueSize, replaced.len())?;
                }
                rest = &rest[found.end..];
                if place == Place::Everywhere && found.is_empty() {
                    let skipped = characters(rest, self.is_utf8()).next().unwrap_or_default();
                    replaced.extend_from_slice(skipped);
                    rest = &rest[skipped.len()..];
                }
                if place != Place::Everywhere || rest.is_empty() {
                    break;
                }
            }
            replaced.extend_from_slice(rest);
            Ok(replaced)
        })
    }

    /// The replacement, split where an unquoted `&` stands for the matched text.
    fn replacement_pieces(&mut self, word: &Word) -> Flow<Vec<Vec<u8>>> {
        let marked = self.expand_joined(word, Mode::Marked)?;
        if !self.options.has(Flag::PatSubReplacement) {
            return Ok(vec![marked.text]);
        }
        let escaped = marked.escaped(|text, escaped| {
            escaped.extend(text.replace("\\", "\\\\").replace("&", "\\&"));
        });
        let (mut pieces, mut piece) = (Vec::new(), Vec::new());
        let mut bytes = escaped.into_iter().peekable();
        while let Some(byte) = bytes.next() {
            match byte {
                b'&' => {
                    self.within(Limit::Words, pieces.len())?;
                    pieces.push(std::mem::take(&mut piece));
                }
                b'\\' => piece.push(bytes.next_if(|next| b"&\\".contains(next)).unwrap_or(byte)),
                _ => piece.push(byte),
            }
        }
        pieces.push(piece);
        Ok(pieces)
    }

    fn slice(
        &mut self,
        subject: &Subject,
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
    ) -> Flow<Values> {
        if let Subject::Variable(Location { name, .. }) = subject
            && self.lookup(name).is_none()
        {
            return self.required_values(subject);
        }
        let offset = self.evaluate_arithmetic(offset)?;
        let length = length.map(|length| self.evaluate_arithmetic(length)).transpose()?;
        match subject {
            Subject::Arguments(spread) => {
                let all =
                    std::iter::once(&*self.name).chain(self.arguments.iter().map(Vec::as_slice));
                self.slice_list(
                    (0..).zip(all),
                    self.arguments.len() as i64 + 1,
                    offset,
                    length,
                    *spread,
                )
            }
            Subject::Array(name, spread) => {
                let variable = self.lookup(name).unwrap_or_default();
                match &variable.value {
                    Value::Text(text) => self.slice_text(text, offset, length),
                    value @ Value::Indexed(items) => {
                        let all = items.iter().map(|(index, text)| (*index, text.as_slice()));
                        self.slice_list(all, value.end(), offset, length, *spread)
                    }
                    // bash counts the values of an associative array from 1.
                    value => {
                        let all = value.values();
                        let numbered = (1..).zip(all.iter().map(Vec::as_slice));
                        self.slice_list(numbered, all.len() as i64 + 1, offset, length, *spread)
                    }
                }
            }
            _ => match self.required_values(subject)? {
                Values::One(text) => self.slice_text(&text, offset, length),
                unset => Ok(unset),
            },
        }
    }

    fn slice_list<'t>(
        &self,
        items: impl Iterator<Item = (i64, &'t [u8])>,
        end: i64,
        offset: i64,
        length: Option<i64>,
        spread: Spread,
    ) -> Flow<Values> {
        let start = if offset < 0 { end + offset } else { offset };
        let count = match length {
            _ if start < 0 || start > end => 0,
            Some(length @ ..0) => return self.negative_length(length),
            Some(length) => usize::try_from(length).unwrap_or(usize::MAX),
            None => usize::MAX,
        };
        let taken = items.skip_while(|(index, _)| *index < start).take(count);
        Ok(Values::Many(taken.map(|(_, text)| text.to_vec()).collect(), spread))
    }

    fn slice_text(&self, text: &[u8], offset: i64, length: Option<i64>) -> Flow<Values> {
        let multibyte = !text.is_ascii() && self.is_utf8();
        let count = if multibyte { characters(text, true).count() } else { text.len() } as i64;
        let start = if offset < 0 { count + offset } else { offset };
        if start < 0 || start > count {
            return Ok(Values::One(Vec::new()));
        }
        let end = match length {
            Some(length @ ..0) if count + length < start => return self.negative_length(length),
            Some(length @ ..0) => count + length,
            Some(length) => start.saturating_add(length).min(count),
            None => count,
        };
        let byte_offset = |position: i64| match multibyte {
            true => characters(text, true).take(position as usize).map(<[u8]>::len).sum(),
            false => position as usize,
        };
        Ok(Values::One(text[byte_offset(start)..byte_offset(end)].to_vec()))
    }

    fn negative_length(&self, length: i64) -> Flow<Values> {
        self.fail(format_args!("{length}: substring expression < 0"))
    }
}

fn strip(mut text: Vec<u8>, wildcard: &Wildcard, side: Side, longest: bool) -> Vec<u8> {
    let boundary = match (side, longest) {
        (Side::Start, false) => wildcard.shortest_prefix(&text),
        (Side::Start, true) => wildcard.longest_prefix(&text),
        (Side::End, false) => wildcard.shortest_suffix(&text),
        (Side::End, true) => wildcard.longest_suffix(&text),
    };
    match (side, boundary) {
        (Side::Start, Some(end)) => drop(text.drain(..end)),
        (Side::End, Some(start)) => text.truncate(start),
        (_, None) => {}
    }
    text
}

fn find(text: &[u8], wildcard: &Wildcard, place: Place) -> Option<Range<usize>> {
    match place {
        Place::Anchored(Side::Start) => wildcard.longest_prefix(text).map(|end| 0..end),
        Place::Anchored(Side::End) => wildcard.longest_suffix(text).map(|start| start..text.len()),
        Place::First | Place::Everywhere => wildcard.find(text),
    }
}
