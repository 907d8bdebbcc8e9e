//! Sockets that never block, and waits that end with the programs that they serve.

use std::io::{self, ErrorKind, PipeReader};
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Instant;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::RecvFlags;

/// The most that a message's head, or a line between its chunks, may take.
pub const LONGEST_HEAD: usize = 64 << 10;
const READ_SIZE: usize = 32 << 10;

/// Ends every wait once the entrance has been dropped, and so its programs have gone.
#[derive(Clone)]
pub struct Hangup(Arc<PipeReader>);

impl Hangup {
    pub fn new(end: PipeReader) -> Self {
        Self(Arc::new(end))
    }

    /// Waits until one of `wanted` is ready, and says which are, one bit each.
    ///
    /// A ready descriptor is reported even after the hangup, so that what a program sent just
    /// before it ended is still delivered.
    pub fn wait(
        &self,
        wanted: &[(BorrowedFd, PollFlags)],
        deadline: Option<Instant>,
    ) -> io::Result<u32> {
        let own = [(self.0.as_fd(), PollFlags::IN)];
        let all = wanted.iter().chain(&own);
        let mut watched: Vec<_> =
            all.map(|&(fd, flags)| PollFd::from_borrowed_fd(fd, flags)).collect();
        let left = || Timespec::try_from(deadline?.saturating_duration_since(Instant::now())).ok();
        let count = rustix::io::retry_on_intr(|| poll(&mut watched, left().as_ref()))?;
        let bits =
            watched[..wanted.len()].iter().rev().map(|fd| u32::from(!fd.revents().is_empty()));
        match (count, bits.fold(0, |ready, bit| ready << 1 | bit)) {
            (0, _) => Err(ErrorKind::TimedOut.into()),
            (_, 0) => Err(ErrorKind::ConnectionAborted.into()),
            (_, ready) => Ok(ready),
        }
    }
}

pub fn read_more(socket: &TcpStream, unread: &mut Vec<u8>) -> io::Result<usize> {
    unread.reserve(READ_SIZE);
    Ok(rustix::net::recv(socket, spare_capacity(unread), RecvFlags::empty())?.0)
}
