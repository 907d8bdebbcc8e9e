//! Reading the entries as a history: which steps there are, and which are undone.
//!
//! It is read from the newest entry backwards, and only as far as a question needs. An undo comes
//! after its step, so all that became of a step is known by the time that the step is reached.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::content::Pulse;
use crate::error::{Result, unless_short};
use crate::reach::{Present, Reach};
use crate::store::Lock;
use crate::store::entry::Entry;
use crate::store::index::Row;
use crate::store::ledger::Ledger;
use crate::store::record::{Content, Header, Purpose, State, Summary};
use crate::tree::{NodeId, Original, ROOT, Tree};
use crate::write::BETWEEN_RUNS;
use crate::{Journal, StepState, UndoError};

/// How far back to look for the step that has filled the disk.
const RECENT_ENTRIES: usize = 1000;

/// An entry, with its header and summary read.
#[derive(Clone)]
pub(crate) struct Listed {
    pub entry: Entry,
    pub header: Header,
    /// Nothing while it is running, or if the end of its records is lost.
    pub summary: Option<Summary>,
    pub is_running: bool,
}

impl Listed {
    /// Whether it holds what background jobs changed while no script was running.
    pub(crate) fn is_of_jobs(&self) -> bool {
        self.header.command.0 == BETWEEN_RUNS
    }

    /// Whether it changed only caches.
    pub(crate) fn is_incidental(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.is_incidental)
    }

    fn was_interrupted(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.was_interrupted)
    }

    /// What the entry did. If its records are cut short, a name whose final state they lack is
    /// taken as it is on disk now.
    pub(crate) fn tree(&self) -> Result<Tree> {
        let (mut tree, mut reach) = (self.entry.tree()?, Reach::default());
        for node in if tree.is_whole { Vec::new() } else { tree.beneath(ROOT) } {
            let original = tree.nodes[node].original;
            let is_unknown =
                tree.nodes[node].after.is_none() && (original.is_some() || tree.is_new(node));
            let Some(real) = tree.path_now(node).filter(|_| is_unknown) else { continue };
            let Some(present) = unless_short(reach.look(&real))?.flatten() else {
                tree.remove(node);
                continue;
            };
            let after = State::of(&present)?;
            if let Some(original) = original.map(|it| &mut tree.originals[it]) {
                let differs =
                    (after.size, after.modified) != (original.state.size, original.state.modified);
                original.is_rewritten |= differs && original.content != Content::Untouched;
            }
            tree.nodes[node].after = Some(after);
        }
        Ok(tree)
    }
}

/// A step, and what has become of it.
#[derive(Default)]
pub(crate) struct Career {
    /// Nothing once the budget has removed it.
    pub run: Option<Listed>,
    /// The undos that have not been redone, oldest first.
    pub undos: Vec<Listed>,
    /// The latest redo, if it was forced over newer files and nothing has happened to the step
    /// since. Undoing that redo brings those files back.
    pub forced_redo: Option<Listed>,
}

impl Career {
    /// From one step's entries, newest first.
    fn of(entries: Vec<Listed>) -> Self {
        let mut career = Self::default();
        for listed in standing(entries).into_iter().rev() {
            let is_finished = !listed.was_interrupted() && !listed.is_running;
            match listed.header.purpose {
                Purpose::Run if listed.summary.as_ref().is_some_and(|it| it.changes.is_empty()) => {
                }
                Purpose::Run => career.run = Some(listed),
                Purpose::Undo { .. } if is_finished => {
                    career.forced_redo = None;
                    career.undos.push(listed);
                }
                Purpose::Redo { undo, is_forced } if is_finished => {
                    let was_whole = career.state() == StepState::Undone;
                    career.undos.retain(|other| other.entry.id != undo);
                    career.forced_redo = (is_forced && was_whole).then_some(listed);
                }
                _ => {}
            }
        }
        career
    }

    pub(crate) fn state(&self) -> StepState {
        match self.undos.last().map(|undo| &undo.header.purpose) {
            Some(Purpose::Undo { only: None, .. }) => StepState::Undone,
            Some(_) => StepState::PartlyUndone,
            None if self.run.as_ref().is_some_and(|run| run.is_running) => StepState::Running,
            None => StepState::Done,
        }
    }

    /// The nodes that undos of a part of the step have put back.
    pub(crate) fn restored(&self) -> BTreeSet<NodeId> {
        let parts = self.undos.iter().filter_map(|undo| match &undo.header.purpose {
            Purpose::Undo { only, .. } => only.as_deref(),
            _ => None,
        });
        parts.flatten().copied().collect()
    }
}

/// The history at one moment. Its lock keeps undos and the budget from changing it.
pub(crate) struct History<'a> {
    pub journal: &'a Journal,
    pub ledger: Ledger,
    pub lock: Lock,
}

