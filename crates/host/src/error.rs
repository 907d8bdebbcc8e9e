//! Errors of system calls: their wording, and which of them must not be taken to mean "no such
//! file".

use crate::{Errno, Result};

/// The C library's wording for an error, which is what GNU tools print.
pub fn describe(errno: Errno) -> String {
    let mut text = std::io::Error::from(errno).to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}

pub fn errno_of(error: &std::io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::IO)
}

/// Whether belay ran out of descriptors or memory. That says nothing about the file in question:
/// taken for "missing", it could make the journal skip a file that exists.
pub fn is_shortage(errno: Errno) -> bool {
    matches!(errno, Errno::MFILE | Errno::NFILE | Errno::NOMEM)
}

/// Turns a failure into `None`, except for a [shortage](is_shortage), which stays an error.
pub fn unless_short<T>(
    result: std::result::Result<T, impl Into<std::io::Error>>,
) -> Result<Option<T>> {
    match result.map_err(|error| errno_of(&error.into())) {
        Err(errno) if is_shortage(errno) => Err(errno),
        other => Ok(other.ok()),
    }
}

/// An I/O error, worded as the utilities word it.
pub fn reason(error: &std::io::Error) -> String {
    Errno::from_io_error(error).map_or_else(|| error.to_string(), describe)
}
