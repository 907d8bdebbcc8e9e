//! UDP sockets on a closed network.
//!
//! A filter cannot see the address in a `sendmsg`, so a program must never hold a UDP socket that can
//! send. Its sockets are *mute*: real ones, which receive as usual, but which the kernel has shut for
//! writing. The supervisor sends in their place, from a twin that has the same address.
//!
//! To learn of a `write`, the supervisor gives these sockets numbers that the filter knows. Safety
//! does not rest on that: under any other number, a send that is not served just fails.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::OnceLock;

use belay_gate::Errno;
use belay_host::{Metadata, errno_of};
use libc::*;
use parking_lot::Mutex;
use rustix::net::{AddressFamily, SendFlags, SocketFlags, SocketType, sockopt};

use super::lending::push_within;
use super::listeners::{Transport, listening_on};
use super::servers::Ports;
use super::socket::{Address, Destination, Origin, Socket, is_inet};
use super::{Call, Reply, Result, descriptor_reply};

/// The descriptor numbers that mute sockets get. Each range is a power of two long and starts at a
/// multiple of that, so that the filter can test it with a mask. The first suits `select` and the
/// usual limit of 1024 open files. The second is for a program that has more open.
pub const UDP_NUMBERS: [Range<i32>; 2] = [896..960, 15360..16384];

/// The levels and names of the socket options that join a multicast or anycast group.
pub const JOINING_OPTIONS: [(i32, i32); 8] = [
    (SOL_IP, IP_ADD_MEMBERSHIP),
    (SOL_IP, IP_ADD_SOURCE_MEMBERSHIP),
    (SOL_IP, MCAST_JOIN_GROUP),
    (SOL_IP, MCAST_JOIN_SOURCE_GROUP),
    (SOL_IPV6, IPV6_ADD_MEMBERSHIP),
    (SOL_IPV6, IPV6_JOIN_ANYCAST),
    (SOL_IPV6, MCAST_JOIN_GROUP),
    (SOL_IPV6, MCAST_JOIN_SOURCE_GROUP),
];

pub const DNS_PORT: u16 = 53;
/// Past this many, the sockets that have gone are forgotten.
const MAX_REMEMBERED: usize = 4096;
const MOST_RESOLVERS: usize = 32;

/// The addresses of a mute socket that has a port.
#[derive(Clone, Copy)]
pub struct Ends {
    pub inode: u64,
    /// The descriptor by which it is being used.
    number: i32,
    /// As the kernel gives it, so its family is the socket's.
    pub local: SocketAddr,
    /// What the program connected it to.
    pub peer: Option<SocketAddr>,
    /// The server that its latest DNS query was meant for.
    asked: Option<SocketAddr>,
}

#[derive(Default)]
pub struct MuteSockets {
    /// By inode.
    ends: Mutex<HashMap<u64, Ends>>,
    /// The latest sockets of resolvers, by inode, where they cannot be borrowed.
    resolvers: Mutex<VecDeque<(u64, OwnedFd)>>,
    /// Held from finding a free number to taking it.
    numbering: Mutex<()>,
    /// Where the answers to DNS queries come from. Nothing is ever read from it.
    name_server: OnceLock<UdpSocket>,
}

impl MuteSockets {
    fn record(&self, inode: u64, ends: Option<Ends>) {
        let mut all = self.ends.lock();
        if all.len() % MAX_REMEMBERED == MAX_REMEMBERED - 1
            && let Ok(Some(open)) = listening_on(Transport::Udp, 0)
        {
            *all = open.iter().filter_map(|each| all.remove_entry(&each.inode)).collect();
        }
        match ends {
            Some(ends) => all.insert(inode, ends),
            None => all.remove(&inode),
        };
    }

    pub fn name_server(&self) -> Result<&UdpSocket> {
        if let Some(socket) = self.name_server.get() {
            return Ok(socket);
        }
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).map_err(|error| errno_of(&error))?;
        Ok(self.name_server.get_or_init(|| socket))
    }
}

impl Ends {
    fn family(self) -> AddressFamily {
        if self.local.is_ipv6() { AddressFamily::INET6 } else { AddressFamily::INET }
    }

    /// Sends a datagram from a twin: a socket of the supervisor's that is bound to the same
    /// address. The twin never takes an incoming datagram, since the kernel prefers the mute
    /// socket, which is connected or tied to a device.
    pub fn send_from_twin(self, bytes: &[u8], to: SocketAddr, ports: &Ports) -> Result<()> {
        let family = self.family();
        let twin = rustix::net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
        sockopt::set_socket_reuseaddr(&twin, true)?;
        // Record the twin as the session's, or a datagram to this port would meanwhile seem to go
        // to a stranger.
        ports.add(Metadata::from(rustix::fs::fstat(&twin)?).id.inode, false);
        rustix::net::bind(&twin, &self.local)?;
        Ok(rustix::net::sendto(&twin, bytes, SendFlags::DONTWAIT, &to).map(drop)?)
    }

