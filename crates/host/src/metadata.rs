//! What `stat` says about a file, in the same types on every platform.

use std::time::UNIX_EPOCH;

use rustix::fs::{FileType, Stat};

use crate::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    Link,
    Fifo,
    Socket,
    CharacterDevice,
    BlockDevice,
}

impl FileKind {
    pub(crate) fn from_type(file_type: FileType) -> Option<Self> {
        Some(match file_type {
            FileType::RegularFile => Self::File,
            FileType::Directory => Self::Folder,
            FileType::Symlink => Self::Link,
            FileType::Fifo => Self::Fifo,
            FileType::Socket => Self::Socket,
            FileType::CharacterDevice => Self::CharacterDevice,
            FileType::BlockDevice => Self::BlockDevice,
            FileType::Unknown => return None,
        })
    }
}

/// Tells whether two names are the same file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Metadata {
    pub kind: FileKind,
    /// Permission bits only, with set-id and sticky.
    pub mode: u32,
    pub id: FileId,
    pub links: u64,
    pub user: u32,
    pub group: u32,
    /// Major and minor number, for a device.
    pub device_number: (u32, u32),
    pub size: u64,
    /// In units of 512 bytes.
    pub blocks: u64,
    pub block_size: u64,
    pub accessed: Timestamp,
    pub modified: Timestamp,
    pub changed: Timestamp,
}

impl Metadata {
    /// Stands for something that exists only in memory, such as a pipe.
    pub fn synthetic(kind: FileKind, mode: u32) -> Self {
        let now = crate::system::now();
        Self {
            kind,
            mode,
            id: FileId::default(),
            links: 1,
            user: crate::system::user_id(),
            group: crate::system::group_id(),
            device_number: (0, 0),
            size: 0,
            blocks: 0,
            block_size: 4096,
            accessed: now,
            modified: now,
            changed: now,
        }
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileKind::File
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileKind::Folder
    }

    pub fn is_link(&self) -> bool {
        self.kind == FileKind::Link
    }
}

/// When a file was made, in nanoseconds, or zero where that is not kept. Inode numbers are soon used
/// again, so it takes this as well to tell a file from a later one.
pub fn birth_stamp(metadata: &std::fs::Metadata) -> u128 {
    let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    born.unwrap_or_default().as_nanos()
}

impl From<Stat> for Metadata {
    #[allow(clippy::unnecessary_cast, reason = "the field types differ by platform")]
    fn from(stat: Stat) -> Self {
        let time = |seconds, nanoseconds| Timestamp { seconds, nanoseconds };
        Self {
            kind: FileKind::from_type(FileType::from_raw_mode(stat.st_mode))
                .unwrap_or(FileKind::Socket),
            mode: stat.st_mode as u32 & 0o7777,
            id: FileId { device: stat.st_dev as u64, inode: stat.st_ino as u64 },
            links: stat.st_nlink as u64,
            user: stat.st_uid,
            group: stat.st_gid,
            device_number: (rustix::fs::major(stat.st_rdev), rustix::fs::minor(stat.st_rdev)),
            size: stat.st_size as u64,
            blocks: stat.st_blocks as u64,
            block_size: stat.st_blksize as u64,
            accessed: time(stat.st_atime as i64, stat.st_atime_nsec as u32),
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as u32),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as u32),
        }
    }
}
