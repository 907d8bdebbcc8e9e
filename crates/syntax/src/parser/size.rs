//! An estimate of the memory that a tree takes, which can be hundreds of times that of its text.

use std::sync::Arc;

use super::{Parsed, Parser};
use crate::ErrorKind;
use crate::tree::{Footprint, Parameter};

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
pub(super) const PARAMETER: usize = size_of::<Parameter>();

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

    /// Parses a node, and says how much it takes.
    pub(super) fn measured<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<(T, Footprint)> {
        let (size, start) = (self.size, self.position);
        let earlier = self.pending_documents.last().cloned();
        let node = parse(self)?;
        let is_own = |it: &&Arc<_>| earlier.as_ref().is_none_or(|other| !Arc::ptr_eq(it, other));
        let late_documents = self.pending_documents.iter().rev().take_while(is_own).cloned();
        // The text stands for the names and spellings that no word has counted.
        let bytes = self.size - size + self.position - start;
        Ok((node, Footprint { bytes, late_documents: late_documents.collect() }))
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
        self.ask_keeper()
    }

    /// The keeper may also say no because the time is up.
    pub(super) fn ask_keeper(&mut self) -> Parsed<()> {
        if self.keeper.map_or(self.room <= DEFAULT_ROOM, |may_take| may_take(self.room)) {
            return Ok(());
        }
        Err(self.error_at(self.position, ErrorKind::TooLarge, "it is too large".into()))
    }
}
