//! The old and new content of what a step changed.
//!
//! A step saves only the old. The new is still in the file, or was saved by whatever changed it next.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;

use belay_host::File;

use crate::error::{Error, unless_short};
use crate::history::Listed;
use crate::reach::Reach;
use crate::store::entry::{Entry, Shelf};
use crate::store::record::{Content, Kind, State, Time, Zone};
use crate::tree::{NodeId, Tree};
use crate::{FileChange, Journal, UndoError, content};

/// Larger files are not read.
const MAX_CONTENT: u64 = 16 << 20;
/// Nor are any, once a step's diff has taken this much.
const MAX_TOTAL: u64 = 256 << 20;

/// One side of a change.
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
}

/// Content that a later entry saved.
#[derive(Clone)]
struct Saved {
    entry: Entry,
    original: usize,
    zone: Zone,
}

#[derive(Default)]
struct LaterCopies {
    by_path: HashMap<Vec<u8>, Vec<Saved>>,
    by_stamp: HashMap<(u64, Time), Vec<Saved>>,
}

struct Reader<'a> {
    tree: &'a Tree,
    shelf: Shelf,
    later: &'a [Listed],
    copies: OnceCell<LaterCopies>,
    /// What fails the whole diff, since the content may well be there.
    shortage: Cell<Option<Error>>,
}

impl Journal {
    /// Hands over each change of a step, by default the latest in force, and returns its number.
    /// Content is withheld unless `may_read` holds for the real paths on both sides.
    pub fn diff(
        &self,
        step: Option<u64>,
        may_read: &dyn Fn(&[u8]) -> bool,
        receive: &mut dyn FnMut(FileDiff),
    ) -> Result<u64, UndoError> {
        let history = match self.exists()? {
            true => self.history(&self.recover(&|| Ok(()))?)?,
            false => Default::default(),
        };
        let none = || UndoError::NotFound("there is no step to show".into());
        let step = step.or_else(|| history.in_force().next()).ok_or_else(none)?;
        let (_, run) = history.step(step)?;
        let tree = &run.entry.tree()?;
        let later =
            &history.entries[history.entries.partition_point(|it| it.entry.id <= run.entry.id)..];
        let (copies, shortage) = Default::default();
        let reader = Reader { tree, shelf: run.entry.shelf(), later, copies, shortage };
        let total = Cell::new(0);
        for (pair, change) in tree.describe(&self.workspace) {
            let paths = [
                pair.old.and_then(|it| tree.path_before(it)),
                pair.new.and_then(|it| tree.path_now(it)),
            ];
            let is_withheld = !paths.iter().flatten().all(|real| may_read(real));
            // Content that is the same on both sides is given as empty.
            let is_same = pair.old == pair.new
                && pair.old.and_then(|it| tree.original(it)).is_some_and(|it| !it.is_rewritten);
            let version = |state: &State, find: &dyn Fn() -> Option<File>| {
                let content = match &state.kind {
                    _ if is_same => Ok(Vec::new()),
                    Kind::Folder | Kind::Fifo | Kind::Other => Ok(Vec::new()),
                    _ if is_withheld => Err("it may not be read"),
                    Kind::Link(target) => Ok(target.0.clone()),
                    Kind::File if state.size == 0 => Ok(Vec::new()),
                    Kind::File if state.size > MAX_CONTENT => Err("it is too large"),
                    Kind::File if total.get() > MAX_TOTAL => Err("the step is too large"),
                    Kind::File => find()
                        .inspect(|_| total.set(total.get() + state.size))
                        .and_then(|file| content::read(&file, 0, state.size).ok())
                        .ok_or("that version was not kept"),
                };
                Version { mode: kind_bits(&state.kind) | state.mode, size: state.size, content }
            };
            let old = pair.old.and_then(|it| Some(version(tree.before(it)?, &|| reader.found(it))));
            let new = pair
                .new
                .and_then(|it| Some(version(tree.nodes[it].after.as_ref()?, &|| reader.left(it))));
            reader.shortage.take().map_or(Ok(()), Err)?;
            receive(FileDiff { change, old, new });
        }
        Ok(step)
    }
}

impl Reader<'_> {
    fn attempt<T>(&self, result: Result<T, impl Into<Error>>) -> Option<T> {
        unless_short(result).map_err(|error| self.shortage.set(Some(error))).ok()?
    }

    fn found(&self, node: NodeId) -> Option<File> {
        let original = self.tree.original(node)?;
        match original.content {
            Content::Stored => {
                self.attempt(self.shelf.open(self.tree.nodes[node].original?, original.zone))
            }
            Content::Prefix { digest } => {
                let is_intact =
                    |file: &File| content::digest(file, original.state.size).ok() == digest;
                self.left(node)
                    .filter(is_intact)
                    .or_else(|| self.find(node, original.state.size, digest?))
            }
            Content::Untouched | Content::Lost => None,
        }
    }

    fn left(&self, node: NodeId) -> Option<File> {
        let after = self.tree.nodes[node].after.as_ref()?;
        self.find(node, after.size, after.digest?)
    }

    /// A file that starts with the content which has this length and digest.
    fn find(&self, node: NodeId, length: u64, digest: u64) -> Option<File> {
        let (real, after) = (self.tree.path_now(node)?, self.tree.nodes[node].after.as_ref()?);
        let fits = |file: &File| {
            file.at_open().size >= length && content::digest(file, length) == Ok(digest)
        };
        let in_place = || {
            let present = self.attempt(Reach::default().look(&real))??;
            self.attempt(present.read()).filter(fits)
        };
        let is_as_left = |file: &File| after.modified == file.at_open().modified.into();
        // A digest misses the middle of a large file, so the same size and time are preferred.
        in_place().filter(is_as_left).or_else(|| {
            let copies = self.copies.get_or_init(|| self.later_copies());
            let candidates =
                [copies.by_stamp.get(&(after.size, after.modified)), copies.by_path.get(&real)];
            let open =
                |copy: &Saved| self.attempt(copy.entry.shelf().open(copy.original, copy.zone));
            candidates.into_iter().flatten().flatten().filter_map(open).find(fits).or_else(in_place)
        })
    }

    fn later_copies(&self) -> LaterCopies {
        let mut copies = LaterCopies::default();
        for Listed { entry, .. } in self.later {
            let Some(tree) = self.attempt(entry.tree()) else { continue };
            for node in 0..tree.nodes.len() {
                let (Some(original), Some(real)) =
                    (tree.nodes[node].original, tree.path_before(node))
                else {
                    continue;
                };
                let found = &tree.originals[original];
                if found.content == Content::Stored {
                    let copy = Saved { entry: entry.clone(), original, zone: found.zone };
                    copies
                        .by_stamp
                        .entry((found.state.size, found.state.modified))
                        .or_default()
                        .push(copy.clone());
                    copies.by_path.entry(real).or_default().push(copy);
                }
            }
        }
        copies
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
