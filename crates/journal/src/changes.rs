//! Works out what a step changed, by comparing where each node of its tree was with where it is.

use belay_host::path;

use crate::store::record::{Content, Kind, State};
use crate::tree::{NodeId, Tree};
use crate::{ChangeKind, Changes};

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
}

/// A real path from the workspace, if it lies in it.
pub(crate) fn relative<'a>(workspace: &[u8], real: &'a [u8]) -> &'a [u8] {
    match path::beneath(workspace, real) {
        Some([]) => b".",
        inside => inside.unwrap_or(real),
    }
}
