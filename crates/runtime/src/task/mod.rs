//! Stopping and scheduling running code.
//!
//! Every loop calls [`Task::check`] and every wait goes through a task, so a deadline or a cancel
//! reaches all of a run without signals or a timer thread.

mod budget;
mod clock;
mod disk;
mod interrupt;
mod monitor;
mod resident;
mod schedule;
mod wait;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use belay_host::system::coarse_ticks;
pub use budget::Budget;
pub use budget::Lease;
use clock::{Clock, Deadline};
pub use monitor::Monitor;
use resident::ProcessWatch;
use schedule::HeldBack;
pub use schedule::{Handle, Stage};
use wait::Sleepers;

use crate::Stop;

/// A piece of running work. Clones stand for the same work.
#[derive(Clone)]
pub struct Task {
    scope: Arc<Scope>,
    /// Later pipeline stages that wait for this thread to finish or to block.
    held_back: Option<Arc<HeldBack>>,
}

/// One node in a run's tree of tasks. It stops when any scope above it does.
struct Scope {
    parent: Option<Arc<Scope>>,
    run: Arc<Run>,
    stopped: OnceLock<Stop>,
    deadline: Deadline,
    at_deadline: Stop,
}

/// A chain of scopes grows with the nesting of jobs, so a recursive drop could overflow the stack.
impl Drop for Scope {
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.take().and_then(Arc::into_inner) {
            self.parent = parent.parent.take();
        }
    }
}

/// What a task shares with all its descendants.
struct Run {
    budget: Arc<Budget>,
    process: ProcessWatch,
    clock: Clock,
    sleepers: Sleepers,
    foreground: interrupt::Foreground,
    disks: disk::Disks,
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Task").field("stopped", &self.own_stop()).finish_non_exhaustive()
    }
}

impl Task {
    /// A task that belongs to no session, under the default limits.
    pub fn new(timeout: Option<Duration>) -> Self {
        Self::drawing_on(Arc::default(), timeout)
    }

    pub fn drawing_on(budget: Arc<Budget>, timeout: Option<Duration>) -> Self {
        let process = ProcessWatch::new(budget.watches_process);
        let (clock, sleepers, foreground, disks) = Default::default();
        let run = Run { budget, process, clock, sleepers, foreground, disks };
        Self::with_scope(None, Arc::new(run), timeout, Stop::TimedOut)
    }

    /// A task that stops with this one, and that can also be stopped alone.
    pub fn child(&self) -> Self {
        self.child_with_timeout(None, Stop::TimedOut)
    }

    /// A child that stops by itself, with `reason`, once `timeout` has passed.
    pub fn child_with_timeout(&self, timeout: Option<Duration>, reason: Stop) -> Self {
        let (parent, run) = (Arc::clone(&self.scope), Arc::clone(&self.scope.run));
        let child = Self::with_scope(Some(parent), run, timeout, reason);
        Self { held_back: self.held_back.clone(), ..child }
    }

    /// A task that stops with the whole run, but not with the part of it that this one is.
    pub fn child_of_run(&self) -> Self {
        Self::with_scope(
            Some(Arc::clone(self.root())),
            Arc::clone(&self.scope.run),
            None,
            Stop::TimedOut,
        )
    }

    /// A task that nothing above it stops. Its asks still hold up the run's clock.
    pub fn detached(&self) -> Self {
        Self::with_scope(None, Arc::clone(&self.scope.run), None, Stop::TimedOut)
    }

    fn with_scope(
        parent: Option<Arc<Scope>>,
        run: Arc<Run>,
        timeout: Option<Duration>,
        at_deadline: Stop,
    ) -> Self {
        let deadline = run.clock.deadline(timeout);
        let scope = Scope { parent, run, stopped: OnceLock::new(), deadline, at_deadline };
        Self { scope: Arc::new(scope), held_back: None }
    }

    /// Fails once the task must end. It costs a few nanoseconds.
    #[inline]
    pub fn check(&self) -> Result<(), Stop> {
        if let Some(held_back) = &self.held_back {
            held_back.release_if_overdue();
        }
        let now = coarse_ticks();
        for scope in self.scopes() {
            if let Some(&stop) = scope.stopped.get() {
                return Err(stop);
            }
            if scope.run.clock.has_passed(&scope.deadline, now) {
                return Err(*scope.stopped.get_or_init(|| scope.at_deadline));
            }
        }
        self.scope.run.process.check(now, self)
    }

    /// Stops this task and its descendants. The first reason stays.
    pub fn stop(&self, reason: Stop) {
        self.scope.stopped.get_or_init(|| reason);
        self.scope.run.sleepers.wake_all();
    }

    /// Why this very task was stopped, as opposed to one above it.
    pub fn own_stop(&self) -> Option<Stop> {
        self.scope.stopped.get().copied()
    }

    /// Lets what is still running outlive the deadline, as jobs do when their run has ended.
    pub fn lift_deadline(&self) {
        self.scope.deadline.lift();
    }

    /// Whether anything else still refers to this task, such as a job that it started.
    pub fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.scope) > 1
    }

    /// Runs `wait` with every deadline of the run standing still.
    pub fn off_the_clock<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.before_blocking();
        self.scope.run.clock.pause();
        let result = wait();
        self.scope.run.clock.resume();
        self.scope.run.sleepers.wake_all();
        result
    }

    fn stop_run(&self, reason: Stop) {
        self.root().stopped.get_or_init(|| reason);
        self.scope.run.sleepers.wake_all();
    }

    fn root(&self) -> &Arc<Scope> {
        std::iter::successors(Some(&self.scope), |scope| scope.parent.as_ref())
            .last()
            .unwrap_or(&self.scope)
    }

    fn scopes(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&*self.scope), |scope| scope.parent.as_deref())
    }
}
