//! Opens the user's files by their real paths, for saving and restoring.
//!
//! No link is followed, so a link that a script has put on the way cannot lead an undo elsewhere. A
//! mode that shuts out the owner is lifted for the one call, and then put back.

use belay_host::{Errno, File, FileKind, Folder, Metadata, OpenFlags, path, system};

use crate::content;
use crate::error::{At, Result, unless_short};

/// Gives the owner full access to a folder for as long as it lives.
pub(crate) struct Unlocked(Option<(Folder, u32)>);

impl Unlocked {
    pub(crate) fn new(folder: &Folder) -> Self {
        let is_locked = |own: &Metadata| own.mode & 0o700 != 0o700 && own.user == system::user_id();
        let locked = folder.own_metadata().ok().filter(is_locked);
        // If this fails, the call that needed it reports the error.
        let opened = locked.filter(|own| folder.set_own_mode(own.mode | 0o700).is_ok());
        Self(opened.map(|own| (folder.clone(), own.mode)))
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        if let Some((folder, mode)) = &self.0 {
            let _ = folder.set_own_mode(*mode);
        }
    }
}

/// Makes a call in a folder, and again with the folder unlocked if its mode was in the way.
pub(crate) fn insist<T>(
    folder: &Folder,
    call: impl Fn() -> belay_host::Result<T>,
) -> belay_host::Result<T> {
    match call() {
        Err(Errno::ACCESS) => {
            let _unlocked = Unlocked::new(folder);
            call()
        }
        result => result,
    }
}

/// Opens a regular file, even one of the user's own whose mode forbids it.
pub(crate) fn open_file(
    folder: &Folder,
    name: &[u8],
    flags: OpenFlags,
) -> belay_host::Result<File> {
    let file = match folder.open(name, flags, 0) {
        Err(Errno::ACCESS) => {
            let _unlocked = Unlocked::new(folder);
            let mode = folder.metadata(name)?.mode;
            folder.open(name, flags, 0).or_else(|errno| {
                match folder.set_mode(name, mode | 0o600) {
                    // It is not the user's own.
                    Err(Errno::PERM | Errno::ROFS) => return Err(errno),
                    other => other?,
                }
                // Restore the mode through the open file. Doing it by name needs one more
                // descriptor, and there may be none left.
                match folder.open(name, flags, 0) {
                    Ok(file) => file.set_mode(mode).map(|()| file),
                    failed => folder.set_mode(name, mode).and(failed),
                }
            })
        }
        opened => opened,
    }?;
    if file.at_open().is_file() { Ok(file) } else { Err(Errno::INVAL) }
}

/// Devices and sockets hold nothing that could be saved.
pub(crate) fn is_journalled(kind: FileKind) -> bool {
    matches!(kind, FileKind::File | FileKind::Folder | FileKind::Link | FileKind::Fifo)
}

/// A file, folder or link that exists, with the open folder that holds it.
pub(crate) struct Present {
    pub folder: Folder,
    pub name: Vec<u8>,
    pub metadata: Metadata,
}

impl Present {
    pub(crate) fn in_folder(folder: &Folder, name: &[u8]) -> Result<Option<Self>> {
        match insist(folder, || folder.metadata(name)) {
            Ok(metadata) => Ok(Some(Self { folder: folder.clone(), name: name.into(), metadata })),
            Err(Errno::NOENT) => Ok(None),
            Err(errno) => Err(errno).at(&folder.path_of(name)),
        }
    }

    pub(crate) fn path(&self) -> Vec<u8> {
        self.folder.path_of(&self.name)
    }

    pub(crate) fn read(&self) -> Result<File> {
        open_file(&self.folder, &self.name, OpenFlags::RDONLY).at(&self.path())
    }

    /// As [`Present::read`], but it changes no mode, and so can be done while others are at work.
    pub(crate) fn open_plainly(&self) -> Option<File> {
        let is_file = self.metadata.is_file();
        is_file.then(|| self.folder.open(&self.name, OpenFlags::RDONLY, 0).ok()).flatten()
    }

    /// The digest of the first `length` bytes, if they can be read.
    pub(crate) fn digest(&self, length: u64) -> Result<Option<u64>> {
        Ok(unless_short(self.read())?.and_then(|file| content::digest(&file, length).ok()))
    }

    pub(crate) fn enter(&self) -> Result<Folder> {
        insist(&self.folder, || self.folder.enter(&self.name)).at(&self.path())
    }

    /// The names in it, if it is a folder.
    pub(crate) fn names(&self) -> Result<Vec<Vec<u8>>> {
        if !self.metadata.is_folder() {
            return Ok(Vec::new());
        }
        let folder = self.enter()?;
        let entries = insist(&folder, || folder.entries()).at(folder.path())?;
        Ok(entries.into_iter().map(|entry| entry.name).collect())
    }
}

/// Opens folders by path. It keeps only the last, so that no depth runs out of descriptors.
#[derive(Default)]
pub(crate) struct Reach(Option<Folder>);

impl Reach {
    /// Nothing is returned if the path is missing, or leads through a file or a link.
    pub(crate) fn folder(&mut self, real: &[u8]) -> Result<Option<Folder>> {
        let opened = match &self.0 {
            Some(last) if last.path() == real => return Ok(Some(last.clone())),
            Some(last) if path::parent(real) == Some(last.path()) => {
                enter(last, path::file_name(real))
            }
            Some(last)
                if path::parent(last.path()) == Some(real)
                    && let Some(above) =
                        last.parent().ok().filter(|above| above.path() == real) =>
            {
                Ok(above)
            }
            _ => Folder::at_real_path(real).or_else(|errno| match errno {
                Errno::ACCESS => {
                    path::components(real).try_fold(Folder::root()?, |at, name| enter(&at, name))
                }
                _ => Err(errno),
            }),
        };
        self.0 = match opened {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => None,
            opened => Some(opened.at(real)?),
        };
        Ok(self.0.clone())
    }

    pub(crate) fn look(&mut self, real: &[u8]) -> Result<Option<Present>> {
        let (above, name) =
            path::parent(real).map_or((real, &b"."[..]), |above| (above, path::file_name(real)));
        self.folder(above)?.map_or(Ok(None), |folder| Present::in_folder(&folder, name))
    }

    /// Visits `top` and all that is beneath it, each folder before its contents.
    pub(crate) fn walk(
        &mut self,
        top: &[u8],
        mut visit: impl FnMut(&Present) -> Result<()>,
    ) -> Result<()> {
        let mut pending = vec![top.to_vec()];
        while let Some(real) = pending.pop() {
            if let Some(present) = self.look(&real)? {
                visit(&present)?;
                pending.extend(present.names()?.iter().map(|name| path::join(&real, name)));
            }
        }
        Ok(())
    }

    /// To be called when a folder has been moved or removed.
    pub(crate) fn forget(&mut self) {
        self.0 = None;
    }
}

fn enter(folder: &Folder, name: &[u8]) -> belay_host::Result<Folder> {
    insist(folder, || folder.enter(name))
}
