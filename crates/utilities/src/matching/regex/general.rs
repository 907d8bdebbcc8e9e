//! Chooses the engine for a pattern that is more than plain text.
//!
//! Most patterns meet only a few short lines, and building an automaton would cost more than the
//! search. So a pattern starts out on a backtracker, which needs no set-up, and moves to
//! regex-automata once it has used up a small allowance of steps. What no automaton can match, such as
//! a back-reference or a word boundary beside a stray byte, stays on the backtracker, under a limit.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use belay_gate::Task;

use super::automaton::Automata;
use super::backtrack::{self, Goal, OutOfSteps};
use super::program::Program;
use super::tree::Node;
use super::{Captures, RegexError, RegexOptions, line_around};

/// Steps that take about as long as building an automaton.
pub(super) const WARM_UP_STEPS: usize = 20_000;
/// The most steps that one search that needs backtracking may take, beyond a few for each byte.
const MAX_STEPS: usize = 30_000_000;
const STEPS_PER_BYTE: usize = 32;
/// How far past a match to look for a stray byte. To the end would take quadratic time.
const STRAY_REACH: usize = 4096;

#[derive(Debug)]
pub(super) struct General {
    program: Program,
    automata: Automata,
    needs_backtracking: bool,
    warm_up_steps: AtomicUsize,
}

impl General {
    pub fn new(program: Program, root: Node, options: RegexOptions, warm_up_steps: usize) -> Self {
        let is_irregular = root.needs_backtracking();
        let automata = Automata::new(root, options);
        Self {
            needs_backtracking: is_irregular
                || program.splits_characters && automata.has_unicode_boundary(),
            program,
            automata,
            warm_up_steps: AtomicUsize::new(warm_up_steps),
        }
    }

    /// The memory that it takes before it has built an automaton.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.program.size()
    }

    pub fn set_cached(&self, is_cached: bool) {
        self.automata.is_cached.store(is_cached, Ordering::Relaxed);
    }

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

    pub fn is_match(&self, text: &[u8], task: &Task) -> Result<bool, RegexError> {
        if let Ok(found) = self.warm_up(text, 0, Goal::Any, task) {
            return Ok(found.is_some());
        }
        if self.needs_backtracking || self.automata.is_misled(text, 0..text.len()) {
            return Ok(self.automata.candidate(text, task)?.is_some()
                && self.backtrack(text, 0, Goal::Any, None, task)?.is_some());
        }
        self.automata.is_match(text, task)
    }

    pub fn find_at(
        &self,
        text: &[u8],
        from: usize,
        task: &Task,
    ) -> Result<Option<Range<usize>>, RegexError> {
        let goal = if self.automata.first_is_best() { Goal::Any } else { Goal::Longest };
        if self.needs_backtracking {
            return self.backtrack(text, from, goal, None, task);
        }
        if let Ok(found) = self.warm_up(text, from, goal, task) {
            return Ok(found);
        }
        let found = self.automata.find_at(text, from, task)?;
        let reach = found.as_ref().map_or(text.len(), |found| found.end + STRAY_REACH);
        if self.automata.is_misled(text, from..reach) {
            return self.backtrack(text, from, goal, None, task);
        }
        Ok(found)
    }

    pub fn capture(
        &self,
        text: &[u8],
        found: &Range<usize>,
        captures: &mut Captures,
        task: &Task,
    ) -> Result<(), RegexError> {
        let goal = Goal::EndingAt(found.end);
        if self.needs_backtracking || self.automata.is_misled(text, found.clone()) {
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

    pub fn find_line(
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
