//! Undo and redo. Each is all or nothing, however many steps it covers.
//!
//! For each step a [`Plan`] chooses what to put back, a [`Checker`] compares that with the disk, and
//! a [`Restorer`] carries it out. A dry run lays each plan over a [`View`](view::View) instead.

mod attributes;
mod check;
mod freshen;
mod git;
mod holders;
mod links;
mod merge;
mod plan;
mod redo;
mod restore;
mod view;

use std::time::{Duration, Instant};

use belay_host::system;
use check::Checker;
use plan::Plan;
use restore::Restorer;
use view::Layer;

use crate::error::{Error, Result};
use crate::history::{Career, History, Listed, standing};
use crate::options::{Paths, Scope, Whose};
use crate::store::disk::Flush;
use crate::store::record::{Header, Purpose, Time};
use crate::write::live::Live;
use crate::{Journal, Label, Restored, StepState, UndoError, UndoOptions};

type Outcome<T> = std::result::Result<T, UndoError>;

/// How long a running step is given to end. One that was killed needs only a moment.
const MAX_WAIT: Duration = Duration::from_millis(if cfg!(test) { 300 } else { 2000 });

/// One undo or redo command.
struct Transaction<'a> {
    history: &'a History<'a>,
    options: &'a UndoOptions,
    paths: Paths,
    /// The id that its first entry will get. Each of its undos records this, so that a redo can
    /// take them back together.
    batch: u64,
    began: Time,
    has_begun: bool,
    /// In a dry run, what the steps so far would have done.
    layers: Vec<Layer>,
    restored: Restored,
    unflushed: Flush,
}

impl Journal {
    pub fn undo(&self, options: &UndoOptions) -> Outcome<Restored> {
        self.transact(options, "undo", |it| it.undo())
    }

    pub fn redo(&self, options: &UndoOptions) -> Outcome<Restored> {
        self.transact(options, "redo", |it| it.redo())
    }

    fn transact(
        &self,
        options: &UndoOptions,
        verb: &str,
        work: impl FnOnce(&mut Transaction) -> Outcome<()>,
    ) -> Outcome<Restored> {
        let is_own = options.whose.session().is_some()
            && matches!(options.scope, Scope::Latest | Scope::Turn(None));
        let whose = if is_own { "this session has" } else { "there is" };
        let at = if options.paths.is_empty() { "" } else { " at that path" };
        let idle = || UndoError::NotFound(format!("{whose} nothing to {verb}{at}"));
        if options.is_forced && matches!(options.whose, Whose::Only(_)) {
            return Err(UndoError::Failed(format!("only the user can {verb} by force")));
        }
        let mut history = self.history()?.ok_or_else(idle)?;
        let mut transaction = Transaction {
            history: &history,
            options,
            paths: Paths::new(&self.workspace, &options.paths),
            batch: history.ledger.last_entry + 1,
            began: system::now().into(),
            has_begun: false,
            layers: Vec::new(),
            restored: Restored { dry_run: options.is_dry_run, ..Restored::default() },
            unflushed: Flush::default(),
        };
        let outcome = work(&mut transaction).and_then(|()| Ok(self.mark_finished()?));
        let Transaction { restored, unflushed, .. } = transaction;
        match outcome {
            Ok(()) if restored.steps.is_empty() => Err(idle()),
            Ok(()) => {
                unflushed.run();
                Ok(restored)
            }
            Err(error) => Err(match history.roll_back() {
                Ok(()) => error,
                Err(second) => UndoError::Failed(format!(
                    "{error}\nIt is half done, and the next command will take it back, which failed for now: {second}"
                )),
            }),
        }
    }
}

