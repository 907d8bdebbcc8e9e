//! The connection that the shell makes for `/dev/tcp`. It is judged as a program's own would be.

use belay_gate::{Caller, Errno, Stream};
use belay_host::File;
use belay_policy::Host;
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::socket::{Address, Origin, Socket};
use super::{Result, SessionState};

impl SessionState {
    /// Connects to the first address of `host` that answers.
    pub fn dial(&self, caller: &Caller, host: &Host, port: u16) -> Result<Stream> {
        let (servers, mut failure) = (&self.servers.tcp, Errno::CONNREFUSED.into());
        for to in servers
            .inform(caller.gate(), |answerer| caller.addresses_to_dial(host, port, answerer))??
        {
            if servers.is_agents_address(to)? {
                return Err(Errno::ACCESS.into());
            }
            let family = if to.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
            let connect = || -> Result<_> {
                let fd = rustix::net::socket_with(
                    family,
                    SocketType::STREAM,
                    SocketFlags::CLOEXEC,
                    None,
                )?;
                let socket = Socket { fd, origin: Origin::Copy };
                socket.connect_and_wait(
                    &Address::unspecified(family).aimed_at(to),
                    caller.task(),
                    || Ok(()),
                )?;
                Ok(socket.fd)
            };
            match connect() {
                Ok(fd) => return Stream::from_file(File::from_fd(fd)?, caller.task()),
                Err(error) => failure = error.unless_stopped()?,
            }
        }
        Err(failure)
    }
}
