//! Comparing a plan with the disk, before anything is changed.

use std::collections::{BTreeMap, HashSet};

use belay_host::path;

use super::plan::Plan;
use crate::Conflict;
use crate::error::{Result, unless_short};
use crate::reach::{Present, Reach};
use crate::store::record::{Content, State};
use crate::tree::{NodeId, ROOT, Spot};

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Changed,
    /// Another file, or another kind of thing, has its name.
    Replaced,
    Deleted,
    /// The part that was there before the step appended to it is not what it was.
    StartChanged,
    Blocked,
    Homeless,
}

impl Trouble {
    fn reason(self) -> &'static str {
        match self {
            Self::Changed | Self::Replaced => "it has been changed since",
            Self::Deleted => "it has been deleted or moved since",
            Self::StartChanged => "it was appended to, and its older part has been changed since",
            Self::Blocked => "something new is in its place",
            Self::Homeless => "its folder has been deleted, moved or replaced since",
        }
    }
}

pub(super) struct Checker<'a> {
    plan: &'a mut Plan,
    reach: Reach,
    troubles: BTreeMap<NodeId, Trouble>,
    /// New folders that hold something which is to stay.
    in_use: HashSet<NodeId>,
}

impl<'a> Checker<'a> {
    pub(super) fn run(plan: &'a mut Plan) -> Result<Self> {
        plan.survivors.clear();
        plan.quiet_folders.clear();
        let mut checker = Self {
            plan,
            reach: Reach::default(),
            troubles: BTreeMap::new(),
            in_use: HashSet::new(),
        };
        // Children first, so that a folder knows whether it can be emptied.
        for node in checker.plan.tree.beneath(ROOT).into_iter().rev() {
            checker.check_as_left(node)?;
        }
        for node in checker.plan.tree.by_origin() {
            checker.check_way_back(node)?;
        }
        Ok(checker)
    }

    pub(super) fn conflicts(&self) -> Vec<Conflict> {
        let tree = &self.plan.tree;
        let conflicts = self.troubles.iter().map(|(&node, &trouble)| {
            let real = match trouble {
                Trouble::Blocked | Trouble::Homeless => tree.path_before(node),
                _ => tree.path_now(node),
            };
            Conflict { path: self.plan.shown(real), reason: trouble.reason() }
        });
        let mut conflicts: Vec<_> = conflicts.collect();
        conflicts.sort_by(|first, second| first.path.cmp(&second.path));
        conflicts.dedup_by(|first, second| first.path == second.path);
        conflicts
    }

    /// Tells whether there were any. Leaving them out may put them in the way of others.
    pub(super) fn leave_conflicts_out(self) -> bool {
        self.plan.chosen.retain(|node| !self.troubles.contains_key(node));
        !self.troubles.is_empty()
    }

    /// Makes the plan fit the disk as it is. What is in the way is removed when it is met.
    pub(super) fn override_conflicts(self) {
        let plan = self.plan;
        for (node, trouble) in self.troubles {
            let original = plan.tree.nodes[node].original.filter(|_| !plan.tree.is_new(node));
            match (trouble, original) {
                (Trouble::StartChanged, _) => {
                    plan.skip(node, "its older part has been changed, and was not copied");
                    plan.give_up_content(node);
                }
                (Trouble::Deleted | Trouble::Replaced, Some(original)) => {
                    let is_changed = plan.tree.originals[original].is_rewritten;
                    plan.tree.remove(node);
                    if plan.needs_content(node) && !plan.is_stored(original) {
                        plan.skip(
                            node,
                            if is_changed {
                                "its old content was not copied"
                            } else {
                                "it is no longer there"
                            },
                        );
                        plan.chosen.remove(&node);
                    }
                }
                _ => {}
            }
        }
    }

    /// Is the node still as the entry left it?
    fn check_as_left(&mut self, node: NodeId) -> Result<()> {
        let tree = &self.plan.tree;
        let (is_chosen, is_new) = (self.plan.chosen.contains(&node), tree.is_new(node));
        let (Some(real), true) = (tree.path_now(node), is_chosen || tree.before(node).is_some())
        else {
            return Ok(());
        };
        let present = match self.reach.look(&real) {
            looked if is_chosen => looked?,
            looked => unless_short(looked)?.flatten(),
        };
        let trouble = match &present {
            None if is_new => {
                // Someone has done this part already.
                self.plan.tree.remove(node);
                return Ok(());
            }
            None => Some(Trouble::Deleted),
            Some(present) => self.compare(node, present)?,
        };
        match (trouble, present) {
            (Some(trouble), _) if is_chosen => drop(self.troubles.insert(node, trouble)),
            (None, Some(present)) if is_new => self.note_if_in_use(node, &present)?,
            (None, Some(present)) if present.metadata.is_file() => {
                self.plan
                    .survivors
                    .extend(self.plan.tree.nodes[node].original.map(|it| (it, node)));
            }
            _ => {}
        }
        Ok(())
    }

