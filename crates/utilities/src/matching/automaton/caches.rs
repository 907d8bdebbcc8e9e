//! The states that the library remembers from one search to the next, as the session's memory.

use belay_gate::{Lease, Stop, Task};
use regex_automata::meta;
use regex_automata::util::pool::Pool;

/// How many bytes are searched between two looks at a cache's size.
const STRETCH: usize = 256;
const SMALLEST: usize = 2 << 20;
const LARGEST: usize = 32 << 20;

/// How much a lazy automaton may remember. One that must keep forgetting is many times slower.
pub(super) fn capacity(weight: usize) -> usize {
    (256 * weight).clamp(SMALLEST, LARGEST)
}

/// One for each thread that searches at the same time.
#[derive(Debug)]
pub(super) struct Caches {
    pool: Pool<Counted, Box<dyn Fn() -> Counted + Send + Sync>>,
    /// This much of each is left out of the count, while its pattern may be kept for later runs.
    pub free_bytes: usize,
}

#[derive(Debug)]
struct Counted {
    cache: meta::Cache,
    lease: Lease,
    searched: usize,
}

impl Caches {
    pub fn of(regex: &meta::Regex) -> Self {
        let regex = regex.clone();
        let create =
            move || Counted { cache: regex.create_cache(), lease: Lease::default(), searched: 0 };
        Self { pool: Pool::new(Box::new(create)), free_bytes: 3 * SMALLEST }
    }

    /// Runs a search of `length` bytes.
    #[inline]
    pub fn lend<T>(
        &self,
        length: usize,
        task: &Task,
        search: impl FnOnce(&mut meta::Cache) -> T,
    ) -> Result<T, Stop> {
        let Counted { cache, lease, searched } = &mut *self.pool.get();
        let found = search(cache);
        *searched += length;
        if *searched >= STRETCH {
            *searched = 0;
            lease.cover(cache.memory_usage().saturating_sub(self.free_bytes), task)?;
        }
        Ok(found)
    }
}
