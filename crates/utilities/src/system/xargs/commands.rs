//! Building the command lines of `xargs` from its items.

use belay_gate::Task;
use bstr::ByteSlice;

use super::items::{Item, Items};
use crate::{Failure, Result};

/// What ends one command line, besides its size.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grouping<'a> {
    Unlimited,
    Items(usize),
    Lines(usize),
    /// One item, put in place of this text.
    Replacing(&'a [u8]),
}

pub(super) struct Commands<'a> {
    pub items: Items<'a>,
    pub initial: &'a [Vec<u8>],
    pub grouping: Grouping<'a>,
    pub most_bytes: usize,
    /// A group that does not fit is an error, rather than split.
    pub keeps_groups_whole: bool,
    /// The command is still to be run even if there is no item.
    pub owes_a_run: bool,
    /// What was read but did not go into the last command.
    pub held: Option<Result<Item>>,
}

pub(super) fn size_of_words(words: &[Vec<u8>]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}

impl Commands<'_> {
    pub(super) fn next(&mut self, task: &Task) -> Result<Option<Vec<Vec<u8>>>> {
        if let Grouping::Replacing(marker) = self.grouping {
            return self
                .items
                .next(task)?
                .map(|item| self.replaced(marker, &item.text))
                .transpose();
        }
        let mut words = self.initial.to_vec();
        let (mut bytes, mut lines) = (size_of_words(&words), 0);
        while let Some(read) = self.held.take().or_else(|| self.items.next(task).transpose()) {
            let item = match read {
                Ok(item) if bytes + item.text.len() < self.most_bytes => item,
                Ok(_) if self.keeps_groups_whole => return Err(too_long()),
                Err(failure) if words.len() == self.initial.len() => return Err(failure),
                later => {
                    self.held = Some(later);
                    break;
                }
            };
            bytes += item.text.len() + 1;
            lines += usize::from(item.ends_line);
            words.push(item.text);
            let count = words.len() - self.initial.len();
            if self.grouping == Grouping::Items(count) || self.grouping == Grouping::Lines(lines) {
                break;
            }
        }
        Ok((std::mem::take(&mut self.owes_a_run) || words.len() > self.initial.len())
            .then_some(words))
    }

    fn replaced(&self, marker: &[u8], item: &[u8]) -> Result<Vec<Vec<u8>>> {
        let uses: usize = self.initial[1..].iter().map(|word| word.find_iter(marker).count()).sum();
        if size_of_words(self.initial) + uses * item.len() > self.most_bytes + uses * marker.len() {
            return Err(too_long());
        }
        let arguments = self.initial[1..].iter().map(|word| word.replace(marker, item));
        Ok(std::iter::once(self.initial[0].clone()).chain(arguments).collect())
    }
}

fn too_long() -> Failure {
    Failure::fatal("argument list too long")
}
