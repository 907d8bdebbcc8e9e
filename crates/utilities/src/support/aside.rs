//! Calls into libraries that cannot be interrupted.

use belay_gate::{Limit, Stop, Task};

/// Runs `work`, on another thread if it `may_be_slow`, so that a stopped run can leave it behind.
///
/// `work` should own the lease on what it uses, which then counts until it is really over.
pub(crate) fn aside<T: Send + 'static>(
    may_be_slow: bool,
    task: &Task,
    work: impl FnOnce(&Task) -> T + Send + 'static,
) -> Result<T, Stop> {
    if !may_be_slow {
        return Ok(work(task));
    }
    task.check()?;
    task.spawn(move |task| work(&task)).map_err(|_| task.exceed(Limit::Threads))?.join(task)
}
