//! The calls that send a datagram.
//!
//! On a closed network the supervisor copies each datagram out, judges it and sends it, since the
//! program's socket is mute: see `mute`. A call on any other descriptor is handed back, which is safe
//! because a mute socket that is swapped in still sends nothing.
//!
//! On an open network the program sends by itself, and the checks here are only a guard rail.

use std::mem::offset_of;
use std::net::SocketAddr;

use belay_gate::{Answerer, Errno, Error};
use belay_host::errno_of;
use libc::{mmsghdr, msghdr};

use super::super::kept;
use super::mute::{DNS_PORT, Ends};
use super::socket::Destination;
use super::{Call, Reply, Result};

const LARGEST: u64 = u16::MAX as u64;
const MOST_PARTS: u32 = libc::UIO_MAXIOV as u32;

/// A place in the program's memory, and its length.
pub type Span<Length = u64> = (u64, Length);

/// A `msghdr`, as far as it is read here.
pub struct Header {
    pub address: Span<u32>,
    pub parts: Span<u32>,
    control: Span,
}

impl Call<'_> {
    /// The kernel reads the address afresh, so this is a guard rail.
    pub fn judge_address(&self, address: u64, length: u32) -> Result {
        if address != 0
            && let Ok(Destination::Inet(to)) = self.address(address, length)?.destination()
        {
            self.caller().authorize_datagram(to)?;
        }
        Ok(Reply::Through)
    }

    pub fn judge_messages(&self, first: u64, count: u32) -> Result {
        for at in headers(first, count) {
            let (address, length) = self.header(at)?.address;
            self.judge_address(address, length)?;
        }
        Ok(Reply::Through)
    }

    /// `write` and `sendto`
    pub fn carry_bytes(&self, number: i32, bytes: Span, flags: i32, address: Span<u32>) -> Result {
        self.if_mute(number, flags, |ends| self.carry(ends, &[bytes], address))
    }

    /// `writev`
    pub fn carry_parts(&self, number: i32, first: u64, count: u32) -> Result {
        self.if_mute(number, 0, |ends| self.carry(ends, &self.parts((first, count))?, (0, 0)))
    }

    /// `sendmsg`
    pub fn carry_message(&self, number: i32, at: u64, flags: i32) -> Result {
        self.if_mute(number, flags, |ends| self.carry_described(ends, at))
    }

    /// `sendmmsg`, which reports an error only if nothing was sent.
    pub fn carry_messages(&self, number: i32, first: u64, count: u32, flags: i32) -> Result {
        self.if_mute(number, flags, |ends| {
            let mut sent = 0;
            for at in headers(first, count) {
                let length = match self.carry_described(ends, at) {
                    Err(_) if sent > 0 => break,
                    length => length? as u32,
                };
                let field = at.wrapping_add(offset_of!(mmsghdr, msg_len) as u64);
                self.write_back(field, &length.to_ne_bytes())?;
                sent += 1;
            }
            Ok(sent)
        })
    }

    fn if_mute(&self, number: i32, flags: i32, send: impl FnOnce(Ends) -> Result<usize>) -> Result {
        match self.ends_for_sending(number)? {
            None => Ok(Reply::Through),
            // `MSG_MORE` builds one datagram from several calls, but here each call is sent by
            // itself.
            Some(_) if flags & libc::MSG_MORE != 0 => Err(Errno::OPNOTSUPP.into()),
            Some(ends) => Ok(Reply::Number(send(ends)? as i64)),
        }
    }

    pub(super) fn header(&self, at: u64) -> Result<Header> {
        const { assert!(offset_of!(msghdr, msg_namelen) == 8 && offset_of!(msghdr, msg_control) == 32) };
        let [name, name_length, parts, count, control, control_length] = self.target.words(at)?;
        Ok(Header {
            address: (name as u64, name_length as u32),
            parts: (parts as u64, count.try_into().map_err(|_| Errno::MSGSIZE)?),
            control: (control as u64, control_length as u64),
        })
    }

    pub(super) fn parts(&self, (first, count): Span<u32>) -> Result<Vec<Span>> {
        if count > MOST_PARTS {
            return Err(Errno::MSGSIZE.into());
        }
        let part = |index| {
            let at = first.wrapping_add(u64::from(index) * size_of::<libc::iovec>() as u64);
            let [start, length] = self.target.words(at)?;
            Ok((start as u64, length as u64))
        };
        (0..count).map(part).collect()
    }

    fn carry_described(&self, ends: Ends, at: u64) -> Result<usize> {
        let Header { address, parts, control } = self.header(at)?;
        if self.asks_for_segments(control)? {
            // This is how a device with no segmentation offload fails. Senders then split the data
            // themselves.
            return Err(Errno::IO.into());
        }
        self.carry(ends, &self.parts(parts)?, address)
    }

    /// Whether a control message asks the kernel to split the datagram (`UDP_SEGMENT`). The other
    /// kinds choose a route or a priority, which mean nothing on loopback, and are ignored.
    fn asks_for_segments(&self, (start, length): Span) -> Result<bool> {
        const HEADER: u64 = size_of::<libc::cmsghdr>() as u64;
        let mut offset = 0;
        while offset + HEADER <= length.min(LARGEST) {
            let [own_length, level_and_type] = self.target.words(start.wrapping_add(offset))?;
            if level_and_type as i32 == libc::SOL_UDP {
                return Ok(true);
            }
            offset += (own_length as u64).clamp(HEADER, LARGEST).next_multiple_of(8);
        }
        Ok(false)
    }

    /// Sends one datagram, and returns its length.
    fn carry(&self, ends: Ends, parts: &[Span], (address, length): Span<u32>) -> Result<usize> {
        let to = match address != 0 && length != 0 {
            true => match self.address(address, length)?.destination()? {
                Destination::Inet(to) => to,
                _ => return Err(Errno::AFNOSUPPORT.into()),
            },
            false => ends.peer.ok_or(Errno::DESTADDRREQ)?,
        };
        let mut bytes = Vec::new();
        for &(start, length) in parts {
            let filled = bytes.len();
            if length > LARGEST - filled as u64 {
                return Err(Errno::MSGSIZE.into());
            }
            bytes.resize(filled + length as usize, 0);
            self.target.read(start, &mut bytes[filled..])?;
        }
        match to.port() {
            0 => return Err(Errno::INVAL.into()),
            DNS_PORT => self.answer_query(self.note_query(ends, to)?, &bytes)?,
            _ => self.deliver(ends, &bytes, to)?,
        }
        Ok(bytes.len())
    }

    /// Whichever server the query was meant for, it goes no further than the gate.
    fn answer_query(&self, ends: Ends, query: &[u8]) -> Result<()> {
        let (caller, ports, to) =
            (self.changer()?, &self.tree.session.servers.udp, ends.reached_at());
        // An answer repeats the query, so it could carry data to whoever receives it. It is sent
        // over IPv4, where a stranger may hold the same port as an IPv6-only socket, so check
        // first.
        if let Some(answer) = caller.answer_query(query)?
            && ports.inform(caller.gate(), |answerer| answerer(to))? == Answerer::OwnServer
        {
            let server = self.tree.session.mute_sockets.name_server()?;
            server.send_to(&answer, to).map_err(|error| errno_of(&error))?;
        }
        Ok(())
    }

    fn deliver(&self, ends: Ends, bytes: &[u8], to: SocketAddr) -> Result<()> {
        let (caller, ports) = (self.caller(), &self.tree.session.servers.udp);
        self.keep_off_agents_server(|| ports.is_agents_address(to))?;
        match ports
            .inform(caller.gate(), |answerer| caller.authorize_local_datagram(to, answerer))?
        {
            // Only a connected socket learns that nobody was there.
            Err(Error::Os(Errno::CONNREFUSED)) if ends.peer.is_none() => Ok(()),
            Err(error) => Err(error),
            Ok(()) => {
                if ports.has_kept() {
                    kept::await_answer(caller.gate(), ends.inode, self.target.process()?);
                }
                self.changer().and_then(|_| ends.send_from_twin(bytes, to, ports))
            }
        }
    }
}

fn headers(first: u64, count: u32) -> impl Iterator<Item = u64> {
    let indices = 0..u64::from(count.min(MOST_PARTS));
    indices.map(move |index| first.wrapping_add(index * size_of::<mmsghdr>() as u64))
}
