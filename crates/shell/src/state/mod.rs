//! What a shell remembers. Each part is cheap to clone, because a subshell is a clone.

mod associative;
mod excerpt;
mod limits;
mod options;
mod outlet;
mod processes;
pub(crate) mod signals;
mod spool;
mod traps;
mod variables;

pub(crate) use associative::Associative;
pub(crate) use limits::Limits;
pub(crate) use options::{Family, Flag, OptionEntry, Options};
pub(crate) use outlet::Outlet;
pub(crate) use processes::{Job, Process, Processes, Role};
pub use spool::Channel;
pub(crate) use spool::{Listener, Spool, Taken};
pub(crate) use traps::Traps;
pub(crate) use variables::{Attributes, Key, ScopeKind, Value, Variable, Variables};
