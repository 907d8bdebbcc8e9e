//! Why the journal could not do its part.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fmt, io};

use belay_host::Errno;
pub(crate) use belay_text::printable as shown;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    Cancelled,
    /// The file alone is larger than the budget.
    TooLarge,
    /// This run has saved as much as the budget holds.
    BudgetFull,
    /// It would fit only if earlier steps' small files were dropped, which is never done for a
    /// large one.
    Crowded,
    /// Saved content is gone, to keep within the budget.
    Dropped,
    /// Saved content is not what its hash says.
    Damaged,
    /// A call on one of the user's files failed.
    File(Vec<u8>, Errno),
    /// The store could not be read or written.
    Store(Errno),
    Unusable(&'static str),
    /// A file would get a hard link in scratch, through which it could be changed without being
    /// saved.
    LinkedFromScratch,
    /// Another process has changed a name that the step was keeping track of.
    Overtaken,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cancelled => f.write_str("cancelled"),
            Self::TooLarge => f.write_str("it is larger than undo.max_size"),
            Self::BudgetFull => f.write_str("this run has used up undo.max_size"),
            Self::Crowded => f.write_str("the small files of earlier steps fill undo.max_size"),
            Self::Dropped => f.write_str("a saved copy is gone"),
            Self::Damaged => f.write_str("a saved copy is damaged"),
            Self::File(path, errno) => {
                write!(f, "{}: {}", shown(path), belay_host::describe(*errno))
            }
            Self::Store(errno) => {
                write!(f, "belay's state folder: {}", belay_host::describe(*errno))
            }
            Self::Unusable(reason) => f.write_str(reason),
            Self::LinkedFromScratch => f.write_str("it could be changed through a name in scratch"),
            Self::Overtaken => f.write_str("another process is changing the same files"),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    pub(crate) fn is_disk_full(&self) -> bool {
        matches!(self, Self::Store(Errno::NOSPC | Errno::DQUOT))
    }

    /// The errno, if belay only ran out of descriptors or memory. That says nothing about the file.
    pub(crate) fn shortage(&self) -> Option<Errno> {
        let (Self::File(_, errno) | Self::Store(errno)) = *self else { return None };
        belay_host::is_shortage(errno).then_some(errno)
    }
}

/// Turns a failure into `None`, except for a shortage, which must not be taken for a damaged or
/// missing file.
pub(crate) fn unless_short<T>(
    result: std::result::Result<T, impl Into<Error>>,
) -> Result<Option<T>> {
    match result.map_err(Into::into) {
        Err(error) if error.shortage().is_some() => Err(error),
        other => Ok(other.ok()),
    }
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        Self::Store(errno)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Store(belay_host::errno_of(&error))
    }
}

/// Blames an error on one of the user's files.
pub(crate) trait At<T> {
    fn at(self, path: &[u8]) -> Result<T>;
}

impl<T> At<T> for belay_host::Result<T> {
    fn at(self, path: &[u8]) -> Result<T> {
        self.map_err(|errno| Error::File(path.to_vec(), errno))
    }
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
