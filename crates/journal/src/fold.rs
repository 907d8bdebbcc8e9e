//! Telling a person's own files from those that tools keep: `.git`, dependencies and caches.
//!
//! This decides what is shown and what a plain `undo` passes over. It never decides what is saved.

use belay_host::path;

use crate::ChangeKind;
use crate::changes::Pair;
use crate::store::record::Zone;
use crate::tree::{NodeId, ROOT, Tree};

/// The kind of a tool's folder. A diff folds all the changes in one into a single line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fold {
    Git,
    Dependencies,
    /// Nobody would miss what is in it.
    Cache,
    /// It has a `CACHEDIR.TAG`, as a folder of build output does.
    Tagged,
}

const CACHES: [&str; 11] = [
    "__pycache__",
    ".cache",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".turbo",
    ".vite",
];

impl Fold {
    /// Of a folder.
    pub(crate) fn by_name(name: &[u8]) -> Option<Self> {
        match name {
            b".git" => Some(Self::Git),
            b"node_modules" | b".venv" | b".tox" | b"site-packages" => Some(Self::Dependencies),
            _ => CACHES.iter().any(|it| it.as_bytes() == name).then_some(Self::Cache),
        }
    }

    /// A cache among dependencies is still a cache. Otherwise the outer folder decides.
    pub(crate) fn within(outer: Option<Self>, own: Option<Self>) -> Option<Self> {
        match (outer, own) {
            (Some(Self::Dependencies), Some(Self::Cache)) => own,
            _ => outer.or(own),
        }
    }
}

/// For each node, the outermost folder of a tool that it is or lies in.
pub(crate) struct Folds(Vec<Option<(NodeId, Fold)>>);

impl Folds {
    pub(crate) fn of(&self, node: NodeId) -> Option<(NodeId, Fold)> {
        self.0.get(node).copied().flatten()
    }

    /// The tool's folder that a change lies in. A file that was moved there from outside does not
    /// count, since the user has then lost it from among their own.
    pub(crate) fn of_pair(&self, tree: &Tree, pair: Pair) -> Option<(NodeId, Fold)> {
        let node = pair.new.or(pair.old)?;
        let came_from = tree.nodes[node].origin.as_ref().map(|spot| spot.parent);
        let is_moved_in =
            pair.kind == ChangeKind::Renamed && came_from.is_some_and(|it| self.of(it).is_none());
        self.of(node).filter(|_| !is_moved_in)
    }
}

impl Tree {
    /// What a node is by itself, wherever it lies.
    pub(crate) fn own_fold(&self, id: NodeId) -> Option<Fold> {
        let node = &self.nodes[id];
        let spot = node.now.as_ref().or(node.origin.as_ref())?;
        if node.after.as_ref().or(self.before(id)).is_some_and(|state| !state.is_folder()) {
            return None;
        }
        let has = |name: &[u8]| node.children.contains_key(name) || node.former.contains_key(name);
        let is_build = |id| self.original(id).is_some_and(|it| it.zone == Zone::Build);
        let is_tagged = has(b"CACHEDIR.TAG") || (is_build(id) && !is_build(spot.parent));
        Fold::by_name(&spot.name)
            .or(has(b"pyvenv.cfg").then_some(Fold::Dependencies))
            .or(is_tagged.then_some(Fold::Tagged))
    }

    pub(crate) fn folds(&self, workspace: &[u8]) -> Folds {
        let mut known = vec![None; self.nodes.len()];
        // The workspace and the folders above it are never folded, even if it lies in a cache.
        let mut on_the_way = Some(ROOT);
        let mut names = path::components(workspace);
        while let Some(node) = on_the_way {
            known[node] = Some(None);
            on_the_way = names.next().and_then(|name| self.nodes[node].former.get(name).copied());
        }
        let parent = |&id: &NodeId| {
            let node = &self.nodes[id];
            Some(node.now.as_ref().or(node.origin.as_ref())?.parent)
        };
        for id in 0..self.nodes.len() {
            let above = std::iter::successors(Some(id), parent).take(self.nodes.len());
            let unknown: Vec<_> = above.take_while(|&it| known[it].is_none()).collect();
            for &node in unknown.iter().rev() {
                let outer: Option<(NodeId, Fold)> =
                    parent(&node).and_then(|it| known[it]).flatten();
                let fold = Fold::within(outer.map(|it| it.1), self.own_fold(node));
                known[node] = Some(fold.map(|fold| (outer.map_or(node, |it| it.0), fold)));
            }
        }
        Folds(known.into_iter().map(Option::flatten).collect())
    }

    /// Whether it did no more than tools do along the way: fill a cache, or refresh git's index.
    pub(crate) fn touches_only_caches(&self, folds: &Folds) -> bool {
        // A build adds files to a tagged folder. If files there were only edited or deleted, a
        // person probably did that on purpose.
        let adds = self.pairs().any(|pair| pair.kind == ChangeKind::Created);
        self.pairs().all(|pair| match folds.of_pair(self, pair) {
            Some((_, Fold::Cache)) => true,
            Some((_, Fold::Tagged)) => adds,
            Some((_, Fold::Git)) => {
                let before = pair.old.and_then(|it| self.before(it)?.staged);
                before.is_some()
                    && before == pair.new.and_then(|it| self.nodes[it].after.as_ref()?.staged)
            }
            Some((_, Fold::Dependencies)) | None => false,
        })
    }
}
