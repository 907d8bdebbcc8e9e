//! Carrying a plan out. Every change goes through a live entry, which saves what it replaces.
//!
//! The order makes any mix of moves work. New files go first. Then the old names come back from
//! the top down, so that each finds its folder in its final place. New folders are empty by then.

use std::collections::HashSet;

use belay_host::{Errno, Folder, OpenFlags, path};

use super::plan::Plan;
use crate::content::{self, Piece};
use crate::error::{At, Error, Result};
use crate::reach::{Present, Reach, Unlocked, open_file};
use crate::store::record::{Content, Kind, Record, State, Zone};
use crate::tree::{NodeId, ROOT, Spot};
use crate::write::live::Live;
use crate::{Change, Name};

pub(super) const FOLDER_STAYS: &str = "the folder stays, because it holds newer files";

type Progress<'a> = Option<&'a (dyn Fn(u64, u64) + Send + Sync)>;

pub(super) struct Restorer<'a> {
    pub(super) plan: &'a mut Plan,
    pub(super) live: &'a mut Live,
    pub(super) reach: Reach,
    progress: Progress<'a>,
    done: u64,
    goes_past_errors: bool,
    /// The nodes whose old place, or a folder above it, something else has had meanwhile.
    displaced: HashSet<NodeId>,
    /// The nodes that were made anew.
    pub(super) remade: Vec<bool>,
}

impl<'a> Restorer<'a> {
    pub(super) fn new(plan: &'a mut Plan, live: &'a mut Live, progress: Progress<'a>) -> Self {
        let remade = vec![false; plan.tree.nodes.len()];
        let reach = Reach::default();
        Self {
            plan,
            live,
            reach,
            progress,
            done: 0,
            goes_past_errors: false,
            displaced: HashSet::new(),
            remade,
        }
    }

    /// For a rollback. It goes on past a file that cannot be restored, which would otherwise block
    /// every later command.
    pub(super) fn run_past_errors(self) -> Result<()> {
        Self { goes_past_errors: true, ..self }.run()
    }

    pub(super) fn run(mut self) -> Result<()> {
        let chosen =
            |nodes: Vec<NodeId>| nodes.into_iter().filter(|node| self.plan.chosen.contains(node));
        let tree = &self.plan.tree;
        let new = chosen(tree.beneath(ROOT)).filter(|&node| tree.is_new(node)).rev();
        let (new_folders, new_files): (Vec<_>, Vec<_>) =
            new.partition(|&node| tree.nodes[node].after.as_ref().is_some_and(State::is_folder));
        let old: Vec<_> = chosen(tree.by_origin()).collect();
        for &node in &old {
            let Some(origin) = &tree.nodes[node].origin else { continue };
            if tree.occupant(origin).is_some_and(|it| it != node)
                || self.displaced.contains(&origin.parent)
            {
                self.displaced.insert(node);
            }
        }
        self.for_each(&new_files, Self::remove_new)?;
        self.for_each(&old, Self::bring_back)?;
        self.for_each(&new_folders, Self::remove_new)?;
        self.progress = None;
        // Last, because the other changes move a folder's time, and its mode may forbid them.
        let folders = self.plan.tree.by_origin().into_iter().rev();
        let folders: Vec<_> = folders
            .filter(|&node| self.plan.tree.before(node).is_some_and(State::is_folder))
            .collect();
        self.plan.quiet_folders.sort_unstable();
        self.for_each(&folders, Self::finish_folder)
    }

    fn for_each(
        &mut self,
        nodes: &[NodeId],
        work: fn(&mut Self, NodeId) -> Result<()>,
    ) -> Result<()> {
        for &node in nodes {
            // The undo's own entry records which files are build products, since a redo needs that
            // too.
            self.live.is_building = self.plan.is_product(node);
            match work(self, node) {
                // A full disk or a shortage may pass. Stop, so that the next command can try all of
                // it again.
                Err(error @ Error::File(_, Errno::NOSPC | Errno::DQUOT)) => return Err(error),
                Err(error @ Error::File(..))
                    if self.goes_past_errors && error.shortage().is_none() => {}
                result => result?,
            }
            self.done += 1;
            self.progress.inspect(|report| report(self.done, self.plan.chosen.len() as u64));
        }
        Ok(())
    }

