//! What an entry did: for each name that it touched, where it was and where it is.
//!
//! A node's place is its parent node and a name, so a folder moves in one step, and whatever was
//! not touched beneath it goes along unrecorded. The same `apply` serves the writer and the reader.

use std::cell::RefCell;
use std::collections::BTreeMap;

use belay_host::path;

use crate::content::Hash;
use crate::store::record::{Action, Attributes, Content, Edit, Kind, Record, State, Time, Zone};

pub(crate) type NodeId = usize;
pub(crate) const ROOT: NodeId = 0;

/// A place in the tree: a name in a folder.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spot {
    pub parent: NodeId,
    pub name: Vec<u8>,
}

/// Where a name in a folder must have come from, if no record mentions it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Unlisted {
    /// It was there from the start.
    #[default]
    Old,
    /// The folder came from scratch, and the name with it.
    Imported,
    /// The entry made the folder, so another process has made the name.
    Foreign,
}

/// One name.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// Where it was at the start. `None` if the entry created it.
    pub origin: Option<Spot>,
    /// Where it is now. `None` if the entry removed it.
    pub now: Option<Spot>,
    /// Its index in [`Tree::originals`]. `None` for what is new, and for a folder that is only on
    /// the way to something.
    pub original: Option<usize>,
    /// Its state when the entry ended.
    pub after: Option<State>,
    pub children: BTreeMap<Vec<u8>, NodeId>,
    /// The nodes that have their origin here.
    pub former: BTreeMap<Vec<u8>, NodeId>,
    pub unlisted: Unlisted,
}

/// One file as it was at the start. Hard links share it.
#[derive(Clone, Debug)]
pub(crate) struct Original {
    pub state: State,
    pub zone: Zone,
    pub content: Content,
    pub attributes: Attributes,
    /// Its content is stored by a hard link, and may have a hash to be checked by.
    pub is_linked: bool,
    pub hash: Option<Hash>,
    /// A build tool wrote it, so an undo keeps its old time.
    pub is_product: bool,
    /// A job already had it open for writing when the entry began.
    pub is_carried: bool,
    /// The entry set its mode, owner or times.
    pub is_touched: bool,
    /// Its content differed when the entry ended.
    pub is_rewritten: bool,
    /// Its last known state, if it has other hard links. An undo uses this to find them.
    pub remains: Option<State>,
}

/// What the records say about a name that exists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Known {
    Original(usize),
    /// The entry made it, so there is nothing to save.
    New,
    /// It was there from the start, and has not been saved yet.
    Unrecorded,
    /// By the records it should not exist, so another process has made it.
    Foreign,
}

/// The result of replaying an entry's records.
#[derive(Debug)]
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    pub originals: Vec<Original>,
    /// Old and new inode of each file that an undo made anew.
    pub remade: Vec<(u64, u64)>,
    /// For each file that an undo gave a new time: the time that it once had, and the new one.
    pub retimed: Vec<(Time, Time)>,
    /// The records are complete, up to the one that ends the entry.
    pub is_whole: bool,
    /// The workspace's real path. Version 1 of the store does not record it.
    pub workspace: Vec<u8>,
    trail: RefCell<Trail>,
}

/// The way to the node that was looked up last, so that work in a deep folder does not walk down
/// from the root each time.
#[derive(Debug, Default)]
struct Trail {
    path: Vec<u8>,
    /// Each node on the way, with where its name ends in `path`.
    nodes: Vec<(usize, NodeId)>,
}

impl Tree {
    pub(crate) fn new() -> Self {
        let (originals, remade, retimed, workspace, trail) = Default::default();
        let nodes = vec![Node::default()];
        Self { nodes, originals, remade, retimed, is_whole: false, workspace, trail }
    }

    /// Nothing is returned if the record contradicts the earlier ones.
    pub(crate) fn apply(&mut self, record: Record) -> Option<()> {
        match record {
            Record::Begin(header) => self.workspace = header.workspace.0,
            Record::Moved { from, to } => self.follow_workspace(&from.0, &to.0),
            Record::Done => {}
            Record::End(_) => self.is_whole = true,
            Record::Found { path, state, zone, same_as, is_product } => {
                let node = self.reach(&path.0)?;
                let original = same_as.unwrap_or(self.originals.len());
                if same_as.is_none() {
                    self.originals.push(Original {
                        state,
                        zone,
                        content: Content::Untouched,
                        attributes: Vec::new(),
                        is_linked: false,
                        hash: None,
                        is_product,
                        is_carried: false,
                        is_touched: false,
                        is_rewritten: false,
                        remains: None,
                    });
                }
                self.originals.get(original)?;
                self.nodes[node].original = Some(original);
            }
            Record::Touched { original } => self.originals.get_mut(original)?.is_touched = true,
            Record::Carried { original } => self.originals.get_mut(original)?.is_carried = true,
            Record::Saved { original, content, attributes } => {
                let original = self.originals.get_mut(original)?;
                (original.content, original.attributes) = (content, attributes);
            }
            Record::Hashed { original, hash } => {
                self.originals.get_mut(original)?.hash = Some(hash)
            }
            Record::Retimed { was, is } => self.retimed.push((was, is)),
            Record::Edit(edit) => self.edit(edit)?,
            Record::Remade { was, is } => self.remade.push((was, is)),
            Record::After { path, state: None, .. } => self.remove(self.find(&path.0)?),
            Record::After { path, state: Some(state), is_rewritten } => {
                let node = self.reach(&path.0)?;
                if let Some(original) = self.nodes[node].original {
                    let original = &mut self.originals[original];
                    original.is_rewritten |= is_rewritten;
                    original.remains =
                        (state.kind == Kind::File && state.links > 1).then(|| state.clone());
                }
                self.nodes[node].after = Some(state);
            }
        }
        Some(())
    }

