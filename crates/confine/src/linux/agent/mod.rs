//! Telling an agent's own processes from those that it starts. They share one filter and one
//! supervisor, so this list is all that keeps the agent's rights from the others.
//!
//! The first process is the agent's own, whatever it executes. Another becomes so in one way alone:
//! it is a fork of an own process that has run no other code, and it executes a part of the agent.
//! It stays so only until it executes anything else.

mod edits;

use std::os::fd::OwnedFd;
use std::sync::Arc;

use belay_gate::Errno;
pub use edits::{remove_variables, replace_with_success};
use parking_lot::RwLock;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags};

use super::processes;
use super::target::Target;
use crate::Agent;

pub struct AgentProcesses {
    pub agent: Arc<dyn Agent>,
    own: RwLock<Vec<OwnProcess>>,
}

struct OwnProcess {
    id: i32,
    is_first: bool,
    /// A pidfd. It becomes readable when the process ends, after which the id may be another's.
    handle: OwnedFd,
}

impl OwnProcess {
    fn is_alive(&self) -> bool {
        poll(&mut [PollFd::new(&self.handle, PollFlags::IN)], Some(&Timespec::default())) == Ok(0)
    }

    fn has_thread(&self, thread: i32) -> bool {
        (thread == self.id || processes::has_thread(self.id, thread)) && self.is_alive()
    }
}

impl AgentProcesses {
    pub fn new(agent: Arc<dyn Agent>) -> Self {
        Self { agent, own: RwLock::default() }
    }

    /// Gives a process the agent's rights. It must be known to be alive, as one that waits in a
    /// call is, or the id could be another's by now.
    pub fn admit(&self, id: i32) -> Result<(), Errno> {
        let process = Pid::from_raw(id).ok_or(Errno::SRCH)?;
        let handle = rustix::process::pidfd_open(process, PidfdFlags::empty())?;
        let mut own = self.own.write();
        let is_first = own.is_empty();
        own.retain(|process| process.is_first || process.is_alive());
        own.push(OwnProcess { id, is_first, handle });
        Ok(())
    }

    pub fn dismiss(&self, id: i32) {
        self.own.write().retain(|process| process.id != id);
    }

    pub fn is_first(&self, thread: i32) -> bool {
        self.own.read().iter().any(|process| process.is_first && process.has_thread(thread))
    }

    pub fn is_own(&self, thread: i32) -> bool {
        self.own.read().iter().any(|process| process.has_thread(thread))
    }

    /// The parent of `target`, if that is one of the agent's own processes.
    pub fn own_parent_of(&self, target: Target) -> Result<Option<Target>, Errno> {
        let parent = processes::parent(target.thread)?;
        Ok(parent.filter(|&parent| self.is_own(parent)).map(|thread| Target { thread }))
    }
}

/// Whether `child` is a fork of `parent` that has executed nothing since.
///
/// Being its child does not show that: `CLONE_PARENT` and adopted orphans give the agent children
/// that it never made. But at each exec the kernel puts 16 random bytes on the stack. A fork has
/// the same ones, and no other process can read them.
pub fn is_unchanged_fork(child: Target, parent: Target) -> bool {
    let vector = std::fs::read(parent.own("auxv")).unwrap_or_default();
    let words: Vec<_> = vector.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
    let address = words.as_chunks().0.iter().find(|[kind, _]| *kind == libc::AT_RANDOM);
    address.is_some_and(|&[_, address]| match parent.words::<2>(address) {
        Ok(secret) => secret != [0; 2] && child.words(address) == Ok(secret),
        Err(_) => false,
    })
}
