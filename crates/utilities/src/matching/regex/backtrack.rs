//! Runs a program by trying its choices in order, on a heap stack and within a number of steps.

use std::cell::RefCell;
use std::ops::Range;

use belay_gate::Task;

use super::program::{Instruction, Program};
use super::tree::Assertion;
use super::{Captures, UNSET};
use crate::matching::character::{Character, character_length};
use crate::matching::character_set::CharacterSet;

const MAX_FRAMES: usize = 2_000_000;
const KEPT_FRAMES: usize = 1024;
/// The task is looked at each time that the count passes a multiple of this.
const STEPS_PER_LOOK: usize = 1 << 16;

/// The steps ran out, or the task was stopped.
pub(super) struct OutOfSteps;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// The leftmost match that the greedy choices reach first.
    Any,
    Longest,
    /// The preferred way to match from the starting offset to exactly this one.
    EndingAt(usize),
}

enum Frame {
    Resume {
        next: usize,
        at: usize,
    },
    /// A run that reached `at` and can give characters back as far as `least`.
    GiveBack {
        next: usize,
        least: usize,
        at: usize,
    },
    Restore {
        slot: usize,
        offset: usize,
    },
}

#[derive(Default)]
struct Memory {
    frames: Vec<Frame>,
    slots: Vec<usize>,
}

thread_local! {
    static MEMORY: RefCell<Memory> = RefCell::default();
}

/// Finds a match at `from` or later, counting `steps` down. `captures` is for `Goal::EndingAt`.
pub(super) fn search(
    program: &Program,
    text: &[u8],
    from: usize,
    goal: Goal,
    steps: &mut usize,
    captures: Option<&mut Captures>,
    task: &Task,
) -> Result<Option<Range<usize>>, OutOfSteps> {
    MEMORY.with_borrow_mut(|memory| {
        memory.slots.clear();
        memory.slots.resize(program.slots, UNSET);
        let found = Search { program, text, goal, steps, memory, task }.leftmost(from);
        if let (Ok(Some(found)), Some(captures)) = (&found, captures) {
            captures.set(found, &memory.slots[..program.group_slots]);
        }
        memory.frames.clear();
        memory.frames.shrink_to(KEPT_FRAMES);
        found
    })
}

struct Search<'a> {
    program: &'a Program,
    text: &'a [u8],
    goal: Goal,
    steps: &'a mut usize,
    memory: &'a mut Memory,
    task: &'a Task,
}

