//! The floor of free disk space, beneath which a run may not go on writing.
//!
//! Others use the disk too, and it may be under the floor before a run begins. So every run may write
//! a little, and it is stopped only by a write of its own: reading and removing always work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use belay_host::{DiskSpace, File};
use belay_policy::Limit;
use parking_lot::Mutex;

use super::Task;
use crate::Stop;

/// What a run may always write to a file system, unless that is more than half of what is free.
const ALLOWANCE: u64 = 64 << 20;
/// A smaller file system than this has a floor that is smaller in proportion.
const FULL_SIZE: u64 = 10 << 30;
/// How much belay itself writes between looks at the free space.
const STRETCH: u64 = 2 << 20;
/// The least that a write counts as, since a new file takes a whole block.
const BLOCK: u64 = 4 << 10;

#[derive(Default)]
pub(super) struct Disks {
    unchecked: AtomicU64,
    used: Mutex<Vec<Usage>>,
}

/// What one run has done to one file system.
struct Usage {
    device: u64,
    /// The most free space that the run has seen. It is not blamed for more than has gone since.
    most_free: u64,
    charged: u64,
}

impl Task {
    /// The free space to keep on this file system.
    pub fn disk_floor(&self, space: DiskSpace) -> u64 {
        let floor = self.limit(Limit::FreeDisk) as u128;
        (floor * u128::from(space.size.min(FULL_SIZE)) / u128::from(FULL_SIZE)) as u64
    }

    /// Counts `bytes` that the run has written, after which the file system has `space`. It stops
    /// the run if that is under the floor, and the run has used up its allowance.
    pub fn charge_disk(&self, device: u64, space: DiskSpace, bytes: u64) -> Result<(), Stop> {
        let mut all = self.scope.run.disks.used.lock();
        let index = all.iter().position(|usage| usage.device == device).unwrap_or_else(|| {
            all.push(Usage { device, most_free: space.free.saturating_add(bytes), charged: 0 });
            all.len() - 1
        });
        let usage = &mut all[index];
        usage.most_free = usage.most_free.max(space.free);
        usage.charged = usage.charged.saturating_add(bytes);
        let taken = usage.charged.min(usage.most_free - space.free);
        let is_past_allowance = taken > ALLOWANCE.min(usage.most_free / 2);
        match bytes > 0 && is_past_allowance && space.free < self.disk_floor(space) {
            true => Err(self.exceed(Limit::FreeDisk)),
            false => Ok(()),
        }
    }

    /// Counts a write that belay itself has made.
    #[inline]
    pub(crate) fn note_written(&self, file: &File, bytes: usize) -> Result<(), Stop> {
        let (unchecked, bytes) = (&self.scope.run.disks.unchecked, BLOCK.max(bytes as u64));
        if !file.at_open().is_file() || unchecked.fetch_add(bytes, Relaxed) + bytes < STRETCH {
            return Ok(());
        }
        let bytes = unchecked.swap(0, Relaxed);
        let space = DiskSpace::of(file);
        space.map_or(Ok(()), |space| self.charge_disk(file.at_open().id.device, space, bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many MiB a run writes, one at a time, before the default floor of 512 MiB stops it.
    fn written_until_stopped(size: u64, free: u64) -> Option<u64> {
        let task = Task::new(None);
        let space = |written| DiskSpace { size: size << 20, free: (free - written) << 20 };
        (1..=free).find(|&written| task.charge_disk(1, space(written), 1 << 20).is_err())
    }

    #[test]
    fn a_run_stops_at_the_floor_but_may_always_write_a_little() {
        assert_eq!(written_until_stopped(100_000, 2000), Some(2000 - 511));
        assert_eq!(written_until_stopped(100_000, 300), Some(65));
        assert_eq!(written_until_stopped(100_000, 20), Some(11));
        assert_eq!(written_until_stopped(200, 200), Some(191));
    }

    #[test]
    fn a_run_is_not_blamed_for_what_others_write() {
        let task = Task::new(None);
        for free in [2000 << 20, 400 << 20, 1 << 20] {
            assert_eq!(task.charge_disk(1, DiskSpace { size: 100 << 30, free }, 1 << 20), Ok(()));
        }
    }
}
