//! An entry that is being written: what must be recorded before each kind of change.

use std::collections::HashMap;

use belay_host::{Errno, FileId, path};

use super::build_output::{MovedIn, is_among_build_output, is_inside};
use super::usage::Usage;
use super::watch::Watch;
use super::{Change, Name, Terms};
use crate::error::{At, Error, Result};
use crate::reach::{Present, Reach, is_journalled};
use crate::store::disk::Flush;
use crate::store::entry::{Entry, Writer};
use crate::store::record::{Action, Edit, Header, Purpose, Record, State, Text, Zone};
use crate::store::shelf::Shelf;
use crate::tree::{Known, Tree};
use crate::{Journal, Label, fault, git_index};

pub(crate) struct Live {
    pub(crate) journal: Journal,
    pub(crate) entry: Entry,
    pub(crate) header: Header,
    pub(crate) writer: Writer,
    pub(crate) tree: Tree,
    pub(super) shelf: Shelf,
    pub(super) usage: Usage,
    pub(super) watch: Watch,
    pub(crate) unflushed: Flush,
    /// What the user must hear.
    pub(crate) notices: Vec<String>,
    /// A large file that a step wrote may go unsaved if that is the only way to free a full disk.
    pub(crate) may_lose_for_room: bool,
    /// What is being changed is a product of a build, and something has been.
    pub(crate) is_building: bool,
    pub(super) has_built: bool,
    /// No other step has its turn's number.
    pub(super) owns_turn: bool,
    moved_in: MovedIn,
    /// The originals that have several names, so that each is saved once, as it first was.
    shared: HashMap<FileId, usize>,
}

/// An edit that has been recorded, and whose change is about to be made.
pub(crate) struct Intent {
    pub(super) edit: Edit,
    /// Where its record starts.
    pub(super) offset: u64,
    /// What it takes of the budget.
    pub(super) cost: u64,
    /// A file that it removes for good, whose inode may then be used again.
    pub(super) freed: Option<FileId>,
}

impl Live {
    /// The store fills in most of `header`.
    pub(crate) fn begin(journal: &Journal, header: Header, label: &Label) -> Result<Self> {
        let owns_turn = header.turn == 0 && label.turn.is_none();
        let (entry, writer, header) = journal.add_entry(header, label)?;
        Ok(Self { owns_turn, ..Self::new(journal, entry, header, writer, Tree::new()) })
    }

    pub(super) fn new(
        journal: &Journal,
        entry: Entry,
        header: Header,
        writer: Writer,
        tree: Tree,
    ) -> Self {
        Self {
            journal: journal.clone(),
            shelf: entry.shelf(),
            entry,
            header,
            writer,
            tree,
            usage: Usage::default(),
            watch: Watch::default(),
            unflushed: Flush::default(),
            notices: Vec::new(),
            may_lose_for_room: true,
            is_building: false,
            has_built: false,
            owns_turn: false,
            moved_in: MovedIn::default(),
            shared: HashMap::new(),
        }
    }

    /// Saves and records all that `change` needs. If this fails, the change must not be made.
    pub(crate) fn prepare(&mut self, change: Change, terms: Terms) -> Result<Option<Intent>> {
        match change {
            // What the entry itself made has no earlier state to save.
            Change::Write(name) | Change::Append(name) | Change::Attributes(name)
                if self.tree.known(&name.path()) == Known::New =>
            {
                Ok(None)
            }
            Change::Write(name) | Change::Append(name) => {
                let Some(present) = name.look()?.filter(|it| it.metadata.is_file()) else {
                    return Ok(None);
                };
                match (self.note(&present)?, change) {
                    (Some(original), Change::Append(_)) => {
                        self.save_length(original, &present, terms)?
                    }
                    (Some(original), _) => self.save_copy(original, &present, terms)?,
                    (None, _) => {}
                }
                Ok(None)
            }
            Change::Attributes(name) => self.prepare_attributes(name).map(|()| None),
            Change::Create { at, is_folder } => {
                self.prepare_creation(at, Action::Create { path: at.text(), is_folder }, terms)
            }
            Change::Link { existing, new } => self.prepare_link(existing, new, terms),
            Change::Remove(name) => self.prepare_removal(name, terms),
            Change::MoveOut(name) => self.prepare_move_out(name, terms),
            Change::Move { from, to } => self.prepare_move(from, to, true, terms),
            Change::MoveIn { from, to } => self.prepare_move(from, to, false, terms),
        }
    }