    fn edit(&mut self, Edit { action, linked, remains }: Edit) -> Option<()> {
        let (Action::Create { path, .. }
        | Action::Link { path, .. }
        | Action::Import { path, .. }
        | Action::Move { to: path, .. }
        | Action::Remove { path, .. }) = &action;
        let spot = Spot {
            parent: self.reach(path::parent(&path.0)?)?,
            name: path::file_name(&path.0).to_vec(),
        };
        if let Some(removed) = self.occupant(&spot) {
            if let Some(original) = self.nodes[removed].original {
                self.originals[original].remains = remains;
            }
            self.remove(removed);
        }
        if let Some(original) = linked {
            let original = self.originals.get_mut(original)?;
            (original.content, original.is_linked) = (Content::Stored, true);
        }
        let node = match &action {
            Action::Remove { .. } => return Some(()),
            Action::Move { from, to, .. } if path::beneath(&from.0, &to.0).is_some() => {
                return None;
            }
            Action::Move { from, .. } => self.reach(&from.0)?,
            Action::Import { .. } => self.add(Unlisted::Imported),
            Action::Link { original, .. } => {
                self.originals.get(*original)?;
                let node = self.add(Unlisted::Foreign);
                self.nodes[node].original = Some(*original);
                node
            }
            Action::Create { is_folder, .. } => {
                // A folder that is removed and made again counts as the same one, emptied.
                let same = self.removed_folder(&spot).filter(|_| *is_folder);
                let node = same.unwrap_or_else(|| self.add(Unlisted::Foreign));
                self.nodes[node].unlisted = Unlisted::Foreign;
                node
            }
        };
        self.put(node, Some(spot));
        Some(())
    }

    fn removed_folder(&self, spot: &Spot) -> Option<NodeId> {
        let node = self.former_occupant(spot)?;
        (self.nodes[node].now.is_none() && self.original(node)?.state.is_folder()).then_some(node)
    }

    fn add(&mut self, unlisted: Unlisted) -> NodeId {
        self.nodes.push(Node { unlisted, ..Node::default() });
        self.nodes.len() - 1
    }

    /// Takes a node, with all beneath it, from where it is. It goes to `spot`, which must be free.
    pub(crate) fn put(&mut self, node: NodeId, spot: Option<Spot>) {
        if let Some(Spot { parent, name }) = self.nodes[node].now.take() {
            self.nodes[parent].children.remove(&name);
            let trail = &mut self.trail.get_mut().nodes;
            trail
                .iter()
                .rposition(|&(_, it)| it == node)
                .into_iter()
                .for_each(|at| trail.truncate(at));
        }
        if let Some(Spot { parent, name }) = &spot {
            self.nodes[*parent].children.insert(name.clone(), node);
        }
        self.nodes[node].now = spot;
    }

    /// Removes a node and all beneath it.
    pub(crate) fn remove(&mut self, top: NodeId) {
        for node in self.beneath(top) {
            self.put(node, None);
        }
    }

    /// A node and all that are now beneath it, each before its children.
    pub(crate) fn beneath(&self, top: NodeId) -> Vec<NodeId> {
        self.descend(top, |node| &node.children)
    }

    /// Every node that has an origin, each before those that had theirs in it.
    pub(crate) fn by_origin(&self) -> Vec<NodeId> {
        self.by_origin_from(ROOT)
    }

    pub(crate) fn by_origin_from(&self, top: NodeId) -> Vec<NodeId> {
        self.descend(top, |node| &node.former)
    }

    fn descend(&self, top: NodeId, inner: fn(&Node) -> &BTreeMap<Vec<u8>, NodeId>) -> Vec<NodeId> {
        let (mut found, mut pending) = (Vec::new(), vec![top]);
        while let Some(node) = pending.pop() {
            found.push(node);
            pending.extend(inner(&self.nodes[node]).values().rev());
        }
        found
    }

