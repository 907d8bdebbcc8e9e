//! Buffered output.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write as _};
use std::rc::Rc;

use belay_gate::{Errno, Error, Stream, Task};

use super::ramp::Ramp;
use crate::{Failure, Result};

const CAPACITY: usize = 1 << 15;

/// A buffered writer. Clones share the buffer. Whoever makes one must flush it.
#[derive(Clone)]
pub struct Output(Rc<Inner>);

struct Inner {
    stream: Option<Stream>,
    task: Task,
    buffer: RefCell<Vec<u8>>,
    /// How much is held before it is flushed.
    threshold: Cell<usize>,
    /// A terminal has none, and is flushed at every write.
    ramp: Option<Cell<Ramp>>,
}

impl Output {
    /// With no stream it stands for a closed descriptor.
    pub fn new(stream: Option<Stream>, task: &Task) -> Self {
        let ramp = (!stream.as_ref().is_some_and(Stream::is_terminal)).then(Ramp::new);
        let threshold = ramp.map_or(1, |ramp| ramp.size(CAPACITY)).into();
        let (task, buffer, ramp) = (task.clone(), RefCell::default(), ramp.map(Cell::new));
        Self(Rc::new(Inner { stream, task, buffer, threshold, ramp }))
    }

    pub fn stream(&self) -> Option<&Stream> {
        self.0.stream.as_ref()
    }

    #[inline]
    pub fn write(&self, bytes: &[u8]) -> Result {
        if bytes.len() >= CAPACITY {
            self.flush()?;
            return self.send(bytes);
        }
        self.append(|buffer| buffer.extend_from_slice(bytes))
    }

    /// Writes `bytes` and then `terminator`.
    #[inline]
    pub fn line(&self, bytes: &[u8], terminator: u8) -> Result {
        if bytes.len() >= CAPACITY {
            return self.write(bytes).and_then(|()| self.write(&[terminator]));
        }
        self.append(|buffer| {
            buffer.extend_from_slice(bytes);
            buffer.push(terminator);
        })
    }

    /// Lets `fill` add to the buffer directly, which is the fastest way to write small pieces.
    #[inline]
    pub fn append(&self, fill: impl FnOnce(&mut Vec<u8>)) -> Result {
        let is_full = {
            let mut buffer = self.0.buffer.borrow_mut();
            fill(&mut buffer);
            buffer.len() >= self.0.threshold.get()
        };
        if is_full { self.flush() } else { Ok(()) }
    }

    /// Makes `write!` and `writeln!` work.
    pub fn write_fmt(&self, arguments: fmt::Arguments) -> Result {
        self.append(|buffer| append_formatted(buffer, arguments))
    }

    pub fn flush(&self) -> Result {
        let mut buffer = self.0.buffer.borrow_mut();
        let sent = if buffer.is_empty() { Ok(()) } else { self.send(&buffer) };
        buffer.clear();
        sent
    }

    fn send(&self, bytes: &[u8]) -> Result {
        let stream = self.0.stream.as_ref().ok_or(Failure::Output(Errno::BADF))?;
        if let Some(ramp) = &self.0.ramp {
            ramp.update(|ramp| ramp.after(bytes.len()));
            self.0.threshold.set(ramp.get().size(CAPACITY));
        }
        stream.write_all(bytes, &self.0.task).map_err(|error| match error {
            Error::Stopped(stop) => Failure::Stopped(stop),
            error => Failure::Output(error.errno()),
        })
    }
}

/// `write!` for a byte vector, which cannot fail.
pub fn append_formatted(buffer: &mut Vec<u8>, arguments: fmt::Arguments) {
    struct Bytes<'a>(&'a mut Vec<u8>);
    impl fmt::Write for Bytes<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend_from_slice(text.as_bytes());
            Ok(())
        }
    }
    let _ = Bytes(buffer).write_fmt(arguments);
}
