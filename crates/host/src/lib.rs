//! Race-free path resolution and plain system calls. Knows no policy.
//!
//! [`Resolver`] turns a path into a [`Place`]: an open [`Folder`] and one name inside it. Every
//! call on a folder takes one name and never follows a link, so what was resolved is what is used.
//! The boundary rests on that, which is in `resolve`, `folder`, `file`, `listing` and `platform`.
//!
//! The other modules only report facts or wrap a call, such as accounts, locales and ICMP. They are
//! here because the crates above may have no `unsafe` or platform-specific code.

mod accounts;
mod descriptors;
mod error;
mod file;
mod folder;
pub mod handover;
pub mod holders;
pub mod icmp;
pub mod interfaces;
mod listing;
mod locale;
pub mod mailbox;
mod metadata;
pub mod path;
mod platform;
pub mod process;
mod resolve;
pub mod resources;
mod space;
pub mod storage;
pub mod system;
mod timestamp;
mod wait;

pub use descriptors::{OpenForWriting, files_open_for_writing};
pub use error::{describe, errno_of, is_shortage, reason, unless_short};
pub use file::{File, OpenFlags, Readiness, Whence};
pub use folder::{Folder, Permission, TimeChange};
pub use listing::Entry;
pub use locale::{Collation, Locale};
pub use metadata::{FileId, FileKind, Metadata, birth_stamp};
pub use resolve::{LastLink, Place, Resolved, Resolver, Trail, Unresolved, is_free_of_links};
pub use rustix::io::Errno;
pub use space::{DiskSpace, DiskUsage};
pub use timestamp::Timestamp;
pub use wait::Bell;

pub type Result<T> = std::result::Result<T, Errno>;
