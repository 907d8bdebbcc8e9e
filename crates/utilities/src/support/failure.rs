//! The ways in which a utility ends early.

use std::fmt::Display;

use belay_gate::{Errno, Error, Stop};

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// Reading or opening failed. Whoever knows the file's name reports it and may go on.
    File(Error),
    /// Writing the output failed.
    Output(Errno),
    /// The arguments are wrong. The message is followed by a pointer to `--help`.
    Usage(String),
    /// Print the message, and end with this status or else the utility's usual one for failure.
    Fatal(String, Option<u8>),
    /// End now, with the context's status.
    Done,
    /// This is valid elsewhere but not implemented here. Nothing may have happened yet.
    Declined(String),
    Stopped(Stop),
}

impl Failure {
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    pub fn fatal(message: impl Display) -> Self {
        Self::Fatal(message.to_string(), None)
    }

    pub fn fatal_with(status: u8, message: impl Display) -> Self {
        Self::Fatal(message.to_string(), Some(status))
    }

    /// `what` completes "… is not supported", as in `option '--debug'`.
    pub fn declined(what: impl Display) -> Self {
        Self::Declined(what.to_string())
    }

    /// Makes a failure to read fatal, as `subject: reason`. Any other stays as it is.
    pub fn about(self, subject: impl Display) -> Self {
        if let Self::File(error) = self { Self::because(subject, error) } else { self }
    }

    /// A fatal `subject: reason`, unless `error` is a stop.
    pub fn because(subject: impl Display, error: Error) -> Self {
        match error {
            Error::Stopped(stop) => Self::Stopped(stop),
            error => Self::fatal(format_args!("{subject}: {error}")),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.unless_stopped().map_or_else(Self::Stopped, Self::File)
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::File(errno.into())
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}
