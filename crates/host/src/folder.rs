//! An open folder, and the calls on one name inside it. None of them follows a link.

use std::ffi::CString;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use rustix::fs::Access as Permission;
use rustix::fs::{AtFlags, CWD, Gid, Mode, Timespec, Timestamps, Uid};

use crate::file::bits;
use crate::{Errno, File, FileId, Metadata, OpenFlags, Result, Timestamp, path, platform};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeChange {
    Keep,
    Now,
    To(Timestamp),
}

/// A folder's descriptor together with its real path: absolute, tidy and free of links.
#[derive(Clone, Debug)]
pub struct Folder(Arc<Open>);

#[derive(Debug)]
struct Open {
    fd: OwnedFd,
    path: Vec<u8>,
    id: OnceLock<Option<FileId>>,
    /// The descriptor is open for reading, and nobody has read from it.
    is_unread: AtomicBool,
    /// When it was looked up by its whole path, if that is how it was opened.
    found: Option<Instant>,
}

impl Open {
    fn new(fd: OwnedFd, path: Vec<u8>) -> Self {
        Self { fd, path, id: OnceLock::new(), is_unread: AtomicBool::new(false), found: None }
    }
}

const FOLDER_FLAGS: OpenFlags =
    OpenFlags::DIRECTORY.union(OpenFlags::NOFOLLOW).union(OpenFlags::CLOEXEC);

const FILE_FLAGS: OpenFlags =
    OpenFlags::CLOEXEC.union(OpenFlags::NOCTTY).union(OpenFlags::NONBLOCK);

const LONG_PATH: usize = 256;
const LEASE_WAITS: usize = 100;

impl Folder {
    pub fn root() -> Result<Self> {
        Ok(Self::new(open_folder(CWD, b"/")?, b"/".to_vec()))
    }

    /// The working folder of the host process.
    pub fn current() -> Result<Self> {
        Ok(Self::new(open_folder(CWD, b".")?, rustix::process::getcwd(Vec::new())?.into_bytes()))
    }

    pub(crate) fn new(fd: OwnedFd, path: Vec<u8>) -> Self {
        Self(Arc::new(Open::new(fd, path)))
    }

    pub(crate) fn ready_to_list(fd: OwnedFd, path: Vec<u8>) -> Self {
        Self(Arc::new(Open { is_unread: AtomicBool::new(true), ..Open::new(fd, path) }))
    }

    pub(crate) fn take_first_listing(&self) -> bool {
        self.0.is_unread.swap(false, Relaxed)
    }

    pub fn path(&self) -> &[u8] {
        &self.0.path
    }

    pub fn path_of(&self, name: &[u8]) -> Vec<u8> {
        if name == b"." { self.path().to_vec() } else { path::join(self.path(), name) }
    }

    /// The same folder under the path that it has now, for one that was held while it could move.
    pub fn refreshed(&self) -> Result<Self> {
        // A process's first use of procfs costs as much as fifty other calls, but less than
        // looking up a very long path.
        if self.path().len() < LONG_PATH && self.is_at_its_real_path() {
            return Ok(self.clone());
        }
        match platform::path_of(self.as_fd()) {
            Ok(path) if path == self.path() => Ok(self.clone()),
            _ if self.own_metadata()?.links == 0 => Ok(self.clone()),
            Ok(path) if path::is_absolute(&path) => {
                Ok(Self::new(rustix::io::fcntl_dupfd_cloexec(self, 3)?, path))
            }
            _ => Self::at_real_path(self.path()),
        }
    }

    /// Whether its path was true at some time after `moment`, as far as is known with no system call.
    pub fn was_found_after(&self, moment: Instant) -> bool {
        self.0.found.is_some_and(|found| found > moment)
    }

    fn is_at_its_real_path(&self) -> bool {
        let id_of = |fd: BorrowedFd| rustix::fs::fstat(fd).ok().map(|stat| Metadata::from(stat).id);
        let own = self.0.id.get_or_init(|| id_of(self.as_fd()));
        let there = platform::enter_without_links(CWD, self.path());
        own.is_some() && there.is_ok_and(|there| id_of(there.as_fd()) == *own)
    }

