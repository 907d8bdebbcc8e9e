//! The servers that a session has started, which its programs may always reach.
//!
//! A server counts as the session's only while its socket is open, since a port or a name can pass on.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use belay_gate::{Answerer, Errno, FileId, Gate};
use parking_lot::Mutex;
use rustix::net::SocketType;

use super::super::kept;
use super::super::target::Target;
use super::listeners::{Listening, Transport, listening_on, unix_sockets};

/// Past this many of a kind, those that have gone are forgotten.
const MAX_REMEMBERED: usize = 4096;
/// The longest that the twin of a mute socket may exist, on a busy machine.
const TWINS_LIFE: Duration = Duration::from_secs(1);

/// The session's sockets of one transport that have a port.
pub struct Ports {
    transport: Transport,
    inodes: Mutex<HashSet<u64>>,
    /// Those of them that are the agent's own process's.
    agents: Mutex<HashSet<u64>>,
    /// One of them is a kept job's.
    has_kept: AtomicBool,
}

pub struct Servers {
    pub tcp: Ports,
    pub udp: Ports,
    /// The files of the Unix sockets that the agent's own process serves on.
    agents_files: Mutex<HashMap<FileId, u64>>,
    unix: Mutex<Vec<UnixServer>>,
}

#[derive(Clone, PartialEq)]
pub enum UnixName {
    /// Each type of socket has names of its own.
    Abstract(SocketType, Vec<u8>),
    /// The real path of a socket's file.
    Path(Vec<u8>),
}

#[derive(Clone)]
pub struct UnixServer {
    pub name: UnixName,
    pub inode: u64,
    /// Where it was when it was bound, which is the quickest place to find it alive.
    pub holder: (Target, i32),
    pub is_agents: bool,
}

impl Default for Servers {
    fn default() -> Self {
        let [tcp, udp] = [Transport::Tcp, Transport::Udp].map(|transport| Ports {
            transport,
            inodes: Mutex::default(),
            agents: Mutex::default(),
            has_kept: false.into(),
        });
        Self { tcp, udp, agents_files: Mutex::default(), unix: Mutex::default() }
    }
}

impl Ports {
    pub(super) fn add(&self, inode: u64, is_agents: bool) {
        self.agents.lock().extend(is_agents.then_some(inode));
        let mut inodes = self.inodes.lock();
        if inodes.len() % MAX_REMEMBERED == MAX_REMEMBERED - 1
            && let Ok(Some(all)) = listening_on(self.transport, 0)
        {
            *inodes =
                all.iter().map(|each| each.inode).filter(|each| inodes.contains(each)).collect();
        }
        inodes.insert(inode);
    }

    pub(super) fn has(&self, inode: u64) -> bool {
        self.inodes.lock().contains(&inode)
    }

    pub(super) fn has_kept(&self) -> bool {
        self.has_kept.load(Relaxed)
    }

    /// A kept job's server counts too. Finding one is slow, so it is remembered.
    fn owns(&self, gate: &Gate, inode: u64) -> Result<bool, Errno> {
        if !self.has(inode) && kept::owns_socket(gate, inode)? {
            self.has_kept.store(true, Relaxed);
            self.add(inode, false);
        }
        Ok(self.has(inode))
    }

    /// Runs `judge` with a function that tells who would answer at an address.
    ///
    /// If that cannot be found out, the function says "nobody", which causes no ask, and the error
    /// is returned in place of `judge`'s result.
    pub fn inform<T>(
        &self,
        gate: &Gate,
        judge: impl FnOnce(&dyn Fn(SocketAddr) -> Answerer) -> T,
    ) -> Result<T, Errno> {
        let failure = Cell::new(None);
        let judged = judge(&|to| {
            let found = self.answerer(gate, to);
            found.inspect_err(|&errno| failure.set(Some(errno))).unwrap_or(Answerer::Nobody)
        });
        failure.get().map_or(Ok(judged), Err)
    }

