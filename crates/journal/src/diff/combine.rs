//! What several steps amount to: each file as the first found it and as the last left it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::versions::Versions;
use crate::changes::Pair;
use crate::tree::NodeId;
use crate::{ChangeKind, FileChange};

/// A node of one of the steps.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub step: usize,
    pub node: NodeId,
}

/// The net change to one file over several steps.
pub(super) struct Net {
    pub change: FileChange,
    pub old: Option<Side>,
    pub new: Option<Side>,
    /// Every real path that it has had.
    pub places: Vec<Vec<u8>>,
    /// Its two sides may differ in content.
    pub is_rewritten: bool,
    pub is_undone: bool,
}

impl Net {
    fn of(step: usize, versions: &Versions, pair: Pair, change: FileChange) -> Self {
        let tree = &versions.tree;
        let places = [
            pair.old.and_then(|it| tree.path_before(it)),
            pair.new.and_then(|it| tree.path_now(it)),
        ];
        let is_same = |node| tree.original(node).is_some_and(|it| !it.is_rewritten);
        Self {
            change,
            old: pair.old.map(|node| Side { step, node }),
            new: pair.new.map(|node| Side { step, node }),
            places: places.into_iter().flatten().collect(),
            is_rewritten: pair.old != pair.new || !pair.old.is_some_and(is_same),
            is_undone: [pair.old, pair.new].into_iter().flatten().all(|it| versions.is_undone(it)),
        }
    }

    fn source(&self) -> &PathBuf {
        self.change.from.as_ref().unwrap_or(&self.change.path)
    }

    /// Adds what a later step did to the same file.
    fn then(mut self, later: Self) -> Self {
        let source = self.source().clone();
        // A step that only moved a file saved none of its content, so take each side from the step
        // that rewrote it.
        let old = if self.is_rewritten { self.old } else { later.old };
        let new = if later.is_rewritten || later.new.is_none() {
            later.new
        } else {
            self.new.filter(|_| self.is_rewritten).or(later.new)
        };
        let is_renamed = [self.change.kind, later.change.kind].contains(&ChangeKind::Renamed);
        let mut change = later.change;
        if new.is_none() {
            change.path.clone_from(&source);
        }
        change.from = Some(source).filter(|source| old.is_some() && *source != change.path);
        change.kind = match (old, new) {
            (None, _) => ChangeKind::Created,
            (_, None) => ChangeKind::Deleted,
            _ if is_renamed && change.from.is_some() => ChangeKind::Renamed,
            _ => ChangeKind::Modified,
        };
        self.places.extend(later.places);
        self.places.dedup();
        let (is_rewritten, is_undone) =
            (self.is_rewritten || later.is_rewritten, self.is_undone && later.is_undone);
        Self { change, old, new, places: self.places, is_rewritten, is_undone }
    }
}

/// In the order of their paths.
pub(super) fn combine(steps: &[Versions]) -> Vec<Net> {
    // What exists is found by its path now, and what was deleted by the path that it had.
    let (mut present, mut deleted) = (BTreeMap::<PathBuf, Net>::new(), Vec::<Net>::new());
    let mut vacated = BTreeMap::<PathBuf, Net>::new();
    for (step, versions) in steps.iter().enumerate() {
        let changes = versions.changes().into_iter();
        let changes: Vec<_> = changes.map(|(pair, it)| Net::of(step, versions, pair, it)).collect();
        // All leave their old places before any takes its new one, since two may have swapped.
        let mut moved_folders = Vec::new();
        let mut continued = Vec::new();
        for net in changes {
            if net.change.is_folder && net.change.kind == ChangeKind::Renamed {
                moved_folders.push((net.source().clone(), net.change.path.clone()));
            }
            let is_alike = |gone: &Net| gone.change.is_folder == net.change.is_folder;
            let earlier = match net.old {
                Some(_) => present.remove(net.source()),
                None if vacated.get(net.source()).is_some_and(is_alike) => {
                    vacated.remove(net.source())
                }
                None => None,
            };
            continued.push(match earlier {
                Some(earlier) => earlier.then(net),
                None => net,
            });
        }
        moved_folders.sort();
        for (from, to) in moved_folders.into_iter().rev() {
            let inside = present.range(from.clone()..).map(|(path, _)| path.clone());
            for path in inside.take_while(|path| path.starts_with(&from)).collect::<Vec<_>>() {
                let (Some(mut net), Ok(rest)) = (present.remove(&path), path.strip_prefix(&from))
                else {
                    continue;
                };
                net.change.from = net.old.map(|_| net.source().clone());
                net.change.path = to.join(rest);
                net.places.push(versions.real(&net.change.path));
                continued.push(net);
            }
        }
        for net in continued.into_iter().filter(|net| net.old.is_some() || net.new.is_some()) {
            let place = if net.new.is_some() { &mut present } else { &mut vacated };
            deleted.extend(place.insert(net.change.path.clone(), net));
        }
    }
    let mut all: Vec<_> =
        deleted.into_iter().chain(vacated.into_values()).chain(present.into_values()).collect();
    all.sort_by(|first, second| first.change.path.cmp(&second.change.path));
    all
}
