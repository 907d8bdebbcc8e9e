//! What the project says of itself: its docs, its help and its rules for code.

#![cfg(test)]

mod docs;
mod lint;
mod manual;
mod reference;
#[path = "../support/mod.rs"]
mod support;
