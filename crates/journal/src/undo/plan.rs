//! Choosing which nodes of an entry to put back.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use crate::changes::relative;
use crate::error::{Error, Result, as_path};
use crate::history::{History, Listed};
use crate::store::record::{Content, Kind, Time, Zone};
use crate::store::shelf::Shelf;
use crate::tree::{NodeId, Tree, Unlisted};
use crate::{ChangeKind, Skipped};

/// What an undo of one entry is to do. Its tree starts as the entry left it, and is kept in step
/// with the disk as the plan is carried out.
pub(super) struct Plan {
    pub workspace: Vec<u8>,
    pub entry: u64,
    /// When the entry ended, in seconds since 1970.
    pub ended: Option<i64>,
    pub tree: Tree,
    pub shelf: Shelf,
    /// The nodes to put back.
    pub chosen: BTreeSet<NodeId>,
    /// The originals whose old content cannot be had.
    pub lost: HashSet<usize>,
    /// For an original, a name that still leads to it, or does again.
    pub survivors: HashMap<usize, NodeId>,
    /// The folders that get their old time back, because nobody else has changed them since.
    pub quiet_folders: Vec<NodeId>,
    /// Folders that the entry made, but that must stay because they hold newer files.
    pub staying: HashSet<NodeId>,
    /// Folders that the entry made, and that are removed whatever they now hold.
    pub doomed: HashSet<NodeId>,
    /// For an original, its old content with later edits merged in.
    pub merged: HashMap<usize, Vec<u8>>,
    /// Files whose content and time stay, because only later edits have changed them.
    pub edited: HashSet<NodeId>,
    pub merged_paths: Vec<PathBuf>,
    /// The times of the Python sources that are going to be replaced.
    pub python_times: Vec<Time>,
    /// A later step has built something, perhaps in the absence of a file that now comes back.
    pub is_built_upon: bool,
    /// It takes back an unfinished undo, so nothing is merged and no file gets a new time.
    pub is_rollback: bool,
    pub skipped: Vec<Skipped>,
    pub traces: OnceCell<Traces>,
    /// What was asked for, if it is not all that is left of the entry.
    part: Option<Vec<NodeId>>,
    is_empty: bool,
}

/// The new inodes and times that later undos have given to files, without changing their content.
#[derive(Default)]
pub(super) struct Traces {
    /// Old and new inode, oldest first.
    pub remade: Vec<(u64, u64)>,
    /// For a new time, the one that it stands for.
    pub retimed: HashMap<Time, Time>,
}

impl Plan {
    pub(super) fn whole(history: &History, listed: &Listed) -> Result<Self> {
        Self::new(history, listed, &|_, _| true, &BTreeSet::new())
    }

    /// Chooses the changes that are `wanted`, but for the nodes that are `restored` already.
    pub(super) fn new(
        history: &History,
        listed: &Listed,
        wanted: &dyn Fn(&Tree, NodeId) -> bool,
        restored: &BTreeSet<NodeId>,
    ) -> Result<Self> {
        let mut tree = listed.tree()?;
        let restored: BTreeSet<_> = restored.range(..tree.nodes.len()).copied().collect();
        let is_left = |node: &NodeId| tree.change(*node).is_some() && !restored.contains(node);
        let left: BTreeSet<_> = (0..tree.nodes.len()).filter(is_left).collect();
        let wanted: Vec<_> = left.iter().copied().filter(|&node| wanted(&tree, node)).collect();
        restored.iter().for_each(|&node| tree.put(node, None));
        restored.iter().for_each(|&node| tree.put(node, tree.nodes[node].origin.clone()));

        let chosen = with_dependencies(&tree, wanted, &left);
        let mut plan = Self {
            workspace: history.journal.workspace.clone(),
            entry: listed.entry.id,
            ended: listed.entry.end_time(),
            shelf: listed.entry.shelf(),
            part: (chosen != left).then(|| chosen.iter().copied().collect()),
            is_empty: chosen.is_empty(),
            tree,
            chosen,
            lost: HashSet::new(),
            survivors: HashMap::new(),
            quiet_folders: Vec::new(),
            staying: HashSet::new(),
            doomed: HashSet::new(),
            merged: HashMap::new(),
            edited: HashSet::new(),
            merged_paths: Vec::new(),
            python_times: Vec::new(),
            is_built_upon: false,
            is_rollback: false,
            skipped: Vec::new(),
            traces: OnceCell::new(),
        };
        if !plan.tree.is_whole {
            let reason = "the step's record is damaged, so some of its changes may remain";
            plan.skipped.push(Skipped { path: ".".into(), reason });
        }
        plan.leave_out_what_is_lost()?;
        plan.find_other_names(history)?;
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

    /// Reads an original's saved content through, and says what is wrong with it.
    pub(super) fn flaw(&self, number: usize) -> Result<Option<&'static str>> {
        let original = &self.tree.originals[number];
        if !original.content.is_saved() {
            return Ok(Some("its old content was not saved"));
        }
        match self.shelf.check(number, original) {
            Ok(()) => Ok(None),
            Err(Error::Dropped) => Ok(Some("its saved copy was dropped to keep within the budget")),
            Err(error) if error.shortage().is_some() => Err(error),
            Err(_) => Ok(Some("its saved copy is damaged")),
        }
    }

