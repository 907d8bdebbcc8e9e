//! Runs the syntax tree.
//!
//! A [`Shell`] is all the state of one shell. A subshell is a copy-on-write clone of it, never a
//! process, and reaches the host only through its [`Caller`].

mod alarm;
mod assignment;
mod compound;
mod condition;
mod custom;
mod dispatch;
mod dynamic;
mod function;
mod hashing;
mod job;
mod limits;
mod list;
mod locale;
mod location;
mod menu;
mod program;
mod redirection;
mod script;
mod simple;
mod startup;
mod subshell;
mod surroundings;
mod trace;
mod trap;

use std::fmt::{self, Display, Write};
use std::sync::Arc;

pub(crate) use alarm::Alarm;
pub(crate) use assignment::Item;
use belay_gate::resources::{Limit, Resource};
use belay_gate::{Caller, Errno, Error, Lease, Stop};
use belay_syntax::Aliases;
use belay_syntax::tree::Command;

pub(crate) use custom::CustomCommand;
pub use custom::{CommandCall, File};
pub(crate) use function::{Definition, Frame};
pub(crate) use limits::parse_within;
pub(crate) use location::{Location, split_subscript};
pub(crate) use redirection::{names_connection, names_descriptor};
use rustc_hash::FxHashMap;
pub(crate) use script::Ending;
pub(crate) use startup::{Environment, Setup, VERSION};
pub(crate) use surroundings::Surroundings;
pub(crate) use trace::format_times;

use crate::state::{
    Arguments, Hashed, Job, Options, Outlet, Process, Processes, PublicId, Spool, Traps, Variables,
    signals,
};

/// The status of a command that is not found or not allowed.
pub(crate) const NOT_RUN: u8 = 127;
/// The status of a file that is there but cannot be run.
pub(crate) const CANNOT_EXECUTE: u8 = 126;
/// The status of a process that aborted.
pub(crate) const PANICKED: u8 = 134;

/// Why commands stop being run in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unwind {
    /// The number of loops to leave, and the status to leave them with.
    Break(usize, u8),
    Continue(usize, u8),
    Return(u8),
    Exit(u8),
    /// A reported error. It fails a builtin with this status, and elsewhere abandons the line.
    Abort(u8),
    /// A reported error that ends the shell, such as an unset variable under `set -u`.
    Fatal,
    Stop(Stop),
}

impl From<Stop> for Unwind {
    fn from(stop: Stop) -> Self {
        Unwind::Stop(stop)
    }
}

/// An exit status, or another result, unless something unwinds.
pub(crate) type Flow<T = u8> = Result<T, Unwind>;

/// Turns an error that has been reported into a failing status.
pub(crate) fn recover(flow: Flow) -> Flow {
    match flow {
        Err(Unwind::Abort(status)) => Ok(status),
        other => other,
    }
}

#[derive(Clone)]
pub(crate) struct Shell {
    pub(crate) caller: Caller,
    /// What `ulimit` has set.
    pub(crate) resource_limits: Arc<Vec<(Resource, Limit)>>,
    pub(crate) options: Options,
    pub(crate) variables: Variables,
    pub(crate) functions: Arc<FxHashMap<Vec<u8>, Definition>>,
    pub(crate) custom_commands: Arc<[CustomCommand]>,
    pub(crate) aliases: Arc<Aliases>,
    pub(crate) traps: Traps,
    /// `$0`
    pub(crate) name: Arc<[u8]>,
    pub(crate) arguments: Arguments,
    /// What `$-` says of where commands come from: `c`, `s` or nothing.
    pub(crate) input_letter: &'static [u8],
    /// The working folder as it was reached, links and all.
    pub(crate) folder: Arc<[u8]>,
    /// What `pushd` has saved, newest first.
    pub(crate) saved_folders: Vec<Vec<u8>>,
    pub(crate) hashed: Hashed,
    /// For the aliases, the traps, `saved_folders` and `hashed`.
    table_lease: Option<Arc<Lease>>,
    /// For what a subshell has copied, or will once it changes anything.
    fork_lease: Option<Arc<Lease>>,
    /// `PATH` as the session was given it.
    first_path: Arc<[u8]>,
    /// The name of the locale that this shell started in, for each category.
    first_locales: Arc<[Vec<u8>; 4]>,
    /// It was started as `sh`, on a host where that is dash.
    pub(crate) is_like_dash: bool,
    /// How far `getopts` is into the current cluster of options.
    pub(crate) option_offset: usize,

