//! The error for what goes wrong outside any script: in the set-up, or in the stored state.

use std::fmt::{self, Display};
use std::path::Path;

use crate::text::{as_bytes, printable};

/// Why a session could not be set up, or belay's stored state could not be used.
#[derive(Clone, Debug)]
pub struct SetupError(String);

impl SetupError {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn at(path: &Path, problem: impl Display) -> Self {
        let problem = problem.to_string();
        let problem = problem.split(" (os error").next().unwrap_or_default();
        Self(format!("{}: {problem}", printable(as_bytes(path))))
    }
}

impl Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SetupError {}
