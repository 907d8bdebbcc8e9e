//! How the gate sees the process whose call is being served.

use std::sync::Arc;

use belay_gate::{Errno, Process, Task};
use libc::seccomp_notif;

use super::super::target::Target;
use super::{Result, TreeState};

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
        match self.tree.while_asking(self.call, task, ask) {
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
