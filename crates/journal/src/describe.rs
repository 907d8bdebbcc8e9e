//! A step's changes as the user is shown them: by path, and with tools' folders folded.

use std::collections::{BTreeSet, HashSet};

use crate::changes::{Pair, relative};
use crate::error::as_path;
use crate::fold::Folds;
use crate::store::record::State;
use crate::tree::Tree;
use crate::{ChangeKind, FileChange};

impl Tree {
    /// The paths for a step's line in the log: its own files before those of tools.
    pub(crate) fn first_files(&self, workspace: &[u8], folds: &Folds) -> Vec<Vec<u8>> {
        const NAMED: usize = 3;
        const MAX_LENGTH: usize = 300;
        let mut first = BTreeSet::new();
        let mut tops = HashSet::new();
        for pair in self.pairs() {
            let top = folds.of_pair(self, pair).map(|(top, _)| top);
            let Some(node) = top.or(pair.new).or(pair.old) else { continue };
            let spot = self.nodes[node].now.as_ref().or(self.nodes[node].origin.as_ref());
            // A folder that was created or deleted is named once, and not each file in it.
            let is_covered = spot.is_some_and(|spot| {
                matches!(self.change(spot.parent), Some(ChangeKind::Created | ChangeKind::Deleted))
            });
            if is_covered || top.is_some_and(|top| !tops.insert(top)) {
                continue;
            }
            let Some(real) = self.path_now(node).or_else(|| self.path_before(node)) else {
                continue;
            };
            let state = self.nodes[node].after.as_ref().or(self.before(node));
            let slash: &[u8] = if state.is_none_or(State::is_folder) { b"/" } else { b"" };
            if real.len() <= workspace.len() + MAX_LENGTH {
                first.insert((top.is_some(), [relative(workspace, &real), slash].concat()));
            }
            if first.len() > NAMED {
                first.pop_last();
            }
        }
        first.into_iter().map(|(_, path)| path).collect()
    }

    /// The changes, in the order of their paths.
    pub(crate) fn describe(&self, workspace: &[u8]) -> Vec<(Pair, FileChange)> {
        let shown = |real: Vec<u8>| as_path(relative(workspace, &real)).to_owned();
        let folds = self.folds(workspace);
        let describe = |pair: Pair| {
            let old = pair.old.and_then(|node| self.path_before(node)).map(shown);
            let new = pair.new.and_then(|node| self.path_now(node)).map(shown);
            let after = pair.new.and_then(|node| self.nodes[node].after.as_ref());
            let state = after.or_else(|| self.before(pair.old?))?;
            let path = new.or_else(|| old.clone())?;
            let from = old.filter(|old| *old != path);
            let top = folds.of_pair(self, pair).map(|(top, _)| top);
            let group =
                top.and_then(|it| self.path_now(it).or_else(|| self.path_before(it))).map(shown);
            let is_folder = state.is_folder();
            Some((pair, FileChange { kind: pair.kind, path, from, is_folder, group }))
        };
        let mut changes: Vec<_> = self.pairs().filter_map(describe).collect();
        changes.sort_by(|(_, first), (_, second)| first.path.cmp(&second.path));
        changes
    }
}
