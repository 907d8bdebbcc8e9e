//! What is needed to put a workspace's real values back: the key of its placeholders, and the
//! secrets that were found in files. Those of variables are never stored.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use belay_secrets::Secret;
use serde::{Deserialize, Serialize};

use super::{Result, State, load, lock, store};
use crate::SetupError;

/// The oldest are dropped first. A file that still holds one brings it back when it is next used.
const MOST_SECRETS: usize = 4096;
const MOST_PUBLIC: usize = 16384;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredSecrets {
    pub key: [u8; 32],
    pub secrets: Vec<StoredSecret>,
    /// Keyed hashes of values that are in secret files but that scripts know anyway, and so need no
    /// mask.
    pub public: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Secret")]
struct Fields {
    name: String,
    host: Option<String>,
    #[serde(with = "super::bytes")]
    placeholder: Vec<u8>,
    #[serde(with = "super::bytes")]
    value: Vec<u8>,
    #[serde(with = "super::bytes")]
    decoded: Vec<u8>,
    #[serde(with = "super::bytes")]
    quotes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredSecret(#[serde(with = "Fields")] pub Secret);

/// Changes whenever the file does.
pub(crate) type Edition = (u64, u64, i64, i64);

impl State {
    pub(crate) fn edition_of_secrets(&self, workspace: &[u8]) -> Option<Edition> {
        let metadata = self.secrets_file(workspace).ok()?.metadata().ok()?;
        Some((metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
    }

    pub(crate) fn secrets(&self, workspace: &[u8]) -> Result<Option<StoredSecrets>> {
        load(&self.secrets_file(workspace)?)
    }

    /// Adds to what is stored, and gives all of it. A new store gets `key`.
    pub(crate) fn add_secrets(
        &self,
        workspace: &[u8],
        key: [u8; 32],
        secrets: &[Secret],
        public: &[String],
    ) -> Result<StoredSecrets> {
        let file = self.secrets_file(workspace)?;
        let _lock = lock(&file)?;
        let mut all = load(&file)?.unwrap_or(StoredSecrets { key, ..StoredSecrets::default() });
        all.secrets.extend(secrets.iter().cloned().map(StoredSecret));
        all.secrets.drain(..all.secrets.len().saturating_sub(MOST_SECRETS));
        all.public.extend_from_slice(public);
        all.public.drain(..all.public.len().saturating_sub(MOST_PUBLIC));
        store(&file, &all)?;
        Ok(all)
    }

    fn secrets_file(&self, workspace: &[u8]) -> Result<PathBuf> {
        Ok(self.workspace_folder(workspace)?.join("secrets.json"))
    }
}

pub(crate) fn new_key() -> Result<[u8; 32]> {
    let mut key = [0; 32];
    let filled = getrandom::fill(&mut key);
    filled.map(|()| key).map_err(|error| SetupError::new(format!("no random numbers: {error}")))
}
