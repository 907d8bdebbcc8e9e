//! Output that workers make side by side, and that comes out in the order of the targets.

use std::collections::BTreeMap;
use std::fmt::Display;

use belay_gate::{Caller, Error, Monitor, Task};

use crate::context::write_error;
use crate::{Failure, Result};

/// A report is written out at this size if it is its turn.
const FLUSH_SIZE: usize = 32 << 10;
/// At this size it waits for its turn.
const MAX_SIZE: usize = 2 << 20;
/// How much finished output, and how many finished reports, may wait for an earlier one.
const MAX_WAITING_BYTES: usize = 4 << 20;
const MAX_WAITING: usize = 256;

enum Mark {
    Error(String),
    /// Printed unless it is the first of its kind in the whole output.
    Separator(Vec<u8>),
}

#[derive(Default)]
struct Content {
    text: Vec<u8>,
    /// Each with its offset in `text`.
    marks: Vec<(usize, Mark)>,
}

/// Whose turn it is to write.
#[derive(Default)]
pub(super) struct Turns {
    current: u64,
    waiting: BTreeMap<u64, Content>,
    waiting_bytes: usize,
    has_separated: bool,
    /// A worker has failed, so its turn will never pass.
    pub is_abandoned: bool,
}

pub(in crate::search) struct Report<'a> {
    caller: &'a Caller,
    utility: &'static str,
    turns: &'a Monitor<Turns>,
    pub(super) turn: u64,
    content: Content,
    next_flush: usize,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        caller: &'a Caller,
        utility: &'static str,
        turns: &'a Monitor<Turns>,
    ) -> Self {
        Self {
            caller,
            utility,
            turns,
            turn: 0,
            content: Content::default(),
            next_flush: FLUSH_SIZE,
        }
    }

    pub fn task(&self) -> &'a Task {
        self.caller.task()
    }

    pub fn text(&mut self) -> &mut Vec<u8> {
        &mut self.content.text
    }

    pub fn warn(&mut self, message: impl Display) {
        self.content
            .marks
            .push((self.content.text.len(), Mark::Error(format!("{}: {message}\n", self.utility))));
    }

    /// Starts the output of a file, with `separator` unless no file came before.
    pub fn separate(&mut self, separator: Vec<u8>) {
        self.content.marks.push((self.content.text.len(), Mark::Separator(separator)));
    }

    /// Keeps memory bounded. Call it after adding text.
    #[inline]
    pub fn relieve(&mut self) -> Result {
        let size = self.content.text.len();
        if size < self.next_flush {
            Ok(())
        } else if size >= MAX_SIZE || self.turns.read(|turns| turns.current == self.turn) {
            self.flush()
        } else {
            self.next_flush = size + FLUSH_SIZE;
            Ok(())
        }
    }

    /// Waits for its turn, and writes what it has.
    pub fn flush(&mut self) -> Result {
        if self.content.text.is_empty() && self.content.marks.is_empty() {
            return Ok(());
        }
        let turn = self.turn;
        let is_abandoned = self.turns.wait(self.caller.task(), |turns| {
            (turns.current == turn || turns.is_abandoned).then_some(turns.is_abandoned)
        })?;
        if is_abandoned { Err(Failure::Done) } else { self.write() }
    }

    /// Ends this turn. If it has not come yet, whoever ends the one before will write the content.
    pub(super) fn finish(&mut self) -> Result {
        let (mut turn, content) = (self.turn, &mut self.content);
        let mut has_turn = self.turns.wait(self.caller.task(), |turns| {
            if turns.current == turn || turns.is_abandoned {
                return Some(!turns.is_abandoned);
            }
            (turns.waiting_bytes < MAX_WAITING_BYTES && turns.waiting.len() < MAX_WAITING).then(
                || {
                    turns.waiting_bytes += content.text.len();
                    turns.waiting.insert(turn, std::mem::take(content));
                    false
                },
            )
        })?;
        while has_turn {
            self.write()?;
            turn += 1;
            has_turn = self.turns.update(|turns| {
                turns.current = turn;
                let next = turns.waiting.remove(&turn);
                turns.waiting_bytes -= next.as_ref().map_or(0, |next| next.text.len());
                next.map(|next| self.content = next).is_some()
            });
        }
        self.next_flush = FLUSH_SIZE;
        Ok(())
    }

    fn write(&mut self) -> Result {
        let Content { text, marks } = &mut self.content;
        let (mut joined, mut start) = (Vec::new(), 0);
        for (at, mark) in marks.drain(..) {
            joined.extend_from_slice(&text[std::mem::replace(&mut start, at)..at]);
            match mark {
                Mark::Separator(separator) => {
                    if self.turns.update(|turns| std::mem::replace(&mut turns.has_separated, true))
                    {
                        joined.extend(separator);
                    }
                }
                Mark::Error(message) => {
                    write_output(self.caller, &std::mem::take(&mut joined))?;
                    write_error(self.caller, message.as_bytes())?;
                }
            }
        }
        text.splice(..start, joined);
        write_output(self.caller, text)?;
        text.clear();
        self.next_flush = FLUSH_SIZE;
        Ok(())
    }
}

fn write_output(caller: &Caller, bytes: &[u8]) -> Result {
    if bytes.is_empty() {
        return Ok(());
    }
    caller.write(1, bytes).map_err(|error| match error {
        Error::Stopped(stop) => Failure::Stopped(stop),
        error => Failure::Output(error.errno()),
    })
}
