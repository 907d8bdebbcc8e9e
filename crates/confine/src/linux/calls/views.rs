//! Letting programs that check what they have opened read the masked view of a secret file.
//!
//! GNU `cp` compares `stat` of a name with `fstat` of what it opened, and skips a file for which they
//! differ. Supervising every `fstat` would slow all programs. So such a program gets its view under
//! one unusual number, and the filter sends only the calls about that number here.
//!
//! Claude Code compares the name with the descriptor's link in procfs. So in an agent's tree,
//! `readlink` comes here too. Neither answer tells a program more than the name that it gave.

use std::collections::{HashMap, VecDeque};
use std::ffi::{CStr, CString};
use std::os::fd::{AsRawFd, BorrowedFd};

use belay_host::File;
use parking_lot::Mutex;

use super::super::raw::checked;
use super::lending::push_within;
use super::{Call, Reply, Result};

/// Below the usual limit of 1024 on open files.
pub const VIEW_DESCRIPTOR: i32 = 1017;

/// A view's link is read just after it is opened, so few need to be remembered.
const MOST_LATEST: usize = 64;

/// Each view is known by its inode, and stands for a path.
#[derive(Default)]
pub struct Views {
    /// The one that each thread has under [`VIEW_DESCRIPTOR`].
    placed: Mutex<HashMap<i32, (u64, CString)>>,
    /// The latest that an agent's tree was given.
    latest: Mutex<VecDeque<(u64, Vec<u8>)>>,
}

/// Which structure a call fills.
#[derive(Clone, Copy)]
pub enum Status {
    Stat,
    Statx,
}

impl Call<'_> {
    /// Gives a masked view to the program as [`VIEW_DESCRIPTOR`], if it is one that compares
    /// inodes. `None` means that the file is to be handed over in the usual way.
    pub(super) fn place_view(&self, path: &[u8], file: &File, flags: i32) -> Option<Reply> {
        let is_view = file.at_open().is_file() && file.at_open().links == 0;
        if is_view && self.tree.is_agents {
            let view = (file.metadata().ok()?.id.inode, self.caller().real_path(path).ok()?);
            push_within(&self.tree.views.latest, MOST_LATEST, view);
        }
        if !is_view
            || !belay_policy::programs::checks_what_it_opened(&self.target.name())
            || self.target.descriptor(VIEW_DESCRIPTOR).is_ok()
        {
            return None;
        }
        let view = (file.metadata().ok()?.id.inode, CString::new(path).ok()?);
        self.tree.views.placed.lock().insert(self.target.thread, view);
        let closes_on_exec = flags & libc::O_CLOEXEC != 0;
        self.tree.listener.replace(self.notice.id, file, VIEW_DESCRIPTOR, closes_on_exec).ok()?;
        Some(Reply::Number(VIEW_DESCRIPTOR.into()))
    }

    /// Answers with the metadata of the real file, which the program could get by its name anyway.
    pub fn status_of_view(&self, status: Status, flags: u64, address: u64) -> Result {
        let view = self.tree.views.placed.lock().get(&self.target.thread).cloned();
        let is_held = |(inode, _): &(u64, _)| {
            self.target.descriptor(VIEW_DESCRIPTOR).is_ok_and(|it| it.inode == *inode)
        };
        let Some((_, path)) =
            view.filter(|it| flags & libc::AT_EMPTY_PATH as u64 != 0 && is_held(it))
        else {
            return Ok(Reply::Through);
        };
        self.give_status(status, (rustix::fs::CWD, &path), address)
    }

    /// Ends the call with the metadata of what `path` leads to from `folder`.
    pub(super) fn give_status(
        &self,
        status: Status,
        (folder, path): (BorrowedFd, &CStr),
        address: u64,
    ) -> Result {
        let mut buffer = [0_u64; 32];
        let (here, path, filled) = (folder.as_raw_fd(), path.as_ptr(), buffer.as_mut_ptr());
        // SAFETY: the path ends in NUL, and the buffer has the size and alignment of the larger structure.
        let (outcome, length) = unsafe {
            match status {
                Status::Stat => (
                    libc::syscall(libc::SYS_newfstatat, here, path, filled, 0),
                    size_of::<libc::stat>(),
                ),
                Status::Statx => (
                    libc::syscall(libc::SYS_statx, here, path, 0, libc::STATX_BASIC_STATS, filled),
                    size_of_val(&buffer),
                ),
            }
        };
        checked(outcome)?;
        self.write_back(address, &buffer.map(u64::to_ne_bytes).as_flattened()[..length])?;
        Ok(Reply::Done)
    }

    /// `readlink`, which for a view's descriptor gives the path of the real file.
    pub fn link_of_view(&self, link: u64, address: u64, room: i32) -> Result {
        let real = || {
            let has_views = !self.tree.views.latest.lock().is_empty();
            let link = (has_views && room > 0).then(|| self.target.path(link).ok())??;
            let number =
                str::from_utf8(link.strip_prefix(b"/proc/self/fd/")?).ok()?.parse().ok()?;
            // A file on a disk may have the same inode number as a view. Unlike a view, it has a
            // name.
            self.target.named(number).ok()?.is_none().then_some(())?;
            let inode = self.target.descriptor(number).ok()?.inode;
            self.tree.views.latest.lock().iter().find(|it| it.0 == inode).map(|it| it.1.clone())
        };
        let Some(real) = real() else { return Ok(Reply::Through) };
        let length = real.len().min(room as usize);
        self.write_back(address, &real[..length])?;
        Ok(Reply::Number(length as i64))
    }
}
