//! Regular expressions over bytes: POSIX's with GNU's extensions, matched leftmost-longest, and Perl's.

mod automaton;
mod backtrack;
mod bracket;
mod error;
mod general;
mod options;
mod parse;
mod perl;
mod program;
#[cfg(test)]
mod tests;
mod tree;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use belay_gate::{Lease, Limit, Task};
use memchr::memmem::Finder;

use super::automaton::{TRIFLING, admit};
use super::character_length;
pub use error::RegexError;
use general::{General, WARM_UP_STEPS};
pub use options::{Bounds, Dialect, RegexOptions};
use program::Program;
use tree::{Assertion, Node};

const CACHED_PATTERNS: usize = 8;
const LONGEST_CACHED_PATTERN: usize = 256;

/// Where each group of a match lies. Reusing one value saves allocations.
#[derive(Clone, Debug, Default)]
pub struct Captures {
    offsets: Vec<usize>,
}

const UNSET: usize = usize::MAX;

impl Captures {
    /// Group 0 is the whole match. A group that took no part in the match is `None`.
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        let (&start, &end) = (self.offsets.get(group * 2)?, self.offsets.get(group * 2 + 1)?);
        (start != UNSET && end != UNSET).then_some(start..end)
    }

    fn set(&mut self, whole: &Range<usize>, groups: &[usize]) {
        self.offsets.clear();
        self.offsets.extend([whole.start, whole.end]);
        self.offsets.extend(groups);
    }
}

/// A compiled pattern, whose searches end when its task is stopped. Clones share their state.
#[derive(Clone, Debug)]
pub struct Regex {
    compiled: Arc<Compiled>,
    task: Task,
    /// Held by whoever had it compiled, and not by the cache, which outlives the session.
    _leases: Option<Arc<[Lease; 2]>>,
}

#[derive(Debug)]
struct Compiled {
    engine: Engine,
    groups: usize,
    utf8: bool,
    warnings: Vec<&'static str>,
    is_small: bool,
}

impl Compiled {
    fn set_cached(&self, is_cached: bool) {
        if let Engine::General(general) = &self.engine {
            general.set_cached(is_cached);
        }
    }
}

#[derive(Debug)]
enum Engine {
    Literal(Box<Finder<'static>>),
    General(Box<General>),
}

type Recent = (Vec<u8>, RegexOptions, Arc<Compiled>);

thread_local! {
    /// Loops run the same few patterns again and again. The most recently used comes first.
    static RECENT: RefCell<Vec<Recent>> = const { RefCell::new(Vec::new()) };
}

impl Regex {
    pub fn new(pattern: &[u8], options: RegexOptions, task: &Task) -> Result<Self, RegexError> {
        if pattern.len() > LONGEST_CACHED_PATTERN.min(task.limit(Limit::RegexSize)) {
            return Self::compile(pattern, options, WARM_UP_STEPS, task);
        }
        RECENT.with_borrow_mut(|recent| {
            if let Some(index) =
                recent.iter().position(|entry| entry.0 == pattern && entry.1 == options)
            {
                recent[..=index].rotate_right(1);
                return Ok(Self {
                    compiled: Arc::clone(&recent[0].2),
                    task: task.clone(),
                    _leases: None,
                });
            }
            let regex = Self::compile(pattern, options, WARM_UP_STEPS, task)?;
            if regex.compiled.is_small {
                regex.compiled.set_cached(true);
                recent.insert(0, (pattern.to_vec(), options, Arc::clone(&regex.compiled)));
            }
            while recent.len() > CACHED_PATTERNS
                && let Some((.., oldest)) = recent.pop()
            {
                oldest.set_cached(false);
            }
            Ok(regex)
        })
    }

    fn compile(
        pattern: &[u8],
        options: RegexOptions,
        warm_up_steps: usize,
        task: &Task,
    ) -> Result<Self, RegexError> {
        let is_compact = !options.ignore_case && options.dialect != Dialect::Perl;
        let syntax = admit(pattern, if is_compact { 32 } else { 256 }, task)?;
        let parse::Parsed { root, groups, warnings } = match options.dialect {
            Dialect::Perl => perl::parse(pattern, options, task)?,
            _ => parse::parse(pattern, options, task)?,
        };
        let root = match options.bounds {
            Bounds::Anything => root,
            Bounds::Word => root.between(Assertion::NoWordBefore, Assertion::NoWordAfter),
            Bounds::Line => root.between(Assertion::LineStart, Assertion::LineEnd),
        };
        let is_small = root.size() <= LONGEST_CACHED_PATTERN;
        let engine = match &root {
            Node::Text(text) => Engine::Literal(Box::new(Finder::new(text).into_owned())),
            _ => {
                let program = Program::new(&root, groups, options, pattern.len())?;
                Engine::General(Box::new(General::new(program, root, options, warm_up_steps)))
            }
        };
        // A script can have any number of short patterns, which counts make long.
        let size = match &engine {
            Engine::Literal(_) => size_of::<Finder>(),
            Engine::General(general) => general.size(),
        };
        let mut lease = Lease::default();
        lease.cover_exactly(size.saturating_sub(32 * pattern.len()), task)?;
        let compiled = Compiled { engine, groups, utf8: options.utf8, warnings, is_small };
        Ok(Self {
            compiled: Arc::new(compiled),
            task: task.clone(),
            _leases: Some(Arc::new([syntax, lease])),
        })
    }

