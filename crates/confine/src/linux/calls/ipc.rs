//! System V shared memory, semaphores and message queues, and POSIX message queues.
//!
//! These have no path, so neither the policy nor Landlock sees them. A program may use only those
//! that the workspace's own programs made. The supervisor makes each new one itself, which is how it
//! learns the id. The other calls name an id by value, so they can safely be handed back.

use std::collections::HashSet;
use std::ffi::CString;
use std::os::fd::{FromRawFd, OwnedFd};

use belay_gate::{Errno, printable};
use libc::*;
use parking_lot::Mutex;

use super::super::processes;
use super::super::raw::checked;
use super::{Call, Reply, Result, descriptor_reply};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ipc {
    Memory,
    Semaphores,
    Messages,
}

/// The objects that are known to be the workspace's, which saves reading the gate's record again.
#[derive(Default)]
pub struct OwnObjects(Mutex<HashSet<(Ipc, i32)>>);

/// Room for `shmid_ds`, `semid_ds` or `msqid_ds`, each of which starts with these fields.
#[repr(C)]
struct Description {
    permissions: ipc_perm,
    _rest: [u64; 16],
}

impl Ipc {
    fn name(self, id: i32) -> String {
        match self {
            Self::Memory => format!("shared memory segment {id}"),
            Self::Semaphores => format!("semaphore set {id}"),
            Self::Messages => format!("message queue {id}"),
        }
    }

    fn get(self, key: i32, size: u64, flags: i32) -> std::result::Result<i32, Errno> {
        // SAFETY: these calls take only numbers.
        let id = checked(unsafe {
            match self {
                Self::Memory => shmget(key, size as usize, flags),
                Self::Semaphores => semget(key, size as i32, flags),
                Self::Messages => msgget(key, flags),
            }
        });
        Ok(id? as i32)
    }

    /// `command` is `IPC_STAT`, or `IPC_SET` with what that returned.
    fn control(self, id: i32, command: i32, given: Option<Description>) -> Result<Description> {
        // SAFETY: it is plain data, for which all zeros is a valid value.
        let mut description = given.unwrap_or(unsafe { std::mem::zeroed() });
        let buffer = &raw mut description;
        // SAFETY: the buffer is larger than what either command reads or writes.
        checked(unsafe {
            match self {
                Self::Memory => shmctl(id, command, buffer.cast()),
                Self::Semaphores => semctl(id, 0, command, buffer),
                Self::Messages => msgctl(id, command, buffer.cast()),
            }
        })?;
        Ok(description)
    }
}

