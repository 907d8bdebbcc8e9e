//! Copying, comparing and recognising the content of files.

use belay_host::{Errno, File, Metadata, Result, Whence};
use twox_hash::XxHash64;

use crate::fault;

/// How much of each end of a file its digest covers.
const SAMPLE: u64 = 256 << 10;
/// How much is copied or compared between two chances to stop.
const STRIDE: u64 = 4 << 20;

/// Called during long work. An error stops it.
pub(crate) type Pulse<'a> = &'a dyn Fn() -> Result<()>;

/// The room that a saved copy of the first `length` bytes takes.
pub(crate) fn cost(metadata: &Metadata, length: u64) -> u64 {
    let allocated = metadata.blocks.saturating_mul(512);
    // Some file systems count no blocks at all.
    if allocated == 0 { length } else { allocated.min(length.next_multiple_of(512)) }
}

/// Recognises the first `length` bytes of a file, at a cost that does not grow with it.
pub(crate) fn digest(file: &File, length: u64) -> Result<u64> {
    let head = length.min(SAMPLE);
    let tail = (length - head).min(SAMPLE);
    let seed = XxHash64::oneshot(length, &read(file, 0, head)?);
    Ok(XxHash64::oneshot(seed, &read(file, length - tail, tail)?))
}

/// Up to `length` bytes from `offset`.
pub(crate) fn read(file: &File, offset: u64, length: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length).map_err(|_| Errno::FBIG)?];
    let mut filled = 0;
    while filled < bytes.len() {
        match file.read_at(&mut bytes[filled..], offset + filled as u64)? {
            0 => bytes.truncate(filled),
            count => filled += count,
        }
    }
    Ok(bytes)
}

pub(crate) fn are_equal(first: &File, second: &File, length: u64) -> Result<bool> {
    for offset in (0..length).step_by(STRIDE as usize) {
        let count = STRIDE.min(length - offset);
        if read(first, offset, count)? != read(second, offset, count)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Copies the first `length` bytes of a newly opened file to an empty one, leaving holes as holes.
pub(crate) fn copy(from: &File, to: &File, length: u64, pulse: Pulse) -> Result<()> {
    fault::point()?;
    let is_sparse = from.at_open().blocks.saturating_mul(512) < length;
    let mut offset = 0;
    while offset < length {
        let mut end = length.min(offset + STRIDE);
        if is_sparse {
            let Some(data) = from.next_data(offset).filter(|data| data.start < length) else {
                break;
            };
            (offset, end) = (data.start, data.end.min(length).min(data.start + STRIDE));
            from.seek(Whence::Start(offset))?;
            to.seek(Whence::Start(offset))?;
        }
        match copy_some(from, to, end - offset)? {
            0 => return Err(Errno::IO),
            count => offset += count as u64,
        }
        if offset < length {
            pulse()?;
        }
    }
    if is_sparse {
        to.set_length(length)?;
    }
    from.copy_attributes_to(to);
    fault::point()
}

/// The kernel shares blocks where it can. It declines between some file systems.
fn copy_some(from: &File, to: &File, most: u64) -> Result<usize> {
    if let Ok(count @ 1..) = from.copy_to(to, most as usize) {
        return Ok(count);
    }
    let mut buffer = vec![0; most.min(SAMPLE) as usize];
    let count = from.try_read(&mut buffer)?;
    let mut rest = &buffer[..count];
    while !rest.is_empty() {
        rest = &rest[to.try_write(rest)?..];
    }
    Ok(count)
}
