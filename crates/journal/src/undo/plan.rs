//! Choosing which nodes of an entry to put back.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use belay_host::path;

use crate::changes::relative;
use crate::error::{Result, as_path};
use crate::history::Listed;
use crate::store::entry::Shelf;
use crate::store::record::{Content, Kind, Zone};
use crate::tree::{NodeId, Tree};
use crate::{ChangeKind, Journal, Skipped};

/// The tree starts as the entry left it, and is kept in step with the disk as the plan is carried out.
pub(super) struct Plan {
    pub workspace: Vec<u8>,
    pub tree: Tree,
    pub shelf: Shelf,
    pub chosen: BTreeSet<NodeId>,
    /// The originals whose old content cannot be had.
    pub lost: HashSet<usize>,
    /// For an original, a name that still leads to it, or does again.
    pub survivors: HashMap<usize, NodeId>,
    /// The folders that get their old time back, because nobody else has moved it.
    pub quiet_folders: Vec<NodeId>,
    pub skipped: Vec<Skipped>,
    /// What was asked for, if it is not all that is left of the entry.
    part: Option<Vec<NodeId>>,
    is_empty: bool,
}

impl Plan {
    /// With no `paths`, everything is chosen but the nodes that are `restored` already.
    pub(super) fn new(
        journal: &Journal,
        listed: &Listed,
        paths: &[Vec<u8>],
        restored: &[NodeId],
    ) -> Result<Self> {
        let mut tree = listed.entry.tree()?;
        let restored: BTreeSet<_> =
            restored.iter().copied().filter(|&node| node < tree.nodes.len()).collect();
        let is_left = |node: &NodeId| tree.change(*node).is_some() && !restored.contains(node);
        let left: BTreeSet<_> = (0..tree.nodes.len()).filter(is_left).collect();
        let is_wanted = |node: &NodeId| {
            let places = || [tree.path_before(*node), tree.path_now(*node)].into_iter().flatten();
            paths.is_empty()
                || places().any(|real| paths.iter().any(|top| path::beneath(top, &real).is_some()))
        };
        let wanted: Vec<_> = left.iter().copied().filter(is_wanted).collect();
        restored.iter().for_each(|&node| tree.put(node, None));
        restored.iter().for_each(|&node| tree.put(node, tree.nodes[node].origin.clone()));

        let chosen = with_dependencies(&tree, wanted, &left);
        let mut plan = Self {
            workspace: journal.workspace.clone(),
            shelf: listed.entry.shelf(),
            part: (chosen != left).then(|| chosen.iter().copied().collect()),
            is_empty: chosen.is_empty(),
            tree,
            chosen,
            lost: HashSet::new(),
            survivors: HashMap::new(),
            quiet_folders: Vec::new(),
            skipped: Vec::new(),
        };
        plan.leave_out_what_is_lost();
        plan.find_other_names(journal, listed.entry.id)?;
        Ok(plan)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub(super) fn is_whole(&self) -> bool {
        self.part.is_none()
    }

    pub(super) fn part(&self) -> Option<Vec<NodeId>> {
        self.part.clone()
    }

    /// Whether putting a node back takes the old content of a regular file.
    pub(super) fn needs_content(&self, node: NodeId) -> bool {
        let is_file = self.tree.before(node).is_some_and(|state| state.kind == Kind::File);
        let is_rewritten = self.tree.original(node).is_some_and(|original| original.is_rewritten);
        is_file && (is_rewritten || self.tree.nodes[node].now.is_none())
    }

    /// Whether the store holds the whole of an original. A power cut can leave a copy short.
    pub(super) fn is_stored(&self, number: usize) -> bool {
        let original = &self.tree.originals[number];
        original.content == Content::Stored
            && self
                .shelf
                .size(number, original.zone)
                .is_some_and(|size| size >= original.state.size)
    }

    fn leave_out_what_is_lost(&mut self) {
        let mut has_lost_build = false;
        for node in self.chosen.clone() {
            let Some(number) = self.tree.nodes[node].original.filter(|_| self.needs_content(node))
            else {
                continue;
            };
            let original = &self.tree.originals[number];
            let is_in_file = matches!(original.content, Content::Prefix { .. })
                && self.tree.nodes[node].now.is_some();
            match original.content {
                _ if is_in_file || self.is_stored(number) => continue,
                _ if original.zone == Zone::Build => has_lost_build = true,
                Content::Stored => self.skip(node, "its saved copy is damaged"),
                _ => self.skip(node, "its old content was not saved"),
            }
            self.give_up_content(node);
        }
        if has_lost_build {
            self.leave_out_build_output();
        }
    }

    /// What has replaced the file stays, and so does a file that was overwritten.
    pub(super) fn give_up_content(&mut self, node: NodeId) {
        self.lost.extend(self.tree.nodes[node].original);
        if self.tree.change(node) != Some(ChangeKind::Renamed) {
            self.chosen.remove(&node);
            if let Some(replacement) = self.tree.replacement(node) {
                self.chosen.remove(&replacement);
            }
        }
    }

    /// Empty folders and stray links would only make a tool believe that its build is there.
    fn leave_out_build_output(&mut self) {
        let tree = &self.tree;
        let is_build = |node: NodeId| tree.original(node).is_some_and(|it| it.zone == Zone::Build);
        let is_gone_build =
            |node: NodeId| is_build(node) && tree.change(node) == Some(ChangeKind::Deleted);
        let replacements = self
            .chosen
            .iter()
            .filter(|&&node| is_gone_build(node))
            .filter_map(|&node| tree.replacement(node));
        let replacements: HashSet<_> = replacements.collect();
        let mut kept: BTreeSet<_> = self.chosen.clone();
        kept.retain(|node| !is_gone_build(*node) && !replacements.contains(node));
        for node in kept.clone() {
            let above = std::iter::successors(Some(node), |&it| {
                Some(tree.nodes[it].origin.as_ref()?.parent)
            });
            kept.extend(above.filter(|it| self.chosen.contains(it)));
        }
        let is_top = |node: &NodeId| {
            is_build(*node)
                && tree.nodes[*node].origin.as_ref().is_some_and(|spot| !is_build(spot.parent))
        };
        let tops: Vec<_> = (0..tree.nodes.len()).filter(is_top).collect();
        self.chosen = kept;
        tops.into_iter().for_each(|top| {
            self.skip(top, "its old build output was dropped to keep within the budget")
        });
    }

    pub(super) fn skip(&mut self, node: NodeId, reason: &'static str) {
        let path = self.shown(self.tree.path_before(node).or_else(|| self.tree.path_now(node)));
        self.skipped.push(Skipped { path, reason });
    }

    pub(super) fn shown(&self, real: Option<Vec<u8>>) -> PathBuf {
        as_path(relative(&self.workspace, &real.unwrap_or_default())).to_owned()
    }
}

/// Adds the changes, of those that are `left`, without which the `wanted` ones cannot be put back.
fn with_dependencies(
    tree: &Tree,
    wanted: Vec<NodeId>,
    left: &BTreeSet<NodeId>,
) -> BTreeSet<NodeId> {
    if wanted.len() == left.len() {
        return left.clone();
    }
    let mut names = HashMap::<usize, Vec<NodeId>>::new();
    for &node in left.iter().filter(|&&node| !tree.is_new(node)) {
        tree.nodes[node]
            .original
            .into_iter()
            .for_each(|it| names.entry(it).or_default().push(node));
    }
    let (mut chosen, mut pending) = (BTreeSet::new(), wanted);
    while let Some(id) = pending.pop() {
        if !left.contains(&id) || !chosen.insert(id) {
            continue;
        }
        let node = &tree.nodes[id];
        let Some(origin) = &node.origin else {
            // A new folder must be emptied before it can go.
            pending.extend(node.children.values());
            continue;
        };
        pending.extend(tree.occupant(origin));
        pending.extend(node.original.and_then(|it| names.get(&it)).into_iter().flatten());
        let above = std::iter::successors(Some(origin.parent), |&it| {
            Some(tree.nodes[it].origin.as_ref()?.parent)
        });
        pending.extend(above.filter(|&it| tree.nodes[it].now != tree.nodes[it].origin));
    }
    chosen
}
