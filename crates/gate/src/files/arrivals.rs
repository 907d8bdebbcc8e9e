//! Renames and hard links whose target is a file that is judged by its content, such as git's
//! config.
//!
//! What arrives is a new copy of the content that was judged, never the source file itself. So no
//! descriptor that is still open on that file, and no other name of it, can change the result.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use belay_host::{Errno, File, FileKind, Folder, Metadata, OpenFlags, Permission, Place};
use belay_host::{TimeChange, Whence, system};

use belay_policy::UNREADABLE;

use crate::{Caller, Result};

/// No file that is judged by its content comes near this size.
const LARGEST: usize = 16 << 20;

/// Content that has been judged, with the metadata of the file that it came from.
pub(super) struct Arrival {
    pub(super) content: Vec<u8>,
    pub(super) metadata: Metadata,
    /// That file, and what it held when it was judged.
    pub(super) source: (File, Vec<u8>),
}

impl Caller {
    /// Judges the entry `name` of `folder` as what will be at `real`, in place of `replaced`.
    pub(super) fn review_arrival(
        &self,
        (folder, name): (&Folder, &[u8]),
        kind: FileKind,
        real: &[u8],
        replaced: Option<(&Folder, &[u8])>,
    ) -> Result<Option<Arrival>> {
        if kind == FileKind::Link {
            return self.review_link(real, &folder.read_link(name)?).map(|()| None);
        }
        let reviewed = (kind != FileKind::Folder).then(|| self.reviewed_as(real)).flatten();
        let Some(reviewed) = reviewed else { return Ok(None) };
        if kind != FileKind::File {
            return self.review_special_file(real).map(|()| None);
        }
        let old = replaced.and_then(|(folder, name)| content_at(folder, name).ok());
        let old = old.or_else(|| self.removed_content(real)).unwrap_or_default();
        let file = folder.open(name, OpenFlags::RDONLY, 0)?;
        let written = content_of(&file)?;
        let content = self.review(reviewed, real, &old, written.clone())?;
        Ok(Some(Arrival { content, metadata: *file.at_open(), source: (file, written) }))
    }

    /// Judges putting a FIFO or the like at `real`, whose content would never be seen.
    pub(super) fn review_special_file(&self, real: &[u8]) -> Result<()> {
        match self.reviewed_as(real) {
            Some(_) => self.authorize_planting(real, "what it would hold cannot be checked"),
            None => Ok(()),
        }
    }
}

impl Arrival {
    /// Stands in for renaming `old` to `new`.
    pub(super) fn move_from(&self, old: &Place, new: &Place) -> belay_host::Result<()> {
        may_move(old, new)?;
        self.put(&new.folder, &new.name, new.metadata.is_some())?;
        old.folder.remove_file(&old.name)
    }

    /// Puts a copy at `name` in one step. Without `replaces`, the name must be free.
    pub(super) fn put(
        &self,
        folder: &Folder,
        name: &[u8],
        replaces: bool,
    ) -> belay_host::Result<()> {
        put_new_file(folder, name, replaces, &self.metadata, |file| overwrite(file, &self.content))
    }
}

/// Fails as a rename would, before anything is changed.
pub(super) fn may_move(old: &Place, new: &Place) -> belay_host::Result<()> {
    if new.folder.own_metadata()?.id.device != old.folder.own_metadata()?.id.device {
        return Err(Errno::XDEV);
    }
    old.folder.check_permission(b".", Permission::WRITE_OK)
}

/// Gives a file new content in a new inode, whose mode lacks the bits that are `closed`.
pub(super) fn replace(
    Place { folder, name, .. }: &Place,
    content: &[u8],
    closed: u32,
) -> belay_host::Result<()> {
    let old = folder.metadata(name)?;
    let model = Metadata { modified: system::now(), mode: old.mode & !closed, ..old };
    put_new_file(folder, name, true, &model, |file| overwrite(file, content))
}

/// Replaces a file by a copy of itself, so that a write does not reach its other names.
pub(super) fn unshare(Place { folder, name, .. }: &Place) -> belay_host::Result<()> {
    let file = folder.open(name, OpenFlags::RDONLY, 0)?;
    put_new_file(folder, name, true, file.at_open(), |copy| {
        let (mut buffer, mut offset) = (vec![0; 1 << 16], 0);
        while let count @ 1.. = file.read_at(&mut buffer, offset)? {
            offset += copy.try_write(&buffer[..count])? as u64;
        }
        Ok(())
    })
}

/// Makes a temporary file, has `fill` write it, and renames it to `name`. It gets the owner, mode
/// and modification time of `model`.
fn put_new_file(
    folder: &Folder,
    name: &[u8],
    replaces: bool,
    model: &Metadata,
    fill: impl FnOnce(&File) -> belay_host::Result<()>,
) -> belay_host::Result<()> {
    let (temporary, file) = create_temporary(folder, OpenFlags::WRONLY)?;
    let result = fill(&file).and_then(|()| {
        // This fails unless belay is root, and the file is then rightly the user's own.
        let _ = folder.set_owner(&temporary, Some(model.user), Some(model.group));
        file.set_mode(model.mode)?;
        folder.set_times(&temporary, TimeChange::Keep, TimeChange::To(model.modified))?;
        match replaces {
            true => folder.rename(&temporary, folder, name),
            false => folder.rename_new(&temporary, folder, name),
        }
    });
    result.inspect_err(|_| _ = folder.remove_file(&temporary))
}

/// A new, empty file in `folder`, and its name, by which no script can read it.
pub(super) fn create_temporary(
    folder: &Folder,
    flags: OpenFlags,
) -> belay_host::Result<(Vec<u8>, File)> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let name = format!("{UNREADABLE}-{:x}-{:x}", system::ticks(), COUNT.fetch_add(1, Relaxed));
    let file = folder.open(name.as_bytes(), flags | OpenFlags::CREATE | OpenFlags::EXCL, 0o600)?;
    Ok((name.into(), file))
}

pub(crate) fn content_at(folder: &Folder, name: &[u8]) -> belay_host::Result<Vec<u8>> {
    content_of(&folder.open(name, OpenFlags::RDONLY, 0)?)
}

pub(crate) fn content_of(file: &File) -> belay_host::Result<Vec<u8>> {
    if !file.at_open().is_file() {
        return Err(Errno::INVAL);
    }
    let (mut content, mut buffer) = (Vec::new(), [0; 8192]);
    while content.len() <= LARGEST {
        match file.read_at(&mut buffer, content.len() as u64)? {
            0 => return Ok(content),
            count => content.extend_from_slice(&buffer[..count]),
        }
    }
    Err(Errno::FBIG)
}

/// Makes `content` all that the file holds, and leaves the position at its start.
pub(super) fn overwrite(file: &File, content: &[u8]) -> belay_host::Result<()> {
    file.seek(Whence::Start(0))?;
    let mut rest = content;
    while !rest.is_empty() {
        rest = &rest[file.try_write(rest)?..];
    }
    file.set_length(content.len() as u64)?;
    file.seek(Whence::Start(0)).map(drop)
}
