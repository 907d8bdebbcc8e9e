//! Decides which commands apply to the current line.

use std::ops::RangeInclusive;

use super::input::Lines;
use super::script::{Action, Address, Command, RangeEnd, Selection};
use crate::matching::Regex;
use crate::{Failure, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum RangeState {
    Waiting,
    /// With the line that it ends at, where that depends on the line that it began at.
    Open(u64),
    Closed,
}

pub(super) struct Selector<'a> {
    commands: &'a [Command],
    ranges: Vec<RangeState>,
    last_regex: Option<&'a Regex>,
    /// The only lines that any command can apply to, in order of their start.
    spans: Vec<RangeInclusive<u64>>,
    next_span: usize,
}

impl<'a> Selector<'a> {
    pub fn new(commands: &'a [Command]) -> Self {
        let (mut spans, mut index) = (Vec::new(), 0);
        while let Some(command) = commands.get(index) {
            spans.push(span(command));
            index = if let Action::Block(after) = command.action { after } else { index + 1 };
        }
        spans.sort_by_key(|span| *span.start());
        Self { commands, ranges: Vec::new(), last_regex: None, spans, next_span: 0 }
    }

    pub fn start_input(&mut self) {
        let state = |command: &Command| match command.selection {
            Selection::Range(Address::Line(0), _) => RangeState::Open(0),
            _ => RangeState::Waiting,
        };
        (self.ranges, self.next_span) = (self.commands.iter().map(state).collect(), 0);
    }

    /// The first line from `number` on that a command might apply to.
    #[inline]
    pub fn next_of_interest(&mut self, number: u64) -> Option<u64> {
        while *self.spans.get(self.next_span)?.end() < number {
            self.next_span += 1;
        }
        Some(number.max(*self.spans[self.next_span].start()))
    }

    pub fn is_inside_range(&self, command: usize) -> bool {
        matches!(self.ranges[command], RangeState::Open(_))
    }

    /// The pattern to use for one that may be empty.
    pub fn resolve(&mut self, pattern: Option<&'a Regex>) -> Result<&'a Regex> {
        self.last_regex = pattern.or(self.last_regex);
        self.last_regex.ok_or_else(|| {
            Failure::fatal("-e expression #1, char 0: no previous regular expression")
        })
    }

    #[inline]
    pub fn selects(&mut self, index: usize, text: &[u8], lines: &mut Lines) -> Result<bool> {
        let command = &self.commands[index];
        let is_addressed = match &command.selection {
            Selection::All => true,
            Selection::One(address) => self.matches(address, text, lines)?,
            Selection::Range(first, end) => self.in_range(index, first, end, text, lines)?,
        };
        Ok(is_addressed != command.negated)
    }

    fn matches(&mut self, address: &'a Address, text: &[u8], lines: &mut Lines) -> Result<bool> {
        Ok(match address {
            Address::Line(number) => lines.number == *number,
            Address::Step { first, step } => {
                lines.number >= *first && (lines.number - first).is_multiple_of(*step)
            }
            Address::Last => lines.is_at_end()?,
            Address::Pattern(pattern) => self.resolve(pattern.as_ref())?.is_match(text)?,
        })
    }

    fn in_range(
        &mut self,
        index: usize,
        first: &'a Address,
        end: &'a RangeEnd,
        text: &[u8],
        lines: &mut Lines,
    ) -> Result<bool> {
        let (number, was_open) = (lines.number, self.is_inside_range(index));
        if !was_open {
            // A numbered range opens late if its first line was read by `n` or `N`, but only once.
            let opens = match first {
                Address::Line(first) => {
                    self.ranges[index] == RangeState::Waiting && number >= *first
                }
                _ => self.matches(first, text, lines)?,
            };
            if !opens {
                return Ok(false);
            }
            self.ranges[index] = RangeState::Open(match *end {
                RangeEnd::After(count) => number.saturating_add(count),
                RangeEnd::MultipleOf(step) => {
                    (number + 1).checked_next_multiple_of(step).unwrap_or(number)
                }
                RangeEnd::At(_) => 0,
            });
        }
        let (closes, is_inside) = match end {
            RangeEnd::At(Address::Line(last)) => {
                let is_first =
                    !was_open && !matches!(first, Address::Line(first) if *first != number);
                (number >= *last, number <= *last || is_first)
            }
            RangeEnd::At(Address::Pattern(_)) if !was_open => (false, true),
            RangeEnd::At(last) => (self.matches(last, text, lines)?, true),
            _ => (matches!(self.ranges[index], RangeState::Open(last) if number >= last), true),
        };
        if closes {
            self.ranges[index] = RangeState::Closed;
        }
        Ok(is_inside)
    }
}

fn span(command: &Command) -> RangeInclusive<u64> {
    match command.selection {
        _ if command.negated => 0..=u64::MAX,
        Selection::One(Address::Line(only)) => only..=only,
        Selection::Range(Address::Line(first), RangeEnd::At(Address::Line(last))) => {
            first..=last.max(first)
        }
        Selection::Range(Address::Line(first), _) => first..=u64::MAX,
        _ => 0..=u64::MAX,
    }
}
