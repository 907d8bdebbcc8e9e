//! Reaching a server, directly or through the user's own proxy.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use belay_host::Errno;
use rustix::event::PollFlags;
use socket2::{Domain, Socket, Type};

use crate::peer::Peer;
use crate::response::{LOGIN_REFUSED, Response};
use crate::wire::Hangup;

/// The time allowed for connecting, and for each handshake.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// How long one address has to itself before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
const MOST_ATTEMPTS: usize = 8;

/// Connects to whichever of `addresses` answers first.
pub fn connect(addresses: &[SocketAddr], hangup: &Hangup) -> io::Result<Peer> {
    let deadline = Instant::now() + PATIENCE;
    let mut untried = alternating(addresses).into_iter().take(MOST_ATTEMPTS);
    let (mut attempts, mut failure) = (Vec::new(), None);
    loop {
        match untried.next().map(start) {
            Some(Ok(socket)) => attempts.push(socket),
            Some(Err(error)) => {
                failure.get_or_insert(error);
                continue;
            }
            None if attempts.is_empty() => {
                return Err(failure.unwrap_or_else(|| Errno::HOSTUNREACH.into()));
            }
            None => {}
        }
        let has_more = untried.len() > 0;
        let watched: Vec<_> = attempts.iter().map(|each| (each.as_fd(), PollFlags::OUT)).collect();
        let until = if has_more { Instant::now() + HEAD_START } else { deadline };
        let socket = match hangup.wait(&watched, Some(until)) {
            Err(error) if error.kind() == ErrorKind::TimedOut && has_more => continue,
            ready => attempts.remove(ready?.trailing_zeros() as usize),
        };
        match socket.take_error()? {
            None => return Peer::new(socket),
            error => failure = error,
        }
    }
}

/// IPv4 and IPv6 addresses in turn, since on many networks one of the two does not work.
fn alternating(addresses: &[SocketAddr]) -> Vec<SocketAddr> {
    let mut seen = [0, 0];
    let mut rank = |address: SocketAddr| {
        let count = &mut seen[usize::from(address.is_ipv6())];
        *count += 1;
        (*count, address)
    };
    let mut ranked: Vec<_> = addresses.iter().map(|&address| rank(address)).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

fn start(address: SocketAddr) -> io::Result<TcpStream> {
    let family = if address.is_ipv4() { Domain::IPV4 } else { Domain::IPV6 };
    let socket = Socket::new(family, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    match rustix::net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => Ok(socket.into()),
        Err(errno) => Err(errno.into()),
    }
}

/// Asks the upstream proxy for a tunnel. Nothing of its reply reaches the program.
pub fn open_tunnel(upstream: &mut Peer, head: &[u8], hangup: &Hangup) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    upstream.send(head, hangup, deadline)?;
    loop {
        let Some(reply) = Response::take(&mut upstream.unread).map_err(io::Error::other)? else {
            if !upstream.receive(hangup, deadline)? {
                return Err(io::Error::other("the upstream proxy gave no reply"));
            }
            continue;
        };
        match reply.status {
            100..200 => {}
            200..300 => return Ok(()),
            407 => return Err(io::Error::other(LOGIN_REFUSED)),
            other => return Err(io::Error::other(format!("the upstream proxy answered {other}"))),
        }
    }
}
