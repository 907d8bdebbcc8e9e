//! The calls that differ by platform. Where another system lacks one, it fails with `ENOSYS` or has
//! no answer, and the caller takes another way or does without.

use std::os::fd::{BorrowedFd, OwnedFd};

pub(crate) use current::*;
use rustix::fs::OFlags;

pub(crate) fn enter_without_links(from: BorrowedFd, path: &[u8]) -> crate::Result<OwnedFd> {
    open_without_links(from, path, SEARCH_ONLY | OFlags::DIRECTORY | OFlags::CLOEXEC)
}

#[cfg(target_os = "linux")]
mod current {
    use std::io::IoSlice;
    use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

    use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags, ResolveFlags, StatxFlags};

    use crate::{Errno, Result, Timestamp};

    /// Opens a folder only to look names up in it, which needs no read permission.
    pub const SEARCH_ONLY: OFlags = OFlags::PATH;

    /// Opens something several levels down in one call, failing if a link is on the way.
    pub fn open_without_links(from: BorrowedFd, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
        rustix::fs::openat2(from, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    }

    pub fn path_of(fd: BorrowedFd) -> Result<Vec<u8>> {
        Ok(rustix::fs::readlink(own_link(fd), Vec::new())?.into_bytes())
    }

    /// A descriptor to poll, and the one to write to in order to wake it. An eventfd is both.
    pub fn signalling_ends() -> Result<(OwnedFd, Option<OwnedFd>)> {
        use rustix::event::{EventfdFlags, eventfd};
        Ok((eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?, None))
    }

    pub fn memory_file() -> Result<OwnedFd> {
        rustix::fs::memfd_create(c"belay", rustix::fs::MemfdFlags::CLOEXEC)
    }

    pub fn set_mode_of(fd: BorrowedFd, mode: Mode) -> Result<()> {
        rustix::fs::chmod(own_link(fd), mode)
    }

    pub fn list(folder: BorrowedFd, mut each: impl FnMut(&[u8], FileType)) -> Result<()> {
        let mut buffer = Vec::with_capacity(1 << 15);
        let mut entries = rustix::fs::RawDir::new(folder, buffer.spare_capacity_mut());
        // A folder that has been removed is empty.
        while let Some(entry) = entries.next().filter(|entry| !matches!(entry, Err(Errno::NOENT))) {
            entry.map(|entry| each(entry.file_name().to_bytes(), entry.file_type()))?;
        }
        Ok(())
    }

    pub fn is_procfs(fd: BorrowedFd) -> bool {
        rustix::fs::fstatfs(fd).is_ok_and(|stat| stat.f_type == rustix::fs::PROC_SUPER_MAGIC)
    }

    pub fn write_without_waiting(fd: BorrowedFd, bytes: &[u8]) -> Result<usize> {
        let at_current_offset = u64::MAX;
        let flags = rustix::io::ReadWriteFlags::NOWAIT;
        rustix::io::pwritev2(fd, &[IoSlice::new(bytes)], at_current_offset, flags)
    }

    pub fn copy_range(from: BorrowedFd, to: BorrowedFd, length: usize) -> Result<usize> {
        rustix::fs::copy_file_range(from, None, to, None, length)
    }

    pub fn rename_new(from: BorrowedFd, old: &[u8], to: BorrowedFd, new: &[u8]) -> Result<()> {
        rustix::fs::renameat_with(from, old, to, new, RenameFlags::NOREPLACE)
    }

    pub fn make_fifo(folder: BorrowedFd, name: &[u8], mode: Mode) -> Result<()> {
        rustix::fs::mknodat(folder, name, FileType::Fifo, mode, 0)
    }

    pub fn birth_time(folder: BorrowedFd, name: &[u8]) -> Result<Timestamp> {
        let stat = rustix::fs::statx(folder, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME)?;
        if stat.stx_mask & StatxFlags::BTIME.bits() == 0 {
            return Err(Errno::NOTSUP);
        }
        Ok(Timestamp { seconds: stat.stx_btime.tv_sec, nanoseconds: stat.stx_btime.tv_nsec })
    }

    pub fn has_attribute(folder: BorrowedFd, name: &[u8], attribute: &str) -> bool {
        let path = crate::path::join(own_link(folder).as_bytes(), name);
        rustix::fs::lgetxattr(path, attribute, &mut [0u8; 0]).is_ok()
    }

    /// Reads the umask from procfs. The portable way is to set it and set it back, which would
    /// affect files that other threads make meanwhile.
    pub fn peek_umask() -> Option<u32> {
        let status = std::fs::read("/proc/self/status").ok()?;
        let status = String::from_utf8_lossy(&status);
        let value = status.lines().find_map(|line| line.strip_prefix("Umask:"))?;
        u32::from_str_radix(value.trim(), 8).ok()
    }

    pub fn is_main_thread() -> bool {
        rustix::thread::gettid() == rustix::process::getpid()
    }

    pub fn resident_memory() -> Option<usize> {
        let pages = std::fs::read_to_string("/proc/self/statm").ok()?;
        Some(pages.split(' ').nth(1)?.parse::<usize>().ok()? * rustix::param::page_size())
    }

    fn own_link(fd: BorrowedFd) -> String {
        format!("/proc/self/fd/{}", fd.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod current {
    use std::os::fd::{BorrowedFd, OwnedFd};

    use rustix::fs::{FileType, Mode, OFlags};

    use crate::{Errno, Result, Timestamp};

    pub const SEARCH_ONLY: OFlags = OFlags::RDONLY;

    pub fn open_without_links(_: BorrowedFd, _: &[u8], _: OFlags) -> Result<OwnedFd> {
        Err(Errno::NOSYS)
    }

    #[cfg(target_vendor = "apple")]
    pub fn path_of(fd: BorrowedFd) -> Result<Vec<u8>> {
        Ok(rustix::fs::getpath(fd)?.into_bytes())
    }

    #[cfg(not(target_vendor = "apple"))]
    pub fn path_of(_: BorrowedFd) -> Result<Vec<u8>> {
        Err(Errno::NOSYS)
    }

    pub fn signalling_ends() -> Result<(OwnedFd, Option<OwnedFd>)> {
        let (reader, writer) = std::io::pipe().map_err(|error| crate::errno_of(&error))?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        Ok((reader.into(), Some(writer.into())))
    }

    pub fn memory_file() -> Result<OwnedFd> {
        Err(Errno::NOSYS)
    }

    pub fn set_mode_of(fd: BorrowedFd, mode: Mode) -> Result<()> {
        rustix::fs::fchmod(fd, mode)
    }

    pub fn list(folder: BorrowedFd, mut each: impl FnMut(&[u8], FileType)) -> Result<()> {
        rustix::fs::Dir::read_from(folder)?.try_for_each(|entry| {
            entry.map(|entry| each(entry.file_name().to_bytes(), entry.file_type()))
        })
    }

    pub fn is_procfs(_: BorrowedFd) -> bool {
        false
    }

    pub fn write_without_waiting(_: BorrowedFd, _: &[u8]) -> Result<usize> {
        Err(Errno::NOSYS)
    }

    pub fn copy_range(_: BorrowedFd, _: BorrowedFd, _: usize) -> Result<usize> {
        Err(Errno::NOSYS)
    }

    pub fn rename_new(_: BorrowedFd, _: &[u8], _: BorrowedFd, _: &[u8]) -> Result<()> {
        Err(Errno::NOSYS)
    }

    pub fn make_fifo(_: BorrowedFd, _: &[u8], _: Mode) -> Result<()> {
        Err(Errno::NOSYS)
    }

    pub fn birth_time(_: BorrowedFd, _: &[u8]) -> Result<Timestamp> {
        Err(Errno::NOSYS)
    }

    pub fn has_attribute(_: BorrowedFd, _: &[u8], _: &str) -> bool {
        false
    }

    pub fn peek_umask() -> Option<u32> {
        None
    }

    pub fn is_main_thread() -> bool {
        false
    }

    pub fn resident_memory() -> Option<usize> {
        None
    }
}
