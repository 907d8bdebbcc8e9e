//! Waits that end when the task is stopped. Every blocking call in belay's own code must be one of
//! these, or a deadline could not reach it.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

use belay_host::{Bell, Readiness};
use parking_lot::Mutex;

use super::Task;
use crate::Stop;

/// The threads of one run that are waiting, with the way to wake each.
#[derive(Default)]
pub(super) struct Sleepers(Mutex<Vec<(ThreadId, Alarm)>>);

enum Alarm {
    Unpark(Thread),
    Ring(Arc<Bell>),
}

impl Sleepers {
    pub(super) fn wake_all(&self) {
        for (_, alarm) in self.0.lock().iter() {
            match alarm {
                Alarm::Unpark(thread) => thread.unpark(),
                Alarm::Ring(bell) => bell.ring(),
            }
        }
    }
}

impl Task {
    pub fn sleep(&self, duration: Duration) -> Result<(), Stop> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()).filter(|left| !left.is_zero())
        {
            self.park(Some(left))?;
        }
        self.check()
    }

    /// Sleeps until the thread is unparked, or for `limit`. It may also return for no reason.
    pub(super) fn park(&self, limit: Option<Duration>) -> Result<(), Stop> {
        self.block(Alarm::Unpark(thread::current()), limit, |limit| match limit {
            Some(limit) => thread::park_timeout(limit),
            None => thread::park(),
        })
    }

    /// Waits until `fd` is ready, or for `limit`, and says whether it is. It may return early.
    pub fn wait_for(
        &self,
        fd: impl AsFd,
        readiness: Readiness,
        limit: Option<Duration>,
    ) -> crate::Result<bool> {
        Ok(self.wait_for_any(&[fd.as_fd()], readiness, limit)?.is_some())
    }

    /// As [`Task::wait_for`], giving the position of the first descriptor that is ready.
    pub fn wait_for_any(
        &self,
        descriptors: &[BorrowedFd],
        readiness: Readiness,
        limit: Option<Duration>,
    ) -> crate::Result<Option<usize>> {
        let bell = Arc::new(Bell::new()?);
        let alarm = Alarm::Ring(Arc::clone(&bell));
        Ok(self.block(alarm, limit, |limit| bell.wait_for(descriptors, readiness, limit))??)
    }

    fn block<T>(
        &self,
        alarm: Alarm,
        limit: Option<Duration>,
        wait: impl FnOnce(Option<Duration>) -> T,
    ) -> Result<T, Stop> {
        self.before_blocking();
        let (run, me) = (&self.scope.run, thread::current().id());
        // The thread is listed before the task is checked. A stop that comes in between then still
        // finds it and wakes it.
        run.sleepers.0.lock().push((me, alarm));
        let result = self.check().map(|()| {
            let deadlines = self.scopes().filter_map(|scope| run.clock.time_left(&scope.deadline));
            wait(deadlines.chain(limit).min())
        });
        run.sleepers.0.lock().retain(|(thread, _)| *thread != me);
        result
    }
}
