//! Keeps an undo from leaving a git repository broken.
//!
//! A repository's files depend on each other in ways that no conflict shows. For example, a later
//! commit needs the objects that a fetch brought, though it changed none of them.

use belay_host::path;

use super::check::{Checker, Trouble};
use crate::ChangeKind;
use crate::error::Result;
use crate::store::record::Time;
use crate::tree::NodeId;

impl Checker<'_> {
    pub(super) fn protect_repositories(&mut self) -> Result<()> {
        let tree = &self.plan.tree;
        let has_parts = |&node: &NodeId| {
            [&b"objects"[..], b"refs"]
                .iter()
                .any(|part| tree.nodes[node].children.contains_key(*part))
        };
        let folders: Vec<_> = (0..tree.nodes.len()).filter(has_parts).collect();
        for folder in folders {
            let Some(real) = self.plan.tree.path_now(folder) else { continue };
            let head = self.view.look(&path::join(&real, b"HEAD")).ok().flatten();
            let Some(head) = head
                .filter(|_| self.view.is_folder(&path::join(&real, b"objects")).unwrap_or(false))
            else {
                continue;
            };
            self.disregard_times_of_objects(folder);
            if self.plan.tree.is_new(folder) && self.plan.chosen.contains(&folder) {
                // Half a repository is of no use, so it goes as a whole or not at all.
                if self.has_other_files_since(&real, Time(i64::MIN, 0), |_| true)? {
                    self.troubles.insert(folder, Trouble::RepositoryInUse);
                }
                self.plan.doomed.extend(self.plan.tree.beneath(folder));
                continue;
            }
            self.keep_objects_in_use(folder, &real)?;
            if let Some(text) = head.bytes()? {
                self.keep_current_branch(&real, &text, head.state.modified);
            }
        }
        Ok(())
    }

    /// Ignores the times of git's objects. git renews one whenever it uses the object again, to
    /// keep it from being pruned, and that is no change to undo or to conflict with.
    fn disregard_times_of_objects(&mut self, folder: NodeId) {
        let tree = &self.plan.tree;
        let objects = tree.nodes[folder].children.get(&b"objects"[..]);
        for node in objects.into_iter().flat_map(|&objects| tree.beneath(objects)) {
            let is_only_touched = tree.change(node) == Some(ChangeKind::Modified)
                && tree.original(node).is_some_and(|it| {
                    !it.is_rewritten
                        && tree.nodes[node].after.iter().all(|after| after.has_access_of(&it.state))
                });
            if is_only_touched {
                self.plan.chosen.remove(&node);
            }
            self.git_objects.insert(node);
        }
    }

    /// Leaves the objects that the step added, if anything written since may refer to them. One
    /// that turns out unneeded does no harm, and git removes it in time.
    fn keep_objects_in_use(&mut self, folder: NodeId, real: &[u8]) -> Result<()> {
        let tree = &self.plan.tree;
        let Some(&objects) = tree.nodes[folder].children.get(&b"objects"[..]) else {
            return Ok(());
        };
        let is_new = |node: &NodeId| tree.is_new(*node) && self.plan.chosen.contains(node);
        let new: Vec<_> = tree.beneath(objects).into_iter().filter(is_new).collect();
        let first =
            new.iter().filter_map(|&it| Some(tree.nodes[it].after.as_ref()?.modified)).min();
        if let Some(first) = first
            && self.has_other_files_since(real, first, may_name_objects)?
        {
            for node in new {
                self.plan.chosen.remove(&node);
                self.plan
                    .tree
                    .former_of(node)
                    .into_iter()
                    .for_each(|old| _ = self.plan.chosen.remove(&old));
            }
        }
        Ok(())
    }

    /// Whether the undo would leave a ref, a log or an index that was written at `time` or later.
    /// `counts` is given each file's path within the repository.
    fn has_other_files_since(
        &mut self,
        repository: &[u8],
        time: Time,
        counts: fn(&[u8]) -> bool,
    ) -> Result<bool> {
        let mut pending = vec![repository.to_vec()];
        let objects = path::join(repository, b"objects");
        while let Some(real) = pending.pop() {
            let Some(seen) = self.view.look(&real)?.filter(|_| real != objects) else { continue };
            if seen.state.is_folder() {
                pending.extend(self.view.names(&real)?.iter().map(|name| path::join(&real, name)));
            } else if seen.state.modified >= time
                && path::beneath(repository, &real).is_none_or(counts)
                && !self.plan.tree.find(&real).is_some_and(|node| self.plan.chosen.contains(&node))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A branch that was checked out after the step made it must not be removed from under `HEAD`.
    fn keep_current_branch(&mut self, repository: &[u8], head: &[u8], switched: Time) {
        let (tree, chosen) = (&self.plan.tree, &self.plan.chosen);
        let is_chosen =
            |name: &[u8]| tree.find(&path::tidy(repository, name)).filter(|it| chosen.contains(it));
        let branch = head.trim_ascii().strip_prefix(b"ref: ").and_then(is_chosen);
        let Some(branch) = branch.filter(|&it| tree.is_new(it) && tree.former_of(it).is_none())
        else {
            return;
        };
        let is_later =
            tree.nodes[branch].after.as_ref().is_some_and(|made| switched > made.modified);
        if is_later && is_chosen(b"HEAD").is_none() {
            self.troubles.insert(branch, Trouble::CheckedOut);
        }
    }
}

/// Whether a file of a repository may refer to objects. Those at its top with a plain lower-case
/// name, such as `config` or `description`, do not, except for these two.
fn may_name_objects(name: &[u8]) -> bool {
    matches!(name, b"index" | b"shallow") || !name.iter().all(u8::is_ascii_lowercase)
}
