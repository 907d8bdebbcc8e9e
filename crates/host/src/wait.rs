//! Waiting for a descriptor in a way that another thread can interrupt.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{Errno, Readiness, Result, platform};

/// Wakes a thread that waits in [`Bell::wait_for`]. Once rung, it stays rung.
#[derive(Debug)]
pub struct Bell {
    ear: OwnedFd,
    /// The descriptor to write to, on systems where that is not `ear` itself.
    clapper: Option<OwnedFd>,
}

impl Bell {
    pub fn new() -> Result<Self> {
        platform::signalling_ends().map(|(ear, clapper)| Self { ear, clapper })
    }

    pub fn ring(&self) {
        // The only failure is that it is full, and then it is ringing already.
        let _ = rustix::io::write(self.clapper.as_ref().unwrap_or(&self.ear), &1_u64.to_ne_bytes());
    }

    /// Returns when a descriptor is ready, the bell rings or the time is up. It gives the
    /// position of the first that is ready.
    pub fn wait_for(
        &self,
        descriptors: &[BorrowedFd],
        readiness: Readiness,
        limit: Option<Duration>,
    ) -> Result<Option<usize>> {
        let wanted = descriptors.iter().map(|&fd| PollFd::from_borrowed_fd(fd, readiness.flags()));
        let mut watched: Vec<_> = wanted.chain([PollFd::new(&self.ear, PollFlags::IN)]).collect();
        let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
        match poll(&mut watched, limit.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {
                Ok(watched[..descriptors.len()].iter().position(|fd| !fd.revents().is_empty()))
            }
            Err(errno) => Err(errno),
        }
    }
}
