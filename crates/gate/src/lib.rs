//! The only door to the host: resolve, decide, ask, act, record.
//!
//! A [`Gate`] holds one session's policy. A [`Caller`] holds what the kernel would keep for a
//! process (working folder, umask, descriptors), and every file call is a method of it. A [`Stream`]
//! is what a descriptor refers to, and a [`Task`] is how running code is stopped and scheduled.

#![forbid(unsafe_code)]

mod caller;
mod error;
mod files;
mod gate;
mod judge;
mod stream;
mod task;

pub use belay_host::{Entry, Whence, path, system};
pub use belay_host::{Errno, FileId, FileKind, Metadata, Permission, TimeChange, Timestamp};
pub use caller::Caller;
pub use error::{Error, Result, Stop};
pub use files::{At, Create, Directory, Open};
pub use gate::Gate;
pub use judge::CommandKind;
pub use stream::{Capture, Stream};
pub use task::{Handle, Monitor, Stage, Task};
