//! One session's policy and what it remembers.

use std::sync::Arc;

use belay_host::{Folder, Place};

pub struct Gate {
    pub(crate) start: Folder,
    pub(crate) host_prefix: Option<Vec<u8>>,
}

impl Gate {
    /// A gate that may write only beneath the current folder.
    pub fn here() -> crate::Result<Arc<Self>> {
        Ok(Arc::new(Self { start: Folder::current()?, host_prefix: None }))
    }

    /// Whether some call of this command could be allowed, for `help`.
    pub fn may_ever_run(&self, _name: &[u8]) -> bool {
        true
    }

    pub(crate) fn note_created(&self, _place: &Place) {}
}