    /// Ends what [`Live::prepare`] began, once it is known whether the change was made.
    pub(crate) fn conclude(&mut self, intent: Option<Intent>, was_made: bool) {
        let Some(intent) = intent else { return };
        if !was_made {
            return self.withdraw(&intent);
        }
        if !matches!(intent.edit.action, Action::Create { .. } | Action::Link { .. }) {
            // Without it, a recovery looks at the files to see that the change was made.
            let _ = self.writer.append([&Record::Done]);
        }
        if let Some(id) = intent.freed {
            self.shared.remove(&id);
        }
        self.tree.apply(Record::Edit(intent.edit));
    }

    /// Makes a change for an undo, for which nothing may go unsaved.
    pub(crate) fn perform<T>(
        &mut self,
        change: Change,
        act: impl FnOnce() -> belay_host::Result<T>,
    ) -> Result<T> {
        let intent = loop {
            match self.prepare(change, Terms::STRICT) {
                Err(error) if error.is_disk_full() && self.journal.use_reserve() => {}
                prepared => break prepared?,
            }
        };
        let result = fault::point().and_then(|()| act());
        self.conclude(intent, result.is_ok());
        result.at(&change.subject().path())
    }

    /// To be called when a file has been saved only because it is still open from an earlier step.
    pub(super) fn note_carried(&mut self, change: Change) -> Result<()> {
        self.note_own_change(change);
        match self.tree.known(&change.subject().path()) {
            Known::Original(original) if !self.tree.originals[original].is_carried => {
                self.record(Record::Carried { original })
            }
            _ => Ok(()),
        }
    }

    fn prepare_attributes(&mut self, name: Name) -> Result<()> {
        let Some(present) = name.look()? else { return Ok(()) };
        // An undo sets the time of each folder that it has worked in, which is not worth listing.
        let is_listed = self.header.purpose == Purpose::Run;
        match self.note(&present)? {
            Some(original) if is_listed && !self.tree.originals[original].is_touched => {
                self.record(Record::Touched { original })
            }
            _ => Ok(()),
        }
    }

    fn prepare_creation(
        &mut self,
        at: Name,
        action: Action,
        terms: Terms,
    ) -> Result<Option<Intent>> {
        if self.tree.find(&at.path()).is_some() {
            // Either the call is about to fail, or another process has removed the name.
            return if at.look()?.is_some() { Ok(None) } else { Err(Error::Overtaken) };
        }
        self.note_folder(at.folder.path())?;
        self.intend(action, None, terms).map(Some)
    }

    /// What is written through the new name changes the old one, so the two share an original.
    fn prepare_link(&mut self, existing: Name, new: Name, terms: Terms) -> Result<Option<Intent>> {
        let mut action = Action::Create { path: new.text(), is_folder: false };
        if let Some(present) = existing.look()?.filter(|present| present.metadata.is_file())
            && let Some(original) = self.note(&present)?
        {
            self.shared.insert(present.metadata.id, original);
            action = Action::Link { path: new.text(), original };
        }
        self.prepare_creation(new, action, terms)
    }

    fn prepare_removal(&mut self, name: Name, terms: Terms) -> Result<Option<Intent>> {
        let Some(present) = name.look()? else { return Ok(None) };
        self.note_folder(name.folder.path())?;
        if !is_journalled(present.metadata.kind) && self.tree.find(&name.path()).is_none() {
            return Ok(None);
        }
        let action = Action::Remove { path: name.text(), inode: present.metadata.id.inode };
        self.intend(action, Some(&present), terms).map(Some)
    }

    /// The files can be written in scratch, so a link would not keep them as they are.
    fn prepare_move_out(&mut self, name: Name, terms: Terms) -> Result<Option<Intent>> {
        Reach::default().walk(&name.path(), |present| {
            (terms.pulse)().map_err(|_| Error::Cancelled)?;
            if present.metadata.is_file() && present.metadata.links > 1 {
                return Err(Error::LinkedFromScratch);
            }
            let original = self.note(present)?.filter(|_| present.metadata.is_file());
            original.map_or(Ok(()), |original| self.save_copy(original, present, terms))
        })?;
        self.prepare_removal(name, terms)
    }

