//! The HTTP proxy, by which rules for host names are enforced, and secrets reach their hosts.
//!
//! It must reach no address but those that its [`Router`] gives for the very request at hand, and
//! it must carry any amount of data in flat memory. Whoever starts programs leads their connections
//! to an [`Entrance`]; how that is done is no concern of this crate.

#![forbid(unsafe_code)]

mod connection;
mod dial;
mod entrance;
mod flow;
mod framing;
mod headers;
mod opened;
mod peer;
mod pipes;
mod quota;
mod request;
mod response;
mod route;
mod serve;
mod spelling;
mod tls;
mod wire;

pub use entrance::Entrance;
pub use quota::Quota;
pub use request::Request;
pub use route::{Credential, NoRoute, Origin, Route, Router, ViaUpstream};
pub use tls::Opener;
