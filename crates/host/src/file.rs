//! An open file, pipe or device.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::Mode;
pub use rustix::fs::{OFlags as OpenFlags, SeekFrom as Whence};
use rustix::io::retry_on_intr;

use crate::{Errno, FileKind, Metadata, Result, platform};

/// A write of this size to a pipe that polls as writable does not block.
const ATOMIC_WRITE: usize = libc::PIPE_BUF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Readable,
    Writable,
}

impl Readiness {
    pub(crate) fn flags(self) -> PollFlags {
        match self {
            Self::Readable => PollFlags::IN,
            Self::Writable => PollFlags::OUT,
        }
    }
}

#[derive(Debug)]
pub struct File {
    fd: OwnedFd,
    at_open: Metadata,
}

impl File {
    pub fn from_fd(fd: OwnedFd) -> Result<Self> {
        let at_open = rustix::fs::fstat(&fd)?.into();
        Ok(Self { fd, at_open })
    }

    pub(crate) fn opened(fd: OwnedFd, flags: OpenFlags) -> Result<Self> {
        let file = Self::from_fd(fd)?;
        if file.can_block() {
            // Programs that inherit it expect an ordinary, blocking descriptor.
            rustix::fs::fcntl_setfl(&file, flags & (OpenFlags::APPEND | OpenFlags::NONBLOCK))?;
        }
        Ok(file)
    }

    /// A copy of the host process's descriptor 0, 1 or 2.
    pub fn standard(number: u32) -> Result<Self> {
        let fd = match number {
            0 => rustix::stdio::stdin(),
            1 => rustix::stdio::stdout(),
            2 => rustix::stdio::stderr(),
            _ => return Err(Errno::BADF),
        };
        Self::from_fd(rustix::io::fcntl_dupfd_cloexec(fd, 3)?)
    }

    /// The reading and the writing end of a new pipe.
    pub fn pipe() -> Result<(Self, Self)> {
        let (reader, writer) = std::io::pipe().map_err(|error| crate::errno_of(&error))?;
        Ok((Self::from_fd(reader.into())?, Self::from_fd(writer.into())?))
    }

    pub fn null() -> Result<Self> {
        let flags = OpenFlags::RDWR | OpenFlags::CLOEXEC;
        Self::from_fd(rustix::fs::open(c"/dev/null", flags, Mode::empty())?)
    }

    /// A file with no name that holds `bytes`, to be read from the start.
    pub fn holding(mut bytes: &[u8]) -> Result<Self> {
        let file = Self::from_fd(platform::memory_file()?)?;
        while !bytes.is_empty() {
            bytes = &bytes[file.try_write(bytes)?..];
        }
        file.seek(Whence::Start(0)).map(|_| file)
    }

    /// The same, with the mode and times of the file that it is given in place of.
    /// [`File::at_open`] describes that file, but with no links.
    pub fn standing_for(bytes: &[u8], model: &Metadata) -> Result<Self> {
        let file = Self::holding(bytes)?;
        let time = |time: crate::Timestamp| Timespec {
            tv_sec: time.seconds,
            tv_nsec: time.nanoseconds as _,
        };
        let (last_access, last_modification) = (time(model.accessed), time(model.modified));
        rustix::fs::futimens(&file, &rustix::fs::Timestamps { last_access, last_modification })?;
        file.set_mode(model.mode)?;
        Ok(Self { at_open: Metadata { links: 0, ..*model }, ..file })
    }

    /// Writes to an empty pipe that nobody else has yet, and says whether all of it fitted.
    pub fn fill_pipe(&self, bytes: &[u8]) -> Result<bool> {
        rustix::io::ioctl_fionbio(self, true)?;
        let written = rustix::io::write(self, bytes);
        rustix::io::ioctl_fionbio(self, false)?;
        Ok(written == Ok(bytes.len()))
    }

    /// The metadata when it was opened, which costs no system call.
    pub fn at_open(&self) -> &Metadata {
        &self.at_open
    }

