//! The pipes through which `splice` moves data between sockets without copying it.
//!
//! Only Linux has it. Elsewhere no pipe is ever lent, and flows copy.

use std::io::{self, ErrorKind};
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};

use parking_lot::Mutex;

/// Pipes count against a quota that all of the user's processes share, so a session has few.
const MOST_PIPES: usize = 4;
const PIPE_SIZE: usize = 1 << 20;

/// A session's pipes. A flow borrows one only while it has data in it.
#[derive(Default)]
pub struct Pipes(Mutex<Pool>);

#[derive(Default)]
struct Pool {
    spare: Vec<(OwnedFd, OwnedFd)>,
    lent: usize,
}

pub struct Pipe<'a> {
    ends: Option<(OwnedFd, OwnedFd)>,
    held: usize,
    home: &'a Pipes,
}

impl Pipes {
    pub fn lend(&self) -> Option<Pipe<'_>> {
        let mut pool = self.0.lock();
        let ends = pool.spare.pop().or_else(|| (pool.lent < MOST_PIPES).then(new_pipe)?)?;
        pool.lent += 1;
        Some(Pipe { ends: Some(ends), held: 0, home: self })
    }

    /// Closes the pipes that are not in use, so that an idle session holds none.
    pub fn close_spares(&self) {
        self.0.lock().spare.clear();
    }
}

impl Pipe<'_> {
    pub fn fill(&mut self, from: &TcpStream, most: u64) -> io::Result<usize> {
        let (_, entrance) = self.ends.as_ref().ok_or(ErrorKind::BrokenPipe)?;
        let most = most.min(PIPE_SIZE as u64) as usize;
        self.held = splice(from, entrance, most)?;
        Ok(self.held)
    }

    pub fn empty(&mut self, to: &TcpStream) -> io::Result<()> {
        let (exit, _) = self.ends.as_ref().ok_or(ErrorKind::BrokenPipe)?;
        while self.held > 0 {
            self.held -= splice(exit, to, self.held)?;
        }
        Ok(())
    }
}

impl Drop for Pipe<'_> {
    fn drop(&mut self) {
        let mut pool = self.home.0.lock();
        pool.lent -= 1;
        pool.spare.extend(self.ends.take().filter(|_| self.held == 0));
    }
}

#[cfg(target_os = "linux")]
fn new_pipe() -> Option<(OwnedFd, OwnedFd)> {
    use rustix::pipe::{PipeFlags, fcntl_setpipe_size, pipe_with};
    let ends = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
    // A small pipe is only slower.
    let _ = fcntl_setpipe_size(&ends.1, PIPE_SIZE);
    Some(ends)
}

#[cfg(target_os = "linux")]
fn splice(from: impl AsFd, to: impl AsFd, most: usize) -> io::Result<usize> {
    Ok(rustix::pipe::splice(from, None, to, None, most, rustix::pipe::SpliceFlags::NONBLOCK)?)
}

#[cfg(not(target_os = "linux"))]
fn new_pipe() -> Option<(OwnedFd, OwnedFd)> {
    None
}

#[cfg(not(target_os = "linux"))]
fn splice(_: impl AsFd, _: impl AsFd, _: usize) -> io::Result<usize> {
    Err(ErrorKind::Unsupported.into())
}
