//! How one run is connected, and how long it may take.

use std::time::Duration;

const DEFAULT_OUTPUT_LIMIT: usize = 30_000;

/// The choices for one run. By default it has no input, and its output is captured.
#[derive(Clone, Debug)]
#[must_use]
pub struct RunOptions {
    pub(super) input: Input,
    pub(super) inherits_output: bool,
    pub(super) output_limit: usize,
    pub(super) timeout: Option<Duration>,
    pub(super) is_last: bool,
    pub(super) is_file: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Input {
    Nothing,
    Bytes(Vec<u8>),
    Inherited,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            input: Input::Nothing,
            inherits_output: false,
            output_limit: DEFAULT_OUTPUT_LIMIT,
            timeout: None,
            is_last: false,
            is_file: false,
        }
    }
}

impl RunOptions {
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the script these bytes as its standard input.
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Input::Bytes(bytes.into()), ..self }
    }

    /// Gives the script the standard input of the process.
    pub fn inherit_input(self) -> Self {
        Self { input: Input::Inherited, ..self }
    }

    /// Sends the output to the process's stdout and stderr as it comes, and captures none.
    pub fn inherit_output(self) -> Self {
        Self { inherits_output: true, ..self }
    }

    /// How many bytes of stdout, and of stderr, are kept: 30,000 unless this is called.
    ///
    /// Longer output keeps its start and its end, with a line between them that says how much is
    /// missing and, where the policy has scratch space, which file holds it all.
    pub fn output_limit(self, bytes: usize) -> Self {
        Self { output_limit: bytes, ..self }
    }

    /// Replaces the session's deadline for this run. Zero means none.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Says that the script is the content of the file that `$0` names, which sets `BASH_SOURCE`.
    pub fn script_file(self) -> Self {
        Self { is_file: true, ..self }
    }

    /// Ends the run as a shell ends: the `EXIT` trap runs, and background jobs are ended.
    pub fn then_exit(self) -> Self {
        Self { is_last: true, ..self }
    }
}
