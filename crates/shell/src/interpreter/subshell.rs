//! Subshells: clones of a shell that run to their own exit.

use belay_gate::{Stop, Task};

use super::{Flow, Shell, Unwind};
use crate::state::{Flag, signals};

impl Shell {
    pub(crate) fn fork(&self) -> Shell {
        let mut child = self.clone();
        child.process = self.processes.child_of(&self.process);
        child.subshell_depth += 1;
        child.substitution_descriptors.clear();
        child.traps.keep_armed(|signal| self.passes_on_trap(signal));
        child
    }

    /// Whether subshells and functions inherit one of the traps that are not for signals.
    pub(super) fn passes_on_trap(&self, signal: u8) -> bool {
        match signal {
            signals::ERR => self.options.has(Flag::ErrTrace),
            signals::DEBUG | signals::RETURN => self.options.has(Flag::FuncTrace),
            _ => false,
        }
    }

    /// Runs `body` as all that this subshell does. Its descriptors close when this returns.
    pub(crate) fn run_to_exit(mut self, body: impl FnOnce(&mut Self) -> Flow) -> Result<u8, Stop> {
        let status = exit_status(body(&mut self));
        // A stop that is not the task's own, such as a broken pipe, ends only this subshell.
        self.caller.task().check()?;
        self.run_exit_trap(status)
    }

    /// The same under `task`, a child of `outer` that `kill` or a deadline can stop alone.
    pub(crate) fn run_to_exit_under(
        mut self,
        task: Task,
        outer: Task,
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> Result<u8, Stop> {
        self.caller.set_task(task);
        let flow = body(&mut self);
        if [Stop::Signal(signals::KILL), Stop::Cancelled]
            .iter()
            .any(|&stop| flow == Err(stop.into()))
        {
            self.traps.disarm(signals::EXIT);
        }
        self.caller.set_task(outer);
        self.run_to_exit(|_| flow)
    }
}

fn exit_status(flow: Flow) -> u8 {
    match flow {
        Ok(status) => status,
        Err(Unwind::Break(_, status) | Unwind::Return(status)) => status,
        Err(Unwind::Exit(status) | Unwind::Abort(status)) => status,
        Err(Unwind::Continue(_)) => 0,
        Err(Unwind::Fatal) => 1,
        Err(Unwind::Stop(stop)) => stop.status(),
    }
}
