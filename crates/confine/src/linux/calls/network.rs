//! `socket`, `connect`, `bind` and `listen`.
//!
//! The supervisor connects the program's socket itself, to its own copy of the address that it judged.
//! On a closed network, a server hears only this machine.

use std::os::fd::AsRawFd;
use std::sync::Arc;

use belay_gate::{Errno, PROXY};
use belay_host::{Metadata, OpenFlags};
use libc::*;
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::super::landlock::ABI_WITH_SOCKETS;
use super::routes::Routes;
use super::servers::{UnixName, UnixServer};
use super::socket::{Address, Destination, Socket, is_inet};
use super::{Call, Reply, Result, descriptor_reply};

/// Makes a seqpacket socket where a Unix datagram socket was asked for, since an older Landlock
/// cannot judge where datagrams are sent.
///
/// The C library wants one only for ioctls about interfaces, as in `if_nametoindex`. This serves
/// for those, and can send nothing before a `connect`, which is judged.
fn packet_socket(kind: i32) -> Result {
    let whole = SocketType::from_raw((SOCK_SEQPACKET | kind & SOCK_NONBLOCK) as _);
    let fd = rustix::net::socket_with(AddressFamily::UNIX, whole, SocketFlags::CLOEXEC, None)?;
    descriptor_reply(fd, kind)
}