    fn leave_out_what_is_lost(&mut self) -> Result<()> {
        let mut lost_builds = BTreeSet::new();
        for node in self.chosen.clone() {
            let Some(number) = self.tree.nodes[node].original.filter(|_| self.needs_content(node))
            else {
                continue;
            };
            let original = &self.tree.originals[number];
            let is_in_file = matches!(original.content, Content::Prefix { .. })
                && self.tree.nodes[node].now.is_some();
            match self.flaw(number)?.filter(|_| !is_in_file) {
                None => continue,
                Some(_) if original.zone == Zone::Build => {
                    lost_builds.extend([self.top_of_build(node)])
                }
                Some(flaw) => self.skip(node, flaw),
            }
            self.give_up_content(node);
        }
        lost_builds.into_iter().for_each(|top| self.leave_out_build_output(top));
        Ok(())
    }

    /// Leaves a file as it is now, because its old content is lost. If another file has replaced
    /// it, that one stays.
    pub(super) fn give_up_content(&mut self, node: NodeId) {
        self.lost.extend(self.tree.nodes[node].original);
        if self.tree.change(node) != Some(ChangeKind::Renamed) {
            self.chosen.remove(&node);
            if let Some(replacement) = self.tree.replacement(node) {
                self.chosen.remove(&replacement);
            }
        }
    }

    /// The nearest folder above that is build output by its own name or tag.
    fn top_of_build(&self, node: NodeId) -> NodeId {
        let tree = &self.tree;
        let above =
            std::iter::successors(Some(node), |&it| Some(tree.nodes[it].origin.as_ref()?.parent));
        let mut above =
            above.take_while(|&it| tree.original(it).is_some_and(|it| it.zone == Zone::Build));
        above.find(|&it| tree.own_fold(it).is_some()).unwrap_or(node)
    }

    /// Leaves out a folder of build output whose saved files were dropped. If the step deleted it,
    /// none of it comes back, since a part would make a build tool believe that all is there.
    fn leave_out_build_output(&mut self, top: NodeId) {
        self.skip(top, "its old build output was dropped to keep within the budget");
        let tree = &self.tree;
        let is_gone_build = |node: NodeId| {
            tree.original(node).is_some_and(|it| it.zone == Zone::Build)
                && tree.change(node) == Some(ChangeKind::Deleted)
        };
        let is_emptied =
            tree.nodes[top].now.is_none() || tree.nodes[top].unlisted == Unlisted::Foreign;
        if !is_emptied {
            return;
        }
        // Children come first, so that a folder is left out only if nothing goes back into it.
        for node in tree.by_origin_from(top).into_iter().rev().filter(|&node| is_gone_build(node)) {
            if !tree.nodes[node].former.values().any(|child| self.chosen.contains(child)) {
                self.chosen.remove(&node);
                tree.replacement(node).into_iter().for_each(|new| _ = self.chosen.remove(&new));
            }
        }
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
