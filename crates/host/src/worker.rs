//! Splits the `belay` command in two, so that a call can end while its jobs go on. A library never
//! calls this: it is process-wide.
//!
//! Jobs are threads, which cannot move to another process later. So the work is done in a child from
//! the start, and the process that the caller knows only waits: it passes on signals, and ends as
//! the worker does, or when the worker releases it.

#![allow(unsafe_code, reason = "forking has no safe interface")]

use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use libc::pid_t;

use crate::signals::{self, Caught, Watcher};
use crate::{File, Result, errno_of};

/// The child's end of the split.
pub struct Worker {
    front: Arc<UnixStream>,
    is_released: Arc<AtomicBool>,
}

impl Worker {
    /// Returns only in the child. Its watcher calls `receive` for each signal that the front gets, and
    /// kills it if the front dies. The process must have no other thread yet.
    pub fn split(receive: impl FnMut(Caught) + Send + 'static) -> Result<(Self, Watcher)> {
        let (to_worker, front) = UnixStream::pair().map_err(|error| errno_of(&error))?;
        signals::send_to(to_worker.as_raw_fd());
        // SAFETY: with one thread, the child's copy of memory is whole. If SIGCHLD were ignored, the
        // child's status would be lost.
        let child = unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::fork()
        };
        if child > 0 {
            drop(front);
            wait_in_front(to_worker, child);
        }
        let failure = (child < 0).then(std::io::Error::last_os_error);
        // A signal to the whole group must count once, so the worker heeds only the front's word.
        signals::discard();
        drop(to_worker);
        failure.map_or(Ok(()), |error| Err(errno_of(&error)))?;

        let worker = Self { front: Arc::new(front), is_released: Arc::default() };
        let is_released = Arc::clone(&worker.is_released);
        let watcher = Watcher::new(Shared(Arc::clone(&worker.front)), receive, move || {
            if !is_released.load(SeqCst) {
                signals::die_of(libc::SIGKILL as u8);
            }
        });
        Ok((worker, watcher))
    }

    /// Ends the call with `status`, and lets go of its descriptors and its terminal.
    pub fn release(self, status: u8) -> Result<()> {
        let null = File::null()?;
        for number in inherited_descriptors() {
            // SAFETY: the number stays open, and nothing in this process owns it but stdio.
            unsafe { libc::dup2(std::os::fd::AsFd::as_fd(&null).as_raw_fd(), number) };
        }
        // The worker is a child, so it leads no group, and this cannot fail.
        let _ = rustix::process::setsid();
        self.is_released.store(true, SeqCst);
        (&*self.front).write_all(&[status]).map_err(|error| errno_of(&error))
    }
}

struct Shared(Arc<UnixStream>);

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

fn wait_in_front(mut worker: UnixStream, child: pid_t) -> ! {
    let mut given = [0];
    let mut code = worker.read_exact(&mut given).map(|()| i32::from(given[0])).ok();
    if code.is_none() {
        let mut status = 0;
        // SAFETY: the status is an `int`. The handlers restart the call.
        unsafe { libc::waitpid(child, &raw mut status, 0) };
        if libc::WIFSIGNALED(status) {
            signals::die_of(libc::WTERMSIG(status) as u8);
        }
        code = libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status));
    }
    // SAFETY: it ends the process. What is buffered is the worker's to write.
    unsafe { libc::_exit(code.unwrap_or(1)) }
}

/// All that belay opens is closed on exec, so the rest came from its caller.
fn inherited_descriptors() -> Vec<RawFd> {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let listed: Vec<RawFd> =
        entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: the call takes only numbers.
    let is_inherited =
        |&number: &RawFd| number > 2 && unsafe { libc::fcntl(number, libc::F_GETFD) } == 0;
    (0..=2).chain(listed.into_iter().filter(is_inherited)).collect()
}
