//! Starts real programs, and turns their system calls into gate calls.
//!
//! What it must uphold: no instruction of a program runs before it is confined, a file or a host is
//! reached only through the gate, and no process outlives the belay that started it. Where the
//! confinement that the policy names cannot be had, the program is refused.
//!
//! docs/programs.md says what is enforced. ARCHITECTURE.md says how.

mod agent;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod platform;

use std::sync::Arc;

pub use agent::{Agent, Standing, Start, Visitor, open_channel};
use belay_gate::resources::{Limit, Resource};
use belay_gate::{Caller, Errno, Stop};
pub use platform::{Programs, is_supervised, kernel_features};

/// A program to run. It has been judged already.
pub struct Launch<'a> {
    /// The file to execute, absolute or from the caller's folder.
    pub file: &'a [u8],
    pub words: &'a [Vec<u8>],
    /// Its `argv[0]`, if that is not the first word.
    pub name: Option<&'a [u8]>,
    pub environment: &'a [(Vec<u8>, Vec<u8>)],
    /// Its folder, umask, descriptors and task.
    pub caller: &'a Caller,
    /// The signals that it starts out ignoring. Signal 1 is the lowest bit.
    pub ignored_signals: u64,
    /// The limits that `ulimit` has changed from those of the host process.
    pub resource_limits: &'a [(Resource, Limit)],
    /// Told how to signal the program, once it runs.
    pub on_start: &'a dyn Fn(Signallers),
    /// Told of the processes that it leaves running. The result is dropped once they have gone.
    pub on_remains: &'a dyn Fn(Remains) -> Box<dyn Send>,
    /// Signals a job of the shell's that is no real process, when the program calls `kill` with its
    /// id.
    pub signal_job: Option<JobSignaller>,
    /// Set if it is a whole agent, of which a session can have one.
    pub agent: Option<Arc<dyn Agent>>,
}

/// The ways to signal a running program.
pub struct Signallers {
    /// Its process id.
    pub id: u32,
    pub program: Signaller,
    /// Reaches all that it has started too.
    pub tree: Signaller,
}

/// The processes that outlive a program, such as a daemon.
pub struct Remains {
    /// Stopping it ends them.
    pub task: belay_gate::Task,
    /// Signals all of them.
    pub signaller: Signaller,
}

/// Sends a signal to a running program, and says whether it was still there.
pub type Signaller = Arc<dyn Fn(u8) -> bool + Send + Sync>;

/// Sends a signal to the job with an id, and says whether there is one.
pub type JobSignaller = Arc<dyn Fn(u32, u8) -> bool + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(u8),
}

#[derive(Debug)]
pub enum Failure {
    /// The kernel would not execute the file.
    Exec(Errno),
    /// It could not be started or confined, for this reason. It has not run.
    Start(String),
    Stopped(Stop),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl From<belay_gate::Error> for Failure {
    fn from(error: belay_gate::Error) -> Self {
        error.unless_stopped().map_or_else(Self::Stopped, |error| Self::Start(error.to_string()))
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        belay_gate::Error::from(errno).into()
    }
}

/// One thing that confinement draws on, for `belay doctor`.
pub struct Feature {
    pub name: String,
    pub is_present: bool,
    /// What follows from its presence or absence.
    pub consequence: &'static str,
}
