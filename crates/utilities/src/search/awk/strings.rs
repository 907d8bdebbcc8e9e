//! The built-in functions for text. Positions and lengths count characters.

use std::ops::Range;

use belay_gate::Lease;
use bstr::ByteSlice;

use super::array::ELEMENT_SIZE;
use super::machine::{Machine, Ran, Slot};
use super::program::{Expression, Place, Special};
use super::record::{Separator, admit_field};
use super::value::Value;
use crate::matching::{Captures, Case, Regex, append_in_case, count_characters, skip_characters};

/// The first `count` characters, or all that there are, and the rest.
pub(super) fn split_after(text: &[u8], count: usize, utf8: bool) -> (&[u8], &[u8]) {
    text.split_at(text.len() - skip_characters(text, count, utf8).map_or(0, <[u8]>::len))
}

/// How a replacement refers to the match.
type Expand = fn(template: &[u8], text: &[u8], captures: &Captures, into: &mut Vec<u8>);

fn group<'a>(text: &'a [u8], captures: &Captures, number: usize) -> &'a [u8] {
    &text[captures.get(number).unwrap_or_default()]
}

/// For `sub` and `gsub`, where a backslash is special only on the way to an `&` or in fours.
fn expand_ampersands(mut template: &[u8], text: &[u8], captures: &Captures, into: &mut Vec<u8>) {
    loop {
        let (piece, length): (&[u8], _) = match template {
            [] => return,
            [b'\\', b'\\', b'\\', b'&', ..] => (br"\&", 4),
            [b'\\', b'\\', b'\\', b'\\', ..] => (br"\\", 4),
            [b'\\', b'\\', b'&', ..] => (br"\", 2),
            [b'\\', b'&', ..] => (b"&", 2),
            [b'&', ..] => (group(text, captures, 0), 1),
            _ => (&template[..1], 1),
        };
        into.extend_from_slice(piece);
        template = &template[length..];
    }
}

/// For `gensub`.
fn expand_groups(mut template: &[u8], text: &[u8], captures: &Captures, into: &mut Vec<u8>) {
    loop {
        let (piece, length) = match template {
            [] => return,
            [b'\\', digit @ b'0'..=b'9', ..] => {
                (group(text, captures, usize::from(digit - b'0')), 2)
            }
            [b'\\', _, ..] => (&template[1..2], 2),
            [b'&', ..] => (group(text, captures, 0), 1),
            _ => (&template[..1], 1),
        };
        into.extend_from_slice(piece);
        template = &template[length..];
    }
}

struct Replacement {
    regex: Regex,
    template: Vec<u8>,
    expand: Expand,
    /// Which match to replace, counted from 1. `None` is all of them.
    only: Option<usize>,
}

impl Machine<'_> {
    pub(super) fn length(&mut self, argument: Option<&Expression>) -> Ran<Value> {
        let Some(argument) = argument else {
            self.rebuild_record()?;
            self.pace(self.record.text.len())?;
            return Ok(count_characters(&self.record.text, self.utf8).into());
        };
        if let Expression::Place(Place::Variable(variable)) = argument
            && let Value::Array(array) = self.cell(*variable)
        {
            return Ok(array.borrow().len().into());
        }
        self.with_text(argument, |machine, text| Ok(count_characters(text, machine.utf8).into()))
    }

    pub(super) fn index(&mut self, arguments: &[Expression]) -> Ran<Value> {
        self.with_text(&arguments[0], |machine, text| {
            let found = machine.with_text(&arguments[1], |_, wanted| Ok(text.find(wanted)))?;
            Ok(found.map_or(0, |at| count_characters(&text[..at], machine.utf8) + 1).into())
        })
    }

    pub(super) fn substring(&mut self, arguments: &[Expression]) -> Ran<Value> {
        self.with_text(&arguments[0], |machine, text| {
            let skipped = (machine.number(&arguments[1])? as usize).saturating_sub(1);
            let rest = split_after(text, skipped, machine.utf8).1;
            let Some(length) = arguments.get(2) else { return Ok(Value::text(rest)) };
            Ok(Value::text(split_after(rest, machine.number(length)? as usize, machine.utf8).0))
        })
    }

    pub(super) fn in_case(&mut self, argument: &Expression, case: Case) -> Ran<Value> {
        self.with_text(argument, |machine, text| {
            let mut changed = Vec::with_capacity(text.len());
            append_in_case(text, case, machine.utf8, &mut changed, machine.context.task())?;
            Ok(changed.into())
        })
    }

    pub(super) fn split(&mut self, arguments: &[Expression]) -> Ran<Value> {
        self.with_text(&arguments[0], |machine, text| {
            let separator = match arguments.get(2) {
                Some(Expression::Regex(regex)) if regex.is_empty() => machine.separator(b"")?,
                Some(Expression::Regex(regex)) => Separator::Pattern(regex.clone()),
                Some(separator) => machine.with_text(separator, Self::separator)?,
                None => machine
                    .separator(&machine.text_of(machine.special(Special::FieldSeparator))?)?,
            };
            let (mut values, mut from, mut lease) = (Vec::new(), Some(0), Lease::default());
            while let Some(field) = separator.next_field(text, &mut from)? {
                admit_field(values.len(), machine.context.task())?;
                values.push(Value::input(&text[field]));
                lease.cover(values.len() * 2 * ELEMENT_SIZE, machine.context.task())?;
            }
            drop(lease);
            let array = machine.array_argument(&arguments[1])?;
            machine.fill(&array, values)
        })
    }

    pub(super) fn find_match(&mut self, arguments: &[Expression]) -> Ran<Value> {
        self.with_text(&arguments[0], |machine, text| {
            let (regex, utf8, mut captures) =
                (machine.pattern(&arguments[1])?, machine.utf8, Captures::default());
            let position = |span: Range<usize>| {
                (
                    count_characters(&text[..span.start], utf8) + 1,
                    count_characters(&text[span], utf8),
                )
            };
            let found = regex.captures_at(text, 0, &mut captures)?.map(position);
            let start = found.map_or(0, |(start, _)| start);
            machine.set_special(Special::MatchStart, start);
            machine.set_special(
                Special::MatchLength,
                found.map_or(Value::Number(-1.0), |(_, length)| length.into()),
            );
            if let Some(argument) = arguments.get(2) {
                let array = machine.array_argument(argument)?;
                array.borrow_mut().clear();
                let separator = machine.text_of(machine.special(Special::SubscriptSeparator))?;
                for (number, span) in (0..=regex.group_count())
                    .filter_map(|number| Some((number, captures.get(number)?)))
                {
                    machine.pace(text.len())?;
                    let (number, (start, length)) =
                        (number.to_string().into_bytes(), position(span.clone()));
                    let key = |name: &[u8]| [&number, &separator, name].concat();
                    for (key, value) in [
                        (number.clone(), Value::input(&text[span])),
                        (key(b"start"), start.into()),
                        (key(b"length"), length.into()),
                    ] {
                        machine.store(Slot::Element(array.clone(), key), value)?;
                    }
                }
            }
            Ok(start.into())
        })
    }

    /// The changed text and the number of matches, or of those up to the one that was wanted.
    fn replace(&mut self, value: &Value, replacement: Replacement) -> Ran<(Vec<u8>, usize)> {
        let spelled = matches!(value, Value::Number(_)).then(|| self.text_of(value)).transpose()?;
        let text = spelled.as_deref().unwrap_or(value.bytes());
        let Replacement { regex, template, expand, only } = replacement;
        let references = template.iter().filter(|byte| b"&\\".contains(byte)).count();
        let (mut result, mut copied, mut count) = (Vec::new(), 0, 0);
        let (mut matches, mut captures) = (regex.matches(text), Captures::default());
        while only != Some(count)
            && let Some(found) = matches.next_with(&mut captures)?
        {
            count += 1;
            if only.is_none_or(|only| only == count) {
                result.extend_from_slice(
                    &text[std::mem::replace(&mut copied, found.end)..found.start],
                );
                self.bound(found.len().saturating_mul(references))?;
                expand(&template, text, &captures, &mut result);
                self.bound(result.len())?;
            }
            self.context.task().check()?;
        }
        result.extend_from_slice(&text[copied..]);
        self.bound(result.len())?;
        self.recycle(template);
        Ok((result, count))
    }

    pub(super) fn substitute(&mut self, is_global: bool, arguments: &[Expression]) -> Ran<Value> {
        let (regex, template) = (self.pattern(&arguments[0])?, self.text(&arguments[1])?);
        let _template = self.hold(&template)?;
        let (slot, value) = match arguments.get(2) {
            None => (Some(Slot::Field(0)), Value::Unset),
            Some(Expression::Place(place)) => (Some(self.slot(place)?), Value::Unset),
            Some(other) => (None, self.evaluate(other)?),
        };
        let value = slot.as_ref().map_or(Ok(value), |slot| self.load(slot))?;
        let replacement = Replacement {
            regex,
            template,
            expand: expand_ampersands,
            only: (!is_global).then_some(1),
        };
        let (result, count) = self.replace(&value, replacement)?;
        if let Some(slot) = slot.filter(|_| count > 0) {
            self.store(slot, result.into())?;
        }
        Ok(count.into())
    }

    pub(super) fn gensub(&mut self, arguments: &[Expression]) -> Ran<Value> {
        let (regex, template) = (self.pattern(&arguments[0])?, self.text(&arguments[1])?);
        let _template = self.hold(&template)?;
        let which = self.evaluate(&arguments[2])?;
        let only = (!matches!(which.bytes(), [b'g' | b'G', ..])).then(|| which.number() as usize);
        drop(which);
        if only == Some(0) {
            self.context.warn("warning: gensub: third argument treated as 1")?;
        }
        let value = match arguments.get(3) {
            Some(target) => self.evaluate(target)?,
            None => self.load(&Slot::Field(0))?,
        };
        let replacement = Replacement {
            regex,
            template,
            expand: expand_groups,
            only: only.map(|only| only.max(1)),
        };
        let (result, count) = self.replace(&value, replacement)?;
        Ok(if count == 0 && !matches!(value, Value::Number(_)) { value } else { result.into() })
    }
}
