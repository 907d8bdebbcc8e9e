//! The folders that hold `bash` for an agent, each with a record of the project that it is for.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Result, base_folder, key_of, load, store};
use crate::SetupError;

/// Shims live in the user's configuration folder. No script may change that, and users do not clear
/// it as they may the state folder.
const SHIMS: &str = "belay/shims";
const RECORD: &str = "shim.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Shim {
    pub agent: String,
    #[serde(with = "super::bytes")]
    pub workspace: Vec<u8>,
}

impl Shim {
    pub fn folder(&self) -> Result<PathBuf> {
        let nowhere =
            || SetupError::new("there is nowhere to keep the shim: set HOME or XDG_CONFIG_HOME");
        let base = base_folder("XDG_CONFIG_HOME", ".config").ok_or_else(nowhere)?;
        Ok(base.join(SHIMS).join(&key_of(&self.workspace)[..12]).join(&self.agent))
    }

    /// Makes the folder, with the record in it.
    pub fn save(&self) -> Result<()> {
        store(&self.folder()?.join(RECORD), self)
    }

    /// `None` for any other folder: a script could have planted a record there.
    pub fn in_folder(folder: &Path) -> Result<Option<Self>> {
        if !folder.ancestors().nth(2).is_some_and(|shims| shims.ends_with(SHIMS)) {
            return Ok(None);
        }
        let record = folder.join(RECORD);
        let missing = || SetupError::at(&record, "it is missing; run `belay init AGENT` again");
        load(&record)?.ok_or_else(missing).map(Some)
    }
}
