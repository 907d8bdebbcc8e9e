//! The programs of one session: how they are confined, and which of their trees are alive.

use std::sync::Arc;

use belay_gate::{Caller, Monitor};
use parking_lot::Mutex;

use super::calls::SessionState;
use super::confinement::Confinement;
use super::tree::Tree;
use crate::Failure;

#[derive(Default)]
pub struct Session {
    /// Made for the first program. A failure is not kept, since its cause may pass.
    confinement: Mutex<Option<Arc<Confinement>>>,
    pub trees: Monitor<Vec<Arc<Tree>>>,
    pub state: Arc<SessionState>,
}

impl Session {
    pub fn sibling(&self) -> Self {
        Self { state: Arc::clone(&self.state), ..Self::default() }
    }

    pub fn confinement(
        &self,
        caller: &Caller,
        is_agent: bool,
    ) -> Result<Arc<Confinement>, Failure> {
        // A program's `stat` never reaches belay, so these folders cannot be made on first use.
        caller.gate().prepare_tool_folders();
        let mut slot = self.confinement.lock();
        Ok(Arc::clone(match &mut *slot {
            Some(made) => made,
            None => slot.insert(Confinement::new(caller, is_agent)?.into()),
        }))
    }

    /// Replaces a confinement that has failed, unless another program has done so meanwhile.
    pub fn fall_back(
        &self,
        failed: &Arc<Confinement>,
        caller: &Caller,
        cause: &str,
    ) -> Result<(), Failure> {
        let mut slot = self.confinement.lock();
        if slot.as_ref().is_some_and(|current| Arc::ptr_eq(current, failed)) {
            *slot = Some(failed.fallback(caller, cause)?.into());
        }
        Ok(())
    }

    pub fn add(&self, tree: &Arc<Tree>) {
        self.state.census.keepers.lock().push(tree.keeper());
        self.trees.update(|trees| trees.push(Arc::clone(tree)));
    }

    /// Must come before the tree is dropped, which frees its keeper's id for another process.
    pub fn remove(&self, tree: &Arc<Tree>) {
        self.state.census.keepers.lock().retain(|&keeper| keeper != tree.keeper());
        self.trees.update(|trees| trees.retain(|other| !Arc::ptr_eq(other, tree)));
    }
}