impl Call<'_> {
    pub fn socket(&self, family: i32, kind: i32, protocol: i32) -> Result {
        let name = match (family, kind & !(SOCK_NONBLOCK | SOCK_CLOEXEC), protocol) {
            (AF_INET | AF_INET6, SOCK_STREAM, 0 | IPPROTO_TCP) => {
                return self.new_socket(family, kind, protocol);
            }
            // Go tries this for every server, and falls back on TCP.
            (AF_INET | AF_INET6, _, IPPROTO_MPTCP) => return Err(Errno::PROTONOSUPPORT.into()),
            // The supervisor may have to make this one, since a substitute made later could not
            // know its protocol.
            (AF_NETLINK, _, NETLINK_SOCK_DIAG) => return self.new_socket(family, kind, protocol),
            (AF_UNIX, SOCK_STREAM | SOCK_SEQPACKET, _) | (AF_NETLINK, _, NETLINK_ROUTE) => {
                return Ok(Reply::Through);
            }
            (AF_UNIX, ..) if self.tree.landlock_abi >= ABI_WITH_SOCKETS => {
                return Ok(Reply::Through);
            }
            (AF_UNIX, SOCK_DGRAM, 0) if !self.is_network_open() => return packet_socket(kind),
            (AF_INET | AF_INET6, SOCK_DGRAM, 0 | IPPROTO_UDP) if !self.is_network_open() => {
                return self.new_mute_socket(family, kind);
            }
            (AF_INET | AF_INET6, SOCK_DGRAM, 0 | IPPROTO_UDP) => {
                return self
                    .caller()
                    .authorize_socket("UDP")
                    .and_then(|()| self.new_socket(family, kind, protocol));
            }
            (AF_UNIX, ..) => "Unix datagram",
            _ => "raw",
        };
        self.caller().authorize_socket(name).map(|()| Reply::Through)
    }

    pub(super) fn is_network_open(&self) -> bool {
        self.tree.caller.read().rights().is_network_open()
    }

    pub fn connect(&self, number: i32, address: u64, length: u32) -> Result {
        let mut address = self.address(address, length)?;
        let (caller, servers) = (self.caller(), &self.tree.session.servers);
        let socket = self.take_socket(number)?;
        let kind = socket.kind()?;
        if self.is_mute(&socket)? {
            return self.connect_mute(&socket, address, number);
        }
        let mut _pinned = None;
        match address.destination()? {
            Destination::Inet(to) if kind != SocketType::STREAM => caller.authorize_datagram(to)?,
            Destination::Inet(_) if self.has_dialled(&socket)? => {
                return Err(Errno::ISCONN.into());
            }
            Destination::Inet(to) => {
                if to == PROXY && caller.gate().has_proxy_under(caller.rights()) {
                    let routes = Routes {
                        tree: Arc::downgrade(self.tree),
                        dialler: self.target,
                        is_own: self.is_own,
                    };
                    self.tree.proxy.admit(routes, self.task, |entrance| {
                        socket
                            .connect_and_wait(&address.aimed_at(entrance), self.task, || Ok(()))?;
                        Ok(socket.local_address().ok_or(Errno::NOTCONN)?)
                    })?;
                    return self.give_back_dialled(&socket).map(|()| Reply::Done);
                }
                self.keep_off_agents_server(|| servers.tcp.is_agents_address(to))?;
                let judged = |answerer: &dyn Fn(_) -> _| caller.authorize_dial(to, answerer);
                let real = servers.tcp.inform(caller.gate(), judged)??;
                if real != to {
                    self.keep_off_agents_server(|| servers.tcp.is_agents_address(real))?;
                }
                if real.is_ipv6() && !address.is_ipv6() {
                    return Err(Errno::NETUNREACH.into());
                }
                // Connect to exactly what was judged. Given `0.0.0.0`, the kernel would choose the
                // address that the socket is bound to.
                address = address.aimed_at(real);
            }
            Destination::Abstract(name) => {
                let server = UnixName::Abstract(kind, name.clone());
                self.keep_off_agents_server(|| Ok(servers.is_agents(&server)))?;
                let is_own = servers.serves(&server)?;
                caller.authorize_abstract_socket(&name, is_own)?;
            }
            Destination::Path(path) => {
                let (place, key_agent) =
                    caller.reach_socket(&self.target.absolute(AT_FDCWD, path)?)?;
                let file = _pinned.insert(place.folder.pin(&place.name)?);
                // The agent's socket is recognised by its inode too, in case it was renamed or
                // linked.
                self.keep_off_agents_server(|| {
                    let id = Metadata::from(rustix::fs::fstat(&*file)?).id;
                    let is_named = servers.is_agents(&UnixName::Path(place.path.clone()));
                    Ok(is_named || servers.is_agents_file(id)?)
                })?;
                // Connect through the open file, so that the name cannot be swapped after it was
                // judged. If a link was put there before, that is what is open, and the connection
                // fails.
                address = Address::unix(&format!("/proc/self/fd/{}", file.as_raw_fd()));
                if let Some(kind) = key_agent {
                    return self.connect_to_key_agent(kind, &address, number);
                }
            }
            Destination::Other => {}
        }
        // An ask takes time, in which the program may have gone.
        self.changer()?;
        let connected = match rustix::fs::fcntl_getfl(&socket.fd)?.contains(OpenFlags::NONBLOCK) {
            true => socket.connect_at_once(&address),
            false => socket.connect_and_wait(&address, self.task, || self.check_signals()),
        };
        match connected.map_err(|error| error.errno()) {
            Ok(()) | Err(Errno::INPROGRESS) => self.give_back_dialled(&socket)?,
            Err(_) => {}
        }
        connected.map(|()| Reply::Done)
    }

    pub fn bind(&self, number: i32, address: u64, length: u32) -> Result {
        let address = self.address(address, length)?;
        if let Destination::Path(path) = address.destination()? {
            // This is handed back, because the socket must report the name as the program wrote it.
            // The kernel reads the path again, but Landlock allows only writable folders.
            let real =
                self.caller().authorize_new_socket(&self.target.absolute(AT_FDCWD, path)?)?;
            self.note_unix_server(
                UnixName::Path(real),
                self.target.descriptor(number)?.inode,
                number,
            );
            return Ok(Reply::Through);
        }
        let socket = self.take_socket(number)?;
        if self.is_mute(&socket)? {
            return self.bind_mute(&socket, &address, number);
        }
        self.bind_socket(&socket, &address, number).map(|()| Reply::Done)
    }

    fn bind_socket(&self, socket: &Socket, address: &Address, number: i32) -> Result<()> {
        socket.bind(address)?;
        if let Some(name) = socket.abstract_name() {
            self.note_unix_server(
                UnixName::Abstract(socket.kind()?, name),
                socket.inode()?,
                number,
            );
        } else if is_inet(socket.family()?) && !socket.is_borrowed() {
            // This socket cannot be borrowed again when it listens, so it is prepared now.
            self.prepare_to_serve(socket)?;
        }
        self.give_back(socket)
    }

    pub fn listen(&self, number: i32, backlog: i32) -> Result {
        let (socket, servers) = (self.take_socket(number)?, &self.tree.session.servers);
        let inode = match socket.is_borrowed() {
            true => socket.inode()?,
            false => self.target.descriptor(number)?.inode,
        };
        let family = socket.family()?;
        if socket.kind()? == SocketType::DGRAM {
            return Err(Errno::OPNOTSUPP.into());
        }
        if let Some(UnixName::Path(real)) = servers.name_of(inode) {
            self.caller().note_new_socket(&real);
            let file = self.is_own.then(|| rustix::fs::lstat(&real).ok()).flatten();
            file.inspect(|&stat| servers.add_agents_file(Metadata::from(stat).id, inode));
        }
        if !socket.is_borrowed() {
            // `listen` on an unbound socket binds it to every interface. Bind it here first, which
            // keeps it to loopback.
            if is_inet(family) && !servers.tcp.has(inode) {
                self.bind_socket(&socket, &Address::unspecified(family), number)?;
            }
            return Ok(Reply::Through);
        }
        if is_inet(family) {
            self.prepare_to_serve(&socket)?;
        }
        Ok(rustix::net::listen(&socket.fd, backlog).map(|()| Reply::Done)?)
    }

    fn prepare_to_serve(&self, socket: &Socket) -> Result<()> {
        if !self.is_network_open() {
            socket.keep_to_loopback()?;
        }
        self.tree.session.servers.tcp.add(socket.inode()?, self.is_own);
        Ok(())
    }

    /// Refuses a connection to a server in the agent's own process. That would act for its clients
    /// with the agent's rights, so no rule or approval opens it.
    pub(super) fn keep_off_agents_server(
        &self,
        is_it: impl FnOnce() -> belay_host::Result<bool>,
    ) -> Result<()> {
        match !self.is_own && self.tree.session.agent.get().is_some() && is_it()? {
            true => Err(Errno::ACCESS.into()),
            false => Ok(()),
        }
    }

    fn note_unix_server(&self, name: UnixName, inode: u64, number: i32) {
        let server =
            UnixServer { name, inode, holder: (self.target, number), is_agents: self.is_own };
        self.tree.session.servers.add_unix(server);
    }
}
