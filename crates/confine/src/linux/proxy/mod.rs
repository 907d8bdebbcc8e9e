//! The HTTP proxy, by which rules for host names are enforced.
//!
//! It has no address of its own. When a program dials the one that was announced, the supervisor
//! joins that socket to a private listener, which takes no other connection. So there is nothing
//! to start with a program, and the proxy ends with the last process of the program's tree.

mod connection;
mod dial;
mod flow;
mod headers;
mod pipes;
mod request;
mod response;
mod wire;

use std::io::{PipeReader, PipeWriter};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use belay_gate::{Errno, Result};
use connection::Connection;
use rustix::event::PollFlags;
use rustix::process::{Resource, getrlimit};

use super::supervisor::Supervisor;

/// Between a connection's being made and its being there to accept, on the busiest machine.
const ARRIVAL: Duration = Duration::from_secs(10);

/// The entrance for one tree of processes.
pub struct Proxy {
    listener: TcpListener,
    lifeline: wire::Lifeline,
    /// Dropping it cuts the lifeline, which ends every connection.
    _anchor: PipeWriter,
}

/// What the connections of one session share.
#[derive(Default)]
pub struct Resources {
    connections: AtomicUsize,
    pipes: pipes::Pipes,
}

/// One connection's claim on the session's resources.
struct Seat(Arc<Resources>);

impl Seat {
    /// Each connection takes two descriptors, and programs' files need the rest.
    fn take(resources: &Arc<Resources>) -> Option<Self> {
        let most = getrlimit(Resource::Nofile).current.map_or(u64::MAX, |most| most / 4).min(2048);
        let one_more = |taken| (taken < most as usize).then_some(taken + 1);
        resources.connections.fetch_update(Relaxed, Relaxed, one_more).ok()?;
        Some(Self(Arc::clone(resources)))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if self.0.connections.fetch_sub(1, Relaxed) == 1 {
            self.0.pipes.close_spares();
        }
    }
}

impl Proxy {
    /// Serves the socket that `connect` joins to the given address. That returns the socket's own.
    pub(super) fn admit(
        supervisor: &Arc<Supervisor>,
        connect: impl FnOnce(SocketAddr) -> Result<SocketAddr>,
    ) -> Result<()> {
        let os = |error| belay_host::errno_of(&error);
        let mut slot = supervisor.proxy.lock();
        let proxy = match &mut *slot {
            Some(proxy) => proxy,
            None => slot.insert(Self::open().map_err(os)?),
        };
        // Strangers could otherwise fill the queue.
        while proxy.listener.accept().is_ok() {}
        let program = connect(proxy.listener.local_addr().map_err(os)?)?;
        let client = wire::Peer::new(proxy.accept(program).map_err(os)?).map_err(os)?;
        let lifeline = proxy.lifeline.clone();
        drop(slot);
        let Some(seat) = Seat::take(&supervisor.session.proxy_resources) else {
            connection::turn_away(&client);
            return Ok(());
        };
        let task = supervisor.caller.read().task().clone();
        let supervisor = Arc::downgrade(supervisor);
        task.spawn(move |task| Connection { client, supervisor, lifeline, seat, task }.serve())?;
        Ok(())
    }

    fn open() -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        // Where the machine's default paces its packets, that would only slow this short hop.
        let _ = rustix::net::sockopt::set_tcp_congestion(&listener, "reno");
        let (end, _anchor): (PipeReader, _) = std::io::pipe()?;
        Ok(Self { listener, lifeline: wire::Lifeline::new(end), _anchor })
    }

    fn accept(&self, program: SocketAddr) -> std::io::Result<TcpStream> {
        let deadline = Instant::now() + ARRIVAL;
        loop {
            match self.listener.accept() {
                Ok((stream, from)) if from == program => return Ok(stream),
                Ok(_) if Instant::now() < deadline => {}
                Ok(_) => return Err(Errno::TIMEDOUT.into()),
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
                    self.lifeline
                        .wait(&[(self.listener.as_fd(), PollFlags::IN)], Some(deadline))?;
                }
                Err(error) => return Err(error),
            }
        }
    }
}
