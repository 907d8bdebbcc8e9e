//! Matching text against shell patterns and regular expressions.

pub(crate) mod automaton;
mod character;
mod character_set;
pub(crate) mod escape;
mod regex;
mod wildcard;

pub use character::{Case, characters, count_characters, skip_characters, stretches};
pub(crate) use character::{append_in_case, character_length};
pub(crate) use regex::line_around;
pub use regex::{Bounds, Captures, Dialect, Matches, Regex, RegexError, RegexOptions};
pub use wildcard::{Wildcard, WildcardOptions};