impl History<'_> {
    /// Seals dead entries, and takes back an undo or redo that did not finish.
    pub(crate) fn roll_back(&mut self) -> Result<()> {
        self.journal.seal_dead_entries(&self.lock)?;
        self.ledger = self.journal.ledger()?;
        let Some(first) = self.journal.unfinished() else { return Ok(()) };
        for listed in standing(self.reversals_from(first)?) {
            let mut plan = Plan::whole(self, &listed)?;
            plan.is_rollback = true;
            // What someone has changed since stays as it is.
            while Checker::run(&mut plan, self, &[])?.leave_conflicts_out() {}
            let purpose = Purpose::Rollback { entry: listed.entry.id };
            let mut live = self.begin(purpose, listed.header.step)?;
            Restorer::new(&mut plan, &mut live, None).run_past_errors()?;
            live.seal()?;
            live.unflushed.run();
        }
        self.journal.mark_finished()
    }

    fn begin(&self, purpose: Purpose, step: u64) -> Result<Live> {
        Live::begin(self.journal, Header { purpose, step, ..Header::default() }, &Label::default())
    }

    /// Has a running step end, and gives it as it then is. There is none if it changed nothing.
    fn await_end(&self, run: &Listed) -> Result<Option<Listed>> {
        let (entry, start) = (&run.entry, Instant::now());
        entry.ask_to_end(true);
        let ended = loop {
            self.journal.seal_dead_entries(&self.lock)?;
            let is_running = self.journal.ledger()?.open.contains_key(&entry.id);
            if !is_running || start.elapsed() > MAX_WAIT {
                break Listed { summary: entry.summary()?, is_running, ..run.clone() };
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        entry.ask_to_end(false);
        Ok(entry.path.exists().then_some(ended))
    }
}

impl Transaction<'_> {
    fn undo(&mut self) -> Outcome<()> {
        let (history, UndoOptions { scope, whose, .. }) = (self.history, self.options);
        if *scope == Scope::Latest {
            return self.undo_latest();
        }
        let steps = history.named(*scope, whose)?;
        let is_undone = |career: &Career| career.state() == StepState::Undone;
        match scope {
            _ if steps.is_empty() || !steps.iter().all(|(_, career)| is_undone(career)) => {}
            Scope::Step(number) => {
                return Err(UndoError::NotFound(format!("step {number} is already undone")));
            }
            Scope::Turn(Some(number)) => {
                return Err(UndoError::NotFound(format!("turn {number} is already undone")));
            }
            _ => {}
        }
        for (run, career) in steps.into_iter().filter(|(_, career)| !is_undone(career)) {
            if let Some(run) = self.when_ended(run)? {
                self.undo_step(&run, &career)?;
            }
        }
        Ok(())
    }

    /// With paths, the latest step is the latest that changed them.
    fn undo_latest(&mut self) -> Outcome<()> {
        let (history, mut passed_over) = (self.history, None);
        for step in history.in_force(&self.options.whose)? {
            let (run, career) = step?;
            if run.is_running && !self.paths.is_all() && !self.paths.meet(&run.tree()?) {
                continue;
            }
            let Some(run) = self.when_ended(run)? else { continue };
            if run.is_incidental() && self.paths.is_all() {
                passed_over = passed_over.or(Some(run.header.step));
            } else if self.undo_step(&run, &career)? {
                return Ok(());
            }
        }
        passed_over.map_or(Ok(()), |step| {
            let message =
                format!("there is nothing to undo but changes to caches, as in step {step}");
            Err(UndoError::NotFound(message))
        })
    }

    /// Waits for a step that is still running to end. The user may well mean that step, so an older
    /// one must not be undone in its place. `None` means that it is passed over.
    fn when_ended(&self, run: Listed) -> Outcome<Option<Listed>> {
        if !run.is_running {
            return Ok(Some(run));
        }
        let is_named = matches!(self.options.scope, Scope::Step(_)) || !self.paths.is_all();
        let may_pass = run.is_of_jobs() && !is_named;
        if may_pass && run.tree()?.changes_only_what_was_open() {
            return Ok(None);
        }
        self.check_owner(&run)?;
        match self.history.await_end(&run)? {
            Some(run) if run.is_running && may_pass => Ok(None),
            Some(run) if run.is_running => {
                Err(UndoError::NotFound(format!("step {} is still running", run.header.step)))
            }
            ended => Ok(ended),
        }
    }

    fn check_owner(&self, run: &Listed) -> Outcome<()> {
        let step = run.header.step;
        match &self.options.whose {
            Whose::Only(session) if *session != run.header.session => Err(UndoError::NotFound(
                format!("step {step} is not this session's. The user can run: belay undo {step}"),
            )),
            _ => Ok(()),
        }
    }

    /// Tells whether the step had anything to undo.
    fn undo_step(&mut self, run: &Listed, career: &Career) -> Outcome<bool> {
        let (history, paths) = (self.history, &self.paths);
        let mut plan = match &career.forced_redo {
            // A forced redo replaced newer files, and saved them. Reverting that redo brings them
            // back.
            Some(redo) if paths.is_all() => Plan::whole(history, redo)?,
            _ => Plan::new(
                history,
                run,
                &|tree, node| paths.cover_node(tree, node),
                &career.restored(),
            )?,
        };
        if plan.is_empty() && !paths.is_all() {
            return Ok(false);
        }
        // Pass over a step that holds only the growth of a running job's log. Otherwise a plain
        // undo would never reach the mistake before it.
        let may_pass = !matches!(self.options.scope, Scope::Step(_)) && paths.is_all();
        if may_pass && plan.is_only_of_running_jobs(run.is_of_jobs()) {
            return Ok(false);
        }
        self.check_owner(run)?;
        plan.is_built_upon = history.has_built_since(run.entry.id)?;
        let purpose = Purpose::Undo { batch: self.batch, only: plan.part() };
        self.carry_out(plan, run.header.step, |_| purpose).map(|()| true)
    }

    fn carry_out(
        &mut self,
        mut plan: Plan,
        step: u64,
        purpose: impl FnOnce(bool) -> Purpose,
    ) -> Outcome<()> {
        let journal = self.history.journal;
        plan.check_holders(step)?;
        let checked = Checker::run(&mut plan, self.history, &self.layers)?;
        let conflicts = checked.conflicts();
        if !conflicts.is_empty() && !self.options.is_forced {
            return Err(UndoError::Conflicts(conflicts));
        }
        checked.override_conflicts()?;
        if self.options.is_dry_run {
            self.restored.files.extend(plan.foresee());
        } else {
            if !std::mem::replace(&mut self.has_begun, true) {
                journal.use_reserve_if_full();
                journal.mark_unfinished(self.batch)?;
            }
            plan.outwait_python(self.began);
            let mut live = self.history.begin(purpose(!conflicts.is_empty()), step)?;
            // A forced undo replaces content that is saved nowhere else, so it must not go without
            // saving that, even to make room.
            live.may_lose_for_room = conflicts.is_empty();
            Restorer::new(&mut plan, &mut live, self.options.progress.as_deref()).run()?;
            live.seal()?.ok_or(Error::Overtaken)?;
            let files = live.tree.describe(&journal.workspace);
            self.restored.files.extend(files.into_iter().map(|(_, change)| change));
            self.restored.notes.append(&mut live.notices);
            self.unflushed.append(live.unflushed);
        }
        if self.restored.steps.last() != Some(&step) {
            self.restored.steps.push(step);
        }
        self.restored.forced.extend(conflicts);
        self.restored.skipped.append(&mut plan.skipped);
        let merged = plan.merged_paths.drain(..).filter(|it| !self.restored.merged.contains(it));
        self.restored.merged.extend(merged.collect::<Vec<_>>());
        if self.options.is_dry_run {
            self.layers.push(Layer::new(plan));
        }
        Ok(())
    }
}
