//! The positional parameters.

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
    words: Arc<(Vec<Vec<u8>>, Lease)>,
    /// How many `shift` has taken. They stay in `words`, which subshells may share.
    shifted: usize,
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
        Self { words: Arc::new((words.to_vec(), lease)), shifted: 0, are_from_set: false }
    }

    pub fn shift(&mut self, count: usize) {
        self.shifted += count;
    }
}

impl Deref for Arguments {
    type Target = [Vec<u8>];

    fn deref(&self) -> &Self::Target {
        &self.words.0[self.shifted..]
    }
}
