//! Running traps.

use std::sync::Arc;

use belay_gate::Stop;
use belay_syntax::print;
use belay_syntax::tree::Command;

use super::{Flow, Shell, Unwind, recover};
use crate::state::{Flag, signals};

/// What `BASH_COMMAND` shows.
#[derive(Clone)]
pub(super) enum Running {
    Command(Arc<Command>),
    Part(Arc<[u8]>),
}

impl Running {
    /// The memory that it takes beside the tree.
    pub fn size(&self) -> usize {
        if let Running::Part(text) = self { text.len() } else { 0 }
    }

    pub fn text(&self) -> Vec<u8> {
        match self {
            Running::Command(command) => print::command(command),
            Running::Part(text) => text.to_vec(),
        }
    }
}

impl Shell {
    /// An empty action ignores the signal, and none restores its default.
    pub(crate) fn set_trap(&mut self, signal: u8, action: Option<&[u8]>) {
        self.traps.set(signal, action);
        self.process.set_action(signal, action);
    }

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

    /// The same for a part of a compound command, which `BASH_COMMAND` shows as `text`.
    pub(super) fn before_part(&mut self, line: u32, text: impl FnOnce() -> Vec<u8>) -> Flow<()> {
        self.note_running(|| Running::Part(text().into()));
        self.before_command(line)
    }

    /// Keeps `BASH_COMMAND`, but only while a trap or `PS4` could ask for it.
    pub(super) fn note_running(&mut self, running: impl FnOnce() -> Running) {
        if (self.traps.any_armed() || self.options.has(Flag::XTrace))
            && self.status_before_trap.is_none()
        {
            self.traced_command = Some(running());
        }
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

    /// Ends the shell. The `EXIT` trap runs inside the running function, and sees its locals.
    pub(crate) fn exit_here<T>(&mut self, mut status: u8) -> Flow<T> {
        if self.variables.function_scope() > 0 {
            status = self.run_exit_trap(status)?;
        }
        Err(Unwind::Exit(status))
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
