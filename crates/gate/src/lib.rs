//! The only door to the host: resolve, decide, ask, journal, act, record.
//!
//! A [`Gate`] holds a workspace's policy and the approvals that outlast a command. A [`Run`] is one
//! line of work through it, with its own step, refusals and rights, and several can be live at
//! once. A [`Caller`] holds what the kernel would keep for a process (working folder, umask,
//! descriptors), and every file call is a method of it. Each module adds the methods for its own
//! subject to these three.
//!
//! What it must uphold: nothing is done for a script before it has been judged, the place that was
//! judged is the place that is acted on, and a change is saved for undo before it is made.
//!
//! The crates above may not depend on `belay-host` or `belay-runtime`, which judge nothing. What is
//! harmless of those two is passed on from here.

#![forbid(unsafe_code)]

mod answer;
mod caller;
pub mod diagnostics;
mod error;
mod files;
mod gate;
mod guards;
mod journal;
mod judge;
mod network;
mod run;
mod scratch;
mod secrets;
mod setup;
pub mod state;
mod text;
mod tool_folders;
pub mod user_files;

pub use answer::Answer;
pub use belay_host::{Collation, Entry, Locale, Readiness, Whence, path, resources, system};
pub use belay_host::{Errno, FileId, FileKind, Metadata, Permission, TimeChange, Timestamp};
pub use belay_journal::TurnLabel;
pub use belay_policy::{Access, CommandKind, Limit};
pub use belay_runtime::signals::ignored_at_start as signals_ignored_at_start;
pub use belay_runtime::{Capture, Error, JobLog, Result, Stop, Stream, stack};
pub use belay_runtime::{Handle, Lease, Monitor, Stage, Task};
pub use caller::Caller;
pub use error::SetupError;
pub use files::{At, Create, Directory, Open, Process};
pub use gate::{Gate, Unapplied};
pub use guards::KEEPER_NAME;
pub use journal::RunRecord;
pub use judge::{Action, AgentRights, Approver, Ask, Refusal, Verdict};
pub use network::{Answerer, PROXY};
pub use run::Run;
pub use secrets::{Scrubber, SecretInUse};
pub use setup::{Commands, Config, PolicySource, parse_file, trust};
pub use text::{command_line, printable};
