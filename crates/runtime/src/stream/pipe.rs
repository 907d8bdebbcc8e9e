//! Pipes, heredocs and captures in memory. A pipe moves into the kernel when a program needs it.

use std::collections::VecDeque;
use std::sync::Arc;

use belay_host::{Errno, File, Readiness};

use super::file;
use belay_policy::Limit;

use crate::{Lease, Monitor, Result, Stop, Task};

/// The same as a kernel pipe's, so that a writer blocks, or meets a closed pipe, when it would in
/// bash.
const CAPACITY: usize = 1 << 16;
/// Writes up to this size are not interleaved with others.
const ATOMIC_WRITE: usize = 4096;

struct Pipe {
    bytes: VecDeque<u8>,
    /// Counts the memory of a heredoc or a capture, which [`CAPACITY`] does not bound.
    lease: Lease,
    has_reader: bool,
    has_writer: bool,
    /// Once the pipe has moved into the kernel, those of its ends that are still open. `bytes` is
    /// then empty.
    kernel_reader: Option<Arc<File>>,
    kernel_writer: Option<Arc<File>>,
}

/// The result of a read or a write in memory, or the kernel's pipe to use in its place.
enum Attempt<T> {
    Made(T),
    Moved(Arc<File>),
}

type Shared = Arc<Monitor<Pipe>>;

pub(super) struct Reader(Shared);

pub(super) struct Writer {
    pipe: Shared,
    /// A capture has a limit instead of a capacity.
    is_capture: bool,
}

/// What has been written to a capturing stream.
pub struct Capture(Reader);

fn shared(bytes: Vec<u8>, lease: Lease, has_writer: bool) -> Shared {
    let (bytes, kernel_reader, kernel_writer) = (bytes.into(), None, None);
    Arc::new(Monitor::new(Pipe {
        bytes,
        lease,
        has_reader: true,
        has_writer,
        kernel_reader,
        kernel_writer,
    }))
}

pub(super) fn new() -> (Reader, Writer) {
    let pipe = shared(Vec::new(), Lease::default(), true);
    (Reader(Arc::clone(&pipe)), Writer { pipe, is_capture: false })
}

pub(super) fn filled(bytes: Vec<u8>, lease: Lease) -> Reader {
    Reader(shared(bytes, lease, false))
}

pub(super) fn capture() -> (Writer, Capture) {
    let (reader, mut writer) = new();
    writer.is_capture = true;
    (writer, Capture(reader))
}

impl Pipe {
    fn is_ready(&self) -> bool {
        !self.bytes.is_empty() || !self.has_writer
    }

    fn take_all(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes).into()
    }

    fn move_to_kernel(&mut self) -> Result<()> {
        if self.kernel_reader.is_some() || self.kernel_writer.is_some() {
            return Ok(());
        }
        let (mut reader, writer) = File::pipe()?;
        let held = &*self.bytes.make_contiguous();
        if !held.is_empty() && !writer.fill_pipe(held)? {
            // Only a heredoc can be larger than a pipe, unless the user has run out of pipe memory.
            reader = if self.has_writer { Err(Errno::NOMEM) } else { File::holding(held) }?;
        }
        self.bytes = VecDeque::new();
        self.kernel_reader = self.has_reader.then(|| reader.into());
        self.kernel_writer = self.has_writer.then(|| writer.into());
        Ok(())
    }
}

impl Reader {
    pub(super) fn is_ready(&self) -> bool {
        self.0.read(|pipe| match &pipe.kernel_reader {
            Some(file) => file.is_ready(Readiness::Readable).unwrap_or(true),
            None => pipe.is_ready(),
        })
    }

    pub(super) fn host_file(&self) -> Result<Arc<File>> {
        self.0.update(|pipe| {
            pipe.move_to_kernel()?;
            Ok(pipe.kernel_reader.clone().ok_or(Errno::BADF)?)
        })
    }

    pub(super) fn read(&self, buffer: &mut [u8], task: &Task) -> Result<usize> {
        let attempt = self.take(task, |bytes| {
            let count = bytes.len().min(buffer.len());
            buffer[..count].copy_from_slice(&bytes[..count]);
            count
        });
        match attempt? {
            Attempt::Made(count) => Ok(count),
            Attempt::Moved(file) => file::read(&file, buffer, task),
        }
    }

