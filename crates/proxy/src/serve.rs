//! Serves a program's connection: each request is routed, and then carried to its server.
//!
//! Every request is routed anew, even on a connection that is kept open. One that may need a secret
//! goes to [`crate::opened`]. Any other is relayed here, and its content is never looked at.

use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use crate::connection::{Connection, Ending, IDLE_TIME, LINGER, Server, cannot_reach, describe};
use crate::flow::{Fault, Flow};
use crate::framing::Framing;
use crate::opened::Opening;
use crate::peer::Peer;
use crate::request::Request;
use crate::response::Complaint;
use crate::{Origin, Route};

/// The time allowed from a request's first byte to the end of its head.
const HEAD_TIME: Duration = Duration::from_secs(10);

impl Connection {
    pub fn serve(mut self) {
        let mut server = None;
        let ending = loop {
            match self.serve_request(server) {
                Ok(kept) => server = kept,
                Err(ending) => break ending,
            }
        };
        let deadline = Instant::now() + LINGER;
        match ending {
            Ending::Close => {}
            Ending::Reset => {
                let at_once = Some(Duration::ZERO);
                let _ = rustix::net::sockopt::set_socket_linger(&self.client.socket, at_once);
                return;
            }
            Ending::Reply(complaint) => {
                let _ = self.client.send(complaint.to_reply().as_bytes(), &self.hangup, deadline);
            }
        }
        self.client.end_sending(&self.hangup, deadline);
        while Instant::now() < deadline
            && self.client.receive(&self.hangup, deadline).unwrap_or(false)
        {
            self.client.unread.clear();
        }
    }

    /// Serves one request. `Ok` means that the program's connection can take another, and holds the
    /// server if that can be reused.
    fn serve_request(&mut self, mut earlier: Option<Server>) -> Result<Option<Server>, Ending> {
        let request = self.next_request(earlier.as_mut())?;
        if self.tunnel.is_some() {
            return self.exchange(request, None, earlier).map(Some);
        }
        let route = self.route(&request, request.is_tunnel())?;
        if request.is_tunnel() {
            return self.serve_tunnel(&request, &route);
        }
        let upstream = route.upstream.as_ref();
        if request.method.eq_ignore_ascii_case("TRACE") && upstream.is_some() {
            return Err(Complaint::new(405, "TRACE would show the upstream proxy's login").into());
        }
        let origin = Origin { host: &request.host, port: request.port, is_tls: false };
        if route.opener.is_some() && !self.router.credentials(origin, &self.task).is_empty() {
            return self.exchange(request, Some(&route), earlier).map(Some);
        }
        let mut server = match earlier.and_then(|server| server.reuse_for(&request)) {
            Some(server) => server,
            None => self.dial(&request, &route, false)?,
        };
        let response = Framing::ResponseHead(request.asked(upstream.is_some()));
        let upload = (request.head(upstream), request.body);
        self.relay(&request, &mut server, upload, (Vec::new(), response)).map(|()| Some(server))
    }

    fn serve_tunnel(&mut self, request: &Request, route: &Route) -> Result<Option<Server>, Ending> {
        let mut server = self.dial(request, route, true)?;
        let mut established = b"HTTP/1.1 200 Connection established\r\n\r\n".to_vec();
        if route.opener.is_some() {
            let deadline = Instant::now() + HEAD_TIME;
            let sent = self.client.send(&std::mem::take(&mut established), &self.hangup, deadline);
            sent.map_err(|_| Ending::Reset)?;
            server = match self.open(request, route, server)? {
                Opening::Opened(server) => return Ok(server),
                Opening::LeftShut(server) => server,
            };
        }
        let (upload, download) =
            ((Vec::new(), Framing::UntilClose), (established, Framing::UntilClose));
        // The program now speaks its own protocol, so an HTTP error would only corrupt it.
        match self.relay(request, &mut server, upload, download) {
            Err(Ending::Close) => Err(Ending::Close),
            _ => Err(Ending::Reset),
        }
    }

