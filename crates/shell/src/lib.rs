//! The interpreter and the public API.

#![forbid(unsafe_code)]
#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod builtins;
mod expand;
mod interpreter;
mod state;