    pub(super) fn read_towards(
        &self,
        delimiter: u8,
        limit: usize,
        line: &mut Vec<u8>,
        task: &Task,
    ) -> Result<usize> {
        let attempt = self.take(task, |bytes| {
            let bytes = &bytes[..bytes.len().min(limit)];
            let count = memchr::memchr(delimiter, bytes).map_or(bytes.len(), |at| at + 1);
            line.extend_from_slice(&bytes[..count]);
            count
        });
        match attempt? {
            Attempt::Made(count) => Ok(count),
            Attempt::Moved(file) => file::read_towards(&file, delimiter, limit, line, task),
        }
    }

    /// Waits for bytes or the end, and removes as many as `consume` says it has used.
    fn take(&self, task: &Task, mut consume: impl FnMut(&[u8]) -> usize) -> Result<Attempt<usize>> {
        let attempt = |pipe: &mut Pipe| match &pipe.kernel_reader {
            Some(file) => Some(Attempt::Moved(Arc::clone(file))),
            None => pipe.is_ready().then(|| {
                let count = consume(pipe.bytes.as_slices().0);
                pipe.bytes.drain(..count);
                Attempt::Made(count)
            }),
        };
        Ok(self.0.wait(task, attempt)?)
    }
}

impl Writer {
    pub(super) fn has_lost_reader(&self) -> bool {
        self.pipe.read(|pipe| {
            pipe.kernel_writer.as_deref().map_or(!pipe.has_reader, File::has_lost_reader)
        })
    }

    pub(super) fn host_file(&self) -> Result<Option<Arc<File>>> {
        if self.is_capture {
            return Ok(None);
        }
        self.pipe.update(|pipe| pipe.move_to_kernel().map(|()| pipe.kernel_writer.clone()))
    }

    pub(super) fn write_all(&self, mut bytes: &[u8], task: &Task) -> Result<()> {
        while !bytes.is_empty() {
            let attempt = |pipe: &mut Pipe| match &pipe.kernel_writer {
                Some(file) => Some(Attempt::Moved(Arc::clone(file))),
                None => self.try_write(pipe, bytes, task).map(Attempt::Made),
            };
            match self.pipe.wait(task, attempt)? {
                Attempt::Made(count) => bytes = &bytes[count?..],
                Attempt::Moved(file) => return file::write_all(&file, bytes, task),
            }
        }
        Ok(())
    }

    fn try_write(&self, pipe: &mut Pipe, bytes: &[u8], task: &Task) -> Option<Result<usize>> {
        if !pipe.has_reader {
            return Some(Err(Stop::BrokenPipe.into()));
        }
        let mut count = bytes.len();
        if self.is_capture {
            let size = pipe.bytes.len() + count;
            let room =
                task.within(Limit::ValueSize, size).and_then(|()| pipe.lease.cover(size, task));
            if let Err(stop) = room {
                return Some(Err(stop.into()));
            }
        } else {
            count = count.min(CAPACITY - pipe.bytes.len());
            if count > ATOMIC_WRITE {
                // More is likely to follow, and growing by steps would touch twice the pages.
                pipe.bytes.reserve_exact(CAPACITY - pipe.bytes.len());
            }
        }
        (count >= bytes.len().min(ATOMIC_WRITE)).then(|| {
            pipe.bytes.extend(&bytes[..count]);
            Ok(count)
        })
    }
}

impl Capture {
    /// Waits until every clone of the stream has been dropped, as `$(…)` does.
    pub fn finish(self, task: &Task) -> std::result::Result<Vec<u8>, Stop> {
        self.0.0.wait(task, |pipe| (!pipe.has_writer).then(|| pipe.take_all()))
    }

    /// What has been written so far, which is then forgotten.
    pub fn take(&self) -> Vec<u8> {
        self.0.0.update(Pipe::take_all)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.0.update(|pipe| (pipe.has_reader, pipe.kernel_reader) = (false, None));
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.pipe.update(|pipe| (pipe.has_writer, pipe.kernel_writer) = (false, None));
    }
}
