//! Buffered input, by chunk, by line or by block of whole lines.

use belay_gate::{FileKind, Lease, Limit, Stream, Task, Whence};

use super::output::Output;
use super::ramp::Ramp;
use crate::Result;

const LARGEST_READ: usize = 1 << 17;
const SMALLEST_READ: usize = 1 << 12;

pub struct Input {
    stream: Stream,
    task: Task,
    /// Flushed before waiting for input, so that a slow pipeline shows what it has.
    tied: Option<Output>,
    buffer: Vec<u8>,
    lease: Lease,
    ramp: Ramp,
    start: usize,
    end: usize,
    has_ended: bool,
}

impl Input {
    pub fn new(stream: Stream, task: &Task) -> Self {
        let (task, buffer, lease, ramp) = (task.clone(), Vec::new(), Lease::default(), Ramp::new());
        Self { stream, task, tied: None, buffer, lease, ramp, start: 0, end: 0, has_ended: false }
    }

    pub fn tied_to(self, output: &Output) -> Self {
        Self { tied: Some(output.clone()), ..self }
    }

    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The unconsumed bytes, read first if there are none. Empty at the end.
    pub fn peek(&mut self) -> Result<&[u8]> {
        if self.start == self.end {
            self.read_more()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    pub fn consume(&mut self, count: usize) {
        self.start = self.end.min(self.start + count);
    }

    /// The next bytes, however many are at hand.
    pub fn chunk(&mut self) -> Result<Option<&[u8]>> {
        let count = self.peek()?.len();
        Ok(self.take(count))
    }

    /// The next line with its delimiter, which the last may lack.
    #[inline]
    pub fn line(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        self.through(|bytes| memchr::memchr(delimiter, bytes))
    }

    /// As many whole lines as are at hand, for searching many at once.
    pub fn lines(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        self.through(|bytes| memchr::memrchr(delimiter, bytes))
    }

    /// Everything that is left.
    pub fn rest(&mut self) -> Result<&[u8]> {
        while self.read_more()? > 0 {}
        Ok(self.take(self.end - self.start).unwrap_or_default())
    }

    /// Returns unconsumed bytes to a seekable file, for whoever reads the descriptor next.
    pub fn give_back(&mut self) {
        let unread = (self.end - self.start) as i64;
        if self.stream.kind() == FileKind::File
            && self.stream.seek(Whence::Current(-unread)).is_ok()
        {
            self.reset();
        }
    }

    /// Forgets what is buffered and that the end was seen, as after a seek or for `tail -f`.
    pub fn reset(&mut self) {
        (self.start, self.end, self.has_ended) = (0, 0, false);
    }

    #[inline]
    fn through(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<&[u8]>> {
        let mut searched = 0;
        loop {
            if let Some(at) = find(&self.buffer[self.start + searched..self.end]) {
                return Ok(self.take(searched + at + 1));
            }
            searched = self.end - self.start;
            self.task.within(Limit::LineLength, searched)?;
            if self.read_more()? == 0 {
                return Ok(self.take(searched));
            }
        }
    }

    #[inline]
    fn take(&mut self, count: usize) -> Option<&[u8]> {
        self.start += count;
        (count > 0).then(|| &self.buffer[self.start - count..self.start])
    }

    fn read_more(&mut self) -> Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        self.make_room()?;
        if let Some(output) = &self.tied
            && !self.stream.is_ready()
        {
            output.flush()?;
        }
        let window = self.buffer.len().min(self.end + LARGEST_READ);
        let count = self.stream.read(&mut self.buffer[self.end..window], &self.task)?;
        self.end += count;
        self.ramp = self.ramp.after(count);
        self.has_ended = count == 0;
        Ok(count)
    }

    fn make_room(&mut self) -> Result {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let usual = self.ramp.size(LARGEST_READ);
        if self.buffer.len() < usual.max(self.end + SMALLEST_READ) {
            self.buffer.resize(usual.max(self.end + self.end.min(LARGEST_READ)), 0);
        }
        Ok(self.lease.cover(self.buffer.len(), &self.task)?)
    }
}

/// A line without its delimiter.
#[inline]
pub fn chomp(line: &[u8], delimiter: u8) -> &[u8] {
    line.strip_suffix(&[delimiter]).unwrap_or(line)
}
