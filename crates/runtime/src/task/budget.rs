//! What a session may use, and the leases through which it is counted.
//!
//! Whatever can grow with the input keeps a [`Lease`] beside it. The leases of all of a session's
//! variables, subshells, jobs and utilities draw on one [`Budget`].

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_policy::{Limit, Limits};

use super::Task;
use crate::Stop;

/// [`Lease::cover`] does not count less memory than this, which keeps small values cheap. Things
/// that can pile up without limit use [`Lease::cover_exactly`].
const SMALL: usize = 4 << 10;
/// A thread's stack, pipe and output buffer.
const THREAD_SIZE: usize = 96 << 10;

#[derive(Debug, Default)]
pub struct Budget {
    limits: Limits,
    used: [AtomicUsize; Limit::ALL.len()],
    pub(super) watches_process: bool,
}

impl Budget {
    pub fn new(limits: Limits, watches_process: bool) -> Arc<Self> {
        Arc::new(Self { limits, watches_process, ..Self::default() })
    }
}

/// A share of the budget, which is given back when this is dropped. A clone takes another.
#[derive(Debug)]
pub struct Lease {
    budget: Option<Arc<Budget>>,
    limit: Limit,
    amount: usize,
}

impl Lease {
    fn of(limit: Limit) -> Self {
        Self { budget: None, limit, amount: 0 }
    }

    /// Makes it stand for `bytes` of memory, or stops the run if the session cannot have that much.
    #[inline]
    pub fn cover(&mut self, bytes: usize, task: &Task) -> Result<(), Stop> {
        if self.amount == 0 && bytes < SMALL { Ok(()) } else { self.cover_exactly(bytes, task) }
    }

    /// As [`Lease::cover`], for things that count however small they are.
    #[inline]
    pub fn cover_exactly(&mut self, bytes: usize, task: &Task) -> Result<(), Stop> {
        // A little more is taken than is needed, so that most changes of size need not update the
        // counter that all threads share.
        let slack = (bytes / 8).min(1 << 20);
        if self.amount.checked_sub(bytes).is_some_and(|spare| spare <= 2 * slack) {
            return Ok(());
        }
        self.resize(bytes.saturating_add(slack), task)
    }

    fn resize(&mut self, amount: usize, task: &Task) -> Result<(), Stop> {
        let budget = self.budget.get_or_insert_with(|| Arc::clone(&task.scope.run.budget));
        let (used, most) = (&budget.used[self.limit as usize], budget.limits[self.limit]);
        if let Some(less) = self.amount.checked_sub(amount) {
            used.fetch_sub(less, Relaxed);
        } else {
            let grow =
                |used: usize| used.checked_add(amount - self.amount).filter(|&to| to <= most);
            used.try_update(Relaxed, Relaxed, grow).map_err(|_| task.exceed(self.limit))?;
        }
        self.amount = amount;
        Ok(())
    }
}

/// No memory, so far.
impl Default for Lease {
    fn default() -> Self {
        Self::of(Limit::Memory)
    }
}

/// This can overdraw the budget, which then fails the next lease that grows.
impl Clone for Lease {
    fn clone(&self) -> Self {
        if let Some(budget) = &self.budget {
            budget.used[self.limit as usize].fetch_add(self.amount, Relaxed);
        }
        Self { budget: self.budget.clone(), ..*self }
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        if let Some(budget) = &self.budget {
            budget.used[self.limit as usize].fetch_sub(self.amount, Relaxed);
        }
    }
}

impl Task {
    #[inline]
    pub fn limit(&self, limit: Limit) -> usize {
        self.scope.run.budget.limits[limit]
    }

    /// Stops the run if `amount` is past `limit`.
    #[inline]
    pub fn within(&self, limit: Limit, amount: usize) -> Result<(), Stop> {
        if amount > self.limit(limit) { Err(self.exceed(limit)) } else { Ok(()) }
    }

    /// Stops the whole run that this task belongs to, because a limit was passed.
    #[cold]
    pub fn exceed(&self, limit: Limit) -> Stop {
        self.stop_run(Stop::Limit(limit));
        Stop::Limit(limit)
    }

    /// A lease on `bytes` of memory.
    #[inline]
    pub fn hold(&self, bytes: usize) -> Result<Lease, Stop> {
        let mut lease = Lease::default();
        lease.cover(bytes, self).map(|()| lease)
    }

    /// How much more memory the session can have.
    pub fn spare_memory(&self) -> usize {
        let used = self.scope.run.budget.used[Limit::Memory as usize].load(Relaxed);
        self.limit(Limit::Memory).saturating_sub(used)
    }

    /// Runs one more level of a recursion, with room on the stack, which counts as memory.
    #[inline]
    pub fn deeper<T, E: From<Stop>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        crate::stack::with_room(|growth| {
            let _stack = self.hold(growth)?;
            work()
        })
    }

    pub(crate) fn claim(&self, limit: Limit, count: usize) -> Result<Lease, Stop> {
        let mut lease = Lease::of(limit);
        lease.resize(count, self).map(|()| lease)
    }

    pub(super) fn claim_threads(&self, count: usize) -> Result<[Lease; 2], Stop> {
        Ok([self.claim(Limit::Threads, count)?, self.hold(count * THREAD_SIZE)?])
    }
}
