//! What another of the session's processes has open, for `lsof`, `fuser` and `ss -p`.
//!
//! They follow the links in `/proc/ID/fd`, which Landlock closes to all but the process's own tree. So
//! the supervisor follows them, for the session's processes and the workspace's kept jobs alone. It
//! gives only names and metadata. A call about any other path is handed back, since those pass anyway.

use std::ffi::CString;
use std::os::fd::{AsFd, OwnedFd};

use belay_gate::{Errno, path};
use rustix::fs::{Mode, OFlags};

use super::views::Status;
use super::{Call, Name, Reply, Result};

impl Call<'_> {
    pub fn read_process_link(&self, name: Name, buffer: u64, room: i32) -> Result {
        let Some((process, link)) = self.link_of_own_process(name)? else {
            return Ok(Reply::Through);
        };
        let room = usize::try_from(room).ok().filter(|&room| room > 0).ok_or(Errno::INVAL)?;
        let mut text = rustix::fs::readlinkat(process, link, Vec::new())?.into_bytes();
        text.truncate(room);
        self.write_back(buffer, &text).map(|()| Reply::Number(text.len() as i64))
    }

    pub fn follow_process_link(&self, name: Name, status: Status, buffer: u64) -> Result {
        match self.link_of_own_process(name)? {
            Some((process, link)) => self.give_status(status, (process.as_fd(), &link), buffer),
            None => Ok(Reply::Through),
        }
    }

    /// The process's folder in procfs, and the link's path from there.
    fn link_of_own_process(&self, name: Name) -> Result<Option<(OwnedFd, CString)>> {
        let Ok(whole) = self.path(name) else { return Ok(None) };
        let Some(within) = path::beneath(b"/proc", &whole) else { return Ok(None) };
        let names: Vec<_> = path::components(within).collect();
        let Some((id, link)) = names.split_first() else { return Ok(None) };
        let is_link = match link {
            [b"task", thread, rest @ ..] => number(thread).is_some() && is_link(rest),
            _ => is_link(link),
        };
        let Some(id) = number(id).filter(|_| is_link) else { return Ok(None) };
        // Open the folder before judging the id. If the id then goes to another process, the open
        // folder shows nothing of that one.
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = rustix::fs::open(format!("/proc/{id}"), flags, Mode::empty())?;
        let is_agents = self.tree.session.shields(id, libc::SIGKILL);
        if is_agents || !self.tree.counts_as_own(id)? {
            return Ok(None);
        }
        Ok(CString::new(link.join(&b'/')).ok().map(|link| (folder, link)))
    }
}

fn is_link(names: &[&[u8]]) -> bool {
    match names {
        [b"cwd" | b"root" | b"exe"] => true,
        [b"fd", descriptor] => number(descriptor).is_some(),
        _ => false,
    }
}

fn number(name: &[u8]) -> Option<i32> {
    str::from_utf8(name).ok().filter(|_| name.iter().all(u8::is_ascii_digit))?.parse().ok()
}
