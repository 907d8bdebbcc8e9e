//! Calls that act on another process, which must be one of the session's.

use belay_gate::Errno;

use super::super::{kept, processes};
use super::{Call, Reply, Result};

impl Call<'_> {
    /// Zero means the caller itself. A whole group or user would take in processes outside.
    pub(super) fn on_one_process(&self, is_one_process: bool, process: i32) -> Result {
        let is_own = || {
            process == 0 || process == self.target.thread || self.supervisor.session.owns(process)
        };
        if is_one_process && is_own() { Ok(Reply::Through) } else { Err(refusal(process).into()) }
    }

    pub(super) fn kill(&self, process: i32, signal: i32) -> Result {
        let session = &self.supervisor.session;
        if process > 0 {
            return match session.keeper_of(process) {
                Some(keeper) if keeper == self.supervisor.keeper => Ok(Reply::Through),
                None if !kept::owns_process(self.supervisor.caller.read().gate(), process) => {
                    Err(refusal(process).into())
                }
                // Landlock would stop the program itself from reaching another tree.
                _ => Ok(processes::signal(process, signal).map(|()| Reply::Done)?),
            };
        }
        // A group may hold belay and its parent too, so only the session's members are signalled.
        let group = match process {
            -1 => None,
            0 => Some(processes::status(self.target.thread).ok_or(Errno::SRCH)?.group),
            _ => Some(process.saturating_neg()),
        };
        let keepers: Vec<i32> =
            session.trees.read(|trees| trees.iter().map(|tree| tree.keeper()).collect());
        let (mut members, own) = (processes::descendants(&keepers), self.target.process());
        members
            .retain(|(member, status)| group.map_or(*member != own, |group| status.group == group));
        let reached =
            members.iter().filter(|(member, _)| processes::signal(*member, signal).is_ok());
        if reached.count() > 0 { Ok(Reply::Done) } else { Err(Errno::SRCH.into()) }
    }
}

/// Programs test whether a process lives by signalling it, so the two cases must stay apart.
fn refusal(process: i32) -> Errno {
    if process > 0 && processes::status(process).is_none() { Errno::SRCH } else { Errno::PERM }
}
