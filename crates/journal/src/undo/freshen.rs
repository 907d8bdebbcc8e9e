//! Which time a restored file gets, so that no build tool takes a stale build for a fresh one.
//!
//! `make` and cargo rebuild when a source is newer than its product. So a source whose content has
//! changed under them must look new, and a product must keep its old time. A product is what `make`
//! wrote, what is compiled, and what lies among build output.

use std::time::Duration;

use belay_host::{path, system};

use super::plan::Plan;
use super::restore::Restorer;
use crate::content;
use crate::error::{Result, as_path, unless_short};
use crate::fold::Fold;
use crate::git_index::is_in_git;
use crate::reach::Present;
use crate::store::record::{Record, State, Time, Zone};
use crate::tree::NodeId;

impl Plan {
    pub(super) fn is_product(&self, node: NodeId) -> bool {
        let original =
            self.tree.original(node).or_else(|| self.tree.original(self.tree.former_of(node)?));
        original.is_some_and(|it| it.is_product || it.zone == Zone::Build)
    }

    /// Waits for the next second, if a Python source that is to be restored was written in this
    /// one. Python takes its bytecode as current while the source has the same size and time, in
    /// whole seconds.
    pub(super) fn outwait_python(&self, began: Time) {
        let now = system::now();
        if self.python_times.iter().any(|&time| time < began && time.0 == now.seconds) {
            std::thread::sleep(
                Duration::from_secs(1) - Duration::from_nanos(now.nanoseconds.into()),
            );
        }
    }
}

impl Restorer<'_> {
    /// The state that a file is to get. `is_changed` says that its path has had other content.
    pub(super) fn freshened(
        &mut self,
        node: NodeId,
        present: &Present,
        before: &State,
        is_changed: bool,
    ) -> Result<State> {
        let is_merged = self.plan.tree.nodes[node]
            .original
            .is_some_and(|it| self.plan.merged.contains_key(&it));
        let is_needed = (is_changed || self.plan.is_built_upon) && !self.plan.is_product(node);
        match is_merged {
            true => Ok(State { modified: system::now().into(), ..before.clone() }),
            false if is_needed => self.as_new_source(present, before),
            false => Ok(before.clone()),
        }
    }

    fn as_new_source(&mut self, present: &Present, before: &State) -> Result<State> {
        let start = present.open_plainly().and_then(|file| content::read(&file, 0, 8).ok());
        // git's own files keep their times, since git compares those with each other.
        let is_source = present.metadata.is_file()
            && !is_in_git(present.folder.path())
            && !start.is_some_and(|start| content::is_compiled(&start));
        if !is_source || self.plan.is_rollback {
            return Ok(before.clone());
        }
        let modified = system::now().into();
        self.live.record(Record::Retimed { was: before.modified, is: modified })?;
        Ok(State { modified, ..before.clone() })
    }

    /// Gives new times to the sources in a folder that has been moved back. Another folder stood
    /// there meanwhile, and may have been built from files of the same names.
    pub(super) fn freshen_beneath(&mut self, top: &[u8]) -> Result<()> {
        let mut pending = if self.plan.is_rollback { Vec::new() } else { vec![top.to_vec()] };
        while let Some(real) = pending.pop() {
            let Some(present) = unless_short(self.reach.look(&real))?.flatten() else { continue };
            if present.metadata.is_file() {
                let before = State::of(&present)?;
                let fresh = self.as_new_source(&present, &before)?;
                self.set_attributes(&present, &fresh, false, fresh.modified != before.modified)?;
            } else if Fold::by_name(&present.name).is_none()
                && !as_path(&real).join("CACHEDIR.TAG").exists()
            {
                let names = unless_short(present.names())?.unwrap_or_default();
                pending.extend(names.iter().map(|name| path::join(&real, name)));
            }
        }
        Ok(())
    }
}
