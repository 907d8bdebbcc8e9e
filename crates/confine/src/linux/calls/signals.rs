//! Calls that make a process, or that act on another, which must be one of the session's.

use belay_gate::Errno;

use super::super::{kept, processes};
use super::{Call, Reply, Result};

/// The highest process id that Linux gives out. Jobs that are no real process have ids above it.
const HIGHEST_REAL_ID: u32 = 1 << 22;

impl Call<'_> {
    pub fn fork(&self) -> Result {
        match self.tree.is_agents {
            // The count is for the whole session, so one of the agent's commands may be to blame.
            // The fork fails, and the agent's run is not stopped.
            true => {
                let bystander = self.caller().run().task(None);
                self.tree.session.census.admit_process(&bystander).map_err(|_| Errno::AGAIN)?;
            }
            false => self.tree.watch.admit_process()?,
        }
        Ok(Reply::Through)
    }

    /// Hands a call back if it acts on one process of the session. `process` 0 means the caller
    /// itself. A call for a whole group or user is refused, since that would include processes
    /// outside.
    pub fn on_one_process(&self, is_one_process: bool, process: i32) -> Result {
        // A runtime signals its own threads all the time, so that case costs no look at procfs.
        let is_itself = process == 0
            || process == self.target.thread
            || (self.is_own && self.tree.agent().is_some_and(|agent| agent.is_own(process)));
        let session = &self.tree.session;
        let is_shielded = || !self.is_own && session.shields(process, libc::SIGKILL);
        match is_one_process && (is_itself || (self.tree.counts_as_own(process)? && !is_shielded()))
        {
            true => Ok(Reply::Through),
            false => refuse(process),
        }
    }

    pub fn kill(&self, process: i32, signal: i32) -> Result {
        let session = &self.tree.session;
        let is_shielded = |process| !self.is_own && session.shields(process, signal);
        if process.unsigned_abs() > HIGHEST_REAL_ID {
            let signal = u8::try_from(signal).map_err(|_| Errno::INVAL)?;
            let was_reached = self
                .tree
                .signal_job
                .as_ref()
                .is_some_and(|send| send(process.unsigned_abs(), signal));
            return if was_reached { Ok(Reply::Done) } else { Err(Errno::SRCH.into()) };
        }
        if process > 0 {
            if signal == libc::SIGINT
                && session.keeper_of(process)? == Some(self.tree.tracer.keeper)
            {
                // Installing a handler for SIGINT does not get a process traced, as
                // `table/processes.rs` explains. So trace it now, before the signal can break off a
                // call.
                self.tree.tracer.trace(process);
            }
            return match session.keeper_of(process)? {
                Some(_) if is_shielded(process) => refuse(process),
                Some(keeper) if keeper == self.tree.tracer.keeper => Ok(Reply::Through),
                None if !kept::owns_process(self.tree.caller.read().gate(), process)? => {
                    refuse(process)
                }
                // It is in another of the session's trees, or a kept job's. Landlock would block
                // the program's own signal, so the supervisor sends it.
                _ => Ok(processes::signal(process, signal).map(|()| Reply::Done)?),
            };
        }
        // A group may hold belay and its parent too, so only the session's members are signalled.
        let group = match process {
            -1 => None,
            0 => Some(processes::status(self.target.thread)?.ok_or(Errno::SRCH)?.group),
            _ => Some(process.saturating_neg()),
        };
        // Agents signal the group of each command that has ended, and finding members is slow.
        if group.is_some_and(processes::is_empty_group) {
            return Err(Errno::SRCH.into());
        }
        let own = self.target.process()?;
        let mut members = processes::descendants(&session.keepers())?;
        if process < -1 {
            members.extend(kept::programs(self.tree.caller.read().gate())?);
        }
        members
            .retain(|(member, status)| group.map_or(*member != own, |group| status.group == group));
        members.retain(|(member, _)| !is_shielded(*member));
        let was_reached = processes::signal_each(&members, signal);
        if was_reached { Ok(Reply::Done) } else { Err(Errno::SRCH.into()) }
    }

    /// `pidfd_send_signal`, where Landlock keeps signals within a tree. So what is handed back reaches
    /// no outside process, whichever descriptor is swapped in.
    pub fn kill_by_descriptor(&self, number: i32, signal: i32) -> Result {
        let session = &self.tree.session;
        match self.target.process_at(number)? {
            Some(process) if session.keeper_of(process)? != Some(self.tree.tracer.keeper) => {
                self.kill(process, signal)
            }
            _ => Ok(Reply::Through),
        }
    }
}

/// The error for a process that is out of reach. Programs use `kill` to test whether one is alive,
/// so it is `ESRCH` only if it has really gone.
fn refuse(process: i32) -> Result {
    let is_gone = process > 0 && processes::status(process)?.is_none();
    Err(if is_gone { Errno::SRCH } else { Errno::PERM }.into())
}
