//! What confinement needs to know about an agent under `belay run`, and the channel by which a
//! belay inside, such as a hook or the stand-in for bash, reaches the one outside.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use belay_gate::Caller;

/// No such file exists. The supervisor answers an attempt to open it with a socket that leads to belay.
pub(crate) const CHANNEL: &str = "/dev/belay-channel";

/// From inside belay: a socket to the outer belay, or `None` if that offers no channel.
pub fn open_channel() -> io::Result<Option<UnixStream>> {
    match File::open(CHANNEL) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => Ok(Some(OwnedFd::from(opened?).into())),
    }
}

/// A program whose own process has more rights than anything that it starts.
pub trait Agent: Send + Sync {
    /// Who the agent's own process, or any other of its tree, acts as at this moment.
    fn caller(&self, is_own: bool) -> Caller;

    /// What becomes of a program that the agent's own process starts, and that the policy allows.
    fn start(&self, real: &[u8], words: &[Vec<u8>]) -> Start;

    /// Whether a variable must not reach a program. `is_from_agent` says that the agent itself passes it.
    fn withholds(&self, name: &[u8], value: &[u8], is_from_agent: bool) -> bool;

    /// Whether its input is a pseudo-terminal that was made for it, and is to be its controlling one.
    fn has_terminal(&self) -> bool;

    /// The agent has been stopped on its terminal, as by Ctrl-Z.
    fn on_stop(&self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// It is another part of the agent, such as the program behind a launcher, and keeps the
    /// agent's rights.
    Own,
    /// It runs with the lesser rights of all that the agent starts.
    Helper,
    /// belay has already done what it would do, so it exits with status 0 without running.
    Done,
    /// The agent does without it, so it is not found.
    Skipped,
}

/// A process inside that has opened the channel to belay.
pub struct Visitor {
    pub socket: UnixStream,
    pub process: u32,
    pub standing: Standing,
    /// Who that process acts as.
    pub caller: Caller,
}

/// Who started a visitor. The supervisor finds this out itself, so the process cannot lie about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Agent,
    StartedByAgent,
    StartedByScript,
}
