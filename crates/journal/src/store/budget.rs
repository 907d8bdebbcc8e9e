//! Keeping the store within its budget: build output goes first, then the oldest entries.

use belay_host::system;

use super::entry::{BUILD, Entry, remove_folder};
use super::ledger::Ledger;
use super::record::Purpose;
use super::{Journal, Lock};
use crate::content::Pulse;
use crate::error::Result;

/// The most that an entry reserves ahead of need, to spare visits to the ledger.
const AHEAD: u64 = 1 << 20;

/// The answer to a request for room.
pub(crate) enum Room {
    Reserved(u64),
    /// Not now. Removing every sealed entry would leave this much.
    Short {
        at_best: u64,
    },
}

impl Journal {
    /// Sets an open entry's share of the budget to at least `size`.
    pub(crate) fn reserve(&self, entry: u64, size: u64) -> Result<Room> {
        let max_size = self.budget.max_size;
        self.update(|ledger| {
            let others = ledger.size() - ledger.open.get(&entry).copied().unwrap_or(0);
            let free = max_size.saturating_sub(others);
            if size > free {
                let running = others - ledger.sealed_size;
                return Ok(Room::Short { at_best: max_size.saturating_sub(running) });
            }
            let reserved = free.min(size + AHEAD.min(max_size / 256));
            ledger.open.insert(entry, reserved);
            Ok(Room::Reserved(reserved))
        })
    }

    /// Whether [`Journal::trim`] has work to do.
    pub(crate) fn needs_trimming(&self, ledger: &Ledger) -> bool {
        ledger.size() > self.budget.max_size || self.is_expired(ledger.oldest_time)
    }

    /// Removes what is too old, and what does not fit apart from the entries from `spared` on.
    pub(crate) fn trim(&self, lock: &Lock, spared: u64) -> Result<()> {
        while self.is_expired(self.ledger()?.oldest_time) {
            let oldest = self.oldest(&self.ledger()?, u64::MAX);
            let header = oldest.as_ref().map(Entry::header).transpose()?;
            let time = header.map(|header| header.map_or(0, |header| header.time));
            match (oldest, time.unwrap_or_else(|| system::now().seconds)) {
                (Some(entry), time) if self.is_expired(time) => self.drop_entry(&entry)?,
                (_, time) => self.update(|ledger| {
                    ledger.oldest_time = time;
                    Ok(())
                })?,
            }
        }
        while self.ledger()?.size() > self.budget.max_size
            && (self.drop_oldest_build_output(lock)? || self.drop_oldest_entry(lock, spared)?)
        {
        }
        Ok(())
    }

    pub(crate) fn trim_if_free(&self, spared: u64) -> Result<()> {
        let never_wait: Pulse = &|| Err(belay_host::Errno::AGAIN);
        self.trim(&self.lock_history(never_wait)?, spared)
    }

    fn is_expired(&self, time: i64) -> bool {
        let age = u64::try_from(system::now().seconds.saturating_sub(time)).unwrap_or(0);
        !self.budget.max_age.is_zero() && age > self.budget.max_age.as_secs()
    }

    /// Tells whether there was any.
    pub(crate) fn drop_oldest_build_output(&self, _: &Lock) -> Result<bool> {
        let ledger = self.ledger()?;
        let mut candidates = self.removable(&ledger, ledger.build_cleared_to, u64::MAX);
        let found = candidates.find(Entry::keeps_build_output);
        let mut freed = 0;
        if let Some(entry) = &found {
            freed = entry.summary()?.map_or(0, |summary| summary.build_size);
            remove_folder(&entry.path.join(BUILD))?;
        }
        let reached = found.as_ref().map_or(ledger.last_entry, |entry| entry.id);
        let cleared_to = self.before_any_in_use(&ledger, reached);
        self.update(|ledger| {
            ledger.sealed_size = ledger.sealed_size.saturating_sub(freed);
            ledger.build_cleared_to = cleared_to;
            Ok(found.is_some())
        })
    }

    /// Tells whether there was one before `spared`, or room was found by counting again.
    pub(crate) fn drop_oldest_entry(&self, _: &Lock, spared: u64) -> Result<bool> {
        match self.oldest(&self.ledger()?, spared) {
            Some(entry) => self.drop_entry(&entry).map(|()| true),
            // A process that was killed while it removed an entry has left the total too high.
            None => self.update(|ledger| {
                let counted = ledger.size();
                self.recount(ledger)?;
                Ok(ledger.size() < counted)
            }),
        }
    }

    fn oldest(&self, ledger: &Ledger, spared: u64) -> Option<Entry> {
        self.removable(ledger, ledger.cleared_to, spared).find(|entry| entry.path.exists())
    }

    fn drop_entry(&self, entry: &Entry) -> Result<()> {
        let step = entry.header()?.filter(|header| header.purpose == Purpose::Run);
        let freed = entry.summary()?.map_or(0, |summary| entry.size(&summary));
        // In one move, so that no half of an entry is ever read.
        let trash = self.folder.join("trash");
        remove_folder(&trash)?;
        std::fs::rename(&entry.path, &trash)?;
        self.update(|ledger| {
            ledger.sealed_size = ledger.sealed_size.saturating_sub(freed);
            ledger.cleared_to = self.before_any_in_use(ledger, entry.id);
            ledger.build_cleared_to = ledger.build_cleared_to.max(ledger.cleared_to);
            ledger.dropped_step = ledger.dropped_step.max(step.map_or(0, |header| header.step));
            Ok(())
        })?;
        remove_folder(&trash)
    }

    /// The sealed entries between two ids, less those that a rollback will need.
    fn removable(&self, ledger: &Ledger, after: u64, before: u64) -> impl Iterator<Item = Entry> {
        let end = before.min(ledger.last_entry + 1).min(self.unfinished().unwrap_or(u64::MAX));
        (after + 1..end).filter(|id| !ledger.open.contains_key(id)).map(|id| self.entry(id))
    }

    fn before_any_in_use(&self, ledger: &Ledger, reached: u64) -> u64 {
        let in_use = ledger.open.keys().copied().chain(self.unfinished());
        in_use.map(|id| id.saturating_sub(1)).fold(reached, u64::min)
    }
}
