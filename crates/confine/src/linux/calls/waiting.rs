//! Signals for a thread whose call has to wait.
//!
//! Once the supervisor has received a call, only `SIGKILL` wakes the thread, so that no change is made
//! twice. A handler that waits must therefore look for signals itself:
//!
//! - Opening a FIFO and connecting also wait natively. They are broken off as they would be there.
//! - A call that waits for the user's answer must not fail for that. The thread takes its signal and
//!   repeats the call, which then waits for the same answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use belay_gate::Task;
use libc::seccomp_notif;
use parking_lot::Mutex;

use super::super::target::Target;

/// The time between looks for a signal.
pub const GLANCE: Duration = Duration::from_millis(10);

/// The calls of one tree that wait for the user's answer.
#[derive(Default)]
pub struct Asks(Mutex<Vec<Arc<Asking>>>);

struct Asking {
    first: seccomp_notif,
    /// The first call or its latest repetition. There is none while the thread takes a signal.
    current: Mutex<Option<seccomp_notif>>,
    is_answered: AtomicBool,
}

impl Asks {
    /// Holds a call back if it repeats one that still waits for its answer, and says whether it did.
    pub fn hold(&self, call: &seccomp_notif) -> bool {
        let identity = |call: &seccomp_notif| (call.pid, call.data.nr, call.data.args);
        let asks = self.0.lock();
        let same = asks.iter().find(|asking| identity(&asking.first) == identity(call));
        same.inspect(|asking| *asking.current.lock() = Some(*call)).is_some()
    }

    /// Runs `ask` while the thread that made `call` goes on taking signals. Returns what the thread
    /// then waits in: `call` itself, a repetition of it, or nothing.
    ///
    /// `restart` must end the call with this id so that the thread takes its signal and repeats it.
    pub(super) fn while_asking(
        &self,
        restart: impl Fn(u64) + Send + 'static,
        call: seccomp_notif,
        task: &Task,
        ask: &mut dyn FnMut(),
    ) -> Option<seccomp_notif> {
        let (current, is_answered) = (Mutex::new(Some(call)), AtomicBool::new(false));
        let asking = Arc::new(Asking { first: call, current, is_answered });
        self.0.lock().push(Arc::clone(&asking));
        let watched = Arc::clone(&asking);
        // With no thread to spare, signals wait for the answer.
        let _ = task.spawn(move |task| {
            while task.sleep(GLANCE).is_ok() && !watched.is_answered.load(Relaxed) {
                let is_signalled = |call: &mut seccomp_notif| Target::of(call).is_signalled();
                let mut current = watched.current.lock();
                if let Some(call) = current.take_if(is_signalled) {
                    restart(call.id);
                }
            }
        });
        ask();
        asking.is_answered.store(true, Relaxed);
        self.0.lock().retain(|other| !Arc::ptr_eq(other, &asking));
        asking.current.lock().take()
    }
}
