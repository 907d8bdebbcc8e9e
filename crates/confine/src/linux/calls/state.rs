//! What the handlers remember from one call to the next, for a session and for one program's tree.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use belay_gate::{Caller, Errno, Task};
use belay_proxy::{Entrance, Quota};
use libc::seccomp_notif;
use parking_lot::{Mutex, RwLock};

use super::super::agent::AgentProcesses;
use super::super::listener::Listener;
use super::super::runaway::{Census, Watch};
use super::super::tracer::Tracer;
use super::super::{kept, processes};
use super::ipc::OwnObjects;
use super::lending::MadeSockets;
use super::mute::MuteSockets;
use super::open::Terminals;
use super::servers::Servers;
use super::umask::Umasks;
use super::waiting::Asks;
use crate::{JobSignaller, Visitor};

type Reception = Arc<dyn Fn(Visitor) + Send + Sync>;

/// What all the programs of a session share.
#[derive(Default)]
pub struct SessionState {
    pub census: Arc<Census>,
    pub agent: OnceLock<AgentProcesses>,
    pub reception: Mutex<Option<Reception>>,
    pub(super) servers: Servers,
    pub(super) mute_sockets: MuteSockets,
    /// Each relay to a key agent holds a reference, so that they can be counted.
    pub(super) key_relays: Arc<()>,
    pub(super) terminals: Terminals,
    pub(super) objects: OwnObjects,
    /// Whether the kernel lends the supervisor a program's descriptors.
    pub(super) can_borrow: OnceLock<bool>,
    proxy_quota: Arc<Quota>,
}

impl SessionState {
    pub fn keepers(&self) -> Vec<i32> {
        self.census.keepers.lock().clone()
    }

    /// The keeper of the tree that a process or thread is in, if it is one of this session's.
    pub fn keeper_of(&self, process: i32) -> Result<Option<i32>, Errno> {
        processes::ancestor_among(process, &self.keepers())
    }

    pub fn owns(&self, process: i32) -> Result<bool, Errno> {
        Ok(self.keeper_of(process)?.is_some())
    }

    /// Whether `process` is the agent's own, and so must not get this signal from any other. Thus
    /// `pkill node` spares it, and SIGUSR1 cannot make it open a debugger. An editor may still
    /// suspend it.
    pub fn shields(&self, process: i32, signal: i32) -> bool {
        !matches!(signal, 0 | libc::SIGTSTP | libc::SIGCONT | libc::SIGWINCH)
            && self.agent.get().is_some_and(|agent| agent.is_own(process))
    }
}

/// What one program shares with all that it starts.
pub struct TreeState {
    pub listener: Listener,
    /// In whose name, and with whose rights, the calls are judged.
    pub caller: RwLock<Caller>,
    /// This is the agent's tree. The agent then says who each process acts as, and `caller` does
    /// not.
    pub is_agents: bool,
    /// The agent's terminal, if it has one. Its shell calls must not open that, and read what the
    /// user types.
    pub given_terminal: Terminals,
    pub signal_job: Option<JobSignaller>,
    pub asks: Asks,
    /// Calls that were repeated after a signal while they waited for an answer. That has come, and
    /// they are yet to be served.
    pub repeated_calls: Mutex<Vec<seccomp_notif>>,
    pub(super) explained: Mutex<HashSet<String>>,
    pub(super) views: super::views::Views,
    pub(super) session: Arc<SessionState>,
    pub(super) tracer: Tracer,
    pub(super) watch: Arc<Watch>,
    pub(super) landlock_abi: i64,
    /// The first exec has been seen. That one is belay's own, and was judged before the start.
    pub(super) has_started: AtomicBool,
    pub(super) umasks: Umasks,
    /// `rm` has been run in this tree. Until then, the check for a folder that is opened in order
    /// to be emptied is skipped.
    pub(super) has_run_rm: AtomicBool,
    pub(super) made_sockets: MadeSockets,
    pub(super) proxy: Entrance,
}

impl TreeState {
    pub fn new(
        session: Arc<SessionState>,
        listener: Listener,
        tracer: Tracer,
        watch: Arc<Watch>,
        landlock_abi: i64,
        caller: Caller,
    ) -> Self {
        Self {
            proxy: Entrance::new(Arc::clone(&session.proxy_quota)),
            session,
            listener,
            tracer,
            watch,
            signal_job: None,
            asks: Asks::default(),
            repeated_calls: Mutex::default(),
            explained: Mutex::default(),
            views: Default::default(),
            landlock_abi,
            caller: RwLock::new(caller),
            is_agents: false,
            given_terminal: Terminals::default(),
            has_started: AtomicBool::new(false),
            umasks: Umasks::default(),
            has_run_rm: AtomicBool::new(false),
            made_sockets: MadeSockets::default(),
        }
    }

    /// Whether a process or thread is the session's, or a kept job's.
    pub(super) fn counts_as_own(&self, process: i32) -> Result<bool, Errno> {
        Ok(self.session.owns(process)? || kept::owns_process(self.caller.read().gate(), process)?)
    }

    pub(super) fn agent(&self) -> Option<&AgentProcesses> {
        self.session.agent.get().filter(|_| self.is_agents)
    }

    /// Who the agent's own process, or any other, acts as.
    pub(super) fn acting(&self, is_own: bool, task: &Task) -> Caller {
        match self.agent() {
            Some(processes) => processes.agent.caller(is_own).with_task(task.clone()),
            None => self.caller.read().with_task(task.clone()),
        }
    }
}
