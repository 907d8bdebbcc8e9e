//! The positional parameters.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use belay_gate::{Lease, Stop, Task};

/// Roughly the memory that a word takes beside its text, counting the allocator's share.
pub(crate) const WORD_SIZE: usize = 48;

pub(crate) fn size_of_words(words: &[Vec<u8>]) -> usize {
    words.iter().map(|word| WORD_SIZE + word.len()).sum()
}

#[derive(Clone, Default)]
pub(crate) struct Arguments {
    words: Arc<(VecDeque<Vec<u8>>, Lease)>,
    /// Such arguments outlast the sourced file that set them.
    pub are_from_set: bool,
}

impl Arguments {
    pub fn new(words: &[Vec<u8>], task: &Task) -> Result<Self, Stop> {
        let lease = task.hold(size_of_words(words))?;
        Ok(Self::holding(words, lease))
    }

    /// Those that the embedding code gave, which do not count as the script's memory.
    pub fn given(words: &[Vec<u8>]) -> Self {
        Self::holding(words, Lease::default())
    }

    fn holding(words: &[Vec<u8>], lease: Lease) -> Self {
        Self { words: Arc::new((words.iter().cloned().collect(), lease)), are_from_set: false }
    }

    pub fn shift(&mut self, count: usize) {
        Arc::make_mut(&mut self.words).0.drain(..count);
    }
}

impl Deref for Arguments {
    type Target = VecDeque<Vec<u8>>;

    fn deref(&self) -> &Self::Target {
        &self.words.0
    }
}
