//! Ending an entry: noting how it left each name, and what it amounts to.

use std::collections::HashSet;

use belay_host::{File, path, system};

use super::live::Live;
use crate::content::{self, Hash, LARGE, Piece};
use crate::error::{At, Result, unless_short};
use crate::fold::Fold;
use crate::git_index;
use crate::reach::{Present, Reach, is_journalled};
use crate::store::entry::remove_folder;
use crate::store::index::Row;
use crate::store::ledger::Sizes;
use crate::store::pool::Pool;
use crate::store::record::{Blob, Content, Purpose, Record, State, Summary, Text, Zone};
use crate::store::stamp::Stamp;
use crate::tree::{Known, NodeId, Original, Unlisted};

/// A file that changed this many seconds after an undo was last alive was not changed by it.
const GRACE: i64 = 2;
/// How many records of a survey are held before they are written.
const BATCH: usize = 1024;
/// How much a step keeps of the files that it created, which only a diff has use for.
const MAX_CREATED: u64 = 32 << 20;

/// Who is sealing an entry.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sealer {
    Writer,
    /// A later process, for a killed one. For an undo it knows when that was last alive.
    Rescuer(Option<i64>),
}

impl Live {
    /// A run that changed nothing in the end leaves no entry, and has no summary.
    pub(crate) fn seal(&mut self) -> Result<Option<Summary>> {
        self.seal_as(Sealer::Writer)
    }

    pub(super) fn seal_as(&mut self, sealer: Sealer) -> Result<Option<Summary>> {
        self.journal.use_reserve_if_full();
        let records = self.survey(sealer)?;
        let is_run = self.header.purpose == Purpose::Run;
        let summary = match is_run && self.tree.count().is_empty() {
            true => self.vanish().map(|()| None)?,
            false => Some(self.end(records, sealer)?),
        };
        self.journal.renew_reserve();
        Ok(summary)
    }

    /// Makes room for what a sealed step has added. If another process is in the way, the next step
    /// does it.
    pub(super) fn make_room(&mut self) {
        if self.journal.ledger().is_ok_and(|ledger| self.journal.needs_trimming(&ledger)) {
            self.notices.extend(self.journal.trim_if_free(self.entry.id).unwrap_or_default());
        }
    }

    pub(super) fn vanish(&mut self) -> Result<()> {
        let (id, header, max_age) = (self.entry.id, &self.header, self.journal.budget.max_age);
        self.journal.write_row(Row::gone(id))?;
        remove_folder(&self.entry.path)?;
        self.unflushed = Default::default();
        self.journal.update(|ledger| {
            // What it saved is now spare, and must not outlive the steps of its time.
            if ledger.open.get(&id) > Some(&0) && !max_age.is_zero() {
                ledger.sweep_by(system::now().seconds.saturating_add_unsigned(max_age.as_secs()));
            }
            ledger.settle(id, Sizes::default());
            if ledger.last_step == header.step {
                // Damaged records may give zero for either.
                let frees_turn = self.owns_turn && ledger.last_turn == header.turn;
                ledger.last_step = ledger.last_step.saturating_sub(1);
                ledger.last_turn = ledger.last_turn.saturating_sub(frees_turn.into());
            }
            Ok(())
        })
    }

    fn end(&mut self, records: Vec<Record>, sealer: Sealer) -> Result<Summary> {
        self.writer.append(&records)?;
        let (tree, workspace) = (&self.tree, &self.journal.workspace);
        let (folds, (large_files, unneeded)) = (tree.folds(workspace), self.sort_out_large());
        let is_tagged = |pair| matches!(folds.of_pair(tree, pair), Some((_, Fold::Tagged)));
        let is_lost = |it: &&Original| it.content == Content::Lost;
        let summary = Summary {
            changes: tree.count(),
            files: Some(tree.first_files(workspace, &folds).into_iter().map(Text).collect()),
            unsaved: tree
                .originals
                .iter()
                .filter(is_lost)
                .filter(|it| it.zone != Zone::Build)
                .count() as u64,
            large_files,
            build_size: self.usage.build_size,
            has_build_output: self.usage.has_build_output,
            has_built: self.has_built || tree.pairs().any(is_tagged),
            is_incidental: tree.touches_only_caches(&folds),
            was_interrupted: sealer != Sealer::Writer && self.header.ticket.is_none(),
        };
        self.writer.append([&Record::End(summary.clone())])?;
        self.writer.start_flush();
        self.journal.note_unflushed(&self.entry, &mut self.unflushed);
        unneeded.into_iter().for_each(|blob| self.shelf.unpin(blob));
        // The entry is whole. If this fails, the next recovery settles it.
        let _ = self.journal.settle(&self.entry);
        Ok(summary)
    }