    pub(super) fn look(&mut self, node: NodeId) -> Result<Option<Present>> {
        self.plan.tree.path_now(node).map_or(Ok(None), |real| self.reach.look(&real))
    }

    fn remove_new(&mut self, node: NodeId) -> Result<()> {
        let Some(present) = self.look(node)? else { return Ok(()) };
        let was_folder = self.plan.tree.nodes[node].after.as_ref().is_some_and(State::is_folder);
        if was_folder && !self.plan.doomed.contains(&node) && !present.names()?.is_empty() {
            self.plan.skip(node, FOLDER_STAYS);
            return Ok(());
        }
        self.remove_all(&present)?;
        self.plan.tree.remove(node);
        Ok(())
    }

    fn remove_all(&mut self, top: &Present) -> Result<()> {
        if !top.metadata.is_folder() {
            return self.remove(top);
        }
        let mut paths = Vec::new();
        self.reach.walk(&top.path(), |present| {
            paths.push(present.path());
            Ok(())
        })?;
        for real in paths.iter().rev() {
            if let Some(present) = self.reach.look(real)? {
                self.remove(&present)?;
            }
        }
        self.reach.forget();
        Ok(())
    }

    fn remove(&mut self, present: &Present) -> Result<()> {
        let Present { folder, name, metadata } = present;
        let _unlocked = self.unlock(folder)?;
        self.live.perform(Change::Remove(present.into()), || match metadata.is_folder() {
            true => folder.remove_folder(name),
            false => folder.remove_file(name),
        })
    }

    /// Makes a folder writable for its owner. Its mode is recorded first, so that it is put back
    /// even if belay is killed.
    fn unlock(&mut self, folder: &Folder) -> Result<Unlocked> {
        self.live.note_folder(folder.path())?;
        Ok(Unlocked::new(folder))
    }

    fn bring_back(&mut self, node: NodeId) -> Result<()> {
        let Some(origin) = self.plan.tree.nodes[node].origin.clone() else { return Ok(()) };
        if self.plan.tree.nodes[node].now.as_ref() != Some(&origin) {
            let folder = self.provide_folder(origin.parent)?;
            let to = Name { folder: &folder, name: &origin.name };
            if self.clear(&origin, to)? {
                self.displaced.insert(node);
            }
            match self.look(node)? {
                Some(present) => {
                    self.rename(&present, to)?;
                    if present.metadata.is_folder() && self.displaced.contains(&node) {
                        self.freshen_beneath(&to.path())?;
                    }
                }
                None => self.remake(node, to)?,
            }
            self.plan.tree.put(node, Some(origin));
        }
        if self.remade[node] || self.plan.tree.before(node).is_some_and(State::is_folder) {
            return Ok(());
        }
        self.look(node)?.map_or(Ok(()), |present| self.repair(node, &present))
    }

    /// Opens a node's folder. Only a forced undo finds that it has to make one on the way.
    fn provide_folder(&mut self, node: NodeId) -> Result<Folder> {
        let tree = &self.plan.tree;
        let real =
            tree.path_now(node).or_else(|| tree.path_before(node)).ok_or(Error::Overtaken)?;
        if let Some(folder) = self.reach.folder(&real)? {
            return Ok(folder);
        }
        path::components(&real).try_fold(Folder::root().at(b"/")?, |folder, name| {
            match Present::in_folder(&folder, name)? {
                Some(present) if present.metadata.is_folder() => return present.enter(),
                Some(present) => self.remove(&present)?,
                None => {}
            }
            let _unlocked = self.unlock(&folder)?;
            let change = Change::Create { at: Name { folder: &folder, name }, is_folder: true };
            self.live.perform(change, || folder.make_folder(name, 0o777))?;
            folder.enter(name).at(&real)
        })
    }

