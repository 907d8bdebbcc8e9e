//! The kinds of pattern, behind one way of asking where they match.

use std::ops::Range;

use belay_gate::{Lease, Task};
use bstr::ByteSlice;

use super::rust_regex::RustRegex;
use crate::matching::{Regex, RegexError, RegexOptions, character_length, line_around};
use crate::{Failure, Result};

pub(in crate::search) enum Matcher {
    /// An empty list of patterns.
    Nothing,
    Grep(Regex),
    Rust(Box<RustRegex>),
}

impl Matcher {
    /// A Perl pattern that does not compile is declined, since it may well be valid for PCRE.
    pub fn perl(pattern: &[u8], options: RegexOptions, task: &Task) -> Result<Self> {
        Regex::new(pattern, options, task).map(Self::Grep).map_err(|error| match error {
            RegexError::Stopped(stop) => stop.into(),
            _ => Failure::declined(format_args!("the Perl pattern '{}'", pattern.as_bstr())),
        })
    }

    /// The first line that matches, from the one that starts at `from`.
    /// The last of `lines` comes without its terminator.
    pub fn find_lines(
        &self,
        lines: &[u8],
        from: usize,
        line_end: u8,
    ) -> Result<Option<Range<usize>>> {
        let found = match self {
            Self::Nothing => None,
            Self::Grep(regex) => regex.find_line(&lines[from..], line_end)?,
            Self::Rust(regex) => return regex.find_lines(lines, from),
        };
        Ok(found.map(|at| line_around(lines, from + at, line_end)))
    }

    /// Every match in `line`, the empty ones too, unless they touch the match before.
    pub fn find_all(
        &self,
        line: &[u8],
        utf8: bool,
        found: &mut Vec<Range<usize>>,
        task: &Task,
    ) -> Result {
        found.clear();
        let (mut from, mut lease) = (0, Lease::default());
        while from <= line.len() {
            let next = match self {
                Self::Nothing => None,
                Self::Grep(regex) => regex.find_at(line, from)?,
                Self::Rust(regex) => regex.find_at(line, from)?,
            };
            let Some(next) = next else { break };
            from = if next.is_empty() {
                next.end + character_length(&line[next.end..], utf8)
            } else {
                next.end
            };
            if !next.is_empty() || found.last().is_none_or(|last| last.end < next.start) {
                found.push(next);
                lease.cover(size_of_val(&found[..]), task)?;
            }
        }
        Ok(())
    }
}
