//! One end of a connection, in plain text or through TLS.
//!
//! Its socket never blocks. Every wait goes through a [`Hangup`], so it ends when the programs do.

use std::io::{self, BufRead, ErrorKind, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::time::Instant;

use rustix::event::PollFlags;

use crate::wire::{Hangup, read_more};

/// How much is read at once under TLS, where nothing can be spliced.
const RECORDS_SIZE: usize = 256 << 10;

/// The program, or the server.
pub struct Peer {
    pub socket: TcpStream,
    /// What has been received, and decrypted, but not yet used.
    pub unread: Vec<u8>,
    /// Nothing will follow `unread`.
    pub has_ended: bool,
    /// What waits to be sent in plain text. Under TLS the session queues it instead.
    unsent: Vec<u8>,
    tls: Option<Box<Tls>>,
}

struct Tls {
    session: rustls::Connection,
    records: Vec<u8>,
}

impl Peer {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        socket.set_nodelay(true)?;
        Ok(Self { socket, unread: Vec::new(), has_ended: false, unsent: Vec::new(), tls: None })
    }

    /// Shakes hands, starting with what is unread. From then on all goes through `session`.
    pub fn start_tls(
        &mut self,
        session: impl Into<rustls::Connection>,
        hangup: &Hangup,
        deadline: Instant,
    ) -> io::Result<()> {
        let mut session = session.into();
        // No limit is needed, since callers queue more only once the queue is empty.
        session.set_buffer_limit(None);
        let records = std::mem::take(&mut self.unread);
        self.tls = Some(Box::new(Tls { session, records }));
        let mut outcome = self.decrypt();
        loop {
            // After a failure this sends the alert that says why.
            let sent = self.send(&[], hangup, deadline);
            outcome.and(sent)?;
            if self.tls.as_ref().is_none_or(|tls| !tls.session.is_handshaking()) {
                return Ok(());
            }
            if self.has_ended {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            outcome = self.wait_for(PollFlags::IN, hangup, deadline).and_then(|()| self.read());
        }
    }

    /// Takes what has arrived, if anything has.
    pub fn read(&mut self) -> io::Result<()> {
        let buffer = match &mut self.tls {
            Some(tls) => {
                tls.records.reserve(RECORDS_SIZE);
                &mut tls.records
            }
            None => &mut self.unread,
        };
        match read_more(&self.socket, buffer) {
            Ok(0) => self.has_ended = true,
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        self.decrypt()
    }

    fn decrypt(&mut self) -> io::Result<()> {
        let Some(Tls { session, records }) = self.tls.as_deref_mut() else { return Ok(()) };
        let mut rest = &records[..];
        while !rest.is_empty() && session.read_tls(&mut rest)? > 0 {
            let state = session.process_new_packets().map_err(io::Error::other)?;
            self.has_ended |= state.peer_has_closed();
            let mut reader = session.reader();
            while let Ok(plain @ [_, ..]) = reader.fill_buf() {
                let length = plain.len();
                self.unread.extend_from_slice(plain);
                reader.consume(length);
            }
        }
        records.clear();
        Ok(())
    }

    /// Waits for more, and says whether there is any.
    pub fn receive(&mut self, hangup: &Hangup, deadline: Instant) -> io::Result<bool> {
        let before = self.unread.len();
        loop {
            self.read()?;
            if self.unread.len() > before || self.has_ended {
                return Ok(self.unread.len() > before);
            }
            self.wait_for(PollFlags::IN, hangup, deadline)?;
        }
    }

    pub fn queue(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.tls {
            Some(tls) => tls.session.writer().write_all(bytes),
            None => self.unsent.write_all(bytes),
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.tls.as_ref().map_or(!self.unsent.is_empty(), |tls| tls.session.wants_write())
    }

    /// Sends as much of the queue as the socket takes.
    pub fn flush(&mut self) -> io::Result<()> {
        while self.has_unsent() {
            let sent = match &mut self.tls {
                Some(tls) => tls.session.write_tls(&mut self.socket).map(drop),
                None => self.socket.write(&self.unsent).map(|count| _ = self.unsent.drain(..count)),
            };
            match sent {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                sent => sent?,
            }
        }
        Ok(())
    }

    pub fn send(&mut self, bytes: &[u8], hangup: &Hangup, deadline: Instant) -> io::Result<()> {
        self.queue(bytes)?;
        loop {
            self.flush()?;
            if !self.has_unsent() {
                return Ok(());
            }
            self.wait_for(PollFlags::OUT, hangup, deadline)?;
        }
    }

    /// Says that nothing more will be sent. If that fails, the peer has gone anyway.
    pub fn end_sending(&mut self, hangup: &Hangup, deadline: Instant) {
        if let Some(tls) = &mut self.tls {
            tls.session.send_close_notify();
        }
        let _ = self.send(&[], hangup, deadline);
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// Whether it is open, and has nothing to say.
    pub fn is_idle(&mut self) -> bool {
        self.read().is_ok() && self.unread.is_empty() && !self.has_ended
    }

    fn wait_for(&self, flags: PollFlags, hangup: &Hangup, deadline: Instant) -> io::Result<()> {
        hangup.wait(&[(self.socket.as_fd(), flags)], Some(deadline)).map(drop)
    }
}
