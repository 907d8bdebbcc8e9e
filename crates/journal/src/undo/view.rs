//! The files as an undo's check sees them.
//!
//! Usually that is just the disk. In a dry run of several steps, each must be checked as if the
//! later ones had been undone, so their plans are laid over the disk as layers.

use std::collections::{BTreeSet, HashMap};

use belay_host::{path, system};

use super::plan::Plan;
use crate::content::{self, LARGE};
use crate::error::{Result, unless_short};
use crate::reach::{Present, Reach};
use crate::store::record::{Kind, State};
use crate::tree::NodeId;
use crate::{ChangeKind, FileChange, git_index};

/// A plan that is not carried out.
pub(super) struct Layer {
    plan: Plan,
    /// For each path that it changes, the node that it puts there.
    paths: HashMap<Vec<u8>, Option<NodeId>>,
    /// The names that it adds to each folder.
    added: HashMap<Vec<u8>, Vec<Vec<u8>>>,
}

/// Where to find what is at a path once a layer has been applied.
enum Place {
    Nowhere,
    /// The layer makes it anew.
    Saved(NodeId),
    /// It was at this path before, and perhaps the layer changes its mode or time.
    Below(Vec<u8>, Option<NodeId>),
}

impl Layer {
    pub(super) fn new(plan: Plan) -> Self {
        let (tree, mut paths, mut added) =
            (&plan.tree, HashMap::new(), HashMap::<_, Vec<_>>::new());
        let leaving = plan.chosen.iter().filter(|it| !plan.staying.contains(it));
        paths.extend(leaving.filter_map(|&node| Some((tree.path_now(node)?, None))));
        for (real, node) in plan.chosen.iter().filter_map(|&it| Some((tree.path_before(it)?, it))) {
            let folder = path::parent(&real).unwrap_or(&real).to_vec();
            added.entry(folder).or_default().push(path::file_name(&real).to_vec());
            paths.insert(real, Some(node));
        }
        Self { plan, paths, added }
    }

    fn place_of(&self, real: &[u8]) -> Place {
        let found = path::ancestors(real).find_map(|above| Some((above, *self.paths.get(above)?)));
        let Some((above, node)) = found else { return Place::Below(real.into(), None) };
        let Some(node) = node else { return Place::Nowhere };
        match (path::beneath(above, real).unwrap_or_default(), self.plan.tree.path_now(node)) {
            ([], Some(was_at)) if !self.plan.needs_content(node) => {
                Place::Below(was_at, Some(node))
            }
            ([], _) => Place::Saved(node),
            (rest, Some(was_at)) => Place::Below(path::tidy(&was_at, rest), None),
            (_, None) => Place::Nowhere,
        }
    }
}

/// Something that exists, or would.
pub(super) struct Seen<'a> {
    pub state: State,
    source: Source<'a>,
}

enum Source<'a> {
    Disk(Present),
    Saved(&'a Plan, usize),
}

impl Seen<'_> {
    pub(super) fn on_disk(&self) -> Option<&Present> {
        if let Source::Disk(present) = &self.source { Some(present) } else { None }
    }

    /// The content of a small file, if it can be had.
    pub(super) fn bytes(&self) -> Result<Option<Vec<u8>>> {
        match &self.source {
            _ if self.state.kind != Kind::File || self.state.size >= LARGE => Ok(None),
            Source::Disk(present) => Ok(unless_short(present.read())?
                .and_then(|it| content::read(&it, 0, self.state.size).ok())),
            Source::Saved(plan, original) if let Some(merged) = plan.merged.get(original) => {
                Ok(Some(merged.clone()))
            }
            Source::Saved(plan, original) => {
                unless_short(plan.shelf.load(*original, &plan.tree.originals[*original]))
            }
        }
    }

    /// Of the first `length` bytes, if they can be read.
    pub(super) fn digest(&self, length: u64) -> Result<Option<u64>> {
        match &self.source {
            Source::Disk(present) => present.digest(length),
            Source::Saved(..) => Ok(self
                .bytes()?
                .and_then(|it| Some(content::digest_of(it.get(..length as usize)?)))),
        }
    }

    pub(super) fn staged(&self) -> Option<u64> {
        self.on_disk().map_or(self.state.staged, git_index::staged_in)
    }
}

