//! Running traps.

use belay_gate::Stop;

use super::{Flow, Shell, Unwind, recover};
use crate::state::signals;

impl Shell {
    /// Runs the trap for `signal` if it is armed. It cannot trigger itself, or change `$?`.
    pub(crate) fn run_trap(&mut self, signal: u8) -> Flow<()> {
        let Some(action) = self.traps.disarm(signal) else { return Ok(()) };
        let saved = (self.status, self.line, self.pipe_status.clone(), self.status_before_trap);
        self.status_before_trap = Some(self.status);
        let line = if signal > signals::LAST { self.line } else { 1 };
        let flow = self.descend(|shell| recover(shell.run_text(&action, line)));
        (self.status, self.line, self.pipe_status, self.status_before_trap) = saved;
        if signal != signals::EXIT {
            self.traps.rearm(signal);
        }
        flow.map(drop)
    }

    /// Notes the line that is about to run, and runs the `DEBUG` trap.
    pub(super) fn before_command(&mut self, line: u32) -> Flow<()> {
        self.line = line;
        if self.traps.is_armed(signals::DEBUG) { self.run_trap(signals::DEBUG) } else { Ok(()) }
    }

    /// Acts on the signals that `kill` has sent to this shell.
    pub(super) fn handle_signals(&mut self) -> Flow<()> {
        while let Some(signal) = self.process.pending_signal() {
            self.process.acknowledge(signal);
            if !self.traps.is_armed(signal) && self.status_before_trap.is_none() {
                return Err(Stop::Signal(signal).into());
            }
            self.run_trap(signal)?;
        }
        Ok(self.caller.task().check()?)
    }

    /// Runs the `EXIT` trap, and returns the status to exit with.
    pub(crate) fn run_exit_trap(&mut self, status: u8) -> Result<u8, Stop> {
        self.status = status;
        match self.run_trap(signals::EXIT) {
            Err(Unwind::Exit(status)) => Ok(status),
            Err(Unwind::Fatal) => Ok(1),
            Err(Unwind::Stop(stop)) => self.caller.task().check().map(|()| stop.status()),
            _ => Ok(status),
        }
    }
}
