//! The state of one connection from a program, and how it reaches a server.
//!
//! A server is dialled only by a route that the router gave, and is reused only for the same host
//! and port.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use belay_policy::Host;
use belay_runtime::Task;

use crate::peer::Peer;
use crate::quota::Share;
use crate::request::Request;
use crate::response::Complaint;
use crate::spelling::MaskCache;
use crate::wire::Hangup;
use crate::{NoRoute, Route, Router, dial};

/// How long a program may stay silent before its connection is closed.
pub const IDLE_TIME: Duration = Duration::from_secs(300);
/// How long input is drained before a close. Closing a socket with unread input resets it, and the
/// program could then lose the reply.
pub const LINGER: Duration = Duration::from_secs(2);

/// One program's connection to the proxy. It is served by a thread of its own.
pub struct Connection {
    pub client: Peer,
    pub router: Box<dyn Router>,
    pub hangup: Hangup,
    pub share: Share,
    pub task: Task,
    /// Set once the program's tunnel has been opened. Every later request is from inside it.
    pub tunnel: Option<Tunnel>,
    pub masks: MaskCache,
}

/// A tunnel whose requests the proxy reads.
pub struct Tunnel {
    pub to: (Host, u16),
    pub is_tls: bool,
}

/// A connection to a server, or to the user's own proxy on the way to one.
pub struct Server {
    pub peer: Peer,
    /// The host and port that it was dialled for. It is kept for the next request to the same.
    pub target: (Host, u16),
    pub is_reused: bool,
    /// Its route allowed secrets when it was dialled. No secret is sent on any other connection.
    pub may_get_secrets: bool,
}

impl Server {
    /// This connection, if it is still open and `request` goes to the same place.
    pub fn reuse_for(mut self, request: &Request) -> Option<Self> {
        let is_same = (&self.target.0, self.target.1) == (&request.host, request.port);
        (is_same && !request.is_tunnel() && self.peer.is_idle())
            .then_some(Self { is_reused: true, ..self })
    }
}

/// How the program's connection ends.
pub enum Ending {
    Close,
    /// Something broke, which the program must not take for the end of the data.
    Reset,
    Reply(Complaint),
}

impl From<Complaint> for Ending {
    fn from(complaint: Complaint) -> Self {
        Self::Reply(complaint)
    }
}

/// Tells a program that the session has too many connections.
pub fn turn_away(client: &Peer) {
    let reply = Complaint::new(503, "the proxy has too many connections open").to_reply();
    let _ = (&client.socket).write_all(reply.as_bytes());
}

impl Connection {
    pub fn dial(
        &self,
        request: &Request,
        route: &Route,
        is_tunnel: bool,
    ) -> Result<Server, Ending> {
        let failed = |error: io::Error| cannot_reach(request, &describe(&error));
        let mut peer = dial::connect(&route.addresses, &self.hangup).map_err(failed)?;
        if let Some(via) = route.upstream.as_ref().filter(|_| is_tunnel) {
            dial::open_tunnel(&mut peer, &request.tunnel_head(via), &self.hangup)
                .map_err(failed)?;
        }
        let target = (request.host.clone(), request.port);
        Ok(Server { peer, target, is_reused: false, may_get_secrets: route.opener.is_some() })
    }

    pub fn route(&self, request: &Request, is_tunnel: bool) -> Result<Route, Ending> {
        match self.router.route((&request.host, request.port), is_tunnel, &self.task) {
            Ok(route) => Ok(route),
            Err(NoRoute::Refused(line)) => Err(Complaint::new(403, line).into()),
            Err(NoRoute::Gone) => Err(Ending::Close),
            Err(NoRoute::Failed(cause)) => Err(cannot_reach(request, &cause)),
        }
    }
}

pub fn cannot_reach(request: &Request, cause: &str) -> Ending {
    let target = request.host.with_port(request.port);
    Complaint::new(502, format!("cannot reach {target}: {cause}")).into()
}

pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::UnexpectedEof => "it closed the connection without a reply".into(),
        _ => belay_host::reason(error),
    }
}