pub(super) struct View<'a> {
    reach: Reach,
    layers: &'a [Layer],
}

impl<'a> View<'a> {
    pub(super) fn new(layers: &'a [Layer]) -> Self {
        Self { reach: Reach::default(), layers }
    }

    pub(super) fn look(&mut self, real: &[u8]) -> Result<Option<Seen<'a>>> {
        let (mut real, mut newest) = (real.to_vec(), None::<&State>);
        let mut seen = None;
        for layer in self.layers.iter().rev() {
            let (plan, tree) = (&layer.plan, &layer.plan.tree);
            match layer.place_of(&real) {
                Place::Nowhere => return Ok(None),
                Place::Below(was_at, node) => {
                    real = was_at;
                    let is_restored = |node: &NodeId| !plan.edited.contains(node);
                    newest = newest.or(node.filter(is_restored).and_then(|it| tree.before(it)));
                }
                Place::Saved(node) => {
                    let Some(original) = tree.nodes[node].original else { return Ok(None) };
                    let mut state = tree.originals[original].state.clone();
                    if let Some(merged) = plan.merged.get(&original) {
                        (state.size, state.modified) = (merged.len() as u64, system::now().into());
                    }
                    seen = Some(Seen { state, source: Source::Saved(plan, original) });
                    break;
                }
            }
        }
        if seen.is_none()
            && let Some(present) = self.reach.look(&real)?
        {
            seen = Some(Seen { state: State::of(&present)?, source: Source::Disk(present) });
        }
        if let (Some(seen), Some(restored)) = (&mut seen, newest) {
            (seen.state.mode, seen.state.modified) = (restored.mode, restored.modified);
        }
        Ok(seen)
    }

    pub(super) fn is_folder(&mut self, real: &[u8]) -> Result<bool> {
        match self.layers {
            [] => Ok(self.reach.folder(real)?.is_some()),
            _ => Ok(self.look(real)?.is_some_and(|seen| seen.state.is_folder())),
        }
    }

    pub(super) fn names(&mut self, folder: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (mut candidates, mut at) = (BTreeSet::new(), Some(folder.to_vec()));
        for layer in self.layers.iter().rev() {
            let Some(real) = &at else { break };
            candidates.extend(layer.added.get(real).into_iter().flatten().cloned());
            at = if let Place::Below(was_at, _) = layer.place_of(real) {
                Some(was_at)
            } else {
                None
            };
        }
        if let Some(present) = at.map(|real| self.reach.look(&real)).transpose()?.flatten() {
            candidates.extend(present.names()?);
        }
        let mut names = Vec::new();
        for name in candidates {
            if self.layers.is_empty() || self.look(&path::join(folder, &name))?.is_some() {
                names.push(name);
            }
        }
        Ok(names)
    }
}

impl Plan {
    /// The changes that carrying it out would make. What it would leave is added to `skipped`.
    pub(super) fn foresee(&mut self) -> Vec<FileChange> {
        let staying: BTreeSet<_> =
            self.staying.iter().copied().filter(|it| self.chosen.contains(it)).collect();
        staying.iter().for_each(|&node| self.skip(node, super::restore::FOLDER_STAYS));
        let is_undone = |node: NodeId| self.chosen.contains(&node) && !staying.contains(&node);
        let changes = self.tree.describe(&self.workspace).into_iter();
        let chosen = changes.filter(|(pair, _)| pair.old.or(pair.new).is_some_and(is_undone));
        let reverse = |(_, mut change): (_, FileChange)| {
            change.kind = match change.kind {
                ChangeKind::Created => ChangeKind::Deleted,
                ChangeKind::Deleted => ChangeKind::Created,
                other => other,
            };
            change.from = change.from.map(|from| std::mem::replace(&mut change.path, from));
            change
        };
        let mut reversed: Vec<_> = chosen.map(reverse).collect();
        reversed.sort_by(|first, second| first.path.cmp(&second.path));
        reversed
    }
}
