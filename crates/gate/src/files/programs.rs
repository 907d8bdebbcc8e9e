//! What only a real program needs of the file system: sockets, and its entries in procfs.

use belay_host::{Errno, LastLink, Place, Resolved, Trail, path};
use belay_policy::KeyAgent;

use crate::judge::{Access, NewEntry};
use crate::{Caller, Result, Task};

/// The real process that a caller acts for.
pub trait Process: Send + Sync {
    fn thread(&self) -> u32;

    /// The id of the whole process. It is slower to find than that of the thread.
    fn id(&self) -> u32;

    /// Its command line, starting with its name. The process can rewrite this.
    fn arguments(&self) -> Vec<Vec<u8>>;

    fn shares_session_with(&self, other: u32) -> bool;

    /// Fails if a signal is pending for the process. A call that would block without belay too,
    /// such as opening a FIFO, checks this while it waits.
    fn check_signals(&self) -> Result<()>;

    /// Runs `ask`, during which the process can still take signals. It fails if a signal made the
    /// process leave its system call, and the call must then have no effect.
    fn while_asking(&self, task: &Task, ask: &mut dyn FnMut()) -> Result<()>;
}

impl Caller {
    /// The process's own descriptor that a path leads to. Opening such a path is `ENXIO`.
    pub fn descriptor_behind(&self, path: &[u8]) -> Option<u32> {
        match self.resolver(path).resolve(
            &self.folder,
            path,
            LastLink::Follow,
            &mut Trail::default(),
        ) {
            Ok(Resolved::Descriptor(number)) => Some(number),
            _ => None,
        }
    }

    /// Judges connecting to a Unix socket, and says where it is. A key agent may be reached only
    /// through [`Caller::relay_to_key_agent`].
    pub fn reach_socket(&self, path: &[u8]) -> Result<(Place, Option<KeyAgent>)> {
        let place = self.locate_existing(path.into(), LastLink::Follow, Access::Read)?.place;
        self.authorize_socket_file(&place.path).map(|agent| (place, agent))
    }

    /// Judges binding a Unix socket, and returns its real path.
    pub fn authorize_new_socket(&self, path: &[u8]) -> Result<Vec<u8>> {
        let located = self.locate(path.into(), LastLink::Entry, Access::Write)?;
        if located.place.metadata.is_some() {
            return Err(Errno::ADDRINUSE.into());
        }
        self.authorize_new(&located, NewEntry::File)?;
        self.run.await_socket(&located.place.path);
        Ok(located.place.path)
    }

    pub fn note_new_socket(&self, real: &[u8]) {
        if let Ok(located) = self.locate_existing(real.into(), LastLink::Entry, Access::Write) {
            self.run.note_created(&located.place);
        }
    }

    /// For a path in the procfs folder of a process: whether that is one of the session's.
    pub(crate) fn owns_process_entry(&self, real: &[u8]) -> Option<bool> {
        let process = self.process.as_ref()?;
        let other = path::components(path::beneath(b"/proc", real)?).next()?;
        Some(process.shares_session_with(str::from_utf8(other).ok()?.parse().ok()?))
    }
}
