//! The current record, which is split into fields only as far as they are asked for.

use std::ops::Range;

use belay_gate::Task;

use super::value::Value;
use crate::matching::{Regex, character_length};
use crate::{Failure, Result};

#[derive(Clone)]
pub(super) enum Separator {
    Blanks,
    /// Either of two bytes, which differ only when a newline separates too.
    Byte(u8, u8),
    Characters {
        utf8: bool,
    },
    Pattern(Regex),
}

impl Separator {
    /// The field that starts at `*from` or later. `from` becomes `None` after the last.
    #[inline]
    pub fn next_field(
        &self,
        text: &[u8],
        from: &mut Option<usize>,
    ) -> Result<Option<Range<usize>>> {
        let Some(start) = from.take().filter(|_| !text.is_empty()) else { return Ok(None) };
        let rest = &text[start..];
        let separator = match self {
            Self::Blanks => {
                let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\n');
                let Some(skipped) = rest.iter().position(|byte| !is_blank(byte)) else {
                    return Ok(None);
                };
                let end = rest[skipped..]
                    .iter()
                    .position(is_blank)
                    .map_or(text.len(), |length| start + skipped + length);
                *from = Some(end);
                return Ok(Some(start + skipped..end));
            }
            Self::Byte(one, other) => {
                memchr::memchr2(*one, *other, rest).map(|at| start + at..start + at + 1)
            }
            Self::Characters { utf8 } => Some(start + character_length(rest, *utf8))
                .filter(|&end| end < text.len())
                .map(|end| end..end),
            Self::Pattern(regex) => find_nonempty(regex, text, start)?,
        };
        *from = separator.as_ref().map(|separator| separator.end);
        Ok(Some(start..separator.map_or(text.len(), |separator| separator.start)))
    }
}

pub(super) fn find_nonempty(
    regex: &Regex,
    text: &[u8],
    mut from: usize,
) -> Result<Option<Range<usize>>> {
    loop {
        match regex.find_at(text, from)? {
            Some(found) if found.is_empty() => from = found.end + 1,
            found => return Ok(found),
        }
    }
}

pub(super) enum Field<'a> {
    Read(&'a [u8]),
    Assigned(&'a Value),
}

impl Field<'_> {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Read(text) => text,
            Self::Assigned(value) => value.bytes(),
        }
    }
}

pub(super) struct Record {
    pub text: Vec<u8>,
    /// A field has changed since `text` was put together.
    pub is_stale: bool,
    separator: Separator,
    /// A change of `FS`, which holds from the next record on.
    pub next_separator: Option<Separator>,
    spans: Vec<Range<usize>>,
    unsplit: Option<usize>,
    /// Every field, once one has been assigned.
    assigned: Option<Vec<Value>>,
}

impl Record {
    pub fn new() -> Self {
        Self {
            text: Vec::new(),
            is_stale: false,
            separator: Separator::Blanks,
            next_separator: None,
            spans: Vec::new(),
            unsplit: None,
            assigned: None,
        }
    }

    /// Takes `text` as the record, and leaves the old one's buffer in its place.
    #[inline]
    pub fn replace(&mut self, text: &mut Vec<u8>) {
        std::mem::swap(&mut self.text, text);
        if let Some(separator) = self.next_separator.take() {
            self.separator = separator;
        }
        self.spans.clear();
        (self.unsplit, self.assigned, self.is_stale) = (Some(0), None, false);
    }

    #[inline]
    fn split(&mut self, wanted: usize, task: &Task) -> Result {
        while self.spans.len() < wanted
            && let Some(span) = self.separator.next_field(&self.text, &mut self.unsplit)?
        {
            admit_field(self.spans.len(), task)?;
            self.spans.push(span);
        }
        Ok(())
    }

    pub fn count(&mut self, task: &Task) -> Result<usize> {
        self.split(usize::MAX, task)?;
        Ok(self.assigned.as_ref().map_or(self.spans.len(), Vec::len))
    }

    /// Field 0 is `text`, even if that is stale.
    #[inline]
    pub fn field(&mut self, number: usize, task: &Task) -> Result<Field<'_>> {
        self.split(number, task)?;
        Ok(match (number.checked_sub(1), &self.assigned) {
            (None, _) => Field::Read(&self.text),
            (Some(index), Some(fields)) => {
                fields.get(index).map_or(Field::Read(b""), Field::Assigned)
            }
            (Some(index), None) => {
                Field::Read(self.spans.get(index).map_or(&[], |span| &self.text[span.clone()]))
            }
        })
    }

    /// Makes a value of every field, and of at least `count`. Gives how many are new.
    pub fn make_values(&mut self, count: usize, task: &Task) -> Result<usize> {
        admit_field(count.saturating_sub(1), task)?;
        self.split(usize::MAX, task)?;
        let before = self.assigned().len();
        let read =
            || self.spans.iter().map(|span| Value::input(&self.text[span.clone()])).collect();
        let fields = self.assigned.get_or_insert_with(read);
        if fields.len() < count {
            fields.resize(count, Value::input(b""));
        }
        Ok(fields.len() - before)
    }

    /// The values that have been made, to be changed.
    pub fn fields_mut(&mut self) -> &mut Vec<Value> {
        self.is_stale = true;
        self.assigned.get_or_insert_default()
    }

    pub fn assigned(&self) -> &[Value] {
        self.assigned.as_deref().unwrap_or_default()
    }

    pub fn size(&self) -> usize {
        let values: usize = self.assigned().iter().map(Value::size).sum();
        self.text.len() + size_of_val(&self.spans[..]) + values
    }
}

/// Lets a field follow `earlier` ones.
#[inline]
pub(super) fn admit_field(earlier: usize, task: &Task) -> Result {
    const MAX_FIELDS: usize = 4_000_000;
    match earlier {
        MAX_FIELDS.. => Err(Failure::fatal(format_args!("more than {MAX_FIELDS} fields"))),
        _ if earlier % 256 == 255 => Ok(task.check()?),
        _ => Ok(()),
    }
}
