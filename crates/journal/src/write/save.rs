//! Saving a file's content, within the budget.

use belay_host::{Errno, OpenFlags};

use super::Terms;
use super::live::{Intent, Live};
use crate::error::{Error, Result};
use crate::reach::Present;
use crate::store::Room;
use crate::store::entry::{BUILD, remove_folder};
use crate::store::record::{Content, Edit, Purpose, Record, Zone};
use crate::{content, fault};

/// What an entry takes of the budget.
#[derive(Default)]
pub(super) struct Usage {
    pub size: u64,
    pub build_size: u64,
    reserved: u64,
    /// Part of a build is worth less than none, so once some is given up, all of it is.
    has_given_up_build: bool,
}

impl Live {
    /// For appending. The old content stays where it is, and a digest can show that it did.
    pub(super) fn save_length(
        &mut self,
        original: usize,
        present: &Present,
        terms: Terms,
    ) -> Result<()> {
        let found = &self.tree.originals[original];
        if found.content != Content::Untouched {
            return Ok(());
        }
        if present.metadata.size < found.state.size {
            return self.save_copy(original, present, terms);
        }
        let digest = present.digest(found.state.size)?;
        self.record(Record::Saved { original, content: Content::Prefix { digest } })
    }

    pub(super) fn save_copy(
        &mut self,
        original: usize,
        present: &Present,
        terms: Terms,
    ) -> Result<()> {
        if matches!(self.tree.originals[original].content, Content::Stored | Content::Lost) {
            return Ok(());
        }
        loop {
            match self.copy_to_shelf(original, present, terms) {
                Ok(()) => return Ok(()),
                Err(Error::Store(Errno::NOSPC | Errno::DQUOT))
                    if self.free_disk(terms).unwrap_or(false) => {}
                Err(error) => return self.give_up(original, error, terms),
            }
        }
    }

    /// Tells whether there was older build output to drop. A full disk costs no step.
    fn free_disk(&self, terms: Terms) -> Result<bool> {
        // An undo holds the lock itself.
        Ok(self.header.purpose == Purpose::Run
            && self.journal.drop_oldest_build_output(&self.journal.lock_history(terms.pulse)?)?)
    }

    fn copy_to_shelf(&mut self, original: usize, present: &Present, terms: Terms) -> Result<()> {
        let (file, found) = (present.read()?, &self.tree.originals[original]);
        let (length, zone) = (found.state.size, found.zone);
        let is_intact = match found.content {
            Content::Prefix { digest: Some(digest) } => {
                file.at_open().size >= length && content::digest(&file, length) == Ok(digest)
            }
            Content::Prefix { digest: None } => file.at_open().size >= length,
            _ => file.at_open().size == length,
        };
        if !is_intact {
            return Err(Error::Overtaken);
        }
        let cost = content::cost(&present.metadata, length);
        self.charge(cost, zone, terms)?;
        let copy = || {
            let (folder, name) = self.shelf.place(original, zone)?;
            let flags = OpenFlags::WRONLY | OpenFlags::CREATE | OpenFlags::EXCL;
            content::copy(&file, &folder.open(&name, flags, 0o600)?, length, terms.pulse)
        };
        let copied = copy().map_err(|errno| match errno {
            Errno::CANCELED => Error::Cancelled,
            _ => Error::Store(errno),
        });
        let saved =
            copied.and_then(|()| self.record(Record::Saved { original, content: Content::Stored }));
        saved.inspect_err(|_| self.unshelve(original, cost))
    }

