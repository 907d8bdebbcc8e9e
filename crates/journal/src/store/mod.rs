//! One workspace's store: its layout and its locks.

mod budget;
pub(crate) mod entry;
mod ledger;
pub(crate) mod record;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use belay_host::{Errno, system};
pub(crate) use budget::Room;
use entry::{Entry, Writer};
use record::{Header, Purpose, Record, Text};

use crate::content::Pulse;
use crate::error::{Error, Result};
use crate::fault;

const ENTRIES: &str = "entries";
/// Exists from the start of an undo or redo to its end. A link, whose target is its first entry.
const UNFINISHED: &str = "unfinished";

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub max_size: u64,
    /// Zero means no limit.
    pub max_age: Duration,
}

/// The saved history of one workspace. Any number of these, in any processes, can share a store.
#[derive(Clone, Debug)]
pub struct Journal {
    pub(crate) folder: PathBuf,
    /// The real path.
    pub(crate) workspace: Vec<u8>,
    pub(crate) budget: Budget,
}

pub(crate) struct Lock(File);

impl Lock {
    fn wait(file: File) -> Result<Self> {
        loop {
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return Ok(locked.map(|()| Self(file))?),
            }
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child that has not yet run `exec` shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Journal {
    /// Nothing is read or made until it is needed.
    pub fn new(folder: PathBuf, workspace: Vec<u8>, budget: Budget) -> Self {
        Self { folder, workspace, budget }
    }

    pub(crate) fn exists(&self) -> Result<bool> {
        match fs::metadata(self.folder.join(ENTRIES)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            found => Ok(found.map(|_| true)?),
        }
    }

    pub(crate) fn make(&self) -> Result<()> {
        if !self.exists()? {
            DirBuilder::new().recursive(true).mode(0o700).create(self.folder.join(ENTRIES))?;
        }
        Ok(())
    }

    pub(crate) fn entry(&self, id: u64) -> Entry {
        Entry { id, path: self.folder.join(format!("{ENTRIES}/{id}")) }
    }

    pub(crate) fn open(&self, name: &str) -> Result<File> {
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(0o600);
        Ok(options.open(self.folder.join(name))?)
    }

    /// Held to undo, to recover and to remove entries. It is taken before the ledger's, never after.
    pub(crate) fn lock_history(&self, pulse: Pulse) -> Result<Lock> {
        let file = self.open("lock")?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock(file)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => pulse().map_err(|_| Error::Cancelled)?,
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Makes a live entry. A run gets the next step number in place of `step`.
    pub(crate) fn add_entry(
        &self,
        purpose: Purpose,
        step: u64,
        command: &[u8],
    ) -> Result<(Entry, Writer, Header)> {
        self.update(|ledger| {
            self.catch_up(ledger)?;
            let entry = self.entry(ledger.last_entry + 1);
            let step = if purpose == Purpose::Run { ledger.last_step + 1 } else { step };
            let command = Text(command.iter().copied().filter(|&byte| byte != 0).collect());
            let header = Header { step, time: system::now().seconds, command, purpose };
            fault::point()?;
            DirBuilder::new().mode(0o700).create(&entry.path)?;
            let begin = || {
                let mut writer = Writer::create(&entry)?;
                writer.append([&Record::Begin(header.clone())]).map(|()| writer)
            };
            // Removing a tree takes a descriptor, which may be just what was lacking.
            let remove =
                || fs::remove_dir(&entry.path).or_else(|_| fs::remove_dir_all(&entry.path));
            let writer = begin().inspect_err(|_| drop(remove()))?;
            (ledger.last_entry, ledger.last_step) = (entry.id, ledger.last_step.max(step));
            ledger.open.insert(entry.id, 0);
            Ok((entry, writer, header))
        })
    }

    /// The first entry of an undo or redo that is under way, or was killed.
    pub(crate) fn unfinished(&self) -> Option<u64> {
        fs::read_link(self.folder.join(UNFINISHED)).ok()?.to_str()?.parse().ok()
    }

    pub(crate) fn mark_unfinished(&self, first_entry: u64) -> Result<()> {
        fault::point()?;
        Ok(std::os::unix::fs::symlink(first_entry.to_string(), self.folder.join(UNFINISHED))?)
    }

    pub(crate) fn mark_finished(&self) -> Result<()> {
        fault::point()?;
        match fs::remove_file(self.folder.join(UNFINISHED)).map_err(Error::from) {
            Err(Error::Store(Errno::NOENT)) => Ok(()),
            removed => removed,
        }
    }
}