    /// Opens an absolute path that has no link in it.
    pub fn at_real_path(path: &[u8]) -> Result<Self> {
        match platform::enter_without_links(CWD, path) {
            Ok(fd) => Ok(Self::new(fd, path::tidy(b"/", path))),
            Err(_) => path::components(path).try_fold(Self::root()?, |at, name| at.enter(name)),
        }
    }

    /// Enters a path with no `..` in one system call. A link anywhere in it is `ELOOP`.
    pub(crate) fn enter_without_links(&self, folders: &[u8]) -> Result<Self> {
        let found = path::is_absolute(folders).then(Instant::now);
        let fd = platform::enter_without_links(self.as_fd(), folders)?;
        Ok(Self(Arc::new(Open { found, ..Open::new(fd, path::tidy(self.path(), folders)) })))
    }

    pub fn enter(&self, name: &[u8]) -> Result<Self> {
        Ok(Self::new(open_folder(self.as_fd(), name)?, self.path_of(name)))
    }

    /// The folder above. It is found by path, because `..` leads elsewhere once a folder has moved.
    pub fn parent(&self) -> Result<Self> {
        let Some(above) = path::parent(self.path()) else { return Ok(self.clone()) };
        // Checking where `..` leads is much quicker than looking up a very long path.
        if above.len() >= LONG_PATH
            && let Ok(fd) = open_folder(self.as_fd(), b"..")
            && platform::path_of(fd.as_fd()).is_ok_and(|path| path == above)
        {
            return Ok(Self::new(fd, above.to_vec()));
        }
        Self::at_real_path(above).or_else(|errno| {
            // A folder higher up may be closed to this user.
            let fd = open_folder(self.as_fd(), b"..")?;
            let path = platform::path_of(fd.as_fd()).map_err(|_| errno)?;
            Ok(Self::new(fd, path))
        })
    }

    /// A descriptor that holds on to an entry without opening it.
    pub fn pin(&self, name: &[u8]) -> Result<OwnedFd> {
        let flags = platform::SEARCH_ONLY | OpenFlags::NOFOLLOW | OpenFlags::CLOEXEC;
        rustix::fs::openat(self, name, flags, Mode::empty())
    }

    pub fn own_metadata(&self) -> Result<Metadata> {
        Ok(rustix::fs::fstat(self)?.into())
    }

    pub fn is_procfs(&self) -> bool {
        platform::is_procfs(self.as_fd())
    }

