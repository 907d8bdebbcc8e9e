//! Receives the answer to a DNS query on a program's behalf.
//!
//! The answer comes from a port of belay's, and not from the server that the program asked. Some
//! resolvers drop such an answer, so the supervisor takes it from the socket and reports the sender
//! that they expect. Safety does not depend on this: a call that is handed back reads only the
//! program's own socket.

use std::mem::offset_of;
use std::net::SocketAddr;

use libc::msghdr;
use rustix::net::{RecvFlags, recvfrom};

use super::datagrams::Span;
use super::socket::Address;
use super::{Call, Reply, Result};

/// More than any answer of the gate's.
const ROOM: usize = 1024;

impl Call<'_> {
    /// `recvfrom`
    pub fn receive_bytes(&self, number: i32, buffer: Span, flags: i32, sender: [u64; 2]) -> Result {
        let Some((answer, server)) = self.take_answer(number, flags)? else {
            return Ok(Reply::Through);
        };
        self.give_sender(&server, sender)?;
        self.scatter(&answer, &[buffer])
    }

    /// `recvmsg`
    pub fn receive_message(&self, number: i32, at: u64, flags: i32) -> Result {
        let Some((answer, server)) = self.take_answer(number, flags)? else {
            return Ok(Reply::Through);
        };
        let (header, field) = (self.header(at)?, |offset| at.wrapping_add(offset as u64));
        self.give_sender(&server, [header.address.0, field(offset_of!(msghdr, msg_namelen))])?;
        self.write_back(field(offset_of!(msghdr, msg_controllen)), &[0; 8])?;
        self.write_back(field(offset_of!(msghdr, msg_flags)), &[0; 4])?;
        self.scatter(&answer, &self.parts(header.parts)?)
    }

    /// The next datagram if it is an answer, and the server that was asked.
    fn take_answer(&self, number: i32, flags: i32) -> Result<Option<(Vec<u8>, Address)>> {
        let is_plain = flags & !libc::MSG_DONTWAIT == 0;
        let Some((socket, server)) = self.socket_of_resolver(number)?.filter(|_| is_plain) else {
            return Ok(None);
        };
        let own = self.tree.session.mute_sockets.name_server()?.local_addr().ok();
        let mut answer = [0; ROOM];
        let next = recvfrom(&socket, &mut answer, RecvFlags::DONTWAIT | RecvFlags::PEEK).ok();
        let sender = next.and_then(|(.., sender)| SocketAddr::try_from(sender?).ok());
        if sender.map(|it| it.port()) != own.map(|it| it.port()) {
            return Ok(None);
        }
        let (length, ..) = recvfrom(&socket, &mut answer, RecvFlags::DONTWAIT)?;
        Ok(Some((answer[..length].into(), server)))
    }

    /// Writes `server` into the program's memory as the sender. `address` points at its buffer, and
    /// `length` at that buffer's size.
    fn give_sender(&self, server: &Address, [address, length]: [u64; 2]) -> Result<()> {
        if address == 0 {
            return Ok(());
        }
        let (bytes, mut room) = (server.bytes(), [0; 4]);
        self.target.read(length, &mut room)?;
        self.write_back(address, &bytes[..bytes.len().min(u32::from_ne_bytes(room) as usize)])?;
        self.write_back(length, &(bytes.len() as u32).to_ne_bytes())
    }

    fn scatter(&self, bytes: &[u8], parts: &[Span]) -> Result {
        let mut rest = bytes;
        for &(start, room) in parts {
            let part;
            (part, rest) = rest.split_at(rest.len().min(room as usize));
            self.write_back(start, part)?;
        }
        Ok(Reply::Number((bytes.len() - rest.len()) as i64))
    }
}