    fn next_request(&mut self, mut server: Option<&mut Server>) -> Result<Request, Ending> {
        while self.client.unread.is_empty() && !self.client.has_ended {
            let peers = [&self.client].into_iter().chain(server.as_ref().map(|it| &it.peer));
            let watched: Vec<_> = peers.map(|peer| (peer.socket.as_fd(), PollFlags::IN)).collect();
            let ready = self.hangup.wait(&watched, Some(Instant::now() + IDLE_TIME));
            if ready.map_err(|_| Ending::Close)? & 1 != 0 {
                self.client.read().map_err(|_| Ending::Close)?;
            // When the server closes, the program sees that as it would without a proxy.
            } else if !server.as_mut().is_some_and(|server| server.peer.is_idle()) {
                return Err(Ending::Close);
            }
        }
        let deadline = Instant::now() + HEAD_TIME;
        loop {
            let tunnel = self.tunnel.as_ref().map(|tunnel| &tunnel.to);
            if let Some(request) = Request::take_in(tunnel, &mut self.client.unread)? {
                return Ok(request);
            }
            let (status, problem) = match self.client.receive(&self.hangup, deadline) {
                Ok(true) => continue,
                Ok(false) if !self.client.unread.trim_ascii().is_empty() => (400, "is cut short"),
                Err(error) if error.kind() == ErrorKind::TimedOut => (408, "came too slowly"),
                _ => return Err(Ending::Close),
            };
            return Err(
                Complaint::new(status, format!("the request to the proxy {problem}")).into()
            );
        }
    }

    /// Runs both directions at once: a server may answer before it has the whole request.
    fn relay(
        &mut self,
        request: &Request,
        server: &mut Server,
        upload: (Vec<u8>, Framing),
        download: (Vec<u8>, Framing),
    ) -> Result<(), Ending> {
        let (Peer { socket: near, unread: from_near, .. }, pipes) =
            (&mut self.client, self.share.pipes());
        let Peer { socket: far, unread: from_far, .. } = &mut server.peer;
        let mut up = Flow::new((near, from_near), far, upload, pipes);
        up.hop = request.hop.clone();
        let mut down = Flow::new((far, from_far), near, download, pipes);
        let (mut may_go_up, mut may_go_down) = (true, true);
        loop {
            match may_go_up.then(|| up.advance()) {
                // The server may have said why it stopped reading.
                Some(Err(Fault::Sending)) => up.abandon(),
                Some(Err(Fault::Malformed(problem))) if !down.has_begun => {
                    return Err(Complaint::new(400, format!("in the request, {problem}")).into());
                }
                Some(Err(_)) => return Err(Ending::Reset),
                _ => {}
            }
            match may_go_down.then(|| down.advance()) {
                Some(Err(Fault::Malformed(problem))) if !down.has_begun => {
                    return Err(cannot_reach(request, problem));
                }
                // A server may close a reused connection at any time. Clients expect that and
                // retry, which they would not do after a 502.
                Some(Err(Fault::Receiving(error))) if !down.has_begun && !server.is_reused => {
                    return Err(cannot_reach(request, &describe(&error)));
                }
                Some(Err(Fault::Receiving(error)))
                    if error.kind() == ErrorKind::UnexpectedEof || down.is_done() =>
                {
                    return Err(Ending::Close);
                }
                Some(Err(_)) => return Err(Ending::Reset),
                _ => {}
            }
            if down.has_switched && up.next == Framing::End {
                (up.next, may_go_up) = (Framing::UntilClose, true);
                continue;
            }
            if up.is_done() && down.is_done() {
                let is_open = up.next == Framing::End && down.next == Framing::End;
                return if is_open { Ok(()) } else { Err(Ending::Close) };
            }
            let (for_up, for_down) = (up.awaited(), down.awaited());
            let watched: Vec<_> = for_up.into_iter().chain(for_down).collect();
            let ready = self.hangup.wait(&watched, None).map_err(|_| Ending::Reset)?;
            may_go_up = for_up.is_some() && ready & 1 != 0;
            may_go_down = ready >> u32::from(for_up.is_some()) != 0;
        }
    }
}
