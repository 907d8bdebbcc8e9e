//! Selects the lines of one input, with their context, searching a buffer at a time.

use std::ops::Range;

use belay_gate::{Lease, Limit, Stream, Task};
use memchr::{memchr, memchr_iter, memrchr};

use crate::Result;
use crate::format::decimal_digits;

/// The first read from a pipe, which seldom holds much.
const SMALL_READ: usize = 4 << 10;

#[derive(Clone, Copy)]
pub(in crate::search) struct Selection {
    pub line_end: u8,
    pub invert: bool,
    pub before: u64,
    pub after: u64,
    pub max_count: u64,
    pub counts_lines: bool,
    /// How much of a file is read at once, and so judged as text or binary at once.
    pub read_size: usize,
    /// Read everything before searching.
    pub whole: bool,
}

/// A selected line, several if a match spans them, or a line of context.
pub(in crate::search) struct Line<'a> {
    /// The buffer, from the start of a line.
    pub around: &'a [u8],
    /// Where it lies in `around`, without its terminator.
    pub range: Range<usize>,
    pub number: u64,
    pub offset: u64,
    pub is_selected: bool,
    /// It follows a gap in the output of this input.
    pub follows_gap: bool,
}

impl<'a> Line<'a> {
    pub fn text(&self) -> &'a [u8] {
        &self.around[self.range.clone()]
    }
}

/// What a tool does with an input. Returning false ends the search of it.
pub(in crate::search) trait Listener {
    /// Sees, and may change, bytes that have just been read from `offset`.
    fn inspect(&mut self, fresh: &mut [u8], offset: u64) -> bool;

    /// The next matching lines of `block`, without the last terminator. `from` starts a line.
    fn find(&mut self, block: &[u8], from: usize) -> Result<Option<Range<usize>>>;

    fn line(&mut self, line: &Line) -> Result<bool>;

    /// The next read may have to wait.
    fn before_waiting(&mut self) -> Result;
}

/// Searches `stream`, and returns how many bytes were read past the last selected line.
pub(in crate::search) fn scan(
    stream: &Stream,
    task: &Task,
    buffer: &mut Vec<u8>,
    selection: Selection,
    listener: &mut impl Listener,
) -> Result<u64> {
    let size =
        stream.metadata_at_open().filter(|file| file.is_file()).map(|file| file.size as usize);
    let mut wanted =
        size.map_or(0, |size| size.saturating_add(1)).clamp(SMALL_READ, selection.read_size);
    let mut scanner = Scanner::new(selection, listener, task);
    let (mut filled, mut lease) = (0, Lease::default());
    loop {
        lease.cover(filled, task)?;
        if !selection.whole && selection.before == 0 {
            task.within(Limit::LineLength, filled)?;
        }
        if buffer.len() < filled + wanted {
            buffer.resize(filled + wanted, 0);
        }
        let count = stream.read(&mut buffer[filled..filled + wanted], task)?;
        let fresh = &mut buffer[filled..filled + count];
        if !scanner.listener.inspect(fresh, scanner.base + filled as u64) {
            return Ok(0);
        }
        // A short read that reaches a file's known size needs no further read to prove the end.
        let is_last =
            count == 0 || count < wanted && size == Some(scanner.base as usize + filled + count);
        let end = match memrchr(selection.line_end, fresh) {
            _ if is_last => Some(filled + count),
            last => last.filter(|_| !selection.whole).map(|last| filled + last + 1),
        };
        filled += count;
        if count == wanted {
            wanted = selection.read_size;
        }
        let Some(end) = end else { continue };
        if !scanner.block(&buffer[..end])? || is_last {
            return Ok((scanner.base + filled as u64).saturating_sub(scanner.selected_to));
        }
        let spent = scanner.roll(&buffer[..end])?;
        if spent > 0 {
            buffer.copy_within(spent..filled, 0);
            filled -= spent;
        }
        if size.is_none() {
            scanner.listener.before_waiting()?;
        }
    }
}

/// Offsets of type `usize` are into the buffer, and those of type `u64` into the input.
struct Scanner<'a, L> {
    selection: Selection,
    listener: &'a mut L,
    task: &'a Task,
    /// Where the buffer starts.
    base: u64,
    searched: usize,
    /// The number of the line that starts at `counted`.
    number: u64,
    counted: usize,
    shown_to: Option<u64>,
    selected_to: u64,
    selected: u64,
    after_left: u64,
    /// The buffer is rolled once it is this long.
    next_roll: usize,
}

