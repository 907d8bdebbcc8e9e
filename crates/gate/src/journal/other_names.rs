//! A file in scratch that has a name in the workspace too, by a hard link. A write through the
//! first name changes the second, so it is journalled under that.
//!
//! No file system can list a file's names, so the workspace is searched. That is rare: programs
//! seldom write into a file that has several.

use std::os::unix::fs::DirEntryExt;

use belay_host::{Folder, Place, path};
use belay_policy::programs;

use crate::text::{as_bytes, as_path};
use crate::{Caller, Result};

impl Caller {
    /// A journalled name of the file at `place`, which is in scratch.
    pub(super) fn name_in_workspace(&self, place: &Place) -> Result<Option<Place>> {
        let Some(file) = place.metadata.filter(|it| it.is_file() && it.links > 1) else {
            return Ok(None);
        };
        let workspace = &self.gate().workspace;
        let top = Folder::at_real_path(workspace).and_then(|it| it.own_metadata());
        let is_near = top.is_ok_and(|top| top.id.device == file.id.device);
        let mut folders = Vec::from_iter(is_near.then(|| as_path(workspace).to_owned()));
        while let Some(folder) = folders.pop() {
            self.task().check()?;
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|it| it.is_dir()) {
                    // Their other names are in a cache, which has a guard of its own.
                    folders.extend(
                        Some(entry.path())
                            .filter(|it| !programs::is_in_installed_package(as_bytes(it))),
                    );
                } else if entry.ino() == file.id.inode
                    && let Some(other) = place_at(as_bytes(&entry.path()), place)
                    && other.metadata.is_some_and(|it| it.id == file.id)
                    && self.run.is_journalled(&other.path)
                {
                    return Ok(Some(other));
                }
            }
        }
        Ok(None)
    }
}

fn place_at(real: &[u8], model: &Place) -> Option<Place> {
    let (folder, name) = (Folder::at_real_path(path::parent(real)?).ok()?, path::file_name(real));
    let metadata = folder.metadata(name).ok();
    Some(Place { folder, name: name.into(), path: real.into(), metadata, ..model.clone() })
}
