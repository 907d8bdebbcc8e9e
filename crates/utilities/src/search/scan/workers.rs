//! Shares the targets of a search among the processors.

use std::sync::{Mutex, PoisonError};

use belay_gate::{Caller, Monitor, Stage};

use super::Target;
use super::report::{Report, Turns};
use crate::{Context, Failure, Result};

/// Targets are dealt out this many at a time, so that workers seldom meet.
const HAND: usize = 16;
const MAX_WORKERS: usize = 8;

#[derive(Clone, Copy, Default)]
pub(in crate::search) struct Outcome {
    pub searched: bool,
    pub matched: bool,
    pub failed: bool,
}

impl Outcome {
    /// A failure outweighs a match, except in a quiet search.
    pub fn status(self, is_quiet: bool) -> u8 {
        if self.failed && !(self.matched && is_quiet) { 2 } else { u8::from(!self.matched) }
    }
}

pub(in crate::search) struct Worker<'a> {
    pub caller: &'a Caller,
    pub report: Report<'a>,
    /// Kept from one file to the next.
    pub buffer: Vec<u8>,
    pub outcome: Outcome,
}

pub(in crate::search) struct Plan {
    pub in_parallel: bool,
    /// No file is read, so no output need be hurried out before a wait.
    pub only_lists: bool,
    /// Nothing is left to do after the first match. Such a search has one worker.
    pub ends_at_match: bool,
}

struct Crew<Next, Search> {
    utility: &'static str,
    plan: Plan,
    /// What gives the targets, and the next turn.
    dealer: Mutex<(Next, u64)>,
    turns: Monitor<Turns>,
    search: Search,
}

/// Calls `search` with each target that `next` gives.
pub(in crate::search) fn run(
    context: &Context,
    plan: Plan,
    next: impl FnMut() -> Result<Option<Target>> + Send,
    search: impl Fn(Target, &mut Worker) -> Result + Sync,
) -> Result<Outcome> {
    let is_alone = !plan.in_parallel || plan.ends_at_match;
    let (utility, caller) = (context.utility.name, &context.caller);
    let crew =
        &Crew { utility, plan, dealer: Mutex::new((next, 0)), turns: Monitor::default(), search };
    if is_alone {
        return crew.work(caller, if crew.plan.only_lists { HAND } else { 1 });
    }
    let stages = (0..context.task().parallelism().min(MAX_WORKERS))
        .map(|_| -> Stage<_> { Box::new(move |task| crew.work(&caller.with_task(task), HAND)) });
    let mut total = Outcome::default();
    for outcome in context.task().run_together(stages.collect())? {
        let Outcome { searched, matched, failed } = outcome?;
        total = Outcome {
            searched: total.searched | searched,
            matched: total.matched | matched,
            failed: total.failed | failed,
        };
    }
    Ok(total)
}

impl<Next, Search> Crew<Next, Search>
where
    Next: FnMut() -> Result<Option<Target>>,
    Search: Fn(Target, &mut Worker) -> Result,
{
    fn work(&self, caller: &Caller, hand: usize) -> Result<Outcome> {
        let report = Report::new(caller, self.utility, &self.turns);
        let mut worker = Worker { caller, report, buffer: Vec::new(), outcome: Outcome::default() };
        match self.take_turns(&mut worker, hand) {
            Ok(()) | Err(Failure::Done) => Ok(worker.outcome),
            Err(failure) => {
                if matches!(failure, Failure::Fatal(..)) {
                    // What was found before the failure still counts, if it can be written.
                    let _ = worker.report.flush();
                }
                self.turns.update(|turns| turns.is_abandoned = true);
                Err(failure)
            }
        }
    }

    fn take_turns(&self, worker: &mut Worker, hand: usize) -> Result {
        let mut targets = Vec::new();
        loop {
            worker.report.turn = self.deal(&mut targets, hand)?;
            let is_last = targets.len() < hand;
            for target in targets.drain(..) {
                (self.search)(target, worker)?;
            }
            worker.report.finish()?;
            let is_settled = self.plan.ends_at_match && worker.outcome.matched;
            if is_last || is_settled || self.turns.read(|turns| turns.is_abandoned) {
                return Ok(());
            }
        }
    }

    fn deal(&self, targets: &mut Vec<Target>, hand: usize) -> Result<u64> {
        let (next, turn) = &mut *self.dealer.lock().unwrap_or_else(PoisonError::into_inner);
        while targets.len() < hand
            && let Some(target) = next()?
        {
            targets.push(target);
        }
        *turn += 1;
        Ok(*turn - 1)
    }
}
