//! The thread that made a call: its memory, its folder and its descriptors.
//!
//! Other threads of its process run on meanwhile, and can change any of these. So a handler reads each
//! value once, and judges and uses that copy.

use std::os::unix::fs::FileExt;

use belay_gate::{Errno, path};
use belay_host::unless_short;

use super::processes;
use super::raw::checked;

pub const PAGE: u64 = 4096;
const MAX_PATH: usize = libc::PATH_MAX as usize;

#[derive(Clone, Copy)]
pub struct Target {
    pub thread: i32,
}

/// What a descriptor is open to, and how.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub flags: i32,
    pub inode: u64,
    pub mount: u64,
}

impl Target {
    pub fn of(call: &libc::seccomp_notif) -> Self {
        Self { thread: call.pid as i32 }
    }

    pub fn process(self) -> Result<i32, Errno> {
        // Most calls come from a process's first thread, which is far quicker to confirm than to read.
        if processes::has_thread(self.thread, self.thread) {
            return Ok(self.thread);
        }
        Ok(self.status("Tgid:", 10)? as i32)
    }

    pub fn umask_and_threads(self) -> Result<(u32, u64), Errno> {
        let text = processes::read(&self.own("status"))?.unwrap_or_default();
        let field = |label, radix| processes::number_in(&text, label, radix).ok_or(Errno::SRCH);
        Ok((field("Umask:", 8)? as u32, field("Threads:", 10)?))
    }

    /// The process that traces it, or zero.
    pub fn tracer(self) -> Result<i32, Errno> {
        Ok(self.status("TracerPid:", 10)? as i32)
    }

    /// Its effective user and group.
    pub fn identity(self) -> Result<(u32, u32), Errno> {
        let text = processes::read(&self.own("status"))?.unwrap_or_default();
        let effective = |label| processes::field(&text, label)?.split('\t').nth(1)?.parse().ok();
        effective("Uid:").zip(effective("Gid:")).ok_or(Errno::SRCH)
    }

    /// For a thread that waits for the supervisor: whether it has a signal to take.
    ///
    /// Any thread could take a signal that was sent to the whole process. The one that the kernel
    /// chose has woken and gone back to a sleep that only `SIGKILL` ends, whose state is `D`.
    pub fn is_signalled(self) -> bool {
        let Ok(Some(text)) = processes::read(&self.own("status")) else { return false };
        let set = |label| processes::number_in(&text, label, 16).unwrap_or(0);
        processes::field(&text, "State:").is_some_and(|state| state.starts_with('D'))
            && (set("SigPnd:") | set("ShdPnd:")) & !set("SigBlk:") != 0
    }

