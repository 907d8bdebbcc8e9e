//! A run's clock, which stands still while a person is being asked.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use belay_host::system::ticks;
use parking_lot::Mutex;

const NEVER: u64 = u64::MAX;

pub(super) struct Deadline(AtomicU64);

impl Deadline {
    pub(super) fn lift(&self) {
        self.0.store(NEVER, Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Clock(Mutex<Pauses>);

#[derive(Default)]
struct Pauses {
    depth: usize,
    since: u64,
    total: u64,
}

impl Clock {
    fn now(&self) -> u64 {
        let pauses = self.0.lock();
        (if pauses.depth > 0 { pauses.since } else { ticks() }) - pauses.total
    }

    pub(super) fn deadline(&self, timeout: Option<Duration>) -> Deadline {
        let nanoseconds = timeout.and_then(|timeout| u64::try_from(timeout.as_nanos()).ok());
        Deadline(AtomicU64::new(nanoseconds.map_or(NEVER, |span| self.now().saturating_add(span))))
    }

    #[inline]
    pub(super) fn has_passed(&self, deadline: &Deadline, coarse_now: u64) -> bool {
        let deadline = deadline.0.load(Relaxed);
        // The paused clock is never ahead of real time. So the cheap reading rules out most cases
        // without taking the lock.
        coarse_now >= deadline && self.now() >= deadline
    }

    /// How long a wait may last before the deadline is worth another look.
    pub(super) fn time_left(&self, deadline: &Deadline) -> Option<Duration> {
        const COARSE_LAG: Duration = Duration::from_millis(1);
        let deadline = deadline.0.load(Relaxed);
        let is_running = deadline != NEVER && self.0.lock().depth == 0;
        is_running.then(|| Duration::from_nanos(deadline.saturating_sub(self.now())) + COARSE_LAG)
    }

    pub(super) fn pause(&self) {
        let mut pauses = self.0.lock();
        if pauses.depth == 0 {
            pauses.since = ticks();
        }
        pauses.depth += 1;
    }

    pub(super) fn resume(&self) {
        let mut pauses = self.0.lock();
        pauses.depth -= 1;
        if pauses.depth == 0 {
            pauses.total += ticks() - pauses.since;
        }
    }
}
