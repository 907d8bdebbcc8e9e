//! What the repository around a secret file has of it.
//!
//! Only files that git could read inside belay are looked at, so nothing is learnt here that a script
//! could not learn with `git show`.

use belay_host::{Folder, OpenFlags, path};
use belay_policy::{Access, Actor, Effect, planted};
use belay_secrets::{ObjectFolder, is_in_git_index, read_object, staged_ids};

use crate::Gate;
use crate::text::as_path;

const LARGEST_INDEX: usize = 256 << 20;
const LONGEST_POINTER: usize = 4096;

pub(super) struct Repository<'a> {
    gate: &'a Gate,
    /// Of the work tree.
    top: &'a [u8],
    git_folder: Vec<u8>,
    index: Vec<u8>,
}

struct Objects<'a> {
    gate: &'a Gate,
    folder: Vec<u8>,
}

pub(super) fn work_tree_of(real: &[u8]) -> Option<&[u8]> {
    path::ancestors(path::parent(real)?).find(|top| as_path(&path::join(top, b".git")).exists())
}

impl Gate {
    pub(super) fn repository_around<'a>(&'a self, real: &'a [u8]) -> Option<Repository<'a>> {
        let top = work_tree_of(real)?;
        let dot_git = path::join(top, b".git");
        let git_folder = self.folder_named_in(&dot_git).unwrap_or(dot_git);
        let git_folder =
            as_path(&git_folder).canonicalize().ok()?.into_os_string().into_encoded_bytes();
        let index = self.read_as_git(&path::join(&git_folder, b"index"), 0, LARGEST_INDEX)?;
        Some(Repository { gate: self, top, git_folder, index })
    }

    /// Whether the index of the repository around the file records this content.
    pub(super) fn is_in_git(&self, real: &[u8], content: &[u8]) -> bool {
        self.repository_around(real).is_some_and(|it| it.has(content))
    }

    /// Where a `.git` file or a `commondir` points.
    fn folder_named_in(&self, pointer: &[u8]) -> Option<Vec<u8>> {
        let text = self.read_as_git(pointer, 0, LONGEST_POINTER)?;
        Some(path::tidy(path::parent(pointer)?, planted::folder_named_by(pointer, &text)?))
    }

    /// Up to `length` bytes. No link is followed, since it could lead to what the policy hides.
    fn read_as_git(&self, real: &[u8], offset: u64, length: usize) -> Option<Vec<u8>> {
        let decision = self.policy.for_actor(Actor::Program).decide_path(Access::Read, real, None);
        (decision.effect == Effect::Allow && self.policy.secret_file(real, None).is_none())
            .then_some(())?;
        let (folder, name) =
            (Folder::at_real_path(path::parent(real)?).ok()?, path::file_name(real));
        let size = folder.metadata(name).ok().filter(|it| it.is_file())?.size;
        let file = folder.open(name, OpenFlags::RDONLY, 0).ok()?;
        let mut bytes = vec![0; size.checked_sub(offset)?.min(length as u64) as usize];
        let count = file.read_at(&mut bytes, offset).ok()?;
        bytes.truncate(count);
        Some(bytes)
    }
}

impl Repository<'_> {
    pub(super) fn has(&self, content: &[u8]) -> bool {
        is_in_git_index(content, &self.index)
    }

    /// The staged versions of a file, as far as they can be read. `None` if it is surely not tracked.
    pub(super) fn versions_of(&self, real: &[u8]) -> Option<Vec<Vec<u8>>> {
        let Some(ids) = staged_ids(&self.index, path::beneath(self.top, real)?) else {
            return Some(Vec::new());
        };
        let common = self.gate.folder_named_in(&path::join(&self.git_folder, b"commondir"));
        let folder = path::join(common.as_ref().unwrap_or(&self.git_folder), b"objects");
        let objects = Objects { gate: self.gate, folder };
        let versions: Vec<_> = ids.into_iter().map(|id| read_object(&objects, id)).collect();
        // `git add -N` stages a new file as empty.
        let is_new = versions.iter().all(|it| it.as_ref().is_some_and(Vec::is_empty));
        (!is_new).then(|| versions.into_iter().flatten().collect())
    }
}

impl ObjectFolder for Objects<'_> {
    fn read(&self, name: &[u8], offset: u64, length: usize) -> Option<Vec<u8>> {
        self.gate.read_as_git(&path::join(&self.folder, name), offset, length)
    }

    fn names_of_packs(&self) -> Vec<Vec<u8>> {
        let entries =
            Folder::at_real_path(&path::join(&self.folder, b"pack")).and_then(|it| it.entries());
        entries.unwrap_or_default().into_iter().map(|entry| entry.name).collect()
    }
}
