//! What can be wrong with a pattern, in the words that GNU tools use.

use std::fmt;

use belay_gate::Stop;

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
    /// A search with back-references ran too long to have an answer.
    BacktrackLimit,
    Stopped(Stop),
}

impl From<Stop> for RegexError {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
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
            Self::BacktrackLimit => "exceeded the backtracking limit for back-references",
            Self::Stopped(stop) => return stop.fmt(formatter),
        })
    }
}

impl std::error::Error for RegexError {}
