//! Looking at files and folders without changing them.
//!
//! Metadata is not guarded, except under `locked`. Listing or entering a folder counts as reading
//! it.

use belay_host::{Entry, Errno, Folder, LastLink, Metadata, Permission, Timestamp};

use super::{At, Located, Target, following};
use crate::judge::Access;
use crate::{Caller, Result};

/// An open folder that the caller may list. Names in it are judged when they are used.
#[derive(Clone, Debug)]
pub struct Directory(Folder);

impl Directory {
    /// Every entry but `.` and `..`, in the file system's order.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        Ok(self.0.entries()?)
    }

    /// A path from this folder, which is faster than one from the working folder.
    pub fn at<'a>(&'a self, path: &'a [u8]) -> At<'a> {
        At { from: Some(&self.0), path }
    }

    pub fn metadata(&self) -> Result<Metadata> {
        Ok(self.0.own_metadata()?)
    }

    pub fn real_path(&self) -> &[u8] {
        self.0.path()
    }
}

impl Caller {
    /// `stat`
    pub fn metadata<'a>(&self, at: impl Into<At<'a>>) -> Result<Metadata> {
        self.metadata_of(at, true)
    }

    /// `lstat`
    pub fn link_metadata<'a>(&self, at: impl Into<At<'a>>) -> Result<Metadata> {
        self.metadata_of(at, false)
    }

    pub fn metadata_of<'a>(&self, at: impl Into<At<'a>>, follow: bool) -> Result<Metadata> {
        match self.target(at.into(), following(follow), Access::Read)? {
            Target::Host(located) => Ok(located.place.metadata.ok_or(Errno::NOENT)?),
            Target::Own(stream) => stream.metadata(),
        }
    }

    pub fn birth_time<'a>(&self, at: impl Into<At<'a>>, follow: bool) -> Result<Timestamp> {
        let Located { place, .. } = self.locate(at.into(), following(follow), Access::Read)?;
        Ok(place.folder.birth_time(&place.name)?)
    }

    /// Whether the entry itself has an extended attribute, such as `system.posix_acl_access`.
    pub fn has_attribute<'a>(&self, at: impl Into<At<'a>>, attribute: &str) -> bool {
        let located = self.locate(at.into(), LastLink::Keep, Access::Read);
        located
            .is_ok_and(|Located { place, .. }| place.folder.has_attribute(&place.name, attribute))
    }

    /// `access`: whether the file's mode permits it and the policy does not deny it. Never asks.
    pub fn can<'a>(&self, at: impl Into<At<'a>>, permission: Permission) -> bool {
        let located = match self.quietly().target(at.into(), LastLink::Follow, Access::Read) {
            Ok(Target::Host(located)) => located,
            Ok(Target::Own(_)) => return !permission.contains(Permission::EXEC_OK),
            Err(_) => return false,
        };
        let denied = |wanted, access| permission.contains(wanted) && self.denies(access, &located);
        !denied(Permission::READ_OK, Access::Read)
            && !denied(Permission::WRITE_OK, Access::Write)
            && located.place.folder.check_permission(&located.place.name, permission).is_ok()
    }

    pub fn read_link<'a>(&self, at: impl Into<At<'a>>) -> Result<Vec<u8>> {
        match self.target(at.into(), LastLink::Keep, Access::Read)? {
            Target::Host(Located { place, .. }) => {
                let own = self.resolver(&place.path).own_target(&place.path);
                Ok(own.map_or_else(|| place.folder.read_link(&place.name), Ok)?)
            }
            Target::Own(_) => Err(Errno::INVAL.into()),
        }
    }

    /// The absolute path without links. The last component need not exist.
    pub fn real_path<'a>(&self, at: impl Into<At<'a>>) -> Result<Vec<u8>> {
        let at = at.into();
        Ok(match self.target(at, LastLink::Follow, Access::Read)? {
            Target::Host(located) => located.place.path,
            Target::Own(stream) if stream.is_null() => b"/dev/null".to_vec(),
            Target::Own(_) => belay_host::path::tidy(&self.working_folder(), at.path),
        })
    }

    /// Opens a folder for listing. With `follow` off, a link is `ENOTDIR`.
    pub fn open_directory<'a>(&self, at: impl Into<At<'a>>, follow: bool) -> Result<Directory> {
        let located = self.locate_folder(at.into(), following(follow))?;
        self.authorize(Access::Read, &located)?;
        Ok(Directory(located.place.folder.enter_to_list(&located.place.name)?))
    }

    /// A folder's entries for a glob, which never asks. If the folder may not be listed, it still
    /// gives the entries that may themselves be read, so that `../sibling-*` finds what a rule
    /// allows.
    pub fn entries_for_glob(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let located = self.locate_folder(path.into(), LastLink::Follow)?;
        let folder = located.place.folder.enter_to_list(&located.place.name)?;
        let mut entries = folder.entries()?;
        if self.quietly().authorize(Access::Read, &located).is_err() {
            entries.retain(|entry| self.gate().may_read_masked(&folder.path_of(&entry.name)));
        }
        Ok(entries)
    }

    /// The real path of the working folder.
    pub fn working_folder(&self) -> Vec<u8> {
        self.folder.refreshed().as_ref().unwrap_or(&self.folder).path().to_vec()
    }

    /// `chdir`. Entering a folder counts as reading it, but the way to the workspace is open.
    pub fn change_folder<'a>(&mut self, at: impl Into<At<'a>>) -> Result<()> {
        let located = self.locate_folder(at.into(), LastLink::Follow)?;
        let Located { place, .. } = &located;
        if !self.is_on_the_way(&place.path) {
            self.authorize(Access::Read, &located)?;
        }
        place.folder.check_permission(&place.name, Permission::EXEC_OK)?;
        self.folder = place.folder.enter(&place.name)?;
        Ok(())
    }

    /// The working folder, to [`enter`](Self::enter) again later.
    pub fn working_directory(&self) -> Directory {
        Directory(self.folder.clone())
    }

    /// Moves into a folder that is already open, as `find -execdir` does.
    pub fn enter(&mut self, directory: &Directory) {
        self.folder = directory.0.clone();
    }

    fn locate_folder(&self, at: At, last_link: LastLink) -> Result<Located> {
        let located = self.locate_existing(at, last_link, Access::Read)?;
        located.place.metadata.filter(Metadata::is_folder).ok_or(Errno::NOTDIR)?;
        Ok(located)
    }
}