impl Call<'_> {
    /// `shmget`, `semget` and `msgget`
    pub fn get_object(&self, kind: Ipc, key: i32, size: u64, flags: i32) -> Result {
        if key == IPC_PRIVATE || flags & IPC_CREAT != 0 {
            match kind.get(key, size, flags | IPC_EXCL) {
                Ok(id) => return self.adopt_object(kind, id),
                Err(Errno::EXIST) if flags & IPC_EXCL == 0 => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        let id = kind.get(key, size, flags & !(IPC_CREAT | IPC_EXCL))?;
        self.use_object(kind, id).map(|_| Reply::Number(id.into()))
    }

    fn adopt_object(&self, kind: Ipc, id: i32) -> Result {
        self.tree.session.objects.0.lock().insert((kind, id));
        self.caller().gate().note_own_object(&kind.name(id), &epoch()?);
        // When belay is root, the program may have become another user, who must own it.
        if rustix::process::geteuid().is_root() {
            let mut description = kind.control(id, IPC_STAT, None)?;
            (description.permissions.uid, description.permissions.gid) = self.target.identity()?;
            kind.control(id, IPC_SET, Some(description))?;
        }
        Ok(Reply::Number(id.into()))
    }

    pub fn use_object(&self, kind: Ipc, id: i32) -> Result {
        let known = &self.tree.session.objects.0;
        if known.lock().contains(&(kind, id)) {
            return Ok(Reply::Through);
        }
        // An id that names nothing fails as it would natively.
        kind.control(id, IPC_STAT, None)?;
        self.require_own(&kind.name(id), &epoch()?)?;
        known.lock().insert((kind, id));
        Ok(Reply::Through)
    }

    /// `shmctl`, `semctl` and `msgctl`
    pub fn control_object(&self, kind: Ipc, id: i32, command: i32) -> Result {
        // These are `SHM_INFO`, `SHM_STAT` and `SHM_STAT_ANY`, and their like.
        let (totals, by_position) = match kind {
            Ipc::Memory => (14, [13, 15]),
            Ipc::Semaphores => (19, [18, 20]),
            Ipc::Messages => (12, [11, 13]),
        };
        match command {
            _ if command == IPC_INFO || command == totals => Ok(Reply::Through),
            // These take an index into the kernel's list of all objects, and not an id that could
            // be checked.
            _ if by_position.contains(&command) => Err(Errno::ACCESS.into()),
            IPC_RMID => self.use_object(kind, id).inspect(|_| {
                // A segment lives on while it is attached, so this session may still use the id.
                self.caller().gate().forget_own_object(&kind.name(id));
            }),
            _ => self.use_object(kind, id),
        }
    }

    /// `mq_open`
    pub fn open_queue(&self, name: u64, flags: i32, mode: u32, attributes: u64) -> Result {
        let name = self.queue_name(name)?;
        if flags & O_CREAT != 0 {
            let attributes =
                (attributes != 0).then(|| self.target.words(attributes)).transpose()?;
            let (caller, flags) = (self.creator()?, flags | O_EXCL);
            match open_queue(&name, flags, mode & !caller.umask(), attributes) {
                Ok(queue) => {
                    caller.gate().note_own_object(&queue_title(&name), &queue_stamp(&queue)?);
                    return descriptor_reply(queue, O_CLOEXEC);
                }
                Err(Errno::EXIST) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        if flags & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL {
            return Err(Errno::EXIST.into());
        }
        descriptor_reply(self.open_own_queue(&name, flags & !O_CREAT)?, O_CLOEXEC)
    }

    /// `mq_unlink`
    pub fn remove_queue(&self, name: u64) -> Result {
        let name = self.queue_name(name)?;
        self.open_own_queue(&name, O_RDONLY).or_else(|_| self.open_own_queue(&name, O_WRONLY))?;
        self.changer()?.gate().forget_own_object(&queue_title(&name));
        // SAFETY: the name is a C string.
        checked(unsafe { syscall(SYS_mq_unlink, name.as_ptr()) })?;
        Ok(Reply::Done)
    }

    fn queue_name(&self, address: u64) -> Result<CString> {
        Ok(CString::new(self.target.path(address)?).map_err(|_| Errno::INVAL)?)
    }

    fn open_own_queue(&self, name: &CString, flags: i32) -> Result<OwnedFd> {
        let queue = open_queue(name, flags, 0, None)?;
        self.require_own(&queue_title(name), &queue_stamp(&queue)?).map(|()| queue)
    }

    fn require_own(&self, name: &str, stamp: &str) -> Result<()> {
        if self.caller().gate().is_own_object(name, stamp) {
            return Ok(());
        }
        self.explain_once(format!("may not use {name}: it was made outside this workspace"));
        Err(Errno::ACCESS.into())
    }
}

/// Identifies this boot and this IPC namespace. Ids start again with each, so the record of an
/// object holds only while this is the same.
fn epoch() -> Result<String> {
    let boot = processes::read("/proc/sys/kernel/random/boot_id")?.unwrap_or_default();
    let namespace = rustix::fs::stat("/proc/self/ns/ipc").map_or(0, |stat| stat.st_ino);
    Ok(format!("{}:{namespace}", boot.trim()))
}

fn queue_title(name: &CString) -> String {
    format!("message queue /{}", printable(name.as_bytes()))
}

/// Tells a queue from a later one of the same name.
fn queue_stamp(queue: &OwnedFd) -> Result<String> {
    Ok(format!("{}:{}", epoch()?, rustix::fs::fstat(queue)?.st_ino))
}

fn open_queue(
    name: &CString,
    flags: i32,
    mode: u32,
    attributes: Option<[i64; 8]>,
) -> std::result::Result<OwnedFd, Errno> {
    let attributes = attributes.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the name is a C string, and the attributes are null or have the layout of `mq_attr`.
    let fd = checked(unsafe { syscall(SYS_mq_open, name.as_ptr(), flags, mode, attributes) })?;
    // SAFETY: the call has just made this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}
