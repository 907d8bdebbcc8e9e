//! A named pipe by which other processes reach this one. Unlike a process id, it cannot come to
//! mean someone else: once its owner has gone, nothing can be sent to it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// Makes the pipe and opens it. It is opened for writing too, so that a read waits for the next
/// sender and never meets the end of the file.
#[allow(unsafe_code, reason = "only the C library has `mkfifo` on every Unix")]
pub fn create(path: &Path) -> io::Result<File> {
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the name is a C string.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    File::options().read(true).write(true).open(path)
}

/// A short message arrives whole. An empty one only tests that the owner is there.
pub fn send(path: &Path, message: &[u8]) -> io::Result<()> {
    File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path)?.write_all(message)
}

/// Whether the process that has this id now is the pipe's owner. It is false without procfs.
pub fn is_held_by(path: &Path, process: u32) -> bool {
    let identity = |path: &Path| std::fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    let Some(pipe) = identity(path) else { return false };
    let entries = std::fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    entries.into_iter().any(|entry| identity(&entry.path()) == Some(pipe))
}
