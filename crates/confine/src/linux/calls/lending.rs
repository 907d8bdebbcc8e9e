//! Gets hold of a program's socket, so that the supervisor can connect or bind it.
//!
//! There are three ways, as [`Origin`] lists them. Usually the socket is *borrowed* with
//! `pidfd_getfd`. Where a container forbids that, the supervisor makes each internet or netlink
//! socket for the program, and keeps a *copy* until its first use. With no copy left, it makes a
//! *substitute* and puts that in the place of the program's. In each case the socket that the
//! supervisor acts on is the one that the program then has.

use std::collections::VecDeque;
use std::num::NonZero;
use std::os::fd::{AsRawFd, OwnedFd};

use belay_gate::Errno;
use belay_host::unless_short;
use parking_lot::Mutex;
use rustix::net::{AddressFamily, Protocol, SocketFlags, SocketType, sockopt};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};

use super::super::target::Descriptor;
use super::socket::{Origin, Socket};
use super::{Call, Reply, Result, descriptor_reply};

const MOST_UNUSED: usize = 32;
const MOST_DIALLED: usize = 1024;

/// What is remembered of the latest sockets, by inode, where they cannot be borrowed.
#[derive(Default)]
pub struct MadeSockets {
    /// Copies of those that have not been used yet. One that was kept beyond its first use would
    /// hold a port or a connection open after the program had closed it.
    unused: Mutex<VecDeque<(u64, OwnedFd)>>,
    dialled: Mutex<VecDeque<u64>>,
}

pub fn can_borrow_descriptors() -> std::result::Result<bool, Errno> {
    let own = rustix::process::pidfd_open(rustix::process::getpid(), PidfdFlags::empty());
    let borrowed = own.and_then(|own| {
        rustix::process::pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty())
    });
    Ok(unless_short(borrowed)?.is_some())
}

/// Adds `item` at the front, and drops the oldest so that the queue holds at most `most`.
pub fn push_within<T>(queue: &Mutex<VecDeque<T>>, most: usize, item: T) {
    let mut queue = queue.lock();
    queue.truncate(most - 1);
    queue.push_front(item);
}

