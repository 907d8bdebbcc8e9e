//! The only door to the host: resolve, decide, ask, journal, act, record.
//!
//! A [`Gate`] holds one session's policy. A [`Caller`] holds what the kernel would keep for a
//! process (working folder, umask, descriptors), and every file call is a method of it. A [`Stream`]
//! is what a descriptor refers to, and a [`Task`] is how running code is stopped and scheduled.

#![forbid(unsafe_code)]

mod caller;
pub mod diagnostics;
mod error;
mod files;
mod gate;
mod job_log;
mod journal;
mod judge;
mod network;
mod scratch;
mod setup;
pub mod state;
mod stream;
mod task;
mod text;

pub use belay_host::{Entry, Math, Readiness, Whence, path, resources, stack, system};
pub use belay_host::{Errno, FileId, FileKind, Metadata, Permission, TimeChange, Timestamp};
pub use belay_policy::{Access, CommandKind, Limit};
pub use caller::Caller;
pub use error::{Error, Result, Stop};
pub use files::{At, Create, Directory, Open, Process};
pub use gate::Gate;
pub use job_log::JobLog;
pub use journal::RunRecord;
pub use judge::{Action, Answer, Approver, Ask, Refusal, Verdict};
pub use network::{Answerer, NoRoute, PROXY, Route, ViaUpstream};
pub use setup::{Commands, Config, PolicySource, SetupError, trust};
pub use stream::{Capture, Stream};
pub use task::{Handle, Lease, Monitor, Stage, Task};
pub use text::{command_line, printable};
