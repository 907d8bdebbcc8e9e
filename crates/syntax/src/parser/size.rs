//! An estimate of the memory that a tree takes, which can be hundreds of times that of its text.

use super::{Parsed, Parser};
use crate::ErrorKind;

/// The most that a tree may take if there is nobody to ask.
const DEFAULT_ROOM: usize = 256 << 20;
/// How much room is asked for at a time.
pub(super) const STEP: usize = 256 << 10;

/// Says whether a tree may take this many bytes.
pub(super) type Keeper<'a> = &'a dyn Fn(usize) -> bool;

// What each costs, with the vectors that hold it and the allocator's share.
pub(super) const COMMAND: usize = 512;
pub(super) const WORD: usize = 256;
pub(super) const PART: usize = 128;

impl<'a> Parser<'a> {
    /// Has a large tree ask, as it grows, whether it may take so many bytes. If it may not, the
    /// command fails as [`ErrorKind::TooLarge`].
    pub fn asking(self, may_take: &'a dyn Fn(usize) -> bool) -> Self {
        Parser { keeper: Some(may_take), ..self }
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
        if self.size + bytes <= self.room {
            return Ok(());
        }
        self.room = self.size + bytes + STEP;
        match self.keeper.map_or(self.room <= DEFAULT_ROOM, |may_take| may_take(self.room)) {
            false => {
                Err(self.error_at(self.position, ErrorKind::TooLarge, "it is too large".into()))
            }
            true => Ok(()),
        }
    }
}
