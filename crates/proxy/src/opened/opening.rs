//! Decides whether to open a tunnel, which is to read the requests inside it, and makes the TLS
//! handshakes that this takes.
//!
//! Until a secret has been granted to the host, opening only serves to notice a first use and ask.
//! That is not worth breaking a program for, so a tunnel that cannot be opened is then carried
//! unread.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::time::Instant;

use rustix::event::PollFlags;
use rustls::server::Acceptor;

use crate::connection::{Connection, Ending, Server, Tunnel, cannot_reach, describe};
use crate::dial::PATIENCE;
use crate::request::Request;
use crate::tls::HTTP_1;
use crate::tls::Opener;
use crate::wire::LONGEST_HEAD;
use crate::{Origin, Route};

/// What became of a tunnel.
pub enum Opening {
    /// With the server, unless it failed verification. The first request then dials again, and gets
    /// the reason as its reply.
    Opened(Option<Server>),
    LeftShut(Server),
}

impl Connection {
    /// Opens the tunnel if a secret may go through it. `server` has been dialled for `request`, and
    /// the program has been told that the tunnel stands.
    pub(crate) fn open(
        &mut self,
        request: &Request,
        route: &Route,
        mut server: Server,
    ) -> Result<Opening, Ending> {
        let Some((opener, is_tls)) = route.opener.as_ref().zip(self.speaks_tls(&server)?) else {
            return Ok(Opening::LeftShut(server));
        };
        let origin = Origin { host: &request.host, port: request.port, is_tls };
        let credentials = self.router.credentials(origin, &self.task);
        let is_optional = credentials.iter().all(|credential| !credential.is_granted);
        let mut would_break = || !self.router.expects_trust(&self.task) || !self.offers_http_1();
        if credentials.is_empty() || (is_tls && is_optional && would_break()) {
            return Ok(Opening::LeftShut(server));
        }
        let verified = if is_tls { self.verify(&mut server, opener) } else { Ok(()) };
        if verified.is_err() && is_optional {
            return self.dial(request, route, true).map(Opening::LeftShut);
        }
        if is_tls {
            self.answer(origin, opener)?;
        }
        self.tunnel = Some(Tunnel { to: server.target.clone(), is_tls });
        Ok(Opening::Opened(verified.ok().map(|()| server)))
    }

    /// A new server for a request that came through an opened tunnel.
    pub(super) fn dial_again(&self, request: &Request, is_tls: bool) -> Result<Server, Ending> {
        let route = self.route(request, true)?;
        let opener = route.opener.as_ref().ok_or(Ending::Close)?;
        let mut server = self.dial(request, &route, true)?;
        if is_tls {
            self.verify(&mut server, opener).map_err(|it| cannot_reach(request, &explain(&it)))?;
        }
        Ok(server)
    }

    /// Whether the program starts with TLS or with plain HTTP. `None` for anything else, such as ssh.
    fn speaks_tls(&mut self, server: &Server) -> Result<Option<bool>, Ending> {
        if self.client.unread.is_empty() && server.peer.unread.is_empty() {
            let watched = [&self.client, &server.peer].map(|it| (it.socket.as_fd(), PollFlags::IN));
            let ready = self.hangup.wait(&watched, None);
            ready.and_then(|_| self.client.read()).map_err(|_| Ending::Reset)?;
        }
        Ok(match &self.client.unread[..] {
            // A TLS record starts with its type, and an HTTP request with its method.
            [20..=23, ..] => Some(true),
            start @ [b'A'..=b'Z', ..] if !start.starts_with(b"SSH-") => Some(false),
            _ => None,
        })
    }

    /// Whether the program's TLS hello accepts HTTP/1.1. That of gRPC, for one, does not. The hello
    /// is left unread, for whoever answers it.
    fn offers_http_1(&mut self) -> bool {
        let (mut acceptor, deadline) = (Acceptor::default(), Instant::now() + PATIENCE);
        let mut used = 0;
        while used < LONGEST_HEAD
            && (used < self.client.unread.len()
                || self.client.receive(&self.hangup, deadline).unwrap_or(false))
            && let Ok(count @ 1..) = acceptor.read_tls(&mut &self.client.unread[used..])
            && let Ok(accepted) = acceptor.accept()
        {
            used += count;
            if let Some(accepted) = accepted {
                let offered = accepted.client_hello();
                return offered.alpn().is_none_or(|mut all| all.any(|it| it == HTTP_1));
            }
        }
        false
    }

    fn verify(&self, server: &mut Server, opener: &Opener) -> io::Result<()> {
        let session = opener.call(&server.target.0)?;
        server.peer.start_tls(session, &self.hangup, Instant::now() + PATIENCE)
    }

    fn answer(&mut self, origin: Origin, opener: &Opener) -> Result<(), Ending> {
        let session = opener.answer_as(origin.host);
        let deadline = Instant::now() + PATIENCE;
        session.and_then(|it| self.client.start_tls(it, &self.hangup, deadline)).map_err(|error| {
            // Only a failure of TLS itself is reported, and not a program that just hung up.
            if error.kind() == ErrorKind::Other {
                self.router.report_failed_handshake(origin, &error.to_string(), &self.task);
            }
            Ending::Close
        })
    }
}

fn explain(error: &io::Error) -> String {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) => {
            "no authority that the user trusts has signed its certificate. The user can name one in \
             SSL_CERT_FILE when starting belay"
                .into()
        }
        Some(other) => other.to_string(),
        None => describe(error),
    }
}
