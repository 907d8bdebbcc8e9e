//! Works out what a step changed, by comparing where each node of its tree was with where it is.

use std::collections::{BTreeSet, HashSet};

use belay_host::path;

use crate::error::as_path;
use crate::fold::Folds;
use crate::store::record::{Content, Kind, State};
use crate::tree::{NodeId, Tree};
use crate::{ChangeKind, Changes, FileChange};

/// One change as the user sees it. A file that was replaced is two nodes.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub kind: ChangeKind,
    pub old: Option<NodeId>,
    pub new: Option<NodeId>,
}

impl Tree {
    pub(crate) fn change(&self, id: NodeId) -> Option<ChangeKind> {
        let node = &self.nodes[id];
        if self.is_new(id) {
            return node.now.is_some().then_some(ChangeKind::Created);
        }
        let original = self.original(id)?;
        let before = &original.state;
        if node.now != node.origin {
            let is_unsaved = before.kind == Kind::File && original.content == Content::Untouched;
            return match node.now {
                Some(_) => Some(ChangeKind::Renamed),
                // belay saves every file before it removes it. This one was not saved, so another
                // process removed it.
                None if is_unsaved => None,
                None => Some(ChangeKind::Deleted),
            };
        }
        let after = node.after.as_ref()?;
        // A folder's time changes whenever an entry is added or removed. That counts only if the
        // step set the time itself.
        let is_retimed =
            after.modified != before.modified && (original.is_touched || !before.is_folder());
        (original.is_rewritten || is_retimed || !after.has_access_of(before))
            .then_some(ChangeKind::Modified)
    }

    /// The state of a node before the entry, unless the entry made it.
    pub(crate) fn before(&self, node: NodeId) -> Option<&State> {
        self.original(node).filter(|_| !self.is_new(node)).map(|original| &original.state)
    }

    /// The new file that has taken the place of one that was removed.
    pub(crate) fn replacement(&self, old: NodeId) -> Option<NodeId> {
        let new = self.occupant(self.nodes[old].origin.as_ref()?)?;
        let is_plain = |state: Option<&State>| state.is_some_and(|state| !state.is_folder());
        let is_replaced = self.change(old) == Some(ChangeKind::Deleted) && self.is_new(new);
        (is_replaced && is_plain(self.before(old)) && is_plain(self.nodes[new].after.as_ref()))
            .then_some(new)
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = Pair> {
        (0..self.nodes.len()).filter_map(|node| {
            let kind = self.change(node)?;
            let (old, new) = match kind {
                ChangeKind::Created => {
                    let former = self.former_occupant(self.nodes[node].now.as_ref()?);
                    if former.and_then(|old| self.replacement(old)).is_some() {
                        return None;
                    }
                    (None, Some(node))
                }
                ChangeKind::Deleted => (Some(node), self.replacement(node)),
                ChangeKind::Modified | ChangeKind::Renamed => (Some(node), Some(node)),
            };
            let is_replaced = kind == ChangeKind::Deleted && new.is_some();
            Some(Pair { kind: if is_replaced { ChangeKind::Modified } else { kind }, old, new })
        })
    }

    pub(crate) fn count(&self) -> Changes {
        self.pairs().map(|pair| pair.kind).collect()
    }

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

/// A real path from the workspace, if it lies in it.
pub(crate) fn relative<'a>(workspace: &[u8], real: &'a [u8]) -> &'a [u8] {
    match path::beneath(workspace, real) {
        Some([]) => b".",
        inside => inside.unwrap_or(real),
    }
}
