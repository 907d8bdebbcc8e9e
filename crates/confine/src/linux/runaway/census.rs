//! The processes of a session, and the memory that they hold.
//!
//! Walking procfs takes milliseconds. So it is done only when the totals for the whole machine, which
//! are cheap to read, leave it possible that a limit has been passed.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use belay_gate::{Limit, Stop, Task};
use parking_lot::Mutex;

use super::super::processes::{self, Status};
use super::INTERVAL;

/// Threads are cheaper than processes, and real programs have far more of them.
const THREADS_PER_PROCESS: usize = 8;
/// A machine with less memory than this has a floor that is lower in proportion.
const FULL_SIZE: u64 = 8 << 30;

#[derive(Default)]
pub struct Census {
    /// The keeper of each live tree. A process is the session's if it is beneath one of them.
    pub keepers: Mutex<Vec<i32>>,
    /// The latest count and all that were made since. Some may have ended, so it is an upper bound.
    at_most: AtomicUsize,
    latest: Mutex<Option<Finding>>,
}

/// The result of one walk of procfs, which all the trees of the session share for a while.
#[derive(Clone, Copy)]
struct Finding {
    holds_until: Instant,
    /// The limit that has been passed, and the keeper of the tree that takes the most.
    excess: Option<(Limit, i32)>,
}

impl Census {
    /// Counts a process that is about to be made, and stops the run of `task` if it is one too many.
    pub fn admit_process(&self, task: &Task) -> Result<(), Stop> {
        if self.at_most.fetch_add(1, Relaxed) < task.limit(Limit::Processes) {
            return Ok(());
        }
        let keepers = self.keepers.lock().clone();
        // A count that fails for want of a descriptor is tried again for the next process.
        let Ok(members) = processes::descendants(&keepers) else { return Ok(()) };
        self.at_most.store(members.len() + 1, Relaxed);
        task.within(Limit::Processes, members.len() + 1)
    }

    pub(super) fn limit_passed_by(&self, keeper: i32, task: &Task) -> Option<Limit> {
        let (mut latest, start) = (self.latest.try_lock()?, Instant::now());
        if latest.is_none_or(|finding| finding.holds_until <= start) {
            let excess = self.find_excess(task);
            // Keep the result for ten times as long as it took to find, which bounds the cost.
            let holds_until = start + (INTERVAL / 2).max(start.elapsed() * 10);
            *latest = Some(Finding { holds_until, excess });
        }
        let (limit, culprit) = latest.as_ref()?.excess?;
        (culprit == keeper).then_some(limit)
    }

    fn find_excess(&self, task: &Task) -> Option<(Limit, i32)> {
        let limit = |limit| task.limit(limit) as u64;
        let memory = MachineMemory::read().unwrap_or_default();
        let (memory_limit, most_memory) =
            memory.bound(limit(Limit::ProgramMemory), limit(Limit::FreeMemory));
        let may_be_too_many = machine_threads().is_none_or(|all| all > limit(Limit::Processes));
        if !may_be_too_many && memory.used <= most_memory {
            return None;
        }
        let keepers = self.keepers.lock().clone();
        let trees = processes::descendants_of_each(&keepers).ok()?;
        // The tree that has the most by this measure, if all together have too much.
        let largest = |most: u64, measure: &dyn Fn(i32, &Status) -> u64| {
            let size = |tree: &Vec<(i32, Status)>| tree.iter().map(|it| measure(it.0, &it.1)).sum();
            let sizes: Vec<(u64, i32)> =
                trees.iter().map(size).zip(keepers.iter().copied()).collect();
            let total: u64 = sizes.iter().map(|(size, _)| size).sum();
            sizes.into_iter().max().filter(|_| total > most).map(|(_, keeper)| keeper)
        };
        let weight =
            |_, status: &Status| status.threads.div_ceil(THREADS_PER_PROCESS).max(1) as u64;
        if let Some(keeper) = largest(limit(Limit::Processes), &weight) {
            return Some((Limit::Processes, keeper));
        }
        (memory.used > most_memory).then_some(())?;
        largest(most_memory, &|process, _| memory_with_shared_pages(process))?;
        Some((memory_limit, largest(most_memory, &|process, _| own_share_of_memory(process))?))
    }
}

/// In bytes. Swap counts as memory, apart from `size`.
#[derive(Clone, Copy, Default)]
struct MachineMemory {
    size: u64,
    used: u64,
    free: u64,
}

impl MachineMemory {
    fn read() -> Option<Self> {
        let text = processes::read("/proc/meminfo").ok()??;
        let (size, free) =
            (sum(&text, &["MemTotal:"])?, sum(&text, &["MemAvailable:", "SwapFree:"])?);
        Some(Self { size, free, used: (size + sum(&text, &["SwapTotal:"])?).saturating_sub(free) })
    }

    /// The most memory that programs may hold now, and the limit that sets it. When free memory is
    /// under the floor, they are blamed only if they hold half of the machine's.
    fn bound(self, most: u64, floor: u64) -> (Limit, u64) {
        let floor =
            u128::from(floor) * u128::from(self.size.min(FULL_SIZE)) / u128::from(FULL_SIZE);
        match u128::from(self.free) < floor && self.size / 2 < most {
            true => (Limit::FreeMemory, self.size / 2),
            false => (Limit::ProgramMemory, most),
        }
    }
}

fn machine_threads() -> Option<u64> {
    processes::read("/proc/loadavg").ok()??.split_once('/')?.1.split(' ').next()?.parse().ok()
}

/// Quick, but it counts a page once for each process that shares it. Neither measure counts mapped
/// files, which the kernel can drop.
fn memory_with_shared_pages(process: i32) -> u64 {
    sum_in(process, "status", &["RssAnon:", "RssShmem:", "VmSwap:"]).unwrap_or(0)
}

fn own_share_of_memory(process: i32) -> u64 {
    sum_in(process, "smaps_rollup", &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"])
        .unwrap_or_else(|| memory_with_shared_pages(process))
}

fn sum_in(process: i32, file: &str, labels: &[&str]) -> Option<u64> {
    sum(&processes::read(&format!("/proc/{process}/{file}")).ok()??, labels)
}

/// Adds up amounts that procfs gives in KiB.
fn sum(text: &str, labels: &[&str]) -> Option<u64> {
    labels.iter().map(|label| Some(processes::number_in(text, label, 10)? << 10)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_may_hold_half_of_a_machine_that_is_out_of_memory() {
        let bound = |size: u64, free: u64| {
            let memory = MachineMemory { size: size << 20, free: free << 20, used: 0 };
            memory.bound(64 << 30, 256 << 20)
        };
        assert_eq!(bound(16_384, 300), (Limit::ProgramMemory, 64 << 30));
        assert_eq!(bound(16_384, 200), (Limit::FreeMemory, 8 << 30));
        assert_eq!(bound(1024, 200), (Limit::ProgramMemory, 64 << 30));
        assert_eq!(bound(1024, 20), (Limit::FreeMemory, 512 << 20));
    }
}
