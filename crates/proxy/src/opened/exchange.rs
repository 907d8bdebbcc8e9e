//! One request to a host that may be given a secret, and its reply.
//!
//! The order matters: read the request, ask about each secret that it uses, put the values in, and
//! only then reach the server. The reply is masked on its way back.

use std::os::fd::AsFd;
use std::time::Instant;

use rustix::event::PollFlags;

use super::LARGEST_HELD;
use super::body::{Body, Outcome, Unchanged};
use super::outbound::Outbound;
use super::reply::Reply;
use crate::connection::{Connection, Ending, IDLE_TIME, LINGER, Server, cannot_reach, describe};
use crate::framing::Framing;
use crate::peer::Peer;
use crate::request::Request;
use crate::response::Complaint;
use crate::{Credential, Origin, Route};

/// A secret at least this long is masked even in the replies of a host that was never given it. A
/// shorter one may be an ordinary word there.
const UNMISTAKABLE: usize = 16;

impl Connection {
    /// Serves one request. In plain HTTP it comes with its `route`. In an opened tunnel it has
    /// none, since the tunnel was routed already.
    pub(crate) fn exchange(
        &mut self,
        mut request: Request,
        route: Option<&Route>,
        earlier: Option<Server>,
    ) -> Result<Server, Ending> {
        let is_tls = self.tunnel.as_ref().is_some_and(|tunnel| tunnel.is_tls);
        let host = request.host.clone();
        let origin = Origin { host: &host, port: request.port, is_tls };
        let failed = |problem: &str| Complaint::new(502, format!("for {origin}, {problem}"));
        let upstream = route.and_then(|route| route.upstream.as_ref());

        let held = self.hold_body(&mut request)?;
        let mut outbound = Outbound { request, held, logins: Vec::new() };
        let credentials = self.router.credentials(origin, &self.task);
        let agreed = self.agree(&mut outbound, &credentials, origin).map_err(failed)?;
        let upload = outbound.fill(&agreed).map_err(failed)?;
        let Outbound { mut request, held, logins } = outbound;
        let is_masked = |it: &&Credential| {
            it.is_granted
                || it.secret.decoded.len() >= UNMISTAKABLE
                || agreed.iter().any(|one| one.secret == it.secret)
        };
        let secrets = credentials.iter().filter(is_masked).map(|credential| &credential.secret);
        let masks = self.masks.masks(secrets, logins).map_err(failed)?;
        let reply = Reply::expect(&mut request, upstream.is_some(), masks);

        // The server is reached last, since it might hang up while the user answers an ask.
        let kept = earlier.filter(|server| server.may_get_secrets);
        let mut server = match (kept.and_then(|server| server.reuse_for(&request)), route) {
            (Some(server), _) => server,
            (None, Some(route)) => self.dial(&request, route, false)?,
            (None, None) => self.dial_again(&request, is_tls)?,
        };
        let start = [request.head(upstream), held.unwrap_or_default()].concat();
        server.peer.queue(&start).map_err(|error| cannot_reach(&request, &describe(&error)))?;
        self.converse(&request, &mut server, upload, reply).map(|()| server)
    }

    /// Reads the whole body, if its length is known and small.
    fn hold_body(&mut self, request: &mut Request) -> Result<Option<Vec<u8>>, Ending> {
        let Framing::Rest(length @ ..=LARGEST_HELD) = request.body else { return Ok(None) };
        let deadline = || Instant::now() + IDLE_TIME;
        if request.fields.lists("expect", "100-continue") && request.minor_version > 0 {
            request.fields.remove("expect");
            let sent = self.client.send(b"HTTP/1.1 100 Continue\r\n\r\n", &self.hangup, deadline());
            sent.map_err(|_| Ending::Reset)?;
        }
        while self.client.unread.len() < length as usize {
            if !self.client.receive(&self.hangup, deadline()).unwrap_or(false) {
                return Err(Ending::Reset);
            }
        }
        Ok(Some(self.client.unread.drain(..length as usize).collect()))
    }