    /// Why the kernel keeps its memory from the supervisor, if it does.
    pub fn why_hidden(self) -> Option<&'static str> {
        // Nothing is mapped at zero, so the error is `EFAULT` for memory that may be read.
        (self.read(0, &mut [0]) == Err(Errno::ACCESS)).then_some(())?;
        let own = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        Some(match self.identity().ok()? == own {
            true => {
                "its file may be run but not read, or it has changed its credentials, so the kernel hides its memory"
            }
            false => "it has changed its user, and belay lacks CAP_SYS_PTRACE to read its memory",
        })
    }

    pub fn name(self) -> Vec<u8> {
        std::fs::read(self.own("comm")).unwrap_or_default().trim_ascii_end().into()
    }

    fn status(self, label: &str, radix: u32) -> Result<u64, Errno> {
        let text = processes::read(&self.own("status"))?.unwrap_or_default();
        processes::number_in(&text, label, radix).ok_or(Errno::SRCH)
    }

    pub fn arguments(self) -> Vec<Vec<u8>> {
        let line = std::fs::read(self.own("cmdline")).unwrap_or_default();
        line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0).map(Vec::from).collect()
    }

    /// A path in the thread's folder in procfs.
    pub fn own(self, entry: impl std::fmt::Display) -> String {
        format!("/proc/{}/{entry}", self.thread)
    }

    pub fn read(self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: the only memory of ours that is written is the buffer, within its length.
        let count = unsafe { libc::process_vm_readv(self.thread, &local, 1, &remote, 1, 0) };
        match checked(count as i64) {
            Ok(count) if count as usize == buffer.len() => Ok(()),
            // Some containers bar the call itself.
            Err(Errno::PERM | Errno::NOSYS) => {
                let memory =
                    unless_short(std::fs::File::open(self.own("mem")))?.ok_or(Errno::ACCESS)?;
                memory.read_exact_at(buffer, address).map_err(|_| Errno::FAULT)
            }
            _ => Err(Errno::FAULT),
        }
    }

    pub fn words<const COUNT: usize>(self, address: u64) -> Result<[i64; COUNT], Errno> {
        let mut bytes = [[0; 8]; COUNT];
        self.read(address, bytes.as_flattened_mut())?;
        Ok(bytes.map(i64::from_ne_bytes))
    }

    pub fn path(self, address: u64) -> Result<Vec<u8>, Errno> {
        let mut text = Vec::new();
        while text.len() < MAX_PATH {
            // A read must not run on into a page that may be unmapped.
            let (start, at) = (text.len(), address.wrapping_add(text.len() as u64));
            text.resize(start + ((PAGE - at % PAGE) as usize).min(start + 256), 0);
            self.read(at, &mut text[start..])?;
            if let Some(length) = text[start..].iter().position(|&byte| byte == 0) {
                text.truncate(start + length);
                return Ok(text);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// What procfs shows for a descriptor, or for the working folder.
    fn link(self, descriptor: i32) -> Result<Vec<u8>, Errno> {
        let entry = match descriptor {
            libc::AT_FDCWD => self.own("cwd"),
            number => self.own(format_args!("fd/{number}")),
        };
        let link = rustix::fs::readlink(entry, Vec::new());
        Ok(link
            .map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })?
            .into_bytes())
    }

    /// The path of a descriptor, unless it is a pipe, a socket or a file that has been deleted.
    pub fn named(self, descriptor: i32) -> Result<Option<Vec<u8>>, Errno> {
        let link = self.link(descriptor)?;
        let is_gone = link.ends_with(b" (deleted)") && rustix::fs::lstat(&link).is_err();
        Ok((path::is_absolute(&link) && !is_gone).then_some(link))
    }

    pub fn has_socket_at(self, number: i32, inode: u64) -> bool {
        self.socket_at(number) == Ok(Some(inode))
    }

    /// The inode of the descriptor's socket, if it is one.
    pub fn socket_at(self, number: i32) -> Result<Option<u64>, Errno> {
        let link = unless_short(self.link(number))?.unwrap_or_default();
        let digits = link.strip_prefix(b"socket:[").and_then(|rest| rest.strip_suffix(b"]"));
        Ok(digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()))
    }

    /// The living process that a pidfd, or a descriptor of a folder in procfs, stands for.
    pub fn process_at(self, number: i32) -> Result<Option<i32>, Errno> {
        let text = processes::read(&self.own(format_args!("fdinfo/{number}")))?.unwrap_or_default();
        let link = String::from_utf8_lossy(&self.link(number)?).into_owned();
        let id = processes::field(&text, "Pid:").or(link.strip_prefix("/proc/"));
        Ok(id.and_then(|id| id.parse().ok()).filter(|&id| id > 0))
    }

    /// The kernel's name for the protocol of the descriptor's socket, such as `TCPv6`.
    pub fn protocol_at(self, number: i32) -> Option<Vec<u8>> {
        let (link, mut name) = (self.own(format_args!("fd/{number}")), [0; 32]);
        let length = rustix::fs::getxattr(link, "system.sockprotoname", &mut name).ok()?;
        Some(name[..length].strip_suffix(b"\0")?.into())
    }

    pub fn descriptor(self, number: i32) -> Result<Descriptor, Errno> {
        let text = processes::read(&self.own(format_args!("fdinfo/{number}")))?.unwrap_or_default();
        let field = |label, radix| processes::number_in(&text, label, radix).ok_or(Errno::BADF);
        let (inode, mount) = (field("ino:", 10)?, field("mnt_id:", 10)?);
        Ok(Descriptor { flags: field("flags:", 8)? as i32, inode, mount })
    }

    /// `path` as it would be written from the root. The gate resolves and judges that afresh.
    pub fn absolute(self, folder: i32, path: Vec<u8>) -> Result<Vec<u8>, Errno> {
        if path::is_absolute(&path) {
            return Ok(path);
        }
        match self.named(folder)? {
            Some(folder) if !path.is_empty() => Ok(path::join(&folder, &path)),
            _ => Err(Errno::NOENT),
        }
    }
}
