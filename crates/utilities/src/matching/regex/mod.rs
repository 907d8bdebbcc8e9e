//! Regular expressions over bytes: POSIX's with GNU's extensions, matched leftmost-longest, and Perl's.
//!
//! Most patterns meet only a few short lines, and building an automaton would cost more than the
//! search. So a pattern starts out on a backtracker, which needs no set-up, and moves to
//! regex-automata once it has used up a small allowance of steps. What no automaton can match, such as
//! a back-reference, stays on the backtracker, under a limit.

mod automaton;
mod backtrack;
mod bracket;
mod error;
mod parse;
mod perl;
mod program;
#[cfg(test)]
mod tests;
mod tree;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use belay_gate::{Lease, Limit, Task};
use memchr::memmem::Finder;

use super::automaton::{TRIFLING, admit};
use super::character_length;
use automaton::Automata;
use backtrack::{Goal, OutOfSteps};
pub use error::RegexError;
use program::Program;
use tree::{Assertion, Node};

/// Steps that take about as long as building an automaton.
const WARM_UP_STEPS: usize = 20_000;
/// The most steps that one search that needs backtracking may take, beyond a few for each byte.
const MAX_STEPS: usize = 30_000_000;
const STEPS_PER_BYTE: usize = 32;
const CACHED_PATTERNS: usize = 8;
const LONGEST_CACHED_PATTERN: usize = 256;

/// The syntax of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// As sed reads it.
    Basic,
    /// As bash's `=~` reads it.
    Extended,
    /// Like `Extended`, but an unmatched `)` is an error.
    SedExtended,
    /// grep's dialects forgive misplaced operators, and take one pattern from each line.
    GrepBasic,
    GrepExtended,
    GrepFixed,
    /// As `grep -P` reads it. The first match is taken, not the longest.
    Perl,
    /// Extended, with string escapes, `\y` for a word boundary, and no back-references.
    Awk,
}

impl Dialect {
    fn is_grep(self) -> bool {
        matches!(self, Self::GrepBasic | Self::GrepExtended | Self::GrepFixed | Self::Perl)
    }
}

/// What must lie on either side of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    Anything,
    /// No word character.
    Word,
    /// The ends of the line.
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegexOptions {
    pub dialect: Dialect,
    pub ignore_case: bool,
    /// Characters are UTF-8 sequences rather than single bytes.
    pub utf8: bool,
    /// The ASCII byte that ends lines: `^` and `$` match beside it, and `.` and `[^…]` do not
    /// match it. In grep's dialects nothing matches it. With `None` the text is one line.
    pub line_end: Option<u8>,
    pub bounds: Bounds,
}

impl RegexOptions {
    /// UTF-8, case-sensitive, and the text as one line.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, ignore_case: false, utf8: true, line_end: None, bounds: Bounds::Anything }
    }
}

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
            general.automata.is_cached.store(is_cached, Ordering::Relaxed);
        }
    }
}

#[derive(Debug)]
enum Engine {
    Literal(Box<Finder<'static>>),
    General(Box<General>),
}

#[derive(Debug)]
struct General {
    program: Program,
    automata: Automata,
    needs_backtracking: bool,
    warm_up_steps: AtomicUsize,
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
            _ => Engine::General(Box::new(General {
                program: Program::new(&root, groups, options, pattern.len())?,
                needs_backtracking: root.needs_backtracking(),
                automata: Automata::new(root, options),
                warm_up_steps: AtomicUsize::new(warm_up_steps),
            })),
        };
        // A script can have any number of short patterns, which counts make long.
        let size = match &engine {
            Engine::Literal(_) => size_of::<Finder>(),
            Engine::General(general) => size_of::<General>() + general.program.size(),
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

impl General {
    /// Searches with the backtracker, for as long as that is cheaper than building an automaton.
    #[inline]
    fn warm_up(
        &self,
        text: &[u8],
        from: usize,
        goal: Goal,
        task: &Task,
    ) -> Result<Option<Range<usize>>, OutOfSteps> {
        let mut steps = self.warm_up_steps.load(Ordering::Relaxed);
        if steps == 0 {
            return Err(OutOfSteps);
        }
        let found = backtrack::search(&self.program, text, from, goal, &mut steps, None, task);
        self.warm_up_steps.store(steps, Ordering::Relaxed);
        found
    }

    fn backtrack(
        &self,
        text: &[u8],
        from: usize,
        goal: Goal,
        captures: Option<&mut Captures>,
        task: &Task,
    ) -> Result<Option<Range<usize>>, RegexError> {
        task.check()?;
        let mut steps = MAX_STEPS + text.len() * STEPS_PER_BYTE;
        backtrack::search(&self.program, text, from, goal, &mut steps, captures, task).map_err(
            |OutOfSteps| {
                task.check().map_or_else(RegexError::Stopped, |()| RegexError::BacktrackLimit)
            },
        )
    }

    fn is_match(&self, text: &[u8], task: &Task) -> Result<bool, RegexError> {
        if let Ok(found) = self.warm_up(text, 0, Goal::Any, task) {
            return Ok(found.is_some());
        }
        if self.needs_backtracking {
            return Ok(self.automata.candidate(text, task)?.is_some()
                && self.backtrack(text, 0, Goal::Any, None, task)?.is_some());
        }
        self.automata.is_match(text, task)
    }

    fn find_at(
        &self,
        text: &[u8],
        from: usize,
        task: &Task,
    ) -> Result<Option<Range<usize>>, RegexError> {
        let goal = if self.automata.first_is_best() { Goal::Any } else { Goal::Longest };
        if self.needs_backtracking {
            return self.backtrack(text, from, goal, None, task);
        }
        self.warm_up(text, from, goal, task)
            .or_else(|OutOfSteps| self.automata.find_at(text, from, task))
    }

    fn capture(
        &self,
        text: &[u8],
        found: &Range<usize>,
        captures: &mut Captures,
        task: &Task,
    ) -> Result<(), RegexError> {
        let goal = Goal::EndingAt(found.end);
        if self.needs_backtracking {
            return self.backtrack(text, found.start, goal, Some(captures), task).map(drop);
        }
        let mut steps = 1000 + found.len() * STEPS_PER_BYTE;
        match backtrack::search(
            &self.program,
            text,
            found.start,
            goal,
            &mut steps,
            Some(captures),
            task,
        ) {
            Ok(Some(_)) => Ok(()),
            _ => self.automata.capture(text, found, captures, task),
        }
    }

    fn find_line(
        &self,
        lines: &[u8],
        line_end: u8,
        task: &Task,
    ) -> Result<Option<usize>, RegexError> {
        if lines.len() < WARM_UP_STEPS / 2
            && let Ok(found) = self.warm_up(lines, 0, Goal::Any, task)
        {
            return Ok(found.map(|found| found.start));
        }
        let mut from = 0;
        while let Some(rest) = lines.get(from..)
            && let Some(at) = self.automata.candidate(rest, task)?
        {
            if self.automata.candidates_are_matches() {
                return Ok(Some(from + at));
            }
            let line = line_around(rest, at, line_end);
            task.check()?;
            if self.is_match(&rest[line.clone()], task)? {
                return Ok(Some(from + at));
            }
            from += line.end + 1;
        }
        Ok(None)
    }
}