    /// Appends an extended pattern that matches only `text`.
    pub fn escape_into(text: &[u8], pattern: &mut Vec<u8>) {
        for &byte in text {
            if b"\\.[()*+?{|^$".contains(&byte) {
                pattern.push(b'\\');
            }
            pattern.push(byte);
        }
    }

    /// How many groups the pattern has, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.compiled.groups
    }

    /// The remarks that grep makes about a dubious pattern.
    pub fn warnings(&self) -> &[&'static str] {
        &self.compiled.warnings
    }

    #[inline]
    pub fn is_match(&self, text: &[u8]) -> Result<bool, RegexError> {
        match &self.compiled.engine {
            Engine::Literal(finder) => Ok(self.find_literal(finder, text)?.is_some()),
            Engine::General(general) => general.is_match(text, &self.task),
        }
    }

    /// The leftmost-longest match that starts at `from` or later. Anchors see the whole text.
    #[inline]
    pub fn find_at(&self, text: &[u8], from: usize) -> Result<Option<Range<usize>>, RegexError> {
        let Some(rest) = text.get(from..) else { return Ok(None) };
        match &self.compiled.engine {
            Engine::Literal(finder) => Ok(self
                .find_literal(finder, rest)?
                .map(|at| from + at..from + at + finder.needle().len())),
            Engine::General(general) => general.find_at(text, from, &self.task),
        }
    }

    #[inline]
    fn find_literal(&self, finder: &Finder, text: &[u8]) -> Result<Option<usize>, RegexError> {
        // A script may search one long text any number of times.
        if text.len() > TRIFLING / 64 {
            self.task.check()?;
        }
        Ok(finder.find(text))
    }

    /// Like `find_at`, and fills in `captures` if there is a match.
    pub fn captures_at(
        &self,
        text: &[u8],
        from: usize,
        captures: &mut Captures,
    ) -> Result<Option<Range<usize>>, RegexError> {
        let Some(found) = self.find_at(text, from)? else { return Ok(None) };
        match &self.compiled.engine {
            Engine::General(general) if self.compiled.groups > 0 => {
                general.capture(text, &found, captures, &self.task)?
            }
            _ => captures.set(&found, &[]),
        }
        Ok(Some(found))
    }

    /// The matches in `text`, from left to right.
    pub fn matches<'a>(&'a self, text: &'a [u8]) -> Matches<'a> {
        Matches { regex: self, text, from: 0, previous_end: None }
    }

    /// Whether the pattern is the empty one.
    pub fn is_empty(&self) -> bool {
        matches!(&self.compiled.engine, Engine::Literal(finder) if finder.needle().is_empty())
    }

    /// An offset inside the first of `lines` that matches, for a pattern in one of grep's dialects.
    /// The last line comes without its `line_end`.
    pub fn find_line(&self, lines: &[u8], line_end: u8) -> Result<Option<usize>, RegexError> {
        match &self.compiled.engine {
            Engine::Literal(finder) => Ok(finder.find(lines)),
            Engine::General(general) => general.find_line(lines, line_end, &self.task),
        }
    }
}

/// The line that holds offset `at`, without its terminator.
pub(crate) fn line_around(lines: &[u8], at: usize, line_end: u8) -> Range<usize> {
    let start = memchr::memrchr(line_end, &lines[..at]).map_or(0, |end| end + 1);
    start..memchr::memchr(line_end, &lines[at..]).map_or(lines.len(), |length| at + length)
}

pub struct Matches<'a> {
    regex: &'a Regex,
    text: &'a [u8],
    from: usize,
    previous_end: Option<usize>,
}

impl Matches<'_> {
    /// The next match, passing over an empty one that touches the one before.
    #[inline]
    pub fn next_with(
        &mut self,
        captures: &mut Captures,
    ) -> Result<Option<Range<usize>>, RegexError> {
        while let Some(found) = self.regex.captures_at(self.text, self.from, captures)? {
            self.from = found.end;
            if found.is_empty() {
                self.from += character_length(&self.text[found.end..], self.regex.compiled.utf8);
            }
            if self.previous_end.replace(found.end) != Some(found.end) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}
