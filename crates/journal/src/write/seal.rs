//! Ending an entry: noting how it left each name. A later process does it for one that was killed.

use std::time::UNIX_EPOCH;

use belay_host::{OpenFlags, path};

use super::live::Live;
use crate::error::{At, Result, unless_short};
use crate::reach::{Present, Reach, is_journalled};
use crate::store::Lock;
use crate::store::entry::{Entry, Writer, remove_folder};
use crate::store::record::{Action, Content, Edit, Purpose, Record, State, Summary, Text, Zone};
use crate::tree::{Known, NodeId, Tree, Unlisted};
use crate::{Journal, content};

/// What an entry's folder and the end of its records count for in the budget.
const OVERHEAD: u64 = 8 << 10;
/// A file that changed this many seconds after an undo was last alive was not changed by it.
const GRACE: i64 = 2;
/// How many records of a survey are held before they are written.
const BATCH: usize = 1024;

impl Live {
    /// A run that changed nothing in the end leaves no entry, and has no summary.
    pub(crate) fn seal(&mut self) -> Result<Option<Summary>> {
        let records = self.survey(None)?;
        let (id, step) = (self.entry.id, self.header.step);
        if self.header.purpose != Purpose::Run || !self.tree.count().is_empty() {
            return self.end(records, false).map(Some);
        }
        remove_folder(&self.entry.path)?;
        self.journal.update(|ledger| {
            ledger.settle(id, 0);
            ledger.last_step -= u64::from(ledger.last_step == step);
            Ok(None)
        })
    }

    fn end(&mut self, records: Vec<Record>, was_interrupted: bool) -> Result<Summary> {
        self.writer.append(&records)?;
        let is_lost = |content| content == Content::Lost;
        let (build, plain): (Vec<_>, Vec<_>) =
            self.tree.originals.iter().partition(|it| it.zone == Zone::Build);
        let summary = Summary {
            changes: self.tree.count(),
            unsaved: plain.iter().filter(|it| is_lost(it.content)).count() as u64,
            size: self.usage.size + self.writer.length() + OVERHEAD,
            build_size: self.usage.build_size,
            has_build_output: build
                .iter()
                .any(|it| is_lost(it.content) || it.content == Content::Stored),
            was_interrupted,
        };
        self.writer.append([&Record::End(summary)])?;
        // The entry is whole. If this fails, the next recovery settles it.
        let is_over = self.journal.update(|ledger| {
            ledger.settle(self.entry.id, self.entry.size(&summary));
            Ok(self.journal.needs_trimming(ledger))
        });
        if is_over.unwrap_or(false) && self.header.purpose == Purpose::Run && !was_interrupted {
            // If another process is in the way, the next step does it.
            let _ = self.journal.trim_if_free(self.entry.id);
        }
        Ok(summary)
    }

    /// Looks at every name that the entry touched. `died` is when its writer was last alive.
    /// Returns the records that are yet to be written.
    fn survey(&mut self, died: Option<i64>) -> Result<Vec<Record>> {
        let (mut reach, mut records) = (Reach::default(), Vec::new());
        let mut pending = vec![b"/".to_vec()];
        while let Some(real) = pending.pop() {
            let node = self.tree.find(&real);
            if self.tree.known(&real) != Known::Unrecorded {
                // What has become unreachable is left out, and undo leaves it alone.
                let Some(present) = unless_short(reach.look(&real))? else { continue };
                let is_there = present.as_ref().is_some_and(|it| is_journalled(it.metadata.kind));
                if node.is_none() && !is_there {
                    continue;
                }
                let record = self.after(&real, present.as_ref().filter(|_| is_there), died)?;
                self.tree.apply(record.clone());
                records.push(record);
                if records.len() == BATCH {
                    self.writer.append(&std::mem::take(&mut records))?;
                }
                let node = self.tree.find(&real).map(|node| &self.tree.nodes[node]);
                if let (Some(node), Some(present)) = (node, present)
                    && node.unlisted == Unlisted::Imported
                {
                    let names = unless_short(present.names())?.unwrap_or_default();
                    let unseen = names.iter().filter(|name| !node.children.contains_key(*name));
                    pending.extend(unseen.map(|name| path::join(&real, name)));
                }
            }
            let children = node.into_iter().flat_map(|node| self.tree.nodes[node].children.keys());
            pending.extend(children.rev().map(|name| path::join(&real, name)));
        }
        Ok(records)
    }