    /// Records `edit`, with the file that it removes kept by a hard link. Nothing is returned if
    /// a link cannot be made, as between file systems.
    pub(super) fn save_by_link(
        &mut self,
        original: usize,
        present: &Present,
        edit: &Edit,
        terms: Terms,
    ) -> Result<Option<Intent>> {
        let found = &self.tree.originals[original];
        let (zone, cost) = (found.zone, content::cost(&present.metadata, present.metadata.size));
        if present.metadata.size != found.state.size {
            return Err(Error::Overtaken);
        }
        if let Err(error) = self.charge(cost, zone, terms) {
            return self.give_up(original, error, terms).map(|()| None);
        }
        let edit = Edit { linked: Some(original), ..edit.clone() };
        let intent = Intent { edit, offset: self.writer.length(), cost, freed: None };
        // The record goes first, so that a recovery knows of a link to a file that is still in use.
        let linked = self.writer.append([&Record::Edit(intent.edit.clone())]).and_then(|()| {
            fault::point()?;
            let (folder, name) = self.shelf.place(original, zone)?;
            Ok(present.folder.hard_link(&present.name, &folder, &name)?)
        });
        if linked.is_err() {
            self.withdraw(&intent);
        }
        Ok(linked.ok().map(|()| intent))
    }

    /// Takes back the record of a change that was not made.
    pub(super) fn withdraw(&mut self, intent: &Intent) {
        if let Some(original) = intent.edit.linked {
            self.unshelve(original, intent.cost);
        }
        self.writer.take_back(intent.offset);
    }

    fn unshelve(&mut self, original: usize, cost: u64) {
        let zone = self.tree.originals[original].zone;
        self.shelf.remove(original, zone);
        self.usage.size -= cost;
        self.usage.build_size -= if zone == Zone::Build { cost } else { 0 };
    }

    /// Goes on without the content if it is build output or the user has agreed.
    fn give_up(&mut self, original: usize, error: Error, terms: Terms) -> Result<()> {
        let is_build = self.tree.originals[original].zone == Zone::Build;
        match error {
            Error::Cancelled | Error::Overtaken => return Err(error),
            _ if error.shortage().is_some() => return Err(error),
            _ if is_build && self.header.purpose == Purpose::Run => self.give_up_build()?,
            _ if terms.may_lose => {}
            _ => return Err(error),
        }
        self.record(Record::Saved { original, content: Content::Lost })
    }

    fn give_up_build(&mut self) -> Result<()> {
        if !self.usage.has_given_up_build {
            remove_folder(&self.entry.path.join(BUILD))?;
            self.usage.size -= std::mem::take(&mut self.usage.build_size);
            self.usage.has_given_up_build = true;
        }
        Ok(())
    }

    fn charge(&mut self, cost: u64, zone: Zone, terms: Terms) -> Result<()> {
        let is_build = zone == Zone::Build;
        if is_build && self.usage.has_given_up_build {
            return Err(Error::BudgetFull);
        }
        // An undo is never refused for room. The next step makes up for it.
        if self.header.purpose == Purpose::Run && self.usage.size + cost > self.usage.reserved {
            self.make_room(cost, is_build, terms)?;
        }
        self.usage.size += cost;
        self.usage.build_size += if is_build { cost } else { 0 };
        Ok(())
    }

    fn make_room(&mut self, cost: u64, is_build: bool, terms: Terms) -> Result<()> {
        let journal = self.journal.clone();
        if cost > journal.budget.max_size {
            return Err(Error::TooLarge);
        }
        loop {
            let at_best = match journal.reserve(self.entry.id, self.usage.size + cost)? {
                Room::Short { at_best } => at_best,
                Room::Reserved(reserved) => {
                    self.usage.reserved = reserved;
                    return Ok(());
                }
            };
            // Nothing is removed for a file that would not fit even then.
            let spare = if is_build { 0 } else { self.usage.build_size };
            if self.usage.size - spare + cost > at_best {
                return Err(Error::BudgetFull);
            }
            let lock = journal.lock_history(terms.pulse)?;
            if journal.drop_oldest_build_output(&lock)? {
                continue;
            }
            if spare > 0 {
                self.give_up_build()?;
            } else if is_build || !journal.drop_oldest_entry(&lock, u64::MAX)? {
                return Err(Error::BudgetFull);
            }
        }
    }
}
