//! The lines of several files, read as one input.

use belay_gate::{FileKind, Limit, Stream};
use bstr::ByteSlice;

use super::output::Sink;
use super::{Settings, UNREADABLE_INPUT, broken};
use crate::support::input::Input;
use crate::{Context, Failure, Result};

pub(super) struct Lines<'a> {
    context: &'a Context<'a>,
    line_end: u8,
    later: &'a [&'a [u8]],
    current: Option<Input>,
    /// Nothing past the current line has been read, and nothing may be.
    is_exact: bool,
    pub name: &'a [u8],
    pub number: u64,
}

/// Reports a file that cannot be opened. sed goes on with the others.
pub(super) fn report_unreadable(
    context: &Context,
    name: &[u8],
    error: belay_gate::Error,
) -> Result {
    context.set_status(UNREADABLE_INPUT);
    context.warn(format_args!("can't read {}: {}", name.as_bstr(), error.unless_stopped()?))
}

fn read_error(name: &[u8], failure: Failure) -> Failure {
    match failure {
        Failure::File(error) => broken(format_args!("read error on {}", name.as_bstr()), error),
        other => other,
    }
}

impl<'a> Lines<'a> {
    pub fn new(context: &'a Context, settings: &Settings, names: &'a [&'a [u8]]) -> Self {
        let Settings { line_end, unbuffered, .. } = *settings;
        Self {
            context,
            line_end,
            later: names,
            current: None,
            is_exact: unbuffered,
            name: b"-",
            number: 0,
        }
    }

    pub fn of_open_file(
        context: &'a Context,
        settings: &Settings,
        name: &'a [u8],
        file: Stream,
    ) -> Self {
        Self { name, current: Some(context.input(file)), ..Self::new(context, settings, &[]) }
    }

    /// Moves on to the next file that can be opened, if there is one.
    fn open_next(&mut self) -> Result<bool> {
        self.current = None;
        while let Some(&name) = self.later.split_off_first() {
            match self.context.open_input(name) {
                Ok(input) => {
                    (self.name, self.current) = (name, Some(input));
                    return Ok(true);
                }
                Err(error) => report_unreadable(self.context, name, error)?,
            }
        }
        Ok(false)
    }

    /// Appends the next line to `text`, and says whether it had a terminator.
    #[inline]
    pub fn read(&mut self, text: &mut Vec<u8>) -> Result<Option<bool>> {
        let start = text.len();
        loop {
            if let Some(input) = &mut self.current {
                let read = if self.is_exact {
                    self.context.out.flush()?;
                    let task = self.context.task();
                    let most = task.limit(Limit::LineLength).saturating_add(1);
                    let read = input.stream().read_until(self.line_end, most, text, task);
                    task.within(Limit::LineLength, text.len())?;
                    read.map(drop).map_err(Failure::from)
                } else {
                    input
                        .line(self.line_end)
                        .map(|line| text.extend_from_slice(line.unwrap_or_default()))
                };
                read.map_err(|failure| read_error(self.name, failure))?;
            }
            if text.len() > start {
                self.number += 1;
                return Ok(Some(text.pop_if(|last| *last == self.line_end).is_some()));
            }
            if !self.open_next()? {
                return Ok(None);
            }
        }
    }

    /// Whether no line is left in this or any later file.
    pub fn is_at_end(&mut self) -> Result<bool> {
        self.is_exact = false;
        loop {
            if let Some(input) = &mut self.current
                && !input.peek().map_err(|failure| read_error(self.name, failure))?.is_empty()
            {
                return Ok(false);
            }
            if !self.open_next()? {
                return Ok(true);
            }
        }
    }

    /// Passes over lines that the script has no use for, a buffer at a time, copying them to `copy`.
    /// `wanted` is the next line that it has a use for. Fewer lines than that may be passed.
    pub fn pass_until(&mut self, wanted: Option<u64>, mut copy: Option<&mut Sink>) -> Result {
        let wanted = wanted.unwrap_or(u64::MAX);
        while !self.is_exact && self.number + 1 < wanted && !self.is_at_end()? {
            let Some(input) = &mut self.current else { break };
            // Only a pipe or a shared descriptor would notice that the rest was never read.
            if wanted == u64::MAX
                && copy.is_none()
                && self.name != b"-"
                && input.stream().kind() == FileKind::File
            {
                self.current = None;
                continue;
            }
            let (bytes, most) = (input.peek()?, wanted - self.number - 1);
            let mut ends = memchr::memchr_iter(self.line_end, bytes);
            let count = (ends.clone().count() as u64).min(most);
            let last = if count < most { ends.next_back() } else { ends.nth(count as usize - 1) };
            let Some(last) = last else { break };
            if let Some(sink) = &mut copy {
                sink.write(&bytes[..=last])?;
            }
            input.consume(last + 1);
            self.number += count;
        }
        Ok(())
    }

    /// Leaves what has not been used for whoever reads the descriptor next.
    pub fn give_back(&mut self) {
        if let Some(input) = &mut self.current {
            input.give_back();
        }
    }
}
