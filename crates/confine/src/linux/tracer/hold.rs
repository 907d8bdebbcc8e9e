//! Stops a process right after an exec, before the new program's first instruction, so that the
//! supervisor can edit it. That is how the agent's key is kept from its helpers.
//!
//! The keeper traces the process through that one call. If it cannot be edited it is killed, so it
//! never runs unedited.

use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};
use std::time::Instant;

use belay_gate::Errno;
use libc::{FUTEX_PRIVATE_FLAG, FUTEX_WAKE, SIGKILL, SYS_futex};
use rustix::thread::futex;

use super::super::processes;
use super::super::raw::system_call;
use super::super::target::Target;
use super::{HOLD, LET_GO, PATIENCE, Tracer};

const AWAITED: u32 = 1;
const HELD: u32 = 2;
/// The call failed, or the process died.
const MISSED: u32 = 3;

/// The one `execve` that the supervisor is waiting on, as it and the keeper share it.
#[derive(Default)]
pub struct Hold {
    thread: AtomicI32,
    /// After an exec, the thread has the id of its process, so that is the one to wait for.
    process: AtomicI32,
    state: AtomicU32,
}

impl Hold {
    /// To be called for each thread that has stopped or ended. True if it is the awaited one and is
    /// now held, so that it must not be resumed.
    ///
    /// This runs in the keeper: no allocation, no locks, no `errno`, no panics.
    pub fn settle(&self, thread: i32, has_executed: bool) -> bool {
        let (awaited, outcome) =
            if has_executed { (&self.process, HELD) } else { (&self.thread, MISSED) };
        let is_it = awaited.load(SeqCst) == thread
            && self.state.compare_exchange(AWAITED, outcome, SeqCst, SeqCst).is_ok();
        if is_it {
            let wake = FUTEX_WAKE | FUTEX_PRIVATE_FLAG;
            // SAFETY: the address is that of a live 32-bit word.
            let _ = unsafe { system_call!(SYS_futex, self.state.as_ptr(), wake, 1) };
        }
        is_it && has_executed
    }
}

impl Tracer {
    /// For a thread that waits in `execve`: calls `let_through`, and then `edit` on the new program.
    /// One that cannot be edited is killed. An error means that nothing has been called.
    pub fn execute_and_edit(
        &self,
        target: Target,
        let_through: impl FnOnce(),
        edit: impl FnOnce(Target) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        let (hold, process) = (&self.board.hold, target.process()?);
        let _one_at_a_time = self.holding.lock();
        hold.thread.store(target.thread, SeqCst);
        hold.process.store(process, SeqCst);
        hold.state.store(AWAITED, SeqCst);
        if !self.request(HOLD, target.thread) {
            hold.state.store(MISSED, SeqCst);
            return Err(Errno::PERM);
        }
        let_through();
        let (start, nap) = (Instant::now(), futex::Timespec { tv_sec: 1, tv_nsec: 0 });
        while hold.state.load(SeqCst) == AWAITED && start.elapsed() < 12 * PATIENCE {
            let _ = futex::wait(&hold.state, futex::Flags::PRIVATE, AWAITED, Some(&nap));
        }
        match hold.state.load(SeqCst) {
            MISSED => {}
            HELD if edit(Target { thread: process }).is_ok() => _ = self.request(LET_GO, process),
            _ => _ = processes::signal(process, SIGKILL),
        }
        Ok(())
    }
}
