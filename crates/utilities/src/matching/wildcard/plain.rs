//! Patterns without groups: fixed-length runs between stars, each placed once, so nothing backtracks.

use std::ops::Range;

use belay_gate::Task;
use bstr::ByteSlice;

use super::parse::Item;
use super::{Extent, boundaries, boundaries_backwards};
use crate::matching::character::Character;

#[derive(Clone, Debug)]
pub(super) struct Plain {
    items: Vec<Item>,
    /// The indices of the first and the last star.
    stars: Option<(usize, usize)>,
    utf8: bool,
    task: Option<Task>,
}

fn is_star(item: &Item) -> bool {
    matches!(item, Item::Star)
}

impl Plain {
    pub fn new(items: Vec<Item>, utf8: bool, task: Option<Task>) -> Self {
        let stars = items.iter().position(is_star).zip(items.iter().rposition(is_star));
        Self { items, stars, utf8, task }
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        let Some((first, last)) = self.stars else {
            return self.at_start(&self.items, text) == Some(text.len());
        };
        self.through_middle(text, first, last)
            .is_some_and(|at| self.at_end(&self.items[last + 1..], &text[at..]).is_some())
    }

    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        let Some((first, last)) = self.stars else { return self.at_start(&self.items, text) };
        let at = self.through_middle(text, first, last)?;
        let tail = &self.items[last + 1..];
        let found = match extent {
            Extent::Shortest => self.leftmost(tail, &text[at..]),
            Extent::Longest => self.rightmost(tail, &text[at..]),
        };
        Some(at + found?.end)
    }

    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        let Some((first, last)) = self.stars else { return self.at_end(&self.items, text) };
        let mut at = self.at_end(&self.items[last + 1..], text)?;
        for run in self.items[first..last].rsplit(is_star) {
            at = self.rightmost(run, &text[..at])?.start;
        }
        let found = match extent {
            Extent::Shortest => self.rightmost(&self.items[..first], &text[..at]),
            Extent::Longest => self.leftmost(&self.items[..first], &text[..at]),
        };
        Some(found?.start)
    }

    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let Some((first, _)) = self.stars else { return self.leftmost(&self.items, text) };
        // If the rest does not fit after the first place for the head, it fits after no later one.
        let start = self.leftmost(&self.items[..first], text)?.start;
        Some(start..start + self.prefix(&text[start..], Extent::Longest)?)
    }

    /// The earliest offset by which everything before the last star has matched.
    fn through_middle(&self, text: &[u8], first: usize, last: usize) -> Option<usize> {
        let mut at = self.at_start(&self.items[..first], text)?;
        for run in self.items[first..last].split(is_star) {
            at += self.leftmost(run, &text[at..])?.end;
        }
        Some(at)
    }

    /// Where `run` ends when it starts `text`.
    fn at_start(&self, run: &[Item], text: &[u8]) -> Option<usize> {
        run.iter().try_fold(0, |at, item| match item {
            Item::Text(wanted) => text[at..].starts_with(wanted).then(|| at + wanted.len()),
            Item::Single(single) => {
                let (character, length) = Character::first(&text[at..], self.utf8)?;
                single.accepts(character).then_some(at + length)
            }
            Item::Star | Item::Group(..) => None,
        })
    }

    /// Where `run` starts when it ends `text`.
    fn at_end(&self, run: &[Item], text: &[u8]) -> Option<usize> {
        run.iter().try_rfold(text.len(), |at, item| match item {
            Item::Text(wanted) => text[..at].strip_suffix(wanted.as_slice()).map(<[u8]>::len),
            Item::Single(single) => {
                let (character, length) = Character::last(&text[..at], self.utf8)?;
                single.accepts(character).then_some(at - length)
            }
            Item::Star | Item::Group(..) => None,
        })
    }

    fn until_stopped(&self, offsets: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        let goes_on = || self.task.as_ref().is_none_or(|task| task.check().is_ok());
        let counted = (1usize..).zip(offsets);
        counted.take_while(move |(count, _)| count % 64 != 0 || goes_on()).map(|(_, offset)| offset)
    }

    fn leftmost(&self, run: &[Item], text: &[u8]) -> Option<Range<usize>> {
        if let [Item::Text(wanted)] = run {
            return text.find(wanted).map(|start| start..start + wanted.len());
        }
        self.until_stopped(boundaries(text, self.utf8))
            .find_map(|start| Some(start..start + self.at_start(run, &text[start..])?))
    }

    fn rightmost(&self, run: &[Item], text: &[u8]) -> Option<Range<usize>> {
        if let [Item::Text(wanted)] = run {
            return text.rfind(wanted).map(|start| start..start + wanted.len());
        }
        self.until_stopped(boundaries_backwards(text, self.utf8))
            .find_map(|end| Some(self.at_end(run, &text[..end])?..end))
    }
}
