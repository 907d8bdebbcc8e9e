//! What `head` and `tail` share: counting from either end, and a heading for each file.

use std::cell::Cell;

use belay_gate::{Lease, Stream, Whence};

use crate::support::count::size_or_complain;
use crate::support::input::{Input, chomp};
use crate::support::quote;
use crate::{Context, Failure, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Bytes,
    /// With their delimiter.
    Lines(u8),
}

impl Unit {
    pub fn parse_count(self, text: &[u8]) -> Result<u64> {
        match self {
            Self::Bytes => size_or_complain(text, "invalid number of bytes"),
            Self::Lines(_) => size_or_complain(text, "invalid number of lines"),
        }
    }

    /// Gives the first `count` of `input` to `each`, and leaves the rest unconsumed.
    pub fn take_first(
        self,
        mut count: u64,
        input: &mut Input,
        mut each: impl FnMut(&[u8]) -> Result,
    ) -> Result {
        while count > 0 {
            let bytes = input.peek()?;
            if bytes.is_empty() {
                break;
            }
            let most = usize::try_from(count).unwrap_or(usize::MAX);
            let (taken, length) = match self {
                Self::Bytes => (most.min(bytes.len()), most.min(bytes.len())),
                Self::Lines(delimiter) => match memchr::memchr_iter(delimiter, bytes).count() {
                    all if all < most => (all, bytes.len()),
                    _ => {
                        let last = memchr::memchr_iter(delimiter, bytes).nth(most - 1);
                        (most, last.map_or(bytes.len(), |at| at + 1))
                    }
                },
            };
            each(&bytes[..length])?;
            input.consume(length);
            count -= taken as u64;
        }
        Ok(())
    }

    /// Returns the last `count` of `input`, having given all before them to `each`.
    pub fn keep_last(
        self,
        count: u64,
        input: &mut Input,
        context: &Context,
        mut each: impl FnMut(&[u8]) -> Result,
    ) -> Result<Vec<u8>> {
        let (mut held, mut lease, mut next_trim) = (Vec::new(), Lease::default(), 0);
        loop {
            let chunk = input.chunk()?;
            held.extend_from_slice(chunk.unwrap_or_default());
            lease.cover(held.len(), context.task())?;
            if held.len() >= next_trim || chunk.is_none() {
                each(held.drain(..self.start_of_last(count, &held)).as_slice())?;
                next_trim = held.len() + held.len() / 2;
            }
            if chunk.is_none() {
                return Ok(held);
            }
        }
    }

    fn start_of_last(self, count: u64, bytes: &[u8]) -> usize {
        match (self, usize::try_from(count).unwrap_or(usize::MAX)) {
            (Self::Lines(delimiter), count @ 1..) => {
                let mut ends = memchr::memrchr_iter(delimiter, chomp(bytes, delimiter));
                ends.nth(count - 1).map_or(0, |at| at + 1)
            }
            (_, count) => bytes.len().saturating_sub(count),
        }
    }
}

/// The part of a regular file that is still to be read, if its size can be believed.
///
/// Files under /proc and /sys claim a size of nothing or of one page.
pub(super) fn unread_span(stream: &Stream) -> Option<std::ops::Range<u64>> {
    stream.metadata_at_open().filter(|metadata| metadata.is_file())?;
    let metadata = stream.metadata().ok().filter(|metadata| metadata.size > metadata.block_size)?;
    let start = stream.seek(Whence::Current(0)).ok()?;
    Some(start..metadata.size.max(start))
}

/// Fills `block` from `offset`, as far as the file goes.
pub(super) fn read_block(
    stream: &Stream,
    offset: u64,
    block: &mut Vec<u8>,
    context: &Context,
) -> Result {
    stream.seek(Whence::Start(offset))?;
    let mut filled = 0;
    while filled < block.len() {
        match stream.read(&mut block[filled..], context.task())? {
            0 => block.truncate(filled),
            count => filled += count,
        }
    }
    Ok(())
}

/// Reads no more than is wanted, because the next reader of a pipe may want the rest.
pub(super) fn read_up_to(
    context: &Context,
    stream: &Stream,
    left: &mut u64,
    mut each: impl FnMut(&[u8]) -> Result,
) -> Result {
    let mut block = vec![0; (*left).min(1 << 16) as usize];
    while *left > 0 {
        let wanted = (*left).min(block.len() as u64) as usize;
        if !stream.is_ready() {
            context.out.flush()?;
        }
        let length = stream.read(&mut block[..wanted], context.task())?;
        if length == 0 {
            break;
        }
        each(&block[..length])?;
        *left -= length as u64;
    }
    Ok(())
}

pub(super) fn shown_name(operand: &[u8]) -> &[u8] {
    if operand == b"-" { b"standard input" } else { operand }
}

/// Visits files, under `==> name <==` if that is wanted.
pub(super) struct Sections<'a> {
    pub context: &'a Context<'a>,
    has_headings: bool,
    is_first: Cell<bool>,
}

impl<'a> Sections<'a> {
    pub fn new(context: &'a Context<'a>, has_headings: bool) -> Self {
        Self { context, has_headings, is_first: Cell::new(true) }
    }

    pub fn begin(&self, operand: &[u8]) -> Result {
        if !self.has_headings {
            return Ok(());
        }
        let gap: &[u8] = if self.is_first.replace(false) { b"" } else { b"\n" };
        self.context.out.write(&[gap, b"==> ", shown_name(operand), b" <==\n"].concat())
    }

    /// Reports a file that fails. It returns the input if it could be opened.
    pub fn visit(
        &self,
        operand: &[u8],
        print: impl FnOnce(&mut Input) -> Result,
    ) -> Result<Option<Input>> {
        let name = || quote::always(shown_name(operand));
        let mut input = match self.context.open_input(operand) {
            Ok(input) => input,
            Err(error) => {
                self.context.report(format_args!("cannot open {} for reading", name()), error)?;
                return Ok(None);
            }
        };
        self.begin(operand)?;
        match print(&mut input) {
            Err(Failure::File(error)) => {
                self.context.report(format_args!("error reading {}", name()), error)?;
            }
            other => other?,
        }
        Ok(Some(input))
    }
}
