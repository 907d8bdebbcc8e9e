//! The three kinds of pattern, behind one way of asking where they match.

use std::ops::Range;

use belay_gate::{Lease, Task};
use memchr::{memchr, memrchr};

use super::perl::Perl;
use super::rust_regex::RustRegex;
use crate::matching::{Regex, character_length};
use crate::{Failure, Result};

pub(in crate::search) enum Matcher {
    /// An empty list of patterns.
    Nothing,
    Posix(Regex),
    Perl(Box<Perl>),
    Rust(Box<RustRegex>),
}

/// The line that holds offset `at`, without its terminator.
pub(in crate::search) fn line_around(lines: &[u8], at: usize, line_end: u8) -> Range<usize> {
    let start = memrchr(line_end, &lines[..at]).map_or(0, |end| end + 1);
    start..memchr(line_end, &lines[at..]).map_or(lines.len(), |length| at + length)
}

impl Matcher {
    /// The first line that matches, from the one that starts at `from`.
    /// The last of `lines` comes without its terminator.
    pub fn find_lines(
        &self,
        lines: &[u8],
        from: usize,
        line_end: u8,
        task: &Task,
    ) -> Result<Option<Range<usize>>> {
        let found = match self {
            Self::Nothing => None,
            Self::Posix(regex) => {
                regex.find_line(&lines[from..], line_end, || task.check().map_err(Failure::from))?
            }
            Self::Perl(perl) => perl.find_line(&lines[from..], line_end, task)?,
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
                Self::Posix(regex) => regex.find_at(line, from)?,
                Self::Perl(perl) => return perl.find_all(line, found, task),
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
