//! The keeper's side of tracing: taking threads on, and sending them on their way when they stop.
//!
//! A traced process must behave as it would untraced. Every signal is passed on unchanged, and job
//! control still stops it. This runs in the keeper: no allocation, no locks, no `errno`, no panics.

use std::os::fd::RawFd;
use std::sync::atomic::Ordering::SeqCst;

use libc::*;

use super::super::raw::system_call;
use super::registers::Registers;
use super::{Board, HOLD, LET_GO, RELEASE, SEIZE};

/// Threads and forks inherit handlers, and an exec drops them. The child of a `vfork` is about to
/// exec, so it is not worth following.
const OPTIONS: c_int = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXEC;

impl Board {
    /// Serves one request of the supervisor's. Returns false if the channel was closed instead.
    pub fn serve_request(&self, channel: RawFd) -> bool {
        let mut message = [0i32; 3];
        let size = size_of_val(&message);
        // SAFETY: the buffer goes with its length.
        if unsafe { system_call!(SYS_read, channel, &raw mut message, size) } != Ok(size) {
            return false;
        }
        let [kind, thread, serial] = message;
        let has_worked = match kind {
            SEIZE => trace(PTRACE_SEIZE as _, thread, OPTIONS),
            RELEASE if trace(PTRACE_INTERRUPT as _, thread, 0) => {
                self.released.put(thread);
                true
            }
            // Seizing fails harmlessly if it is traced already. The interrupt makes it stop even if
            // its exec fails, so that the supervisor is not left waiting.
            HOLD => {
                trace(PTRACE_SEIZE as _, thread, OPTIONS);
                trace(PTRACE_INTERRUPT as _, thread, 0)
            }
            LET_GO => trace(PTRACE_DETACH as _, thread, 0),
            _ => false,
        };
        self.answer.store((serial as u32) << 1 | u32::from(has_worked), SeqCst);
        let wake = FUTEX_WAKE | FUTEX_PRIVATE_FLAG;
        // SAFETY: the address is that of a live 32-bit word.
        let _ = unsafe { system_call!(SYS_futex, self.answer.as_ptr(), wake, 1) };
        true
    }

    /// Lets a thread that has stopped go on, unless job control has stopped it, and says if it has.
    /// `status` is as `wait` gave it.
    pub fn resume(&self, thread: pid_t, status: c_int) -> bool {
        let (event, signal) = (status >> 16, WSTOPSIG(status));
        if self.hold.settle(thread, event == PTRACE_EVENT_EXEC) {
            return false;
        }
        // With no event, the thread is about to take the signal.
        let passed_on = if event == 0 { signal } else { 0 };
        if event == 0 {
            self.mend_call(thread);
        }
        let request = match event {
            _ if self.released.take(thread) => PTRACE_DETACH,
            PTRACE_EVENT_EXEC => PTRACE_DETACH,
            // Job control has stopped it, and it stays so until `SIGCONT`.
            PTRACE_EVENT_STOP if signal != SIGTRAP => PTRACE_LISTEN,
            _ => PTRACE_CONT,
        };
        let is_traced = trace(request as _, thread, passed_on);
        matches!(signal, SIGSTOP | SIGTSTP | SIGTTIN | SIGTTOU)
            && (request == PTRACE_LISTEN || !is_traced)
    }

    /// For a thread that is about to take a signal: makes its call restart, if only belay's
    /// supervision or tracing made that fail.
    fn mend_call(&self, thread: pid_t) {
        if self.interrupted.take(thread) {
            return;
        }
        let Some(registers) = Registers::of(thread) else { return };
        match registers.broken_off_call() {
            Some((call, arguments)) if (self.must_restart)(call, &arguments) => registers.restart(),
            _ => registers.undo_needless_failure(),
        }
    }
}

/// Says whether it worked. It fails for a thread that has died, or that is not the keeper's.
pub fn trace(request: c_long, thread: pid_t, data: c_int) -> bool {
    // SAFETY: the callers use only requests that take only numbers.
    unsafe { system_call!(SYS_ptrace, request, thread, 0, data) }.is_ok()
}