    pub fn metadata(&self) -> Result<Metadata> {
        Ok(rustix::fs::fstat(self)?.into())
    }

    /// Whether reading or writing may wait for another party.
    pub fn can_block(&self) -> bool {
        !matches!(self.at_open.kind, FileKind::File | FileKind::Folder | FileKind::BlockDevice)
    }

    pub fn is_terminal(&self) -> bool {
        self.at_open.kind == FileKind::CharacterDevice && rustix::termios::isatty(self)
    }

    pub fn terminal_width(&self) -> Option<usize> {
        rustix::termios::tcgetwinsize(self)
            .ok()
            .map(|size| size.ws_col.into())
            .filter(|&width| width > 0)
    }

    /// Reads what is there. `EAGAIN` means that nothing is yet.
    pub fn try_read(&self, buffer: &mut [u8]) -> Result<usize> {
        if self.can_block() && !self.is_ready(Readiness::Readable)? {
            return Err(Errno::AGAIN);
        }
        retry_on_intr(|| rustix::io::read(self, &mut *buffer))
    }

    /// Writes what fits. `EAGAIN` means that nothing does yet.
    ///
    /// The descriptor may be shared with other processes, so its blocking mode is left alone.
    pub fn try_write(&self, bytes: &[u8]) -> Result<usize> {
        if !self.can_block() {
            return retry_on_intr(|| rustix::io::write(self, bytes));
        }
        match platform::write_without_waiting(self.as_fd(), bytes) {
            result @ (Ok(_) | Err(Errno::PIPE)) => result,
            _ if !self.is_ready(Readiness::Writable)? => Err(Errno::AGAIN),
            _ => retry_on_intr(|| rustix::io::write(self, &bytes[..bytes.len().min(ATOMIC_WRITE)])),
        }
    }

    pub fn has_lost_reader(&self) -> bool {
        let mut watched = [PollFd::new(self, PollFlags::empty())];
        poll(&mut watched, Some(&Timespec::default())).is_ok()
            && watched[0].revents().contains(PollFlags::ERR)
    }

    pub fn is_ready(&self, readiness: Readiness) -> Result<bool> {
        let mut watched = [PollFd::new(self, readiness.flags())];
        Ok(retry_on_intr(|| poll(&mut watched, Some(&Timespec::default())))? > 0)
    }

    /// Takes `flock`'s exclusive lock, which lasts until every copy of this descriptor is closed.
    pub fn try_lock(&self) -> Result<()> {
        rustix::fs::flock(self, rustix::fs::FlockOperation::NonBlockingLockExclusive)
    }

    pub fn seek(&self, to: Whence) -> Result<u64> {
        rustix::fs::seek(self, to)
    }

    /// Reads from an offset of a regular file, without moving the position.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        retry_on_intr(|| rustix::io::pread(self, &mut *buffer, offset))
    }

    /// The first stretch from `offset` on that is not known to be a hole. It moves the position.
    pub fn next_data(&self, offset: u64) -> Option<std::ops::Range<u64>> {
        match self.seek(Whence::Data(offset)) {
            Ok(start) => Some(start..self.seek(Whence::Hole(start)).unwrap_or(u64::MAX)),
            Err(Errno::NXIO) => None,
            Err(_) => Some(offset..u64::MAX),
        }
    }

    pub fn set_length(&self, length: u64) -> Result<()> {
        rustix::fs::ftruncate(self, length)
    }

    pub fn set_mode(&self, mode: u32) -> Result<()> {
        rustix::fs::fchmod(self, bits(mode))
    }

    /// Copies up to `length` bytes inside the kernel, sharing blocks where the file system can.
    pub fn copy_to(&self, target: &File, length: usize) -> Result<usize> {
        platform::copy_range(self.as_fd(), target.as_fd(), length)
    }
}

impl AsFd for File {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl From<File> for OwnedFd {
    fn from(file: File) -> Self {
        file.fd
    }
}

pub(crate) fn bits(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as _)
}