impl History<'_> {
    /// The steps whose rows are `wanted`, newest first, each with its run.
    pub(crate) fn steps(
        &self,
        wanted: impl Fn(&Row) -> bool,
    ) -> Result<impl Iterator<Item = Result<(Listed, Career)>>> {
        let mut later = HashMap::<u64, Vec<Row>>::new();
        let mut visit = move |row: Result<Row>| {
            let row = row?;
            if !row.has(Row::RUN) {
                later.entry(row.step).or_default().push(row);
            }
            if !row.has(Row::RUN) || !wanted(&row) {
                return Ok(None);
            }
            let career =
                self.career_from(later.remove(&row.step).into_iter().flatten().chain([row]))?;
            Ok(career.run.clone().map(|run| (run, career)))
        };
        Ok(self.journal.rows(&self.ledger, 0)?.filter_map(move |row| visit(row).transpose()))
    }

    /// It is found even if only its undos are left.
    pub(crate) fn career(&self, step: u64) -> Result<Career> {
        let mut rows = Vec::new();
        for row in self.journal.rows(&self.ledger, 0)? {
            let row = row?;
            rows.extend((row.step == step).then_some(row));
            if row.has(Row::RUN) && row.step <= step {
                break;
            }
        }
        self.career_from(rows)
    }

    fn career_from(&self, rows: impl IntoIterator<Item = Row>) -> Result<Career> {
        let listed = rows.into_iter().filter_map(|row| self.listed(row).transpose());
        Ok(Career::of(listed.collect::<Result<_>>()?))
    }

    /// A step that is still there.
    pub(crate) fn step(&self, number: u64) -> std::result::Result<(Listed, Career), UndoError> {
        let career = self.career(number)?;
        Err(UndoError::NotFound(match career.run.clone() {
            Some(run) => return Ok((run, career)),
            None if (1..=self.ledger.dropped_step).contains(&number) => {
                format!("step {number} is gone, to keep within undo.max_size and undo.max_age")
            }
            None => format!("there is no step {number}; `belay log` lists them"),
        }))
    }

    /// The entry of a row. `None` for a step that is still waiting for an agent's own tool to make
    /// its changes.
    pub(crate) fn listed(&self, row: Row) -> Result<Option<Listed>> {
        let entry = self.journal.entry(row.id);
        let summary = entry.summary()?;
        let is_running = summary.is_none() && self.ledger.open.contains_key(&row.id);
        let header = match entry.header()? {
            Some(header) if is_running && header.ticket.is_some() => return Ok(None),
            Some(header) => header,
            // Its records are lost. It is listed all the same, or an undo would take the step
            // before it by mistake.
            None if row.has(Row::RUN) && !is_running => {
                let time = entry.end_time().unwrap_or(0);
                Header { step: row.step, turn: row.turn, time, ..Header::default() }
            }
            None => return Ok(None),
        };
        Ok(Some(Listed { entry, header, summary, is_running }))
    }

    /// The undos, redos and rollbacks from an entry on, newest first.
    pub(crate) fn reversals_from(&self, first: u64) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        // Read the ledger again, since a command that is under way must see the entries it has just
        // made.
        for row in self.journal.rows(&self.journal.ledger()?, first)? {
            let row = row?;
            if !row.has(Row::RUN) {
                listed.extend(self.listed(row)?);
            }
        }
        Ok(listed)
    }

    pub(crate) fn has_built_since(&self, entry: u64) -> Result<bool> {
        let mut rows = self.journal.rows(&self.ledger, entry + 1)?;
        let is_build = |row: &Row| row.has(Row::RUN) && row.has(Row::HAS_BUILT);
        Ok(rows.find(|row| row.as_ref().map_or(true, is_build)).transpose()?.is_some())
    }
}

/// Leaves out finished rollbacks and the entries that they took back. Both lists are newest first.
pub(crate) fn standing(mut entries: Vec<Listed>) -> Vec<Listed> {
    let mut taken_back = HashSet::new();
    entries.retain(|listed| {
        let is_finished = listed.summary.is_some() && !listed.was_interrupted();
        match listed.header.purpose {
            _ if taken_back.contains(&listed.entry.id) => return false,
            Purpose::Rollback { entry } if is_finished => taken_back.insert(entry),
            _ => return true,
        };
        false
    });
    entries
}

impl Journal {
    /// Takes the history's lock, and puts right whatever a killed process left.
    pub(crate) fn recover(&self, pulse: Pulse) -> Result<History<'_>> {
        let lock = self.lock_history(pulse)?;
        let mut history = History { journal: self, ledger: Ledger::default(), lock };
        history.roll_back()?;
        Ok(history)
    }

    /// Whether a recent step made this file as it now is, with whatever was there before saved.
    /// Only such a file may be given up unasked to free a full disk: any other is the user's.
    pub(crate) fn has_lately_written(&self, present: &Present) -> Result<bool> {
        let (real, now) = (present.path(), State::of(present)?);
        for row in self.rows(&self.ledger()?, 0)?.take(RECENT_ENTRIES) {
            let row = row?;
            if !row.has(Row::RUN) {
                continue;
            }
            let tree = self.entry(row.id).tree()?;
            let Some(node) = tree.find(&real) else { continue };
            let Some(after) = &tree.nodes[node].after else { continue };
            let is_replaced = |it: &Original| it.is_rewritten && it.content.is_saved();
            return Ok((after.size, after.modified) == (now.size, now.modified)
                && (tree.is_new(node) || tree.original(node).is_some_and(is_replaced)));
        }
        Ok(false)
    }

    /// There is none if no run has changed a file.
    pub(crate) fn history(&self) -> Result<Option<History<'_>>> {
        if !self.exists()? {
            return Ok(None);
        }
        let mut history = self.recover(&|| Ok(()))?;
        // Drop only what is too old. Dropping for room as well could lose an undone step, and
        // merely reading the history must never make a redo impossible.
        self.drop_expired(&history.lock)?;
        history.ledger = self.ledger()?;
        Ok(Some(history))
    }
}