    /// The kernel is asked each time: a port that was the session's may be someone else's by now.
    fn answerer(&self, gate: &Gate, to: SocketAddr) -> Result<Answerer, Errno> {
        let (start, owns) = (Instant::now(), |inode| self.owns(gate, inode));
        loop {
            let listening = to.ip().is_loopback().then(|| listening_on(self.transport, to.port()));
            let Some(listening) = listening.transpose()?.flatten() else {
                return Ok(Answerer::Stranger);
            };
            let found = answerer_among(&listening, self.transport, to, owns)?;
            // When a kept job sends, its belay binds a twin to the same port, and that looks like a
            // stranger here. A twin is gone in a moment, so wait and look again.
            let may_be_twin = found == Answerer::Stranger
                && self.transport == Transport::Udp
                && start.elapsed() < TWINS_LIFE
                && listening.len() > 1
                && listening.iter().any(|each| owns(each.inode) == Ok(true));
            if !may_be_twin {
                return Ok(found);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Whether a connection to this address could reach the agent's own process.
    pub(super) fn is_agents_address(&self, to: SocketAddr) -> Result<bool, Errno> {
        let is_here = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
        if !is_here(to.ip().to_canonical()) || self.agents.lock().is_empty() {
            return Ok(false);
        }
        let listening = listening_on(self.transport, to.port())?.unwrap_or_default();
        Ok(listening.iter().any(|each| self.agents.lock().contains(&each.inode)))
    }

    /// Whether a socket at this address could take what is meant for one outside the session.
    pub(super) fn would_displace_stranger(
        &self,
        gate: &Gate,
        at: SocketAddr,
    ) -> Result<bool, Errno> {
        let overlaps = |other: &&Listening| {
            let both = [at.ip(), other.address.ip()].map(|ip| ip.to_canonical());
            both[0] == both[1] || both.iter().any(IpAddr::is_unspecified)
        };
        let listening = listening_on(self.transport, at.port())?.unwrap_or_default();
        let mut rivals = listening.iter().filter(overlaps);
        rivals.try_fold(false, |any, rival| Ok(any || !self.owns(gate, rival.inode)?))
    }
}

impl Servers {
    pub(super) fn add_unix(&self, server: UnixServer) {
        let mut servers = self.unix.lock();
        if servers.len() % MAX_REMEMBERED == MAX_REMEMBERED - 1
            && let Ok(open) = unix_sockets()
        {
            servers.retain(|server| open.contains_key(&server.inode));
        }
        servers.push(server);
    }

    pub(super) fn name_of(&self, inode: u64) -> Option<UnixName> {
        self.unix.lock().iter().rfind(|each| each.inode == inode).map(|each| each.name.clone())
    }

    pub(super) fn add_agents_file(&self, file: FileId, socket: u64) {
        self.agents_files.lock().insert(file, socket);
    }

    /// Whether the agent serves on this socket file. Once its socket is closed, the inode may be
    /// reused by another's.
    pub(super) fn is_agents_file(&self, file: FileId) -> Result<bool, Errno> {
        let socket = self.agents_files.lock().get(&file).copied();
        socket.map_or(Ok(false), |socket| Ok(unix_sockets()?.contains_key(&socket)))
    }

    pub(super) fn is_agents(&self, name: &UnixName) -> bool {
        self.unix.lock().iter().rfind(|each| each.name == *name).is_some_and(|each| each.is_agents)
    }

    /// A name that has been given up may be someone else's by now, so the socket must still be open.
    pub(super) fn serves(&self, name: &UnixName) -> Result<bool, Errno> {
        let latest = self.unix.lock().iter().rfind(|server| server.name == *name).cloned();
        let Some(UnixServer { inode, holder: (target, number), .. }) = latest else {
            return Ok(false);
        };
        Ok(target.has_socket_at(number, inode) || unix_sockets()?.contains_key(&inode))
    }
}

/// Who among `listening` would answer at `to`. It is the session's own server only if every socket
/// that could take the connection is the session's.
fn answerer_among(
    listening: &[Listening],
    transport: Transport,
    to: SocketAddr,
    owns: impl Fn(u64) -> Result<bool, Errno>,
) -> Result<Answerer, Errno> {
    let hearing = |is_last_resort: bool| {
        listening.iter().filter(move |each| match each.address.ip().to_canonical() {
            // A listener on `[::]` may take IPv4 too, but only if no IPv4 listener does.
            any if any.is_unspecified() && any.is_ipv6() && to.is_ipv4() => is_last_resort,
            any if any.is_unspecified() => any.is_ipv4() == to.is_ipv4(),
            address => address == to.ip(),
        })
    };
    let Some(tier) = [false, true].into_iter().find(|&tier| hearing(tier).next().is_some()) else {
        return Ok(Answerer::Nobody);
    };
    // The kernel skips a UDP socket that is connected elsewhere, so one on `[::]` could always get
    // the datagram.
    let passed_on = hearing(true).filter(|_| transport == Transport::Udp);
    let are_own =
        hearing(tier).chain(passed_on).try_fold(true, |all, each| Ok(all && owns(each.inode)?));
    are_own.map(|are_own| if are_own { Answerer::OwnServer } else { Answerer::Stranger })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sharing_a_port_number_does_not_make_a_server_ones_own() {
        for (own, others, to, expected) in [
            ("0.0.0.0", "", "127.0.0.9", Answerer::OwnServer),
            ("::", "", "127.0.0.1", Answerer::OwnServer),
            ("::ffff:127.0.0.1", "", "127.0.0.1", Answerer::OwnServer),
            ("127.0.0.1", "::", "127.0.0.1", Answerer::OwnServer),
            ("::", "127.0.0.1", "127.0.0.1", Answerer::Stranger),
            ("127.0.0.2", "127.0.0.1", "127.0.0.1", Answerer::Stranger),
            ("127.0.0.1", "127.0.0.1", "127.0.0.1", Answerer::Stranger),
            ("0.0.0.0", "::", "::1", Answerer::Stranger),
            ("0.0.0.0", "", "::1", Answerer::Nobody),
        ] {
            let at = |text: &str| Some(SocketAddr::new(text.parse().ok()?, 80));
            let socket = |(text, inode)| Some(Listening { address: at(text)?, inode });
            let listening: Vec<_> =
                [(own, 1), (others, 2)].into_iter().filter_map(socket).collect();
            let answerer =
                answerer_among(&listening, Transport::Tcp, at(to).unwrap(), |inode| Ok(inode == 1));
            assert_eq!(answerer, Ok(expected), "{own} {others} {to}");
        }
    }
}
