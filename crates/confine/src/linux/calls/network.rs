//! `socket`, `connect`, `bind` and `listen`. The supervisor dials the address that it judged.

use std::net::SocketAddr;
use std::os::fd::AsRawFd;

use belay_gate::{Errno, Readiness, printable};
use belay_host::OpenFlags;
use libc::*;
use rustix::net::AddressFamily;

use super::servers::{Endpoint, Server, is_anyone_listening, local_meaning};
use super::socket::{Address, Destination, Socket};
use super::{Call, Reply, Result};

impl Call<'_> {
    pub(super) fn socket(&self, family: i32, kind: i32, protocol: i32) -> Result {
        let name = match (family, kind & !(SOCK_NONBLOCK | SOCK_CLOEXEC), protocol) {
            (AF_UNIX, SOCK_STREAM | SOCK_SEQPACKET, _)
            | (AF_INET | AF_INET6, SOCK_STREAM, 0 | IPPROTO_TCP)
            | (AF_NETLINK, _, NETLINK_ROUTE | NETLINK_SOCK_DIAG) => return Ok(Reply::Through),
            // The C library makes these just to sort addresses, and does without. So the
            // refusal is explained only if the program goes on to fail.
            (AF_INET | AF_INET6, SOCK_DGRAM, _) if !self.caller().gate().is_network_open() => {
                self.supervisor.refused_udp.store(true, std::sync::atomic::Ordering::Relaxed);
                return Err(Errno::ACCESS.into());
            }
            (AF_INET | AF_INET6, SOCK_DGRAM, _) => "UDP",
            (AF_UNIX, ..) => "Unix datagram",
            _ => "raw",
        };
        self.caller().authorize_socket(name).map(|()| Reply::Through)
    }

    pub(super) fn connect(&self, number: i32, address: u64, length: u32) -> Result {
        let mut address = self.address(address, length)?;
        let (caller, servers) = (self.caller(), &self.supervisor.session.servers);
        let mut _pinned = None;
        match address.destination()? {
            Destination::Inet(to) if servers.serves(&Endpoint::Inet(to)) => {}
            Destination::Inet(to) => self.authorize_inet(to)?,
            Destination::Abstract(name) if servers.serves(&Endpoint::Abstract(name.clone())) => {}
            Destination::Abstract(name) => {
                caller.authorize_host(&format!("@{}", printable(name)), 0)?
            }
            Destination::Path(path) => {
                let place = caller.reach_socket(&self.target.absolute(AT_FDCWD, path)?)?;
                let file = _pinned.insert(place.folder.pin(&place.name)?);
                // A link swapped in since would be pinned itself, and is no socket.
                address = Address::unix(&format!("/proc/self/fd/{}", file.as_raw_fd()));
            }
            Destination::Other => {}
        }
        let socket = self.take_socket(number)?;
        let connected = self.dial(&socket, &address);
        self.give_back(&socket)?;
        connected.map(|()| Reply::Done)
    }

    fn authorize_inet(&self, to: SocketAddr) -> Result<()> {
        let (caller, address) = (self.caller(), local_meaning(to.ip()));
        let host = address.to_string();
        // A client that polls for its own server to come up must not set off an ask.
        if address.is_loopback()
            && caller.quietly().authorize_host(&host, to.port()).is_err()
            && !is_anyone_listening(to)
        {
            return Err(Errno::CONNREFUSED.into());
        }
        caller.authorize_host(&host, to.port())
    }

    /// Connects without ever blocking in the kernel, where a cancel could not reach.
    fn dial(&self, socket: &Socket, address: &Address) -> Result<()> {
        let flags = rustix::fs::fcntl_getfl(&socket.fd)?;
        if flags.contains(OpenFlags::NONBLOCK) {
            return Ok(socket.connect(address)?);
        }
        loop {
            rustix::fs::fcntl_setfl(&socket.fd, flags | OpenFlags::NONBLOCK)?;
            let attempt = socket.connect(address);
            rustix::fs::fcntl_setfl(&socket.fd, flags)?;
            match attempt {
                Err(Errno::INPROGRESS | Errno::ALREADY) if !is_ready(socket) => {
                    self.task.wait_for(&socket.fd, Readiness::Writable, None)?;
                }
                // The next attempt gives the outcome.
                Err(Errno::INPROGRESS | Errno::ALREADY) => {}
                // A Unix server's queue is full.
                Err(Errno::AGAIN) => self.task.sleep(std::time::Duration::from_millis(2))?,
                outcome => return Ok(outcome?),
            }
        }
    }

    pub(super) fn bind(&self, number: i32, address: u64, length: u32) -> Result {
        let address = self.address(address, length)?;
        if let Destination::Path(path) = address.destination()? {
            // Only the program can bind under the name as it wrote it. Landlock bounds where.
            let real =
                self.caller().authorize_new_socket(&self.target.absolute(AT_FDCWD, path)?)?;
            self.note_server(Endpoint::Path(real), self.target.descriptor(number)?.1, number);
            return Ok(Reply::Through);
        }
        let socket = self.take_socket(number)?;
        self.bind_socket(&socket, &address, number).map(|()| Reply::Done)
    }

    fn bind_socket(&self, socket: &Socket, address: &Address, number: i32) -> Result<()> {
        if is_inet(socket.family()?) && !self.caller().gate().is_network_open() {
            // It is refused only for a socket that has a device already, which may be any.
            socket.keep_to_loopback().map_err(|_| Errno::INVAL)?;
        }
        socket.bind(address)?;
        self.give_back(socket)?;
        let endpoint = match address.destination()? {
            Destination::Abstract(name) => Some(Endpoint::Abstract(name)),
            _ => socket.local_address().map(Endpoint::Inet),
        };
        let inode = rustix::fs::fstat(&socket.fd)?.st_ino;
        endpoint.into_iter().for_each(|endpoint| self.note_server(endpoint, inode, number));
        Ok(())
    }

    pub(super) fn listen(&self, number: i32, backlog: i32) -> Result {
        let socket = self.take_socket(number)?;
        let inode = match socket.is_borrowed() {
            true => rustix::fs::fstat(&socket.fd)?.st_ino,
            false => self.target.descriptor(number)?.1,
        };
        let family = socket.family()?;
        match self.supervisor.session.servers.endpoint_of(inode) {
            Some(Endpoint::Path(real)) => self.caller().note_new_socket(&real),
            // Listening with no address would take one on every interface.
            None if is_inet(family) => {
                self.bind_socket(&socket, &Address::unspecified(family), number)?
            }
            _ => {}
        }
        if !socket.is_borrowed() {
            return Ok(Reply::Through);
        }
        Ok(rustix::net::listen(&socket.fd, backlog).map(|()| Reply::Done)?)
    }

    fn note_server(&self, endpoint: Endpoint, inode: u64, number: i32) {
        self.supervisor.session.servers.add(Server {
            endpoint,
            inode,
            holder: (self.target, number),
        });
    }
}

fn is_inet(family: AddressFamily) -> bool {
    [AddressFamily::INET, AddressFamily::INET6].contains(&family)
}

fn is_ready(socket: &Socket) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    poll(&mut [PollFd::new(&socket.fd, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
}
