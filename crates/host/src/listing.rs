//! Reading the names in a folder.

use rustix::fs::{Dir, Mode, OFlags};

use crate::{FileKind, Folder, Result};

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Vec<u8>,
    /// The kind of the entry itself: a link is a link.
    pub kind: FileKind,
}

impl Folder {
    /// Every entry but `.` and `..`, in the file system's order.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let mut entries = Vec::new();
        for entry in Dir::new(rustix::fs::openat(self, c".", flags, Mode::empty())?)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name == b"." || name == b".." {
                continue;
            }
            let kind = FileKind::from_type(entry.file_type())
                .or_else(|| self.metadata(name).ok().map(|metadata| metadata.kind));
            entries.push(Entry { name: name.to_vec(), kind: kind.unwrap_or(FileKind::File) });
        }
        Ok(entries)
    }
}
