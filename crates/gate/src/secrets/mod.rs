//! Secrets that work without being seen: scripts get placeholders, and files keep the real values.
//!
//! - `known`: the workspace's secrets, in memory and in the store.
//! - `examine`: which files are secret, and what in them.
//! - `git`: what a repository has of such a file, which is then no secret.
//! - `views`: reading one.
//! - `lasting`: the readers for which a placeholder will not do.
//! - `write_back`: writing one.
//! - `modes`: which other users may read a copy.
//! - `variables`: the environment.
//! - `reveal`: letting scripts have a value, and scrubbing it from their output.
//!
//! Two things must hold. No script gets a descriptor of, or a second name for, a file that holds a
//! masked value. And a value that is new to a file goes into a new inode, which nobody has open.

mod examine;
mod git;
mod known;
mod lasting;
mod modes;
mod reveal;
mod survey;
mod undo;
mod variables;
mod views;
mod write_back;

pub(crate) use examine::{Listed, content_of_path};
pub(crate) use known::Secrets;
pub(crate) use reveal::Disclosure;
pub use reveal::Scrubber;
pub use survey::SecretInUse;
