//! The calls that concern a whole agent: what it starts, and the channel to belay.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use belay_gate::{Errno, printable};
use belay_host::errno_of;
use bstr::ByteSlice;

use super::super::agent::{is_unchanged_fork, remove_variables, replace_with_success};
use super::super::target::Target;
use super::{Call, Reply, Result, descriptor_reply};
use crate::{Standing, Start, Visitor};

impl Call<'_> {
    /// Ends an `execve` that the policy allows. In an agent's tree the new program either is another
    /// part of the agent, or starts without the agent's key.
    pub(super) fn start_program(&self, real: &[u8], [arguments, variables]: [u64; 2]) -> Result {
        let Some(processes) = self.tree.agent().filter(|it| !it.is_first(self.target.thread))
        else {
            return Ok(Reply::Through);
        };
        let (agent, parent) = (&processes.agent, processes.own_parent_of(self.target)?);
        let runs_agents_code =
            self.is_own || parent.is_some_and(|parent| is_unchanged_fork(self.target, parent));
        let start = match runs_agents_code {
            true => agent.start(real, &self.target.strings(arguments)?),
            false => Start::Helper,
        };
        if self.is_own && start != Start::Own {
            processes.dismiss(self.target.process()?);
        }
        let is_from_agent = self.is_own || parent.is_some();
        let withholds = |name: &[u8], value: &[u8]| agent.withholds(name, value, is_from_agent);
        let is_withheld = |variable: &Vec<u8>| {
            variable.split_once_str("=").is_some_and(|(name, value)| withholds(name, value))
        };
        match start {
            Start::Own if self.is_own => Ok(Reply::Through),
            Start::Own => {
                let process = self.target.process()?;
                self.changer()?;
                Ok(processes.admit(process).map(|()| Reply::Through)?)
            }
            Start::Skipped => Err(Errno::NOENT.into()),
            Start::Done => self.execute_and_edit(real, replace_with_success),
            // A process that could hide the key from this look has the key anyway.
            Start::Helper if self.target.strings(variables)?.iter().any(is_withheld) => {
                self.execute_and_edit(real, |program| remove_variables(program, withholds))
            }
            Start::Helper => Ok(Reply::Through),
        }
    }

    fn execute_and_edit(
        &self,
        real: &[u8],
        edit: impl FnOnce(Target) -> std::result::Result<(), Errno>,
    ) -> Result {
        let let_through = || self.tree.listener.let_through(self.notice.id);
        self.tree.tracer.execute_and_edit(self.target, let_through, edit).inspect_err(|_| {
            let name = printable(real);
            let line = format!(
                "belay: may not run {name}: without ptrace, it would get the agent's key\n"
            );
            let _ = self.caller().write(2, line.as_bytes());
        })?;
        Ok(Reply::Sent)
    }

    pub(super) fn open_channel(&self, flags: i32) -> Result {
        let receive = self.tree.session.reception.lock().clone().ok_or(Errno::NOENT)?;
        let (socket, theirs) = UnixStream::pair().map_err(|error| errno_of(&error))?;
        let standing = match (self.tree.is_agents, self.is_own) {
            (true, true) => Standing::Agent,
            (true, false) => Standing::StartedByAgent,
            (false, _) => Standing::StartedByScript,
        };
        let (process, tree) = (self.target.process()? as u32, Arc::clone(self.tree));
        self.task.spawn(move |task| {
            // A visitor never acts with the agent's own rights.
            let caller = tree.acting(false, &task);
            drop(tree);
            receive(Visitor { socket, process, standing, caller });
        })?;
        descriptor_reply(theirs.into(), flags)
    }
}