    pub fn metadata(&self, name: &[u8]) -> Result<Metadata> {
        Ok(rustix::fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    pub fn birth_time(&self, name: &[u8]) -> Result<Timestamp> {
        platform::birth_time(self.as_fd(), name)
    }

    pub fn has_attribute(&self, name: &[u8], attribute: &str) -> bool {
        platform::has_attribute(self.as_fd(), name, attribute)
    }

    /// Whether the file's mode lets this user in. It only advises, so it may follow a link.
    pub fn check_permission(&self, name: &[u8], permission: Permission) -> Result<()> {
        rustix::fs::accessat(self, name, permission, AtFlags::empty())
    }

    pub fn read_link(&self, name: &[u8]) -> Result<Vec<u8>> {
        Ok(rustix::fs::readlinkat(self, name, Vec::new())?.into_bytes())
    }

    /// Never blocks: a FIFO with no reader is `ENXIO`. A link is `ELOOP`.
    pub fn open(&self, name: &[u8], flags: OpenFlags, mode: u32) -> Result<File> {
        let all_flags = flags | FILE_FLAGS | OpenFlags::NOFOLLOW;
        // `File::has_writer` holds a lease for a moment, which fails an open that may not block.
        for _ in 0..LEASE_WAITS {
            match rustix::fs::openat(self, name, all_flags, bits(mode)) {
                Err(Errno::AGAIN) => std::thread::sleep(std::time::Duration::from_millis(1)),
                opened => return File::opened(opened?, flags),
            }
        }
        Err(Errno::AGAIN)
    }

    /// Opens an existing file by a path of any length. A link anywhere in it is `ELOOP`.
    pub fn open_without_links(&self, path: &[u8], flags: OpenFlags) -> Result<File> {
        File::opened(platform::open_without_links(self.as_fd(), path, flags | FILE_FLAGS)?, flags)
    }

    pub fn make_folder(&self, name: &[u8], mode: u32) -> Result<()> {
        rustix::fs::mkdirat(self, name, bits(mode))
    }

    pub fn make_fifo(&self, name: &[u8], mode: u32) -> Result<()> {
        platform::make_fifo(self.as_fd(), name, bits(mode))
    }

    pub fn make_link(&self, name: &[u8], target: &[u8]) -> Result<()> {
        rustix::fs::symlinkat(target, self, name)
    }

    pub fn hard_link(&self, name: &[u8], to: &Folder, new_name: &[u8]) -> Result<()> {
        rustix::fs::linkat(self, name, to, new_name, AtFlags::empty())
    }

    pub fn remove_file(&self, name: &[u8]) -> Result<()> {
        rustix::fs::unlinkat(self, name, AtFlags::empty())
    }

    pub fn remove_folder(&self, name: &[u8]) -> Result<()> {
        rustix::fs::unlinkat(self, name, AtFlags::REMOVEDIR)
    }

    pub fn rename(&self, name: &[u8], to: &Folder, new_name: &[u8]) -> Result<()> {
        rustix::fs::renameat(self, name, to, new_name)
    }

    /// Fails with `EEXIST` rather than replace something.
    pub fn rename_new(&self, name: &[u8], to: &Folder, new_name: &[u8]) -> Result<()> {
        match platform::rename_new(self.as_fd(), name, to.as_fd(), new_name) {
            // Not every file system has the atomic form.
            Err(Errno::NOSYS | Errno::INVAL) if to.metadata(new_name).is_ok() => Err(Errno::EXIST),
            Err(Errno::NOSYS | Errno::INVAL) => self.rename(name, to, new_name),
            result => result,
        }
    }

    #[allow(unsafe_code, reason = "rustix has no chmod that refuses a link")]
    pub fn set_mode(&self, name: &[u8], mode: u32) -> Result<()> {
        let name = CString::new(name).map_err(|_| Errno::INVAL)?;
        let (fd, mode) = (self.as_fd().as_raw_fd(), mode as libc::mode_t);
        // SAFETY: the descriptor is open and the name is a C string, both for the whole call.
        match unsafe { libc::fchmodat(fd, name.as_ptr(), mode, libc::AT_SYMLINK_NOFOLLOW) } {
            0 => Ok(()),
            _ => Err(crate::errno_of(&std::io::Error::last_os_error())),
        }
    }

    /// Works even when the folder cannot be searched.
    pub fn set_own_mode(&self, mode: u32) -> Result<()> {
        platform::set_mode_of(self.as_fd(), bits(mode))
    }

    pub fn set_owner(&self, name: &[u8], user: Option<u32>, group: Option<u32>) -> Result<()> {
        let given = |id: Option<u32>| id.filter(|&id| id != u32::MAX);
        let (user, group) = (given(user).map(Uid::from_raw), given(group).map(Gid::from_raw));
        rustix::fs::chownat(self, name, user, group, AtFlags::SYMLINK_NOFOLLOW)
    }

    pub fn set_times(&self, name: &[u8], accessed: TimeChange, modified: TimeChange) -> Result<()> {
        let times = Timestamps { last_access: accessed.into(), last_modification: modified.into() };
        rustix::fs::utimensat(self, name, &times, AtFlags::SYMLINK_NOFOLLOW)
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.fd.as_fd()
    }
}

impl From<TimeChange> for Timespec {
    fn from(change: TimeChange) -> Self {
        match change {
            TimeChange::Keep => Self { tv_sec: 0, tv_nsec: rustix::fs::UTIME_OMIT },
            TimeChange::Now => Self { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW },
            TimeChange::To(time) => Self { tv_sec: time.seconds, tv_nsec: time.nanoseconds.into() },
        }
    }
}

fn open_folder(from: BorrowedFd, name: &[u8]) -> Result<OwnedFd> {
    rustix::fs::openat(from, name, FOLDER_FLAGS | platform::SEARCH_ONLY, Mode::empty())
}
