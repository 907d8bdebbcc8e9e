//! Carrying one message, or one direction of a tunnel, from socket to socket in flat memory.

use std::io::{self, ErrorKind, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::PollFlags;

use crate::framing::Framing;
use crate::headers::Hop;
use crate::pipes::{Pipe, Pipes};
use crate::response::Response;
use crate::wire::read_more;

/// Content shorter than this is read into memory, since a `splice` would cost more than the copy.
const WORTH_SPLICING: u64 = 16 << 10;

/// Why a flow cannot go on.
pub enum Fault {
    Receiving(io::Error),
    Sending,
    Malformed(&'static str),
}

/// One direction of a connection. It reads only once all that it has read has been sent.
pub struct Flow<'a> {
    from: &'a TcpStream,
    unread: &'a mut Vec<u8>,
    to: &'a TcpStream,
    unsent: Vec<u8>,
    /// Spliced content on its way to `to`. It is sent after `unsent`.
    pipe: Option<Pipe<'a>>,
    pipes: &'a Pipes,
    pub next: Framing,
    /// The fields that must not be passed on, should the trailer have them.
    pub hop: Hop,
    /// Whether any of the message is on its way. After that it is too late for an error reply.
    pub has_begun: bool,
    /// The response changed the connection to another protocol.
    pub has_switched: bool,
}

impl<'a> Flow<'a> {
    /// `head` is sent first.
    pub fn new(
        (from, unread): (&'a TcpStream, &'a mut Vec<u8>),
        to: &'a TcpStream,
        (head, next): (Vec<u8>, Framing),
        pipes: &'a Pipes,
    ) -> Self {
        let has_begun = !head.is_empty();
        Self {
            from,
            unread,
            to,
            unsent: head,
            pipe: None,
            pipes,
            next,
            hop: Hop::default(),
            has_begun,
            has_switched: false,
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.next, Framing::End | Framing::Closed) && !self.has_unsent()
    }

    fn has_unsent(&self) -> bool {
        !self.unsent.is_empty() || self.pipe.is_some()
    }

    /// The socket and the event that it waits for. Once its message is done it still reads, in
    /// order to notice a close and pass it on.
    pub fn awaited(&self) -> Option<(BorrowedFd<'a>, PollFlags)> {
        match self.next {
            _ if self.has_unsent() => Some((self.to.as_fd(), PollFlags::OUT)),
            Framing::Closed => None,
            Framing::End if !self.unread.is_empty() => None,
            _ => Some((self.from.as_fd(), PollFlags::IN)),
        }
    }

    pub fn abandon(&mut self) {
        (self.next, self.pipe) = (Framing::Closed, None);
        self.unsent.clear();
    }

    /// Moves what it can with one read, so that the other direction gets its turn.
    pub fn advance(&mut self) -> Result<(), Fault> {
        if self.forward()? && self.awaited().is_some() {
            match self.receive() {
                Ok(0) => self.pass_on_close()?,
                Err(error) if error.kind() != ErrorKind::WouldBlock => {
                    return Err(Fault::Receiving(error));
                }
                _ => _ = self.forward()?,
            }
        }
        Ok(())
    }

    /// Sends what has been received, and says whether all of it has gone.
    fn forward(&mut self) -> Result<bool, Fault> {
        self.take_heads().map_err(Fault::Malformed)?;
        let mut used = 0;
        while let Some((length, next)) =
            self.next.piece(&self.unread[used..]).map_err(Fault::Malformed)?
        {
            let piece = &self.unread[used..used + length];
            let name = || piece.split(|&byte| byte == b':').next().unwrap_or_default();
            if self.next != Framing::Trailer || !self.hop.claims(name()) {
                self.unsent.extend_from_slice(piece);
            }
            (used, self.next) = (used + length, next);
        }
        self.unread.drain(..used);
        match self.flush() {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(_) => Err(Fault::Sending),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            let count = self.to.write(&self.unsent)?;
            self.unsent.drain(..count);
            self.has_begun = true;
        }
        self.pipe.as_mut().map_or(Ok(()), |pipe| pipe.empty(self.to))?;
        self.pipe = None;
        Ok(())
    }

    fn receive(&mut self) -> io::Result<usize> {
        let bulk = self.next.content_ahead().filter(|&length| length >= WORTH_SPLICING);
        let Some((length, mut pipe)) = bulk.and_then(|length| Some((length, self.pipes.lend()?)))
        else {
            return read_more(self.from, self.unread);
        };
        let count = pipe.fill(self.from, length)?;
        (self.next, self.pipe) = (self.next.after(count), Some(pipe).filter(|_| count > 0));
        Ok(count)
    }

    fn pass_on_close(&mut self) -> Result<(), Fault> {
        if !matches!(self.next, Framing::End | Framing::UntilClose) {
            return Err(Fault::Receiving(ErrorKind::UnexpectedEof.into()));
        }
        self.next = Framing::Closed;
        // If this fails, the other direction finds out.
        let _ = self.to.shutdown(Shutdown::Write);
        Ok(())
    }

    /// Passes on the head of the response, and any interim ones before it.
    fn take_heads(&mut self) -> Result<(), &'static str> {
        while let Framing::ResponseHead(asked) = self.next
            && let Some(mut response) = Response::take(self.unread)?
        {
            self.next = response.answer(asked)?;
            self.has_switched = response.switches(asked);
            self.unsent.extend(response.head());
            self.hop = response.hop;
        }
        Ok(())
    }
}
