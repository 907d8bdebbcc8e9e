//! The copies of project files that the user has trusted.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Result, State, key_of, load, store};
use crate::SetupError;

#[derive(Serialize, Deserialize)]
struct Trusted {
    #[serde(with = "super::bytes")]
    folder: Vec<u8>,
    #[serde(with = "super::bytes")]
    content: Vec<u8>,
}

impl State {
    /// Saves looking for a record of each folder above the working one.
    pub(crate) fn trusts_anything(&self) -> bool {
        self.path("trusted").is_ok_and(|folder| folder.exists())
    }

    /// The trusted content of the `belay.toml` in `folder`, a real path.
    pub(crate) fn trusted_copy(&self, folder: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(load::<Trusted>(&self.trust_record(folder)?)?.map(|trusted| trusted.content))
    }

    pub(crate) fn trust(&self, folder: &[u8], content: Vec<u8>) -> Result<()> {
        store(&self.trust_record(folder)?, Trusted { folder: folder.to_vec(), content })
    }

    pub(crate) fn distrust(&self, folder: &[u8]) -> Result<()> {
        let record = self.trust_record(folder)?;
        std::fs::remove_file(&record).map_err(|error| SetupError::at(&record, error))
    }

    fn trust_record(&self, folder: &[u8]) -> Result<PathBuf> {
        self.path(format!("trusted/{}.json", key_of(folder)))
    }
}
