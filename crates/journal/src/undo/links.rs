//! Finding the other names of a removed file, so that it comes back as the hard link that it was.

use std::collections::{HashMap, HashSet};

use super::plan::Plan;
use crate::Journal;
use crate::error::{Result, unless_short};
use crate::reach::Reach;
use crate::store::record::{Purpose, State};
use crate::tree::Known;

impl Plan {
    /// Nothing leads from an inode to its names, so the workspace is searched. That is rarely needed.
    pub(super) fn find_other_names(&mut self, journal: &Journal, entry: u64) -> Result<()> {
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
        let later = journal.entries_from(entry + 1)?;
        let undos = later.iter().filter(|listed| listed.header.purpose != Purpose::Run);
        for undo in undos {
            for (was, is) in unless_short(undo.entry.tree())?.into_iter().flat_map(|it| it.remade) {
                if let Some(originals) = by_inode.get(&was).cloned() {
                    by_inode.entry(is).or_default().extend(originals);
                }
            }
        }
        let (mut reach, mut pending) = (Reach::default(), vec![self.workspace.clone()]);
        while let Some(real) = pending.pop() {
            // What cannot be searched only costs the link: the content comes back from its copy.
            let Some(Some(present)) = unless_short(reach.look(&real))? else { continue };
            let names = unless_short(present.names())?.unwrap_or_default();
            pending.extend(names.iter().map(|name| belay_host::path::join(&real, name)));
            for &original in by_inode.get(&present.metadata.id.inode).into_iter().flatten() {
                self.adopt(original, &real, State::of(&present)?);
            }
        }
        Ok(())
    }

    /// Takes a file for another name of an original, if it is as the entry last saw that.
    fn adopt(&mut self, number: usize, real: &[u8], state: State) {
        let original = &self.tree.originals[number];
        let is_same = original.remains.as_ref().is_some_and(|last| {
            (&last.kind, last.size, last.modified) == (&state.kind, state.size, state.modified)
                && last.has_access_of(&state)
        });
        if !is_same || self.tree.known(real) != Known::Unrecorded {
            return;
        }
        let differs =
            (original.state.size, original.state.modified) != (state.size, state.modified);
        let Some(node) = self.tree.reach(real) else { return };
        self.tree.originals[number].is_rewritten |= differs;
        (self.tree.nodes[node].original, self.tree.nodes[node].after) = (Some(number), Some(state));
        if self.tree.change(node).is_some() {
            self.chosen.insert(node);
        }
    }
}
