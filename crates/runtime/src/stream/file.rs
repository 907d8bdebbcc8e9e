//! Reads and writes on a host descriptor that wait through the task.

use belay_host::{Errno, File, Readiness, Whence};

use crate::{Result, Stop, Task};

pub(super) fn read(file: &File, buffer: &mut [u8], task: &Task) -> Result<usize> {
    loop {
        match file.try_read(buffer) {
            Err(Errno::AGAIN) => task.wait_for(file, Readiness::Readable, None)?,
            result => return Ok(result?),
        };
    }
}

/// Appends some bytes to `line`, never past `delimiter`.
pub(super) fn read_towards(
    file: &File,
    delimiter: u8,
    limit: usize,
    line: &mut Vec<u8>,
    task: &Task,
) -> Result<usize> {
    let mut buffer = [0; 512];
    // Nothing past the delimiter may be consumed. A file can seek back, but a pipe or a terminal
    // must be read a byte at a time.
    let step = if file.can_block() { 1 } else { limit.min(buffer.len()) };
    let count = read(file, &mut buffer[..step], task)?;
    let wanted = memchr::memchr(delimiter, &buffer[..count]).map_or(count, |at| at + 1);
    if wanted < count {
        file.seek(Whence::Current(wanted as i64 - count as i64))?;
    }
    line.extend_from_slice(&buffer[..wanted]);
    Ok(wanted)
}

pub(super) fn write_all(file: &File, mut bytes: &[u8], task: &Task) -> Result<()> {
    while !bytes.is_empty() {
        match file.try_write(bytes) {
            Ok(count) => {
                bytes = &bytes[count..];
                task.note_written(file, count)?;
            }
            Err(Errno::AGAIN) => drop(task.wait_for(file, Readiness::Writable, None)?),
            Err(Errno::PIPE) => return Err(Stop::BrokenPipe.into()),
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

/// Copies as much as the kernel will. An ordinary copy does the rest, and meets any real error.
pub(super) fn copy_in_kernel(from: &File, to: &File, task: &Task) -> Result<()> {
    const STEP: usize = 8 << 20;
    while from.at_open().is_file()
        && let Ok(count @ 1..) = from.copy_to(to, STEP)
    {
        task.note_written(to, count)?;
        task.check()?;
    }
    Ok(())
}
