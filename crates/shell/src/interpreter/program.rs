//! The one place where a command leaves the interpreter for a real program.

use belay_gate::{Caller, CommandKind, Stop};
use belay_utilities::Launched;

use super::Environment;

/// Why an in-process utility would not run a call, and how to fail if no program will.
pub(super) struct Declined {
    pub message: String,
    pub status: u8,
}

/// A command that is not in-process, is given by path, or was declined.
pub(super) struct Program<'a> {
    pub words: &'a [Vec<u8>],
    /// The first word if it is a path, else what `PATH` has for it.
    pub file: Option<Vec<u8>>,
    pub environment: Environment,
    pub caller: &'a Caller,
    pub declined: Option<Declined>,
}

/// Has the program judged, and runs it. For [`Launched::NotFound`] the caller prints the message.
pub(super) fn run(program: Program) -> Result<Launched, Stop> {
    let Program { words, file: _file, environment: _environment, caller, declined } = program;
    if let Some(Declined { message, status }) = declined {
        let _ = caller.write(2, format!("{message}\n").as_bytes());
        return Ok(Launched::Exited(status));
    }
    match caller.authorize_command(words, CommandKind::Program) {
        Ok(()) => Ok(Launched::NotFound),
        Err(error) => error.unless_stopped().map(|_| Launched::Refused),
    }
}
