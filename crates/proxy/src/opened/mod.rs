//! Connections to a host that may be given a secret, which the proxy reads in order to put it in.
//!
//! A value must go only to the host that its [`Router`](crate::Router) agreed to, over TLS only once
//! that host has been verified, and it must not come back to the program in the reply.

mod body;
mod coding;
mod exchange;
mod opening;
mod outbound;
mod range;
mod reply;
mod websocket;

pub(crate) use opening::Opening;

/// A body of a known length up to this is read whole, so that its new length can be announced.
const LARGEST_HELD: u64 = 1 << 20;
