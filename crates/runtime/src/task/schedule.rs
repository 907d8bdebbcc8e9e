//! Running things side by side: pipeline stages, parallel workers and background jobs.
//!
//! Waking a thread costs more than most pipeline stages do. So stages run one after another on the
//! calling thread, and the rest get threads only when one blocks or runs long. That is a schedule
//! which real processes could also have had.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_host::Errno;
use belay_host::system::ticks;
use belay_policy::Limit;

use super::{Monitor, Task};
use crate::Stop;
use crate::threads::{self, Batch, BatchJob};

/// How long a stage may keep the later ones waiting, in nanoseconds. A cold start needs most of it.
const TURN: u64 = 1_000_000;

/// One of several things to run side by side. It must use the task that it is given.
pub type Stage<'a, T> = Box<dyn FnOnce(Task) -> T + Send + 'a>;

/// Work that is started only once the current thread blocks, or runs past `due`. If it is in a
/// pipeline within a pipeline, `outer` is released with it.
pub(super) struct HeldBack {
    start: Box<dyn Fn() + Send + Sync>,
    released: AtomicBool,
    due: u64,
    outer: Option<Arc<HeldBack>>,
}

impl HeldBack {
    #[inline]
    pub(super) fn release_if_overdue(&self) {
        if !self.released.load(Relaxed) && ticks() >= self.due {
            self.release();
        }
    }

    fn release(&self) {
        for held in std::iter::successors(Some(self), |held| held.outer.as_deref()) {
            if !held.released.swap(true, Relaxed) {
                (held.start)();
            }
        }
    }
}

impl Task {
    /// Runs the stages as if at the same time, and returns their results in order.
    ///
    /// The run stops if a stage needed a thread and none could be had. A panic in one stage stops
    /// the others, which may be waiting for it, and then goes on from here.
    pub fn run_together<T: Send>(&self, stages: Vec<Stage<'_, T>>) -> Result<Vec<T>, Stop> {
        let _threads = self.claim_threads(stages.len().saturating_sub(1))?;
        let mut results: Vec<_> = stages.iter().map(|_| None).collect();
        let jobs = stages.into_iter().zip(&mut results).map(|(stage, result)| -> BatchJob {
            Box::new(move |batch| {
                let ended = catch_unwind(AssertUnwindSafe(|| stage(self.for_stage(batch))));
                *result = Some(ended.inspect_err(|_| self.stop_run(Stop::Signal(ABORT))));
            })
        });
        Batch::run(jobs.collect(), || self.before_blocking());
        let result = |ended| match ended {
            Some(Ok(result)) => Ok(result),
            Some(Err(panic)) => resume_unwind(panic),
            None => Err(self.exceed(Limit::Threads)),
        };
        results.into_iter().map(result).collect()
    }

    fn for_stage(&self, batch: Option<&Arc<Batch>>) -> Self {
        let outer = || self.held_back.as_ref().filter(|outer| !outer.released.load(Relaxed));
        let held_back = batch.cloned().map(|batch| HeldBack {
            start: Box::new(move || batch.spread()),
            released: AtomicBool::new(false),
            due: outer().map_or_else(|| ticks() + TURN, |outer| outer.due),
            outer: outer().cloned(),
        });
        Self { scope: Arc::clone(&self.scope), held_back: held_back.map(Arc::new) }
    }

    /// The same task, which calls `relief` before it first blocks, so that another thread can take
    /// over what this one was doing.
    pub fn with_relief(&self, relief: impl Fn() + Send + Sync + 'static) -> Self {
        self.holding_back(Box::new(relief), u64::MAX)
    }

    /// The same task, which calls `start` before it first blocks, or once it has run for two
    /// milliseconds.
    pub fn once_slow(&self, start: impl Fn() + Send + Sync + 'static) -> Self {
        self.holding_back(Box::new(start), ticks() + 2 * TURN)
    }

    fn holding_back(&self, start: Box<dyn Fn() + Send + Sync>, due: u64) -> Self {
        let held_back = HeldBack { start, released: AtomicBool::new(false), due, outer: None };
        Self { scope: Arc::clone(&self.scope), held_back: Some(Arc::new(held_back)) }
    }

    /// Lets held-back stages start. The waits in this crate call it themselves.
    pub fn before_blocking(&self) {
        if let Some(held_back) = &self.held_back {
            held_back.release();
        }
    }

    /// Starts `work` on a pooled thread. It must use the task that it is given, which is this one.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(Task) -> T + Send + 'static,
    ) -> Result<Handle<T>, Errno> {
        let thread = self.claim_threads(1).map_err(|_| Errno::AGAIN)?;
        let task = Self { scope: Arc::clone(&self.scope), held_back: None };
        let outcome = Arc::new(Monitor::new(None));
        let handle = Handle(Arc::clone(&outcome));
        threads::spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(task)));
            drop(thread);
            outcome.update(|outcome| *outcome = Some(result.map_err(|_| Stop::Signal(ABORT))));
        })?;
        Ok(handle)
    }

    /// How many workers are worth running for a job that only computes.
    pub fn parallelism(&self) -> usize {
        belay_host::system::processors()
    }
}

/// Work that panics ends as a process does when it aborts.
const ABORT: u8 = 6;

/// The result of spawned work. Dropping it leaves the work running.
pub struct Handle<T>(Arc<Monitor<Option<Result<T, Stop>>>>);

impl<T> Handle<T> {
    pub fn is_finished(&self) -> bool {
        self.0.read(Option::is_some)
    }

    /// Waits for the work, on behalf of `waiter`.
    pub fn join(self, waiter: &Task) -> Result<T, Stop> {
        self.0.wait(waiter, Option::take)?
    }
}

impl<T: Clone> Handle<T> {
    /// As [`Handle::join`], but it can be repeated.
    pub fn wait(&self, waiter: &Task) -> Result<T, Stop> {
        self.0.wait(waiter, |outcome| outcome.clone())?
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
