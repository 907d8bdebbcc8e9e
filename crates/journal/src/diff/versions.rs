//! Finding the content that a step found and left.
//!
//! A step keeps the new side of small text only. Other content is still in the file, or was saved by
//! whatever changed it next.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::changes::Pair;
use crate::error::{Result, unless_short};
use crate::history::{Career, History, Listed};
use crate::reach::Reach;
use crate::store::entry::Entry;
use crate::store::record::{Content, Time};
use crate::tree::{NodeId, Original, Tree};
use crate::{FileChange, StepState, content};

/// How many entries after a step are searched for what it left.
const HORIZON: u64 = 1000;

/// Content that later entries saved, each with its entry and its number there.
#[derive(Default)]
struct LaterCopies {
    copies: Vec<(Entry, usize, Original)>,
    by_path: HashMap<Vec<u8>, Vec<usize>>,
    by_stamp: HashMap<(u64, Time), Vec<usize>>,
}

pub(super) struct Versions<'a> {
    history: &'a History<'a>,
    entry: Entry,
    pub tree: Tree,
    /// The nodes that have been undone. `None` if the whole step has.
    restored: Option<BTreeSet<NodeId>>,
    later: OnceCell<LaterCopies>,
}

impl<'a> Versions<'a> {
    pub(super) fn new(history: &'a History<'a>, run: Listed, career: Career) -> Result<Self> {
        let restored = (career.state() != StepState::Undone).then(|| career.restored());
        Ok(Self { history, tree: run.tree()?, entry: run.entry, restored, later: OnceCell::new() })
    }

    pub(super) fn changes(&self) -> Vec<(Pair, FileChange)> {
        self.tree.describe(&self.history.journal.workspace)
    }

    pub(super) fn real(&self, shown: &Path) -> Vec<u8> {
        belay_host::path::tidy(
            &self.history.journal.workspace,
            shown.as_os_str().as_encoded_bytes(),
        )
    }

    pub(super) fn is_undone(&self, node: NodeId) -> bool {
        self.restored.as_ref().is_none_or(|restored| restored.contains(&node))
    }

    /// A file's content before the step.
    pub(super) fn found(&self, node: NodeId) -> Result<Option<Vec<u8>>> {
        let Some(number) = self.tree.nodes[node].original else { return Ok(None) };
        let original = &self.tree.originals[number];
        let Content::Prefix { digest: Some(digest) } = original.content else {
            return unless_short(self.entry.shelf().load(number, original));
        };
        let length = original.state.size;
        match self.left(node)?.and_then(|bytes| start_of(bytes, length, digest)) {
            None => self.find(node, length, digest),
            found => Ok(found),
        }
    }

    /// A file's content after the step.
    pub(super) fn left(&self, node: NodeId) -> Result<Option<Vec<u8>>> {
        let Some(after) = &self.tree.nodes[node].after else { return Ok(None) };
        let kept = after.kept.as_ref().map(|blob| self.entry.shelf().load_blob(**blob, after.size));
        match (kept.map(unless_short).transpose()?.flatten(), after.digest) {
            (None, Some(digest)) => self.find(node, after.size, digest),
            (kept, _) => Ok(kept),
        }
    }

    /// Looks for content of this length and digest, in the file as it is now and in the copies that
    /// later steps saved. It may be only the start of one, since the file may have been appended
    /// to.
    fn find(&self, node: NodeId, length: u64, digest: u64) -> Result<Option<Vec<u8>>> {
        let (Some(real), Some(after)) = (self.tree.path_now(node), &self.tree.nodes[node].after)
        else {
            return Ok(None);
        };
        let present = unless_short(Reach::default().look(&real))?.flatten();
        let file = present.map(|present| unless_short(present.read())).transpose()?.flatten();
        let in_place = || start_of(content::read(file.as_ref()?, 0, length).ok()?, length, digest);
        // A digest misses the middle of a large file. So the file on disk is tried first only if
        // its time is as the step left it, and otherwise last.
        let is_as_left =
            file.as_ref().is_some_and(|it| after.modified == it.at_open().modified.into());
        if is_as_left && let Some(bytes) = in_place() {
            return Ok(Some(bytes));
        }
        let later = match self.later.get() {
            Some(later) => later,
            None => self.later_copies().map(|copies| self.later.get_or_init(|| copies))?,
        };
        let candidates =
            [later.by_stamp.get(&(after.size, after.modified)), later.by_path.get(&real)];
        for (entry, number, original) in
            candidates.into_iter().flatten().flatten().map(|&it| &later.copies[it])
        {
            if (length..=super::MAX_CONTENT).contains(&original.state.size)
                && let Some(bytes) = unless_short(entry.shelf().load(*number, original))?
                && let Some(start) = start_of(bytes, length, digest)
            {
                return Ok(Some(start));
            }
        }
        Ok(in_place())
    }

    fn later_copies(&self) -> Result<LaterCopies> {
        let mut later = LaterCopies::default();
        let last = self.history.ledger.last_entry.min(self.entry.id + HORIZON);
        for entry in (self.entry.id + 1..=last).map(|id| self.history.journal.entry(id)) {
            let tree = entry.tree()?;
            for node in 0..tree.nodes.len() {
                let saved =
                    tree.nodes[node].original.filter(|&it| tree.originals[it].content.is_saved());
                let Some((number, real)) = saved.and_then(|it| Some((it, tree.path_before(node)?)))
                else {
                    continue;
                };
                let (original, at) = (&tree.originals[number], later.copies.len());
                later
                    .by_stamp
                    .entry((original.state.size, original.state.modified))
                    .or_default()
                    .push(at);
                later.by_path.entry(real).or_default().push(at);
                later.copies.push((entry.clone(), number, original.clone()));
            }
        }
        Ok(later)
    }
}

fn start_of(mut bytes: Vec<u8>, length: u64, digest: u64) -> Option<Vec<u8>> {
    bytes.truncate(length as usize);
    (bytes.len() as u64 == length && content::digest_of(&bytes) == digest).then_some(bytes)
}
