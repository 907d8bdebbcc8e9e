//! The result of a run.

use std::path::{Path, PathBuf};

use belay_gate::Refusal;
use belay_journal::Changes;
use serde::{Serialize, Serializer};

/// What a run did.
///
/// It serialises as the object that `belay --json`, the MCP server and the Python package give:
/// every field but `exited`. Bytes that are not UTF-8 become U+FFFD there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The script's, except: 2 for a syntax error, 120 at a limit, 124 for a timeout, 127 for a
    /// command that is not allowed or not found, 130 when cancelled, and 134 for a fault in belay.
    pub status: u8,
    /// What it wrote to standard output, if that was captured.
    #[serde(serialize_with = "as_text")]
    pub stdout: Vec<u8>,
    /// What it wrote to standard error, if that was captured.
    #[serde(serialize_with = "as_text")]
    pub stderr: Vec<u8>,
    /// Its deadline ended it.
    pub timed_out: bool,
    /// The middle of stdout or stderr was left out, to keep within the limit.
    pub truncated: bool,
    /// Everything that the policy refused, even where the script hid stderr.
    pub refusals: Vec<Refusal>,
    /// How many files it changed.
    pub changes: Changes,
    /// The number of the step that the run made, for undo, if it changed a file.
    pub step: Option<u64>,
    /// The working folder afterwards, as a real path.
    #[serde(serialize_with = "path_as_text")]
    pub cwd: PathBuf,
    /// The script ended the shell, with `exit` or under `set -e`. The session can still be used.
    #[serde(skip)]
    pub exited: bool,
}

pub(super) fn as_text<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

fn path_as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