    /// The secrets that may be put into this request, after asking where that is needed.
    ///
    /// A body that is too large to hold cannot be searched beforehand. It gets only the secrets
    /// that are granted already, or that the head uses.
    fn agree<'c>(
        &self,
        outbound: &mut Outbound,
        credentials: &'c [Credential],
        origin: Origin,
    ) -> Outcome<Vec<&'c Credential>> {
        let mut agreed = Vec::new();
        for credential @ Credential { secret, is_granted, .. } in credentials {
            let is_used = outbound.mentions(secret)? || (*is_granted && outbound.has_unseen_body());
            if outbound.request.is_misdirected || !is_used {
                continue;
            }
            match self.router.may_send(secret, origin, &self.task) {
                true => agreed.push(credential),
                false => outbound.do_without(secret),
            }
        }
        Ok(agreed)
    }

    /// Runs both directions at once: a server may answer before it has the whole request.
    fn converse(
        &mut self,
        request: &Request,
        server: &mut Server,
        mut upload: Body,
        mut reply: Reply,
    ) -> Result<(), Ending> {
        let (client, is_reused, server) = (&mut self.client, server.is_reused, &mut server.peer);
        let broken = |reply: &Reply, server: &Peer, cause: &str| match reply.has_begun() {
            true => Ending::Reset,
            // A server may close a reused connection at any time, and clients then retry.
            false if is_reused && server.has_ended => Ending::Close,
            false => cannot_reach(request, cause),
        };
        let (mut batch, mut is_heard, mut has_switched) = (Vec::new(), true, false);
        loop {
            let mut has_moved = false;
            if reply.has_switched && !has_switched && upload.is_done() {
                (upload, has_switched) = (Body::new(Framing::UntilClose, Unchanged, false), true);
            }
            if is_heard && !server.has_unsent() {
                let carried = upload.carry(&mut client.unread, client.has_ended, &mut batch);
                has_moved |= carried.map_err(|problem| match reply.has_begun() {
                    true => Ending::Reset,
                    false => Complaint::new(400, format!("in the request, {problem}")).into(),
                })?;
            }
            // If the server stops reading, go on to its reply, which may say why.
            is_heard = is_heard && pass(&mut batch, server, &mut has_moved);
            let is_sent = upload.is_done() && !server.has_unsent();
            if is_heard && is_sent && client.has_ended && client.unread.is_empty() {
                server.end_sending(&self.hangup, Instant::now() + LINGER);
                is_heard = false;
            }
            if !client.has_unsent() {
                let carried = reply.carry(server, &mut batch);
                has_moved |= carried.map_err(|cause| broken(&reply, server, cause))?;
            }
            if !pass(&mut batch, client, &mut has_moved) {
                return Err(Ending::Reset);
            }
            if reply.is_done() && !client.has_unsent() {
                let is_open = is_heard && is_sent && !reply.ends_by_closing;
                return if is_open { Ok(()) } else { Err(Ending::Close) };
            }
            if has_moved {
                continue;
            }
            // Once the request is out, the program is read only to see whether it has gone.
            let is_awaited = !upload.is_done() || client.unread.is_empty();
            let reads_client = is_heard && is_awaited && !server.has_unsent() && !client.has_ended;
            let reads_server = !client.has_unsent() && !server.has_ended;
            let wishes = [
                (reads_client, &*client, PollFlags::IN),
                (reads_server, &*server, PollFlags::IN),
                (client.has_unsent(), &*client, PollFlags::OUT),
                (is_heard && server.has_unsent(), &*server, PollFlags::OUT),
            ];
            let wishes = wishes.iter().filter(|(is_wanted, ..)| *is_wanted);
            let watched: Vec<_> =
                wishes.map(|&(_, it, flags)| (it.socket.as_fd(), flags)).collect();
            let ready = self.hangup.wait(&watched, None).map_err(|_| Ending::Reset)?;
            if reads_client && ready & 1 != 0 {
                client.read().map_err(|_| Ending::Reset)?;
            }
            if reads_server
                && ready >> u32::from(reads_client) & 1 != 0
                && let Err(error) = server.read()
            {
                server.has_ended = true;
                return Err(broken(&reply, server, &describe(&error)));
            }
        }
    }
}

/// Sends as much of `batch` as `to` takes, and queues the rest. False if `to` has gone. `has_moved`
/// is set if a full queue has emptied, since more can then be carried.
fn pass(batch: &mut Vec<u8>, to: &mut Peer, has_moved: &mut bool) -> bool {
    let was_blocked = to.has_unsent();
    let sent = to.queue(batch).and_then(|()| to.flush());
    batch.clear();
    *has_moved |= was_blocked && !to.has_unsent();
    sent.is_ok()
}
