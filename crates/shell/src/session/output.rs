//! The result of a run.

use std::path::PathBuf;

use belay_gate::Refusal;
use belay_journal::Changes;

/// What a run did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The script's, except: 2 for a syntax error, 124 for a timeout, 127 for a command that is not
    /// allowed or not found, and 130 when cancelled.
    pub status: u8,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
    /// The middle of stdout or stderr was left out, to keep within the limit.
    pub truncated: bool,
    /// The script ended the shell, with `exit` or under `set -e`. The session can still be used.
    pub exited: bool,
    /// Everything that the policy refused, even where the script hid stderr.
    pub refusals: Vec<Refusal>,
    /// The number of the step that the run made, for undo, if it changed a file.
    pub step: Option<u64>,
    /// How many files it changed.
    pub changes: Changes,
    /// The working folder afterwards, as a real path.
    pub cwd: PathBuf,
}
