//! Compares a plan with the disk, before anything is changed.
//!
//! Whatever has changed since the step must be found here, since restoring over it would lose it.
//! It is merged, or else reported as a conflict.

use std::collections::{BTreeMap, HashSet};

use belay_host::{path, storage};

use super::plan::Plan;
use super::view::{Layer, Seen, View};
use crate::Conflict;
use crate::content::SAMPLE;
use crate::error::{Result, unless_short};
use crate::fold::Fold;
use crate::history::History;
use crate::store::record::{Content, Kind, State};
use crate::tree::{NodeId, ROOT, Spot};

/// Why a node cannot simply be put back.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trouble {
    Changed,
    /// Another file, or another kind of thing, has its name.
    Replaced,
    Deleted,
    /// The part that was there before the step appended to it is not what it was.
    StartChanged,
    /// Something else is at the place that it is to go back to.
    Blocked,
    /// The folder that it is to go back to has gone.
    Homeless,
    RepositoryInUse,
    CheckedOut,
}

impl Trouble {
    fn reason(self) -> &'static str {
        match self {
            Self::Changed | Self::Replaced => "it has been changed since",
            Self::Deleted => "it has been deleted or moved since",
            Self::StartChanged => "it was appended to, and its older part has been changed since",
            Self::Blocked => "something new is in its place",
            Self::Homeless => "its folder has been deleted, moved or replaced since",
            Self::RepositoryInUse => "the repository has been worked in since",
            Self::CheckedOut => "this branch has been checked out since",
        }
    }
}

pub(super) struct Checker<'a> {
    pub(super) plan: &'a mut Plan,
    history: &'a History<'a>,
    pub(super) view: View<'a>,
    pub(super) troubles: BTreeMap<NodeId, Trouble>,
    pub(super) git_objects: HashSet<NodeId>,
}

