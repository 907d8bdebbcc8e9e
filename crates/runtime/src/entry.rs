//! How the `belay` command sets its process up. A library never does this: it is process-wide.

#![allow(unsafe_code, reason = "these calls have no safe wrapper")]

use std::os::fd::IntoRawFd;

use rustix::fs::{Mode, OFlags};

/// Has [`plug_closed_descriptors`] called before `main`, which is the only step that cannot wait.
///
/// Rust's runtime opens `/dev/null` for reading and writing in place of a closed stdin, stdout or
/// stderr. By `main` that cannot be told from a real `/dev/null`, and `belay -c 'echo a' >&-` would
/// report success for output that was lost.
#[macro_export]
macro_rules! plug_closed_descriptors_before_main {
    () => {
        #[used]
        #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
        #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
        static BEFORE_MAIN: extern "C" fn() = $crate::entry::plug_closed_descriptors;
    };
}

/// Opens `/dev/null` in place of each closed standard descriptor: stdin for writing only, and the
/// others for reading only.
///
/// Using one then fails, as in bash. And no file that is opened later can get the number 1 or 2,
/// and have belay's output written into it.
pub extern "C" fn plug_closed_descriptors() {
    for (number, useless) in [(0, OFlags::WRONLY), (1, OFlags::RDONLY), (2, OFlags::RDONLY)] {
        // SAFETY: the call takes only numbers.
        if unsafe { libc::fcntl(number, libc::F_GETFD) } < 0 {
            // If this fails, Rust's runtime tries too, and then aborts.
            let _ =
                rustix::fs::open("/dev/null", useless, Mode::empty()).map(IntoRawFd::into_raw_fd);
        }
    }
}

/// The first thing that `main` does, while there is no other thread.
///
/// Rust's runtime has begun to ignore SIGPIPE by then, which hides whether belay's parent did. That
/// loses nothing: programs get the default action for it in either case.
pub fn prepare() {
    crate::signals::note_ignored();
    give_back_freed_memory();
}

/// Makes glibc return freed memory promptly. It would otherwise keep up to 64 MiB for each thread,
/// which counts against the limit on memory.
fn give_back_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 2 << 20), (libc::M_TRIM_THRESHOLD, 4 << 20)] {
        // SAFETY: the call takes only numbers, and there is no other thread yet.
        unsafe { libc::mallopt(setting, bytes) };
    }
}