    fn compare(&mut self, node: NodeId, present: &Present) -> Result<Option<Trouble>> {
        let (tree, state) = (&self.plan.tree, State::of(present)?);
        let (before, after) = (tree.before(node), tree.nodes[node].after.as_ref());
        if state.is_folder() && before.is_some_and(State::is_folder) {
            let is_quiet =
                [before, after].into_iter().flatten().any(|it| it.modified == state.modified);
            if is_quiet && (self.plan.is_whole() || self.plan.chosen.contains(&node)) {
                self.plan.quiet_folders.push(node);
            }
        }
        let Some(after) = after else { return Ok(Some(Trouble::Changed)) };
        if std::mem::discriminant(&state.kind) != std::mem::discriminant(&after.kind) {
            return Ok(Some(Trouble::Replaced));
        }
        if state.is_folder() {
            let is_at_stake = before.is_some_and(|before| !before.has_access_of(after));
            return Ok((is_at_stake && state.mode != after.mode).then_some(Trouble::Changed));
        }
        let has_digest = |length: u64, digest: Option<u64>| match digest {
            Some(digest) if state.size >= length => {
                present.digest(length).map(|found| found.is_none_or(|found| found == digest))
            }
            _ => Ok(state.size >= length),
        };
        if let Some(original) = tree.original(node).filter(|_| self.plan.needs_content(node))
            && let Content::Prefix { digest } = original.content
            && !has_digest(original.state.size, digest)?
        {
            return Ok(Some(Trouble::StartChanged));
        }
        // Neither the inode nor its change time is compared, because undo and redo cannot restore them.
        let is_same = (&state.kind, state.size, state.modified, state.mode)
            == (&after.kind, after.size, after.modified, after.mode)
            && !after.is_foreign
            && has_digest(after.size, after.digest)?;
        // Writing into some other file could change it under its other names too.
        let is_stored = tree.original(node).is_some_and(|it| it.content == Content::Stored);
        let is_another = state.kind != after.kind || (state.inode != after.inode && is_stored);
        Ok((!is_same).then_some(if is_another { Trouble::Replaced } else { Trouble::Changed }))
    }

    fn note_if_in_use(&mut self, node: NodeId, present: &Present) -> Result<()> {
        let children = &self.plan.tree.nodes[node].children;
        let leaves =
            |child: &NodeId| self.plan.chosen.contains(child) && !self.in_use.contains(child);
        if !present.names()?.iter().all(|name| children.get(name).is_some_and(leaves)) {
            self.in_use.insert(node);
        }
        Ok(())
    }

    /// Is there a folder for the node to go back to, and is its name free?
    fn check_way_back(&mut self, node: NodeId) -> Result<()> {
        let (tree, chosen) = (&self.plan.tree, &self.plan.chosen);
        let is_away = chosen.contains(&node) && tree.nodes[node].now != tree.nodes[node].origin;
        let Some(origin) = tree.nodes[node].origin.clone().filter(|_| is_away) else {
            return Ok(());
        };
        let trouble = match tree.path_now(origin.parent) {
            None if chosen.contains(&origin.parent) => None,
            None => Some(Trouble::Homeless),
            Some(folder) if self.reach.folder(&folder)?.is_none() => Some(Trouble::Homeless),
            Some(folder) => self.check_name(node, origin, &folder)?,
        };
        if let Some(trouble) = trouble {
            self.troubles.entry(node).or_insert(trouble);
        }
        Ok(())
    }

    fn check_name(&mut self, node: NodeId, origin: Spot, folder: &[u8]) -> Result<Option<Trouble>> {
        let tree = &mut self.plan.tree;
        let Some(present) = self.reach.look(&path::join(folder, &origin.name))? else {
            return Ok(None);
        };
        if let Some(occupant) = tree.occupant(&origin) {
            let leaves = self.plan.chosen.contains(&occupant) && !self.in_use.contains(&occupant);
            return Ok((!leaves).then_some(Trouble::Blocked));
        }
        let is_removed_folder =
            tree.nodes[node].now.is_none() && tree.before(node).is_some_and(State::is_folder);
        if is_removed_folder && present.metadata.is_folder() {
            // Someone has made the folder again, so it is used as it is.
            tree.put(node, Some(origin));
            self.plan.chosen.remove(&node);
            return Ok(None);
        }
        Ok(Some(Trouble::Blocked))
    }
}
