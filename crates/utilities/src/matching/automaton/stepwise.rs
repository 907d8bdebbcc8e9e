//! Runs regex-automata's automata a byte at a time, looking at the task on the way.
//!
//! The lazy DFA says whether and where a match ends. For the rest, and where the DFA gives up, all
//! the ways through the NFA are followed side by side, in the order of their priority.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use belay_gate::{Lease, Stop, Task};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, NFA, State};
use regex_automata::util::captures::Captures;
use regex_automata::util::look::LookMatcher;
use regex_automata::util::pool::Pool;
use regex_automata::util::primitives::{NonMaxUsize, StateID};
use regex_automata::{Input, MatchKind, PatternID};
use regex_syntax::hir::Hir;

use super::{MAX_BYTES, RegexError, TRIFLING, build, caches, keep, weight};

type Slots = Rc<[Option<NonMaxUsize>]>;

#[derive(Debug)]
pub(super) struct Stepwise {
    dfa: DFA,
    kind: MatchKind,
    positions: usize,
    memories: Pool<Option<Memory>>,
    /// This much of each cache is left out of the count.
    free_bytes: usize,
    _lease: Lease,
}

#[derive(Debug)]
struct Memory {
    cache: Cache,
    lease: Lease,
    /// For each state of the NFA, the last round in which it was reached.
    reached: Vec<u64>,
    round: u64,
}

/// The DFA cannot judge a Unicode word boundary beside text that is not ASCII.
struct GaveUp;

impl Stepwise {
    pub fn new(
        hir: &Arc<Hir>,
        kind: MatchKind,
        line_end: u8,
        positions: usize,
        free_bytes: usize,
        task: &Task,
    ) -> Result<Self, RegexError> {
        let mut looks = LookMatcher::new();
        looks.set_line_terminator(line_end);
        let config = NFA::config().utf8(false).look_matcher(looks).nfa_size_limit(Some(MAX_BYTES));
        let nfa = build(hir, task, |hir| {
            thompson::Compiler::new().configure(config).build_from_hir(hir).ok()
        })?;
        let _lease = keep(nfa.memory_usage(), task)?;
        let config = DFA::config()
            .match_kind(kind)
            .unicode_word_boundary(true)
            .cache_capacity(caches::capacity(weight(hir)))
            .skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa);
        let (dfa, memories) =
            (dfa.map_err(|_| RegexError::TooBig)?, Pool::new((|| None) as fn() -> _));
        Ok(Self { dfa, kind, positions, memories, free_bytes, _lease })
    }

    pub fn end(&self, input: &Input, task: &Task) -> Result<Option<usize>, Stop> {
        match self.scan(input, task)? {
            Ok(end) => Ok(end),
            Err(GaveUp) => Ok(self.follow(input, 0, task)?.map(|(end, _)| end)),
        }
    }

    pub fn find(&self, input: &Input, task: &Task) -> Result<Option<Range<usize>>, Stop> {
        let any = input.clone().earliest(true);
        if let Ok(None) = self.scan(&any, task)? {
            return Ok(None);
        }
        Ok(self.follow(input, 1, task)?.and_then(|(end, slots)| Some(slots[0]?.get()..end)))
    }

    pub fn captures(&self, input: &Input, task: &Task) -> Result<Captures, Stop> {
        let mut captures = Captures::all(self.dfa.get_nfa().group_info().clone());
        // Each way may have offsets of its own.
        let _slots = task.hold(self.positions.saturating_mul(size_of_val(captures.slots())))?;
        if let Some((_, slots)) = self.follow(input, captures.slots().len(), task)? {
            captures.set_pattern(Some(PatternID::ZERO));
            captures.slots_mut().copy_from_slice(&slots);
        }
        Ok(captures)
    }

    /// How many bytes lie between two looks at the task.
    fn stride(&self, slot_count: usize) -> usize {
        TRIFLING.div_ceil(self.positions.saturating_mul(slot_count).max(1))
    }

    fn with_memory<T>(&self, work: impl FnOnce(&mut Memory) -> T) -> T {
        work(self.memories.get().get_or_insert_with(|| Memory {
            cache: self.dfa.create_cache(),
            lease: Lease::default(),
            reached: vec![0; self.dfa.get_nfa().states().len()],
            round: 0,
        }))
    }

    fn scan(&self, input: &Input, task: &Task) -> Result<Result<Option<usize>, GaveUp>, Stop> {
        self.with_memory(|Memory { cache, lease, .. }| {
            let end = self.scan_with(input, cache, task)?;
            lease.cover(cache.memory_usage().saturating_sub(self.free_bytes), task).map(|()| end)
        })
    }

    fn scan_with(
        &self,
        input: &Input,
        cache: &mut Cache,
        task: &Task,
    ) -> Result<Result<Option<usize>, GaveUp>, Stop> {
        let Ok(mut state) = self.dfa.start_state_forward(cache, input) else {
            return Ok(Err(GaveUp));
        };
        let (mut end, mut next_look, stride) = (None, 0, self.stride(1));
        // The DFA shows a match one byte late.
        for at in input.start()..=input.end() {
            if at >= next_look {
                next_look = at + stride;
                task.check()?;
            }
            let next = match input.haystack().get(at) {
                Some(&byte) => self.dfa.next_state(cache, state, byte),
                None => self.dfa.next_eoi_state(cache, state),
            };
            state = match next {
                Ok(state) if !state.is_quit() => state,
                _ => return Ok(Err(GaveUp)),
            };
            end = if state.is_match() { Some(at) } else { end };
            if state.is_dead() || (end.is_some() && input.get_earliest()) {
                break;
            }
        }
        Ok(Ok(end))
    }

    /// The end of the match, and the first `slot_count` offsets of its groups.
    fn follow(
        &self,
        input: &Input,
        slot_count: usize,
        task: &Task,
    ) -> Result<Option<(usize, Slots)>, Stop> {
        let (nfa, text) = (self.dfa.get_nfa(), input.haystack());
        let is_anchored = input.get_anchored().is_anchored();
        let start = if is_anchored { nfa.start_anchored() } else { nfa.start_unanchored() };
        // The way of the highest priority is the last of `ways` and the first of `onward`.
        let mut ways: Vec<(StateID, Slots)> = vec![(start, vec![None; slot_count].into())];
        let (mut onward, mut found, stride) = (Vec::new(), None, self.stride(slot_count.max(1)));
        self.with_memory(|Memory { reached, round, .. }| {
            for at in input.start()..=input.end() {
                if (at - input.start()).is_multiple_of(stride) {
                    task.check()?;
                }
                *round += 1;
                while let Some((id, mut slots)) = ways.pop() {
                    if std::mem::replace(&mut reached[id], *round) == *round {
                        continue;
                    }
                    let mut step = |next: Option<StateID>, slots| {
                        onward.extend(next.map(|next| (next, slots)));
                    };
                    match nfa.state(id) {
                        State::ByteRange { trans } => {
                            step(trans.matches(text, at).then_some(trans.next), slots)
                        }
                        State::Sparse(transitions) => step(transitions.matches(text, at), slots),
                        State::Dense(transitions) => step(transitions.matches(text, at), slots),
                        &State::Look { look, next }
                            if nfa.look_matcher().matches(look, text, at) =>
                        {
                            ways.push((next, slots))
                        }
                        State::Look { .. } | State::Fail => {}
                        State::Union { alternates } => {
                            ways.extend(alternates.iter().rev().map(|&next| (next, slots.clone())))
                        }
                        &State::BinaryUnion { alt1, alt2 } => {
                            ways.extend([(alt2, slots.clone()), (alt1, slots)])
                        }
                        &State::Capture { next, slot, .. } => {
                            if slot.as_usize() < slot_count {
                                Rc::make_mut(&mut slots)[slot.as_usize()] = NonMaxUsize::new(at);
                            }
                            ways.push((next, slots));
                        }
                        State::Match { .. } => {
                            found = Some((at, slots));
                            if self.kind == MatchKind::LeftmostFirst {
                                ways.clear();
                            }
                        }
                    }
                }
                if onward.is_empty() || (found.is_some() && input.get_earliest()) {
                    break;
                }
                ways.extend(onward.drain(..).rev());
            }
            Ok(found)
        })
    }
}

