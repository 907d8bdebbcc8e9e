//! What the undo store asks of a file system: who else has a file open, room, and flushing.

use std::os::fd::AsFd;
use std::path::Path;

use crate::{File, Result};

impl File {
    /// Whether anyone can still write to this file through a descriptor or a mapping. It must be
    /// open for reading only. There is no answer for another user's file, nor on some file systems.
    pub fn has_writer(&self) -> Option<bool> {
        current::is_lease_refused(self, false)
    }

    /// As [`File::has_writer`], but a reader counts too.
    pub fn is_open_elsewhere(&self) -> Option<bool> {
        current::is_lease_refused(self, true)
    }

    /// Whether it lies in tmpfs, where a write through a mapping need not move any of its times.
    pub fn is_in_memory(&self) -> bool {
        current::is_in_memory(self)
    }

    /// Waits until the content is on the disk.
    pub fn flush(&self) -> Result<()> {
        rustix::fs::fsync(self)
    }

    /// The names and values of the extended attributes.
    pub fn attributes(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        use rustix::fs::{fgetxattr, flistxattr};
        let Ok(length @ 1..) = flistxattr(self, &mut [0u8; 0]) else { return Vec::new() };
        let (mut names, mut value) = (vec![0u8; length], vec![0u8; 1 << 16]);
        let length = flistxattr(self, &mut names[..]).unwrap_or(0);
        let names = names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty());
        let with_value = |name: &[u8]| {
            let length = fgetxattr(self, name, &mut value[..]).ok()?;
            Some((name.to_vec(), value[..length].to_vec()))
        };
        names.filter_map(with_value).collect()
    }

    pub fn set_attribute(&self, name: &[u8], value: &[u8]) -> Result<()> {
        rustix::fs::fsetxattr(self, name, value, rustix::fs::XattrFlags::empty())
    }
}

/// Has the kernel begin to write a file out, so that flushing many files waits only once.
pub fn start_flush(file: impl AsFd) {
    current::start_flush(file.as_fd());
}

/// Takes the blocks for the first `length` bytes of a file, without writing them.
pub fn allocate(file: impl AsFd, length: u64) -> Result<()> {
    rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, length)
}

/// The bytes that a user who is not root can still write to the file system that holds `path`.
pub fn free_space(path: &Path) -> Option<u64> {
    let found = rustix::fs::statvfs(path).ok().filter(|it| it.f_blocks > 0)?;
    Some(found.f_bavail.saturating_mul(found.f_frsize))
}

/// When the machine was started, in seconds since 1970.
pub fn boot_time() -> Option<i64> {
    Some(crate::system::now().seconds - current::uptime()?)
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "rustix has neither leases nor sync_file_range")]
mod current {
    use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

    use crate::{Errno, File, errno_of};

    /// The same on every architecture that belay runs on. The libc crate lacks it.
    const F_SETSIG: libc::c_int = 10;

    /// Takes a lease and gives it up at once. The kernel grants one only if nobody else has the
    /// file open in a conflicting way, so a refusal shows that somebody has.
    pub fn is_lease_refused(file: &File, is_exclusive: bool) -> Option<bool> {
        let control = |command, argument: libc::c_int| {
            // SAFETY: the descriptor is open, and these commands take only a number.
            match unsafe { libc::fcntl(file.as_fd().as_raw_fd(), command, argument) } {
                0 => Ok(()),
                _ => Err(errno_of(&std::io::Error::last_os_error())),
            }
        };
        // If anyone opens the file during the lease, the kernel sends us SIGIO, which kills. SIGURG
        // is ignored by default.
        control(F_SETSIG, libc::SIGURG).ok()?;
        match control(libc::F_SETLEASE, if is_exclusive { libc::F_WRLCK } else { libc::F_RDLCK }) {
            Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
            // NFS often refuses a lease on a file that nobody has open, so there it shows nothing.
            Err(Errno::AGAIN) => (!has_type(file, libc::NFS_SUPER_MAGIC as u64)).then_some(true),
            Err(_) => None,
        }
    }

    pub fn is_in_memory(file: &File) -> bool {
        has_type(file, libc::TMPFS_MAGIC as u64)
    }

    fn has_type(file: &File, magic: u64) -> bool {
        rustix::fs::fstatfs(file).is_ok_and(|found| found.f_type as u64 == magic)
    }

    pub fn start_flush(fd: BorrowedFd) {
        // SAFETY: the descriptor is open, and the call takes only numbers.
        unsafe { libc::sync_file_range(fd.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    pub fn uptime() -> Option<i64> {
        Some(rustix::time::clock_gettime(rustix::time::ClockId::Boottime).tv_sec)
    }
}

#[cfg(not(target_os = "linux"))]
mod current {
    use std::os::fd::BorrowedFd;

    use crate::File;

    pub fn is_lease_refused(_: &File, _: bool) -> Option<bool> {
        None
    }

    pub fn is_in_memory(_: &File) -> bool {
        false
    }

    pub fn start_flush(_: BorrowedFd) {}

    pub fn uptime() -> Option<i64> {
        None
    }
}