impl Call<'_> {
    pub(super) fn can_borrow(&self) -> Result<bool> {
        let known = &self.tree.session.can_borrow;
        let can_borrow = known.get().copied().map_or_else(can_borrow_descriptors, Ok)?;
        Ok(*known.get_or_init(|| can_borrow))
    }

    /// For TCP, UDP or netlink. `kind` is as the program gave it, flags included.
    pub fn new_socket(&self, family: i32, kind: i32, protocol: i32) -> Result {
        match self.can_borrow()? {
            true => Ok(Reply::Through),
            false => descriptor_reply(self.make_socket(family, kind, protocol)?.fd, kind),
        }
    }

    /// Makes a socket for the program, and keeps a copy if it could not be borrowed later.
    pub(super) fn make_socket(&self, family: i32, kind: i32, protocol: i32) -> Result<Socket> {
        let (family, whole) =
            (AddressFamily::from_raw(family as _), SocketType::from_raw(kind as _));
        let protocol = NonZero::new(protocol as u32).map(Protocol::from_raw);
        let fd = rustix::net::socket_with(family, whole, SocketFlags::CLOEXEC, protocol)?;
        let socket = Socket { fd, origin: Origin::Copy };
        if self.is_mute(&socket)? {
            socket.make_mute()?;
        }
        if !self.can_borrow()? {
            let copy = (socket.inode()?, rustix::io::fcntl_dupfd_cloexec(&socket.fd, 0)?);
            push_within(&self.tree.made_sockets.unused, MOST_UNUSED, copy);
        }
        Ok(socket)
    }

    pub fn take_socket(&self, number: i32) -> Result<Socket> {
        let open = |id| {
            rustix::process::pidfd_open(Pid::from_raw(id).ok_or(Errno::SRCH)?, PidfdFlags::empty())
        };
        // `pidfd_open` wants a process id. Looking that up is slow, so first try the thread's id,
        // which is the same for a main thread.
        let borrowed = open(self.target.thread).or_else(|_| open(self.target.process()?)).and_then(
            |process| rustix::process::pidfd_getfd(process, number, PidfdGetfdFlags::empty()),
        );
        let socket = match unless_short(borrowed)? {
            Some(fd) => Socket { fd, origin: Origin::Borrowed },
            None => self.copy_or_substitute(number)?,
        };
        self.changer().map(|_| socket)
    }

    fn copy_or_substitute(&self, number: i32) -> Result<Socket> {
        let Descriptor { flags, inode, .. } = self.target.descriptor(number)?;
        let mut unused = self.tree.made_sockets.unused.lock();
        let position = unused.iter().position(|(made, _)| *made == inode);
        match position.and_then(|position| unused.remove(position)) {
            Some((_, fd)) => Ok(Socket { fd, origin: Origin::Copy }),
            None => self.substitute(number, flags, inode),
        }
    }

    fn substitute(&self, number: i32, flags: i32, inode: u64) -> Result<Socket> {
        let (family, kind) = match &*self.target.protocol_at(number).ok_or(Errno::NOTSOCK)? {
            b"TCP" => (AddressFamily::INET, SocketType::STREAM),
            b"TCPv6" => (AddressFamily::INET6, SocketType::STREAM),
            b"UDP" => (AddressFamily::INET, SocketType::DGRAM),
            b"UDPv6" => (AddressFamily::INET6, SocketType::DGRAM),
            b"UNIX-STREAM" => (AddressFamily::UNIX, SocketType::STREAM),
            // The kernel calls both datagram and seqpacket sockets `UNIX`, so look the type up.
            b"UNIX" => {
                let listed = super::listeners::unix_sockets()?.remove(&inode);
                (AddressFamily::UNIX, listed.unwrap_or(SocketType::SEQPACKET))
            }
            b"NETLINK" => (AddressFamily::NETLINK, SocketType::RAW),
            _ => return Err(Errno::OPNOTSUPP.into()),
        };
        let blocking = if flags & libc::O_NONBLOCK == 0 {
            SocketFlags::empty()
        } else {
            SocketFlags::NONBLOCK
        };
        let fd = rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC | blocking, None)?;
        let closes_on_exec = flags & libc::O_CLOEXEC != 0;
        let socket = Socket { fd, origin: Origin::Substitute { number, closes_on_exec } };
        match self.is_mute(&socket)? {
            true => socket.make_mute()?,
            // The options that the program had set are lost. Servers need this one most, and it is
            // harmless.
            false => sockopt::set_socket_reuseaddr(&socket.fd, true)?,
        }
        Ok(socket)
    }

    /// If the socket is a substitute, puts it in the place of the program's.
    pub fn give_back(&self, socket: &Socket) -> Result<()> {
        let Origin::Substitute { number, closes_on_exec } = socket.origin else { return Ok(()) };
        Ok(self.tree.listener.replace(self.notice.id, &socket.fd, number, closes_on_exec)?)
    }

    pub fn give_back_dialled(&self, socket: &Socket) -> Result<()> {
        if !socket.is_borrowed() {
            push_within(&self.tree.made_sockets.dialled, MOST_DIALLED, socket.inode()?);
        }
        self.give_back(socket)
    }

    /// Whether the program's socket has been connected already. Some programs call `connect` again
    /// to learn the outcome, which must not connect a substitute a second time.
    pub fn has_dialled(&self, socket: &Socket) -> Result<bool> {
        let Origin::Substitute { number, .. } = socket.origin else { return Ok(false) };
        let inode = self.target.descriptor(number)?.inode;
        Ok(self.tree.made_sockets.dialled.lock().contains(&inode))
    }
}
