//! Restores the terminal after the `belay` command has been killed. A library never uses this.
//!
//! No handler runs on SIGKILL. So belay forks a small process that reads a pipe, and keeps it told
//! how to restore the terminal. When the pipe closes, that process acts on the last message.

#![allow(unsafe_code, reason = "forking has no safe interface")]

use std::io::{self, BufRead, BufReader, PipeWriter, Write};

use belay_host::{Result, errno_of};

/// belay's end of that pipe.
pub struct Bequest(PipeWriter);

impl Bequest {
    /// Forks the process. Once belay has gone, it calls `execute` with the last message given to
    /// [`Bequest::revise`], unless that was empty. There must be no other thread yet.
    pub fn new(execute: impl FnOnce(&[u8])) -> Result<Self> {
        let (reader, writer) = io::pipe().map_err(|error| errno_of(&error))?;
        // SAFETY: with one thread, the child's copy of memory is whole.
        match unsafe { libc::fork() } {
            1.. => return Ok(Self(writer)),
            0 => drop(writer),
            _ => return Err(errno_of(&io::Error::last_os_error())),
        }
        // SAFETY: these calls take only numbers.
        //
        // In a group of its own, the process survives a kill of belay's group. That puts it in the
        // background, where it can change the terminal only if it ignores SIGTTOU.
        unsafe {
            libc::setpgid(0, 0);
            libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        }
        let wishes = BufReader::new(reader).split(0).map_while(io::Result::ok).last();
        wishes.filter(|wishes| !wishes.is_empty()).inspect(|wishes| execute(wishes));
        // SAFETY: it ends the process. What is buffered is the parent's to write.
        unsafe { libc::_exit(0) }
    }

    /// Replaces the message, which must hold no NUL. An empty one means that there is nothing to
    /// do.
    pub fn revise(&self, wishes: &[u8]) {
        // If its process has gone, there is nobody else to tell.
        let _ = (&self.0).write_all(&[wishes, b"\0"].concat());
    }
}
