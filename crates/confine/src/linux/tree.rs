//! One program and all that it starts, until the last of them has gone.
//!
//! No process outlives its tree: every way out ends in [`Tree::bury`], or in the keeper's noticing
//! that belay has died.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_gate::{Readiness, Stop, Task};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::plumbing::Pumps;
use super::processes;
use super::runaway::{self, Census, Watch};
use super::start::{Keeper, Message};
use super::tracer::Tracer;
use crate::{Remains, Signaller};

/// The time between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(2);

pub struct Tree {
    keeper: Keeper,
    /// The task under which leftover processes run once the program has exited. Stopping it ends
    /// them.
    afterlife: Task,
    /// The supervisor's task. A cancel does not stop it, so that programs can still clean up their
    /// files when they are told to end.
    pub(super) service: Task,
    pub(super) watch: Arc<Watch>,
}

impl Tree {
    pub(super) fn new(keeper: Keeper, task: &Task, census: Arc<Census>) -> Arc<Self> {
        let afterlife = task.child_of_run();
        let watch = Watch::new(keeper.process, afterlife.clone(), census).into();
        Arc::new(Self { keeper, afterlife, service: task.detached(), watch })
    }

    pub(super) fn keeper(&self) -> i32 {
        self.keeper.process
    }

    pub(super) fn tracer(&self) -> Tracer {
        self.keeper.tracer()
    }

    /// For when the program has exited.
    pub(super) fn check_disks(&self) -> Result<(), Stop> {
        self.watch.look_at_the_end(self.keeper.bytes_written())
    }

    pub(super) fn request_end(&self) {
        self.afterlife.stop(Stop::Cancelled);
    }

    pub(super) fn remains(self: &Arc<Self>) -> Remains {
        Remains { task: self.afterlife.clone(), signaller: self.signaller() }
    }

    pub(super) fn signaller(self: &Arc<Self>) -> Signaller {
        let tree = Arc::downgrade(self);
        // The keeper's id stays its own for as long as the tree is there.
        Arc::new(move |signal| tree.upgrade().is_some_and(|tree| tree.signal(&[signal.into()])))
    }

    /// Sends each signal to every process, and says whether there was one.
    fn signal(&self, signals: &[i32]) -> bool {
        let Ok(members) = processes::descendants(&[self.keeper()]) else {
            // procfs cannot be read just now. A signal to end can still be honoured, through the
            // keeper.
            let must_end = signals.iter().any(|it| [libc::SIGTERM, libc::SIGKILL].contains(it));
            if must_end {
                self.keeper.kill_tree();
            }
            return must_end;
        };
        signals.iter().fold(false, |any, &signal| processes::signal_each(&members, signal) | any)
    }

    /// For a message that is sure to come at once.
    pub(super) fn receive(&self) -> Message {
        self.keeper.receive()
    }

    /// Holds the tree to its limits until the keeper has something to say. If `task` is stopped
    /// first, the tree is ended.
    pub(super) fn attend(&self, pumps: &mut Pumps, task: &Task) -> Result<Message, Stop> {
        let mut wait = || loop {
            match self.next_message(pumps, task, Instant::now() + runaway::INTERVAL)? {
                Some(message) => return Ok(message),
                None => self.watch.look()?,
            }
        };
        wait().inspect_err(|&stop| match stop {
            _ if runaway::is_urgent(stop) => self.end(libc::SIGKILL, pumps),
            Stop::Signal(signal) => self.end(signal.into(), pumps),
            _ => self.end(libc::SIGTERM, pumps),
        })
    }

    /// Moves the tree's output until the keeper has something to say, or `deadline` comes.
    fn next_message(
        &self,
        pumps: &mut Pumps,
        task: &Task,
        deadline: Instant,
    ) -> Result<Option<Message>, Stop> {
        loop {
            let limit = deadline.saturating_duration_since(Instant::now());
            if limit.is_zero() {
                return Ok(None);
            }
            let watched: Vec<_> =
                [self.keeper.channel.as_fd()].into_iter().chain(pumps.sources()).collect();
            let first_ready = match task.wait_for_any(&watched, Readiness::Readable, Some(limit)) {
                Ok(first_ready) => first_ready,
                Err(error) => error.unless_stopped().map(|_| wait_briefly(&watched))?,
            };
            match first_ready {
                Some(0) => return Ok(Some(self.keeper.receive())),
                _ => pumps.drain(task)?,
            }
        }
    }

    /// Sends `signal` to every process, and kills those that outlast the grace.
    fn end(&self, signal: i32, pumps: &mut Pumps) {
        if signal == libc::SIGKILL {
            // Unlike one round of signals, the keeper also gets what is being forked meanwhile.
            self.keeper.kill_tree();
        }
        self.signal(&[signal, libc::SIGCONT]);
        let deadline = Instant::now() + GRACE;
        while let Ok(Some(message)) = self.next_message(pumps, &self.service, deadline) {
            if matches!(message, Message::Closed) {
                break;
            }
        }
        self.keeper.kill_tree();
        let _ = pumps.drain(&self.service);
    }

    /// Looks after what the program left running, until that ends or the run or session does.
    pub(super) fn watch_remains(&self, pumps: &mut Pumps) {
        while let Ok(message) = self.attend(pumps, &self.afterlife) {
            if matches!(message, Message::Closed) {
                return pumps.drain(&self.afterlife).unwrap_or_default();
            }
        }
    }

    /// Kills what is left, and waits until it has gone.
    pub(super) fn bury(&self) {
        self.keeper.kill_tree();
        self.service.stop(Stop::Cancelled);
        while !matches!(self.keeper.receive(), Message::Closed) {}
    }
}

/// For when there is no descriptor to spare for a wait that a stop can interrupt.
fn wait_briefly(watched: &[BorrowedFd]) -> Option<usize> {
    let mut watched: Vec<_> = watched.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    poll(&mut watched, Some(&Timespec { tv_sec: 0, tv_nsec: 10_000_000 })).ok()?;
    watched.iter().position(|fd| !fd.revents().is_empty())
}
