//! The servers that a session has started, which its programs may always reach.

use std::net::{IpAddr, SocketAddr};

use parking_lot::Mutex;

use super::super::target::Target;

/// Clients that bind first are listed too, so the oldest entries are forgotten past this.
const MAX_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Servers(Mutex<Vec<Server>>);

#[derive(Clone, PartialEq)]
pub enum Endpoint {
    Inet(SocketAddr),
    Abstract(Vec<u8>),
    /// The real path of a socket's file.
    Path(Vec<u8>),
}

#[derive(Clone)]
pub struct Server {
    pub endpoint: Endpoint,
    pub inode: u64,
    /// Where it was when it was bound, which is the quickest place to find it alive.
    pub holder: (Target, i32),
}

impl Servers {
    pub(super) fn add(&self, server: Server) {
        let mut servers = self.0.lock();
        if servers.len() == MAX_REMEMBERED {
            servers.drain(..MAX_REMEMBERED / 2);
        }
        servers.push(server);
    }

    pub(super) fn endpoint_of(&self, inode: u64) -> Option<Endpoint> {
        self.0
            .lock()
            .iter()
            .rfind(|server| server.inode == inode)
            .map(|server| server.endpoint.clone())
    }

    /// A port that has been closed may be someone else's by now, so the socket must still be open.
    pub(super) fn serves(&self, wanted: &Endpoint) -> bool {
        let servers =
            self.0.lock().iter().filter(|server| server.hears(wanted)).cloned().collect::<Vec<_>>();
        servers.iter().rev().any(Server::is_open)
    }
}

impl Server {
    fn hears(&self, wanted: &Endpoint) -> bool {
        let (Endpoint::Inet(own), Endpoint::Inet(wanted)) = (&self.endpoint, wanted) else {
            return self.endpoint == *wanted;
        };
        let address = local_meaning(wanted.ip());
        let is_covered = own.ip().is_unspecified() && (own.is_ipv6() || address.is_ipv4());
        own.port() == wanted.port()
            && address.is_loopback()
            && (is_covered || own.ip().to_canonical() == address)
    }

    fn is_open(&self) -> bool {
        let (target, number) = self.holder;
        if target
            .link(number)
            .is_ok_and(|link| link == format!("socket:[{}]", self.inode).as_bytes())
        {
            return true;
        }
        let (tables, column): (&[&str], _) = match self.endpoint {
            Endpoint::Inet(_) => (&["tcp", "tcp6"], 9),
            _ => (&["unix"], 6),
        };
        let inode = self.inode.to_string();
        tables.iter().any(|name| {
            table(name).lines().any(|row| row.split_whitespace().nth(column) == Some(&inode))
        })
    }
}

/// Dialling the unspecified address reaches loopback.
pub fn local_meaning(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V4(any) if any.is_unspecified() => std::net::Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(any) if any.is_unspecified() => std::net::Ipv6Addr::LOCALHOST.into(),
        other => other,
    }
}

/// Whether anything on this machine listens on a port. If procfs will not say, something may.
pub fn is_anyone_listening(address: SocketAddr) -> bool {
    const LISTEN: &str = "0A";
    let port = format!(":{:04X}", address.port());
    let is_listener = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, state, ..] => local.ends_with(&port) && state == LISTEN,
        _ => false,
    };
    let (four, six) = (table("tcp"), table("tcp6"));
    let dials_four = local_meaning(address.ip()).is_ipv4();
    four.is_empty() || six.lines().any(is_listener) || (dials_four && four.lines().any(is_listener))
}

fn table(name: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(format!("/proc/net/{name}")).unwrap_or_default()).into()
}
