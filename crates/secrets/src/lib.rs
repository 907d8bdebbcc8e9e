//! Finding secrets in text, placeholders, putting values back, and scrubbing. No I/O.
//!
//! A [`Format`] cuts a file into named values, and [`Kind::find`] says which parts of them are
//! secret. A [`Vault`] gives each its placeholder, and puts values back where placeholders were
//! written. A [`Replacer`] swaps the two in a stream.

#![forbid(unsafe_code)]
#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod find;
mod formats;
mod git;
mod harmless;
mod lists;
mod names;
mod placeholder;
mod replacer;
mod restore;
mod secret;
mod shapes;
mod vault;

pub use find::{Find, Kind, find_in_variable};
pub use formats::{Format, Unreadable};
pub use git::{ObjectFolder, is_in_git_index, read_object, staged_ids};
pub use replacer::{Replacer, Replacing};
pub use restore::{Loss, Restored};
pub use secret::{Secret, base64_forms};
pub use shapes::redact;
pub use vault::Vault;
