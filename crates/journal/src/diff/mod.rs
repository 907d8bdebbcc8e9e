//! The old and new content of what some steps changed.
//!
//! The store holds the real content of secret and denied files, so nothing is given out unless the
//! caller's `may_read` agrees.

mod combine;
mod versions;

use std::cell::Cell;

use combine::{Net, Side};
use versions::Versions;

use crate::history::{Career, History, Listed};
use crate::options::{Detail, Paths, Scope, Whose};
use crate::store::record::{Kind, State};
use crate::{ChangeKind, DiffOptions, FileChange, Journal, StepState, UndoError};

type Outcome<T> = Result<T, UndoError>;

/// Larger files are not read.
const MAX_CONTENT: u64 = 16 << 20;
/// Nor are any, once a diff has taken this much.
const MAX_TOTAL: u64 = 256 << 20;

/// One side of a change.
#[derive(PartialEq)]
pub struct Version {
    /// With the bits for its kind, as `stat` has them.
    pub mode: u32,
    pub size: u64,
    /// A file's bytes or a link's target, or why they cannot be shown.
    pub content: Result<Vec<u8>, &'static str>,
}

pub struct FileDiff {
    pub change: FileChange,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub is_undone: bool,
}

impl Journal {
    /// Hands over each change, and returns the steps that made them, oldest first. Content is
    /// withheld unless `may_read` holds for every real path that the file had.
    pub fn diff(
        &self,
        options: &DiffOptions,
        may_read: &dyn Fn(&[u8]) -> bool,
        receive: &mut dyn FnMut(FileDiff),
    ) -> Outcome<Vec<u64>> {
        let none = || UndoError::NotFound("there is no step to show".into());
        let history = self.history()?.ok_or_else(none)?;
        let paths = Paths::new(&self.workspace, &options.paths);
        let steps = history.to_show(options, &paths)?;
        let numbers: Vec<_> = steps.iter().map(|(run, _)| run.header.step).collect();
        let read = |(run, career): (Listed, Career)| Versions::new(&history, run, career);
        let steps = steps.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let total = Cell::new(0);
        for Net { change, old, new, places, is_rewritten, is_undone } in combine::combine(&steps) {
            if !places.iter().any(|real| paths.cover(real)) {
                continue;
            }
            let is_wanted = match options.detail {
                Detail::All => true,
                Detail::Ungrouped => change.group.is_none(),
                Detail::Names => false,
            };
            let is_withheld = is_wanted && !places.iter().all(|real| may_read(real));
            let version = |state: &State,
                           load: &dyn Fn() -> Outcome<Option<Vec<u8>>>|
             -> Outcome<Version> {
                let content = match &state.kind {
                    // Content that is the same on both sides is given as empty.
                    _ if !is_rewritten => Ok(Vec::new()),
                    Kind::Folder | Kind::Fifo | Kind::Other => Ok(Vec::new()),
                    _ if !is_wanted => Err("it was not asked for"),
                    _ if is_withheld => Err("it may not be read"),
                    Kind::Link(target) => Ok(target.0.clone()),
                    Kind::File if state.size == 0 => Ok(Vec::new()),
                    Kind::File if state.is_binary => Err("it is binary"),
                    Kind::File if state.size > MAX_CONTENT => Err("it is too large"),
                    Kind::File if total.get() > MAX_TOTAL => Err("the step is too large"),
                    Kind::File => {
                        total.set(total.get() + state.size);
                        load()?.ok_or("that version was not kept")
                    }
                };
                Ok(Version { mode: kind_bits(&state.kind) | state.mode, size: state.size, content })
            };
            let found = |Side { step, node }| {
                Some(version(steps[step].tree.before(node)?, &|| Ok(steps[step].found(node)?)))
            };
            let left = |Side { step, node }| {
                let after = steps[step].tree.nodes[node].after.as_ref()?;
                Some(version(after, &|| Ok(steps[step].left(node)?)))
            };
            let (old, new) = (old.and_then(found).transpose()?, new.and_then(left).transpose()?);
            // A later step of the range may have put back what an earlier one changed.
            let is_back = steps.len() > 1 && is_rewritten && change.kind == ChangeKind::Modified;
            if !(is_back && old == new && old.as_ref().is_some_and(|it| it.content.is_ok())) {
                receive(FileDiff { change, old, new, is_undone });
            }
        }
        if numbers.is_empty() { Err(none()) } else { Ok(numbers) }
    }
}

impl History<'_> {
    /// Oldest first.
    fn to_show(&self, options: &DiffOptions, paths: &Paths) -> Outcome<Vec<(Listed, Career)>> {
        if options.scope == Scope::Latest {
            // Showing a step does no harm. So if the session has none, try anyone's, and then one
            // that changed only caches.
            let widest =
                if let Whose::Only(_) = options.whose { &options.whose } else { &Whose::Anyone };
            for (whose, takes_caches) in [(&options.whose, false), (widest, false), (widest, true)]
            {
                for step in self.in_force(whose)? {
                    let (run, career) = step?;
                    let is_meant = match paths.is_all() {
                        _ if run.is_running => false,
                        true => takes_caches || !run.is_incidental(),
                        false => paths.meet(&run.tree()?),
                    };
                    if is_meant {
                        return Ok(vec![(run, career)]);
                    }
                }
            }
        }
        let mut steps = self.named(options.scope, &options.whose)?;
        if let [(run @ Listed { is_running: true, .. }, _)] = &steps[..] {
            return Err(UndoError::NotFound(format!("step {} is still running", run.header.step)));
        }
        steps.retain(|(run, _)| !run.is_running);
        let is_in_force = |(_, career): &(Listed, Career)| career.state() != StepState::Undone;
        if !options.has_undone && steps.iter().any(is_in_force) {
            steps.retain(is_in_force);
        }
        steps.reverse();
        Ok(steps)
    }
}

fn kind_bits(kind: &Kind) -> u32 {
    match kind {
        Kind::File => 0o100_000,
        Kind::Folder => 0o040_000,
        Kind::Link(_) => 0o120_000,
        Kind::Fifo => 0o010_000,
        Kind::Other => 0,
    }
}
