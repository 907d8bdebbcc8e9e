//! Letting programs sign and log in with the keys in the user's ssh-agent and gpg-agent.
//!
//! A program never holds a connection to one. Through that it could export or delete a key, or have
//! the agent load code outside belay. It talks to a relay, which passes on whole requests from a short
//! list and answers all others itself.

mod assuan;
mod ssh;

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use belay_host::{Resolver, Trail, handover, path};
use belay_policy::KeyAgent;

use crate::{Caller, Readiness, Task, printable};

pub(crate) const SSH_SOCKET_VARIABLE: &str = "SSH_AUTH_SOCK";

impl Caller {
    /// The agent that the socket at this real path belongs to.
    pub(crate) fn key_agent_at(&self, real: &[u8]) -> Option<KeyAgent> {
        match path::file_name(real) {
            // keyboxd holds the public keys for GnuPG 2.4 and later.
            b"S.gpg-agent" | b"S.keyboxd" => Some(KeyAgent::Gpg),
            b"S.gpg-agent.ssh" => Some(KeyAgent::Ssh),
            _ => self.is_users_ssh_agent(real).then_some(KeyAgent::Ssh),
        }
    }

    /// Whether `real` is the socket that belay's own `$SSH_AUTH_SOCK` leads to.
    pub(crate) fn is_users_ssh_agent(&self, real: &[u8]) -> bool {
        let Some(named) = std::env::var_os(SSH_SOCKET_VARIABLE) else { return false };
        let (start, mut trail) = (&self.gate().start, Trail::default());
        let socket = Resolver::default().real_path(start, named.as_encoded_bytes(), &mut trail);
        // Once the agent has gone, a script could make that name lead to any socket.
        socket == real && !self.could_have_planted(&trail)
    }
}

/// The real path of the socket that belay's own environment names, if it exists.
pub(crate) fn ssh_agent_socket() -> Option<std::path::PathBuf> {
    std::fs::canonicalize(std::env::var_os(SSH_SOCKET_VARIABLE)?).ok()
}

impl Caller {
    /// Serves a program until either side hangs up or the task is stopped.
    pub fn relay_to_key_agent(&self, kind: KeyAgent, program: OwnedFd, agent: OwnedFd) {
        let explain = |request: &[u8]| {
            let (name, request) = (kind.name(), printable(request));
            let line =
                format!("belay: {name} may only list keys and sign, so {request} was refused\n");
            let _ = self.write(2, line.as_bytes());
        };
        let relay = || {
            let (program, agent) =
                (Peer::new(program, self.task())?, Peer::new(agent, self.task())?);
            match kind {
                KeyAgent::Ssh => ssh::relay(program, agent, explain),
                KeyAgent::Gpg => assuan::relay(program, agent, explain),
            }
        };
        // However it ends, the program sees its connection close.
        let _ = relay();
    }
}

/// One side of a relay. It blocks only through the task, so that it can be stopped.
struct Peer<'a> {
    socket: UnixStream,
    task: &'a Task,
    /// The latest descriptor that came from this side.
    attached: Option<OwnedFd>,
}

type Side<'a> = BufReader<Peer<'a>>;

impl<'a> Peer<'a> {
    fn new(socket: OwnedFd, task: &'a Task) -> io::Result<Side<'a>> {
        let socket = UnixStream::from(socket);
        socket.set_nonblocking(true)?;
        Ok(BufReader::new(Self { socket, task, attached: None }))
    }

    fn hand_over(&mut self, bytes: &[u8], descriptor: &OwnedFd) -> io::Result<()> {
        let send = |socket: &UnixStream| Ok(handover::send(socket, bytes, descriptor.as_fd())?);
        let sent = self.when(Readiness::Writable, send)?;
        self.write_all(&bytes[sent..])
    }

    fn when<T>(
        &self,
        ready: Readiness,
        mut attempt: impl FnMut(&UnixStream) -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            match attempt(&self.socket) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.task.wait_for(&self.socket, ready, None).map_err(|_| ErrorKind::Other)?;
                }
                outcome => return outcome,
            }
        }
    }
}

impl Read for Peer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (length, attached) =
            self.when(Readiness::Readable, |socket| Ok(handover::receive(socket, buffer)?))?;
        self.attached = attached.or(self.attached.take());
        Ok(length)
    }
}

impl Write for Peer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when(Readiness::Writable, |mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
