//! Ending a run from another thread.

use std::fmt;
use std::sync::Arc;

use belay_gate::{Stop, Task};
use parking_lot::Mutex;

/// Cancels the runs that it is [given to](super::RunOptions::cancel_token), whenever they start.
///
/// A cancel is never lost: a run that starts after it ends at once, having done nothing. That is
/// what async code needs, where a run may still be waiting for a thread. Clones are the same token.
///
/// ```
/// use belay_shell::{CancelToken, RunOptions, Session};
///
/// let mut session = Session::builder().allow_all_commands().build()?;
/// let token = CancelToken::new();
/// let options = RunOptions::new().cancel_token(&token);
/// std::thread::spawn(move || token.cancel());
/// assert_eq!(session.run_with("sleep 600", &options).status, 130);
/// # Ok::<(), belay_shell::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct CancelToken(Arc<Mutex<Watchers>>);

#[derive(Default)]
struct Watchers {
    is_cancelled: bool,
    tasks: Vec<Arc<Task>>,
}

/// Keeps a task in a token's reach until it is dropped.
pub(super) struct Watch(CancelToken, Arc<Task>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends its runs, with status 130. The jobs that a finished run left behind go on.
    pub fn cancel(&self) {
        let mut watchers = self.0.lock();
        watchers.is_cancelled = true;
        watchers.tasks.iter().for_each(|task| task.stop(Stop::Cancelled));
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }

    pub(super) fn watch(&self, task: &Task) -> Watch {
        let (mut watchers, task) = (self.0.lock(), Arc::new(task.clone()));
        if watchers.is_cancelled {
            task.stop(Stop::Cancelled);
        }
        watchers.tasks.push(Arc::clone(&task));
        Watch(self.clone(), task)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.0.lock().tasks.retain(|task| !Arc::ptr_eq(task, &self.1));
    }
}

/// Cancels whatever a session is running at that moment, as Ctrl-C does at a prompt.
///
/// To cancel one particular run, use a [`CancelToken`].
#[derive(Clone, Default)]
pub struct Canceller(pub(super) Arc<Mutex<Option<Task>>>);

impl Canceller {
    /// Ends the run in progress, which then has status 130. Between runs it does nothing.
    pub fn cancel(&self) {
        if let Some(task) = &*self.0.lock() {
            task.stop(Stop::Cancelled);
        }
    }

    /// For belay's own command line. It is not part of the stable API.
    #[doc(hidden)]
    pub fn signal(&self, number: u8, is_ctrl_c: bool) {
        match &*self.0.lock() {
            Some(task) if is_ctrl_c => task.interrupt(),
            Some(task) => task.stop(Stop::Signal(number)),
            None => {}
        }
    }
}

impl fmt::Debug for CancelToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("CancelToken").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

impl fmt::Debug for Canceller {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Canceller").finish_non_exhaustive()
    }
}