    /// Counts the large files that the entry needs, and lists the versions that proved unchanged.
    fn sort_out_large(&self) -> (u64, Vec<Blob>) {
        let tree = &self.tree;
        let removed = tree.nodes.iter().filter(|it| it.now.is_none()).filter_map(|it| it.original);
        let removed: HashSet<_> = removed.collect();
        let (mut needed, mut unneeded, mut whole) = (HashSet::new(), Vec::new(), 0);
        for (number, original) in tree.originals.iter().enumerate() {
            match original.content {
                _ if original.state.size < LARGE => {}
                Content::Kept(blob) if original.is_rewritten || removed.contains(&number) => {
                    needed.insert((blob.hash, blob.is_build));
                }
                Content::Kept(blob) => unneeded.push(blob),
                Content::Stored if original.zone != Zone::Build => whole += 1,
                _ => {}
            }
        }
        unneeded.retain(|blob| !needed.contains(&(blob.hash, blob.is_build)));
        (whole + needed.iter().filter(|(_, is_build)| !is_build).count() as u64, unneeded)
    }

    /// Looks at every name that the entry touched. Returns the records that are yet to be written.
    fn survey(&mut self, sealer: Sealer) -> Result<Vec<Record>> {
        let (mut reach, mut records) = (Reach::default(), Vec::new());
        let mut allowance = if self.journal.is_disk_full() { 0 } else { MAX_CREATED };
        let mut pending = vec![(b"/".to_vec(), None)];
        while let Some((real, outer)) = pending.pop() {
            let node = self.tree.find(&real);
            let own =
                node.map_or(Fold::by_name(path::file_name(&real)), |it| self.tree.own_fold(it));
            let is_on_the_way = path::beneath(&real, &self.journal.workspace).is_some();
            let fold = Fold::within(outer, own).filter(|_| !is_on_the_way);
            let inside = |name: &Vec<u8>| (path::join(&real, name), fold);
            if self.tree.known(&real) != Known::Unrecorded {
                // What has become unreachable is left out, and undo leaves it alone.
                let Some(present) = unless_short(reach.look(&real))? else { continue };
                let present = present.filter(|it| is_journalled(it.metadata.kind));
                if node.is_none() && present.is_none() {
                    continue;
                }
                let found =
                    present.as_ref().map(|it| self.after(node, it, outer, sealer, &mut allowance));
                let (state, is_rewritten) = found.transpose()?.flatten().unzip();
                let (path, is_rewritten) = (Text(real.clone()), is_rewritten.unwrap_or(false));
                let record = Record::After { path, state, is_rewritten };
                self.tree.apply(record.clone());
                records.push(record);
                if records.len() == BATCH {
                    self.writer.append(&std::mem::take(&mut records))?;
                }
                let node = node.or_else(|| self.tree.find(&real)).map(|it| &self.tree.nodes[it]);
                if let (Some(node), Some(present)) = (node, present)
                    && node.unlisted == Unlisted::Imported
                {
                    let names = unless_short(present.names())?.unwrap_or_default();
                    pending.extend(
                        names.iter().filter(|it| !node.children.contains_key(*it)).map(inside),
                    );
                }
            }
            let children = node.into_iter().flat_map(|node| self.tree.nodes[node].children.keys());
            pending.extend(children.rev().map(inside));
        }
        Ok(records)
    }

