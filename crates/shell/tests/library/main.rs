//! `belay-shell` as a program that embeds it would use it.

#![cfg(test)]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "tests set up real files")]

mod custom_commands;
mod files;
mod jobs;
mod session;
