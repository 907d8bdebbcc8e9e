//! Confinement on Linux: Landlock beneath, and a seccomp supervisor that acts for the program.
//!
//! Each line of modules uses only those on the lines below it:
//!
//! - `run`, `session`, `features`: a program from its start to its end, and `belay doctor`
//! - `supervisor`, `confinement`, `tree`: the serving threads, the restraints, and ending a tree
//! - `table`: the rule for each system call
//! - `calls`: the handlers, which turn a system call into a call of the gate
//! - `agent`: which processes have an agent's own rights
//! - `start`: the keeper, and the child up to its `execve`
//! - `tracer`, `runaway`: restarting the calls that a signal broke off, and the limits
//! - `filter`, `landlock`, `listener`, `target`, `processes` and the rest: the kernel's interfaces

#![allow(unsafe_code, reason = "cloning, seccomp and Landlock have no safe interface")]

mod agent;
mod calls;
mod confinement;
mod features;
mod filter;
mod kept;
mod landlock;
mod listener;
mod plumbing;
mod processes;
mod raw;
mod run;
mod runaway;
mod session;
mod start;
mod supervisor;
mod table;
mod target;
mod tracer;
mod tree;
mod word_lists;

use std::sync::Arc;

use belay_gate::{Caller, Gate, Stream, Task};
use belay_policy::Host;
pub use confinement::is_supervised;
pub use features::kernel_features;

use crate::{Exit, Failure, Launch, Visitor};

/// The programs of one session.
#[derive(Clone, Default)]
pub struct Programs(Arc<session::Session>);

impl Programs {
    /// Runs a program to its end. What it leaves running stays supervised.
    pub fn run(&self, launch: &Launch) -> Result<Exit, Failure> {
        run::run(&self.0, launch)
    }

    /// A TCP connection for the shell itself, to what these programs may reach.
    pub fn dial(&self, caller: &Caller, host: &Host, port: u16) -> belay_gate::Result<Stream> {
        self.0.state.dial(caller, host, port)
    }

    /// Programs that are confined and ended apart from these, but that count as the same session's:
    /// each can signal the other's processes and reach its servers.
    pub fn sibling(&self) -> Self {
        Self(self.0.sibling().into())
    }

    /// Has `receive` called, on a thread of its own, for each process that opens the channel.
    pub fn receive_visitors(&self, receive: impl Fn(Visitor) + Send + Sync + 'static) {
        *self.0.state.reception.lock() = Some(Arc::new(receive));
    }

    /// Ends every process that is left, and waits until they are gone.
    pub fn end_all(&self) {
        self.0.trees.read(Vec::clone).iter().for_each(|tree| tree.request_end());
        let all_gone = |trees: &mut Vec<_>| trees.is_empty().then_some(());
        let _ = self.0.trees.wait(&Task::new(Some(tree::GRACE * 2)), all_gone);
    }

    /// Signals a real process if this session or a kept job started it, and says whether it did.
    /// A negative id stands for those of them that are in that group.
    pub fn signal_own(&self, gate: &Gate, process: i32, signal: u8) -> bool {
        if process < -1 {
            let mut members = processes::descendants(&self.0.state.keepers()).unwrap_or_default();
            members.extend(kept::programs(gate).unwrap_or_default());
            members.retain(|(member, status)| {
                status.group == process.saturating_neg()
                    && !self.0.state.shields(*member, signal.into())
            });
            return processes::signal_each(&members, signal.into());
        }
        (self.0.state.owns(process) == Ok(true) || kept::owns_process(gate, process) == Ok(true))
            && !self.0.state.shields(process, signal.into())
            && processes::signal(process, signal.into()).is_ok()
    }
}