    /// Where a datagram from this machine's IPv4 loopback reaches it.
    pub fn reached_at(self) -> SocketAddr {
        match self.local.ip().to_canonical() {
            IpAddr::V4(address) if !address.is_unspecified() => (address, self.local.port()).into(),
            _ => (Ipv4Addr::LOCALHOST, self.local.port()).into(),
        }
    }
}

impl Call<'_> {
    /// Whether a socket is of the kind that must be mute.
    pub(super) fn is_mute(&self, socket: &Socket) -> Result<bool> {
        Ok(socket.kind()? == SocketType::DGRAM
            && is_inet(socket.family()?)
            && !self.is_network_open())
    }

    pub(super) fn new_mute_socket(&self, family: i32, kind: i32) -> Result {
        let socket = self.make_socket(family, kind, IPPROTO_UDP)?;
        let is_free = |number: &i32| {
            rustix::fs::lstat(self.target.own(format_args!("fd/{number}"))).err()
                == Some(Errno::NOENT)
        };
        let _turn = self.tree.session.mute_sockets.numbering.lock();
        // Placing the socket replaces whatever has that number, so no other thread may get it
        // first. The kernel hands out the lowest free number, so a range is safe while some below
        // it are free.
        let is_out_of_reach =
            |range: &Range<i32>| (range.start - 8..range.start).all(|it| is_free(&it));
        let mut numbers = UDP_NUMBERS.into_iter().filter(is_out_of_reach).flatten();
        let (listener, closes_on_exec) = (&self.tree.listener, kind & SOCK_CLOEXEC != 0);
        match numbers.find(is_free) {
            Some(number)
                if listener.replace(self.notice.id, &socket.fd, number, closes_on_exec).is_ok() =>
            {
                Ok(Reply::Number(number.into()))
            }
            _ => {
                self.explain_once(
                    "a program has no room under `ulimit -n` for UDP, so only `sendto` works, and no name resolves".into(),
                );
                descriptor_reply(socket.fd, kind)
            }
        }
    }

    pub(super) fn bind_mute(&self, socket: &Socket, address: &Address, number: i32) -> Result {
        if self.recorded_ends(number)?.is_some() {
            return Err(Errno::INVAL.into());
        }
        // The kernel would take `AF_UNSPEC` for every IPv4 address.
        let Destination::Inet(at) = address.as_written()? else {
            return Err(Errno::AFNOSUPPORT.into());
        };
        // The twin needs `SO_REUSEADDR`, with which the kernel would also let this socket share a
        // stranger's port and take its datagrams.
        if at.port() == 0 {
            sockopt::set_socket_reuseaddr(&socket.fd, false)?;
        } else if self.tree.session.servers.udp.would_displace_stranger(self.caller().gate(), at)? {
            return Err(Errno::ADDRINUSE.into());
        }
        socket.bind(address)?;
        self.take_on(socket, number, None).map(|_| Reply::Done)
    }

    /// Nothing is judged, since nothing is sent. Programs do this just to learn their own address.
    pub(super) fn connect_mute(&self, socket: &Socket, address: Address, number: i32) -> Result {
        // A socket that was inherited from outside belay is not mute yet.
        socket.shut_for_writing()?;
        if self.recorded_ends(number)?.is_none() {
            // Connecting gives it a port. Without this option, that is one which nobody else has.
            sockopt::set_socket_reuseaddr(&socket.fd, false)?;
        }
        self.take_over_port(socket, number)?;
        let (peer, address) = match address.destination()? {
            Destination::Inet(to) if to.port() == DNS_PORT => {
                let server = self.tree.session.mute_sockets.name_server()?.local_addr();
                (Some(to), address.aimed_at(server.map_err(|error| errno_of(&error))?))
            }
            Destination::Inet(to) => (Some(to), address.aimed_at(to)),
            _ => (None, address),
        };
        socket.connect(&address)?;
        self.take_on(socket, number, peer).map(|_| Reply::Done)
    }

    /// A substitute must have the port of the socket whose place it takes.
    fn take_over_port(&self, socket: &Socket, number: i32) -> Result<()> {
        if let Origin::Substitute { .. } = socket.origin
            && let Some(ends) = self.recorded_ends(number)?
        {
            sockopt::set_socket_reuseaddr(&socket.fd, true)?;
            rustix::net::bind(&socket.fd, &ends.local)?;
        }
        Ok(())
    }

    /// If the socket has a port, lets a twin share it and records it as the session's. Then the
    /// program gets the socket back.
    fn take_on(
        &self,
        socket: &Socket,
        number: i32,
        peer: Option<SocketAddr>,
    ) -> Result<Option<Ends>> {
        let (session, inode) = (&self.tree.session, socket.inode()?);
        let local = SocketAddr::try_from(rustix::net::getsockname(&socket.fd)?)?;
        let ends = (local.port() != 0).then_some(Ends { inode, number, local, peer, asked: None });
        if ends.is_some() {
            sockopt::set_socket_reuseaddr(&socket.fd, true)?;
            if peer.is_none() {
                socket.keep_to_loopback()?;
            }
            session.servers.udp.add(inode, self.is_own);
        }
        session.mute_sockets.record(inode, ends);
        self.give_back(socket).map(|()| ends)
    }

    fn recorded_ends(&self, number: i32) -> Result<Option<Ends>> {
        let inode = self.target.socket_at(number)?;
        Ok(inode
            .and_then(|inode| self.tree.session.mute_sockets.ends.lock().get(&inode).copied())
            .map(|ends| Ends { number, ..ends }))
    }

    /// The addresses of descriptor `number`, if it is a mute socket. If it has no port yet it is
    /// given one, as the kernel would do at the first send.
    pub(super) fn ends_for_sending(&self, number: i32) -> Result<Option<Ends>> {
        if let Some(ends) = self.recorded_ends(number)? {
            return Ok(Some(ends));
        }
        if !self.target.protocol_at(number).is_some_and(|name| name.starts_with(b"UDP")) {
            return Ok(None);
        }
        let socket = self.take_socket(number)?;
        if !self.is_mute(&socket)? {
            return Ok(None);
        }
        sockopt::set_socket_reuseaddr(&socket.fd, false)?;
        match socket.bind(&Address::unspecified(socket.family()?)) {
            // `EINVAL` means that another thread has just bound it.
            Ok(()) | Err(Errno::INVAL) => self.take_on(&socket, number, None),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Remembers whom a query was meant for, so that its answer can seem to come from there.
    pub(super) fn note_query(&self, mut ends: Ends, server: SocketAddr) -> Result<Ends> {
        let sockets = &self.tree.session.mute_sockets;
        // Where sockets cannot be borrowed, keep this one in order to receive the answer for it.
        // That is not done for a connected one: it may be registered with epoll by now, and a
        // substitute would not be.
        if ends.asked.is_none() && ends.peer.is_none() && !self.can_borrow()? {
            let socket = self.take_socket(ends.number)?;
            self.take_over_port(&socket, ends.number)?;
            ends = self.take_on(&socket, ends.number, None)?.ok_or(Errno::INVAL)?;
            push_within(&sockets.resolvers, MOST_RESOLVERS, (ends.inode, socket.fd));
        }
        ends.asked = Some(server);
        sockets.record(ends.inode, Some(ends));
        Ok(ends)
    }

    /// The descriptor's socket and the server that it asked, if it has sent a query and can be had.
    pub(super) fn socket_of_resolver(&self, number: i32) -> Result<Option<(OwnedFd, Address)>> {
        let Some(ends @ Ends { asked: Some(server), .. }) = self.recorded_ends(number)? else {
            return Ok(None);
        };
        let socket = match self.can_borrow()? {
            true => Some(self.take_socket(number)?.fd),
            false => {
                let held = self.tree.session.mute_sockets.resolvers.lock();
                let found = held.iter().find(|(inode, _)| *inode == ends.inode);
                found.map(|(_, fd)| rustix::io::fcntl_dupfd_cloexec(fd, 0)).transpose()?
            }
        };
        // An IPv4 socket cannot have reached an IPv6 server.
        let server = Some(server).filter(|server| server.is_ipv4() || ends.local.is_ipv6());
        Ok(socket.zip(server.map(|server| Address::unspecified(ends.family()).aimed_at(server))))
    }

    /// `setsockopt`, which may not join a multicast group. Both numbers are in registers, so they
    /// cannot change once they have been checked.
    pub fn set_option(&self, level: i32, option: i32) -> Result {
        match JOINING_OPTIONS.contains(&(level, option)) {
            // As on a machine with no route for multicast.
            true => Err(Errno::NODEV.into()),
            false => Ok(Reply::Through),
        }
    }
}