    fn after(&self, real: &[u8], present: Option<&Present>, died: Option<i64>) -> Result<Record> {
        let path = Text(real.to_vec());
        let Some((present, mut state)) = present.and_then(|it| Some((it, State::of(it).ok()?)))
        else {
            return Ok(Record::After { path, state: None, is_rewritten: false });
        };
        state.is_foreign = !state.is_folder()
            && died.is_some_and(|died| present.metadata.changed.seconds > died + GRACE);
        let node = self.tree.find(real);
        let content = node.and_then(|node| self.tree.original(node)).map(|it| it.content);
        if present.metadata.is_file() && content != Some(Content::Untouched) {
            let file = present.folder.open(&present.name, OpenFlags::RDONLY, 0).at(real);
            state.digest = unless_short(file)?.and_then(|it| content::digest(&it, state.size).ok());
        }
        let is_rewritten = node.is_some_and(|node| self.is_rewritten(node, present, &state));
        Ok(Record::After { path, state: Some(state), is_rewritten })
    }

    /// Being opened for writing does not yet make a file differ.
    fn is_rewritten(&self, node: NodeId, present: &Present, after: &State) -> bool {
        let Some(number) = self.tree.nodes[node].original else { return false };
        let original = &self.tree.originals[number];
        let (before, length) = (&original.state, after.size);
        let is_same = || match original.content {
            Content::Prefix { digest } => Some(digest == after.digest),
            // The clock may not have moved, or the time may have been set back.
            Content::Stored => {
                let saved = self.shelf.open(number, original.zone).ok()?;
                content::are_equal(&saved, &present.read().ok()?, length).ok()
            }
            _ => Some(true),
        };
        original.content != Content::Untouched
            && (before.size != length
                || before.modified != after.modified
                || is_same() != Some(true))
    }
}

impl Journal {
    /// Seals the entries whose processes have died.
    pub(crate) fn seal_dead_entries(&self, _: &Lock) -> Result<()> {
        let open = self.update(|ledger| self.catch_up(ledger).map(|()| ledger.open.clone()))?;
        for (id, reserved) in open {
            let entry = self.entry(id);
            if entry.is_live()?
                || (entry.summary()?.is_none() && self.seal_dead(&entry, reserved)?)
            {
                continue;
            }
            let size = entry.summary()?.map_or(0, |summary| entry.size(&summary));
            self.update(|ledger| {
                ledger.settle(id, size);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Tells whether the entry could be read. One that cannot stays until the budget removes it.
    fn seal_dead(&self, entry: &Entry, reserved: u64) -> Result<bool> {
        let Some(header) = entry.header()? else { return Ok(false) };
        let (mut tree, mut length, mut unused_link) = (Tree::new(), 0, None);
        // A survey that was begun is made anew.
        let is_of_work = |next: &Result<_>| !matches!(next, Ok((_, Record::After { .. })));
        let mut records = entry.read()?.take_while(is_of_work).peekable();
        while let Some((end, record)) = records.next().transpose()? {
            if let Record::Edit(edit) = &record
                && records.peek().is_none()
                && !was_made(edit)?
            {
                unused_link = edit.linked;
                break;
            }
            if tree.apply(record).is_none() {
                return Ok(false);
            }
            length = end;
        }
        drop(records);
        if let Some((original, found)) =
            unused_link.and_then(|it| Some((it, tree.originals.get(it)?)))
        {
            entry.shelf().remove(original, found.zone);
        }
        let (writer, last_alive) = Writer::resume(entry, length)?;
        // A run's programs write long after the last record, so only an undo's end can be dated.
        let died =
            last_alive.duration_since(UNIX_EPOCH).ok().filter(|_| header.purpose != Purpose::Run);
        let mut live = Live::new(self, entry.clone(), header, writer, tree);
        for (number, original) in live.tree.originals.iter().enumerate() {
            let size = live.shelf.size(number, original.zone).unwrap_or(0);
            live.usage.size += size;
            live.usage.build_size += if original.zone == Zone::Build { size } else { 0 };
        }
        live.usage.size = live.usage.size.max(reserved);
        let records = live.survey(died.map(|time| time.as_secs() as i64))?;
        live.end(records, true).map(|_| true)
    }
}

/// Whether the change that a killed process recorded last was made.
fn was_made(edit: &Edit) -> Result<bool> {
    let inode_at = |path: &Text| {
        let present = unless_short(Reach::default().look(&path.0));
        present.map(|present| present.flatten().map(|it| it.metadata.id.inode))
    };
    Ok(match &edit.action {
        Action::Create { path, .. } | Action::Link { path, .. } => inode_at(path)?.is_some(),
        Action::Import { path, inode } => inode_at(path)? == Some(*inode),
        Action::Move { from: path, inode, .. } | Action::Remove { path, inode } => {
            inode_at(path)? != Some(*inode)
        }
    })
}
