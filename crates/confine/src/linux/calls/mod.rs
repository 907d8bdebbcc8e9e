//! The handlers, which serve the calls that the filter sends to the supervisor.
//!
//! A call that reads or changes a file is performed by the gate, on a path that was copied out of
//! the program once. It is never handed back to the kernel, which would read the path again.

mod agent;
mod answers;
mod attributes;
mod change;
mod datagrams;
mod dial;
mod exec;
mod inspection;
mod ipc;
mod key_agents;
mod lending;
mod listeners;
mod mute;
mod network;
mod open;
mod requester;
mod routes;
mod servers;
mod signals;
mod socket;
mod state;
mod tracing;
mod umask;
mod views;
mod waiting;

use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

pub use attributes::TimeUnit;
use belay_gate::{Caller, Errno, Error, Task, path, printable};
use belay_host::{File, errno_of};
pub use ipc::Ipc;
pub use lending::can_borrow_descriptors;
use libc::*;
pub use mute::{JOINING_OPTIONS, UDP_NUMBERS};
use requester::Requester;
pub use state::{SessionState, TreeState};
pub use views::{Status, VIEW_DESCRIPTOR};

use super::target::Target;

type Result<T = Reply> = belay_gate::Result<T>;

/// Serves one kind of call, given its six arguments.
pub type Handler = fn(&Call, [u64; 6]) -> Result;

pub enum Reply {
    Done,
    Number(i64),
    /// Hand the call back for the kernel to run. That reads pointers and descriptors afresh, so it
    /// is a boundary only if what was judged is a plain number, or if Landlock holds the rest.
    Through,
    /// The handler has answered already.
    Sent,
    /// The result is a new descriptor for this.
    Descriptor {
        file: Arc<File>,
        closes_on_exec: bool,
    },
}

pub struct Call<'a> {
    tree: &'a Arc<TreeState>,
    notice: seccomp_notif,
    target: Target,
    /// It comes from the agent's own process.
    is_own: bool,
    task: &'a Task,
}

impl<'a> Call<'a> {
    pub fn new(tree: &'a Arc<TreeState>, call: &seccomp_notif, task: &'a Task) -> Self {
        let target = Target::of(call);
        let is_own = tree.agent().is_some_and(|agent| agent.is_own(target.thread));
        Self { tree, notice: *call, target, is_own, task }
    }

    /// Ends the call with what its handler returned.
    pub fn answer(&self, outcome: Result) {
        let (listener, id) = (&self.tree.listener, self.notice.id);
        match outcome {
            Ok(Reply::Done) => listener.answer(id, Ok(0)),
            Ok(Reply::Number(number)) => listener.answer(id, Ok(number)),
            Ok(Reply::Sent) => {}
            Ok(Reply::Through) => listener.let_through(id),
            Ok(Reply::Descriptor { file, closes_on_exec }) => {
                if let Err(errno) = listener.answer_with(id, &*file, closes_on_exec) {
                    listener.answer(id, Err(errno));
                }
            }
            // The tree is being ended. On the usual `EINTR`, a program would retry for ever.
            Err(Error::Stopped(_)) => listener.answer(id, Err(Errno::ACCESS)),
            Err(Error::Os(Errno::ACCESS)) if let Some(cause) = self.target.why_hidden() => {
                let name = printable(self.target.name());
                self.explain_once(format!(
                    "cannot supervise {name}, so it can open no file: {cause}"
                ));
                listener.answer(id, Err(Errno::ACCESS));
            }
            Err(error) => listener.answer(id, Err(error.errno())),
        }
    }

    /// For a refusal that is not the gate's, which explains its own.
    fn explain_once(&self, explanation: String) {
        let line = format!("belay: {explanation}\n");
        if self.tree.explained.lock().insert(explanation) {
            let _ = self.caller().write(2, line.as_bytes());
        }
    }

    /// Only notes that the umask may differ from the caller's from now on.
    pub fn set_umask(&self) -> Result {
        self.tree.umasks.note_setting();
        Ok(Reply::Through)
    }

    fn caller(&self) -> Caller {
        let requester = Requester { tree: Arc::clone(self.tree), call: self.notice };
        self.tree.acting(self.is_own, self.task).for_process(Arc::new(requester))
    }

    /// The caller for a change. It first confirms that the thread still waits: had it died, its id
    /// might have passed to another, whose memory was then read in its place.
    fn changer(&self) -> Result<Caller> {
        if !self.tree.listener.is_waiting(self.notice.id) {
            return Err(Errno::SRCH.into());
        }
        Ok(self.caller())
    }

    /// The caller for making something, with the program's umask.
    fn creator(&self) -> Result<Caller> {
        let umask = self.tree.umasks.of(self.target);
        let mut caller = self.changer()?;
        umask?.into_iter().for_each(|umask| caller.set_umask(umask));
        Ok(caller)
    }

    /// Puts a result of the call into the program's memory.
    fn write_back(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let memory = std::fs::File::options().write(true).open(self.target.own("mem"));
        let memory = memory.map_err(|error| errno_of(&error))?;
        // Now that its memory is open, the id cannot have passed to another process unnoticed.
        self.changer()?;
        Ok(memory.write_all_at(bytes, address).map_err(|_| Errno::FAULT)?)
    }

    fn path(&self, name: Name) -> Result<Vec<u8>> {
        Ok(self.target.absolute(name.folder, self.target.path(name.path)?)?)
    }

    /// The file that a call with `AT_` flags is about.
    pub fn subject(&self, name: Name, flags: u64) -> Result<Subject> {
        let path = self.target.path(name.path)?;
        if path.is_empty() && flags & AT_EMPTY_PATH as u64 != 0 {
            return self.open_subject(name.folder as u64);
        }
        let path = self.target.absolute(name.folder, path)?;
        let follows = flags & AT_SYMLINK_NOFOLLOW as u64 == 0;
        // The C library changes a file that it holds open by its name in procfs.
        let may_be_own = follows
            && [&b"/proc"[..], b"/dev"].iter().any(|top| path::beneath(top, &path).is_some());
        match may_be_own.then(|| self.caller().descriptor_behind(&path)).flatten() {
            Some(number) => self.open_subject(number.into()),
            None => Ok(Some((path, follows))),
        }
    }

    pub fn open_subject(&self, descriptor: u64) -> Result<Subject> {
        let number = descriptor as i32;
        let drafted =
            || self.caller().file_behind_draft(self.target.descriptor(number).ok()?.inode);
        Ok(self.target.named(number)?.or_else(drafted).map(|path| (path, false)))
    }
}

/// A path in the program's memory, and the descriptor of the folder that it starts from.
#[derive(Clone, Copy)]
pub struct Name {
    pub folder: i32,
    pub path: u64,
}

/// A path, and whether to follow it. A pipe or a deleted file has none, and nothing to change.
type Subject = Option<(Vec<u8>, bool)>;

fn descriptor_reply(fd: OwnedFd, flags: i32) -> Result {
    Ok(Reply::Descriptor {
        file: File::from_fd(fd)?.into(),
        closes_on_exec: flags & O_CLOEXEC != 0,
    })
}
