//! What the proxy is told about each request. It decides nothing by itself.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use belay_policy::Host;
use belay_runtime::{Error, Task};
use belay_secrets::Secret;

use crate::Opener;

/// Judges the requests of one connection.
pub trait Router: Send {
    /// The way to a host and port. It may wait, through `task`, for the user's answer.
    fn route(&self, to: (&Host, u16), is_tunnel: bool, task: &Task) -> Result<Route, NoRoute>;

    /// The secrets that may go to a host, or that a use would ask about. Replies are masked for all.
    fn credentials(&self, to: Origin, task: &Task) -> Vec<Credential>;

    /// Judges putting one of them into a request. It may wait for the user's answer.
    fn may_send(&self, secret: &Secret, to: Origin, task: &Task) -> bool;

    /// Whether the program is of a kind that will accept a certificate from belay's authority.
    fn expects_trust(&self, task: &Task) -> bool;

    /// Tells the user that the program refused the proxy's TLS, which its own error will not
    /// explain.
    fn report_failed_handshake(&self, to: Origin, cause: &str, task: &Task);
}

/// Where a secret would go. It displays as a URL.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub host: &'a Host,
    pub port: u16,
    pub is_tls: bool,
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (scheme, usual) = if self.is_tls { ("https", ":443") } else { ("http", ":80") };
        let authority = self.host.with_port(self.port);
        write!(formatter, "{scheme}://{}", authority.strip_suffix(usual).unwrap_or(&authority))
    }
}

/// A secret that a host may get, at once or after an ask.
pub struct Credential {
    pub secret: Secret,
    /// A rule or an earlier answer lets it go there.
    pub is_granted: bool,
    /// A rule in `[secrets.hosts]` lets it go there, which is wider than an answer: it is also
    /// filled into a body that comes with a login.
    pub is_bound: bool,
}

/// How to reach a host that has been allowed.
pub struct Route {
    /// The addresses to try, in order.
    pub addresses: Vec<SocketAddr>,
    /// Set when the addresses are those of the user's own proxy.
    pub upstream: Option<ViaUpstream>,
    /// Set when what answers there may be given a secret. Otherwise no request is changed or opened.
    pub opener: Option<Arc<Opener>>,
}

/// The way is through the user's own proxy.
pub struct ViaUpstream {
    /// The value for its `Proxy-Authorization`.
    pub authorization: Option<String>,
}

/// Why a request cannot be carried.
pub enum NoRoute {
    /// The policy or the user refused it. The text explains that to the program.
    Refused(String),
    Failed(String),
    /// The programs that wanted it have ended.
    Gone,
}

impl From<Error> for NoRoute {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}