impl<'a> Checker<'a> {
    pub(super) fn run(
        plan: &'a mut Plan,
        history: &'a History<'a>,
        layers: &'a [Layer],
    ) -> Result<Self> {
        plan.survivors.clear();
        plan.quiet_folders.clear();
        plan.staying.clear();
        let mut checker = Self {
            plan,
            history,
            view: View::new(layers),
            troubles: BTreeMap::new(),
            git_objects: HashSet::new(),
        };
        if !checker.plan.is_rollback {
            checker.protect_repositories()?;
        }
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

    /// Drops the nodes that conflict from the plan, and tells whether there were any. The check
    /// must then be repeated, since one that stays may be in the way of another.
    pub(super) fn leave_conflicts_out(self) -> bool {
        self.plan.chosen.retain(|node| !self.troubles.contains_key(node));
        !self.troubles.is_empty()
    }

    /// Makes the plan fit the disk as it is. What is in the way is removed when it is met.
    pub(super) fn override_conflicts(self) -> Result<()> {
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
                    if plan.needs_content(node) && plan.flaw(original)?.is_some() {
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
        Ok(())
    }

    /// Is the node still as the entry left it?
    fn check_as_left(&mut self, node: NodeId) -> Result<()> {
        let tree = &self.plan.tree;
        let (is_chosen, is_new) = (self.plan.chosen.contains(&node), tree.is_new(node));
        let (Some(real), true) = (tree.path_now(node), is_chosen || tree.before(node).is_some())
        else {
            return Ok(());
        };
        let seen = match self.view.look(&real) {
            looked if is_chosen => looked?,
            looked => unless_short(looked)?.flatten(),
        };
        let Some(seen) = seen else {
            let tree = &self.plan.tree;
            let is_edit =
                tree.former_of(node).is_some_and(|old| tree.replacement(old) == Some(node));
            if is_new && !(is_chosen && is_edit) {
                // Someone has already removed what the step made.
                self.plan.tree.remove(node);
            } else if is_chosen {
                self.troubles.insert(node, Trouble::Deleted);
            }
            return Ok(());
        };
        if is_chosen && real.ends_with(b".py") {
            self.plan.python_times.push(seen.state.modified);
        }
        match self.compare(node, &seen)? {
            Some(trouble) if is_chosen => drop(self.troubles.insert(node, trouble)),
            None if is_new && seen.state.is_folder() => self.note_if_staying(node, &real)?,
            None if !is_new && seen.state.kind == Kind::File => {
                self.plan
                    .survivors
                    .extend(self.plan.tree.nodes[node].original.map(|it| (it, node)));
            }
            _ => {}
        }
        Ok(())
    }

    fn compare(&mut self, node: NodeId, seen: &Seen) -> Result<Option<Trouble>> {
        let (tree, state) = (&self.plan.tree, &seen.state);
        let (before, after) = (tree.before(node), tree.nodes[node].after.as_ref());
        if state.is_folder() && before.is_some_and(State::is_folder) {
            let is_quiet =
                [before, after].into_iter().flatten().any(|it| it.modified == state.modified);
            if is_quiet && (self.plan.is_whole() || self.plan.chosen.contains(&node)) {
                self.plan.quiet_folders.push(node);
            }
        }
        let Some(after) = after.cloned() else { return Ok(Some(Trouble::Changed)) };
        if std::mem::discriminant(&state.kind) != std::mem::discriminant(&after.kind) {
            return Ok(Some(Trouble::Replaced));
        }
        if state.is_folder() {
            let is_at_stake = before.is_some_and(|before| !before.has_access_of(&after));
            return Ok((is_at_stake && state.mode != after.mode).then_some(Trouble::Changed));
        }
        let appended = tree.original(node).filter(|_| self.plan.needs_content(node));
        let is_start_intact = match appended.map(|it| (it.content, it.state.size)) {
            Some((Content::Prefix { digest }, length)) => {
                has_digest(seen, length, digest)?.unwrap_or(true)
            }
            _ => true,
        };
        // If another file has taken the name, it must be replaced and not written into, which would
        // change it under its other hard links too.
        let is_saved = tree.original(node).is_some_and(|it| it.content.is_saved());
        let is_another = state.kind != after.kind || (state.inode != after.inode && is_saved);
        Ok(match () {
            () if is_start_intact && self.is_as_left(node, seen, &after)? => None,
            () if self.plan.chosen.contains(&node) && self.plan.merge(node, seen, &after)? => None,
            () if !is_start_intact => Some(Trouble::StartChanged),
            () if is_another => Some(Trouble::Replaced),
            () => Some(Trouble::Changed),
        })
    }

    /// Neither the inode nor its change time is compared, because undo and redo cannot restore them.
    fn is_as_left(&self, node: NodeId, seen: &Seen, after: &State) -> Result<bool> {
        let state = &seen.state;
        if after.is_foreign || state.kind != after.kind {
            return Ok(false);
        }
        if (after.staged.is_some() && seen.staged() == after.staged) || self.lost_power(seen, after)
        {
            return Ok(true);
        }
        if (state.size, state.mode) != (after.size, after.mode) {
            return Ok(false);
        }
        Ok(match has_digest(seen, after.size, after.digest)? {
            Some(false) => false,
            // The digest covers all of it, so its time does not matter.
            Some(true) if after.size <= 2 * SAMPLE => true,
            _ if self.git_objects.contains(&node) => true,
            _ => self.plan.is_time(self.history, state.modified, after.modified)?,
        })
    }

    /// Whether the file differs only because the step's own writes never reached the disk: the
    /// machine has been started since, and nobody has touched the file.
    fn lost_power(&self, seen: &Seen, after: &State) -> bool {
        let (Some(present), Some(ended)) = (seen.on_disk(), self.plan.ended) else { return false };
        present.metadata.changed.seconds <= ended
            && seen.state.modified <= after.modified
            && storage::boot_time().is_some_and(|boot| ended < boot)
    }

    /// Decides whether a folder that the step made must stay, because it holds newer files. Caches
    /// such as `__pycache__` do not count, and are removed with it.
    fn note_if_staying(&mut self, node: NodeId, real: &[u8]) -> Result<()> {
        let is_cache =
            |name: &[u8]| Fold::by_name(name) == Some(Fold::Cache) && !self.plan.is_rollback;
        let (children, mut has_cache) = (&self.plan.tree.nodes[node].children, false);
        let leaves =
            |child: &NodeId| self.plan.chosen.contains(child) && !self.plan.staying.contains(child);
        let mut others = self.view.names(real)?;
        others.retain(|name| !children.get(name).is_some_and(leaves));
        others.retain(|name| {
            let goes = is_cache(name) || is_cache(path::file_name(real));
            has_cache |= goes;
            !goes
        });
        if !others.is_empty() && !self.plan.doomed.contains(&node) {
            self.plan.staying.insert(node);
        } else if has_cache {
            self.plan.doomed.insert(node);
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
            Some(folder) if !self.view.is_folder(&folder)? => Some(Trouble::Homeless),
            Some(folder) => self.check_name(node, origin, &folder)?,
        };
        if let Some(trouble) = trouble {
            self.troubles.entry(node).or_insert(trouble);
        }
        Ok(())
    }

    fn check_name(&mut self, node: NodeId, origin: Spot, folder: &[u8]) -> Result<Option<Trouble>> {
        let tree = &mut self.plan.tree;
        let Some(seen) = self.view.look(&path::join(folder, &origin.name))? else {
            return Ok(None);
        };
        if let Some(occupant) = tree.occupant(&origin) {
            let leaves =
                self.plan.chosen.contains(&occupant) && !self.plan.staying.contains(&occupant);
            return Ok((!leaves).then_some(Trouble::Blocked));
        }
        let identity =
            |state: &State| (state.kind.clone(), state.inode, state.size, state.modified);
        // Someone has made the folder again, or a power cut has kept the file from being removed.
        let is_back = |before: &State| {
            (before.is_folder() && seen.state.is_folder())
                || identity(before) == identity(&seen.state)
        };
        if tree.nodes[node].now.is_none() && tree.before(node).is_some_and(is_back) {
            tree.put(node, Some(origin));
            self.plan.chosen.remove(&node);
            return Ok(None);
        }
        Ok(Some(Trouble::Blocked))
    }
}

/// Whether the first `length` bytes have this digest. There is no answer if they cannot be compared.
fn has_digest(seen: &Seen, length: u64, digest: Option<u64>) -> Result<Option<bool>> {
    match digest {
        _ if seen.state.size < length => Ok(Some(false)),
        Some(digest) => Ok(seen.digest(length)?.map(|found| found == digest)),
        None => Ok(None),
    }
}
