//! Undo and redo. Each is all or nothing, however many steps it covers.

mod check;
mod links;
mod plan;
mod restore;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use belay_host::path;
use check::Checker;
use plan::Plan;
use restore::Restorer;

use crate::error::{Error, Result};
use crate::history::{History, Listed, standing};
use crate::store::Lock;
use crate::store::record::Purpose;
use crate::write::live::Live;
use crate::{Journal, Restored, StepState, UndoError};

type Outcome<T> = std::result::Result<T, UndoError>;
type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// What to undo or redo. The default is the latest step, or the latest undo.
#[derive(Clone, Default)]
pub struct UndoOptions {
    scope: Scope,
    paths: Vec<PathBuf>,
    is_forced: bool,
    progress: Option<Progress>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Scope {
    #[default]
    Latest,
    Step(u64),
    Since(u64),
}

impl UndoOptions {
    /// The same as the default.
    pub fn new() -> Self {
        Self::default()
    }

    /// This step alone.
    pub fn step(self, number: u64) -> Self {
        Self { scope: Scope::Step(number), ..self }
    }

    /// Goes back to how this step left things, by undoing every later one. Zero undoes them all.
    pub fn to(self, number: u64) -> Self {
        Self { scope: Scope::Since(number), ..self }
    }

    /// Undoes only what lies at or beneath the paths given, which start at the workspace.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().to_owned());
        self
    }

    /// Goes on in spite of later changes, which are saved first.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// Is told, as each step's work goes on, how many of how many files are done.
    pub fn progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }
}

impl fmt::Debug for UndoOptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("UndoOptions");
        fields.field("scope", &self.scope).field("paths", &self.paths);
        fields.field("is_forced", &self.is_forced).finish_non_exhaustive()
    }
}

/// One undo or redo command.
struct Transaction<'a> {
    journal: &'a Journal,
    history: &'a History,
    options: &'a UndoOptions,
    /// No entry that it makes has a lower id.
    batch: u64,
    has_begun: bool,
    restored: Restored,
}

impl Journal {
    pub fn undo(&self, options: &UndoOptions) -> Outcome<Restored> {
        self.transact(options, "there is nothing to undo", |it| it.undo())
    }

    pub fn redo(&self, options: &UndoOptions) -> Outcome<Restored> {
        self.transact(options, "there is nothing to redo", |it| it.redo())
    }

    fn transact(
        &self,
        options: &UndoOptions,
        if_idle: &str,
        work: impl FnOnce(&mut Transaction) -> Outcome<()>,
    ) -> Outcome<Restored> {
        let idle = || UndoError::NotFound(if_idle.into());
        if !self.exists()? {
            return Err(idle());
        }
        let lock = self.recover(&|| Ok(()))?;
        let history = &self.history(&lock)?;
        let batch = self.ledger()?.last_entry + 1;
        let mut transaction = Transaction {
            journal: self,
            history,
            options,
            batch,
            has_begun: false,
            restored: Restored::default(),
        };
        match work(&mut transaction).and_then(|()| Ok(self.mark_finished()?)) {
            Ok(()) if transaction.restored.steps.is_empty() => Err(idle()),
            Ok(()) => Ok(transaction.restored),
            Err(error) => Err(match self.roll_back(&lock) {
                Ok(()) => error,
                Err(second) => UndoError::Failed(format!(
                    "{error}\nIt is half done, and the next command will take it back, which failed for now: {second}"
                )),
            }),
        }
    }

    /// Seals dead entries, and takes back an undo or redo that did not finish.
    pub(crate) fn roll_back(&self, lock: &Lock) -> Result<()> {
        self.seal_dead_entries(lock)?;
        let Some(first) = self.unfinished() else { return Ok(()) };
        let entries = self.entries_from(first)?;
        for listed in standing(&entries).into_iter().filter(|it| it.header.purpose != Purpose::Run)
        {
            let mut plan = Plan::new(self, listed, &[], &[])?;
            // What someone has changed since stays as it is.
            while Checker::run(&mut plan)?.leave_conflicts_out() {}
            let purpose = Purpose::Rollback { entry: listed.entry.id };
            let mut live = Live::begin(self, purpose, listed.header.step, b"")?;
            Restorer::new(&mut plan, &mut live, None).run_past_errors()?;
            live.seal()?;
        }
        self.mark_finished()
    }
}

