//! What one tree takes from the file systems that it writes to.
//!
//! The supervisor does not see a `write`. So the tree is charged with each fall in free space, provided
//! that the kernel's counters show it to have written at the time. The run's task keeps the account.

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use belay_gate::{Stop, Task, path};
use belay_host::{DiskSpace, Metadata};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};

use super::super::processes;

/// Small files take more space than was written to them: up to this many times as much is charged.
const OVERHEAD: u64 = 16;

#[derive(Default)]
pub struct Disks(Mutex<Watched>);

#[derive(Default)]
struct Watched {
    disks: Vec<Disk>,
    /// What the tree had written when that was last counted.
    written: u64,
    /// The tree is a whole agent's. Its commands, which are other trees, use up space all day, and
    /// that must not be charged to it.
    is_long_lived: bool,
    was_near_floor: bool,
}

struct Disk {
    device: u64,
    /// Any folder on it. Holding a file instead would keep its space in use once it was removed.
    folder: OwnedFd,
    free: u64,
}

impl Disks {
    /// From now on the tree is charged only with what it writes near the floor.
    pub fn make_long_lived(&self) {
        self.0.lock().is_long_lived = true;
    }

    /// `member` is a file or a folder on that device.
    pub fn add(&self, member: BorrowedFd, device: u64) {
        let disks = &mut self.0.lock().disks;
        if disks.iter().all(|disk| disk.device != device)
            && let Some(DiskSpace { free, .. }) = DiskSpace::of(member)
            && let Some(folder) = nearest_folder(member)
        {
            disks.push(Disk { device, folder, free });
        }
    }

    /// `count_written` gives all the bytes that the tree has written so far.
    pub fn look(&self, count_written: impl Fn() -> u64, task: &Task) -> Result<(), Stop> {
        let Watched { disks, written, is_long_lived, was_near_floor } = &mut *self.0.lock();
        let (mut lately_written, mut is_any_near) = (None, false);
        for disk in disks {
            let Some(space) = DiskSpace::of(&disk.folder) else { continue };
            let fall = std::mem::replace(&mut disk.free, space.free).saturating_sub(space.free);
            // Counting is slow, so it starts only a few looks before the floor would be reached.
            let is_near_floor = space.free.saturating_sub(4 * fall) < task.disk_floor(space);
            let mut charge = fall;
            if fall > 0 && is_near_floor {
                let lately = *lately_written.get_or_insert_with(|| {
                    let now = count_written();
                    // Where the kernel keeps no count, the tree is charged with the whole fall.
                    if now == u64::MAX {
                        now
                    } else {
                        now.saturating_sub(std::mem::replace(written, now))
                    }
                });
                charge = fall.min(lately.saturating_mul(OVERHEAD));
            }
            is_any_near |= is_near_floor && (fall > 0 || *was_near_floor);
            // The first count near the floor includes all that was written since the start, so it
            // is skipped.
            if *is_long_lived && !(is_near_floor && *was_near_floor) {
                charge = 0;
            }
            task.charge_disk(disk.device, space, charge)?;
        }
        *was_near_floor = is_any_near;
        Ok(())
    }
}

/// Charges the run with `bytes` that a program is about to allocate in one call.
pub fn reserve(file: BorrowedFd, bytes: u64, task: &Task) -> Result<(), Stop> {
    let (Some(space), Ok(stat)) = (DiskSpace::of(file), rustix::fs::fstat(file)) else {
        return Ok(());
    };
    let Metadata { id, blocks, .. } = stat.into();
    // The file may hold part of the range already.
    let bytes = bytes.saturating_sub(blocks * 512).min(space.free);
    task.charge_disk(id.device, DiskSpace { free: space.free - bytes, ..space }, bytes)
}

fn nearest_folder(member: BorrowedFd) -> Option<OwnedFd> {
    let open = |path: &[u8]| {
        rustix::fs::open(path, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
            .ok()
    };
    let link = format!("/proc/self/fd/{}", member.as_raw_fd());
    open(link.as_bytes())
        .or_else(|| open(path::parent(rustix::fs::readlink(&link, Vec::new()).ok()?.as_bytes())?))
}

/// The bytes that a live tree has written, to files and to anything else.
pub fn written_by(keeper: i32) -> u64 {
    let members = processes::descendants(&[keeper]).unwrap_or_default();
    let written =
        |process| processes::bytes_written(&processes::read(&format!("/proc/{process}/io")).ok()??);
    let counts = members.into_iter().filter_map(|(process, _)| written(process));
    written(keeper).map_or(u64::MAX, |reaped| reaped + counts.sum::<u64>())
}
