//! `belay init AGENT`, and the `hook` and `watch` that serve an agent outside belay. No real agent
//! is run here: the `agents` tests do that.

mod hook;
mod settings;
mod watch;
