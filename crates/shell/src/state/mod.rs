//! What a shell remembers. Each part is cheap to clone, because a subshell is a clone.

mod associative;
mod limits;
mod options;
mod processes;
pub(crate) mod signals;
mod traps;
mod variables;

pub(crate) use associative::Associative;
pub(crate) use limits::Limits;
pub(crate) use options::{Family, Flag, OptionEntry, Options};
pub(crate) use processes::{Job, Process, Processes, Role};
pub(crate) use traps::Traps;
pub(crate) use variables::{Attributes, Key, ScopeKind, Value, Variable, Variables};
