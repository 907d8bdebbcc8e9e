//! Saved states of files: log, diff, undo and redo. Knows no policy.
//!
//! Three ideas carry the crate, and docs/undo-store.md gives the format on disk.
//! - An *entry* is a folder with an append-only list of records, each written before the change
//!   that it describes. Replaying them gives a `Tree`: where each touched name was and is.
//! - A run's changes are one entry, called a step. An undo is an entry too, made by the same code,
//!   so it saves whatever it replaces. Redo, and the rollback of a killed undo, revert that entry.
//! - An entry never changes once it is sealed, except that the budget may remove it, or the large
//!   files and build output that it saved.
//!
//! What it must uphold: a file's old state is saved before it is changed, or else the caller is
//! told that it cannot be. An undo never overwrites later work unless it is forced, and then saves
//! that.

#![forbid(unsafe_code)]

mod changes;
mod content;
mod describe;
mod diff;
mod error;
mod fault;
mod fold;
mod git_index;
mod history;
mod json;
mod label;
mod log;
mod options;
mod reach;
mod report;
mod select;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod undo;
mod write;

pub use diff::{FileDiff, Version};
pub use error::Error;
pub use label::{Label, TurnLabel};
pub use options::{Detail, DiffOptions, LogOptions, UndoOptions};
pub use report::{
    ChangeKind, Changes, Conflict, FileChange, Holder, Log, Restored, Skipped, Step, StepState,
    UndoError,
};
pub use store::disk::Flush;
pub use store::{Budget, Journal};
pub use write::{Change, Ended, Name, Recorder, Terms};
