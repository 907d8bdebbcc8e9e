//! Keeps an undo from rewriting or removing a file that another process has open for writing.
//!
//! That process would go on as if the content were unchanged, and so corrupt a database, or write
//! to a file that no longer has a name. Force does not lift this. Descriptors of belay's own shell
//! are exempt.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use belay_host::holders::holders_of;
use belay_host::{FileId, system};

use super::plan::Plan;
use crate::reach::Reach;
use crate::tree::{NodeId, Tree};
use crate::{ChangeKind, Holder, UndoError};

/// The pauses between looks, in milliseconds. The programs of a run that has just been killed need
/// a moment to go.
const WAITS: [u64; 5] = [0, 5, 20, 75, 200];

struct Held {
    node: NodeId,
    /// Nothing if it is open through a mapping alone, or by a process that cannot be seen.
    process: Option<u32>,
    /// It looks like a job's log: it is open only for writing, and was so before the step began.
    is_log: bool,
}

impl Tree {
    pub(super) fn changes_only_what_was_open(&self) -> bool {
        let was_open = |node| self.original(node).is_some_and(|it| it.is_carried);
        self.pairs().all(|pair| pair.kind == ChangeKind::Modified && pair.new.is_some_and(was_open))
    }
}

impl Plan {
    /// Whether all that the step changed is files that jobs had open, and still have.
    pub(super) fn is_only_of_running_jobs(&self, is_between_runs: bool) -> bool {
        if self.chosen.is_empty() || !self.tree.changes_only_what_was_open() {
            return false;
        }
        let held = self.held_files();
        let held: HashSet<_> =
            held.iter().filter(|it| it.is_log || is_between_runs).map(|it| it.node).collect();
        self.chosen.iter().all(|node| held.contains(node))
    }

    /// Leaves the logs of running jobs out, and fails for any other file that is held.
    pub(super) fn check_holders(&mut self, step: u64) -> Result<(), UndoError> {
        let mut held = Vec::new();
        for wait in WAITS {
            std::thread::sleep(Duration::from_millis(wait));
            held = self.held_files();
            if held.iter().all(|it| it.is_log) {
                break;
            }
        }
        let logs: HashSet<_> = held.iter().map(|it| it.node).collect();
        if held.iter().all(|it| it.is_log) && (logs.is_empty() || logs.len() < self.chosen.len()) {
            for node in logs {
                self.chosen.remove(&node);
                self.skip(node, "a running job is writing to it");
            }
            return Ok(());
        }
        let describe = |Held { node, process, .. }| {
            let name =
                process.and_then(belay_host::process::name).map(|name| crate::error::shown(&name));
            let who =
                name.zip(process).map(|(name, process)| format!("{name} (process {process})"));
            let path = self.shown(self.tree.path_now(node).or_else(|| self.tree.path_before(node)));
            Holder { path, process, who: who.unwrap_or_else(|| "another process".into()) }
        };
        let mut holders: Vec<_> = held.into_iter().map(describe).collect();
        holders.sort_by(|first, second| first.path.cmp(&second.path));
        holders.dedup_by(|first, second| first.path == second.path);
        Err(UndoError::InUse(step, holders))
    }

    fn held_files(&self) -> Vec<Held> {
        let (tree, mut reach) = (&self.tree, Reach::default());
        // First ask the kernel whether each file has a writer, which is cheap. Searching procfs for
        // the writer is slow.
        let mut suspects = HashMap::<FileId, (NodeId, bool)>::new();
        for &node in
            self.chosen.iter().filter(|&&node| tree.is_new(node) || self.needs_content(node))
        {
            // Where a deleted file is to come back, force would remove what has taken its place.
            let real = tree.path_now(node).or_else(|| {
                tree.path_before(node).filter(|_| {
                    tree.nodes[node]
                        .origin
                        .as_ref()
                        .is_some_and(|spot| tree.occupant(spot).is_none())
                })
            });
            let Some(file) = real.and_then(|real| reach.look(&real).ok()??.open_plainly()) else {
                continue;
            };
            let has_writer = file.has_writer();
            if has_writer != Some(false) {
                suspects.insert(file.at_open().id, (node, has_writer.is_some()));
            }
        }
        if suspects.is_empty() {
            return Vec::new();
        }
        let holders = holders_of(&suspects.keys().copied().collect());
        let was_open = |node| tree.original(node).is_some_and(|it| it.is_carried);
        let others = holders.iter().filter(|it| it.process != system::process_id()).map(|it| {
            let node = suspects[&it.file].0;
            Held { node, process: Some(it.process), is_log: it.only_writes && was_open(node) }
        });
        let is_unseen = |id: &FileId| holders.iter().all(|it| it.file != *id);
        let unseen = suspects.iter().filter(|(id, (_, is_sure))| *is_sure && is_unseen(id));
        others
            .chain(unseen.map(|(_, &(node, _))| Held { node, process: None, is_log: false }))
            .collect()
    }
}
