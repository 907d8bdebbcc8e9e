//! Calls that make, remove, rename or alter files. Each becomes the gate call that a utility makes.

use belay_gate::{Create, Errno, Open, TimeChange, Timestamp};
use libc::*;

use super::super::numbers::UTIME;
use super::{Call, Name, Reply, Result, Subject};

fn done(result: Result<()>) -> Result {
    result.map(|()| Reply::Done)
}

impl Call<'_> {
    pub(super) fn make_folder(&self, name: Name, mode: u32) -> Result {
        let path = self.path(name)?;
        done(self.creator()?.make_folder(&path, mode & 0o1777))
    }

    pub(super) fn make_node(&self, name: Name, mode: u32) -> Result {
        let (path, permissions) = (self.path(name)?, mode & 0o7777);
        done(match mode & S_IFMT {
            S_IFIFO => self.creator()?.make_fifo(&path, permissions),
            0 | S_IFREG => {
                self.creator()?.open(&path, Open { mode: permissions, ..Open::NEW }).map(drop)
            }
            _ => Err(Errno::PERM.into()),
        })
    }

    pub(super) fn make_link(&self, target: u64, name: Name) -> Result {
        let (target, path) = (self.target.path(target)?, self.path(name)?);
        done(self.changer()?.make_link(&target, &path))
    }

    pub(super) fn hard_link(&self, existing: Name, new: Name, flags: i32) -> Result {
        let stays = if flags & AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW } else { 0 };
        let existing = self.subject(existing, (stays | flags & AT_EMPTY_PATH) as u64)?;
        let ((existing, follows), new) = (existing.ok_or(Errno::NOENT)?, self.path(new)?);
        done(self.changer()?.hard_link(&existing, &new, follows))
    }

    pub(super) fn remove(&self, name: Name, flags: u64) -> Result {
        let path = self.path(name)?;
        done(match flags as i32 {
            0 => self.changer()?.remove_file(&path),
            AT_REMOVEDIR => self.changer()?.remove_folder(&path),
            _ => Err(Errno::INVAL.into()),
        })
    }

    pub(super) fn rename(&self, from: Name, to: Name, flags: u32) -> Result {
        let (from, to) = (self.path(from)?, self.path(to)?);
        done(match flags {
            0 => self.changer()?.rename(&from, &to),
            RENAME_NOREPLACE => self.changer()?.rename_new(&from, &to),
            // As on a file system that cannot exchange.
            _ => Err(Errno::INVAL.into()),
        })
    }

    pub(super) fn set_mode(&self, subject: Subject, mode: u64) -> Result {
        let Some((path, follows)) = subject else { return Ok(Reply::Done) };
        done(self.changer()?.set_mode(&path, mode as u32 & 0o7777, follows))
    }

    pub(super) fn set_owner(&self, subject: Subject, user: u64, group: u64) -> Result {
        let Some((path, follows)) = subject else { return Ok(Reply::Done) };
        let given = |id: u64| Some(id as u32).filter(|&id| id != u32::MAX);
        done(self.changer()?.set_owner(&path, given(user), given(group), follows))
    }

    pub(super) fn set_times(&self, subject: Subject, times: u64) -> Result {
        let Some((path, follows)) = subject else { return Ok(Reply::Done) };
        let [accessed, modified] = self.times(times)?;
        done(self.changer()?.set_times(&path, accessed, modified, follows))
    }

    fn times(&self, address: u64) -> Result<[TimeChange; 2]> {
        if address == 0 {
            return Ok([TimeChange::Now; 2]);
        }
        let [first, second] = match self.number {
            UTIME => self.target.words::<2>(address)?.map(|seconds| (seconds, 0)),
            call => {
                let [a, b, c, d] = self.target.words(address)?;
                let unit = if call == SYS_utimensat { 1 } else { 1000 };
                [(a, b.saturating_mul(unit)), (c, d.saturating_mul(unit))]
            }
        };
        let change = |(seconds, nanoseconds)| match nanoseconds {
            UTIME_NOW => Ok(TimeChange::Now),
            UTIME_OMIT => Ok(TimeChange::Keep),
            0..1_000_000_000 => {
                Ok(TimeChange::To(Timestamp { seconds, nanoseconds: nanoseconds as u32 }))
            }
            _ => Err(Errno::INVAL),
        };
        Ok([change(first)?, change(second)?])
    }

    pub(super) fn truncate(&self, subject: Subject, length: u64) -> Result {
        let (path, _) = subject.ok_or(Errno::INVAL)?;
        let how = Open { read: false, create: Create::Never, ..Open::READ_WRITE };
        done(self.changer()?.open(&path, how)?.set_length(length))
    }

    /// The descriptor was judged when it was opened, but for appending its content was not saved.
    pub(super) fn overwrite_open_file(&self, descriptor: i32) -> Result {
        let flags = self.target.descriptor(descriptor)?.flags;
        if flags & O_APPEND != 0
            && flags & O_ACCMODE != O_RDONLY
            && let Some(real) = self.target.named(descriptor)?
        {
            self.changer()?.before_overwriting(&real)?;
        }
        Ok(Reply::Through)
    }
}