    /// Frees a name, and tells whether it was taken. A node that the plan has yet to deal with is
    /// renamed out of the way. Anything else is saved and removed.
    fn clear(&mut self, spot: &Spot, at: Name) -> Result<bool> {
        let occupant = self.plan.tree.occupant(spot);
        let present = Present::in_folder(at.folder, at.name)?;
        if let (Some(occupant), Some(present)) =
            (occupant.filter(|it| self.plan.chosen.contains(it)), &present)
        {
            let name = format!(".belay-undo-{}-{occupant}", self.live.entry.id).into_bytes();
            self.rename(present, Name { name: &name, ..at })?;
            self.plan.tree.put(occupant, Some(Spot { name, ..*spot }));
            let moved_along = self.plan.tree.beneath(occupant);
            // A new folder that had to make way cannot stay.
            let is_new = self.plan.tree.is_new(occupant);
            self.plan.doomed.extend(moved_along.into_iter().filter(|_| is_new));
            return Ok(true);
        }
        occupant.into_iter().for_each(|occupant| self.plan.tree.remove(occupant));
        present.map_or(Ok(false), |present| self.remove_all(&present).map(|()| true))
    }

    fn rename(&mut self, from: &Present, to: Name) -> Result<()> {
        let _unlocked = (self.unlock(&from.folder)?, self.unlock(to.folder)?);
        // Moving a folder rewrites its `..`, so it must be writable too.
        let _moved = from.metadata.is_folder().then(|| self.unlock(&from.enter()?)).transpose()?;
        self.reach.forget();
        let change = Change::Move { from: from.into(), to };
        self.live.perform(change, || from.folder.rename_new(&from.name, to.folder, to.name))
    }

    fn remake(&mut self, node: NodeId, at: Name) -> Result<()> {
        let Some(number) = self.plan.tree.nodes[node].original else { return Ok(()) };
        let original = &self.plan.tree.originals[number];
        let (before, zone, Name { folder, name }) = (original.state.clone(), original.zone, at);
        self.remade[node] = true;
        let _unlocked = self.unlock(folder)?;
        if self.link_to_survivor(number, at)? {
            return Ok(());
        }
        let create = Change::Create { at, is_folder: before.is_folder() };
        match &before.kind {
            Kind::Folder => self.live.perform(create, || folder.make_folder(name, 0o700))?,
            Kind::Link(target) => {
                self.live.perform(create, || folder.make_link(name, &target.0))?
            }
            Kind::Fifo => self.live.perform(create, || folder.make_fifo(name, 0o600))?,
            Kind::Other => return Ok(()),
            Kind::File => {
                let flags = OpenFlags::WRONLY | OpenFlags::CREATE | OpenFlags::EXCL;
                let file = self.live.perform(create, || folder.open(name, flags, 0o600))?;
                self.fill(number, &file, at)?;
                self.live
                    .record(Record::Remade { was: before.inode, is: file.at_open().id.inode })?;
                self.plan.survivors.insert(number, node);
            }
        }
        let present = Present::in_folder(folder, name)?.ok_or(Error::Overtaken)?;
        if zone == Zone::MovedIn {
            self.live.mark_moved_in(&present)?;
        }
        if before.is_folder() {
            return Ok(());
        }
        let state = self.freshened(node, &present, &before, self.displaced.contains(&node))?;
        self.set_attributes(&present, &state, true, true)
    }