    /// `$?`
    pub(crate) status: u8,
    pipe_status: Vec<u8>,
    /// The status of the running command's last command substitution.
    pub(crate) substitution_status: Option<u8>,
    /// `$_`
    last_argument: Vec<u8>,
    pub(crate) line: u32,
    /// `BASH_COMMAND`
    traced_command: Option<trap::Running>,
    generators: dynamic::Generators,
    /// One bit for each dynamic variable that `unset` has made ordinary.
    unset_dynamics: u32,
    /// The same for those that have been exported.
    exported_dynamics: u32,

    /// Running functions and sourced files, outermost first.
    pub(crate) frames: Arc<Vec<Frame>>,
    pub(crate) loop_depth: usize,
    /// A failure is being tested, so it triggers neither `set -e` nor the `ERR` trap.
    testing: bool,
    /// While a trap runs, the status from before it.
    pub(crate) status_before_trap: Option<u8>,
    /// Set by `exec`, so that the running command's redirections stay.
    pub(crate) keeps_redirections: bool,
    /// A pipe or a compound command's redirection gave the input, so jobs may read it too.
    input_is_redirected: bool,
    /// The pipes of the running commands' process substitutions.
    pub(crate) substitution_descriptors: Vec<u32>,
    nesting: usize,
    /// How many variables' values are being evaluated as arithmetic, each within the last.
    pub(crate) indirections: usize,
    subshell_depth: usize,
    /// Set in a subshell that exists only to run one command.
    succession: Option<subshell::Succession>,
    /// The command that this subshell ends with. It keeps no descriptor for afterwards, since one
    /// that stayed open would hold up the reader of `$(server >log & echo $!)`.
    final_command: Option<Arc<Command>>,
    /// How many times `set -x` repeats its mark.
    pub(crate) trace_depth: usize,

    /// `$$`
    pub(crate) shell_id: u32,
    pub(crate) process: Arc<Process>,
    pub(crate) processes: Arc<Processes>,
    pub(crate) jobs: Arc<Vec<Job>>,
    /// `$!`
    pub(crate) last_job: Option<Arc<Process>>,
    /// The id of the job that this subshell is, while that may still become a program's.
    pub(crate) open_id: Option<Arc<PublicId>>,
    /// The run's stdout and stderr, if jobs may outlive it. A shell inside a job has none.
    pub(crate) outlet: Option<Arc<Outlet>>,
    /// Where this shell's output goes once the run is over.
    pub(crate) spool: Option<Arc<Spool>>,
}

impl Shell {
    /// Writes to stderr. A broken stderr leaves nowhere to say so.
    pub(crate) fn write_error(&self, bytes: &[u8]) {
        let _ = self.caller.write(2, bytes);
    }

    pub(crate) fn warn(&self, message: impl Display) {
        let mut line = Message(String::new());
        let ending = if write!(line, "belay: {message}").is_ok() { "\n" } else { "…\n" };
        self.write_error((line.0 + ending).as_bytes());
    }

    /// Reports an error, and unwinds with status 1.
    pub(crate) fn fail<T>(&self, message: impl Display) -> Flow<T> {
        self.fail_with(1, message)
    }

    pub(crate) fn fail_with<T>(&self, status: u8, message: impl Display) -> Flow<T> {
        self.warn(message);
        Err(Unwind::Abort(status))
    }

    /// Fails with `subject: reason`, unless `error` is a stop.
    pub(crate) fn fail_on<T>(&self, subject: impl Display, error: Error) -> Flow<T> {
        self.fail(format_args!("{subject}: {}", error.unless_stopped()?))
    }

    /// Writes a builtin's output.
    pub(crate) fn print(&self, bytes: impl AsRef<[u8]>) -> Flow {
        self.after_write(self.caller.write(1, bytes.as_ref()))
    }

    pub(crate) fn after_write(&self, written: Result<(), Error>) -> Flow {
        match written {
            Ok(()) => Ok(0),
            Err(Error::Stopped(Stop::BrokenPipe)) => self.on_broken_pipe(),
            Err(error) => self.fail_on("write error", error),
        }
    }

    /// A builtin's write to a closed pipe ends the shell, unless it has a trap for that.
    pub(crate) fn on_broken_pipe(&self) -> Flow {
        if !self.traps.is_armed(signals::PIPE) && !self.process.ignores(signals::PIPE) {
            return Err(Stop::BrokenPipe.into());
        }
        self.process.signal(signals::PIPE);
        self.fail_on("write error", Errno::PIPE.into())
    }

    /// The working folder, and then those that `pushd` saved.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(&*self.folder).chain(self.saved_folders.iter().map(Vec::as_slice))
    }
}

/// A message, which is cut short if it quotes a huge value.
struct Message(String);

impl Write for Message {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        const LONGEST: usize = 1 << 20;
        let fitting = text.floor_char_boundary(LONGEST - self.0.len());
        self.0.push_str(&text[..fitting]);
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
