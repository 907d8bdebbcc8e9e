//! Where formatted text goes.

use belay_gate::Task;

use crate::support::output::Output;
use crate::{Failure, Result};

/// The most that formatting makes of one text in memory, whatever widths it is given.
const MAX_TEXT: usize = 128 << 20;

pub trait Sink {
    fn put(&mut self, bytes: &[u8]) -> Result;

    /// Writes in small pieces, so that a huge width streams and can be cancelled.
    fn repeat(&mut self, byte: u8, mut count: usize) -> Result {
        while count > 0 {
            let piece = count.min(256);
            self.put(&[byte; 256][..piece])?;
            count -= piece;
        }
        Ok(())
    }
}

impl Sink for &Output {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result {
        self.write(bytes)
    }
}

/// It fails only when the text would grow past `MAX_TEXT`.
impl Sink for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result {
        if self.len() + bytes.len() > MAX_TEXT {
            return Err(Failure::fatal("formatted text is too long"));
        }
        self.extend_from_slice(bytes);
        Ok(())
    }
}

/// A text in memory that is made from a format of any length, and so must be stoppable.
pub(crate) struct Watched<'a>(pub &'a mut Vec<u8>, pub &'a Task);

impl Sink for Watched<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result {
        self.1.check()?;
        self.0.put(bytes)
    }
}

/// The digits of `value`, written at the end of `room`.
#[inline]
pub fn decimal_digits(mut value: u64, room: &mut [u8; 20]) -> &[u8] {
    let mut start = room.len();
    loop {
        start -= 1;
        room[start] = b'0' + (value % 10) as u8;
        value /= 10;
        if value == 0 {
            return &room[start..];
        }
    }
}
