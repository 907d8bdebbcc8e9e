//! Redo: putting back what an undo changed, by the same means as the undo itself.

use std::collections::{BTreeSet, HashSet};

use super::plan::Plan;
use super::{Outcome, Transaction};
use crate::history::{Career, Listed};
use crate::options::Scope;
use crate::store::index::Row;
use crate::store::record::Purpose;
use crate::tree::NodeId;
use crate::{StepState, UndoError};

impl Transaction<'_> {
    pub(super) fn redo(&mut self) -> Outcome<()> {
        let careers = match self.options.scope {
            Scope::Since(_) | Scope::Range(..) => {
                return Err(UndoError::Failed("redo takes no range".into()));
            }
            Scope::Step(number) => vec![self.history.career(number)?],
            Scope::Latest => self.last_undone()?,
            Scope::Turn(number) => {
                let latest = || self.last_undone().map(|all| all.into_iter().find_map(|it| it.run));
                let number = match number {
                    None if let Some(run) = latest()? => run.header.turn(),
                    None => return Ok(()),
                    Some(number) => number,
                };
                let steps = self.history.named(Scope::Turn(Some(number)), &self.options.whose)?;
                steps.into_iter().rev().map(|(_, career)| career).collect()
            }
        };
        for career in careers.iter().filter(|career| !career.undos.is_empty()) {
            career.run.iter().try_for_each(|run| self.check_owner(run))?;
            match self.options.scope {
                _ if !self.paths.is_all() => self.redo_paths(career)?,
                Scope::Turn(_) => {
                    career.undos.iter().rev().try_for_each(|undo| self.take_back(undo))?
                }
                _ => career.undos.last().map_or(Ok(()), |undo| self.take_back(undo))?,
            }
        }
        Ok(())
    }

    /// The steps of the latest undo that stands, in the order in which they are redone.
    fn last_undone(&self) -> Outcome<Vec<Career>> {
        let (history, session) = (self.history, self.options.whose.session());
        let (mut found, mut batch, mut seen) = (Vec::new(), 0, HashSet::new());
        for row in history.journal.rows(&history.ledger, 0)? {
            let row = row?;
            if row.id < batch {
                break;
            }
            if !row.has(Row::UNDO) || seen.contains(&row.step) {
                continue;
            }
            let career = history.career(row.step)?;
            let is_own =
                |session| career.run.as_ref().is_some_and(|run| run.header.session == session);
            match career.undos.last().map(|undo| (undo.entry.id, &undo.header.purpose)) {
                // This one was redone, and an earlier one of the same step still stands.
                Some((id, _)) if id != row.id => continue,
                Some((_, &Purpose::Undo { batch: first, .. })) if session.is_none_or(is_own) => {
                    batch = first;
                    found.push(career);
                }
                _ => {}
            }
            seen.insert(row.step);
        }
        Ok(found)
    }

    fn take_back(&mut self, undo: &Listed) -> Outcome<()> {
        let mut plan = Plan::whole(self.history, undo)?;
        plan.is_built_upon = self.history.has_built_since(undo.entry.id)?;
        self.carry_out(plan, undo.header.step, |is_forced| Purpose::Redo {
            undo: undo.entry.id,
            is_forced,
        })
    }

    /// Redoes only some paths of a step. An undo can only be taken back as a whole, so the whole
    /// step is redone, and then its other paths are undone again.
    fn redo_paths(&mut self, career: &Career) -> Outcome<()> {
        let Some(run) = &career.run else { return Ok(()) };
        let tree = run.tree()?;
        let mut undone: BTreeSet<NodeId> = match career.state() {
            StepState::Undone => {
                (0..tree.nodes.len()).filter(|&it| tree.change(it).is_some()).collect()
            }
            _ => career.restored(),
        };
        let is_wanted =
            |&node: &NodeId| node < tree.nodes.len() && self.paths.cover_node(&tree, node);
        let wanted: Vec<_> = undone.iter().copied().filter(is_wanted).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        for node in wanted {
            // It cannot be where the step put it without the folders that the step made for it.
            let above =
                std::iter::successors(Some(node), |&it| Some(tree.nodes[it].now.as_ref()?.parent));
            above.for_each(|it| _ = undone.remove(&it));
        }
        let reported = self.restored.files.len();
        career.undos.iter().rev().try_for_each(|undo| self.take_back(undo))?;
        let plan =
            Plan::new(self.history, run, &|_, node| undone.contains(&node), &BTreeSet::new())?;
        if !plan.is_empty() {
            let purpose = Purpose::Undo { batch: self.batch, only: plan.part() };
            self.carry_out(plan, run.header.step, |_| purpose)?;
        }
        let workspace = &self.history.journal.workspace;
        let mut files = self.restored.files.split_off(reported);
        files.retain(|it| {
            self.paths
                .cover(&belay_host::path::tidy(workspace, it.path.as_os_str().as_encoded_bytes()))
        });
        self.restored.files.append(&mut files);
        Ok(())
    }
}
