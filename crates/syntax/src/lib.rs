//! The bash grammar: bytes in, a tree with spans out. No I/O.

#![forbid(unsafe_code)]
#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
