//! The entries that belay made for a workspace in folders like `/tmp`, and its programs' IPC objects.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Result, State, key_of, load, store};

#[derive(Serialize, Deserialize)]
struct SharedEntry {
    fingerprint: String,
}

impl State {
    pub(crate) fn shared_entry(&self, workspace: &[u8], entry: &[u8]) -> Option<String> {
        let record = self.shared_record(workspace, entry).ok()?;
        Some(load::<SharedEntry>(&record).ok()??.fingerprint)
    }

    pub(crate) fn record_shared_entry(
        &self,
        workspace: &[u8],
        entry: &[u8],
        fingerprint: &str,
    ) -> Result<()> {
        store(
            &self.shared_record(workspace, entry)?,
            SharedEntry { fingerprint: fingerprint.into() },
        )
    }

    /// A record that stays behind is harmless: its fingerprint matches nothing.
    pub(crate) fn forget_shared_entry(&self, workspace: &[u8], entry: &[u8]) {
        let _ = self.shared_record(workspace, entry).map(std::fs::remove_file);
    }

    fn shared_record(&self, workspace: &[u8], entry: &[u8]) -> Result<PathBuf> {
        Ok(self.workspace_folder(workspace)?.join(format!("shared/{}.json", key_of(entry))))
    }
}
