//! What can be wrong with a pattern, in the words that GNU tools use.

use std::fmt;

use belay_gate::Stop;

use crate::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegexError {
    Invalid,
    CollatingElement,
    ClassName,
    ClassOutsideBracket,
    TrailingBackslash,
    BackReference,
    UnclosedBracket,
    UnclosedGroup,
    UnopenedGroup,
    UnclosedInterval,
    Interval,
    RangeEnd,
    NothingToRepeat,
    TooBig,
    /// A Perl pattern that is not read here, though it may well be valid.
    Unsupported,
    /// A search that needs backtracking ran too long to have an answer.
    BacktrackLimit,
    Stopped(Stop),
}

impl From<Stop> for RegexError {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl From<RegexError> for Failure {
    fn from(error: RegexError) -> Self {
        if let RegexError::Stopped(stop) = error { stop.into() } else { Self::fatal(error) }
    }
}

impl fmt::Display for RegexError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Invalid => "Invalid regular expression",
            Self::CollatingElement => "Invalid collation character",
            Self::ClassName => "Invalid character class name",
            Self::ClassOutsideBracket => "character class syntax is [[:space:]], not [:space:]",
            Self::TrailingBackslash => "Trailing backslash",
            Self::BackReference => "Invalid back reference",
            Self::UnclosedBracket => "Unmatched [, [^, [:, [., or [=",
            Self::UnclosedGroup => r"Unmatched ( or \(",
            Self::UnopenedGroup => r"Unmatched ) or \)",
            Self::UnclosedInterval => r"Unmatched \{",
            Self::Interval => r"Invalid content of \{\}",
            Self::RangeEnd => "Invalid range end",
            Self::NothingToRepeat => "Invalid preceding regular expression",
            Self::TooBig => "Regular expression too big",
            Self::Unsupported => "Unsupported Perl pattern",
            Self::BacktrackLimit => "exceeded the backtracking limit",
            Self::Stopped(stop) => return stop.fmt(formatter),
        })
    }
}

impl std::error::Error for RegexError {}