    /// How something was left, and whether its content differs from what was saved.
    fn after(
        &mut self,
        node: Option<NodeId>,
        present: &Present,
        fold: Option<Fold>,
        sealer: Sealer,
        allowance: &mut u64,
    ) -> Result<Option<(State, bool)>> {
        let Some(mut state) = unless_short(State::of(present))? else { return Ok(None) };
        let metadata = &present.metadata;
        state.is_foreign = match sealer {
            Sealer::Rescuer(Some(died)) => {
                !state.is_folder() && metadata.changed.seconds > died + GRACE
            }
            _ => node.is_some_and(|node| self.watch.is_foreign(node, metadata)),
        };
        let original = node.and_then(|node| self.tree.nodes[node].original);
        let content = original.map(|it| self.tree.originals[it].content);
        if !metadata.is_file() || content == Some(Content::Untouched) {
            return Ok(Some((state, false)));
        }
        state.staged = git_index::staged_in(present);
        let opened = present.folder.open(&present.name, belay_host::OpenFlags::RDONLY, 0);
        let file = unless_short(opened.at(&present.path()))?;
        let is_worth_keeping = state.size < LARGE && self.is_worth_showing(node, fold);
        let bytes = file.as_ref().filter(|_| is_worth_keeping || state.size <= 2 * content::SAMPLE);
        let bytes = bytes.and_then(|file| content::read(file, 0, state.size).ok());
        let bytes = bytes.filter(|bytes| bytes.len() as u64 == state.size);
        state.digest = match &bytes {
            Some(bytes) => Some(content::digest_of(bytes)),
            None => file.as_ref().and_then(|file| content::digest(file, state.size).ok()),
        };
        let is_rewritten = original.is_some_and(|it| self.is_rewritten(it, present, &state));
        let is_whole = bytes.is_some();
        let bytes =
            bytes.or_else(|| content::read(file.as_ref()?, 0, 4096).ok()).unwrap_or_default();
        state.is_binary = !content::is_text(&bytes);
        self.has_built |= content::is_compiled(&bytes) && fold.is_none();
        let is_created =
            node.is_none_or(|node| self.tree.former_of(node).is_none()) && original.is_none();
        let is_wanted =
            if is_created { state.size <= *allowance } else { is_rewritten || original.is_none() };
        if is_whole
            && is_worth_keeping
            && is_wanted
            && !state.is_binary
            && !bytes.is_empty()
            && self.has_budget_for(state.size)
        {
            *allowance -= if is_created { state.size } else { 0 };
            // Without it, a diff looks for the content elsewhere, and an undo merges nothing.
            state.kept = self.keep_small(&bytes, false).ok().map(Box::new);
        }
        Ok(Some((state, is_rewritten)))
    }

    /// Among a tool's files, only one whose old side was saved like work is.
    fn is_worth_showing(&self, node: Option<NodeId>, fold: Option<Fold>) -> bool {
        let old = node.and_then(|node| {
            self.tree.original(node).or_else(|| self.tree.original(self.tree.former_of(node)?))
        });
        fold.is_none()
            || old.is_some_and(|it| matches!(it.content, Content::Kept(blob) if !blob.is_build))
    }

    /// Being opened for writing does not yet make a file differ.
    fn is_rewritten(&self, number: usize, present: &Present, after: &State) -> bool {
        let original = &self.tree.originals[number];
        let (before, length) = (&original.state, after.size);
        // The clock may not have moved, or the time may have been set back.
        let is_same = || match original.content {
            Content::Prefix { digest } => Some(digest == after.digest),
            _ if self.usage.stamps.get(&number) == Some(&Stamp::of(&present.metadata)) => {
                Some(true)
            }
            Content::Kept(blob) => {
                Some(self.hash_like(blob, &present.read().ok()?, length).ok()? == blob.hash)
            }
            Content::Stored => {
                let saved = self.shelf.open_whole(number, original.zone).ok()?;
                let hash = |file: &File| Hash::of_file(file, length, &|| Ok(())).ok();
                Some(hash(&saved)? == hash(&present.read().ok()?)?)
            }
            Content::Untouched | Content::Lost => Some(true),
        };
        before.size != length || before.modified != after.modified || is_same() != Some(true)
    }

    /// The hash that a file would get if it were saved as `blob` was.
    fn hash_like(&self, blob: Blob, file: &File, length: u64) -> Result<Hash> {
        let pool = Pool::for_size(&self.journal.folder, length);
        match blob.packed {
            Some(_) => Hash::of_file(file, length, &|| Ok(())),
            None if pool.is_large => {
                pool.version_of(&mut |sink| content::read_pieces(file, length, &|| Ok(()), sink))
            }
            None => {
                pool.version_of(&mut |sink| sink(Piece::Data(&content::read(file, 0, length)?)))
            }
        }
    }
}