impl Search<'_> {
    fn leftmost(&mut self, mut start: usize) -> Result<Option<Range<usize>>, OutOfSteps> {
        let options = &self.program.options;
        let anchored = matches!(self.goal, Goal::EndingAt(_))
            || options.line_end.is_none()
                && matches!(
                    self.program.instructions[0],
                    Instruction::Assert(Assertion::LineStart)
                );
        let by_character = options.utf8 && !self.program.splits_characters;
        while start <= self.text.len() {
            if let Some(end) = self.attempt(start)? {
                let restart = self.memory.slots[self.program.group_slots];
                return Ok(Some(if restart == UNSET { start } else { restart }..end));
            }
            if anchored {
                break;
            }
            start += character_length(&self.text[start..], by_character);
        }
        Ok(None)
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Result<(), OutOfSteps> {
        let before = *self.steps;
        *self.steps = before.saturating_sub(steps);
        let is_stopped = (before ^ *self.steps) >= STEPS_PER_LOOK && self.task.check().is_err();
        if is_stopped || *self.steps == 0 || self.memory.frames.len() > MAX_FRAMES {
            Err(OutOfSteps)
        } else {
            Ok(())
        }
    }

    /// Where the match from `at` ends. A failed attempt leaves the slots as it found them.
    fn attempt(&mut self, mut at: usize) -> Result<Option<usize>, OutOfSteps> {
        let (mut next, mut longest) = (0, None);
        loop {
            self.spend(1)?;
            let instruction = &self.program.instructions[next];
            next += 1;
            let reached = match instruction {
                Instruction::Text(text) => {
                    if text.len() > 1024 {
                        self.spend(text.len() / 1024)?;
                    }
                    self.text[at..].starts_with(text).then(|| at + text.len())
                }
                Instruction::Run { set, min, max } => self.run(set, *min, *max, at, next)?,
                Instruction::Assert(assertion) => {
                    assertion.holds(self.text, at, &self.program.options).then_some(at)
                }
                &Instruction::Save(slot) => {
                    self.store(slot, at);
                    Some(at)
                }
                &Instruction::Mark(slot) => {
                    self.store(slot, self.memory.frames.len());
                    Some(at)
                }
                &Instruction::Commit(slot) => self.commit(slot).map(|()| Some(at))?,
                &Instruction::Rewind(slot) => Some(self.memory.slots[slot]),
                &Instruction::Back(count) => self.back(count, at)?,
                Instruction::Fail => None,
                &Instruction::Progress(slot) => (self.memory.slots[slot] != at).then_some(at),
                &Instruction::LeaveIfStill(slot) => {
                    next += usize::from(self.memory.slots[slot] == at);
                    Some(at)
                }
                &Instruction::Again(slot, ignore_case) => {
                    let length =
                        self.memory.slots[slot + 1].saturating_sub(self.memory.slots[slot]);
                    self.spend(length.min(self.text.len() - at) / 64)?;
                    self.again(slot, ignore_case, at)
                }
                &Instruction::Fork(next) => {
                    self.memory.frames.push(Frame::Resume { next, at });
                    Some(at)
                }
                &Instruction::Jump(target) => {
                    next = target;
                    Some(at)
                }
                Instruction::Accept => match self.goal {
                    Goal::EndingAt(end) if end != at => None,
                    Goal::Longest if at < self.text.len() => {
                        longest = longest.max(Some(at));
                        None
                    }
                    _ => return Ok(Some(at)),
                },
            };
            (next, at) = match reached.map(|at| (next, at)).or_else(|| self.retreat()) {
                Some(place) => place,
                None => return Ok(longest),
            };
        }
    }

    #[inline]
    fn store(&mut self, slot: usize, value: usize) {
        let offset = std::mem::replace(&mut self.memory.slots[slot], value);
        self.memory.frames.push(Frame::Restore { slot, offset });
    }

    /// The frames that restore slots stay, for a failure further on.
    fn commit(&mut self, slot: usize) -> Result<(), OutOfSteps> {
        let mark = self.memory.slots[slot];
        self.spend((self.memory.frames.len() - mark) / 4)?;
        let is_choice = |frame: &mut Frame| !matches!(frame, Frame::Restore { .. });
        self.memory.frames.extract_if(mark.., is_choice).for_each(drop);
        Ok(())
    }

    fn back(&mut self, count: usize, at: usize) -> Result<Option<usize>, OutOfSteps> {
        self.spend(count.min(at) / 4)?;
        let utf8 = self.program.options.utf8;
        Ok((0..count).try_fold(at, |at, _| Some(at - Character::last(&self.text[..at], utf8)?.1)))
    }

    /// Undoes work as far as the latest choice that has another way to go.
    fn retreat(&mut self) -> Option<(usize, usize)> {
        loop {
            match self.memory.frames.pop()? {
                Frame::Restore { slot, offset } => self.memory.slots[slot] = offset,
                Frame::Resume { next, at } => return Some((next, at)),
                Frame::GiveBack { next, least, at } => {
                    let (_, length) =
                        Character::last(&self.text[least..at], self.program.options.utf8)?;
                    let at = at - length;
                    if at > least {
                        self.memory.frames.push(Frame::GiveBack { next, least, at });
                    }
                    return Some((next, at));
                }
            }
        }
    }

    fn run(
        &mut self,
        set: &CharacterSet,
        min: usize,
        max: usize,
        mut at: usize,
        next: usize,
    ) -> Result<Option<usize>, OutOfSteps> {
        let utf8 = self.program.options.utf8;
        let (mut count, mut least) = (0, at);
        while count < max
            && let Some((character, length)) = Character::first(&self.text[at..], utf8)
            && set.contains(character)
            && !(utf8 && character.stray_byte().is_some())
        {
            at += length;
            count += 1;
            if count == min {
                least = at;
            }
        }
        self.spend(count / 4)?;
        if count > min {
            self.memory.frames.push(Frame::GiveBack { next, least, at });
        }
        Ok((count >= min).then_some(at))
    }

    fn again(&self, slot: usize, ignore_case: bool, mut at: usize) -> Option<usize> {
        let options = &self.program.options;
        let mut wanted = self.text.get(self.memory.slots[slot]..self.memory.slots[slot + 1])?;
        if !ignore_case {
            return self.text[at..].starts_with(wanted).then(|| at + wanted.len());
        }
        while let Some((expected, length)) = Character::first(wanted, options.utf8) {
            wanted = &wanted[length..];
            let (found, length) = Character::first(&self.text[at..], options.utf8)?;
            if found.folded() != expected.folded() {
                return None;
            }
            at += length;
        }
        Some(at)
    }
}
