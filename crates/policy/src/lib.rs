//! Rules and their file formats: a request in, a decision out. No I/O.

#![forbid(unsafe_code)]
#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
