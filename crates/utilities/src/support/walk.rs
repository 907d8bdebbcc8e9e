//! Walking a tree by descriptor, without recursion.

use belay_gate::{
    At, Caller, Directory, Entry, Errno, Error, FileId, FileKind, Lease, Metadata, Stop, path,
};

/// How many folders a walk keeps open, so that a deep tree cannot use up the descriptors.
const MOST_OPEN: usize = 48;

/// Which links a walk follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    Never,
    /// Only the starting point, as with `-H`.
    Start,
    Always,
}

/// Something that a walk has come to.
#[derive(Clone, Debug)]
pub struct Node {
    /// From the starting point as typed: the name to print.
    pub path: Vec<u8>,
    /// After following, when `followed`. A link that leads nowhere stays a link.
    pub kind: FileKind,
    /// Zero for the starting point.
    pub depth: usize,
    /// Whether calls on it should follow a link.
    pub followed: bool,
    parent: Option<Directory>,
    name_start: usize,
}

impl Node {
    /// How to name it to the gate: fast, and right even if a folder above has been swapped.
    pub fn at(&self) -> At<'_> {
        match &self.parent {
            Some(parent) => parent.at(self.name()),
            None => At::from(&self.path),
        }
    }

    /// The name in its folder. For the starting point, the whole path as typed.
    pub fn name(&self) -> &[u8] {
        &self.path[self.name_start..]
    }

    pub fn parent(&self) -> Option<&Directory> {
        self.parent.as_ref()
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileKind::Folder
    }

    pub fn metadata(&self, caller: &Caller) -> belay_gate::Result<Metadata> {
        caller.metadata_of(self.at(), self.followed)
    }

    /// Whether it is on another file system than the folder that the walk found it in.
    pub fn is_mount_point(&self, caller: &Caller) -> bool {
        let above = self.parent.as_ref().and_then(|parent| parent.metadata().ok());
        above.is_some_and(|above| {
            self.metadata(caller).is_ok_and(|own| own.id.device != above.id.device)
        })
    }
}

#[derive(Debug)]
pub enum Step {
    /// A file, or a folder before its contents. [`Walk::skip`] keeps out of the folder.
    Visit(Node),
    /// A folder after its contents. One that was skipped or unreadable is not left.
    Leave(Node),
    /// A folder that was just visited could not be listed.
    Unreadable(Node, Error),
    /// The starting point or the target of a link could not be looked at, or the way back is gone.
    Missing(Vec<u8>, Error),
    /// A link leads back to the folder with this path. It is not visited.
    Cycle(Node, Vec<u8>),
}

#[derive(Clone, Copy)]
enum Sequence {
    AsListed,
    ByName,
    ByInode,
}

pub struct Walk<'a> {
    caller: &'a Caller,
    follow: Follow,
    sequence: Sequence,
    start: Option<Vec<u8>>,
    /// The folder that was visited last, to be entered at the next step.
    to_enter: Option<Node>,
    levels: Vec<Level>,
}

struct Level {
    node: Node,
    /// Closed while the walk is far beneath it.
    directory: Option<Directory>,
    /// Known when links are followed, for finding cycles, and once it has been closed.
    id: Option<FileId>,
    entries: std::vec::IntoIter<Entry>,
    _paths: Lease,
}

impl<'a> Walk<'a> {
    /// Entries come in the file system's order, as they do for GNU tools.
    pub fn new(caller: &'a Caller, start: &[u8], follow: Follow) -> Self {
        let start = Some(start.to_vec());
        Self {
            caller,
            follow,
            sequence: Sequence::AsListed,
            start,
            to_enter: None,
            levels: Vec::new(),
        }
    }

    pub fn sorted(self) -> Self {
        Self { sequence: Sequence::ByName, ..self }
    }

    /// The order in which GNU `cp` goes. It costs a look at every entry.
    pub fn by_inode(self) -> Self {
        Self { sequence: Sequence::ByInode, ..self }
    }

    /// Keeps out of the folder that was just visited.
    pub fn skip(&mut self) {
        self.to_enter = None;
    }

    /// The innermost open folder, and its entries that are still to come.
    pub fn current(&self) -> Option<(&Directory, &[Entry])> {
        let level = self.levels.last()?;
        Some((level.directory.as_ref()?, level.entries.as_slice()))
    }

