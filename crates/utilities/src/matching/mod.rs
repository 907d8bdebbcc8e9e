//! Matching text against shell patterns and regular expressions.

mod character;
mod character_set;
mod wildcard;

pub use character::character_length;
pub use wildcard::{Wildcard, WildcardOptions};
