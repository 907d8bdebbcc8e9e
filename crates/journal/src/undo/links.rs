//! Recognising a file that is no longer where or quite as an entry left it.
//!
//! A removed file may have other names, and comes back as the hard link that it was. And a later
//! undo may have given a file another inode or a new time, though its content is the same.

use std::collections::{HashMap, HashSet};

use super::plan::{Plan, Traces};
use crate::error::{Result, unless_short};
use crate::history::History;
use crate::reach::Reach;
use crate::store::record::{State, Time};
use crate::tree::Known;

impl Plan {
    fn traces(&self, history: &History) -> Result<&Traces> {
        if let Some(traces) = self.traces.get() {
            return Ok(traces);
        }
        let mut traces = Traces::default();
        for undo in history.reversals_from(self.entry + 1)?.into_iter().rev() {
            let tree = undo.entry.tree()?;
            traces.remade.extend(tree.remade);
            traces.retimed.extend(tree.retimed.into_iter().map(|(was, is)| (is, was)));
        }
        Ok(self.traces.get_or_init(|| traces))
    }

    /// Whether a file's `time` is `expected`, or was given to it by undos in the place of that.
    pub(super) fn is_time(&self, history: &History, time: Time, expected: Time) -> Result<bool> {
        if time == expected {
            return Ok(true);
        }
        let retimed = &self.traces(history)?.retimed;
        let earlier = std::iter::successors(Some(time), |time| retimed.get(time).copied());
        Ok(earlier.take(retimed.len() + 1).any(|time| time == expected))
    }

    /// Finds the hard links that still lead to files which the entry removed, so that those come
    /// back as links and not as copies. An inode cannot be asked for its names, so the whole
    /// workspace is searched, which is rarely needed.
    pub(super) fn find_other_names(&mut self, history: &History) -> Result<()> {
        let tree = &self.tree;
        let old_names =
            tree.nodes.iter().filter(|node| node.origin.is_some() && node.now.is_some());
        let still_named: HashSet<_> = old_names.filter_map(|node| node.original).collect();
        let originals = self
            .chosen
            .iter()
            .filter(|&&node| !tree.is_new(node))
            .filter_map(|&node| tree.nodes[node].original);
        let sought = originals.filter(|it| !still_named.contains(it));
        let mut by_inode = HashMap::<u64, HashSet<usize>>::new();
        for original in sought {
            if let Some(remains) = &tree.originals[original].remains {
                by_inode.entry(remains.inode).or_default().insert(original);
            }
        }
        if by_inode.is_empty() {
            return Ok(());
        }
        // An undo may since have made the other name anew, with another inode.
        for (was, is) in &self.traces(history)?.remade {
            if let Some(originals) = by_inode.get(was).cloned() {
                by_inode.entry(*is).or_default().extend(originals);
            }
        }
        let (mut reach, mut pending) = (Reach::default(), vec![self.workspace.clone()]);
        while let Some(real) = pending.pop() {
            // If a folder cannot be searched, the file comes back as a copy, and nothing is lost.
            let Some(Some(present)) = unless_short(reach.look(&real))? else { continue };
            let names = unless_short(present.names())?.unwrap_or_default();
            pending.extend(names.iter().map(|name| belay_host::path::join(&real, name)));
            for &original in by_inode.get(&present.metadata.id.inode).into_iter().flatten() {
                self.adopt(history, original, &real, State::of(&present)?)?;
            }
        }
        Ok(())
    }

    /// Accepts the file at `real` as another name of an original, if it is as the entry last saw
    /// that.
    fn adopt(
        &mut self,
        history: &History,
        number: usize,
        real: &[u8],
        mut state: State,
    ) -> Result<()> {
        let original = &self.tree.originals[number];
        let is_alike = |last: &&State| {
            (&last.kind, last.size) == (&state.kind, state.size) && last.has_access_of(&state)
        };
        let Some(last) = original.remains.as_ref().filter(is_alike) else { return Ok(()) };
        if !self.is_time(history, state.modified, last.modified)?
            || self.tree.known(real) != Known::Unrecorded
        {
            return Ok(());
        }
        state.modified = last.modified;
        let differs =
            (original.state.size, original.state.modified) != (state.size, state.modified);
        let Some(node) = self.tree.reach(real) else { return Ok(()) };
        self.tree.originals[number].is_rewritten |= differs;
        (self.tree.nodes[node].original, self.tree.nodes[node].after) = (Some(number), Some(state));
        if self.tree.change(node).is_some() {
            self.chosen.insert(node);
        }
        Ok(())
    }
}