    /// Opens the folder that was just visited now, so that [`Walk::current`] shows it.
    pub fn enter(&mut self) -> Result<Option<Step>, Stop> {
        let Some(node) = self.to_enter.take() else { return Ok(None) };
        match self.list(&node) {
            Ok((directory, id, entries)) => {
                let (directory, entries) = (Some(directory), entries.into_iter());
                // Every level has its whole path, and a copy adds two more.
                let _paths = self.caller.task().hold(3 * node.path.len())?;
                self.levels.push(Level { node, directory, id, entries, _paths });
                self.close_distant();
                Ok(None)
            }
            Err(error) => Ok(Some(Step::Unreadable(node, error.unless_stopped()?))),
        }
    }

    pub fn step(&mut self) -> Result<Option<Step>, Stop> {
        self.caller.task().check()?;
        if let Some(path) = self.start.take() {
            let (kind, followed) = (FileKind::Link, self.follow != Follow::Never);
            let node = Node { path, kind, depth: 0, followed, parent: None, name_start: 0 };
            return self.examine(node).map(Some);
        }
        if let Some(unreadable) = self.enter()? {
            return Ok(Some(unreadable));
        }
        let depth = self.levels.len();
        let Some(level) = self.levels.last_mut() else { return Ok(None) };
        let Some(Entry { name, kind }) = level.entries.next() else {
            return self.leave();
        };
        let path = path::join(&level.node.path, &name);
        let followed = kind == FileKind::Link && self.follow == Follow::Always;
        let (name_start, parent) = (path.len() - name.len(), level.directory.clone());
        let node = Node { path, kind, depth, followed, parent, name_start };
        let may_be_cycle = node.is_folder() && self.follow == Follow::Always;
        if followed || may_be_cycle { self.examine(node) } else { Ok(self.visit(node)) }.map(Some)
    }

    fn close_distant(&mut self) {
        // From beyond a link, `..` would not lead back.
        if let Some(index) = self.levels.len().checked_sub(MOST_OPEN)
            && let [distant, below, ..] = &mut self.levels[index..]
            && !below.node.followed
            && let Some(Ok(metadata)) = distant.directory.as_ref().map(Directory::metadata)
        {
            (distant.id, distant.directory, below.node.parent) = (Some(metadata.id), None, None);
        }
    }

    /// A closed folder is opened again through `..`. If that is another folder now, the walk ends.
    fn leave(&mut self) -> Result<Option<Step>, Stop> {
        let Some(Level { mut node, directory, .. }) = self.levels.pop() else { return Ok(None) };
        if let Some(above) = self.levels.last_mut().filter(|above| above.directory.is_none())
            && let Some(directory) = directory
        {
            let reopened =
                self.caller.open_directory(directory.at(b".."), false).and_then(|opened| {
                    if Some(opened.metadata()?.id) == above.id {
                        Ok(opened)
                    } else {
                        Err(Errno::STALE.into())
                    }
                });
            match reopened {
                Ok(opened) => (node.parent, above.directory) = (Some(opened.clone()), Some(opened)),
                Err(error) => {
                    self.levels.clear();
                    return Ok(Some(Step::Missing(node.path, error.unless_stopped()?)));
                }
            }
        }
        Ok(Some(Step::Leave(node)))
    }

    fn examine(&mut self, mut node: Node) -> Result<Step, Stop> {
        let mut metadata = node.metadata(self.caller);
        if node.followed && metadata.is_err_and(|error| error.errno() == Errno::NOENT) {
            node.followed = false;
            metadata = node.metadata(self.caller);
        }
        let metadata = match metadata {
            Ok(metadata) => metadata,
            Err(error) => return Ok(Step::Missing(node.path, error.unless_stopped()?)),
        };
        node.kind = metadata.kind;
        Ok(match self.levels.iter().find(|level| level.id == Some(metadata.id)) {
            Some(level) => Step::Cycle(node, level.node.path.clone()),
            None => self.visit(node),
        })
    }

    fn visit(&mut self, node: Node) -> Step {
        self.to_enter = node.is_folder().then(|| node.clone());
        Step::Visit(node)
    }

    fn list(&self, node: &Node) -> belay_gate::Result<(Directory, Option<FileId>, Vec<Entry>)> {
        let directory = self.caller.open_directory(node.at(), node.followed)?;
        let id = (self.follow == Follow::Always).then(|| directory.metadata()).transpose()?;
        let mut entries = directory.entries()?;
        match self.sequence {
            Sequence::AsListed => {}
            Sequence::ByName => entries.sort_unstable_by(|a, b| a.name.cmp(&b.name)),
            Sequence::ByInode => entries.sort_by_cached_key(|entry| {
                let metadata = self.caller.quietly().link_metadata(directory.at(&entry.name));
                metadata.map_or(0, |metadata| metadata.id.inode)
            }),
        }
        Ok((directory, id.map(|metadata| metadata.id), entries))
    }
}