impl<'a, L: Listener> Scanner<'a, L> {
    fn new(selection: Selection, listener: &'a mut L, task: &'a Task) -> Self {
        Self {
            selection,
            listener,
            task,
            base: 0,
            searched: 0,
            number: 1,
            counted: 0,
            shown_to: None,
            selected_to: 0,
            selected: 0,
            after_left: 0,
            next_roll: 0,
        }
    }

    fn is_satisfied(&self) -> bool {
        self.selected >= self.selection.max_count
    }

    /// Returns whether to read on.
    fn block(&mut self, block: &[u8]) -> Result<bool> {
        while self.searched < block.len() && !self.is_satisfied() {
            self.task.check()?;
            let (from, found) = (self.searched, self.listener.find(block, self.searched)?);
            self.searched =
                found.as_ref().map_or(block.len(), |found| block.len().min(found.end + 1));
            if self.selection.invert {
                let (mut start, end) = (from, found.map_or(block.len(), |found| found.start));
                while start < end && !self.is_satisfied() {
                    let line = self.line_from(block, start);
                    start = line.end + 1;
                    if !self.select(block, line)? {
                        return Ok(false);
                    }
                }
            } else if let Some(found) = found
                && !self.select(block, found)?
            {
                return Ok(false);
            }
        }
        Ok(self.show_after(block, block.len())? && (!self.is_satisfied() || self.after_left > 0))
    }

    fn line_from(&self, block: &[u8], start: usize) -> Range<usize> {
        start
            ..memchr(self.selection.line_end, &block[start..])
                .map_or(block.len(), |length| start + length)
    }

    fn first_unshown(&self) -> usize {
        self.shown_to.unwrap_or(0).saturating_sub(self.base) as usize
    }

    /// Where the context before the line at `start` begins.
    fn context_start(&self, block: &[u8], mut start: usize) -> Result<usize> {
        let (floor, mut left) = (self.first_unshown(), self.selection.before);
        while left > 0 && start > floor {
            start = memrchr(self.selection.line_end, &block[..start - 1]).map_or(0, |end| end + 1);
            left -= 1;
            if left % 4096 == 0 {
                self.task.check()?;
            }
        }
        Ok(start)
    }

    fn select(&mut self, block: &[u8], line: Range<usize>) -> Result<bool> {
        if !self.show_after(block, line.start)? {
            return Ok(false);
        }
        let mut start = self.context_start(block, line.start)?;
        while start < line.start {
            let context = self.line_from(block, start);
            start = context.end + 1;
            if !self.show(block, context, false)? {
                return Ok(false);
            }
        }
        self.selected += 1;
        self.selected_to = self.base + line.end as u64 + 1;
        self.after_left = self.selection.after;
        self.show(block, line, true)
    }

    fn show_after(&mut self, block: &[u8], limit: usize) -> Result<bool> {
        while self.after_left > 0 && self.first_unshown() < limit {
            self.after_left -= 1;
            if !self.show(block, self.line_from(block, self.first_unshown()), false)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn show(&mut self, around: &[u8], range: Range<usize>, is_selected: bool) -> Result<bool> {
        self.count_to(around, range.start);
        let offset = self.base + range.start as u64;
        let shown_to = self.shown_to.replace(self.base + range.end as u64 + 1);
        let follows_gap = shown_to.is_some_and(|shown_to| shown_to != offset);
        self.listener.line(&Line {
            around,
            range,
            number: self.number,
            offset,
            is_selected,
            follows_gap,
        })
    }

    fn count_to(&mut self, block: &[u8], at: usize) {
        if self.selection.counts_lines {
            self.number +=
                memchr_iter(self.selection.line_end, &block[self.counted..at]).count() as u64;
        }
        self.counted = at;
    }

    /// Lets go of the start of `block`, keeping what may yet be context. Returns how much went.
    fn roll(&mut self, block: &[u8]) -> Result<usize> {
        // Going over a long context after every read would take quadratic time.
        if block.len() < self.next_roll && self.first_unshown() < block.len() {
            return Ok(0);
        }
        let spent = self.context_start(block, block.len())?;
        self.next_roll = (block.len() - spent) / 4 * 5;
        self.count_to(block, spent);
        self.base += spent as u64;
        (self.searched, self.counted) = (block.len() - spent, 0);
        Ok(spent)
    }
}

/// Appends `number` in decimal, right-aligned to `width`.
pub(in crate::search) fn append_number(into: &mut Vec<u8>, number: u64, width: usize) {
    let mut room = [0; 20];
    let digits = decimal_digits(number, &mut room);
    into.resize(into.len() + width.saturating_sub(digits.len()), b' ');
    into.extend_from_slice(digits);
}
