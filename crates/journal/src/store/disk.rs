//! What the disk itself can do to the store: lose recent writes in a power cut, and fill up.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use belay_host::storage;

use crate::Journal;

/// A file that holds on to some blocks, so that a full disk still has room for a step's records.
const RESERVE: &str = "reserve";
const RESERVE_SIZE: u64 = 2 << 20;
/// With less than this free, some of the reserve is given back.
const LOW: u64 = 128 << 10;
const FLUSHED: u32 = 0o400;

/// Files and folders that have yet to reach the disk.
#[derive(Default)]
pub struct Flush(Vec<(PathBuf, Option<u32>)>);

impl Flush {
    pub(crate) fn add(&mut self, path: PathBuf) {
        self.0.push((path, None));
    }

    /// For a file in a pool, which is marked once it is safe.
    pub(super) fn add_shared(&mut self, path: PathBuf) {
        self.0.push((path, Some(FLUSHED)));
    }

    pub(crate) fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Waits for the disk. What has been removed meanwhile needs no flushing, and what fails to be
    /// written is found out by its hash.
    pub fn run(mut self) {
        self.0.sort_unstable();
        self.0.dedup();
        // With all the writes under way at once, the waits overlap.
        let files = self.0.iter().filter_map(|(path, _)| File::open(path).ok());
        files.for_each(|file| storage::start_flush(&file));
        for (path, mode) in self.0 {
            if let Ok(file) = File::open(path)
                && let (Ok(()), Some(mode)) = (wait_for_disk(&file), mode)
            {
                let _ = file.set_permissions(Permissions::from_mode(mode));
            }
        }
    }
}

/// This crate's own tests make many thousands of steps, and cut no power.
fn wait_for_disk(file: &File) -> std::io::Result<()> {
    if cfg!(test) { Ok(()) } else { file.sync_all() }
}

pub(super) fn is_flushed(shared: &fs::Metadata) -> bool {
    shared.permissions().mode() & 0o777 == FLUSHED && shared.len() > 0
}

impl Journal {
    pub(crate) fn is_disk_full(&self) -> bool {
        !self.has_room_for(0)
    }

    pub(crate) fn has_room_for(&self, size: u64) -> bool {
        storage::free_space(&self.folder).is_none_or(|free| free >= size + RESERVE_SIZE)
    }

    /// To be called before records are written.
    pub(crate) fn use_reserve_if_full(&self) {
        if storage::free_space(&self.folder).is_some_and(|free| free < LOW) {
            self.use_reserve();
        }
    }

    /// Gives back half, since whatever filled the disk may take that too. Tells whether there was any.
    pub(crate) fn use_reserve(&self) -> bool {
        let Ok(file) = File::options().write(true).open(self.folder.join(RESERVE)) else {
            return false;
        };
        let length = file.metadata().map_or(0, |it| it.len());
        length > 0 && file.set_len(if length > LOW / 4 { length / 2 } else { 0 }).is_ok()
    }

    /// Takes as much as the disk has, up to the usual size. Without one, only a full disk is worse.
    pub(crate) fn renew_reserve(&self) {
        let wanted = RESERVE_SIZE.min(self.budget.max_size / 16);
        if fs::metadata(self.folder.join(RESERVE)).is_ok_and(|it| it.len() >= wanted) {
            return;
        }
        if let Ok(file) = self.open(RESERVE) {
            let mut sizes = (0..6).map(|halvings| wanted >> halvings);
            sizes.any(|size| storage::allocate(&file, size).is_ok());
        }
    }
}
