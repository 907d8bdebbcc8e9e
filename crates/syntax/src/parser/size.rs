//! An estimate of the memory that a tree takes, which can be hundreds of times that of its text.

use super::{Parsed, Parser};
use crate::ErrorKind;

/// The most that a tree may take, unless the parser is told otherwise.
pub(super) const DEFAULT_ROOM: usize = 512 << 20;

// What each costs, with the vectors that hold it and the allocator's share.
pub(super) const COMMAND: usize = 512;
pub(super) const WORD: usize = 256;
pub(super) const PART: usize = 128;

impl Parser<'_> {
    /// Makes a command whose tree would take more than `bytes` fail as [`ErrorKind::TooLarge`].
    pub fn set_room(&mut self, bytes: usize) {
        self.room = bytes;
    }

    /// Roughly the memory that the latest command takes, with what aliases have added to the input.
    pub fn size(&self) -> usize {
        self.size
    }

    pub(super) fn grow(&mut self, bytes: usize) -> Parsed<()> {
        self.size += bytes;
        self.check_room(0)
    }

    /// Fails unless `bytes` more would fit.
    pub(super) fn check_room(&mut self, bytes: usize) -> Parsed<()> {
        match self.size + bytes > self.room {
            true => {
                Err(self.error_at(self.position, ErrorKind::TooLarge, "it is too large".into()))
            }
            false => Ok(()),
        }
    }
}
