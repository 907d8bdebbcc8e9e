//! The counters that all processes share, so that starting a step reads no earlier one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::record::Purpose;
use super::{ENTRIES, Journal, Lock};
use crate::error::{Error, Result};
use crate::fault;

const VERSION: u32 = 1;
/// The file is padded, and written in place with one call, so that an update needs no new block.
const PADDING: usize = 512;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    version: u32,
    pub last_entry: u64,
    pub last_step: u64,
    /// No entry up to this one is left, and none up to the other has build output left.
    pub cleared_to: u64,
    pub build_cleared_to: u64,
    /// No entry is older than this, in seconds since 1970.
    pub oldest_time: i64,
    /// The latest step that the budget has removed.
    pub dropped_step: u64,
    /// What the sealed entries count for.
    pub sealed_size: u64,
    /// The entries that are not sealed, with the room that each has reserved.
    pub open: BTreeMap<u64, u64>,
}

impl Ledger {
    pub(crate) fn size(&self) -> u64 {
        self.open.values().fold(self.sealed_size, |sum, size| sum.saturating_add(*size))
    }

    /// Moves an entry from the open ones to the sealed ones, unless that has been done.
    pub(crate) fn settle(&mut self, entry: u64, size: u64) {
        if self.open.remove(&entry).is_some() {
            self.sealed_size = self.sealed_size.saturating_add(size);
        }
    }
}

impl Journal {
    pub(crate) fn ledger(&self) -> Result<Ledger> {
        self.update(|ledger| Ok(ledger.clone()))
    }

    /// Changes the ledger while no other process can. `change` must be quick.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> Result<T>) -> Result<T> {
        let lock = Lock::wait(self.open("ledger")?)?;
        let mut bytes = Vec::with_capacity(2 * PADDING);
        (&lock.0).read_to_end(&mut bytes)?;
        let stored = parse(&bytes)?;
        let mut ledger = stored.clone().unwrap_or_default();
        if stored.is_none() {
            self.recount(&mut ledger)?;
        }
        let result = change(&mut ledger)?;
        if stored.as_ref() != Some(&ledger) {
            write(&lock.0, &ledger, bytes.len())?;
        }
        Ok(result)
    }

    /// Takes in an entry whose maker died before it could write the ledger.
    pub(crate) fn catch_up(&self, ledger: &mut Ledger) -> Result<()> {
        if self.entry(ledger.last_entry + 1).path.exists() { self.recount(ledger) } else { Ok(()) }
    }

    /// Works the ledger out from the entries, when it is new or cannot be trusted.
    pub(crate) fn recount(&self, ledger: &mut Ledger) -> Result<()> {
        let ids = self.entry_ids()?;
        let cleared_to = ids.first().map_or(ledger.last_entry, |first| first.saturating_sub(1));
        let reserved = std::mem::take(&mut ledger.open);
        *ledger = Ledger {
            version: VERSION,
            last_entry: ledger.last_entry.max(ids.last().copied().unwrap_or(0)),
            cleared_to,
            build_cleared_to: cleared_to,
            oldest_time: 0,
            sealed_size: 0,
            ..ledger.clone()
        };
        for entry in ids.into_iter().map(|id| self.entry(id)) {
            if let Some(header) = entry.header()?.filter(|header| header.purpose == Purpose::Run) {
                ledger.last_step = ledger.last_step.max(header.step);
            }
            match entry.summary()? {
                Some(summary) => {
                    ledger.sealed_size = ledger.sealed_size.saturating_add(entry.size(&summary))
                }
                None => drop(
                    ledger.open.insert(entry.id, reserved.get(&entry.id).copied().unwrap_or(0)),
                ),
            }
        }
        Ok(())
    }

    /// Oldest first.
    pub(crate) fn entry_ids(&self) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        for entry in fs::read_dir(self.folder.join(ENTRIES))? {
            ids.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
        }
        ids.sort_unstable();
        Ok(ids)
    }
}

/// Nothing is returned for a ledger that is empty or damaged.
fn parse(bytes: &[u8]) -> Result<Option<Ledger>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_json::from_slice::<Versioned>(bytes) {
        Ok(Versioned { version }) if version > VERSION => {
            Err(Error::Unusable("a newer belay wrote this workspace's journal; upgrade to use it"))
        }
        _ => Ok(serde_json::from_slice(bytes).ok()),
    }
}

fn write(file: &File, ledger: &Ledger, old_length: usize) -> Result<()> {
    fault::point()?;
    let mut bytes = serde_json::to_vec(ledger).map_err(io::Error::from)?;
    bytes.resize(bytes.len().next_multiple_of(PADDING).max(old_length), b' ');
    Ok(file.write_all_at(&bytes, 0)?)
}
