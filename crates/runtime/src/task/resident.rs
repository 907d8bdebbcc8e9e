//! Checks the size of the whole process now and then, in order to catch memory that no lease
//! counts.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use belay_host::system::{coarse_ticks, resident_memory};
use belay_policy::Limit;

use super::Task;
use crate::Stop;

/// In nanoseconds. Most runs are over before the first look.
const INTERVAL: u64 = 10_000_000;
/// The process may have been large before the run began. So a run is stopped only if it has grown
/// by this much since.
const GROWTH: usize = 32 << 20;

pub(super) struct ProcessWatch {
    due: AtomicU64,
    first_size: OnceLock<usize>,
}

impl ProcessWatch {
    pub(super) fn new(is_on: bool) -> Self {
        let due = if is_on { coarse_ticks() + INTERVAL } else { u64::MAX };
        Self { due: AtomicU64::new(due), first_size: OnceLock::new() }
    }

    #[inline]
    pub(super) fn check(&self, now: u64, task: &Task) -> Result<(), Stop> {
        if now < self.due.load(Relaxed) { Ok(()) } else { self.look(now, task) }
    }

    #[cold]
    fn look(&self, now: u64, task: &Task) -> Result<(), Stop> {
        self.due.store(now + INTERVAL, Relaxed);
        let Some(size) = resident_memory() else { return Ok(()) };
        let limit = task.limit(Limit::Memory);
        let has_grown = size > *self.first_size.get_or_init(|| size) + GROWTH;
        match has_grown && size > limit.saturating_add(limit / 2) {
            true => Err(task.exceed(Limit::Memory)),
            false => Ok(()),
        }
    }
}
