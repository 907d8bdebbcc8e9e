//! Patterns with extended groups, run as an automaton that follows all choices at once.

use std::collections::HashMap;
use std::rc::Rc;

use belay_gate::{Lease, Task};

use super::parse::Item;
use super::{Extent, Single};
use crate::matching::character::Character;

#[derive(Clone, Debug)]
enum State {
    Accept,
    Step(Single, usize),
    Fork(Vec<usize>),
    /// Any text that the automaton at `inner` does not accept.
    Not {
        inner: usize,
        next: usize,
    },
}

const ACCEPT: usize = 0;

#[derive(Clone, Debug)]
pub(super) struct Extended {
    states: Vec<State>,
    start: usize,
    utf8: bool,
    task: Option<Task>,
}

impl Extended {
    pub fn new(items: Vec<Item>, utf8: bool, task: Option<Task>) -> Self {
        let mut extended = Self { states: vec![State::Accept], start: ACCEPT, utf8, task };
        extended.start = extended.sequence(items, ACCEPT);
        extended
    }

    pub fn goes_on(&self) -> bool {
        self.task.as_ref().is_none_or(|task| task.check().is_ok())
    }

    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        let mut found = None;
        let mut run = Run {
            pattern: self,
            text,
            nested_ends: HashMap::new(),
            depth: 0,
            size: 0,
            lease: Lease::default(),
        };
        run.each_end(self.start, 0, &mut |end| {
            found = Some(end);
            extent == Extent::Longest
        });
        found
    }

    fn add(&mut self, state: State) -> usize {
        self.states.push(state);
        self.states.len() - 1
    }

    fn sequence(&mut self, items: Vec<Item>, next: usize) -> usize {
        items.into_iter().rfold(next, |next, item| self.item(item, next))
    }

    fn choices(&mut self, choices: Vec<Vec<Item>>, next: usize) -> usize {
        let starts = choices.into_iter().map(|choice| self.sequence(choice, next)).collect();
        self.add(State::Fork(starts))
    }

    fn item(&mut self, item: Item, mut next: usize) -> usize {
        match item {
            Item::Text(mut text) => {
                while let Some((character, length)) = Character::last(&text, self.utf8) {
                    next = self.add(State::Step(Single::Exactly(character), next));
                    text.truncate(text.len() - length);
                }
                next
            }
            Item::Single(single) => self.add(State::Step(single, next)),
            Item::Star => self.item(Item::Group(b'*', vec![vec![Item::Single(Single::Any)]]), next),
            Item::Group(b'@', choices) => self.choices(choices, next),
            Item::Group(b'?', choices) => {
                let once = self.choices(choices, next);
                self.add(State::Fork(vec![once, next]))
            }
            Item::Group(b'!', choices) => {
                let inner = self.choices(choices, ACCEPT);
                self.add(State::Not { inner, next })
            }
            Item::Group(operator, choices) => {
                let again = self.add(State::Accept);
                let once = self.choices(choices, again);
                self.states[again] = State::Fork(vec![once, next]);
                if operator == b'+' { once } else { again }
            }
        }
    }
}

struct Run<'a> {
    pattern: &'a Extended,
    text: &'a [u8],
    /// Results for negations inside negations, which would otherwise be worked out many times.
    nested_ends: HashMap<(usize, usize), Rc<[usize]>>,
    depth: usize,
    /// The bytes in `nested_ends`.
    size: usize,
    lease: Lease,
}

/// A negation that has been entered, at one offset or several.
struct OpenNegation {
    inner: usize,
    next: usize,
    /// The offsets at which every one of those entries has matched the negated pattern.
    barred: Vec<usize>,
}

impl Run<'_> {
    /// Reports each offset at which the automaton accepts, for as long as `report` returns true.
    fn each_end(&mut self, start: usize, mut at: usize, report: &mut dyn FnMut(usize) -> bool) {
        let states = &self.pattern.states;
        let mut visited_at = vec![usize::MAX; states.len()];
        let mut negations: Vec<OpenNegation> = Vec::new();
        let (mut current, mut following) = (vec![start], Vec::new());
        while (!current.is_empty() || !negations.is_empty()) && self.pattern.goes_on() {
            let character = Character::first(&self.text[at..], self.pattern.utf8);
            let passed = negations.iter().filter(|open| open.barred.binary_search(&at).is_err());
            current.extend(passed.map(|open| open.next));
            while let Some(index) = current.pop() {
                if std::mem::replace(&mut visited_at[index], at) == at {
                    continue;
                }
                match &states[index] {
                    State::Accept if report(at) => {}
                    State::Accept => return,
                    State::Step(single, next) => {
                        if character.is_some_and(|(character, _)| single.accepts(character)) {
                            following.push(*next);
                        }
                    }
                    State::Fork(targets) => current.extend(targets),
                    &State::Not { inner, next } => {
                        if self.enter_negation(&mut negations, inner, next, at) {
                            current.push(next);
                        }
                    }
                }
            }
            let Some((_, length)) = character else { return };
            at += length;
            std::mem::swap(&mut current, &mut following);
        }
    }

    /// Returns whether the negation lets the empty text through.
    fn enter_negation(
        &mut self,
        negations: &mut Vec<OpenNegation>,
        inner: usize,
        next: usize,
        at: usize,
    ) -> bool {
        let open = negations.iter_mut().find(|open| open.inner == inner);
        if open.as_ref().is_some_and(|open| open.barred.is_empty()) {
            return true;
        }
        let ends = self.ends(inner, at);
        match open {
            Some(open) => open.barred.retain(|end| ends.binary_search(end).is_ok()),
            None => negations.push(OpenNegation { inner, next, barred: ends.to_vec() }),
        }
        ends.first() != Some(&at)
    }

    fn ends(&mut self, start: usize, at: usize) -> Rc<[usize]> {
        if let Some(known) = self.nested_ends.get(&(start, at)) {
            return Rc::clone(known);
        }
        // Each level and each open negation may list every offset that is left.
        let listed = 3 * size_of::<usize>() * (self.text.len() - at) * (self.depth + 1);
        let fits = |task| self.lease.cover(self.size + listed, task).is_ok();
        if !self.pattern.goes_on() || !self.pattern.task.as_ref().is_none_or(fits) {
            return Rc::default();
        }
        let mut ends = Vec::new();
        self.depth += 1;
        self.each_end(start, at, &mut |end| {
            ends.push(end);
            true
        });
        self.depth -= 1;
        let ends: Rc<[usize]> = Rc::from(ends);
        if self.depth > 1 {
            self.size += 64 + size_of_val(&*ends);
            self.nested_ends.insert((start, at), Rc::clone(&ends));
        }
        ends
    }
}