    /// Tells whether the original still has a name, and that could be linked to.
    fn link_to_survivor(&mut self, original: usize, new: Name) -> Result<bool> {
        let Some(&survivor) = self.plan.survivors.get(&original) else { return Ok(false) };
        let Some(existing) = self.look(survivor)? else { return Ok(false) };
        let _unlocked = self.unlock(&existing.folder)?;
        let link = || existing.folder.hard_link(&existing.name, new.folder, new.name);
        match self.live.perform(Change::Link { existing: (&existing).into(), new }, link) {
            Err(Error::File(_, Errno::XDEV | Errno::PERM | Errno::MLINK)) => Ok(false),
            linked => linked.map(|()| true),
        }
    }

    /// Writes an original's old content to an empty file.
    fn fill(&mut self, number: usize, file: &belay_host::File, at: Name) -> Result<()> {
        let (original, real) = (&self.plan.tree.originals[number], at.path());
        let write = |piece: Piece| content::write_piece(file, piece).at(&real);
        match self.plan.merged.get(&number) {
            Some(merged) => write(Piece::Data(merged))?,
            None => {
                let is_large = original.state.size >= content::LARGE;
                self.plan.shelf.read(number, original, &mut |piece| {
                    is_large.then(|| self.live.writer.show_life());
                    write(piece)
                })?;
                // It may end in a hole.
                if is_large || original.content == Content::Stored {
                    file.set_length(original.state.size).at(&real)?;
                }
            }
        }
        let attributes = match original.content {
            Content::Stored => self.plan.shelf.open_whole(number, original.zone)?.attributes(),
            _ => original
                .attributes
                .iter()
                .map(|(name, value)| (name.0.clone(), value.clone()))
                .collect(),
        };
        // Some are not this user's to set.
        attributes.iter().for_each(|(name, value)| _ = file.set_attribute(name, value));
        Ok(())
    }

    /// Takes back what the entry did to a file that is still there. It keeps its inode, so that
    /// its other names and the shell's own descriptors see the old content too.
    fn repair(&mut self, node: NodeId, present: &Present) -> Result<()> {
        let Some(number) = self.plan.tree.nodes[node].original else { return Ok(()) };
        let original = &self.plan.tree.originals[number];
        let before = original.state.clone();
        let after = self.plan.tree.nodes[node].after.clone().unwrap_or_else(|| before.clone());
        let is_lost = self.plan.lost.contains(&number);
        let rewrites = original.is_rewritten && !is_lost;
        let is_saved = original.content.is_saved() || self.plan.merged.contains_key(&number);
        let _unlocked = self.unlock(&present.folder)?;
        if rewrites && is_saved && is_being_read(present) {
            self.remove(present)?;
            self.displaced.insert(node);
            self.plan.survivors.remove(&number);
            return self.remake(node, present.into());
        }
        if rewrites {
            let open = || open_file(&present.folder, &present.name, OpenFlags::WRONLY);
            let file = self.live.perform(Change::Write(present.into()), open)?;
            file.set_length(if is_saved { 0 } else { before.size }).at(&present.path())?;
            if is_saved {
                self.fill(number, &file, present.into())?;
            }
        }
        // Writing clears the set-id bits, so the mode is set again. A file whose content stays
        // keeps its time, since an old one would hide that it is new.
        let sets_access = rewrites || !after.has_access_of(&before);
        let keeps_time = is_lost || self.plan.edited.contains(&node);
        let is_changed = rewrites || self.displaced.contains(&node);
        let state = if is_changed && !is_lost {
            self.freshened(node, present, &before, true)?
        } else {
            before.clone()
        };
        let sets_times = rewrites
            || state.modified != before.modified
            || (after.modified != before.modified && !keeps_time);
        self.set_attributes(present, &state, sets_access, sets_times)
    }
}

/// Whether another process has the file open only to read. It is then replaced and not rewritten,
/// since a running program or script must keep the content that it started with.
fn is_being_read(present: &Present) -> bool {
    let file = present.open_plainly().filter(|_| present.metadata.links == 1);
    file.is_some_and(|file| {
        file.is_open_elsewhere() == Some(true) && file.has_writer() == Some(false)
    })
}
