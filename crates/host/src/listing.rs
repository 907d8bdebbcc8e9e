//! Lists a folder through its descriptor, so that what is listed is the folder that was judged.

use std::os::fd::AsFd;

use rustix::fs::{Mode, OFlags};

use crate::{FileKind, Folder, Result, platform};

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Vec<u8>,
    /// The kind of the entry itself: a link is a link.
    pub kind: FileKind,
}

const FOR_LISTING: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

impl Folder {
    /// As [`Folder::enter`], for a folder that is about to be listed, which saves opening it twice.
    pub fn enter_to_list(&self, name: &[u8]) -> Result<Self> {
        match rustix::fs::openat(self, name, FOR_LISTING, Mode::empty()) {
            Ok(fd) => Ok(Self::ready_to_list(fd, self.path_of(name))),
            Err(_) => self.enter(name),
        }
    }

    /// Every entry but `.` and `..`, in the file system's order.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let reopened = match self.take_first_listing() {
            true => None,
            false => Some(rustix::fs::openat(self, c".", FOR_LISTING, Mode::empty())?),
        };
        let mut entries = Vec::new();
        platform::list(reopened.as_ref().map_or(self.as_fd(), AsFd::as_fd), |name, file_type| {
            if name != b"." && name != b".." {
                let kind = FileKind::from_type(file_type)
                    .or_else(|| self.metadata(name).ok().map(|metadata| metadata.kind));
                entries.push(Entry { name: name.to_vec(), kind: kind.unwrap_or(FileKind::File) });
            }
        })?;
        Ok(entries)
    }
}
