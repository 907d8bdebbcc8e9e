//! Rules and their file formats: a request in, a decision out. No I/O.
//!
//! A [`Layer`] is one source of rules. A [`Policy`] stacks layers, ties their patterns to real
//! folders ([`Anchors`]) and answers each request with a [`Decision`] that names its [`Rule`].
//!
//! What it must uphold:
//! - Deny is looked at before ask, and ask before allow. With no rule at all, the answer is deny.
//! - A file that the user has not trusted can only make an answer stricter.
//! - No rule opens belay's own state, or lets its policy files be changed.
//!
//! Every path given to a policy must be absolute and tidy: no `.`, `..`, doubled or trailing slash.

#![forbid(unsafe_code)]
#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod built_in;
mod commands;
mod diagnostic;
mod formats;
mod glob;
mod grant;
mod in_passing;
mod layer;
mod limits;
mod names;
mod network;
pub mod offers;
mod paths;
pub mod planted;
mod policy;
mod preset;
pub mod programs;
mod rule;
mod settings;
mod sketch;
mod units;
mod variables;

pub use commands::CommandKind;
pub use diagnostic::Diagnostic;
pub use formats::Origin;
pub use glob::escape as literal_pattern;
pub use grant::Grant;
pub use in_passing::InPassing;
pub use layer::Layer;
pub use limits::{Limit, Limits};
pub use network::{Address, Group, Host, HostPattern, KeyAgent};
pub use paths::{Anchors, Cache, InCache, Links, NoLinks, Resolution, Root, is_secret_in_procfs};
pub use paths::{SecretFile, Share, Sharing, ToolFolder, UNREADABLE};
pub use policy::{Policy, SecretLabel};
pub use preset::{Preset, starter_policy};
pub use rule::{Access, Actor, Decision, Effect, List, Rule, Source};
pub use settings::{Confine, ExecSettings, UndoSettings};
pub use units::{parse_duration, parse_size};
pub use variables::Passing;
