//! Splits the `belay` command in two, so that a call can end while its jobs go on. A library never
//! calls this: it is process-wide.
//!
//! Jobs are threads, which cannot move to another process. So the command forks just before it
//! first starts a thread or a program. The child, or *worker*, goes on with the work. The parent,
//! or *front*, is the process that the caller knows. It only passes on signals, and ends when the
//! worker ends or releases it. A short run that starts neither never forks.

#![allow(unsafe_code, reason = "forking has no safe interface")]

use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use belay_host::{Errno, File, Result, errno_of};
use libc::pid_t;

use crate::signals::{self, Caught, Watcher};
use crate::threads;

/// Whichever process does the work.
pub struct Worker(Arc<Link>);

struct Link {
    front: UnixStream,
    /// How the fork went, once it has been tried.
    split: OnceLock<Result<()>>,
    is_released: AtomicBool,
}

impl Worker {
    /// Has the process split at [`threads::branch_out`]. From then on `receive` is called for each
    /// signal that the front gets, and the worker dies if the front does. The process must have no
    /// other thread yet, and must start none but through [`threads`].
    pub fn prepare(receive: impl FnMut(Caught) + Send + 'static) -> Result<Self> {
        let (to_worker, front) = UnixStream::pair().map_err(|error| errno_of(&error))?;
        signals::send_to(to_worker.as_raw_fd());
        let link = Arc::new(Link { front, split: OnceLock::new(), is_released: false.into() });
        let worker = Self(Arc::clone(&link));
        threads::before_branching(move || {
            link.split.get_or_init(|| split(to_worker));
            let watcher = Watcher::new(Self(Arc::clone(&link)), receive, move || {
                if !link.is_released.load(SeqCst) {
                    signals::die_of(libc::SIGKILL as u8);
                }
            });
            watcher.start();
        });
        Ok(worker)
    }

    /// Ends the call with `status`, and lets go of its descriptors and its terminal.
    pub fn release(self, status: u8) -> Result<()> {
        self.0.split.get().copied().unwrap_or(Err(Errno::CHILD))?;
        let null = File::null()?;
        for number in inherited_descriptors() {
            // SAFETY: the number stays open, and nothing in this process owns it but stdio.
            unsafe { libc::dup2(std::os::fd::AsFd::as_fd(&null).as_raw_fd(), number) };
        }
        // The worker is a child, so it leads no group, and this cannot fail.
        let _ = rustix::process::setsid();
        self.0.is_released.store(true, SeqCst);
        (&self.0.front).write_all(&[status]).map_err(|error| errno_of(&error))
    }
}

/// Reads the signals that the front passes on.
impl Read for Worker {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&self.0.front).read(buffer)
    }
}

/// Returns only in the child, or if there is none.
fn split(to_worker: UnixStream) -> Result<()> {
    // SAFETY: with one thread, the child's copy of memory is whole. If SIGCHLD were ignored, the
    // child's status would be lost.
    let child = unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::fork()
    };
    match child {
        1.. => wait_in_front(to_worker, child),
        0 => {
            // A signal to the whole group reaches both processes. So that it counts once, the
            // worker heeds only those that the front passes on.
            signals::stop_sending();
            Ok(())
        }
        _ => {
            let failure = errno_of(&std::io::Error::last_os_error());
            // The signal handler goes on writing to it.
            std::mem::forget(to_worker);
            Err(failure)
        }
    }
}

fn wait_in_front(mut worker: UnixStream, child: pid_t) -> ! {
    // Locks and pipes that the run had open are the worker's now, and must close when it closes them.
    for number in other_descriptors().into_iter().filter(|&number| number != worker.as_raw_fd()) {
        // SAFETY: this function never returns, so their owners never use them again.
        unsafe { libc::close(number) };
    }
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

/// The open descriptors above stderr, and perhaps some that are not open.
fn other_descriptors() -> Vec<RawFd> {
    let Ok(entries) = std::fs::read_dir("/dev/fd") else { return (3..1024).collect() };
    let numbers = entries.flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    numbers.filter(|&number| number > 2).collect()
}

/// The descriptors that belay got from its caller. They are those without close-on-exec, which all
/// of belay's own have.
fn inherited_descriptors() -> impl Iterator<Item = RawFd> {
    // SAFETY: the call takes only numbers.
    let is_inherited = |&number: &RawFd| unsafe { libc::fcntl(number, libc::F_GETFD) } == 0;
    (0..=2).chain(other_descriptors().into_iter().filter(is_inherited))
}
