//! How the gate sees the process whose call is being served, and how that process takes a signal
//! while the call waits.

use std::sync::Arc;

use belay_gate::{Errno, Error, Process, Task};
use libc::seccomp_notif;

use super::super::listener::{RESTART_ALWAYS, RESTART_IF_ASKED};
use super::super::target::Target;
use super::{Call, Result, TreeState};

pub struct Requester {
    pub tree: Arc<TreeState>,
    pub call: seccomp_notif,
}

impl Process for Requester {
    fn thread(&self) -> u32 {
        self.call.pid
    }

    fn id(&self) -> u32 {
        Target::of(&self.call).process().map_or(self.call.pid, i32::cast_unsigned)
    }

    fn arguments(&self) -> Vec<Vec<u8>> {
        Target::of(&self.call).arguments()
    }

    fn shares_session_with(&self, other: u32) -> bool {
        other == self.call.pid
            || i32::try_from(other).is_ok_and(|other| self.tree.counts_as_own(other) == Ok(true))
    }

    fn check_signals(&self) -> Result<()> {
        self.tree.check_signals(&self.call)
    }

    fn while_asking(&self, task: &Task, ask: &mut dyn FnMut()) -> Result<()> {
        let tree = Arc::clone(&self.tree);
        let restart =
            move |id| tree.listener.answer(id, Err(Errno::from_raw_os_error(RESTART_ALWAYS)));
        match self.tree.asks.while_asking(restart, self.call, task, ask) {
            Some(current) if current.id == self.call.id => Ok(()),
            repeated => {
                // A signal made the thread leave the call. If it has repeated it, that is served
                // anew: its paths are read and judged again, and the answer that was just given
                // still counts.
                self.tree.repeated_calls.lock().extend(repeated);
                Err(Errno::INTR.into())
            }
        }
    }
}

impl TreeState {
    /// Fails if the wait for a FIFO or a connection should end: the thread has a signal, or has died.
    pub(super) fn check_signals(&self, call: &seccomp_notif) -> Result<()> {
        let target = Target::of(call);
        if !self.listener.is_waiting(call.id) {
            return Err(Errno::SRCH.into());
        }
        if !target.is_signalled() {
            return Ok(());
        }
        if target.tracer() == Ok(self.tracer.keeper) {
            self.tracer.allow_interruption(target.thread);
        }
        // The kernel makes this `EINTR` or a restart, as the handler asks.
        Err(Error::Os(Errno::from_raw_os_error(RESTART_IF_ASKED)))
    }
}

impl Call<'_> {
    pub(super) fn check_signals(&self) -> Result<()> {
        self.tree.check_signals(&self.notice)
    }
}