    /// The node now at a path, made if need be. Nothing if the path is foreign.
    pub(crate) fn reach(&mut self, real: &[u8]) -> Option<NodeId> {
        let (deepest, rest) = self.deepest(real);
        path::components(rest).try_fold(deepest, |parent, name| {
            if let Some(&child) = self.nodes[parent].children.get(name) {
                return Some(child);
            }
            let unlisted =
                Some(self.unlisted(parent, name)).filter(|&it| it != Unlisted::Foreign)?;
            let (node, spot) = (self.add(unlisted), Spot { parent, name: name.to_vec() });
            if unlisted == Unlisted::Old {
                self.nodes[parent].former.insert(name.to_vec(), node);
                self.nodes[node].origin = Some(spot.clone());
            }
            self.put(node, Some(spot));
            Some(node)
        })
    }

    /// The last node on the way to a path, and the rest of the path.
    fn deepest<'a>(&self, real: &'a [u8]) -> (NodeId, &'a [u8]) {
        let Trail { path, nodes } = &mut *self.trail.borrow_mut();
        let is_shared = |&(end, _): &(usize, NodeId)| path::beneath(&path[..end], real).is_some();
        nodes.truncate(nodes.partition_point(is_shared));
        real.clone_into(path);
        let (mut end, mut node) = nodes.last().copied().unwrap_or((0, ROOT));
        while let Some(name) = path::components(&real[end..]).next()
            && let Some(&child) = self.nodes[node].children.get(name)
        {
            let slashes = real[end..].iter().take_while(|&&byte| byte == b'/').count();
            (end, node) = (end + slashes + name.len(), child);
            nodes.push((end, node));
        }
        (node, &real[end..])
    }

    pub(crate) fn find(&self, real: &[u8]) -> Option<NodeId> {
        let (node, rest) = self.deepest(real);
        path::components(rest).next().is_none().then_some(node)
    }

    /// Moves the workspace's node to the path that its folder has been moved to. Every node keeps
    /// its id, since undos refer to those.
    pub(crate) fn follow_workspace(&mut self, from: &[u8], to: &[u8]) {
        to.clone_into(&mut self.workspace);
        let former = |node: NodeId, name| self.nodes[node].former.get(name).copied();
        let Some(top) = path::components(from).try_fold(ROOT, former) else { return };
        let Some(origin) = self.nodes[top].origin.clone() else { return };
        let is_there = self.nodes[top].now.as_ref() == Some(&origin);
        self.nodes[origin.parent].former.remove(&origin.name);
        self.put(top, None);
        let parent = path::parent(to).and_then(|above| self.reach(above)).unwrap_or(origin.parent);
        let spot = Spot { parent, name: path::file_name(to).to_vec() };
        self.occupant(&spot).into_iter().for_each(|other| self.remove(other));
        self.nodes[parent].former.insert(spot.name.clone(), top);
        self.nodes[top].origin = Some(spot.clone());
        self.put(top, is_there.then_some(spot));
    }

    pub(crate) fn known(&self, real: &[u8]) -> Known {
        let (node, rest) = self.deepest(real);
        match path::components(rest).next().map(|name| self.unlisted(node, name)) {
            Some(Unlisted::Old) => return Known::Unrecorded,
            Some(Unlisted::Imported) => return Known::New,
            Some(Unlisted::Foreign) => return Known::Foreign,
            None => {}
        }
        match self.nodes[node].original {
            Some(original) => Known::Original(original),
            None if self.is_new(node) => Known::New,
            None => Known::Unrecorded,
        }
    }

    fn unlisted(&self, parent: NodeId, name: &[u8]) -> Unlisted {
        let parent = &self.nodes[parent];
        if parent.former.contains_key(name) { Unlisted::Foreign } else { parent.unlisted }
    }

    pub(crate) fn occupant(&self, spot: &Spot) -> Option<NodeId> {
        self.nodes[spot.parent].children.get(&spot.name).copied()
    }

    pub(crate) fn former_occupant(&self, spot: &Spot) -> Option<NodeId> {
        self.nodes[spot.parent].former.get(&spot.name).copied()
    }

    /// The node that used to be where this one is.
    pub(crate) fn former_of(&self, node: NodeId) -> Option<NodeId> {
        self.former_occupant(self.nodes[node].now.as_ref()?)
    }

    pub(crate) fn original(&self, node: NodeId) -> Option<&Original> {
        self.nodes[node].original.map(|original| &self.originals[original])
    }

    pub(crate) fn is_new(&self, node: NodeId) -> bool {
        node != ROOT && self.nodes[node].origin.is_none()
    }

    pub(crate) fn path_now(&self, node: NodeId) -> Option<Vec<u8>> {
        self.path(node, |node| &node.now)
    }

    pub(crate) fn path_before(&self, node: NodeId) -> Option<Vec<u8>> {
        self.path(node, |node| &node.origin)
    }

    fn path(&self, mut node: NodeId, spot: fn(&Node) -> &Option<Spot>) -> Option<Vec<u8>> {
        let mut names = Vec::new();
        while node != ROOT {
            let Spot { parent, name } = spot(&self.nodes[node]).as_ref()?;
            names.push(&name[..]);
            node = *parent;
        }
        names.reverse();
        Some([&b"/"[..], &names.join(&b'/')].concat())
    }
}
