//! What the policy allows, asks about and withholds, for utilities and real programs alike.

#![cfg(test)]

mod asking;
mod guards;
mod home_folder;
mod imported_rules;
mod network;
mod offers;
mod own_processes;
mod rules;
mod secrets;
mod stored_formats;
#[path = "../support/mod.rs"]
mod support;
mod toolchains;
