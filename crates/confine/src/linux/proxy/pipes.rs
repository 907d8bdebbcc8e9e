//! The pipes through which `splice` moves data between sockets without copying it.

use std::io::{self, ErrorKind};
use std::net::TcpStream;
use std::os::fd::OwnedFd;

use parking_lot::Mutex;
use rustix::pipe::{PipeFlags, SpliceFlags, splice};

/// Pipes count against a quota that all of the user's processes share, so a session has few.
const MOST_PIPES: usize = 4;
const PIPE_SIZE: usize = 1 << 20;

/// A flow has one only while there is data in it.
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
        let make = || {
            let ends = rustix::pipe::pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
            // A small pipe is only slower.
            let _ = rustix::pipe::fcntl_setpipe_size(&ends.1, PIPE_SIZE);
            Some(ends)
        };
        let ends = pool.spare.pop().or_else(|| (pool.lent < MOST_PIPES).then(make)?)?;
        pool.lent += 1;
        Some(Pipe { ends: Some(ends), held: 0, home: self })
    }

    /// So that an idle session holds none.
    pub fn close_spares(&self) {
        self.0.lock().spare.clear();
    }
}

impl Pipe<'_> {
    pub fn fill(&mut self, from: &TcpStream, most: u64) -> io::Result<usize> {
        let (_, entrance) = self.ends.as_ref().ok_or(ErrorKind::BrokenPipe)?;
        let most = most.min(PIPE_SIZE as u64) as usize;
        self.held = splice(from, None, entrance, None, most, SpliceFlags::NONBLOCK)?;
        Ok(self.held)
    }

    pub fn empty(&mut self, to: &TcpStream) -> io::Result<()> {
        let (exit, _) = self.ends.as_ref().ok_or(ErrorKind::BrokenPipe)?;
        while self.held > 0 {
            self.held -= splice(exit, None, to, None, self.held, SpliceFlags::NONBLOCK)?;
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
