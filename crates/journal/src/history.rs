//! Reading the entries as a history: which steps there are, and which are undone.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, UNIX_EPOCH};

use crate::content::Pulse;
use crate::error::Result;
use crate::store::Lock;
use crate::store::entry::Entry;
use crate::store::record::{Header, Purpose, Summary};
use crate::write::BETWEEN_RUNS;
use crate::{Journal, Log, Step, StepState, UndoError};

#[derive(Clone)]
pub(crate) struct Listed {
    pub entry: Entry,
    pub header: Header,
    /// Nothing while it is live.
    pub summary: Option<Summary>,
}

/// A step, and what has become of it.
#[derive(Default)]
pub(crate) struct Career {
    /// Nothing once the budget has removed it.
    pub run: Option<Listed>,
    /// The undos that have not been redone, oldest first.
    pub undos: Vec<Listed>,
    /// A redo that went over newer files, if it is the last that happened.
    pub forced_redo: Option<Listed>,
}

impl Career {
    pub(crate) fn state(&self) -> StepState {
        match self.undos.last().map(|undo| &undo.header.purpose) {
            Some(Purpose::Undo { only: None, .. }) => StepState::Undone,
            Some(_) => StepState::PartlyUndone,
            None if self.run.as_ref().is_some_and(|run| run.summary.is_none()) => {
                StepState::Running
            }
            None => StepState::Done,
        }
    }
}

#[derive(Default)]
pub(crate) struct History {
    pub steps: BTreeMap<u64, Career>,
    /// Every entry, oldest first.
    pub entries: Vec<Listed>,
    pub dropped_step: u64,
}

impl History {
    /// A step that has ended and is still there.
    pub(crate) fn step(&self, number: u64) -> std::result::Result<(&Career, &Listed), UndoError> {
        let found = self.steps.get(&number).and_then(|career| Some((career, career.run.as_ref()?)));
        Err(UndoError::NotFound(match found {
            Some((career, run)) if run.summary.is_some() => return Ok((career, run)),
            Some(_) => format!("step {number} is still running"),
            None if (1..=self.dropped_step).contains(&number) => {
                format!("step {number} is gone, to keep within undo.max_size and undo.max_age")
            }
            None => format!("there is no step {number}; `belay log` lists them"),
        }))
    }

    /// The latest run that is still going. What jobs do between runs never ends, so it does not count.
    pub(crate) fn running(&self) -> Option<u64> {
        let runs = self.steps.values().rev().filter_map(|career| career.run.as_ref());
        let mut running =
            runs.filter(|run| run.summary.is_none() && run.header.command.0 != BETWEEN_RUNS);
        running.next().map(|run| run.header.step)
    }

    /// The steps that have something to undo, newest first.
    pub(crate) fn in_force(&self) -> impl Iterator<Item = u64> {
        let is_in_force = |career: &Career| {
            career.run.is_some()
                && matches!(career.state(), StepState::Done | StepState::PartlyUndone)
        };
        self.steps
            .iter()
            .rev()
            .filter(move |(_, career)| is_in_force(career))
            .map(|(number, _)| *number)
    }
}

/// Newest first: all but finished rollbacks and the entries that they took back.
pub(crate) fn standing(entries: &[Listed]) -> Vec<&Listed> {
    let mut taken_back = HashSet::new();
    let mut standing = Vec::new();
    for listed in entries.iter().rev() {
        let is_finished = listed.summary.is_some_and(|summary| !summary.was_interrupted);
        match listed.header.purpose {
            _ if taken_back.contains(&listed.entry.id) => {}
            Purpose::Rollback { entry } if is_finished => drop(taken_back.insert(entry)),
            _ => standing.push(listed),
        }
    }
    standing
}

impl Journal {
    /// The steps that are kept, and what is gone.
    pub fn log(&self) -> std::result::Result<Log, UndoError> {
        if !self.exists()? {
            return Ok(Log::default());
        }
        let lock = self.recover(&|| Ok(()))?;
        let history = self.history(&lock)?;
        let steps = history.steps.values().rev().filter_map(|career| {
            let Listed { entry, header, summary } = career.run.as_ref()?;
            let summary = summary.unwrap_or_default();
            Some(Step {
                number: header.step,
                time: UNIX_EPOCH + Duration::from_secs(header.time.try_into().unwrap_or(0)),
                command: header.command.0.clone(),
                changes: summary.changes,
                state: career.state(),
                interrupted: summary.was_interrupted,
                unsaved: summary.unsaved,
                build_output_dropped: summary.has_build_output && !entry.keeps_build_output(),
            })
        });
        let dropped_through = Some(history.dropped_step).filter(|&step| step > 0);
        Ok(Log { steps: steps.collect(), dropped_through, size: self.ledger()?.size() })
    }

    /// Takes the history's lock, and puts right whatever a killed process left.
    pub(crate) fn recover(&self, pulse: Pulse) -> Result<Lock> {
        let lock = self.lock_history(pulse)?;
        self.roll_back(&lock)?;
        Ok(lock)
    }

    pub(crate) fn history(&self, lock: &Lock) -> Result<History> {
        // For age alone: reading the history must not cost a redo.
        self.trim(lock, 0)?;
        let entries = self.entries_from(0)?;
        let mut steps = BTreeMap::<u64, Career>::new();
        for listed in standing(&entries).into_iter().rev() {
            let is_empty = listed.summary.is_some_and(|summary| summary.changes.is_empty());
            let was_interrupted = listed.summary.is_some_and(|summary| summary.was_interrupted);
            if was_interrupted && listed.header.purpose != Purpose::Run {
                continue;
            }
            let career = steps.entry(listed.header.step).or_default();
            career.forced_redo = None;
            match listed.header.purpose {
                Purpose::Run if !is_empty => career.run = Some(listed.clone()),
                Purpose::Undo { .. } => career.undos.push(listed.clone()),
                Purpose::Redo { undo, is_forced } => {
                    let was_whole = career.state() == StepState::Undone;
                    career.undos.retain(|other| other.entry.id != undo);
                    career.forced_redo = (is_forced && was_whole).then(|| listed.clone());
                }
                Purpose::Run | Purpose::Rollback { .. } => {}
            }
        }
        Ok(History { steps, entries, dropped_step: self.ledger()?.dropped_step })
    }

    /// The entries that are live or sealed, oldest first.
    pub(crate) fn entries_from(&self, first: u64) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for entry in
            self.entry_ids()?.into_iter().filter(|&id| id >= first).map(|id| self.entry(id))
        {
            let summary = match entry.summary()? {
                None if entry.is_live()? => None,
                // It may have been sealed between those two looks.
                None if let Some(summary) = entry.summary()? => Some(summary),
                None => continue,
                sealed => sealed,
            };
            listed.extend(entry.header()?.map(|header| Listed { entry, header, summary }));
        }
        Ok(listed)
    }
}
