//! The entries that belay made for a workspace in folders like `/tmp`, and its programs' IPC objects.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Result, State, key_of, load, store};
use crate::Gate;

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

/// The IPC objects that the workspace's programs made. A `name` here is not a path. The
/// `fingerprint` tells an object from a later one of the same name.
impl Gate {
    /// If this cannot be stored, a later session is refused the object.
    pub fn note_own_object(&self, name: &str, fingerprint: &str) {
        let _ = self.state.record_shared_entry(&self.workspace, name.as_bytes(), fingerprint);
    }

    pub fn is_own_object(&self, name: &str, fingerprint: &str) -> bool {
        self.state.shared_entry(&self.workspace, name.as_bytes()).as_deref() == Some(fingerprint)
    }

    pub fn forget_own_object(&self, name: &str) {
        self.state.forget_shared_entry(&self.workspace, name.as_bytes());
    }
}
