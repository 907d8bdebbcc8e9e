//! The way in to the proxy, for one tree of processes.
//!
//! The proxy has no address that others could use. Each connection is announced beforehand, and the
//! private listener takes that one alone. So nothing need be started along with a program.

use std::io::{self, ErrorKind, PipeWriter};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_host::{Errno, errno_of};
use belay_runtime::{Result, Task};
use parking_lot::Mutex;
use rustix::event::PollFlags;

use crate::connection::{self, Connection};
use crate::peer::Peer;
use crate::quota::Share;
use crate::wire::Hangup;
use crate::{Quota, Router};

/// How long a connection that has been made may take to reach the listener, on a very busy machine.
const ARRIVAL: Duration = Duration::from_secs(10);

/// Dropping it ends every connection that came in by it.
pub struct Entrance {
    /// Opened for the first connection, since most programs make none.
    door: Mutex<Option<Door>>,
    quota: Arc<Quota>,
}

struct Door {
    listener: TcpListener,
    hangup: Hangup,
    /// The other end of `hangup`, which signals by being closed.
    _held_open: PipeWriter,
}

impl Entrance {
    pub fn new(quota: Arc<Quota>) -> Self {
        Self { door: Mutex::new(None), quota }
    }

    /// Takes in one connection, and serves it on a new thread.
    ///
    /// `connect` must connect the program's socket to the address that it is given, and return that
    /// socket's local address. Only a connection from there is accepted.
    pub fn admit(
        &self,
        router: impl Router + 'static,
        task: &Task,
        connect: impl FnOnce(SocketAddr) -> Result<SocketAddr>,
    ) -> Result<()> {
        let os = |error| errno_of(&error);
        let mut slot = self.door.lock();
        let door = match &mut *slot {
            Some(door) => door,
            None => slot.insert(Door::open().map_err(os)?),
        };
        // Any process can connect to a loopback port. Drop those that did, or they could fill the
        // queue and keep the program out.
        while door.listener.accept().is_ok() {}
        let program = connect(door.listener.local_addr().map_err(os)?)?;
        let client = Peer::new(door.accept(program).map_err(os)?).map_err(os)?;
        let hangup = door.hangup.clone();
        drop(slot);
        let Some(share) = Share::take(&self.quota) else {
            connection::turn_away(&client);
            return Ok(());
        };
        let router = Box::new(router);
        task.spawn(move |task| {
            let (tunnel, masks) = Default::default();
            Connection { client, router, hangup, share, task, tunnel, masks }.serve();
        })?;
        Ok(())
    }
}

impl Door {
    fn open() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        // A default such as BBR paces packets, which would only slow a hop over loopback.
        #[cfg(target_os = "linux")]
        let _ = rustix::net::sockopt::set_tcp_congestion(&listener, "reno");
        let (end, _held_open) = io::pipe()?;
        Ok(Self { listener, hangup: Hangup::new(end), _held_open })
    }

    fn accept(&self, program: SocketAddr) -> io::Result<TcpStream> {
        let deadline = Instant::now() + ARRIVAL;
        loop {
            match self.listener.accept() {
                Ok((stream, from)) if from == program => return Ok(stream),
                Ok(_) if Instant::now() < deadline => {}
                Ok(_) => return Err(Errno::TIMEDOUT.into()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.hangup.wait(&[(self.listener.as_fd(), PollFlags::IN)], Some(deadline))?;
                }
                Err(error) => return Err(error),
            }
        }
    }
}
