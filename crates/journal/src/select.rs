//! Working out which steps a command means.

use crate::error::Result;
use crate::history::{Career, History, Listed};
use crate::options::{Scope, Whose};
use crate::store::index::Row;
use crate::{StepState, UndoError};

type Outcome<T> = std::result::Result<T, UndoError>;

impl History<'_> {
    /// The steps that are not undone, newest first.
    pub(crate) fn in_force(
        &self,
        whose: &Whose,
    ) -> Result<impl Iterator<Item = Result<(Listed, Career)>>> {
        let key = whose.session().map(Row::key_of);
        let steps = self.steps(move |row| key.is_none_or(|key| row.is_of_session(key)))?;
        Ok(steps.filter(|it| !matches!(it, Ok((_, career)) if career.state() == StepState::Undone)))
    }

    /// The steps of any scope but the latest step, newest first, undone or not.
    pub(crate) fn named(&self, scope: Scope, whose: &Whose) -> Outcome<Vec<(Listed, Career)>> {
        let (first, last) = match scope {
            Scope::Latest => return Ok(Vec::new()),
            Scope::Step(number) => return Ok(vec![self.step(number)?]),
            Scope::Turn(number) => return self.turn(number, whose),
            Scope::Range(first, last) if first > last => {
                let message = format!("a range starts with its earlier step: {last}..{first}");
                return Err(UndoError::NotFound(message));
            }
            Scope::Range(first, last) => {
                (self.step(first.max(1))?.0.header.step, self.step(last)?.0.header.step)
            }
            Scope::Since(number) => {
                let dropped = self.ledger.dropped_step;
                if number != dropped {
                    self.step(number.max(dropped))?;
                }
                (number + 1, u64::MAX)
            }
        };
        let steps = self.steps(|row| row.step <= last)?;
        let steps = steps.take_while(|it| !matches!(it, Ok((run, _)) if run.header.step < first));
        Ok(steps.collect::<Result<_>>()?)
    }

    fn turn(&self, number: Option<u64>, whose: &Whose) -> Outcome<Vec<(Listed, Career)>> {
        // The latest turn is not that of a step which only background jobs made, or which changed
        // only caches.
        let is_meant = |run: &Listed| !run.is_of_jobs() && !run.is_incidental();
        let mut latest =
            self.in_force(whose)?.filter(|it| it.as_ref().map_or(true, |it| is_meant(&it.0)));
        let number = match number {
            Some(number) => number,
            None if let Some((run, _)) = latest.next().transpose()? => run.header.turn(),
            None => return Ok(Vec::new()),
        };
        let steps: Vec<_> = self.steps(|row| row.turn == number)?.collect::<Result<_>>()?;
        match steps.is_empty() {
            true => Err(UndoError::NotFound(format!(
                "there is no turn {number}; `belay log` lists them"
            ))),
            false => Ok(steps),
        }
    }
}