impl Transaction<'_> {
    fn undo(&mut self) -> Outcome<()> {
        let (history, workspace) = (self.history, &self.journal.workspace);
        let paths = self
            .options
            .paths
            .iter()
            .map(|it| path::tidy(workspace, it.as_os_str().as_encoded_bytes()));
        let paths: Vec<_> = paths.collect();
        let numbers: Vec<u64> = match self.options.scope {
            Scope::Latest => history.in_force().collect(),
            Scope::Step(number) => vec![number],
            Scope::Since(number) => {
                if number < history.dropped_step {
                    history.step(history.dropped_step)?;
                }
                if number > history.dropped_step {
                    history.step(number)?;
                }
                history.in_force().take_while(|&later| later > number).collect()
            }
        };
        // The user may well mean the step that is running, and must not get an older one instead.
        let is_named = matches!(self.options.scope, Scope::Step(_));
        if let Some(running) =
            history.running().filter(|it| !is_named && Some(it) > numbers.first())
        {
            history.step(running)?;
        }
        for number in numbers {
            // With paths, the latest step is the latest that changed them.
            if self.undo_step(number, &paths)? && matches!(self.options.scope, Scope::Latest) {
                break;
            }
        }
        if self.restored.steps.is_empty() && !paths.is_empty() {
            return Err(UndoError::NotFound("there is nothing to undo at that path".into()));
        }
        Ok(())
    }

    /// Tells whether the step had anything to undo.
    fn undo_step(&mut self, number: u64, paths: &[Vec<u8>]) -> Outcome<bool> {
        let (career, run) = self.history.step(number)?;
        if career.state() == StepState::Undone {
            return Err(UndoError::NotFound(format!("step {number} is already undone")));
        }
        let restored = career.undos.iter().filter_map(|undo| match &undo.header.purpose {
            Purpose::Undo { only, .. } => only.as_deref(),
            _ => None,
        });
        let restored: Vec<_> = restored.flatten().copied().collect();
        let plan = match &career.forced_redo {
            // This is how the versions that the redo went over come back.
            Some(redo) if paths.is_empty() => Plan::new(self.journal, redo, &[], &[])?,
            _ => Plan::new(self.journal, run, paths, &restored)?,
        };
        if !paths.is_empty() && plan.is_empty() {
            return Ok(false);
        }
        let purpose = Purpose::Undo { batch: self.batch, only: plan.part() };
        self.carry_out(plan, number, |_| purpose).map(|()| true)
    }

    fn redo(&mut self) -> Outcome<()> {
        let batch_of = |undo: &Listed| match undo.header.purpose {
            Purpose::Undo { batch, .. } => batch,
            _ => 0,
        };
        if !self.options.paths.is_empty() || matches!(self.options.scope, Scope::Since(_)) {
            return Err(UndoError::Failed(
                "redo takes back a whole undo, so it takes no path or range".into(),
            ));
        }
        let latest = self.history.steps.values().filter_map(|career| career.undos.last());
        let mut undos: Vec<&Listed> = match self.options.scope {
            Scope::Step(number) => latest.filter(|undo| undo.header.step == number).collect(),
            _ => {
                let batch = latest.clone().map(batch_of).max();
                latest.filter(|undo| Some(batch_of(undo)) == batch).collect()
            }
        };
        undos.sort_by_key(|undo| std::cmp::Reverse(undo.entry.id));
        for undo in undos {
            let plan = Plan::new(self.journal, undo, &[], &[])?;
            self.carry_out(plan, undo.header.step, |is_forced| Purpose::Redo {
                undo: undo.entry.id,
                is_forced,
            })?;
        }
        Ok(())
    }

    fn carry_out(
        &mut self,
        mut plan: Plan,
        step: u64,
        purpose: impl FnOnce(bool) -> Purpose,
    ) -> Outcome<()> {
        let checked = Checker::run(&mut plan)?;
        let conflicts = checked.conflicts();
        if !conflicts.is_empty() && !self.options.is_forced {
            return Err(UndoError::Conflicts(conflicts));
        }
        checked.override_conflicts();
        if !std::mem::replace(&mut self.has_begun, true) {
            self.journal.mark_unfinished(self.batch)?;
        }
        let mut live = Live::begin(self.journal, purpose(!conflicts.is_empty()), step, b"")?;
        Restorer::new(&mut plan, &mut live, self.options.progress.as_deref()).run()?;
        live.seal()?.ok_or(Error::Overtaken)?;
        let files = live.tree.describe(&self.journal.workspace);
        self.restored.steps.push(step);
        self.restored.files.extend(files.into_iter().map(|(_, change)| change));
        self.restored.forced.extend(conflicts);
        self.restored.skipped.append(&mut plan.skipped);
        Ok(())
    }
}
