//! Keeps later edits to a text file when a step is undone, by a three-way merge. If they overlap
//! what the step did, nothing is merged and the file is a conflict.

use super::plan::Plan;
use super::view::Seen;
use crate::content::{LARGE, is_text};
use crate::error::{Result, unless_short};
use crate::git_index::is_in_git;
use crate::store::record::{Content, Kind, State};
use crate::tree::NodeId;

impl Plan {
    /// Tells whether a file that has been edited since can be put back with those edits kept.
    pub(super) fn merge(&mut self, node: NodeId, seen: &Seen, after: &State) -> Result<bool> {
        let (tree, state) = (&self.tree, &seen.state);
        let Some(real) = tree.path_now(node) else { return Ok(false) };
        // An editor that saves by renaming leaves one node that is new, and one that is gone.
        let replaced = tree
            .former_of(node)
            .filter(|&old| tree.replacement(old) == Some(node) && self.chosen.contains(&old));
        let Some(number) = (if tree.is_new(node) { replaced } else { Some(node) })
            .and_then(|it| tree.nodes[it].original)
        else {
            return Ok(false);
        };
        let original = &tree.originals[number];
        let is_plain = |state: &State| state.kind == Kind::File && state.links == 1;
        let is_eligible = is_plain(state) && is_plain(&original.state) && state.mode == after.mode;
        if !is_eligible || after.is_foreign || self.is_rollback || is_in_git(&real) {
            return Ok(false);
        }
        if !tree.is_new(node) && !original.is_rewritten {
            // The step changed only its name or mode, so its content can stay as it is.
            self.edited.insert(node);
        } else {
            let Some((merged, is_as_old)) = self.merged_text(number, seen, after)? else {
                return Ok(false);
            };
            self.merged.insert(number, merged);
            if is_as_old {
                return Ok(true);
            }
        }
        self.merged_paths.push(self.shown(self.tree.path_before(node).or(Some(real))));
        Ok(true)
    }

    /// Also tells whether the result is simply the old content.
    fn merged_text(
        &self,
        number: usize,
        seen: &Seen,
        after: &State,
    ) -> Result<Option<(Vec<u8>, bool)>> {
        let original = &self.tree.originals[number];
        let left = match &after.kept {
            Some(blob) => unless_short(self.shelf.load_blob(**blob, after.size))?,
            None => (after.size == 0).then(Vec::new),
        };
        let (Some(left), Some(current)) = (left, seen.bytes()?) else { return Ok(None) };
        let found = match original.content {
            _ if original.state.size >= LARGE => None,
            Content::Prefix { digest } => {
                let start = left.get(..original.state.size as usize);
                start.filter(|it| Some(crate::content::digest_of(it)) == digest).map(Vec::from)
            }
            _ => unless_short(self.shelf.load(number, original))?,
        };
        let Some(found) = found.filter(|found| is_text(found) && is_text(&current)) else {
            return Ok(None);
        };
        let Ok(merged) = diffy::merge_bytes(&left, &current, &found) else { return Ok(None) };
        let is_as_old = merged == found;
        Ok(Some((merged, is_as_old)))
    }
}
