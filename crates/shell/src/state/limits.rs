//! Bounds on what one script may use. Passing one stops the run.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// Compound commands, calls and substitutions within each other.
    pub nesting: usize,
    /// The words of one command, after brace expansion, splitting and globbing.
    pub words: usize,
    /// The bytes in one variable, command line, substitution or sourced file.
    pub text_size: usize,
    pub array_length: usize,
    /// Jobs and process substitutions that run at the same time.
    pub jobs: usize,
}

impl Limits {
    pub const NESTING: &str = "nesting depth";
    pub const WORDS: &str = "words in one command";
    pub const TEXT_SIZE: &str = "the size of one value";
    pub const ARRAY_LENGTH: &str = "array length";
    pub const JOBS: &str = "running jobs";
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            nesting: 10_000,
            words: 4_000_000,
            text_size: 256 << 20,
            array_length: 4_000_000,
            jobs: 1024,
        }
    }
}
