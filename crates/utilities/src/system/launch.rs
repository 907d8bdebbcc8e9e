//! What the utilities that start other commands agree on.

/// The size of the longest command line that `xargs` and `find` build, as in GNU's.
pub(crate) const COMMAND_BYTES: usize = 128 << 10;
/// The status of a command that wrote to a closed pipe.
pub(crate) const ENDED_BY_PIPE: u8 = 141;
/// The status when a command is missing or not allowed.
pub(crate) const NOT_RUN: u8 = 127;