#[cfg(test)]
mod tests {
    use regex_automata::Anchored;

    use super::super::Automaton;
    use super::*;

    #[test]
    fn it_agrees_with_the_library() -> Result<(), RegexError> {
        let patterns = [
            "",
            "a|ab|abc",
            "(a*)(b|bc)?(c*)",
            r"\b(\w+)é\b",
            "(?m)^(b+?)c?$",
            "(x)?(a|b)*c",
            "z",
            r"[^a]{2,3}\B",
            "(a*)*$",
            "(|a)+b",
        ];
        let task = Task::new(None);
        for (pattern, kind) in patterns.iter().flat_map(|pattern| {
            [MatchKind::LeftmostFirst, MatchKind::All].map(|kind| (pattern, kind))
        }) {
            let hir = regex_syntax::parse(pattern).expect("a pattern");
            let stepwise = Stepwise::new(&Arc::new(hir.clone()), kind, b'\n', 1, 0, &task)?;
            let quick = Automaton::new(hir, kind, b'\n', &task)?;
            let anchored = if kind == MatchKind::All { Anchored::Yes } else { Anchored::No };
            let text = "aabc\nbb\nabcé b".as_bytes();
            for (from, to) in (0..=text.len()).flat_map(|to| (0..=to).map(move |from| (from, to))) {
                let input = Input::new(text).range(from..to).anchored(anchored);
                let expected = quick.captures(&input, &task)?;
                let (captures, case) = (stepwise.captures(&input, &task)?, (pattern, &input));
                assert!(captures.iter().eq(expected.iter()), "{case:?}");
                assert_eq!(stepwise.find(&input, &task)?, quick.find(&input, &task)?, "{case:?}");
                assert_eq!(stepwise.end(&input, &task)?, quick.end(&input, &task)?, "{case:?}");
            }
        }
        Ok(())
    }
}