    fn prepare_move(
        &mut self,
        from: Name,
        to: Name,
        is_tracked: bool,
        terms: Terms,
    ) -> Result<Option<Intent>> {
        let (Some(moved), replaced) = (from.look()?, to.look()?) else { return Ok(None) };
        let inode = moved.metadata.id.inode;
        let is_same = replaced.as_ref().is_some_and(|it| it.metadata.id == moved.metadata.id);
        if is_same || path::beneath(&from.path(), &to.path()).is_some() {
            // The call does nothing, or fails.
            return Ok(None);
        }
        if !is_journalled(moved.metadata.kind) {
            return self.prepare_removal(to, terms);
        }
        if replaced.is_none() && self.tree.find(&to.path()).is_some() {
            return Err(Error::Overtaken);
        }
        self.note_folder(to.folder.path())?;
        let (mut action, mut original) = (Action::Import { path: to.text(), inode }, None);
        if is_tracked {
            self.note_folder(from.folder.path())?;
            original = self.note(&moved)?;
            action = Action::Move { from: from.text(), to: to.text(), inode };
        }
        let is_among = |name: Name| {
            is_among_build_output(&self.journal.workspace, &name.path(), moved.metadata.is_folder())
        };
        let was_built = || match original {
            Some(original) => self.tree.originals[original].zone == Zone::Build,
            None => is_tracked && is_among(from),
        };
        if is_among(to) && !was_built() {
            self.mark_moved_in(&moved)?;
        }
        self.intend(action, replaced.as_ref(), terms).map(Some)
    }

    pub(crate) fn mark_moved_in(&mut self, present: &Present) -> Result<()> {
        self.moved_in.add(&self.journal, present)
    }

    /// Records an edit, and saves what it is going to remove.
    fn intend(
        &mut self,
        action: Action,
        removed: Option<&Present>,
        terms: Terms,
    ) -> Result<Intent> {
        let (mut edit, mut freed) = (Edit { action, linked: None, remains: None }, None);
        if let Some(present) = removed
            && let Some(original) = self.note(present)?
            && present.metadata.is_file()
        {
            if present.metadata.links > 1 {
                edit.remains = Some(State::of(present)?);
                self.save_copy(original, present, terms)?;
            } else {
                freed = Some(present.metadata.id);
                if let Some(intent) = self.save_removed(original, present, &edit, terms)? {
                    return Ok(Intent { freed, ..intent });
                }
            }
        }
        let offset = self.writer.length();
        self.writer.append([&Record::Edit(edit.clone())])?;
        Ok(Intent { edit, offset, cost: 0, freed })
    }

    /// Records how something is, unless that has been done. What the entry made has no original.
    fn note(&mut self, present: &Present) -> Result<Option<usize>> {
        let real = present.path();
        match self.tree.known(&real) {
            _ if !is_journalled(present.metadata.kind) => Ok(None),
            Known::Original(original) => Ok(Some(original)),
            Known::New => Ok(None),
            Known::Foreign => Err(Error::Overtaken),
            Known::Unrecorded => {
                let above =
                    path::parent(&real).filter(|above| is_inside(&self.journal.workspace, above));
                let around = above.map_or(Ok(Zone::Plain), |above| self.note_folder(above))?;
                self.record_found(present, around).map(Some)
            }
        }
    }

    /// Notes a folder, and those between it and the workspace, which decide its zone.
    pub(crate) fn note_folder(&mut self, real: &[u8]) -> Result<Zone> {
        let (mut unrecorded, mut zone) = (Vec::new(), Zone::Plain);
        for folder in path::ancestors(real) {
            match self.tree.known(folder) {
                _ if folder != real && !is_inside(&self.journal.workspace, folder) => {}
                Known::Unrecorded => {
                    unrecorded.push(folder);
                    continue;
                }
                Known::Original(original) => zone = self.tree.originals[original].zone,
                Known::New => {}
                Known::Foreign => return Err(Error::Overtaken),
            }
            break;
        }
        let mut reach = Reach::default();
        for folder in unrecorded.into_iter().rev() {
            let present = reach.look(folder)?.ok_or(Errno::NOENT).at(folder)?;
            let original = self.record_found(&present, zone)?;
            zone = self.tree.originals[original].zone;
        }
        Ok(zone)
    }

    fn record_found(&mut self, present: &Present, around: Zone) -> Result<usize> {
        let (real, metadata) = (present.path(), &present.metadata);
        let zone = match is_inside(&self.journal.workspace, &real) {
            true => self.moved_in.zone(&self.journal, present, around),
            false => Zone::Plain,
        };
        let same_as = self.shared.get(&metadata.id).copied().filter(|_| metadata.is_file());
        // Work must not be given up along with a link to it that lies among build output.
        let same_as = same_as
            .filter(|&it| zone == Zone::Build || self.tree.originals[it].zone != Zone::Build);
        let original = same_as.unwrap_or(self.tree.originals.len());
        let state = State { staged: git_index::staged_in(present), ..State::of(present)? };
        let is_product = self.is_building && metadata.is_file();
        self.record(Record::Found { path: Text(real), state, zone, same_as, is_product })?;
        if metadata.is_file() && metadata.links > 1 {
            self.shared.insert(metadata.id, original);
        }
        Ok(original)
    }

    pub(crate) fn record(&mut self, record: Record) -> Result<()> {
        self.writer.append([&record])?;
        self.tree.apply(record);
        Ok(())
    }
}
