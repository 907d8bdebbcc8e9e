//! The parameter operators that cut, replace or change a value.

use std::ops::Range;

use belay_gate::Limit;
use belay_syntax::tree::{Arithmetic, Operation, Place, Side, Spread, Word};
use belay_utilities::matching::{Wildcard, characters, count_characters, skip_characters};
use bstr::ByteSlice;

use super::fields::Mode;
use super::parameter::{Subject, Values};
use super::text::decimal;
use crate::interpreter::{Flow, Location, Shell};
use crate::state::{Flag, Value, WORD_SIZE};

impl Shell {
    pub(super) fn operate(&mut self, subject: &Subject, operation: &Operation) -> Flow<Values> {
        match (operation, subject) {
            (Operation::Length, _) => Ok(Values::One(decimal(self.length(subject)?))),
            (Operation::Keys(spread), Subject::Variable(Location { name, .. })) => {
                let variable = self.lookup(name).unwrap_or_default();
                let keys = variable.value.entries().map(|(key, _)| key);
                Ok(Values::Many(self.collect_words(keys)?, *spread))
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
                let filter =
                    (!pattern.is_empty()).then(|| self.wildcard(&pattern, false)).transpose()?;
                values.map(self.caller.task(), |text| {
                    self.change_case(&text, *change, *all, filter.as_ref())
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
        let mut marked = self.expand_joined(pattern, Mode::Marked)?;
        // An anchor counts even if it comes from a variable.
        let place = match (place == Place::First).then(|| marked.take_sign(b"#%")).flatten() {
            Some(b'#') => Place::Anchored(Side::Start),
            Some(_) => Place::Anchored(Side::End),
            None => place,
        };
        let pattern = marked.escaped(Wildcard::escape_into);
        drop(marked);
        let _pattern = self.hold(pattern.len())?;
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
        if !self.options.has(Flag::PatSubReplacement) || marked.text.find_byteset(b"&\\").is_none()
        {
            return Ok(vec![marked.text]);
        }
        let escaped = marked.escaped(|text, escaped| {
            escaped.extend(text.replace("\\", "\\\\").replace("&", "\\&"));
        });
        let _pieces = self.hold(
            2 * escaped.len() + WORD_SIZE * memchr::memchr_iter(b'&', &marked.text).count(),
        )?;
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
                let end = self.arguments.len() as u64 + 1;
                self.slice_list(|start| all.skip(start as usize), end, offset, length, *spread)
            }
            Subject::Array(name, spread) => {
                let variable = self.lookup(name).unwrap_or_default();
                match &variable.value {
                    Value::Text(text) => self.slice_text(text, offset, length),
                    value @ Value::Indexed(items) => {
                        let from = |start| items.range(start..).map(|(_, text)| text.as_slice());
                        self.slice_list(from, value.end(), offset, length, *spread)
                    }
                    // bash counts the values of an associative array from 1.
                    value => {
                        let all = value.entries().map(|(_, text)| text);
                        let from = |start: i64| all.skip(start.max(1) as usize - 1);
                        self.slice_list(from, value.len() as u64 + 1, offset, length, *spread)
                    }
                }
            }
            _ => match self.text_of(subject) {
                Some(text) => self.slice_text(&text, offset, length),
                None => self.missing(subject),
            },
        }
    }

    /// `from` gives the items from an index on, and `end` is one past the highest.
    fn slice_list<'t, I: Iterator<Item = &'t [u8]>>(
        &self,
        from: impl FnOnce(i64) -> I,
        end: u64,
        offset: i64,
        length: Option<i64>,
        spread: Spread,
    ) -> Flow<Values> {
        let start = if offset < 0 { end.checked_add_signed(offset) } else { Some(offset as u64) };
        let Some(start) = start.filter(|&start| start <= end) else {
            return Ok(Values::Many(Vec::new(), spread));
        };
        let count = match length {
            Some(length @ ..0) => return self.negative_length(length),
            Some(length) => usize::try_from(length).unwrap_or(usize::MAX),
            None => usize::MAX,
        };
        Ok(Values::Many(self.collect_words(from(start as i64).take(count))?, spread))
    }

    fn slice_text(&self, text: &[u8], offset: i64, length: Option<i64>) -> Flow<Values> {
        let utf8 = self.is_utf8();
        // A negative number counts from the end, and is `None` if that is before the start.
        let position = |text, number: i64| {
            let end = if number < 0 { count_characters(text, utf8) as i64 } else { 0 };
            usize::try_from(end + number).ok()
        };
        let Some(rest) =
            position(text, offset).and_then(|start| skip_characters(text, start, utf8))
        else {
            return Ok(Values::One(Vec::new()));
        };
        let after = match length.map(|length| (length, position(rest, length))) {
            Some((length, None)) => return self.negative_length(length),
            Some((_, Some(count))) => skip_characters(rest, count, utf8).unwrap_or_default(),
            None => &[],
        };
        let taken = &rest[..rest.len() - after.len()];
        let _copy = self.hold(taken.len())?;
        Ok(Values::One(taken.to_vec()))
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
