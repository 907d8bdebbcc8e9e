//! The one error type.

use std::fmt;

/// Why something could not even start, such as a fault in a policy file. It displays as a message
/// for the user, which may take several lines.
#[derive(Clone, Debug)]
pub struct Error(String);

impl Error {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
